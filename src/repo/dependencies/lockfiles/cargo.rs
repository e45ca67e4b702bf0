//! `Cargo.lock`.

use super::listing::{Listing, field};

pub fn read(text: &str, listing: &mut Listing) {
    for lock in listing.parse("toml", text) {
        // The first two versions have no number.
        let version = field(&lock, "version").or(Some("1"));
        listing.require_version(version, &["1", "2", "3", "4"]);
        for package in listing.list(&lock, "package") {
            if package.get("source").is_some() {
                listing.add_named(package);
            }
        }
    }
}
