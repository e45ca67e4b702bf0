//! The checks that run the tree's own commands.

use serde_json::{Value, json};

use crate::support::{CONFIG, FAIL, INCONCLUSIVE, PASS, Repo, SPEC};

/// The command `t` is this line of shell.
pub fn with_command(block: &str, shell: &str) -> Repo {
    let repo = Repo::with_check(block);
    repo.write(
        CONFIG,
        format!("commands: {{ t: {} }}\n", json!(["sh", "-c", shell])),
    );
    repo
}

#[test]
fn nothing_runs_without_consent() {
    for block in ["run: t", "run: t\nunchanged: src/**", "sarif: t"] {
        let repo = with_command(block, "touch $HOME/ran");
        repo.audit("tool('run_command', name='t'); pass_all()")
            .exits(INCONCLUSIVE)
            .says("--allow-commands");
        assert!(!repo.scratch.join("home/ran").exists(), "{block}");
        repo.failif("check --allow-commands").run();
        assert!(repo.scratch.join("home/ran").exists(), "{block}");
    }
}

#[test]
fn a_command_that_fails_shows_its_output_and_one_that_never_ends_is_a_doubt() {
    with_command("run: t", "echo 3 tests broke; exit 4")
        .failif("check --allow-commands")
        .exits(FAIL)
        .says("3 tests broke");
    let stuck = with_command("run: t", "sleep 100");
    stuck
        .failif("check --allow-commands --deadline 1s")
        .exits(INCONCLUSIVE)
        .says("--deadline");
    stuck
        .write(CONFIG, "commands: { t: [./absent] }\n")
        .failif("check --allow-commands")
        .exits(INCONCLUSIVE);
}

#[test]
fn a_command_runs_once_for_all_checks_and_agents() {
    let repo = with_command("- run: t\n- run: t", "echo ran | tee -a $HOME/log");
    repo.audit("note('ran', tool('run_command', name='t')); pass_all()")
        .with("--allow-commands")
        .exits(PASS);
    assert_eq!(repo.read("../home/log"), "ran\n");
    assert_eq!(repo.notes("ran")[0]["output"], "ran");
}

#[test]
fn unchanged_runs_in_a_copy_and_fails_on_any_difference() {
    for (shell, code, says) in [
        ("touch src/app.py other.txt", PASS, "PASS"),
        ("echo x >> src/app.py", FAIL, "src/app.py:15"),
        ("touch src/new.py", FAIL, "src/new.py"),
        ("rm src/app.py", FAIL, "src/app.py"),
        ("false", FAIL, "exits 1"),
    ] {
        let repo = with_command("run: t\nunchanged: src/**", shell);
        repo.commit()
            .failif("check --allow-commands")
            .exits(code)
            .says(says);
        assert_eq!(repo.git(&["status", "--porcelain"]), "", "{shell}");
    }
}

#[test]
fn sarif_fails_on_an_error_and_doubts_a_crash() {
    let place = json!([{ "physicalLocation": { "artifactLocation": { "uri": "src/app.py" }, "region": { "startLine": 6 } } }]);
    let result = |level: Value| json!([{ "ruleId": "r", "level": level, "message": { "text": "m" }, "locations": place }]);
    let strict = json!({ "driver": { "rules": [{ "id": "r", "defaultConfiguration": { "level": "error" } }] } });
    let table: [(Value, i32, i32, &[&str]); 9] = [
        (json!([{ "results": [] }]), 0, PASS, &[]),
        (
            json!([{ "results": result("warning".into()) }]),
            1,
            PASS,
            &["WARNING src/app.py 6"],
        ),
        (
            json!([{ "results": result("note".into()) }]),
            0,
            PASS,
            &["INFO src/app.py 6"],
        ),
        (
            json!([{ "results": [] }, { "results": result("error".into()) }]),
            0,
            FAIL,
            &[],
        ),
        (
            json!([{ "tool": strict, "results": result(Value::Null) }]),
            0,
            FAIL,
            &[],
        ),
        (json!([{ "results": [] }]), 2, INCONCLUSIVE, &[]),
        (
            json!([{ "results": [], "invocations": [{ "executionSuccessful": false }] }]),
            0,
            INCONCLUSIVE,
            &[],
        ),
        (json!([{}]), 0, INCONCLUSIVE, &[]),
        (json!([]), 0, INCONCLUSIVE, &[]),
    ];
    for (runs, exit, code, findings) in table {
        let repo = with_command("sarif: t", &format!("cat ../log.sarif; exit {exit}"));
        repo.write(
            "../log.sarif",
            json!({ "version": "2.1.0", "runs": runs }).to_string(),
        );
        let checked = repo.failif("check --allow-commands").json().exits(code);
        assert_eq!(
            checked.list("/findings", "severity path line"),
            findings,
            "{runs}"
        );
        if code == FAIL {
            assert_eq!(
                checked.list("/rules/0/evidence", "path line"),
                ["src/app.py 6"]
            );
        }
    }
}

#[test]
fn a_rule_pinned_only_by_commands_is_decided_by_them() {
    let repo = Repo::new();
    repo.write(
        CONFIG,
        "baseline: false\ncommands: { good: ['true'], bad: ['false'] }\n",
    )
    .write(
        SPEC,
        "- FAIL IF `S1` one. Pinned by `good`.\n- FAIL IF `S2` two. Pinned by `good` and `bad`.\n\
         - FAIL IF `S3` three. Pinned by `good` and `src/app.py`.\n",
    );
    let audited = repo
        .audit("pass_all()")
        .with("--allow-commands")
        .json()
        .exits(FAIL);
    assert_eq!(
        audited.list("/rules", "id status decided_by"),
        ["S1 PASS check", "S2 FAIL check", "S3 PASS agent"]
    );
}
