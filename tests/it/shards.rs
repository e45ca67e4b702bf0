//! One plan, carried out on several machines and joined.

use crate::resume::{REVIEWER, passing_and_failing_trees, substance};
use crate::support::{ERROR, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, wait_until};

/// Copies one folder beside the tree over another, as downloading an artifact does.
fn overlay(repo: &Repo, from: &str, onto: &str) {
    repo.program("cp")
        .within("..")
        .args(["-R", &format!("{from}/."), onto])
        .exits(0);
}

/// Does a shard of the run `plan` in a copy called `name`, with a clone and a state directory of its own.
fn on_a_machine(repo: &Repo, plan: &str, name: &str, shard: &str, script: &str) -> Outcome {
    let clone = format!("../{name}-clone");
    repo.git(&["clone", "-q", "--template=", ".", &clone]);
    overlay(repo, plan, name);
    let audit = repo
        .audit(script)
        .within(clone)
        .env("XDG_STATE_HOME", repo.scratch.join(format!("{name}-state")));
    audit
        .with(&format!("--run ../{name} --shard {shard}"))
        .json()
        .run()
}

/// The report of these copies, joined by naming them all and by laying each over the one before.
fn joined_both_ways(repo: &Repo, names: &[&str]) -> [Outcome; 2] {
    let together = names.join("+") + "-joined";
    names.iter().for_each(|name| overlay(repo, name, &together));
    [names, &[together.as_str()]]
        .map(|runs| repo.failif("report").within("..").args(runs).json().run())
}

#[track_caller]
fn assert_doubted(joined: &Outcome, code: &str, words: &str) {
    assert_eq!(joined.code, Some(INCONCLUSIVE), "{joined}");
    let doubts = joined.list("/doubts", "code message");
    assert!(
        doubts
            .iter()
            .any(|doubt| doubt.starts_with(code) && doubt.contains(words)),
        "{doubts:?}"
    );
}

#[test]
fn any_number_of_shards_equals_one_audit() {
    for (repo, code) in passing_and_failing_trees() {
        let whole = repo
            .audit(REVIEWER)
            .with("--rules-per-unit 1")
            .json()
            .exits(code);
        std::fs::remove_dir_all(repo.scratch.join("state/failif")).unwrap();
        for total in [1, 2, 7] {
            let plan = format!("plan{total}");
            repo.failif(&format!(
                "plan --rules-per-unit 1 --out ../{plan} --shards {total}"
            ))
            .exits(PASS);
            let names: Vec<_> = (1..=total)
                .map(|index| format!("{index}of{total}"))
                .collect();
            for name in &names {
                let part = on_a_machine(&repo, &plan, name, &name.replace("of", "/"), REVIEWER);
                assert!([Some(PASS), Some(code)].contains(&part.code), "{part}");
                assert_eq!(part.json()["gate_eligible"], false);
            }
            for joined in
                joined_both_ways(&repo, &names.iter().map(String::as_str).collect::<Vec<_>>())
            {
                assert_eq!(joined.code, Some(code), "{joined}");
                assert_eq!(substance(&joined), substance(&whole), "{total} shards");
                assert_eq!(
                    joined.json()["usage"]["attempts"],
                    whole.json()["usage"]["attempts"]
                );
            }
        }
    }
}

#[test]
fn a_missing_shard_is_named_even_when_it_had_nothing_to_do() {
    let repo = Repo::new();
    let planned = repo
        .failif("plan --out ../plan --shards 4")
        .json()
        .exits(PASS);
    assert_eq!(
        planned.list("/units", "shard").len(),
        2,
        "with the checks, too few for four shards"
    );
    let names = ["1", "2", "3", "4"];
    names.iter().for_each(|name| {
        drop(on_a_machine(
            &repo,
            "plan",
            name,
            &format!("{name}/4"),
            "pass_all()",
        ))
    });
    for missing in names {
        let others: Vec<_> = names.into_iter().filter(|name| *name != missing).collect();
        for joined in joined_both_ways(&repo, &others) {
            assert_doubted(&joined, "missing-shard", &format!("shard {missing}/4"));
        }
    }
}

