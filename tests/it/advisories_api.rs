//! `advisories`, matched against a stand-in for OSV's API.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::jobs::Actions;
use crate::support::osv::{Osv, answer, record};
use crate::support::{AUDIT_TOKEN, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, SPEC};

fn requiring(requirements: &str) -> Repo {
    let repo = Repo::with_check("advisories: requirements.txt");
    repo.write("requirements.txt", requirements);
    repo
}

fn check(repo: &Repo, osv: &Osv, code: i32) -> Outcome {
    let call = repo.failif("check").env("GITHUB_TOKEN", AUDIT_TOKEN);
    call.env("FAILIF_OSV", &osv.url).exits(code)
}

#[test]
fn only_names_and_versions_are_sent_and_only_for_a_rule_that_asks() {
    let osv = Osv::new(|_, path, body| answer(&[], path, body));
    let requirements = "-i https://private.example\nA_b==1.0+private\n-e ./private\n\
                        c @ git+https://private.example/c\n";
    let unasked = Repo::with_check("exists: requirements.txt");
    check(unasked.write("requirements.txt", requirements), &osv, PASS);
    assert_eq!(osv.requests().len(), 0);

    check(&requiring(requirements), &osv, PASS);
    let [(head, body)] = &osv.requests()[..] else {
        panic!("there was not just one request");
    };
    let queries = json!([
        { "package": { "ecosystem": "PyPI", "name": "a-b" }, "version": "1.0" },
        { "package": { "ecosystem": "PyPI", "name": "c" } },
    ]);
    assert_eq!(*body, json!({ "queries": queries }));
    assert!(!head.contains(AUDIT_TOKEN) && !head.to_lowercase().contains("authorization"));
}

#[test]
fn every_batch_and_page_is_read_and_a_busy_server_is_asked_again() {
    let mut records = ["X-1", "X-2", "X-3"].map(|id| record(id, "PyPI", "z", "2"));
    records[1]["withdrawn"] = "2020-01-01T00:00:00Z".into();
    let osv = Osv::new(move |number, path, body| match number {
        0 => (429, json!({})),
        2 => (503, json!({})),
        _ => answer(&records, path, body),
    });
    let many: String = (0..1200).map(|number| format!("p{number}==1\n")).collect();
    let failed = check(&requiring(&(many + "z==1\n")), &osv, FAIL);
    failed
        .says("requirements.txt:1201")
        .says("z 1 has X-1")
        .says("z 1 has X-3")
        .hides("X-2");
}

#[test]
fn an_answer_that_is_not_whole_is_a_doubt() {
    let repo = requiring("a==1\n");
    let cases: [(u16, Value, &str); 7] = [
        (500, json!({}), "500"),
        (403, json!({}), "403"),
        (302, json!({}), "302"),
        (200, json!({}), "not OSV's"),
        (200, json!({ "results": [] }), "0 results for 1 package"),
        (
            200,
            json!({ "results": [{ "vulns": [{ "id": "X-1" }] }] }),
            "the record X-1",
        ),
        (
            200,
            json!({ "results": [{ "next_page_token": "again" }] }),
            "pages",
        ),
    ];
    for (status, reply, says) in cases {
        let osv = Osv::new(move |_, _, _| (status, reply.clone()));
        check(&repo, &osv, INCONCLUSIVE).says(says);
    }
}

#[test]
fn the_workflow_asks_again_when_it_retries() {
    let is_up = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_up);
    let osv = Osv::new(move |_, path, body| match is_up.load(Ordering::SeqCst) {
        true => answer(&[record("X-1", "PyPI", "b", "2")], path, body),
        false => (503, json!({})),
    });
    let actions = Actions::new();
    let repo = &actions.repo;
    let rule =
        "- **FAIL IF** `S5` it has an advisory.\n  ```check\n  advisories: pins.txt\n  ```\n";
    repo.write(SPEC, repo.read(SPEC) + rule)
        .write("pins.txt", "a==1\n")
        .commit();

    let down = actions.start().env("FAILIF_OSV", &osv.url).whole();
    assert!(down.stamp().starts_with("INCONCLUSIVE"), "{}", down.log);
    actions.asked();
    switch.store(true, Ordering::SeqCst);
    let retried = actions
        .after("retry", &down)
        .env("FAILIF_OSV", &osv.url)
        .whole();
    assert!(retried.stamp().starts_with("PASS"), "{}", retried.log);
    assert_eq!(actions.asked(), [""; 0]);

    repo.write("pins.txt", "b==1\n").commit();
    let failed = actions.start().env("FAILIF_OSV", &osv.url).whole();
    assert!(failed.stamp().starts_with("FAIL"), "{}", failed.log);
    failed.report().says("b 1 has X-1");
}
