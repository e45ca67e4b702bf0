//! `audit --reuse`: an earlier answer stands only while a fresh audit would be shown the same.

use std::fs;
use std::path::PathBuf;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;

use crate::support::{
    CONFIG, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, SPEC, entries_under, wait_until,
};

const KEY: &str = "FAILIF_REUSE_KEY";

/// Each rule's answer hangs on one way of seeing the tree, and the qualitative pass on its files.
const OBSERVER: &str = "
    broken = {
        'R1': lambda: 'eval' in read('lib/a.py').get('content', ''),
        'R2': lambda: tool('search', pattern='eval', glob='web/**')['total'] > 0,
        'R3': lambda: len(tool('list_files', glob='lib/*')['files']) > 2,
        'R4': lambda: 'error' not in read('web/b.py'),
    }
    read()
    for rule in task['rules']:
        result(rule['id'], 'FAIL' if broken[rule['id']]() else 'PASS')
    for path in task['files']:
        text = read(path)['content']
        for word, severity in [('spawn', 'BLOCKER'), ('todo', 'WARNING')]:
            if word in text:
                finding(severity, path=path, line=1, quote=word)
    tool('finish', covered='every file')";

/// Passes, unless `mood` beside the tree holds other lines: the same engine, answering differently.
const MOODY: &str = "
    mood = SCRATCH / 'mood'
    read(); exec(mood.read_text() if mood.exists() else ''); pass_all()";

fn observed() -> Repo {
    let repo = Repo::new();
    repo.write(
        SPEC,
        (1..=4)
            .map(|number| format!("- FAIL IF `R{number}` it is broken.\n"))
            .collect::<String>(),
    );
    for (name, paths) in [("lib", "[lib/**]"), ("web", "[web/**]")] {
        repo.write(
            format!("audit-prompts/{name}.md"),
            format!("---\npaths: {paths}\n---\n"),
        );
    }
    repo.write(
        "audit-prompts/rest.md",
        format!("---\nspecs: [{SPEC}]\npaths: remainder\n---\n"),
    );
    repo.write("lib/a.py", "a = 1\n")
        .write("web/a.py", "todo()\n")
        .commit();
    repo
}

/// Why each agent was asked.
fn reruns(outcome: &Outcome) -> Vec<String> {
    let units = outcome.list("/units", "reused role why");
    let asked = units
        .iter()
        .filter_map(|unit| unit.strip_prefix("false ")?.split_once(' '));
    asked
        .filter(|(role, _)| *role != "checks")
        .map(|(_, why)| why.to_owned())
        .collect()
}

fn entries(repo: &Repo) -> Vec<PathBuf> {
    entries_under(&repo.scratch.join("state/failif/cache"))
        .into_iter()
        .filter(|path| path.is_file())
        .collect()
}

fn change_at_random(repo: &Repo, random: &mut fastrand::Rng) -> String {
    let paths = [
        "lib/a.py", "lib/b.py", "lib/c.py", "web/a.py", "web/b.py", "web/c.py",
    ];
    let (present, absent): (Vec<_>, Vec<_>) = paths
        .into_iter()
        .partition(|path| repo.root.join(path).exists());
    let text = format!(
        "{}({})\n",
        random
            .choice(["eval", "eval", "spawn", "todo", "f", "f"])
            .unwrap(),
        random.u8(..)
    );
    match (
        random.u8(..4),
        random.choice(present),
        random.choice(absent),
    ) {
        (0, Some(old), Some(new)) => {
            fs::rename(repo.root.join(old), repo.root.join(new)).unwrap();
            format!("rename {old} to {new}")
        }
        (1, Some(old), _) => {
            fs::remove_file(repo.root.join(old)).unwrap();
            format!("delete {old}")
        }
        (2, Some(path), _) | (_, _, Some(path)) | (_, Some(path), None) => {
            repo.write(path, &text);
            format!("write {text:?} to {path}")
        }
        (_, None, None) => unreachable!("a path is present or absent"),
    }
}

