use serde_json::{Value, json};

use super::package::{Name, Package};
use super::rating::Rating;
use super::record::{Affects, Record};

fn record(ecosystem: &str, mut affected: Value, severity: Value) -> Record {
    affected["package"] = json!({ "ecosystem": ecosystem, "name": "a" });
    let record = json!({
        "id": "X-1",
        "modified": "2020-01-01T00:00:00Z",
        "aliases": null,
        "severity": severity,
        "affected": [affected],
    });
    serde_json::from_value(record).unwrap()
}

/// Each event is its first letter and a version, with `t` for a limit.
fn range(kind: &str, events: &str) -> Value {
    let event = |event: &str| {
        let key = match &event[..1] {
            "i" => "introduced",
            "f" => "fixed",
            "l" => "last_affected",
            _ => "limit",
        };
        json!({ key: event[1..] })
    };
    json!({ "type": kind, "events": events.split(' ').map(event).collect::<Value>() })
}

fn affects(ecosystem: &str, affected: Value, version: &str) -> Affects {
    let package = Package {
        name: Name::new(ecosystem, "a").unwrap(),
        version: Some(version.into()),
    };
    record(ecosystem, affected, Value::Null).affects(&package)
}

#[test]
fn a_range_holds_the_versions_between_its_events() {
    let cases = [
        ("npm", "i0", "0.0.0-0 99.0.0", ""),
        (
            "npm",
            "i0 f1.10.0",
            "0.0.0-a 1.9.0 1.10.0-rc.1",
            "1.10.0 1.10.0+b 2.0.0",
        ),
        (
            "npm",
            "i1.0.0 f1.0.2 i3.0.0 f3.2.5",
            "1.0.0 3.2.4",
            "0.9.0 1.0.0-a 2.0.0 3.2.5",
        ),
        (
            "npm",
            "f3.2.5 i3.0.0 f1.0.2 i0",
            "1.0.0 3.2.4",
            "1.0.2 2.0.0 3.2.5",
        ),
        ("npm", "i1.0.0 f2.0.0 i2.0.0 f3.0.0", "2.0.0 2.5.0", "3.0.0"),
        ("npm", "i1.0.0 l1.0.0", "1.0.0", "1.0.1"),
        ("npm", "i0 t2.0.0", "1.0.0", "2.0.0"),
        ("npm", "i0 t2.0.0 t*", "2.0.0", ""),
        (
            "Go",
            "i0 f0.0.0-20200101000000-ab",
            "0.0.0-20190101000000-ff",
            "0.1.0",
        ),
        (
            "PyPI",
            "i1.0a1 f1.0.post1",
            "1.0b2 1.0 1.0.0",
            "1.0.dev1 1.0.post1 1!0.1",
        ),
        ("PyPI", "i0 f2.0-final", "1.9", "2.1"),
    ];
    for (ecosystem, events, inside, outside) in cases {
        let affected = json!({ "ranges": [range("ECOSYSTEM", events)] });
        for (versions, expected) in [(inside, Affects::Yes), (outside, Affects::No)] {
            for version in versions.split_whitespace() {
                let found = affects(ecosystem, affected.clone(), version);
                assert_eq!(found, expected, "{version} in {events}");
            }
        }
    }
}

#[test]
fn a_listed_version_counts_and_what_cannot_be_compared_is_not_passed() {
    let commits = range("GIT", "i0 fabc123");
    let cases = [
        (json!({ "versions": ["2.0.0"] }), Affects::Yes),
        (
            json!({ "versions": ["1.0"], "ranges": [commits] }),
            Affects::No,
        ),
        (json!({ "ranges": [commits] }), Affects::Maybe),
        (
            json!({ "ranges": [commits, range("ECOSYSTEM", "i3")] }),
            Affects::No,
        ),
        (
            json!({ "ranges": [range("ECOSYSTEM", "i0 f2.0-final")] }),
            Affects::Maybe,
        ),
    ];
    for (affected, expected) in cases {
        assert_eq!(
            affects("PyPI", affected.clone(), "2.0"),
            expected,
            "{affected}"
        );
    }
}

#[test]
fn the_highest_score_of_any_version_of_cvss_is_the_rating() {
    let low = "CVSS:3.0/AV:N/AC:H/PR:N/UI:R/S:U/C:L/I:N/A:N";
    let cases = [
        (low, Rating::Low),
        ("nonsense", Rating::Low),
        ("AV:N/AC:L/Au:N/C:N/I:N/A:C", Rating::High),
        (
            "CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N",
            Rating::Medium,
        ),
        (
            "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N",
            Rating::Critical,
        ),
    ];
    let name = Name::new("npm", "a").unwrap();
    for (vector, expected) in cases {
        let of_package = json!({ "severity": [{ "score": vector }] });
        let record = record("npm", of_package, json!([{ "score": low }]));
        assert_eq!(record.rating(&name), Some(expected), "{vector}");
    }
}
