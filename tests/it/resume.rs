//! `audit --run`: carrying on after a kill, a deadline or a doubt.

use std::fs;

use serde_json::Value;

use crate::support::{CONFIG, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, SPEC, wait_until};

/// Fails S2.a and finds a BLOCKER where the tree has `src/bad.py`. Stops before the call numbered in `stop-at`.
pub const REVIEWER: &str = "
    ask = tool
    def tool(name, /, **arguments):
        note('calls', name)
        stop, made = SCRATCH / 'stop-at', (SCRATCH / 'calls.jsonl').read_text().count('\\n')
        if stop.exists() and made >= int(stop.read_text()):
            note('stopped', True); hang(); sys.exit()
        return ask(name, **arguments)
    bad = 'error' not in read('src/bad.py')
    for path in [APP, *task['files']]:
        read(path)
    if 'src/bad.py' in task['files']:
        finding('BLOCKER', path='src/bad.py', line=1, quote='eval(x)')
    if APP in task['files']:
        finding('WARNING')
    for rule in task['rules']:
        for item in [f\"{rule['id']}.{clause}\" for clause in rule['clauses'] or ['']]:
            result(item, 'FAIL' if bad and item == 'S2.a' else 'PASS')
    tool('finish', covered='every file')";

const NOTE_OWED: &str = "note('owed', ' '.join(f\"{r['id']}.{c}\" for r in task['rules'] for c in r['clauses'] or ['']) or role)";

/// The report without what depends on how, where and after which other run the work was done.
pub fn substance(outcome: &Outcome) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| {
                    ![
                        "usage",
                        "why",
                        "run",
                        "root",
                        "changes",
                        "change",
                        "since",
                        "gone",
                        "unsettled",
                    ]
                    .contains(&name.as_str())
                });
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut report = outcome.json();
    strip(&mut report);
    report
}

pub fn passing_and_failing_trees() -> [(Repo, i32); 2] {
    let failing = Repo::with_domains();
    failing.write("src/bad.py", "eval(x)\n").commit();
    [(Repo::with_domains(), PASS), (failing, FAIL)]
}

fn kill_before_call(repo: &Repo, call: usize, flags: &str) {
    repo.write("../stop-at", call.to_string())
        .write("../calls.jsonl", "")
        .write("../stopped.jsonl", "");
    let mut audit = repo.audit(REVIEWER).with(flags).spawn();
    wait_until("the engine has stopped", || {
        !repo.notes_so_far("stopped").is_empty()
    });
    audit.kill().unwrap();
    audit.wait().unwrap();
    fs::remove_file(repo.scratch.join("stop-at")).unwrap();
}

#[test]
fn an_audit_killed_at_random_points_resumes_to_the_report_of_an_unbroken_one() {
    let mut random = fastrand::Rng::with_seed(3);
    for (repo, code) in passing_and_failing_trees() {
        let unbroken = substance(&repo.audit(REVIEWER).json().exits(code));
        let forget = || fs::remove_dir_all(repo.scratch.join("state/failif")).unwrap();
        let calls = repo.notes("calls").len();
        for round in 0..4 {
            forget();
            let call = random.usize(1..=calls);
            let run = format!("../run-{round}");
            kill_before_call(
                &repo,
                call,
                &format!("--jobs {} --out {run}", random.usize(1..=3)),
            );
            assert_ne!(
                repo.failif("report").args([&run]).run().code,
                Some(PASS),
                "killed at call {call}"
            );
            if random.bool() {
                // Every attempt makes at least three calls.
                kill_before_call(&repo, random.usize(1..=3), &format!("--jobs 1 --run {run}"));
            }
            let resumed = repo
                .audit(REVIEWER)
                .args(["--run", &run])
                .json()
                .exits(code);
            assert_eq!(substance(&resumed), unbroken, "killed at call {call}");
        }
    }
}

#[test]
fn a_journal_torn_in_the_middle_of_a_record_resumes() {
    let repo = Repo::new();
    let mut random = fastrand::Rng::with_seed(5);
    let unbroken = substance(&repo.audit(REVIEWER).with("--out ../run").json().exits(PASS));
    let journals: Vec<_> = crate::support::entries_under(&repo.scratch.join("run/journals"));
    assert_eq!(journals.len(), 3);
    for journal in journals.iter().chain(&journals) {
        let bytes = fs::read(journal).unwrap();
        fs::write(journal, &bytes[..random.usize(1..bytes.len())]).unwrap();
        repo.failif("report ../run")
            .exits(INCONCLUSIVE)
            .says("cut off");
        assert_eq!(
            substance(&repo.audit(REVIEWER).with("--run ../run").json().exits(PASS)),
            unbroken
        );
    }
}

#[test]
fn only_what_is_unfinished_or_unverifiable_is_asked() {
    let repo = Repo::with_domains();
    let first = "
        if task['rules'] and task['rules'][0]['id'] == 'S1':
            read(); result('S1'); result('S2.a'); result('S2.b', 'UNVERIFIABLE', evidence=[]); tool('finish', covered=APP)
        elif task['unit'] != 'ops.qualitative':
            pass_all()";
    repo.audit(first)
        .with("--out ../run --attempts 1")
        .exits(INCONCLUSIVE);
    repo.audit("pass")
        .with("--run ../run --attempts 1")
        .exits(INCONCLUSIVE)
        .says("S2.b");
    for _ in 0..2 {
        repo.audit(&format!("{NOTE_OWED}; pass_all()"))
            .with("--run ../run")
            .exits(PASS);
        let mut owed = repo.notes("owed");
        owed.sort_by_key(Value::to_string);
        assert_eq!(owed, ["S2.b", "qualitative"]);
    }
}