#[test]
fn after_random_changes_a_reused_audit_gives_the_verdict_of_a_fresh_one() {
    let mut reused = 0;
    let mut codes = Vec::new();
    let mut failed = Vec::new();
    for seed in [1, 2] {
        let repo = observed();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut changes = Vec::new();
        let audit = || {
            repo.audit(OBSERVER)
                .with("--reuse --rules-per-unit 1")
                .forgotten()
                .json()
        };
        audit().exits(PASS);
        for step in 0..7 {
            changes.extend([(); 2].map(|()| change_at_random(&repo, &mut random)));
            let fresh = audit()
                .env("XDG_STATE_HOME", repo.scratch.join(format!("state-{step}")))
                .run();
            let thrifty = audit().run();
            assert_eq!(thrifty.code, fresh.code, "{changes:#?}\n{thrifty}");
            for (list, fields) in [
                ("/rules", "id status evidence"),
                ("/findings", "key severity"),
                ("/doubts", "key"),
            ] {
                assert_eq!(
                    thrifty.list(list, fields),
                    fresh.list(list, fields),
                    "{changes:#?}"
                );
            }
            reused += reruns(&fresh).len() - reruns(&thrifty).len();
            codes.extend(fresh.code);
            failed.extend(fresh.list("/rules", "id status"));
        }
    }
    assert!(reused >= 28, "only {reused} units were reused");
    assert!(codes.contains(&PASS) && codes.contains(&FAIL), "{codes:?}");
    assert!(
        (1..=4).all(|number| failed.contains(&format!("R{number} FAIL"))),
        "some rule never failed: {failed:?}"
    );
}

#[test]
fn each_dependency_reruns_the_unit_and_is_named() {
    let repo = Repo::new();
    let config = "qualitative: false\ncommands: { t: [sh, -c, 'cat $HOME/said'] }\n";
    repo.write(CONFIG, config)
        .write("../home/said", "ok")
        .write("lib/read.py", "a = 1\n");
    let script = "
        read('lib/read.py'); read('lib/absent.py'); tool('run_command', name='t')
        tool('search', pattern='eval', glob='web/**'); tool('list_files', glob='keys/*'); pass_all()";
    let audit = |flags: &str| {
        reruns(
            &repo
                .audit(script)
                .with("--reuse")
                .with(flags)
                .json()
                .exits(PASS),
        )
    };
    assert_eq!(audit("--allow-commands"), ["it has no earlier answer"]);
    let spec = repo.read(SPEC);
    for (path, text, why) in [
        ("lib/unread.py", "eval(x)", None),
        ("lib/read.py", "a = 2", Some("lib/read.py changed")),
        ("lib/absent.py", "a = 1", Some("lib/absent.py changed")),
        (
            "web/new.py",
            "eval(x)",
            Some("its search for `eval` has another result"),
        ),
        ("web/harmless.py", "a = 1", None),
        ("keys/new", "a", Some("the files in `keys/*` have changed")),
        (
            "../home/said",
            "not ok",
            Some("the command `t` has another result"),
        ),
        (
            SPEC,
            &format!("{spec}\nNotes are private.\n"),
            Some("its spec changed"),
        ),
        (
            SPEC,
            &spec.replace("its owner", "its author"),
            Some("its rules changed"),
        ),
        (
            CONFIG,
            &format!("{config}disclose_after: 3d\n"),
            Some("the configuration changed"),
        ),
        (
            "audit-prompts/_preamble.md",
            "Distrust the cache.\n",
            Some("its prompt changed"),
        ),
    ] {
        repo.write(path, text);
        assert_eq!(audit("--allow-commands"), Vec::from_iter(why), "{path}");
    }
    assert_eq!(audit(""), ["the commands that it may run changed"]);
    assert_eq!(audit("--deep-model another"), ["the model changed"]);
    let engine = shlex::try_join([
        crate::support::python(),
        "-I",
        repo.scratch.join("engine.py").to_str().unwrap(),
    ]);
    let other = repo.failif("audit --reuse --deep-model another --engine command --engine-command");
    assert_eq!(
        reruns(&other.args([engine.unwrap()]).json().exits(PASS)),
        ["the engine changed"]
    );
}

