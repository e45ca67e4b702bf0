//! What a waiver covers, and `waive`.

use crate::support::{CONFIG, ERROR, FAIL, INCONCLUSIVE, PASS, Repo, SPEC, UNPINNED, in_days};

const OLD: &str = ".github/workflows/old.yml";

fn waive<'r>(repo: &'r Repo, names: &str, days: i64) -> &'r Repo {
    repo.write(
        CONFIG,
        format!(
            "waivers:\n  - {{ {names}, reason: later, expires: {} }}\nbaseline: false\n",
            in_days(days)
        ),
    )
}

fn with_two_violations() -> Repo {
    let repo = Repo::new();
    repo.write(OLD, format!("{UNPINNED}      - uses: other/action@v2\n"));
    repo
}

#[test]
fn a_waiver_of_a_rule_covers_only_what_it_names_while_it_lasts() {
    let repo = Repo::new();
    repo.write(OLD, UNPINNED);
    for (names, days, code, state) in [
        ("rule: S3, paths: ['.github/**']", 90, PASS, "used"),
        (
            "rule: S3, paths: ['**'], match: some/action@v1",
            1,
            PASS,
            "used",
        ),
        (
            "rule: S3, paths: ['**'], match: other/action",
            1,
            FAIL,
            "unused",
        ),
        (
            "rule: S3, paths: [.github/workflows/ci.yml]",
            1,
            FAIL,
            "unused",
        ),
        ("rule: S3", 1, FAIL, "unused"),
        ("rule: S1, paths: ['**']", 1, FAIL, "unused"),
        ("rule: S3, paths: ['**']", -1, FAIL, "expired"),
    ] {
        let audited = waive(&repo, names, days)
            .audit("pass_all()")
            .json()
            .exits(code);
        assert_eq!(audited.list("/waivers", "state"), [state], "{names}");
        repo.report(&audited.run_dir())
            .exits(code)
            .says(if code == PASS { "1 rule waived" } else { state });
    }
    waive(&repo, "rule: S3, paths: ['**']", 92)
        .failif("check")
        .exits(ERROR)
        .says("90 days");
}

#[test]
fn a_waiver_of_a_clause_leaves_the_other_clauses() {
    let repo = Repo::new();
    waive(&repo, "clause: S2.a, paths: [src/app.py]", 5);
    for (failed, code) in [("S2.a", PASS), ("S2.b", FAIL)] {
        repo.audit(&format!("read(); result('{failed}', 'FAIL'); pass_all()"))
            .with("--rule S2")
            .forgotten()
            .exits(code);
    }
    repo.audit("read(); result('S2.a', 'FAIL')")
        .with("--rule S2")
        .forgotten()
        .exits(INCONCLUSIVE)
        .says("S2.b");
}

#[test]
fn a_finding_is_covered_up_to_the_waivers_severity_and_before_merging() {
    let repo = Repo::new();
    let script = "read(); finding('WARNING'); finding('BLOCKER'); pass_all()";
    let key = repo
        .audit(script)
        .json()
        .exits(FAIL)
        .list("/findings", "key")
        .remove(0);
    waive(&repo, &format!("finding: '{key}', severity: WARNING"), 5)
        .audit(script)
        .exits(FAIL);
    waive(&repo, &format!("finding: '{key}', severity: BLOCKER"), 5)
        .audit(script)
        .exits(PASS);
    repo.audit("read(); finding(); finding(cwe=89); pass_all()")
        .exits(FAIL);
}

#[test]
fn a_doubt_is_waived_by_its_key_for_a_week_at_most() {
    let repo = Repo::new();
    let unverifiable = |item: &str| {
        repo.audit(&format!(
            "result('{item}', 'UNVERIFIABLE', evidence=[]); pass_all()"
        ))
    };
    let doubted = unverifiable("S1").json().exits(INCONCLUSIVE);
    let key = doubted.list("/doubts", "key").remove(0);
    repo.failif(&format!("waive --doubt {key} --reason later --run"))
        .args([doubted.run_dir()])
        .exits(PASS);
    unverifiable("S1").exits(PASS);
    unverifiable("S2.a").exits(INCONCLUSIVE);
    waive(&repo, &format!("doubt: '{key}'"), 9)
        .failif("check")
        .exits(ERROR)
        .says("7 days");
}

#[test]
fn waive_takes_one_violation_and_says_what_that_discloses() {
    let repo = with_two_violations();
    let before = repo.read(CONFIG);
    repo.failif("waive --rule S3 --reason later")
        .exits(ERROR)
        .says("--match");
    repo.failif("waive --rule S3 --match some/")
        .exits(ERROR)
        .says("--reason");
    repo.failif(&format!("waive --all --expires {}", in_days(92)))
        .exits(ERROR)
        .says("90");
    assert_eq!(repo.read(CONFIG), before);
    repo.failif("waive --rule S3 --match some/ --reason 'no: commit, #yet'")
        .exits(PASS)
        .says("discloses");
    let checked = repo.failif("check").json().exits(FAIL);
    assert_eq!(checked.list("/rules/0/evidence", "line"), ["6"]);
    assert_eq!(checked.list("/waivers", "reason"), ["no: commit, #yet"]);
}

