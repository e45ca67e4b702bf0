//! Paying once: a FAIL, a finding and a judge's ruling all stand while nothing that they rest on changes.

use crate::support::{CONFIG, FAIL, PASS, Repo};

/// Reports each `spawn` in `lib`. A verifier raises a WARNING whose line says `grave`.
const FINDER: &str = "
    if role in ('verify', 'refute'):
        note(role, sorted(each['cause'] for each in task['findings']))
        for each in task['findings']:
            read(each['path'])
            quote = {key: each[key] for key in ('path', 'line', 'quote')}
            raised = 'BLOCKER' if 'grave' in each['quote'] else None
            tool('record_ruling', finding=each['id'], ruling='CONFIRMED', reason='as quoted', evidence=[quote], severity=raised)
    for path in task['files']:
        for row in read(path)['content'].splitlines():
            number, _, line = row.partition('\\t')
            if line.startswith('spawn'):
                finding('WARNING', path=path, line=int(number), quote=line, cause=line.split('(')[0])
    pass_all()";

fn judged(repo: &Repo, role: &str) -> Vec<String> {
    let mut batches: Vec<_> = repo
        .notes_so_far(role)
        .iter()
        .map(|causes| causes.to_string().replace('"', ""))
        .collect();
    let _ = std::fs::remove_file(repo.scratch.join(format!("{role}.jsonl")));
    batches.sort();
    batches
}

#[test]
fn a_judge_takes_the_findings_of_a_file_and_is_asked_again_only_about_what_changed() {
    let repo = Repo::new();
    repo.write("lib/a.py", "spawn_one(input)\nspawn_two(grave)\n")
        .write("lib/b.py", "spawn_three(input)\n");
    let audit = || {
        repo.audit(FINDER)
            .judged()
            .with("--reuse --votes 2")
            .json()
            .exits(FAIL)
    };
    let fields = "path cause severity effective_severity ruling";
    let first = audit().list("/findings", fields);
    assert_eq!(
        judged(&repo, "verify"),
        ["[spawn_one,spawn_two]", "[spawn_three]"]
    );
    assert_eq!(judged(&repo, "refute"), ["[spawn_two]"; 2]);

    let again = audit();
    assert_eq!(
        (
            again.list("/findings", fields),
            &again.json()["usage"]["attempts"]
        ),
        (first, &0.into())
    );

    repo.write("lib/0.py", "spawn_zero(input)\n")
        .write("lib/b.py", "spawn_three(input)\n# edited\n");
    assert!(
        audit()
            .list("/findings", fields)
            .contains(&"lib/a.py spawn_two WARNING BLOCKER CONFIRMED".into())
    );
    assert_eq!(judged(&repo, "verify"), ["[spawn_three]", "[spawn_zero]"]);
    assert_eq!(judged(&repo, "refute"), [""; 0]);
}

#[test]
fn a_reused_finding_that_was_never_judged_is_judged() {
    let repo = Repo::new();
    repo.write("lib/a.py", "spawn_two(grave)\n");
    repo.audit(FINDER).exits(PASS);
    let audit = repo
        .audit(FINDER)
        .judged()
        .with("--reuse")
        .json()
        .exits(FAIL);
    assert!(
        audit
            .list("/units", "role reused")
            .contains(&"qualitative true".into())
    );
}

#[test]
fn a_fail_is_kept_until_its_code_changes() {
    let repo = Repo::new();
    let script = "
        if role == 'rules' and 'mended' not in read()['content']: result('S1', 'FAIL')
        rule_on_all('REFUTED'); pass_all()";
    let attempts = |code| {
        repo.audit(script).with("--reuse").json().exits(code).json()["usage"]["attempts"].take()
    };
    assert_eq!([attempts(FAIL), attempts(FAIL)], [2, 0]);
    repo.replace("src/app.py", "Error(note_id)", "Error('mended')");
    assert_eq!(attempts(PASS), 3);
}

#[test]
fn an_answer_from_another_commit_holds_a_release_only_if_the_maintainers_opt_in() {
    for (config, is_eligible) in [("", false), ("reuse_for_releases: true\n", true)] {
        let repo = Repo::new();
        repo.write(CONFIG, config)
            .commit()
            .audit("pass_all()")
            .exits(PASS);
        let report = repo
            .commit()
            .audit("pass_all()")
            .with("--reuse")
            .json()
            .exits(PASS)
            .json();
        assert_eq!(
            (&report["skipped"], &report["gate_eligible"]),
            (&true.into(), &is_eligible.into())
        );
    }
}
