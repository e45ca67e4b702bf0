//! An agent's FAIL must reach the ledger, or an empty commit and a lucky audit would lose it.

use serde_json::json;

use crate::support::EMBARGO_TOKEN;
use crate::support::embargo::{APP, KEY, LEDGER};
use crate::support::gate::{DOUBTED, PASSED, UNFILED, WAIVED};
use crate::support::jobs::{Actions, Run};

fn refuse_filing(actions: &Actions) {
    actions
        .github
        .fault(json!({ "kind": "403", "match": { "method": "POST", "token": EMBARGO_TOKEN } }));
}

fn allow_filing(actions: &Actions) {
    actions.github.control("PUT", "faults", json!([]));
}

/// Later agents find nothing.
fn unfiled(actions: &Actions) -> Run<'_> {
    refuse_filing(actions);
    let run = actions.failing_in(APP).start().whole().is(UNFILED);
    actions.engine("");
    run
}

fn times_filed(actions: &Actions, name: &str) -> usize {
    actions
        .github
        .issues(LEDGER)
        .iter()
        .filter(|issue| issue.title.contains(name))
        .count()
}

#[test]
fn the_next_run_files_it_whatever_its_commit_and_cannot_pass_until_then() {
    let actions = Actions::new();
    unfiled(&actions);
    actions.repo.commit();
    actions
        .start()
        .whole()
        .is(DOUBTED)
        .report()
        .says("still not in the ledger");
    allow_filing(&actions);
    let planned = actions.start().plan();
    assert_eq!(times_filed(&actions, "FAIL S1"), 1);
    planned
        .work()
        .judge()
        .publish()
        .is(DOUBTED)
        .report()
        .says("open-entry");
    actions.github.close_entry(1, "completed");
    actions.start().whole().is(PASSED);
    assert_eq!(times_filed(&actions, "FAIL S1"), 1);
}

#[test]
fn a_newer_one_does_not_hide_it() {
    let actions = Actions::new();
    unfiled(&actions);
    for _ in 0..2 {
        actions.repo.commit();
        actions
            .engine("if 'S1' in rules: finding(summary=MARKER)")
            .start()
            .whole()
            .is(UNFILED);
    }
    allow_filing(&actions);
    actions.start().plan();
    assert_eq!(
        ["FAIL S1", KEY].map(|name| times_filed(&actions, name)),
        [1, 1]
    );
}

#[test]
fn carrying_another_run_on_does_not_pass_over_it_unless_that_is_waived() {
    let actions = Actions::new();
    let passed = actions.start().whole().is(PASSED);
    std::fs::remove_file(unfiled(&actions).file("carry.age")).unwrap();
    allow_filing(&actions);
    let report = actions.after("retry", &passed).whole().is(DOUBTED).report();
    let key = report
        .says("its archive cannot be used")
        .list("/doubts", "key")
        .remove(0);
    assert!(
        actions
            .after("rejudge", &passed)
            .whole()
            .is("")
            .log
            .contains(&format!("waive `doubt: {key}`"))
    );
    actions
        .waive(&format!("doubt: '{key}'"))
        .after("rejudge", &passed)
        .plan()
        .judge()
        .is(WAIVED);
    actions.start().whole().is(PASSED);
}

#[test]
fn a_local_ledger_is_refused() {
    let actions = Actions::new();
    for (mut run, job) in [
        (actions.start(), "plan"),
        (actions.start().plan().work(), "judge"),
    ] {
        run = run.env("FAILIF_LEDGER", "local");
        assert!(!run.job(job) && run.is("").log.contains("a runner forgets a local ledger"));
    }
}

#[test]
fn a_judge_without_the_plans_ledger_neither_passes_nor_counts_as_filing() {
    for ledger in ["none", "github:acme/other"] {
        let actions = Actions::new();
        actions.github.patch(json!({
            "repositories": { "acme/other": { "private": true } },
            "tokens": { EMBARGO_TOKEN: { "repositories": [LEDGER, "acme/other"] } },
        }));
        let judged = || {
            actions
                .start()
                .plan()
                .work()
                .env("FAILIF_LEDGER", ledger)
                .judge()
        };
        assert!(
            judged()
                .is(DOUBTED)
                .log
                .contains("not the ledger that the plan read")
        );
        actions.failing_in(APP);
        judged().is(UNFILED);
        assert_eq!(
            actions.github.issues("acme/other").is_empty(),
            ledger == "none"
        );
    }
}
