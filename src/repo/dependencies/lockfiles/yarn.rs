//! `yarn.lock`, which has a syntax of its own in Yarn 1, and is YAML from Yarn 2 on.

use super::listing::{Listing, field, pin};
use super::npm;

pub fn read(text: &str, listing: &mut Listing) {
    let is_metadata = |line: &str| line.trim_start_matches('"').starts_with("__metadata");
    if text.lines().any(is_metadata) {
        berry(text, listing);
    } else {
        classic(text, listing);
    }
}

fn berry(text: &str, listing: &mut Listing) {
    for lock in listing.parse("yaml", text) {
        let known = ["4", "5", "6", "7", "8", "9", "10"];
        listing.require_version(field(&lock, "__metadata.version"), &known);
        for (key, package) in listing.entries(Some(&lock)) {
            let (name, reference) = npm::split(field(package, "resolution").unwrap_or_default());
            if key != "__metadata" && !npm::is_folder(reference) {
                listing.add(name, pin(field(package, "version")), package.key_line);
            }
        }
    }
}

/// A line that starts a package, and the version that is indented below it.
struct Entry<'t> {
    line: usize,
    descriptor: &'t str,
    version: Option<&'t str>,
}

fn classic(text: &str, listing: &mut Listing) {
    let mut comments = text.lines().map(str::trim);
    let format = comments.find_map(|line| line.strip_prefix("# yarn lockfile v"));
    listing.require_version(format, &["1"]);
    for entry in entries(text, listing) {
        let (alias, range) = npm::split(entry.descriptor);
        if entry.version.is_none() {
            listing.malformed(entry.line, "this package has no `version`");
        } else if !npm::is_folder(range) {
            let real = range.strip_prefix("npm:").map(|real| npm::split(real).0);
            listing.add(real.unwrap_or(alias), pin(entry.version), entry.line);
        }
    }
}

fn entries<'t>(text: &'t str, listing: &mut Listing) -> Vec<Entry<'t>> {
    let mut entries = Vec::<Entry>::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim_end)) {
        if line.is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        if let Some(property) = line.strip_prefix("  ")
            && let Some(entry) = entries.last_mut()
        {
            if let Some(("version" | "\"version\"", version)) = property.split_once(' ') {
                entry.version = Some(version.trim_matches([' ', '"']));
            }
        } else if let Some(descriptors) = line.strip_suffix(':') {
            let first = descriptors.split(',').next().unwrap_or_default();
            entries.push(Entry {
                line: number,
                descriptor: first.trim_matches('"'),
                version: None,
            });
        } else {
            listing.malformed(number, "this is neither a package nor one of its fields");
        }
    }
    entries
}