#[test]
fn after_waive_all_only_a_new_violation_fails() {
    let repo = with_two_violations();
    repo.write(".github/workflows/[a]*{b}.yml", UNPINNED)
        .failif("waive --all")
        .exits(PASS)
        .says("3 waivers");
    let waived = repo.read(CONFIG);
    repo.failif("waive --all").exits(PASS);
    assert_eq!(repo.read(CONFIG), waived);
    repo.write(OLD, format!("# moved down\n{}", repo.read(OLD)))
        .failif("check")
        .exits(PASS);
    repo.write(OLD, repo.read(OLD) + "      - uses: third/action@v3\n")
        .write(".github/workflows/ab.yml", UNPINNED);
    assert_eq!(
        repo.failif("check")
            .json()
            .exits(FAIL)
            .list("/rules/0/evidence", "path line"),
        [".github/workflows/ab.yml 5", ".github/workflows/old.yml 8"]
    );
}

#[test]
fn waive_keeps_the_comments_in_each_layout() {
    let repo = with_two_violations();
    let old = format!("{{ rule: S1, reason: old, expires: {} }}", in_days(5));
    for layout in [
        "# top\nqualitative: false # end".into(),
        "# top\nwaivers: # end\nqualitative: false\n".into(),
        "# top\nwaivers: [] # end\n".into(),
        "# top\r\nwaivers: ~ # end\r\n".into(),
        "# top\n# end\n".into(),
        "# top\n---\nqualitative: false # end\n".into(),
        format!("# top\nwaivers: [{old}] # end\n"),
        format!("waivers:\n  # top\n  [\n    {old}, # end\n  ]\n"),
        format!("waivers:\n# top\n- {old} # end\nqualitative: false\n"),
        format!("\u{feff}waivers: # top\r\n    - {old} # end\r\n"),
        format!(
            "waivers: # top\n  - rule: S1 # end\n    reason: old\n    expires: {}\n",
            in_days(5)
        ),
    ] {
        let waived = repo.write(CONFIG, &layout).failif("waive --all").run();
        let after = repo.read(CONFIG);
        assert_eq!(waived.code, Some(PASS), "{layout}\n{waived}");
        assert!(
            after.contains("# top") && after.contains("# end"),
            "{after}"
        );
        assert_eq!(
            after.starts_with('\u{feff}'),
            layout.starts_with('\u{feff}')
        );
        assert!(
            !layout.contains('\r') || !after.replace("\r\n", "").contains('\n'),
            "{after:?}"
        );
        let waivers = repo
            .failif("check")
            .json()
            .exits(PASS)
            .list("/waivers", "rule");
        // Each of the two violations breaks both S3 and a rule of the baseline.
        assert_eq!(waivers.len(), 4 + layout.matches("S1").count(), "{after}");
    }
}

#[test]
fn waive_all_adopts_a_repository_that_has_no_set_up() {
    let repo = Repo::new();
    repo.git(&["rm", "-rq", CONFIG, "docs"]);
    repo.write(
        OLD,
        "on: issues\njobs:\n  a:\n    steps:\n      - run: echo ${{ github.event.issue.title }}\n",
    );
    repo.failif("audit").exits(FAIL);
    repo.failif("waive --all").exits(PASS);
    repo.failif("audit").exits(PASS);
}

#[test]
fn waive_leaves_a_layout_that_it_cannot_edit_and_prints_the_waivers() {
    let repo = with_two_violations();
    for layout in ["qualitative: false\n...\n", "{ qualitative: false }\n"] {
        repo.write(CONFIG, layout)
            .failif("waive --all")
            .exits(ERROR)
            .says("- { rule: S3");
        assert_eq!(repo.read(CONFIG), layout);
    }
}

#[test]
fn a_waived_clause_does_not_settle_a_rejected_failure_of_another() {
    let repo = Repo::new();
    let script =
        "read(); result('S2.b', 'FAIL', evidence=[INVENTED]); result('S2.a', 'FAIL'); pass_all()";
    waive(&repo, "clause: S2.a, paths: [src/app.py]", 5)
        .audit(script)
        .with("--rule S2")
        .exits(FAIL);
}

