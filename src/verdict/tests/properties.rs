//! What holds of any run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::fixture::*;
use crate::run::{Answer, Obstacle};

const UNITS: usize = 3;

/// Events that leave a unit passing.
fn harmless() -> impl Strategy<Value = Vec<Event>> {
    let finding = (
        select(vec![Info, Warning]),
        1..20usize,
        select(vec!["a", "b"]),
    );
    prop::collection::vec(
        finding.prop_map(|(severity, line, cause)| found(severity, line, cause)),
        0..4,
    )
}

fn any_events() -> impl Strategy<Value = Vec<Event>> {
    let events = vec![
        pass("S1"),
        fail_at("S1", []),
        unverifiable("S1"),
        found(Info, 1, "a"),
        found(Warning, 3, "a"),
        found(Warning, 30, "b"),
        found(Blocker, 5, "a"),
        Event::Rejected(claim(alleged(Warning, "c"))),
        Event::Withdrawn {
            claim: "c1".into(),
            reason: "REASON".into(),
        },
        Event::Doubt(doubt(DoubtCode::Unread)),
        Event::Reopened,
    ];
    prop::collection::vec(select(events), 0..5)
}

/// An audit of three units, which passes unless the events say otherwise.
fn audit(events: &[Event]) -> Fixture {
    let fixture = Fixture::passing(events)
        .rule("S2", "ops")
        .unit(checks(&["S2"]), [pass("S2")]);
    fixture.unit(lens("other", 0), events)
}

fn badness(verdict: Verdict) -> Option<usize> {
    [Pass, Inconclusive, Fail]
        .iter()
        .position(|other| *other == verdict)
}

fn substance(report: &Report) -> String {
    format!(
        "{:?}",
        (
            report.verdict,
            &report.rules,
            &report.findings,
            &report.doubts,
            &report.ledger
        )
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_journal_that_is_not_whole_never_passes_even_with_its_doubts_waived(
        events in harmless(),
        unit in 0..UNITS,
        cut: Index,
    ) {
        prop_assert_eq!(audit(&events).verdict(), Pass);
        let whole = audit(&events).record.journals[unit].clone().unwrap();
        for journal in [
            None,
            Some(Journal::of(whole.events[..cut.index(whole.events.len())].to_vec())),
            Some(Journal { torn: true, ..whole.clone() }),
            Some(Journal { foreign: true, ..whole.clone() }),
            Some(Journal { damaged_at: Some(1), ..whole }),
        ] {
            let mut fixture = audit(&events);
            fixture.record.journals[unit] = journal;
            for doubt in fixture.report().doubts {
                fixture = fixture.waive(json!({ "doubt": doubt.doubt.key }));
            }
            prop_assert_eq!(fixture.verdict(), Inconclusive);
        }
    }

    #[test]
    fn a_fail_or_a_blocker_anywhere_fails_the_run(
        events in any_events(),
        unit in 0..UNITS,
        at: Index,
        damaged_at: Option<usize>,
    ) {
        let failures = [fail_at("S1", []), fail_at("S2.z", []), fail_at("S9", [])];
        for failure in failures.into_iter().chain([found(Blocker, 2, "a")]) {
            let mut fixture = audit(&events);
            let journal = fixture.record.journals[unit].as_mut().unwrap();
            journal.events.insert(at.index(journal.events.len() + 1), failure);
            journal.damaged_at = damaged_at;
            prop_assert_eq!(fixture.verdict(), Fail);
        }
    }

    #[test]
    fn no_judge_improves_an_audits_verdict(
        events in any_events(),
        ruled in select(vec![Confirmed, Refuted, Unproven]),
        rating in select(vec![None, Some(Info), Some(Warning), Some(Blocker)]),
        votes in select(vec!["-RRR", "-CRR", "-rU-", "-CCC"]),
    ) {
        let mut fixture = audit(&events);
        let unjudged = fixture.verdict();
        for number in 1..=4 {
            fixture = fixture.verified(number, ruled, rating).panel(number, votes);
        }
        let report = fixture.report();
        prop_assert!(badness(report.verdict) >= badness(unjudged));
        prop_assert!(report.findings.iter().all(|finding| finding.severity >= finding.reported));
    }

    #[test]
    fn an_expired_or_unrelated_waiver_changes_nothing(events in any_events()) {
        let mut fixture = audit(&events).entry(entry(Route::Verifier));
        let before = fixture.report();
        let mut related = vec![json!({ "rule": "S1" }), json!(before.ledger[0].remedy())];
        related.extend(before.findings.iter().map(|finding| json!(finding.remedies()[0])));
        related.extend(before.open_doubts().map(|doubt| json!({ "doubt": doubt.key })));
        fixture.plan.waivers.extend(related.into_iter().map(|covers| waiver(covers, YESTERDAY)));
        let fixture = fixture
            .waive(json!({ "rule": "S2" }))
            .waive(json!({ "finding": key("z"), "severity": Blocker }))
            .waive(json!({ "doubt": doubt(DoubtCode::NoEngine).key }));
        prop_assert_eq!(substance(&fixture.report()), substance(&before));
    }

    #[test]
    fn every_finding_comes_out_exactly_once(events in harmless(), is_scan: bool) {
        let fixture = if is_scan {
            Fixture::scan(events.clone()).unit(lens("other", 0), events.clone())
        } else {
            audit(&events)
        };
        let report = fixture.waive(json!({ "finding": key("a"), "severity": Info })).report();
        let count = crate::run::Tally::of(&events).findings.len();
        let mut expected: Vec<_> =
            (1..=count).flat_map(|number| [id("main", number), id("other", number)]).collect();
        let mut reported = Vec::new();
        for finding in report.findings.iter().filter(|finding| finding.survivor.is_none()) {
            reported.push(finding.id.clone());
            reported.extend(finding.duplicates.clone());
        }
        expected.sort();
        reported.sort();
        prop_assert_eq!(report.findings.len(), expected.len());
        prop_assert_eq!(reported, expected);
    }

    #[test]
    fn a_doubts_key_outlives_its_wording_and_the_key_of_its_wording_still_waives_it(number: u32) {
        let met = |subject: &str, cause: &str| {
            let obstacle = Some(Obstacle::new("too-big", subject, cause, "split it"));
            let answer = Answer { obstacle, ..answer("S1", Status::Unverifiable, []) };
            Fixture::checked([Event::Result(answer)])
        };
        let key_of = |fixture: Fixture| fixture.report().doubts.remove(0).doubt.key;
        let cause = format!("it has {number} bytes");
        let key = key_of(met(FILE, "it is too big"));
        prop_assert_eq!(&key_of(met(FILE, &cause)), &key);
        prop_assert_ne!(&key_of(met("b", &cause)), &key);

        let of_words = Doubt::new(DoubtCode::Unverifiable, &format!("S1:{cause}"), "", "").key;
        let covers = json!({ "doubt": of_words });
        prop_assert_eq!(met(FILE, &cause).waive(json!({ "doubt": key })).verdict(), Pass);
        prop_assert_eq!(met(FILE, &cause).waive(covers.clone()).verdict(), Pass);
        prop_assert_eq!(met(FILE, "it is too big").waive(covers).verdict(), Inconclusive);
    }
}
