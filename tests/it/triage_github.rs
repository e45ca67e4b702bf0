//! Triage on a GitHub ledger, and what the public and the workflows make of it.

use serde_json::json;

use crate::support::embargo::{APP, LEDGER};
use crate::support::faults::{VIEWS, finder};
use crate::support::gate::{AGENT_FAILED, PASSED, WAIVED};
use crate::support::jobs::{Actions, MARKER};
use crate::support::{CONFIG, FAIL, GitHub, INCONCLUSIVE, PASS, Repo};

const ONLY_SQL: &str = "rated = {89: 'BLOCKER'}";

fn filed() -> (Repo, GitHub) {
    let repo = Repo::with_faults();
    let github = GitHub::unpublished();
    repo.write(CONFIG, "disclose_after: 7d\n").commit();
    repo.audit_and_file(&github, &finder(ONLY_SQL), FAIL);
    (repo, github)
}

#[test]
fn only_a_maintainers_comment_triages() {
    let (repo, github) = filed();
    for (user, comment, expected) in [
        ("rita", "/triage false-positive it is mine", FAIL),
        ("alice", "Should we\n/triage accepted", FAIL),
        ("alice", "/triage accepted until someday", FAIL),
        ("alice", "/triage By-Design: names are constants\r\n", PASS),
        ("rita", "/triage undo", PASS),
        ("alice", "/triage accepted until 2020-01-01 for now", FAIL),
    ] {
        github.comment(LEDGER, 1, user, comment);
        repo.find(ONLY_SQL).embargoed(&github).exits(expected);
    }
}

#[test]
fn only_a_maintainers_label_triages_and_only_while_it_is_there() {
    let (repo, github) = filed();
    for (user, labels, expected) in [
        ("rita", vec!["false positive"], FAIL),
        ("alice", vec!["false positive"], PASS),
        ("alice", vec![], FAIL),
    ] {
        let labellings = [json!({ "label": "false positive", "user": user })];
        github.edit(
            LEDGER,
            1,
            json!({ "labels": labels, "labellings": labellings }),
        );
        repo.find(ONLY_SQL).embargoed(&github).exits(expected);
    }
}

#[test]
fn a_reader_of_the_ledger_is_told_that_nothing_is_triaged() {
    let (repo, github) = filed();
    let triage = repo
        .triage("1 --as accepted --reason mine")
        .embargoed(&github);
    triage
        .env("EMBARGO_TOKEN", "made-up-reporter-token")
        .exits(INCONCLUSIVE)
        .says("may not");
    repo.find(ONLY_SQL).embargoed(&github).exits(FAIL);
}

#[test]
fn a_triaged_finding_is_counted_and_never_disclosed() {
    let (repo, github) = filed();
    repo.triage("1 --as false-positive --reason PRIVATE")
        .embargoed(&github)
        .exits(PASS);
    repo.audit_and_file(&github, &finder(ONLY_SQL), PASS);
    github.wait_days(30);
    repo.publish(&github).exits(PASS);
    github
        .status()
        .says("False positives: 1")
        .hides("PRIVATE")
        .hides(VIEWS);
    github.close_entry(1, "not_planned").wait_days(30);
    repo.audit_and_file(&github, &finder(ONLY_SQL), PASS);
    repo.publish(&github).exits(PASS);
    assert_eq!(github.disclosures(), []);
}

#[test]
fn a_rejudge_and_the_next_audit_honour_it() {
    let actions = Actions::new();
    let failed = actions.failing_in(APP).start().whole().is(AGENT_FAILED);
    actions
        .github
        .comment(LEDGER, 1, "alice", &format!("/triage accepted {MARKER}"));
    let rejudged = actions.after("rejudge", &failed).whole().is(WAIVED);
    let next = actions.start().whole().is(PASSED);
    assert!(actions.status().contains("Accepted for now: 1"));
    for public in [&rejudged.log, &next.log, &actions.status()] {
        assert!(
            !public.contains(MARKER) && !public.contains(APP),
            "{public}"
        );
    }
    actions.github.comment(LEDGER, 1, "alice", "/triage undo");
    actions
        .after("rejudge", &next)
        .whole()
        .is("FAIL eligible agent rejudged");
}
