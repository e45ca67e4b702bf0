//! A waiver covers the one thing that it was written for, and `waive` keeps the list tidy.

use crate::support::embargo::APP;
use crate::support::faults::VIEWS;
use crate::support::{CONFIG, FAIL, INCONCLUSIVE, PASS, Repo, in_days};

fn waivers(repo: &Repo) -> usize {
    repo.read(CONFIG).matches("expires").count()
}

#[test]
fn a_waiver_of_one_finding_covers_no_other_in_its_function() {
    let repo = Repo::with_faults();
    let key = repo
        .find("rated = {89: 'BLOCKER'}")
        .json()
        .exits(FAIL)
        .key_of("SQLI");
    repo.failif("waive --run latest --reason later --finding")
        .args([key])
        .exits(PASS);
    repo.replace(VIEWS, "rows = db", "rows  =  db")
        .find("rated = {89: 'BLOCKER'}")
        .exits(PASS);
    assert_eq!(repo.find("").json().exits(FAIL).open_findings(), ["SHELL"]);
}

#[test]
fn a_waiver_of_an_agents_fail_covers_no_other_in_its_file() {
    let repo = Repo::new();
    let fails_at = |lines: &str| {
        repo.audit(&format!(
            "rule_on_all('CONFIRMED')
for line in {lines} if task['rules'] else []:
    result('S1', 'FAIL', evidence=[dict(path=APP, line=line, quote='db.execute(')])
pass_all()"
        ))
    };
    fails_at("[6]").exits(FAIL);
    repo.failif("waive --run latest --rule S1 --reason later")
        .exits(PASS);
    fails_at("[6]").exits(PASS);
    fails_at("[6, 14]").exits(FAIL).says("src/app.py:14");
}

#[test]
fn a_waived_doubt_covers_only_the_code_that_its_unit_had() {
    let repo = Repo::new();
    let crash = || repo.audit("sys.exit(1)").with("--attempts 1");
    let keys = crash().json().exits(INCONCLUSIVE).list("/doubts", "key");
    let doubts = keys.iter().flat_map(|key| ["--doubt", key]);
    repo.failif("waive --run latest --reason down")
        .args(doubts)
        .exits(PASS);
    repo.commit();
    crash().exits(PASS);
    repo.write("src/new.py", "eval(input())\n").commit();
    crash().exits(INCONCLUSIVE);
}

#[test]
fn having_no_engine_cannot_be_waived() {
    let repo = Repo::new();
    let keys = repo
        .failif("audit")
        .json()
        .exits(INCONCLUSIVE)
        .list("/doubts", "key");
    repo.failif("waive --run latest --reason later --doubt no-engine")
        .exits(2)
        .says("engine");
    let waiver = |key| {
        format!(
            "- {{ doubt: '{key}', reason: later, expires: {} }}\n",
            in_days(3)
        )
    };
    repo.write(
        CONFIG,
        format!("waivers:\n{}", keys.iter().map(waiver).collect::<String>()),
    );
    repo.commit().failif("audit").exits(INCONCLUSIVE);
}

#[test]
fn a_waiver_of_a_violation_survives_reformatting_and_all_doubles_nothing() {
    let repo = Repo::with_check("files: src/**\nforbid: 'db\\.execute\\('");
    repo.failif("waive --all").exits(PASS);
    repo.failif("waive --all").run();
    assert_eq!(waivers(&repo), 2);
    repo.replace(APP, "row = db", "row  =  db");
    repo.replace(APP, "execute(\"UPDATE", "execute(\n        \"UPDATE");
    repo.replace(APP, "(digest, user))", "(digest, user),\n    )");
    repo.failif("check").exits(PASS).hides("unused");
}

#[test]
fn renew_extends_what_is_needed_and_prune_removes_the_rest() {
    let repo = Repo::with_check("files: src/**\nforbid: scrypt");
    let written = format!(
        "# Ours.\nwaivers:\n  - {{ rule: S1, paths: [src/**], match: scrypt, reason: needed, expires: {} }}\n  \
         - {{ rule: S1, paths: [src/**], match: md5, reason: mended, expires: {} }}\n  \
         - {{ finding: 0123456789ab, severity: BLOCKER, reason: an agent's, expires: {1} }}\n",
        in_days(-1),
        in_days(5),
    );
    repo.write(CONFIG, written)
        .failif("check")
        .exits(FAIL)
        .hides("0123456789ab");
    repo.failif("waive --renew --prune")
        .exits(PASS)
        .says("Renewed 1 waiver and removed 1");
    let config = repo.read(CONFIG);
    assert!(
        config.starts_with("# Ours.\n") && config.contains(&in_days(30)),
        "{config}"
    );
    assert!(
        config.contains("an agent's") && !config.contains("md5"),
        "{config}"
    );
    repo.failif("check").exits(PASS);
}

#[test]
fn a_released_waiver_says_how_to_narrow_it_or_that_it_fits_several() {
    let repo = Repo::with_faults();
    // Version 0.1.0 gave this key to any finding in `search`.
    let key = "851da6667826";
    let waiver = format!(
        "waivers:\n  - {{ finding: '{key}', severity: BLOCKER, reason: old, expires: {} }}\n",
        in_days(5)
    );
    repo.write(CONFIG, waiver).commit();
    let find = |settings| repo.find(settings).forgotten();
    find("")
        .exits(FAIL)
        .says("fits several findings")
        .says("failif waive --run latest --finding KEY");
    find("rated = {89: 'BLOCKER'}")
        .exits(PASS)
        .says("failif waive --renew --run latest");
    repo.failif("waive --renew --run latest").exits(PASS);
    assert_eq!(waivers(&repo), 1);
    assert_eq!(find("").json().exits(FAIL).open_findings(), ["SHELL"]);
}