#[test]
fn a_command_that_gave_no_result_is_a_dependency_too() {
    let repo = Repo::new();
    repo.write(CONFIG, "qualitative: false\ncommands: { t: [../home/t] }\n");
    let audit = || {
        repo.audit("tool('run_command', name='t'); pass_all()")
            .with("--reuse --allow-commands")
            .json()
            .exits(PASS)
    };
    audit();
    assert!(reruns(&audit()).is_empty());
    std::os::unix::fs::symlink("/bin/sh", repo.scratch.join("home/t")).unwrap();
    assert_eq!(reruns(&audit()), ["the command `t` now has a result"]);
}

#[test]
fn a_qualitative_unit_depends_on_every_file_of_its_scope() {
    let repo = Repo::new();
    let audit = || reruns(&repo.audit("pass_all()").with("--reuse").json().exits(PASS));
    audit();
    repo.write("Cargo.lock", "one");
    assert_eq!(audit(), ["which files are in its scope changed"]);
    repo.write("Cargo.lock", "two");
    assert_eq!(
        audit(),
        ["Cargo.lock changed"],
        "though nobody has to read it"
    );
}

#[test]
fn a_run_that_reuses_every_unit_is_skipped_keeps_its_warnings_and_still_runs_the_checks() {
    let repo = Repo::with_domains();
    let audit = || {
        repo.audit("read(); finding('WARNING', cause=task['unit']); pass_all()")
            .with("--reuse")
    };
    let first = audit().json().exits(PASS);
    let plan: Value = serde_json::from_str(&repo.read(first.run_dir().join("plan.json"))).unwrap();
    audit()
        .exits(PASS)
        .says("skipped")
        .says(&plan["created"].as_str().unwrap()[..10]);
    for same_commit in [true, false] {
        let again = audit().json().exits(PASS);
        let report = again.json();
        assert_eq!(
            (&report["skipped"], &report["descends_from"]),
            (&true.into(), &plan["created"])
        );
        assert_eq!(
            (&report["gate_eligible"], &report["usage"]["attempts"]),
            (&same_commit.into(), &0.into())
        );
        let fields = "id key ruling duplicate_of";
        assert_eq!(
            again.list("/findings", fields),
            first.list("/findings", fields)
        );
        assert_eq!(again.list("/findings", "severity"), ["WARNING"; 4]);
        repo.commit();
    }
    assert_eq!(first.json()["skipped"], false);

    let repo = Repo::new();
    repo.write(CONFIG, "baseline: false\nqualitative: false\n")
        .audit("pass_all()")
        .exits(PASS);
    repo.write(".github/workflows/new.yml", crate::support::UNPINNED);
    let checked = repo.audit("pass_all()").with("--reuse").json().exits(FAIL);
    assert_eq!(
        checked.list("/rules", "id status decided_by"),
        ["S1 PASS reused", "S2 PASS reused", "S3 FAIL check"]
    );
}

