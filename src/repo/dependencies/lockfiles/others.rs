//! Composer's and Bundler's lockfiles, and the manifests that stand in for a missing lockfile.

use std::sync::LazyLock;

use regex::Regex;

use super::listing::Listing;
use super::requirements;
use crate::base::text::pattern;
use crate::repo::dependencies::package::Pin;
use crate::repo::document::Node;

pub fn composer(text: &str, listing: &mut Listing) {
    for lock in listing.parse("json", text) {
        let lists = ["packages", "packages-dev"].map(|key| lock.get(key));
        for package in lists.into_iter().flatten().flat_map(Node::items) {
            listing.add_named(package);
        }
    }
}

pub fn bundler(text: &str, listing: &mut Listing) {
    static GEM: LazyLock<Regex> = pattern!(r"^    (\S+) \(([^)\s]+)\)");
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(gem) = GEM.captures(line) {
            listing.add(&gem[1], Pin::Version(gem[2].to_owned()), number);
        }
    }
}

pub fn package_json(text: &str, listing: &mut Listing) {
    for manifest in listing.parse("json", text) {
        for kind in ["dependencies", "devDependencies", "optionalDependencies"] {
            for (name, range) in listing.entries(manifest.get(kind)) {
                listing.add(name, Pin::Range, range.line);
            }
        }
    }
}

pub fn pyproject(text: &str, listing: &mut Listing) {
    for manifest in listing.parse("toml", text) {
        let list = manifest
            .get("project")
            .and_then(|it| it.get("dependencies"));
        for item in list.into_iter().flat_map(Node::items) {
            requirements::requirement(item.text().unwrap_or_default(), item.line, listing);
        }
    }
}
