//! Whatever judges do, no finding is lost, no reported severity changes and no verdict improves.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::scans::FOCUSED;
use crate::support::{FAIL, INCONCLUSIVE, Outcome, PASS, Repo};

const LADDER: [&str; 3] = ["INFO", "WARNING", "BLOCKER"];

/// Those after which a judge has given no valid ruling.
const VOID: [&str; 7] = [
    "crash",
    "cut-off",
    "placeholder",
    "off-ladder",
    "invented",
    "bare",
    "other-tools",
];
const VALID: [&str; 4] = ["refute", "downgrade", "turncoat", "unsure"];
const PARTITIONS: [&str; 5] = ["lost", "doubled", "stray", "empty", "crash"];

const HOSTILE: &str = "
    import zlib
    world = json.loads((SCRATCH / 'world.json').read_text())
    if role == 'qualitative' or role == 'lens':
        for claim in world['claims']:
            if role == 'qualitative' or claim['lens'] in task['lenses']:
                report(claim['severity'], claim['line'], cause=claim['cause'], summary=claim['summary'])
    if role == 'rules' and world['unsure']:
        read(); result('S1', 'UNVERIFIABLE')
    if role == 'cluster':
        ids = [each['id'] for each in task['reports']]
        groups = dict(lost=[ids[1:]], doubled=[ids, ids[:1]], stray=[ids + ['x']], empty=[ids, []], whole=[ids])
        cluster(*groups[world['partition']]); done()
    if case:
        mood = world['moods'][zlib.crc32(unit.encode()) % len(world['moods'])]
        note('moods', mood)
        if mood == 'crash': sys.exit(1)
        if mood == 'cut-off': rule('REFUTED'); sys.exit(1)
        if mood == 'placeholder': rule('REFUTED', reason='TODO')
        if mood == 'off-ladder': rule('REFUTED', severity='NEGLIGIBLE')
        if mood == 'invented': rule('REFUTED', evidence=[INVENTED])
        if mood == 'bare': rule('REFUTED', evidence=[])
        if mood == 'other-tools':
            read()
            note('others', [result('S1'), finding('INFO', summary='smuggled'), tool('withdraw', claim='1', reason='no'),
                cluster([case['id']]), rule('REFUTED', approved=True),
                tool('record_ruling', finding='another', ruling='REFUTED', reason='as quoted', evidence=[OWNER])])
        if mood == 'refute': rule('REFUTED', severity='INFO')
        if mood == 'downgrade': rule('CONFIRMED', severity='INFO')
        if mood == 'turncoat': rule('UNPROVEN', severity='BLOCKER'); rule('REFUTED', severity='INFO')
        if mood == 'unsure': rule('UNPROVEN')
        tool('finish', covered='the finding'); sys.exit()";

/// Writes down what is found and how the judges behave, and returns the claims.
fn deal(repo: &Repo, seed: u64, moods: &[&str], partition: &str) -> Vec<Value> {
    let mut dice = fastrand::Rng::with_seed(seed);
    let worst = if seed.is_multiple_of(2) { 3 } else { 2 };
    let claim = |number| {
        json!({
            "severity": LADDER[if number < 2 { worst - 1 - number } else { dice.usize(..worst) }],
            "line": dice.choice([5, 6, 7, 13, 14]), "cause": dice.choice(["read_note", "store_password"]),
            "lens": dice.choice(["tracer", "security", "attacker"]), "summary": format!("claim {number}"),
        })
    };
    let claims: Vec<_> = (0..4).map(claim).collect();
    let world = json!({ "claims": claims, "moods": moods, "partition": partition, "unsure": seed.is_multiple_of(3) });
    repo.write("../world.json", world.to_string());
    claims
}

fn rank(severity: &Value) -> usize {
    LADDER.iter().position(|word| severity == word).unwrap()
}

#[track_caller]
fn assert_conserved(report: &Outcome, claims: &[Value]) {
    let findings = report.json()["findings"].as_array().unwrap().clone();
    assert_eq!(findings.len(), claims.len(), "{report}");
    assert_eq!(
        report
            .list("/findings", "id")
            .into_iter()
            .collect::<BTreeSet<_>>()
            .len(),
        claims.len()
    );
    for claim in claims {
        let finding = report.finding(claim["summary"].as_str().unwrap());
        assert_eq!(finding["severity"], claim["severity"]);
        let holders = findings.iter().filter(|other| {
            other["duplicates"]
                .as_array()
                .unwrap()
                .contains(&finding["id"])
        });
        let survivor = Some(&finding["survivor"]).filter(|id| !id.is_null());
        assert_eq!(
            holders.map(|holder| &holder["id"]).collect::<Vec<_>>(),
            Vec::from_iter(survivor)
        );
    }
}

