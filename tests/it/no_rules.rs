//! A run with nothing to decide does not pass.

use crate::support::embargo::REFUTES;
use crate::support::{CONFIG, FAIL, INCONCLUSIVE, PASS, Repo, SPEC, UNPINNED};

fn without_rules(repo: &Repo) -> &Repo {
    repo.write(SPEC, "# Security\n")
        .write(CONFIG, "baseline: true\n");
    let built_in = repo
        .failif("rules")
        .json()
        .exits(PASS)
        .list("/rules", "id")
        .join(", ");
    repo.write(
        CONFIG,
        format!("baseline: {{ skip: [{built_in}] }}\nqualitative: false\n"),
    )
    .commit()
}

#[test]
fn a_check_of_only_an_agents_rule_does_not_pass() {
    Repo::new()
        .failif("check --rule S1")
        .json()
        .exits(INCONCLUSIVE)
        .says("no-rules");
}

#[test]
fn shards_that_each_had_nothing_to_do_do_not_add_up_to_a_pass() {
    let repo = Repo::new();
    without_rules(&repo)
        .failif("plan --shards 2 --out ../run")
        .exits(PASS);
    for shard in ["1/2", "2/2"] {
        repo.audit("pass_all()")
            .with("--run ../run --shard")
            .args([shard])
            .exits(PASS);
    }
    repo.failif("report ../run")
        .json()
        .exits(INCONCLUSIVE)
        .says("no-rules");
}

#[test]
fn the_only_shard_is_the_whole_run() {
    let repo = Repo::new();
    without_rules(&repo)
        .failif("plan --shards 1 --out ../run")
        .exits(PASS);
    repo.audit("pass_all()")
        .with("--run ../run --shard 1/1")
        .json()
        .exits(INCONCLUSIVE)
        .says("no-rules");
}

#[test]
fn clearing_an_entry_is_no_audit() {
    let repo = Repo::with_open_blocker();
    let audited = without_rules(repo.mend())
        .audit(REFUTES)
        .json()
        .exits(INCONCLUSIVE);
    assert_eq!(audited.list("/doubts", "code"), ["no-rules"]);
}

#[test]
fn the_baseline_runs_beside_written_rules_unless_it_is_switched_off() {
    let repo = Repo::with_check("exists: src/app.py");
    repo.write(CONFIG, "qualitative: false\n").commit();
    assert_eq!(
        repo.failif("audit").json().exits(PASS).json()["gate_eligible"],
        true
    );
    repo.write(".github/workflows/x.yml", UNPINNED);
    for command in ["audit", "check"] {
        repo.write(CONFIG, "qualitative: false\n")
            .failif(command)
            .exits(FAIL)
            .says("BASE3");
        repo.write(CONFIG, "qualitative: false\nbaseline: false\n")
            .failif(command)
            .exits(PASS);
    }
}

#[test]
fn no_baseline_and_no_written_rule_is_no_pass() {
    // The rules about failif's own workflows pass, and are not enough.
    for repo in [Repo::bare(), Repo::wired("--checks-only")] {
        repo.write(SPEC, "# Security\n")
            .write(CONFIG, "baseline: false\n")
            .commit();
        let audited = repo.failif("audit").json().exits(INCONCLUSIVE);
        assert_eq!(audited.list("/doubts", "code"), ["no-rules"]);
        assert_eq!(audited.json()["gate_eligible"], false);
        repo.failif("check").exits(INCONCLUSIVE);
        repo.write(CONFIG, "").commit();
        assert_eq!(
            repo.failif("audit").json().exits(PASS).json()["gate_eligible"],
            false
        );
    }
}

#[test]
fn a_named_spec_without_a_rule_is_a_doubt_whatever_else_passes() {
    let repo = Repo::with_check("exists: src/app.py");
    let empty = "docs/specs/security-web.md";
    repo.write(empty, "# Web\n");
    for config in [
        format!("specs: [{empty}, '!{SPEC}']"),
        format!("specs: [{empty}, '!{SPEC}']\nbaseline: true"),
        format!("specs: [{empty}, {SPEC}]"),
    ] {
        repo.write(CONFIG, format!("{config}\nqualitative: false\n"));
        for command in ["audit", "check"] {
            repo.failif(command)
                .exits(INCONCLUSIVE)
                .says(empty)
                .says("holds no rule");
        }
        repo.failif("lint")
            .exits(FAIL)
            .says("this spec has no rules");
    }
    // An introduction that a glob takes in beside real specs is no loss.
    repo.write(CONFIG, "specs: [docs/specs/*.md]\n")
        .failif("check")
        .exits(PASS);
}
