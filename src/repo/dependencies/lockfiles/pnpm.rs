//! `pnpm-lock.yaml`.

use super::listing::{Listing, field, pin};
use super::npm;

pub fn read(text: &str, listing: &mut Listing) {
    for lock in listing.parse("yaml", text) {
        let format = field(&lock, "lockfileVersion");
        listing.require_version(format, &["5", "6", "9"]);
        let has_slashes = format.is_some_and(|format| format.starts_with('5'));
        for (key, package) in listing.entries(lock.get("packages")) {
            if field(package, "resolution.type") == Some("directory") {
                continue;
            }
            let key = key.strip_prefix('/').unwrap_or(key);
            let (name, rest) = if has_slashes {
                key.rsplit_once('/').unwrap_or((key, ""))
            } else {
                npm::split(key)
            };
            // The versions of its peers may follow its own.
            let version = field(package, "version").or(rest.split(['(', '_']).next());
            let name = field(package, "name").unwrap_or(name);
            listing.add(name, pin(version), package.key_line);
        }
    }
}
