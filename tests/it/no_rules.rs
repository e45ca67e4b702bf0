//! A run with nothing to decide does not pass.

use crate::support::embargo::{APP, REFUTES};
use crate::support::{CONFIG, INCONCLUSIVE, PASS, Repo, SPEC};

fn without_rules(repo: &Repo) -> &Repo {
    repo.write(SPEC, "# Security\n").write(CONFIG, "baseline: true\n");
    let built_in = repo.failif("rules").json().exits(PASS).list("/rules", "id").join(", ");
    repo.write(CONFIG, format!("baseline: {{ skip: [{built_in}] }}\nqualitative: false\n")).commit()
}

#[test]
fn a_check_of_only_an_agents_rule_does_not_pass() {
    Repo::new().failif("check --rule S1").json().exits(INCONCLUSIVE).says("no-rules");
}

#[test]
fn shards_that_each_had_nothing_to_do_do_not_add_up_to_a_pass() {
    let repo = Repo::new();
    without_rules(&repo).failif("plan --shards 2 --out ../run").exits(PASS);
    for shard in ["1/2", "2/2"] {
        repo.audit("pass_all()").with("--run ../run --shard").args([shard]).exits(PASS);
    }
    repo.failif("report ../run").json().exits(INCONCLUSIVE).says("no-rules");
}

#[test]
fn the_only_shard_is_the_whole_run() {
    let repo = Repo::new();
    without_rules(&repo).failif("plan --shards 1 --out ../run").exits(PASS);
    repo.audit("pass_all()").with("--run ../run --shard 1/1").json().exits(INCONCLUSIVE).says("no-rules");
}

#[test]
fn clearing_an_entry_is_no_audit() {
    let repo = Repo::with_open_blocker();
    let audited = without_rules(repo.edit(APP)).audit(REFUTES).json().exits(INCONCLUSIVE);
    assert_eq!(audited.list("/doubts", "code"), ["no-rules"]);
}
