//! How judges' rulings add up, and what an escalation does to an audit.

use crate::support::gate::AUDIT;
use crate::support::jobs::Actions;
use crate::support::scans::FOCUSED;
use crate::support::{ERROR, FAIL, INCONCLUSIVE, PASS, Repo};

const ESCALATES: &str = "
    if role == 'qualitative': report('WARNING')
    if role == 'verify': rule('CONFIRMED', severity='BLOCKER')";

fn judges_started(repo: &Repo) -> Vec<String> {
    repo.started()
        .into_iter()
        .filter(|unit| unit == "verify" || unit.starts_with("refute-"))
        .collect()
}

#[test]
fn a_majority_of_the_valid_votes_decides() {
    // The verifier, then each refuter: Confirms, Refutes, is Unsure, or crashes.
    let table = [
        ("C CCC", "CONFIRMED", false),
        ("C RCC", "CONFIRMED", false),
        ("C RRC", "REFUTED", false),
        ("C Rxx", "REFUTED", false),
        ("C RCx", "CONFIRMED", false),
        ("C xUx", "UNPROVEN", true),
        ("R xxx", "UNPROVEN", true),
        ("R RCC", "UNPROVEN", true),
        ("x CCC", "UNPROVEN", true),
        ("x RRU", "REFUTED", false),
    ];
    let script = format!(
        "
        if role == 'qualitative':
            for number, row in enumerate({:?}): report('BLOCKER', 1, f'lib/{{number}}.py', summary=row)
        if case:
            word = case['summary'][0 if role == 'verify' else 1 + int(unit[-1])]
            if word == 'x': sys.exit(1)
            rule(dict(C='CONFIRMED', R='REFUTED', U='UNPROVEN')[word], reason='the private view of a judge')
            note('told', 'private view' in prompt + json.dumps(task))",
        table.map(|row| row.0)
    );
    let repo = Repo::new();
    for number in 0..table.len() {
        repo.write(format!("lib/{number}.py"), "spawn(input)\n");
    }
    let audit = repo.judged_audit(&script).json().exits(FAIL);
    for (row, ruling, needs_a_person) in table {
        let finding = audit.finding(row);
        assert_eq!(finding["ruling"], ruling, "{row}");
        assert_eq!(
            finding["judgement"]["needs_a_person"], needs_a_person,
            "{row}"
        );
    }
    assert!(repo.notes("told").iter().all(|told| *told == false));
}

#[test]
fn only_an_accepted_blocker_faces_votes_and_nothing_lesser_than_a_warning_is_judged() {
    let repo = Repo::new();
    let finds = |claims: &str| format!("if role == 'qualitative': {claims}");
    repo.judged_audit(&finds("report('BLOCKER')"))
        .with("--votes 5")
        .forgotten()
        .exits(FAIL);
    assert_eq!(
        judges_started(&repo),
        [
            "refute-1", "refute-2", "refute-3", "refute-4", "refute-5", "verify"
        ]
    );
    repo.judged_audit(&finds("report('WARNING'); report('INFO', 13)"))
        .exits(PASS);
    assert_eq!(judges_started(&repo), ["verify"]);
    repo.judged_audit(&finds("read(); finding(**INVENTED)"))
        .forgotten()
        .exits(FAIL);
    let withdraws =
        finds("read(); tool('withdraw', claim=finding(**INVENTED)['claim'], reason='misread')");
    repo.judged_audit(&withdraws).exits(INCONCLUSIVE);
    assert_eq!(judges_started(&repo), [""; 0]);
    for votes in ["0", "6"] {
        repo.judged_audit("").args(["--votes", votes]).exits(ERROR);
    }
}