#[test]
fn a_check_that_lacked_consent_runs_when_it_is_given_and_a_decided_one_does_not_run_again() {
    for (exit, code) in [(0, PASS), (1, FAIL)] {
        let repo = Repo::with_check("run: t");
        repo.write(
            CONFIG,
            format!(
                "qualitative: false\ncommands: {{ t: [sh, -c, 'echo >> $HOME/log; exit {exit}'] }}"
            ),
        );
        repo.failif("audit --out ../run")
            .exits(INCONCLUSIVE)
            .says("--allow-commands");
        for _ in 0..2 {
            repo.failif("audit --run ../run --allow-commands")
                .exits(code);
            assert_eq!(repo.read("../home/log"), "\n");
        }
    }
}

#[test]
fn a_fail_stays() {
    for (claim, owed) in [
        ("result('S1', 'FAIL')", "S2.a S2.b"),
        ("finding()", "S1. S2.a S2.b"),
    ] {
        let repo = Repo::new();
        repo.audit(&format!("read(); {claim}"))
            .with("--rule S1,S2 --out ../run --attempts 1")
            .exits(FAIL);
        let script = format!("{NOTE_OWED}; read(); result('S1'); pass_all()");
        let resumed = repo.audit(&script).with("--run ../run").json().exits(FAIL);
        assert_eq!(repo.notes("owed"), [owed]);
        assert_eq!(resumed.list("/units", "finished"), ["true", "true"]);
    }
}

#[test]
fn a_run_that_met_its_deadline_is_given_a_new_one() {
    let repo = Repo::new();
    let late = repo
        .audit("hang()")
        .with("--out ../run --deadline 1s")
        .json()
        .exits(INCONCLUSIVE);
    assert_eq!(late.json()["units"][1]["stop"]["kind"], "deadline");
    assert_eq!(
        repo.audit("pass_all()")
            .with("--run latest")
            .json()
            .exits(PASS)
            .json()["gate_eligible"],
        true
    );
}

#[test]
fn two_processes_never_take_one_unit() {
    let repo = Repo::with_domains();
    repo.failif("plan --out ../run").exits(PASS);
    // Each has one job, so nobody goes on until both processes hold a unit.
    let script = "
        note('taken', task['unit'])
        while (SCRATCH / 'taken.jsonl').read_text().count('\\n') < 2:
            time.sleep(0.01)
        pass_all()";
    let calls = [(); 2].map(|()| {
        repo.audit(script)
            .with("--run ../run --jobs 1 --deadline 60s")
            .json()
    });
    for audit in calls.map(|call| call.spawn()) {
        let outcome = Outcome::from(audit.wait_with_output().unwrap());
        assert_eq!(outcome.code, Some(PASS), "{outcome}");
        assert_eq!(outcome.json()["usage"]["attempts"], 4);
    }
    assert_eq!(repo.notes("taken").len(), 4);
}

#[test]
fn a_changed_tree_is_refused_as_drift_until_it_is_restored() {
    let repo = Repo::new();
    repo.audit("read(); result('S1')")
        .with("--out ../run --attempts 1")
        .exits(INCONCLUSIVE);
    for (path, text) in [
        ("src/app.py", Some("x = 1\n")),
        ("src/new.py", Some("x = 1\n")),
        (SPEC, Some("- FAIL IF `S9` x.\n")),
        (".github/workflows/ci.yml", None),
    ] {
        match text {
            Some(text) => drop(repo.write(path, text)),
            None => fs::remove_file(repo.root.join(path)).unwrap(),
        }
        let refused = repo
            .audit("note('asked', True); pass_all()")
            .with("--run ../run")
            .json()
            .exits(INCONCLUSIVE);
        assert_eq!(refused.says(path).list("/doubts", "code")[0], "drift");
        assert_eq!(refused.json()["gate_eligible"], false);
        repo.git(&["checkout", "-q", "."]);
        repo.git(&["clean", "-fq"]);
    }
    assert!(repo.notes_so_far("asked").is_empty());
    repo.audit("pass_all()").with("--run ../run").exits(PASS);
    repo.write("src/new.py", "eval(x)\n")
        .audit("pass_all()")
        .with("--run ../run")
        .exits(INCONCLUSIVE);
}

#[test]
fn failed_asks_again_for_a_qualitative_pass_only_if_it_is_in_doubt() {
    let repo = Repo::with_domains();
    let script = "task['unit'] == 'ops.qualitative' or pass_all()";
    repo.audit(script)
        .with("--attempts 1 --out ../run")
        .exits(INCONCLUSIVE);
    repo.audit("note('units', task['unit']); pass_all()")
        .with("--failed ../run")
        .exits(PASS);
    assert_eq!(repo.notes("units"), ["ops.qualitative"]);
}
