//! Which reports are one finding.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::faults::*;
use super::fixture::*;
use crate::run::{Cwe, Finding, OpenEntry};

fn survivors(report: &Report) -> usize {
    report
        .findings
        .iter()
        .filter(|it| it.survivor.is_none())
        .count()
}

#[test]
fn two_reports_are_one_only_where_the_code_says_so() {
    for (kind, one, other, expected) in [
        ("sql", "read:a", "read:a", 1),
        ("sql", "read:a", "read:b", 2),
        ("sql", "read:a", "list:a", 2),
        // One is seen at its route, and the other at its service.
        (
            "sql",
            "route:a route:in db:run",
            "db:run route:in db:run",
            1,
        ),
        ("sql", "route:a route:a db:run", "db:run route:a db:run", 1),
        ("sql", "route:a route:in db:run", "db:run", 1),
        ("sql", "route:a route:in db:run", "list:a list:in db:run", 2),
        (
            "sql",
            "route:a route:in db:run",
            "list:a route:in db:other",
            2,
        ),
        (
            "sql",
            "route:a route:in db:run",
            "route:b route:in db:run",
            2,
        ),
        ("sql", "route:head route:in route:b", "route:b", 1),
        ("sql", "route:head route:in route:a", "route:b", 2),
        (
            "sql",
            "image:a route:in db:run",
            "flags:a route:in db:run",
            2,
        ),
        // A check that is missing has no line of its own.
        (
            "access",
            "route:head route:in db:run",
            "route:b route:b db:run",
            1,
        ),
        (
            "access",
            "route:a route:in db:run",
            "route:b route:in db:run",
            2,
        ),
        (
            "access",
            "route:a route:in db:run",
            "route:b route:in db:other",
            2,
        ),
    ] {
        let events = [one, other].map(|places| reported(Blocker, &fault(kind, places)));
        let report = Fixture::passing(events).report();
        assert_eq!(survivors(&report), expected, "{kind}: {one}; {other}");
    }
}

#[test]
fn a_sink_that_two_routes_reach_joins_neither() {
    let places = ["read:a read:in db:run", "list:a list:in db:run", "db:run"];
    let events = places.map(|places| reported(Blocker, &fault("sql", places)));
    assert_eq!(survivors(&Fixture::passing(events).report()), 3);
}

#[test]
fn a_fail_is_a_finding_whose_rating_never_softens_the_verdict() {
    let slight = failed(Info, &fault("sql", "read:a"));
    let grave = failed(Blocker, &fault("sql", "list:a"));
    assert_eq!(Fixture::audit([slight.clone()]).verdict(), Fail);
    let report = Fixture::audit([slight, grave]).report();
    let ratings: Vec<_> = report
        .open_problems()
        .iter()
        .map(|it| it.gravity().rating)
        .collect();
    assert_eq!(ratings, [Blocker, Info]);
}

#[test]
fn three_findings_of_one_kind_are_a_theme() {
    let of_kind = |name: &str| {
        Event::Finding(Finding {
            cwe: Cwe::parse("89"),
            ..with_fault(Warning, &fault("sql", &format!("{name}:a")))
        })
    };
    let theme = |names: &[&str]| {
        let events: Vec<_> = names.iter().copied().map(of_kind).collect();
        Fixture::passing(events).report().findings.remove(0).theme
    };
    assert_eq!(theme(&["a", "b", "b"]), None);
    assert_eq!(theme(&["a", "b", "c"]).as_deref(), Some("query injection"));
}

#[test]
fn a_finding_on_file_keeps_its_entrys_key_and_no_other_takes_it() {
    let filed = OpenEntry {
        faults: vec![fault("sql", "route:a route:in db:run")],
        ..entry(Route::Unbound)
    };
    for (places, is_filed) in [("db:run route:in db:run", true), ("route:b", false)] {
        let fixture = Fixture::passing([reported(Blocker, &fault("sql", places))]);
        let report = fixture.entry(filed.clone()).report();
        assert_eq!(report.findings[0].key == "KEY", is_filed, "{places}");
    }
}

#[test]
fn a_released_entry_gives_its_key_only_to_the_one_finding_that_it_quotes() {
    let faults = [fault("sql", "read:a"), fault("sql", "read:b")];
    let longer = format!("return {QUOTE}");
    for (quote, found, expected) in [
        (QUOTE, 1, 1),
        ("eval(", 1, 1),
        (longer.as_str(), 1, 1),
        ("exec(request)", 1, 0),
        ("", 1, 0),
        (QUOTE, 2, 0),
    ] {
        let mut filed = OpenEntry {
            key: key("cause"),
            ..entry(Route::Unbound)
        };
        filed.places[0].quote = quote.into();
        let events: Vec<_> = faults[..found]
            .iter()
            .map(|it| reported(Blocker, it))
            .collect();
        let report = Fixture::passing(events).entry(filed).report();
        let keyed = report.findings.iter().filter(|it| it.key == key("cause"));
        assert_eq!(keyed.count(), expected, "{quote}, among {found}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn merging_loses_no_report_and_joins_no_two_faults(faults in distinct_faults(), tellings in tellings()) {
        let report = told_thrice(&faults, &tellings).report();
        prop_assert_eq!(report.findings.len(), 3 * faults.len());
        prop_assert_eq!(survivors(&report), faults.len());
        let mut shown = BTreeSet::new();
        for survivor in report.findings.iter().filter(|it| it.survivor.is_none()) {
            prop_assert_eq!(survivor.found_by, 3);
            shown.extend(survivor.duplicates.iter().chain([&survivor.id]));
            for duplicate in report.findings.iter().filter(|it| survivor.duplicates.contains(&it.id)) {
                prop_assert_eq!(&duplicate.summary, &survivor.summary);
            }
        }
        prop_assert_eq!(shown.len(), report.findings.len());
    }

    #[test]
    fn no_wording_line_or_path_changes_a_key(faults in distinct_faults(), tellings in tellings()) {
        let keys: BTreeSet<_> = faults.iter().map(|fault| fault.key()).collect();
        prop_assert_eq!(keys.len(), faults.len());
        for finding in told_thrice(&faults, &tellings).report().findings {
            prop_assert_eq!(finding.key, faults[finding.summary.parse::<usize>()?].key());
        }
    }
}