#[test]
fn an_escalation_fails_the_audit_is_filed_and_is_not_heard_twice() {
    let repo = Repo::new();
    let audit = repo.judged_audit(ESCALATES).json().exits(FAIL);
    assert_eq!(
        audit.list("/findings", "severity effective_severity ruling"),
        ["WARNING BLOCKER CONFIRMED"]
    );
    assert_eq!(
        judges_started(&repo),
        ["refute-1", "refute-2", "refute-3", "verify"]
    );

    let again = repo
        .judged_audit("rule('REFUTED', severity='INFO')")
        .with("--run latest")
        .json()
        .exits(FAIL);
    assert_eq!(repo.started(), [""; 0]);
    assert_eq!(again.json()["findings"], audit.json()["findings"]);
    repo.audit("pass_all()")
        .with("--run latest --no-judges")
        .exits(FAIL);
    repo.file();
    assert_eq!(repo.entries("severity"), ["BLOCKER"]);
}

#[test]
fn an_escalation_outlasts_its_judges_crash_and_a_change_of_mind() {
    let repo = Repo::new();
    let crashes = "
        if role == 'qualitative': report('WARNING')
        if role == 'verify': rule('UNPROVEN', severity='BLOCKER')
        if case: sys.exit(1)";
    repo.judged_audit(crashes).exits(FAIL);
    let relents = "read(); tool('record_ruling', finding=lens, ruling='REFUTED', severity='INFO', reason='as quoted', evidence=[OWNER])";
    let resumed = repo
        .judged_audit(relents)
        .with("--run latest")
        .json()
        .exits(FAIL);
    assert_eq!(
        resumed.list("/findings", "effective_severity ruling"),
        ["BLOCKER REFUTED"]
    );
}

#[test]
fn a_ruling_is_reused_until_a_fresh_one_replaces_it_or_its_judge_fails() {
    let repo = Repo::new();
    let script = "
        mood = (SCRATCH / 'mood').read_text()
        if role == 'qualitative': report('WARNING')
        if role == 'verify' and mood == 'crash': sys.exit(1)
        if role == 'verify': rule('CONFIRMED', severity=mood)";
    let audit = |mood: &str, options: &str, code| {
        repo.write("../mood", mood)
            .judged_audit(script)
            .with(options)
            .with("--votes 1")
            .forgotten()
            .exits(code);
        judges_started(&repo).len()
    };
    assert_eq!(audit("WARNING", "--reuse", PASS), 1);
    assert_eq!(
        audit("BLOCKER", "--reuse", PASS),
        0,
        "a reused finding is not judged again"
    );
    assert_eq!(audit("BLOCKER", "", FAIL), 2);
    assert_eq!(
        audit("WARNING", "--reuse", FAIL),
        0,
        "the escalation stands"
    );
    assert_eq!(audit("crash", "", PASS), 1);
    assert_eq!(
        audit("BLOCKER", "--reuse", FAIL),
        1,
        "only the refuter's ruling was kept"
    );
}

#[test]
fn a_downgrade_is_said_when_it_is_made_and_counts_only_in_a_scan() {
    let repo = Repo::for_scans();
    let script = "
        if role == 'qualitative' or lens == 'security': report('BLOCKER')
        if role == 'verify': rule('CONFIRMED', severity='INFO', reason='only tests call it')";
    let said = "rated down from BLOCKER to INFO: only tests call it";
    let audit = repo
        .judged_audit(script)
        .with("--votes 1 --format markdown")
        .exits(FAIL);
    assert!(
        audit.stderr.contains(said) && audit.stdout.contains(said),
        "{audit}"
    );
    repo.judged_audit(script)
        .with("--votes 1")
        .in_actions()
        .exits(FAIL)
        .hides("only tests call it");
    let scan = repo
        .scan(FOCUSED, script)
        .with("--votes 1 --fail-on WARNING")
        .json()
        .exits(PASS);
    assert_eq!(
        scan.says(said)
            .list("/findings", "severity effective_severity"),
        ["BLOCKER INFO"]
    );
}

#[test]
fn refuting_everything_is_named_and_changes_no_verdict() {
    let repo = Repo::new();
    let audit = repo
        .judged_audit("if role == 'qualitative': report('BLOCKER')\nif case: rule('REFUTED')")
        .json();
    let audit = audit.exits(FAIL);
    audit
        .has_stage("verify", "total refutation")
        .has_stage("refute", "total refutation");
    assert_eq!(audit.list("/findings", "ruling"), ["REFUTED"]);
    repo.file();
    assert_eq!(repo.entries("severity"), ["BLOCKER"]);
}