#[test]
fn a_later_failure_or_doubt_replaces_or_evicts_a_pass() {
    let repo = Repo::new();
    let audit = |mood: &str, flags: &str| {
        repo.write(CONFIG, "qualitative: false\n")
            .write("../mood", mood)
            .audit(MOODY)
            .with(flags)
            .forgotten()
    };
    let assert_evicted = |mood: &str| {
        assert_eq!(
            reruns(&audit("", "--reuse").json().exits(PASS)),
            ["it has no earlier answer"],
            "{mood}"
        );
    };
    audit("", "").exits(PASS);
    for (mood, flags, code) in [
        ("result('S1', 'FAIL')", "", FAIL),
        ("result('S2.b', 'FAIL')", "--rule S2", FAIL),
        ("finding()", "--rules-per-unit 1", FAIL),
        (
            "result('S1', 'UNVERIFIABLE', evidence=[])",
            "",
            INCONCLUSIVE,
        ),
        (
            "tool('withdraw', claim=finding(**INVENTED)['claim'], reason='misread')",
            "",
            INCONCLUSIVE,
        ),
        ("sys.exit(1)", "--attempts 1", INCONCLUSIVE),
    ] {
        audit(mood, flags).exits(code);
        if code == FAIL && flags.is_empty() {
            audit("", "--reuse").exits(FAIL);
            audit("", "").exits(PASS);
        } else {
            assert_evicted(mood);
        }
    }
    let mut killed = audit(
        "result('S1', 'FAIL'); note('failed', True); hang()",
        "--rule S1",
    )
    .spawn();
    wait_until("S1 has failed", || !repo.notes_so_far("failed").is_empty());
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_evicted("killed");
}

#[test]
fn resuming_an_older_run_does_not_bring_back_a_pass_that_has_since_failed() {
    let repo = Repo::new();
    let audit = |mood: &str, flags: &str| {
        repo.write(CONFIG, "qualitative: false\n")
            .write("../mood", mood)
            .audit(MOODY)
            .with(flags)
    };
    audit("result('S1'); sys.exit()", "--out ../older --attempts 1").exits(INCONCLUSIVE);
    audit("result('S1', 'FAIL')", "").exits(FAIL);
    audit("", "--run ../older").exits(PASS);
    audit("result('S1', 'FAIL')", "--reuse").exits(FAIL);
}

#[test]
fn an_entry_that_is_altered_old_or_under_another_key_is_a_miss() {
    let repo = Repo::new();
    let audit = |key: &str| {
        reruns(
            &repo
                .audit("pass_all()")
                .with("--reuse --rule S1")
                .env(KEY, key)
                .json()
                .exits(PASS),
        )
    };
    let rewrite = |key: &str, pointer: &str, value: String| {
        let path = entries(&repo).remove(0);
        let mut entry: Value =
            serde_json::from_str(repo.read(&path).split_once('\n').unwrap().1).unwrap();
        *entry.pointer_mut(pointer).unwrap() = value.into();
        let signed = format!("{}\0{entry}", repo.root.display());
        let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes())
            .unwrap()
            .chain_update(signed)
            .finalize();
        let mac: String = mac
            .into_bytes()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        repo.write(path, format!("{mac}\n{entry}"));
    };
    let hours_ago =
        |hours| (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours)).to_string();
    let forged = Some("its cache entry is not authentic");
    let old = Some("its earlier answer is more than seven days old");
    audit("ours");
    for (key, pointer, value, why) in [
        ("ours", "/audited", hours_ago(167), None),
        ("ours", "/audited", hours_ago(169), old),
        ("ours", "/audited", hours_ago(-1), old),
        (
            "ours",
            "/settings/0/1",
            "0".into(),
            Some("failif's version changed"),
        ),
        ("theirs", "/audited", hours_ago(1), forged),
    ] {
        rewrite(key, pointer, value);
        assert_eq!(audit("ours"), Vec::from_iter(why), "{pointer}");
    }
    let path = entries(&repo).remove(0);
    for damaged in [
        repo.read(&path).replace("as quoted", "as altered"),
        String::new(),
    ] {
        repo.write(&path, damaged);
        assert_eq!(audit("ours"), Vec::from_iter(forged));
    }
    assert_eq!(audit("theirs"), Vec::from_iter(forged));
}

#[test]
fn actions_reuses_nothing_without_a_key_of_its_own() {
    let repo = Repo::new();
    let audit = || {
        repo.audit("pass_all()")
            .with("--reuse --rule S1 --show-details")
            .json()
    };
    audit().exits(PASS);
    assert_eq!(
        reruns(&audit().in_actions().exits(PASS)),
        [format!("{KEY} is not set")]
    );
}
