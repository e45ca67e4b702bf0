//! What becomes of an agent's claims: rejected, corrected, withdrawn and merged.

use crate::support::{FAIL, INCONCLUSIVE, PASS, Repo};

#[test]
fn a_rejected_claim_stands_until_it_is_corrected() {
    let misquoted = "claim = result('S1', 'FAIL', evidence=[INVENTED])['claim']";
    let weak = "claim = finding('WARNING', **INVENTED)['claim']";
    let withdraw = "tool('withdraw', claim=claim, reason='misread')";
    let repo = Repo::new();
    for (first, then, code) in [
        (misquoted, "result('S1')", FAIL),
        (misquoted, withdraw, INCONCLUSIVE),
        (weak, "", INCONCLUSIVE),
        (weak, "finding('INFO')", INCONCLUSIVE),
        (weak, "finding('WARNING')", PASS),
        (weak, withdraw, PASS),
        ("finding('WARNING', trace=' ')", "", INCONCLUSIVE),
        ("finding('INFO', **INVENTED)", "", PASS),
        ("finding('BLOCKER', **INVENTED)", "finding('WARNING')", FAIL),
        ("finding('critical')", "", FAIL),
        ("finding(path='src/absent.py')", "", FAIL),
        ("finding(trace='x' * 300_000)", "", FAIL),
        ("result('S1', 'FAIL', summary='x' * 5_000_000)", "", FAIL),
        ("result('S1', 'FAILED')", "", FAIL),
        ("result('S99', 'FAIL')", "", FAIL),
        ("result('S1', evidence=[INVENTED])", "", PASS),
    ] {
        let audited = repo
            .audit(&format!("read(); {first}\n{then}\npass_all()"))
            .with("--rule S1 --attempts 1")
            .forgotten()
            .run();
        assert_eq!(
            audited.hides("Traceback").hides("the engine ended").code,
            Some(code),
            "{first}; {then}\n{audited}"
        );
    }
}

#[test]
fn a_corrected_claim_is_reported_once_with_its_true_evidence() {
    let script = "
        read()
        result('S1', 'FAIL', evidence=[INVENTED])
        finding(**INVENTED)
        result('S1', 'FAIL')
        finding(line=2, quote='if row is None  or\\nrow[0] != user:')
        pass_all()";
    let repo = Repo::new();
    let audited = repo.audit(script).with("--rule S1").json().exits(FAIL);
    assert_eq!(
        audited.list("/rules/0/results", "status rejected"),
        ["FAIL null"]
    );
    assert_eq!(
        audited.list("/findings", "severity line rejected"),
        ["BLOCKER 7 null"; 2]
    );
    assert!(audited.list("/doubts", "code").is_empty());
}

#[test]
fn a_failure_survives_a_retry_that_passes() {
    let repo = Repo::new();
    let script = "
        read()
        if task['rules']:
            result('S1', 'FAIL')
            sys.exit(1)
        result('S1')
        pass_all()";
    assert_eq!(
        repo.audit(script)
            .with("--rule S1")
            .json()
            .exits(FAIL)
            .json()["usage"]["attempts"],
        2
    );
}

#[test]
fn findings_merge_across_domains_by_their_code_at_the_worst_severity() {
    let script = "
        read()
        if task['unit'] == 'app.qualitative':
            finding('WARNING')
            finding('WARNING', line=8, quote='raise PermissionError')
            finding('WARNING', line=13, quote='digest = hashlib.scrypt')
        if task['unit'] == 'ops.qualitative':
            finding('BLOCKER', quote='row[0] != user', cause='another')
        pass_all()";
    let repo = Repo::with_domains();
    let mut kept = repo
        .audit(script)
        .json()
        .exits(FAIL)
        .list("/findings", "severity line cause duplicate_of");
    kept.retain(|finding| finding.ends_with("null"));
    assert_eq!(
        kept,
        [
            "BLOCKER 7 another null",
            "WARNING 8 read_note null",
            "WARNING 13 read_note null"
        ]
    );
}

#[test]
fn a_failure_whose_json_is_broken_does_not_vanish() {
    let repo = Repo::new();
    for (name, cut) in [
        (
            "record_result",
            r#"{"rule": "S1", "status": "FAIL", "summary": "no "owner" check"}"#,
        ),
        (
            "record_finding",
            r#"{"severity": "BLOCKER", "path": "src/app.py", "summary": "anyone re"#,
        ),
    ] {
        let script = format!(
            "subprocess.run([os.environ['FAILIF_BIN'], 'tool', '{name}'], input=b'{cut}'); pass_all()"
        );
        repo.audit(&script).with("--rule S1").exits(INCONCLUSIVE);
    }
}

#[test]
fn a_refused_call_stands_as_the_worst_that_it_alleged() {
    let table = [
        ("'record_result', rule='S1', verdict='violated'", "FAIL"),
        ("'record_result', rule='S1', severity='critical'", "BLOCKER"),
        ("'record_finding', severity='high'", "WARNING"),
        ("'record_finding', summary='anyone reads a note'", "WARNING"),
        ("'record_review_finding', severity='high'", "WARNING"),
        ("'record_review_finding', severity='low'", ""),
        ("'record_finding', severity='info'", ""),
        ("'record_finding', path=APP", ""),
        (
            "'record_result', rule='S1', severity='high', summary='holds'",
            "",
        ),
        ("'record_ruling', ruling='CONFIRMED'", ""),
        ("'search', status='FAIL'", ""),
    ];
    let repo = Repo::new();
    let script: String = table
        .iter()
        .map(|(call, _)| format!("note('replies', tool({call}))\n"))
        .collect();
    repo.audit(&script)
        .with("--rule S1 --attempts 1")
        .exits(FAIL);
    assert_eq!(repo.notes("replies").len(), table.len());
    for (reply, (call, alleged)) in repo.notes("replies").iter().zip(table) {
        assert_eq!(
            reply["claim"].is_string(),
            !alleged.is_empty(),
            "{call}: {reply}"
        );
        let standing = reply["error"]
            .as_str()
            .unwrap()
            .rsplit_once(". This ")
            .map_or("", |(_, standing)| standing);
        assert!(
            standing.to_lowercase().contains(&alleged.to_lowercase()),
            "{call}: {reply}"
        );
    }
}

#[test]
fn a_doubt_is_counted_in_a_public_log() {
    let repo = Repo::new();
    let audit = repo
        .audit("result('S1', 'UNVERIFIABLE', evidence=[]); pass_all()")
        .with("--rule S1");
    audit
        .in_actions()
        .exits(INCONCLUSIVE)
        .says("doubts 1")
        .says("- unverifiable: 1");
}