#[test]
fn a_stage_that_could_not_begin_is_listed_as_blocked() {
    let audit = Repo::new()
        .failif("audit")
        .judged()
        .json()
        .exits(INCONCLUSIVE);
    let stages = [
        "checks complete",
        "agents blocked",
        "verify skipped",
        "refute skipped",
    ];
    assert_eq!(audit.list("/stages", "name status"), stages);
    assert!(audit.stage("agents").contains("no engine"), "{audit}");
}

#[test]
fn the_survivor_is_the_worst_and_then_the_first() {
    let script = "
        if role == 'qualitative':
            for severity, name in [('INFO', 'slight'), ('WARNING', 'CONFIRMED'), ('WARNING', 'later')]:
                report(severity, summary=name)
            report('WARNING', 14, summary='CONFIRMED far off')
        if case: rule(case['summary'].split()[0])";
    let audit = Repo::new().judged_audit(script).json().exits(PASS);
    let survivor = audit.finding("CONFIRMED");
    let merged = ["later", "slight"].map(|summary| audit.finding(summary));
    assert_eq!(
        survivor["duplicates"],
        merged
            .iter()
            .map(|each| each["id"].clone())
            .collect::<serde_json::Value>()
    );
    assert!(merged.iter().all(|each| each["survivor"] == survivor["id"]));
    assert!(audit.finding("CONFIRMED far off")["survivor"].is_null());
}

#[test]
fn the_tenth_finding_does_not_outrank_the_second() {
    let script = "
        if role == 'qualitative':
            for number in range(1, 11): report('INFO', 14 if number == 1 else 7, summary=f'number {number}')";
    let audit = Repo::new().judged_audit(script).json().exits(PASS);
    assert_eq!(
        audit.finding("number 10")["survivor"],
        audit.finding("number 2")["id"]
    );
}

#[test]
fn judges_follow_their_finding_into_its_shard() {
    let repo = Repo::new();
    repo.failif("plan --out ../plan --shards 3")
        .judged()
        .exits(PASS);
    let mut heard = Vec::new();
    for shard in 1..=3 {
        repo.program("cp")
            .within("..")
            .args(["-R", "plan", &format!("part{shard}")])
            .exits(0);
        let part = repo
            .judged_audit(ESCALATES)
            .with(&format!("--run ../part{shard} --shard {shard}/3"))
            .json()
            .run();
        heard.push((
            part.code.unwrap(),
            part.list("/findings", "id").len(),
            judges_started(&repo).len(),
        ));
    }
    heard.sort();
    assert_eq!(heard, [(PASS, 0, 0), (PASS, 0, 0), (FAIL, 1, 4)]);
    let joined = repo
        .failif("report ../part1 ../part2 ../part3")
        .json()
        .exits(FAIL);
    assert_eq!(
        joined.list("/findings", "effective_severity ruling"),
        ["BLOCKER CONFIRMED"]
    );
}

#[test]
fn an_escalation_crosses_the_workflows_jobs_and_stays_in_the_sealed_run() {
    let actions = Actions::new();
    let workflow = actions.repo.read(AUDIT);
    let mut workflow: serde_json::Value = serde_yaml::from_str(&workflow).unwrap();
    workflow["env"]["FAILIF_NO_JUDGES"] = "0".into();
    actions
        .repo
        .write(AUDIT, serde_yaml::to_string(&workflow).unwrap())
        .commit();
    actions.engine(
        "if 'S1' in rules: finding('WARNING', summary=MARKER)\n\
         if role in ('verify', 'refute'): rule_on_all('CONFIRMED', severity='BLOCKER', reason=MARKER)",
    );
    let run = actions.start().whole();
    assert!(run.stamp().starts_with("FAIL"), "{}", run.log);
    let report = run.report();
    assert_eq!(
        report.list("/findings", "severity effective_severity ruling"),
        ["WARNING BLOCKER CONFIRMED"]
    );
    assert_eq!(
        report.json()["findings"][0]["judgement"]["votes"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}