#[test]
fn a_shard_run_twice_cannot_hide_its_fail() {
    let repo = Repo::new();
    repo.failif("plan --out ../plan --shards 1").exits(PASS);
    let failed = on_a_machine(
        &repo,
        "plan",
        "failed",
        "1/1",
        "read(); result('S1', 'FAIL') if role == 'rules' else 0; pass_all()",
    );
    assert_eq!(failed.code, Some(FAIL), "{failed}");
    on_a_machine(&repo, "plan", "passed", "1/1", "pass_all()");
    let [named, overlaid] = joined_both_ways(&repo, &["failed", "passed"]);
    assert_eq!(named.says("doubled-shard").code, Some(FAIL), "{named}");
    assert_doubted(&overlaid, "doubled-shard", "shard 1/1");
    let key = overlaid.list("/doubts", "key").remove(0);
    repo.failif(&format!("waive --doubt {key} --reason later --run"))
        .args([overlaid.run_dir()])
        .exits(ERROR);
    repo.audit("pass_all()")
        .with("--run")
        .args([overlaid.run_dir()])
        .exits(INCONCLUSIVE)
        .says("run twice");
    repo.failif("report ../passed ../passed ../plan")
        .exits(PASS);
}

#[test]
fn a_shard_of_another_plan_is_foreign() {
    let repo = Repo::new();
    for plan in ["ours", "theirs"] {
        repo.failif(&format!("plan --out ../{plan} --shards 2"))
            .exits(PASS);
    }
    for (plan, name, shard) in [
        ("ours", "a", "1/2"),
        ("ours", "b", "2/2"),
        ("theirs", "x", "2/2"),
    ] {
        assert_eq!(
            on_a_machine(&repo, plan, name, shard, "pass_all()").code,
            Some(PASS)
        );
    }
    for names in [
        &["a", "x"][..],
        &["x", "a"],
        &["a", "b", "x"],
        &["x", "a", "b"],
    ] {
        joined_both_ways(&repo, names)
            .iter()
            .for_each(|joined| assert_doubted(joined, "foreign-shard", "another run"));
    }
}

#[test]
fn a_shard_that_does_not_fit_the_plan_is_an_error() {
    let repo = Repo::new();
    repo.failif("plan --out ../plan --shards 2").exits(PASS);
    for (shard, says) in [
        ("0/2", "counts from 1"),
        ("3/2", "I/N"),
        ("1/3", "I/2"),
        ("1", "I/N"),
    ] {
        repo.audit("pass_all()")
            .with("--run ../plan --shard")
            .args([shard])
            .exits(ERROR)
            .says(says);
    }
}

#[test]
fn shards_are_balanced_by_what_each_unit_took_before() {
    let repo = Repo::with_domains();
    let plan = || {
        repo.with_engine("plan --shards 2", "pass_all()")
            .json()
            .exits(PASS)
    };
    let ids = repo
        .audit("pass_all()")
        .json()
        .exits(PASS)
        .list("/units", "id");
    let history =
        crate::support::entries_under(&repo.scratch.join("state/failif/history")).remove(0);
    for slow in &ids[1..] {
        let mut past: serde_json::Value = serde_json::from_str(&repo.read(&history)).unwrap();
        ids[1..]
            .iter()
            .for_each(|id| past[id]["own"]["seconds"] = if id == slow { 600 } else { 100 }.into());
        repo.write(&history, past.to_string());
        let shards = plan().list("/units", "shard");
        let units = plan().list("/units", "id");
        let its_shard = &shards[units.iter().position(|id| id == slow).unwrap()];
        assert_eq!(
            shards.iter().filter(|shard| *shard == its_shard).count(),
            1,
            "{slow} is not alone: {shards:?}"
        );
    }
}

#[test]
fn a_shard_keeps_to_the_plans_deadline_and_a_resumed_run_does_not() {
    let repo = Repo::new();
    repo.failif("plan --out ../run --shards 1 --deadline 1s")
        .exits(PASS);
    let plan: serde_json::Value = serde_json::from_str(&repo.read("../run/plan.json")).unwrap();
    let deadline: jiff::Timestamp = plan["deadline"].as_str().unwrap().parse().unwrap();
    wait_until("the deadline has passed", || {
        jiff::Timestamp::now() > deadline
    });
    let audit = || {
        repo.audit("note('asked', True); pass_all()")
            .with("--run ../run --deadline 10m")
    };
    audit()
        .with("--shard 1/1")
        .exits(INCONCLUSIVE)
        .says("the deadline passed");
    assert!(repo.notes_so_far("asked").is_empty());
    audit().exits(PASS);
}