#[test]
fn exactly_covers_a_whole_quote_and_only_so_many_times() {
    let repo = Repo::with_check("files: src/x.txt\nforbid: BAD");
    for (text, names, code) in [
        ("BAD one\nBAD one\n", "match: BAD one, exactly: 2", PASS),
        (
            "BAD one\nBAD one\nBAD one\n",
            "match: BAD one, exactly: 2",
            FAIL,
        ),
        ("BAD one more\n", "match: BAD one, exactly: 2", FAIL),
        ("BAD one more\n", "match: BAD one", PASS),
    ] {
        repo.write("src/x.txt", text);
        waive(&repo, &format!("rule: S1, paths: [src/**], {names}"), 5)
            .failif("check")
            .exits(code);
    }
}

#[test]
fn a_waiver_with_paths_does_not_cover_a_failure_that_has_no_place() {
    let repo = Repo::new();
    let script =
        "result('S1', 'FAIL', evidence=[dict(pattern='nowhere', glob='src/**')]); pass_all()";
    for (names, code) in [
        ("rule: S1, paths: ['**']", FAIL),
        ("rule: S1, match: other", FAIL),
        ("rule: S1, match: nowhere", PASS),
    ] {
        waive(&repo, names, 5)
            .audit(script)
            .with("--rule S1")
            .forgotten()
            .exits(code);
    }
}

#[test]
fn an_agents_own_words_do_not_fit_a_waiver() {
    let repo = Repo::new();
    let script =
        "result('S1', 'FAIL', summary='known', evidence=[dict(pattern='nowhere')]); pass_all()";
    waive(&repo, "rule: S1, match: known", 5)
        .audit(script)
        .with("--rule S1")
        .exits(FAIL);
}

#[test]
fn the_doubt_of_a_lost_journal_cannot_be_waived() {
    let repo = Repo::new();
    let without_journal = || {
        let run = repo
            .audit("pass_all()")
            .with("--rule S1")
            .json()
            .exits(PASS)
            .run_dir();
        std::fs::remove_file(run.join("journals/main.rules-1.jsonl")).unwrap();
        repo.report(&run).json().exits(INCONCLUSIVE)
    };
    let keys = without_journal().list("/doubts", "key");
    let waiver = |key: &String| {
        format!(
            "  - {{ doubt: '{key}', reason: later, expires: {} }}\n",
            in_days(5)
        )
    };
    repo.write(
        CONFIG,
        format!("waivers:\n{}", keys.iter().map(waiver).collect::<String>()),
    );
    assert_eq!(
        without_journal().list("/doubts", "code waived"),
        ["missing-journal false", "missing-rule true"]
    );
}

#[test]
fn a_checks_warning_is_waived_by_its_rule_and_file() {
    let repo = Repo::with_check("files: src/x.txt\nforbid: BAD\nseverity: WARNING");
    repo.write("src/x.txt", "BAD\n");
    for (names, waived) in [
        ("rule: S1, paths: [src/**]", "true"),
        ("rule: S1, paths: [lib/**]", "false"),
        ("rule: S1", "false"),
    ] {
        let checked = waive(&repo, names, 5).failif("check").json().exits(PASS);
        assert_eq!(checked.list("/findings", "waived"), [waived], "{names}");
    }
}

#[test]
fn a_rejected_blocker_is_waived_only_in_its_own_file() {
    let repo = Repo::new();
    let audit = |path: &str| {
        repo.audit(&format!("finding(path='{path}'); pass_all()"))
            .with("--rule S1 --attempts 1")
    };
    let rejected = audit("src/one.py").json().exits(FAIL);
    assert_eq!(rejected.list("/findings", "path line"), ["src/one.py 7"]);
    waive(
        &repo,
        &format!(
            "finding: '{}', severity: BLOCKER",
            rejected.list("/findings", "key")[0]
        ),
        5,
    );
    assert_eq!(
        audit("src/one.py").json().run().list("/findings", "waived"),
        ["true"]
    );
    audit("src/two.py").exits(FAIL);
}

#[test]
fn a_suggested_waiver_of_a_violation_without_a_line_names_what_the_check_said() {
    let repo = Repo::with_check("- { files: src/**, require: FIRST }");
    repo.failif("waive --all").exits(PASS);
    repo.failif("check").exits(PASS);
    repo.write(SPEC, repo.read(SPEC).replace("FIRST", "SECOND"))
        .failif("check")
        .exits(FAIL);
}

#[test]
fn a_waiver_of_a_causes_very_words_covers_a_rejected_blocker_in_that_file() {
    let repo = Repo::new();
    // The key of `src/one.py` and these words.
    waive(&repo, "finding: '76e3d6610f18', severity: BLOCKER", 5);
    let script =
        "for path in ['src/one.py', 'src/two.py']: finding(path=path, cause='no owner is checked')";
    let audited = repo
        .audit(script)
        .with("--rule S1 --attempts 1")
        .json()
        .exits(FAIL);
    assert_eq!(
        audited.list("/findings", "path waived"),
        ["src/two.py false", "src/one.py true"]
    );
}
