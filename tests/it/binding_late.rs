//! Entries that were filed or closed after a run was planned, as the judge notes them in the run's addendum.

use serde_json::{Value, json};

use crate::support::embargo::{APP, CONFIRMS, KEY, REFUTES, S1_KEY};
use crate::support::{FAIL, INCONCLUSIVE, Outcome, PASS, Repo};

fn late(key: &str, places: Value) -> Value {
    json!({
        "key": key, "number": 9, "kind": "failure", "severity": "BLOCKER", "places": places, "route": "late",
        "changed": [],
    })
}

#[track_caller]
fn amended(repo: &Repo, addendum: Value, code: i32) -> Outcome {
    repo.write("../run/addendum.json", addendum.to_string())
        .failif("report ../run")
        .json()
        .exits(code)
}

#[test]
fn an_entry_that_was_filed_since_holds_a_pass() {
    let repo = Repo::new();
    repo.audit("pass_all()")
        .with("--rule S1 --out ../run")
        .exits(PASS);
    for key in [KEY, S1_KEY] {
        amended(
            &repo,
            json!({ "late": [late(key, json!([]))] }),
            INCONCLUSIVE,
        )
        .says("filed after this run");
    }
}

#[test]
fn a_run_speaks_for_a_late_entry_only_if_it_found_as_much() {
    let repo = Repo::new();
    let script =
        "read(); result('S2.a', 'FAIL'); finding(); finding('WARNING', cwe=79); pass_all()";
    let audited = repo
        .audit(script)
        .with("--rule S2 --out ../run")
        .json()
        .exits(FAIL);
    let keys = audited.list("/findings", "key");
    let [blocker, failure, warning] = &keys[..] else {
        panic!("{audited}")
    };
    let at = |clause: &str| json!({ "clause": clause, "path": APP });
    let (entries, standings): (Vec<_>, Vec<_>) = [
        (late(blocker, json!([])), "OPEN"),
        (late(failure, json!([at("a")])), "OPEN"),
        (late(warning, json!([])), "UNCLEARED"),
        (late(S1_KEY, json!([at("a")])), "UNCLEARED"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(
        amended(&repo, json!({ "late": entries }), FAIL).list("/ledger", "standing"),
        standings
    );
}

#[test]
fn closing_an_entry_lifts_its_doubt_and_not_its_confirmation() {
    for (script, before, after) in [(CONFIRMS, FAIL, FAIL), (REFUTES, INCONCLUSIVE, PASS)] {
        let repo = Repo::with_open_blocker();
        repo.audit(script).with("--out ../run").exits(before);
        amended(&repo, json!({ "closed": [KEY] }), after);
    }
}
