//! What a waiver or a triage of one finding covers.

use proptest::prelude::*;
use serde_json::json;

use super::faults::*;
use super::fixture::*;
use crate::run::{Fault, Gravity, Part, Triaged};
use crate::verdict::{Standing, WaiverState};

fn after(decision: Triaged, event: Event) -> Verdict {
    let fixture = Fixture::passing([event]);
    fixture.with(|plan| plan.triage.push(decision)).verdict()
}

#[test]
fn a_triage_holds_to_its_last_day_and_its_rating() {
    let known = fault("sql", "read:a");
    let mut expired = triaged(Blocker, &known);
    expired.triage.until = Some(YESTERDAY);
    let mut slight = triaged(Blocker, &known);
    slight.gravity.rating = Info;
    for (decision, event, expected) in [
        (triaged(Blocker, &known), reported(Blocker, &known), Pass),
        (triaged(Blocker, &known), failed(Blocker, &known), Pass),
        (expired, reported(Blocker, &known), Fail),
        (triaged(Warning, &known), reported(Blocker, &known), Fail),
        (triaged(Warning, &known), failed(Warning, &known), Fail),
        (slight.clone(), failed(Info, &known), Pass),
        (slight, failed(Warning, &known), Fail),
    ] {
        assert_eq!(
            after(decision.clone(), event.clone()),
            expected,
            "{decision:?} {event:?}"
        );
    }
}

#[test]
fn a_fail_that_blames_two_places_needs_a_decision_about_each() {
    let parts = [fault("sql", "read:a"), fault("sql", "list:a")];
    let both = Fault {
        kind: "sql".into(),
        places: vec![
            (Part::Fault, at("read", "a")),
            (Part::Fault, at("list", "a")),
        ],
    };
    for (decided, expected) in [(1, Fail), (2, Pass)] {
        let decisions = parts[..decided].iter().map(|fault| triaged(Blocker, fault));
        let fixture = Fixture::audit([failed(Blocker, &both)]);
        assert_eq!(
            fixture.with(|plan| plan.triage.extend(decisions)).verdict(),
            expected
        );
    }
}

#[test]
fn a_decision_about_a_violation_covers_no_copy_of_it() {
    let key = |fixture: &Fixture| fixture.report().rules[0].results[0].key.clone().unwrap();
    let decision = Triaged {
        faults: Vec::new(),
        violations: [key(&Fixture::checked([fail("S1")]))].into(),
        ..triaged(Blocker, &fault("", "any:a"))
    };
    let copy = Event::Result(crate::run::Answer {
        summary: "another".into(),
        ..answer("S1", Status::Fail, [cite(FILE, QUOTE)])
    });
    for (events, expected) in [
        (vec![fail("S1")], Pass),
        (vec![fail("S1"), copy], Fail),
        (vec![fail_at("S1", [cite(FILE, "exec(request)")])], Fail),
        (vec![fail_at("S1", [cite("src/other.py", QUOTE)])], Fail),
    ] {
        let fixture = Fixture::checked(events).with(|plan| plan.triage.push(decision.clone()));
        assert_eq!(fixture.verdict(), expected);
    }
}

#[test]
fn a_triaged_entry_needs_no_ruling_unless_it_has_grown_graver() {
    for (severity, expected) in [(Blocker, Standing::Triaged), (Warning, Standing::Uncleared)] {
        let decision = Triaged {
            key: "KEY".into(),
            gravity: Gravity::of(severity),
            ..triaged(Blocker, &fault("sql", "read:a"))
        };
        let fixture = Fixture::passing([]).entry(entry(Route::Verifier));
        let report = fixture.with(|plan| plan.triage.push(decision)).report();
        assert_eq!(report.ledger[0].standing, expected);
    }
}

#[test]
fn a_released_waiver_covers_one_finding_and_never_two() {
    let faults = [fault("sql", "read:a"), fault("sql", "read:b")];
    let by_cause = json!({ "finding": key("cause"), "severity": Blocker });
    let by_file = json!({ "rule": "S1", "paths": [FILE] });
    type Report = fn(Severity, &Fault) -> Event;
    for (waiver, report) in [(by_cause, reported as Report), (by_file, failed)] {
        let outcome = |found: usize| {
            let events: Vec<_> = faults[..found]
                .iter()
                .map(|it| report(Blocker, it))
                .collect();
            let report = Fixture::passing(events).waive(waiver.clone()).report();
            let waiver = &report.waivers[0];
            (report.verdict, waiver.state, waiver.narrowed.len())
        };
        assert_eq!(outcome(1), (Pass, WaiverState::Used, 1), "{waiver}");
        assert_eq!(outcome(2), (Fail, WaiverState::Ambiguous, 0), "{waiver}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_decision_about_one_finding_covers_another(
        faults in distinct_faults(),
        tellings in tellings(),
        is_waiver in any::<bool>(),
    ) {
        let fixture = told_thrice(&faults, &tellings);
        let fixture = if is_waiver {
            fixture.waive(json!({ "finding": faults[0].key(), "severity": Blocker }))
        } else {
            fixture.with(|plan| plan.triage.push(triaged(Blocker, &faults[0])))
        };
        let report = fixture.report();
        prop_assert_eq!(report.verdict, Fail);
        for finding in &report.findings {
            prop_assert_eq!(finding.waived, finding.summary == "0", "{:?}", finding);
        }
        for (_, failure) in report.all_failures() {
            prop_assert_eq!(failure.waived, failure.summary == "0", "{:?}", failure);
        }
    }
}