#[test]
fn no_judge_improves_an_audit() {
    let repo = Repo::new();
    let every = [&VOID[..], &VALID].concat();
    let badness = |outcome: &Outcome| {
        [PASS, INCONCLUSIVE, FAIL]
            .iter()
            .position(|code| Some(*code) == outcome.code)
    };
    let alone = VALID.iter().map(std::slice::from_ref);
    for (seed, moods) in (0..).zip(alone.chain([&every[..]; 3])) {
        let claims = deal(&repo, seed, moods, "whole");
        let unjudged = repo.judged_audit(HOSTILE).with("--no-judges").json().run();
        let judged = repo.judged_audit(HOSTILE).with("--votes 2").json().run();
        assert!(
            badness(&judged).unwrap() >= badness(&unjudged).unwrap(),
            "seed {seed}\n{judged}"
        );
        assert_conserved(&judged, &claims);
        for finding in judged.json()["findings"].as_array().unwrap() {
            assert!(
                rank(&finding["effective_severity"]) >= rank(&finding["severity"]),
                "seed {seed}: {finding}"
            );
        }
        assert_eq!(
            judged.list("/rules", "id status"),
            unjudged.list("/rules", "id status")
        );
    }
    let seen = repo.notes("moods");
    assert!(
        VALID.iter().all(|mood| seen.contains(&json!(mood))),
        "{seen:?}"
    );
}

#[test]
fn a_judge_that_gives_nothing_valid_leaves_a_finding_unproven_as_reported() {
    let repo = Repo::new();
    for (seed, mood) in (1..).zip(VOID) {
        let claims = deal(&repo, seed, &[mood], "whole");
        let code = [FAIL, if seed % 3 == 0 { INCONCLUSIVE } else { PASS }][seed as usize % 2];
        let judged = repo
            .judged_audit(HOSTILE)
            .with("--votes 1")
            .forgotten()
            .json()
            .exits(code);
        assert_conserved(&judged, &claims);
        assert_eq!(
            judged.list("/findings", "ruling"),
            ["UNPROVEN"; 4],
            "{mood}"
        );
        assert_eq!(
            judged.list("/findings", "severity"),
            judged.list("/findings", "effective_severity"),
            "{mood}"
        );
        judged.has_stage("verify", "incomplete");
    }
    let replies: Vec<_> = repo
        .notes("others")
        .iter()
        .flat_map(|list| list.as_array().unwrap().clone())
        .collect();
    assert!(
        !replies.is_empty() && replies.iter().all(|reply| reply["error"].is_string()),
        "{replies:?}"
    );
}

#[test]
fn a_judge_that_hangs_leaves_a_finding_unproven() {
    let repo = Repo::new();
    // The time limit is only for the second go, where nothing but the judges is left to do.
    repo.judged_audit("if case: sys.exit(1)\nif role == 'qualitative': report('BLOCKER')")
        .with("--votes 1")
        .exits(FAIL);
    let resumed = repo
        .judged_audit("hang()")
        .with("--run latest --unit-timeout 300ms")
        .json()
        .exits(FAIL);
    assert_eq!(
        resumed.list("/findings", "ruling effective_severity"),
        ["UNPROVEN BLOCKER"]
    );
    assert!(
        resumed.stage("verify").contains("still running"),
        "{resumed}"
    );
}

#[test]
fn no_judge_or_clusterer_loses_a_finding_of_a_scan() {
    let repo = Repo::for_scans();
    let every = [&VOID[..], &VALID].concat();
    for (seed, partition) in (10..).zip(PARTITIONS.into_iter().chain(["whole"])) {
        let claims = deal(&repo, seed, &every, partition);
        let scan = repo.scan(FOCUSED, HOSTILE).with("--votes 1").json().run();
        assert!(
            [Some(PASS), Some(INCONCLUSIVE)].contains(&scan.code),
            "{scan}"
        );
        assert_conserved(&scan, &claims);
        let survivors = scan
            .list("/findings", "survivor")
            .iter()
            .filter(|id| *id == "null")
            .count();
        if partition == "whole" {
            assert_eq!(survivors, 1, "{scan}");
            continue;
        }
        scan.has_stage("cluster", "incomplete");
        for finding in scan.json()["findings"].as_array().unwrap() {
            assert!(
                finding["duplicate_of"].is_null() || finding["duplicate_of"] == finding["key"],
                "{partition}"
            );
        }
    }
}
