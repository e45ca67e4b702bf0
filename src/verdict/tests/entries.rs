//! The standing of the ledger's open entries.

use serde_json::json;

use super::fixture::*;
use crate::base::digest;
use crate::run::{OpenEntry, Ruling};
use crate::verdict::Standing::{self, Cleared, Open, Uncleared, Waived};

fn rechecked(fixture: Fixture, unit: &str, ruling: Ruling) -> Fixture {
    let unit = Unit {
        entries: vec!["KEY".into()],
        ..Unit::new(unit.into(), Task::RecheckEntries, Some("app"))
    };
    fixture.unit(unit, [Event::Ruling(ruling)])
}

fn outcome(fixture: Fixture) -> (Standing, Verdict) {
    let report = fixture.report();
    (report.ledger[0].standing, report.verdict)
}

#[test]
fn a_ruling_counts_according_to_the_entrys_route() {
    for (route, ruled, expected) in [
        (Route::Unbound, Confirmed, (Open, Pass)),
        (Route::Verifier, Confirmed, (Standing::Confirmed, Fail)),
        (Route::Verifier, Unproven, (Uncleared, Inconclusive)),
        (Route::Closed, Confirmed, (Standing::Confirmed, Fail)),
        (Route::Closed, Unproven, (Open, Pass)),
        (Route::Closed, Refuted, (Open, Pass)),
        (Route::Late, Confirmed, (Uncleared, Inconclusive)),
    ] {
        let fixture = rechecked(
            Fixture::passing([]).entry(entry(route)),
            "recheck",
            ruling("KEY", ruled),
        );
        assert_eq!(
            fixture.report().ledger[0].ruling.is_none(),
            route == Route::Late
        );
        assert_eq!(outcome(fixture), expected, "{route:?} {ruled:?}");
    }
}

#[test]
fn only_a_unit_that_was_asked_can_rule() {
    let report = Fixture::passing([Event::Ruling(ruling("KEY", Confirmed))])
        .entry(entry(Route::Verifier))
        .report();
    assert_eq!(
        (report.ledger[0].standing, codes(&report)),
        (Uncleared, vec![DoubtCode::OpenEntry])
    );
    assert!(first_doubt(&report).starts_with("the ledger's entry KEY is open, and no agent has"));
    assert!(
        first_doubt(&report)
            .ends_with("or else `failif triage KEY`, close the entry, or waive `finding: KEY`")
    );
    assert_eq!(report.doubts[0].domain.as_deref(), Some("app"));
}

#[test]
fn a_confirmation_outweighs_any_other_ruling_and_otherwise_the_last_counts() {
    for (first, second, kept) in [
        (Confirmed, Refuted, Confirmed),
        (Refuted, Confirmed, Confirmed),
        (Refuted, Unproven, Unproven),
    ] {
        let fixture = rechecked(
            Fixture::passing([]).entry(entry(Route::Verifier)),
            "a",
            ruling("KEY", first),
        );
        let report = rechecked(fixture, "b", ruling("KEY", second)).report();
        assert_eq!(report.ledger[0].ruling.as_ref().unwrap().ruling, kept);
    }
}

#[test]
fn a_refutation_clears_only_with_evidence_and_a_change_to_a_cited_file() {
    for (changed, evidence, expected) in [
        (FILE, vec![cite("guard", "x")], (Cleared, Pass)),
        ("guard", vec![cite("guard", "x")], (Cleared, Pass)),
        ("other", vec![cite("guard", "x")], (Uncleared, Inconclusive)),
        (FILE, vec![], (Uncleared, Inconclusive)),
    ] {
        let entry = OpenEntry {
            changed: [changed.to_owned()].into(),
            ..entry(Route::Verifier)
        };
        let refutation = Ruling {
            evidence,
            ..ruling("KEY", Refuted)
        };
        assert_eq!(
            outcome(rechecked(
                Fixture::passing([]).entry(entry),
                "a",
                refutation
            )),
            expected,
            "{changed}"
        );
    }
}

#[test]
fn an_entry_of_a_check_follows_that_check_alone() {
    let waived = Fixture::checked([fail_at("S1", [])]).waive(json!({ "rule": "S1" }));
    let other = |result| {
        Fixture::passing([])
            .rule("S2", "app")
            .unit(checks(&["S2"]), [result])
    };
    for (fixture, expected) in [
        (Fixture::checked([pass("S1")]), (Cleared, Pass)),
        (Fixture::checked([fail("S1")]), (Standing::Confirmed, Fail)),
        (
            Fixture::checked([unverifiable("S1")]),
            (Uncleared, Inconclusive),
        ),
        (waived, (Waived, Pass)),
        (other(pass("S2")), (Uncleared, Inconclusive)),
    ] {
        let fixture = fixture.entry(entry(Route::Check));
        assert_eq!(fixture.report().confirmed_entries().count(), 0);
        assert_eq!(outcome(fixture), expected);
    }
}

#[test]
fn a_waiver_outweighs_a_confirmation() {
    let fixture = rechecked(
        Fixture::passing([]).entry(entry(Route::Verifier)),
        "a",
        ruling("KEY", Confirmed),
    );
    let remedy = json!(fixture.report().ledger[0].remedy());
    assert_eq!(outcome(fixture.waive(remedy)), (Waived, Pass));
}

#[test]
fn a_late_finding_is_uncleared_unless_this_run_found_it_as_severe() {
    for (finding, standing) in [
        (found(Blocker, 1, "a"), Open),
        (found(Warning, 1, "a"), Uncleared),
        (found(Blocker, 1, "b"), Uncleared),
    ] {
        let entry = OpenEntry {
            key: key("a"),
            ..entry(Route::Late)
        };
        assert_eq!(
            outcome(Fixture::passing([finding]).entry(entry)).0,
            standing
        );
    }
}

#[test]
fn a_late_failure_is_uncleared_unless_this_run_failed_in_all_its_places() {
    let here = || place(None, Some(FILE));
    for (result, places, standing) in [
        (fail("S1"), vec![here()], Open),
        (fail("S1"), vec![here(), place(None, Some("b"))], Uncleared),
        (fail("S1"), vec![place(Some("a"), Some(FILE))], Uncleared),
        (fail("S1"), vec![place(None, None)], Uncleared),
        (fail_at("S1", []), vec![place(None, None)], Open),
        (fail_at("S1", []), vec![here()], Uncleared),
        (fail("S2"), vec![here()], Uncleared),
        (pass("S1"), vec![], Uncleared),
    ] {
        let entry = OpenEntry {
            key: digest::key(&["check", "S1"]),
            places,
            ..entry(Route::Late)
        };
        let fixture = Fixture::checked([result.clone()])
            .rule("S2", "app")
            .entry(entry);
        assert_eq!(outcome(fixture).0, standing, "{result:?}");
    }
}
