//! Journals whose sums hold and whose records the tools would have refused. The verdict checks them again.

use serde_json::{Value, json};

use crate::support::embargo::{APP, REFUTES};
use crate::support::{FAIL, INCONCLUSIVE, PASS, Repo};

const RULES: &str = "main.rules-1";

fn first<'e>(events: &'e mut [Value], kind: &str) -> &'e mut Value {
    events
        .iter_mut()
        .find(|event| event["type"] == kind)
        .unwrap()
}

/// Adds a copy of the first result, with another rule and status.
fn also(events: &mut Vec<Value>, rule: &str, status: &str) {
    let mut result = first(events, "result").clone();
    (result["rule"], result["status"]) = (rule.into(), status.into());
    events.insert(events.len() - 1, result);
}

#[test]
fn a_pass_needs_every_record_that_the_tools_would_have_asked_for() {
    type Forgery = (&'static str, fn(&mut Vec<Value>), i32, &'static str);
    let forgeries: [Forgery; 9] = [
        (RULES, |_| (), PASS, ""),
        (
            RULES,
            |all| first(all, "result")["evidence"] = json!([]),
            INCONCLUSIVE,
            "missing-rule unchecked-evidence",
        ),
        (
            RULES,
            |all| all.retain(|event| event["rule"] != "S1"),
            INCONCLUSIVE,
            "missing-rule",
        ),
        (
            RULES,
            |all| all.retain(|event| event["clause"] != "b"),
            INCONCLUSIVE,
            "missing-rule",
        ),
        (
            RULES,
            |all| also(all, "S3", "PASS"),
            INCONCLUSIVE,
            "unknown-rule",
        ),
        (RULES, |all| also(all, "S3", "FAIL"), FAIL, ""),
        (
            RULES,
            |all| all.retain(|event| event["type"] != "finished"),
            INCONCLUSIVE,
            "unit-unfinished",
        ),
        (
            RULES,
            |all| drop(all.pop()),
            INCONCLUSIVE,
            "unclosed-journal",
        ),
        (
            "main.qualitative",
            |all| all.retain(|event| event["path"] != APP),
            INCONCLUSIVE,
            "unit-unfinished",
        ),
    ];
    let repo = Repo::new();
    let run = repo.audit("pass_all()").json().exits(PASS).run_dir();
    for (row, (unit, forge, code, doubts)) in forgeries.into_iter().enumerate() {
        let journal = run.join(format!("journals/{unit}.jsonl"));
        let sound = repo.read(&journal);
        let mut codes = repo
            .rewrite_journal(&run, unit, forge)
            .report(&run)
            .json()
            .exits(code)
            .list("/doubts", "code");
        codes.sort();
        assert_eq!(codes.join(" "), doubts, "row {row}");
        repo.write(journal, sound);
    }
}

#[test]
fn a_refutation_without_evidence_clears_nothing() {
    let repo = Repo::with_open_blocker();
    let run = repo
        .mend()
        .commit()
        .audit(REFUTES)
        .json()
        .exits(PASS)
        .run_dir();
    repo.rewrite_journal(&run, "verify-1", |all| {
        first(all, "ruling")["evidence"] = json!([])
    });
    assert_eq!(
        repo.report(&run)
            .json()
            .exits(INCONCLUSIVE)
            .list("/ledger", "standing"),
        ["UNCLEARED"]
    );
}

#[test]
fn one_record_of_another_run_makes_a_whole_journal_foreign() {
    let repo = Repo::new();
    let [own, other] = [(); 2].map(|()| {
        repo.audit("pass_all()")
            .with("--rule S1")
            .json()
            .exits(PASS)
            .run_dir()
    });
    let name = format!("journals/{RULES}.jsonl");
    let stray = repo
        .read(other.join(&name))
        .split_inclusive('\n')
        .next()
        .unwrap()
        .to_owned();
    repo.write(own.join(&name), repo.read(own.join(&name)) + &stray);
    repo.report(&own)
        .json()
        .exits(INCONCLUSIVE)
        .says("foreign-journal");
}
