//! The lockfiles of uv, Poetry, PDM and Pipenv, and the standard `pylock.toml`.

use super::listing::{Listing, field, is_archive, pin};
use crate::repo::document::Node;

/// What tells one of the TOML formats from the others.
struct Layout {
    version_key: &'static str,
    versions: &'static [&'static str],
    list_key: &'static str,
    is_own: fn(&Node) -> bool,
}

pub fn uv(text: &str, listing: &mut Listing) {
    let layout = Layout {
        version_key: "version",
        versions: &["1"],
        list_key: "package",
        is_own: |package| {
            let keys = ["source.editable", "source.virtual", "source.directory"];
            keys.iter().any(|key| field(package, key).is_some())
        },
    };
    layout.read(text, listing);
}

pub fn poetry(text: &str, listing: &mut Listing) {
    let layout = Layout {
        version_key: "metadata.lock-version",
        versions: &["1", "2"],
        list_key: "package",
        is_own: |package| field(package, "source.type") == Some("directory"),
    };
    layout.read(text, listing);
}

pub fn pdm(text: &str, listing: &mut Listing) {
    let layout = Layout {
        version_key: "metadata.lock_version",
        versions: &["4"],
        list_key: "package",
        is_own: has_own_path,
    };
    layout.read(text, listing);
}

pub fn pylock(text: &str, listing: &mut Listing) {
    let layout = Layout {
        version_key: "lock-version",
        versions: &["1"],
        list_key: "packages",
        is_own: |package| package.get("directory").is_some(),
    };
    layout.read(text, listing);
}

impl Layout {
    fn read(&self, text: &str, listing: &mut Listing) {
        for lock in listing.parse("toml", text) {
            listing.require_version(field(&lock, self.version_key), self.versions);
            for package in listing.list(&lock, self.list_key) {
                if !(self.is_own)(package) {
                    listing.add_named(package);
                }
            }
        }
    }
}

pub fn pipenv(text: &str, listing: &mut Listing) {
    for lock in listing.parse("json", text) {
        listing.require_version(field(&lock, "_meta.pipfile-spec"), &["6"]);
        // A project may have categories of its own, beside `default` and `develop`.
        for (category, packages) in listing.entries(Some(&lock)) {
            if category == "_meta" {
                continue;
            }
            for (name, package) in listing.entries(Some(packages)) {
                if !has_own_path(package) {
                    let version = field(package, "version").map(|it| it.trim_start_matches('='));
                    listing.add(name, pin(version), package.key_line);
                }
            }
        }
    }
}

fn has_own_path(package: &Node) -> bool {
    let file = field(package, "file").filter(|file| file.starts_with('.'));
    let path = field(package, "path").or(file);
    path.is_some_and(|path| !is_archive(path))
}
