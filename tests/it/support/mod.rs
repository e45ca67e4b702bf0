//! A scratch repository, a scripted engine, and what failif answered.

pub mod artifacts;
#[cfg(feature = "review")]
pub mod browser;
pub mod canary;
pub mod embargo;
pub mod faults;
mod forged;
pub mod gate;
mod github;
pub mod jobs;
pub mod large;
pub mod model;
pub mod osv;
mod outcome;
mod repo;
#[cfg(feature = "review")]
pub mod reviews;
pub mod scans;
pub mod turns;
mod wire;
pub mod wired;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

pub use github::{AUDIT_TOKEN, EMBARGO_TOKEN, EXPECTED, GitHub};
pub use outcome::{ERROR, FAIL, INCONCLUSIVE, Outcome, PASS};
pub use repo::{CONFIG, Call, Repo, SPEC};

pub const FAILIF: &str = env!("CARGO_BIN_EXE_failif");

pub const FORMATS: [&str; 3] = ["terminal", "markdown", "json"];

/// A workflow that breaks the fixture's S3 on line 5.
pub const UNPINNED: &str = "on: push\njobs:\n  a:\n    steps:\n      - uses: some/action@v1\n";

/// The interpreter itself: a version manager's shim would not survive a cleared environment.
pub fn python() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        let found = std::process::Command::new("python3")
            .args(["-c", "import sys; print(sys.executable)"])
            .output();
        String::from_utf8(found.expect("the tests need python3").stdout)
            .unwrap()
            .trim()
            .to_owned()
    });
    &PATH
}

/// A date for `expires`.
pub fn in_days(days: i64) -> String {
    let today = jiff::Timestamp::now()
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .date();
    today
        .saturating_add(jiff::Span::new().days(days))
        .to_string()
}

/// Every file and folder below this one.
pub fn entries_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    let below: Vec<_> = entries
        .iter()
        .filter(|path| path.is_dir())
        .flat_map(|path| entries_under(path))
        .collect();
    [entries, below].concat()
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, done: impl Fn() -> bool) {
    for _ in 0..1000 {
        if done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting until {what}");
}
