//! `package-lock.json`, and the way in which all of npm's clients name a package.

use super::listing::{Listing, field, is_archive, pin};
use crate::repo::document::Node;

pub fn read(text: &str, listing: &mut Listing) {
    for lock in listing.parse("json", text) {
        let version = field(&lock, "lockfileVersion");
        listing.require_version(version, &["1", "2", "3"]);
        match lock.get("packages") {
            Some(packages) => by_place(packages, listing),
            None if version == Some("3") => listing.malformed(1, "it has no `packages`"),
            None => by_name(&lock, listing),
        }
    }
}

fn by_place(packages: &Node, listing: &mut Listing) {
    for (place, package) in listing.entries(Some(packages)) {
        // Any other place is the project itself, or one of its workspaces.
        let Some((_, folder)) = place.rsplit_once("node_modules/") else {
            continue;
        };
        let is_own = field(package, "link") == Some("true")
            || field(package, "resolved").is_some_and(is_folder);
        if !is_own {
            let name = field(package, "name").unwrap_or(folder);
            listing.add(name, pin(field(package, "version")), package.key_line);
        }
    }
}

/// The first version nests each package under the one that needs it.
fn by_name(parent: &Node, listing: &mut Listing) {
    for (name, package) in listing.entries(parent.get("dependencies")) {
        let version = field(package, "version").unwrap_or_default();
        if !is_folder(version) {
            let (name, version) = version.strip_prefix("npm:").map_or((name, version), split);
            listing.add(name, pin(Some(version)), package.key_line);
        }
        by_name(package, listing);
    }
}

/// Splits `NAME@REST`. The name of a scoped package starts with an `@` of its own.
pub fn split(descriptor: &str) -> (&str, &str) {
    match descriptor.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&descriptor[..at], &descriptor[at + 1..]),
        None => (descriptor, ""),
    }
}

/// Whether what follows a name points to a folder of the project's own.
pub fn is_folder(reference: &str) -> bool {
    let protocols = ["file:", "link:", "portal:", "workspace:", "./", "../"];
    let place = reference.split("::").next().unwrap_or_default();
    protocols.iter().any(|start| place.starts_with(start)) && !is_archive(place)
}
