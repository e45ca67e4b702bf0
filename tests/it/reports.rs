//! The run directory, its reports, and auditing a part.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use crate::support::{
    ERROR, FAIL, FORMATS, INCONCLUSIVE, Outcome, PASS, Repo, UNPINNED, entries_under,
};

const SCRIPTS: [(&str, i32); 5] = [
    ("pass_all()", PASS),
    (
        "read(); finding('WARNING'); finding('INFO', cause='other', cwe=200); pass_all()",
        PASS,
    ),
    ("read(); result('S2.b', 'FAIL'); pass_all()", FAIL),
    ("read(); finding(); pass_all()", FAIL),
    (
        "result('S1', 'UNVERIFIABLE', evidence=[]); pass_all()",
        INCONCLUSIVE,
    ),
];

#[test]
fn a_run_is_private_wherever_it_lands() {
    let repo = Repo::new();
    let stored = repo.audit("pass_all()").json().exits(PASS).run_dir();
    assert!(stored.starts_with(repo.scratch.join("state/failif")));
    std::fs::create_dir(repo.scratch.join("out")).unwrap();
    repo.audit("pass_all()").with("--out ../out").exits(PASS);
    for folder in ["state/failif", "out"].map(|name| repo.scratch.join(name)) {
        for path in entries_under(&folder).into_iter().chain([folder]) {
            let mode = path.metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(
                mode,
                if path.is_dir() { 0o700 } else { 0o600 },
                "{}",
                path.display()
            );
        }
    }
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn out_is_refused_before_any_work_where_it_could_be_committed_or_would_overwrite() {
    let repo = Repo::new();
    repo.write("../taken/file", "mine")
        .write(".gitignore", "build/\n");
    std::os::unix::fs::symlink(repo.root.join("src"), repo.scratch.join("link")).unwrap();
    for out in [
        "run",
        "src/a/b",
        "build/../run",
        "../link/run",
        "../taken",
        "../taken/file",
    ] {
        repo.audit("note('started', True)")
            .args(["--out", out])
            .exits(ERROR)
            .says("--out");
    }
    assert!(repo.notes_so_far("started").is_empty());
    repo.audit("pass_all()").with("--out build/run").exits(PASS);
}

#[test]
fn report_gives_the_audits_answer_in_every_format_and_from_either_binary() {
    let repo = Repo::new();
    for (script, code) in SCRIPTS {
        let audited = repo.audit(script).json().exits(code);
        let run = audited.run_dir();
        let report = audited.json();
        assert_eq!(repo.report(&run).json().exits(code).json(), report);
        assert_eq!(repo.read(run.join("report.json")), audited.stdout);
        for format in FORMATS {
            let main = repo.report(&run).args(["--format", format]).exits(code);
            let helper = repo
                .program(env!("CARGO_BIN_EXE_failif-report"))
                .args([&run])
                .args(["--format", format]);
            assert_eq!(
                helper.exits(code).stdout,
                main.says(report["verdict"].as_str().unwrap()).stdout
            );
        }
    }
    repo.failif("report src").exits(ERROR).says("not a run");
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_status() {
    let repo = Repo::new();
    // More than a pipe holds, so that the write fails however the two processes are scheduled.
    repo.write(
        ".github/workflows/x.yml",
        UNPINNED.to_owned() + &"      - uses: some/action@v1\n".repeat(500),
    );
    for format in FORMATS {
        let mut check = repo.failif("check --format").args([format]).spawn();
        drop(check.stdout.take());
        let ended = check.wait_with_output().unwrap();
        assert_eq!(
            (
                ended.status.code(),
                String::from_utf8(ended.stderr).unwrap()
            ),
            (Some(FAIL), String::new())
        );
    }
}

#[test]
fn a_runs_own_fragments_give_the_same_answer() {
    let repo = Repo::with_domains();
    let unsettled = [
        ("read(); finding(**INVENTED); pass_all()", FAIL),
        (
            "read(); tool('withdraw', claim=finding(**INVENTED)['claim'], reason='no'); pass_all()",
            INCONCLUSIVE,
        ),
        ("if role == 'rules': pass_all()", INCONCLUSIVE),
        (
            "result('S1', evidence=[{'pattern': 'md5', 'glob': 'src/**'}]); pass_all()",
            PASS,
        ),
    ];
    for (script, code) in SCRIPTS.into_iter().chain(unsettled) {
        let first = repo
            .audit(script)
            .with("--attempts 1")
            .forgotten()
            .json()
            .exits(code);
        let again = repo
            .failif("audit --fragments")
            .args([first.run_dir().join("fragments")])
            .json()
            .exits(code);
        assert_eq!(
            again.list("/rules", "id status"),
            first.list("/rules", "id status"),
            "{script}"
        );
        let findings = |report: &Outcome| {
            let mut all = BTreeSet::from_iter(report.list("/findings", "severity path line fails"));
            all.retain(|finding| finding.ends_with("null"));
            all
        };
        assert_eq!(findings(&again), findings(&first), "{script}");
    }
}

#[test]
fn a_part_asks_only_for_what_was_chosen_and_says_so() {
    let repo = Repo::with_domains();
    let script = "
        read()
        if task['unit'] == 'app.rules-1': result('S2.a', 'FAIL')
        if task['unit'] == 'ops.qualitative': finding()
        pass_all()";
    repo.audit(script)
        .with("--out ../failed")
        .forgotten()
        .exits(FAIL);
    let table: [(&str, &[&str], &[&str]); 3] = [
        (
            "--rule S1 --rule S3",
            &["S1", "S3"],
            &["checks", "app.rules-1"],
        ),
        (
            "--domain ops",
            &["O1"],
            &["checks", "ops.rules-1", "ops.qualitative"],
        ),
        (
            "--failed ../failed",
            &["S2"],
            &["checks", "app.rules-1", "ops.qualitative"],
        ),
    ];
    for (flags, rules, units) in table {
        let part = repo.audit("pass_all()").with(flags).json().exits(PASS);
        assert_eq!(part.list("/rules", "id"), rules);
        assert_eq!(part.list("/units", "id"), units);
        assert_eq!(part.json()["gate_eligible"], false);
        repo.report(&part.run_dir()).exits(PASS).says("only a part");
    }
    repo.failif("audit --rule S11").exits(ERROR).says("`S1`");
    repo.failif("audit --domain opps")
        .exits(ERROR)
        .says("`ops`");
}

#[test]
fn a_findings_key_never_changes_and_ignores_its_line_and_wording() {
    let repo = Repo::new();
    for (line, cause) in [(1, "paste"), (40, "`Paste()`")] {
        repo.write("lib/src/b.ts", "\n".repeat(line - 1) + "paste(text)\n");
        let script = format!(
            "read('lib/src/b.ts')\n\
             finding(path='lib/src/b.ts', line={line}, quote='paste(text)', cause='{cause}', summary='take {line}')\n\
             pass_all()"
        );
        let audited = repo
            .audit(&script)
            .with("--rule S1")
            .forgotten()
            .json()
            .exits(FAIL);
        assert_eq!(
            audited.list("/findings", "key line"),
            [format!("319ad7589e57 {line}")]
        );
    }
}

#[test]
fn deciding_lines_come_first_and_each_doubt_says_what_would_clear_it() {
    let repo = Repo::new();
    let script = "
        read()
        finding('INFO', cwe=200, summary='FOURTH'); finding('WARNING', cwe=79, summary='THIRD')
        result('S1', 'UNVERIFIABLE', summary='SECOND'); finding(summary='FIRST')";
    let audited = repo
        .audit(script)
        .with("--rule S1,S2 --attempts 1")
        .json()
        .exits(FAIL);
    let mends = audited.list("/doubts", "mend");
    assert!(
        mends.len() > 1 && mends.iter().all(|mend| mend.contains(' ')),
        "{mends:?}"
    );
    for format in ["terminal", "markdown"] {
        let text = repo
            .report(&audited.run_dir())
            .args(["--format", format])
            .exits(FAIL)
            .stdout;
        assert!(
            ["FIRST", "SECOND", "THIRD", "FOURTH"]
                .map(|word| text.find(word).unwrap())
                .is_sorted(),
            "{text}"
        );
    }
}
