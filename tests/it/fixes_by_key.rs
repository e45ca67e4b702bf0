//! From an open entry to a fix, to `audit --failed`, and to what keeps it from coming back.

use crate::support::{ERROR, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, SPEC};

const FILES: [&str; 2] = ["src/first.py", "src/second.py"];
const BEFORE: &str = "def limit(count):\n    return fetch(count)\n";
const AFTER: &str = "def limit(count):\n    return fetch(min(count, 10))\n";
const RULE: &str = "# Limits\n\n- **FAIL IF** `L1` a count is unbounded.\n  ```check\n  files: src/**\n  sites: { regex: return fetch }\n  ```\n";

/// It blames each unbounded `fetch` that it is given, and refutes every entry.
const AUDITS: &str = "
note('asked', [role, sorted(task['files']), len(task['findings'])])
def line(path): return dict(path=path, line=2, quote=(ROOT / path).read_text().splitlines()[1].strip())
for path in task['files']: read(path)
for rule in task['rules']:
    for site in rule.get('sites', []):
        at = line(site['path'])
        result('L1', 'PASS' if 'min' in at['quote'] else 'FAIL', sites=[site['id']], evidence=[at])
for entry in task['findings']:
    path = 'src/first.py' if 'first' in json.dumps(entry) else 'src/second.py'
    read(path)
    tool('record_ruling', finding=entry['id'], ruling='REFUTED', reason='it is bounded', evidence=[line(path)])
pass_all()";

const FIXES: &str = "
note('shown', task['finding'])
read(task['finding']['path'])
edit = dict(path=task['finding']['path'], find='fetch(count)', replace='fetch(min(count, 10))')
tool('propose_fix', edits=[edit], safe=SAFE, reason='it is bounded')
tool('finish', covered='its file')";

fn with_two_faults() -> Repo {
    let repo = Repo::new();
    repo.write(SPEC, RULE)
        .write(FILES[0], BEFORE)
        .write(FILES[1], BEFORE)
        .commit();
    repo
}

/// Also returns the key of the first file's entry.
fn audited() -> (Repo, String) {
    let repo = with_two_faults();
    repo.audit(AUDITS).with("--ledger local").exits(FAIL);
    let entries = repo.entries("key paths");
    let first = entries.iter().find(|entry| entry.contains(FILES[0]));
    let key = first.unwrap()[..12].to_owned();
    (repo, key)
}

fn fix(repo: &Repo, options: &str, safe: &str, code: i32) -> Outcome {
    let script = FIXES.replace("SAFE", safe);
    repo.with_engine(&format!("fix {options}"), &script)
        .exits(code)
}

/// Each agent's role, files and number of entries.
fn ask_again(repo: &Repo, options: &str, code: i32) -> Vec<String> {
    repo.write("../asked.jsonl", "");
    let again = repo.audit(AUDITS).with(options).json().exits(code);
    assert_eq!(again.json()["gate_eligible"], false);
    let mut asked: Vec<_> = repo
        .notes("asked")
        .iter()
        .map(ToString::to_string)
        .collect();
    asked.sort();
    asked
}

#[test]
fn an_entry_is_fixed_by_its_key_and_only_what_that_touched_is_asked_again() {
    let (repo, key) = audited();
    fix(&repo, &key[..4], "True", PASS).says("audit --failed");
    assert_eq!(repo.read(FILES[0]), AFTER);
    fix(&repo, &key, "True", PASS).says("in the tree already");
    assert_eq!(repo.notes("shown").len(), 1);

    // The other entry still fails the run, although its verifier would refute it.
    let asked = ask_again(&repo, "--failed", FAIL);
    assert_eq!(asked.len(), 2, "{asked:?}");
    assert_eq!(asked[1], r#"["verify",[],1]"#);
    assert!(asked[0].ends_with(r#"["src/first.py"],0]"#), "{asked:?}");
    repo.edit("src/app.py");
    ask_again(&repo, "--failed latest", FAIL);
    repo.write(FILES[1], AFTER);
    ask_again(&repo, "--failed", PASS);
}

#[test]
fn an_entry_needs_no_run_and_follows_its_code() {
    let (repo, key) = audited();
    std::fs::remove_dir_all(repo.scratch.join("state/failif/runs")).unwrap();
    repo.git(&["mv", FILES[0], "src/moved.py"]);
    repo.write("src/moved.py", format!("import db\n\n{BEFORE}"));
    fix(&repo, &key, "True", PASS);
    assert_eq!(repo.notes("shown")[0]["line"], 4);
    assert!(repo.read("src/moved.py").ends_with(AFTER));
    fix(&repo, "0000", "True", ERROR).says("not the key of a finding");
}

#[test]
fn with_no_run_the_ledger_says_what_failed() {
    let (repo, _) = audited();
    std::fs::remove_dir_all(repo.scratch.join("state/failif/runs")).unwrap();
    repo.write(FILES[0], AFTER).commit();
    // The other file's function has the same name, which makes this fix no guard for it.
    let asked = ask_again(&repo, "--failed", FAIL);
    assert_eq!(
        asked,
        [r#"["rules",["src/first.py"],0]"#, r#"["verify",[],1]"#]
    );
    Repo::new()
        .failif("audit --failed")
        .exits(ERROR)
        .says("nothing to ask again");
}

#[test]
fn a_failure_that_no_ledger_holds_is_asked_again_whatever_was_edited() {
    let repo = with_two_faults();
    repo.audit(AUDITS).forgotten().exits(FAIL);
    repo.write(FILES[0], AFTER);
    let asked = ask_again(&repo, "--failed latest --ledger none", FAIL);
    assert!(asked[0].contains(FILES[1]), "{asked:?}");
}

#[test]
fn with_nothing_changed_no_answer_clears_an_entry() {
    let (repo, _) = audited();
    let lenient = AUDITS.replace("'min' in at['quote']", "True");
    repo.audit(&lenient)
        .with("--failed")
        .exits(INCONCLUSIVE)
        .says("open-entry");
}

#[test]
fn a_risky_patch_is_accepted_only_while_its_file_is_as_it_was_shown() {
    let (repo, key) = audited();
    let accept = format!("{key} --accept {}", &key[..4]);
    fix(&repo, &accept, "False", ERROR).says("nobody has seen");
    fix(&repo, &key, "False", PASS)
        .says("not accepted")
        .says("Nothing was changed");
    repo.edit(FILES[0]);
    fix(&repo, &accept, "False", ERROR).says("nobody has seen");
    fix(&repo, &format!("{key} --dry-run"), "False", PASS);
    assert!(repo.read(FILES[0]).starts_with(BEFORE));
    repo.failif("fix").with(&accept).exits(PASS);
    assert!(repo.read(FILES[0]).starts_with(AFTER));
}

#[test]
fn what_is_offered_for_a_fixed_entry_catches_its_return_and_stays_private() {
    let repo = Repo::new();
    repo.write(FILES[0], BEFORE).commit();
    let finds = "read('src/first.py'); role == 'qualitative' and finding(path='src/first.py', line=2, quote='return fetch(count)', cwe=770); pass_all()";
    repo.audit(finds).with("--ledger local").exits(FAIL);
    let key = &repo.entries("key")[0];
    repo.write(FILES[0], AFTER).commit();
    let close = || repo.failif("ledger close").with(key);
    close().with("--dismissed").exits(PASS).hides("FAIL IF");
    close()
        .in_actions()
        .with("--ledger local")
        .exits(PASS)
        .hides("fetch")
        .hides("canary");
    repo.failif("ledger show")
        .with(key)
        .exits(PASS)
        .says("coming back");

    let offered = close().json().exits(PASS).json()["prevention"].clone();
    let seed = shlex::split(offered["seed"].as_str().unwrap()).unwrap();
    repo.failif("").args(&seed[1..]).exits(PASS);
    repo.write(
        SPEC,
        format!("# Limits\n\n{}", offered["rule"].as_str().unwrap()),
    );
    repo.failif("check").exits(PASS);
    repo.write(FILES[0], BEFORE)
        .failif("check")
        .exits(FAIL)
        .says("fetch(count)");
}

#[test]
fn an_audit_reads_a_fix_for_new_faults_and_offers_prevention_only_in_private() {
    let repo = Repo::new();
    repo.write(FILES[0], BEFORE).commit();
    let finds = "read('src/first.py'); role == 'qualitative' and finding(path='src/first.py', line=2, quote='return fetch(count)', cwe=770); pass_all()";
    repo.audit(finds).with("--ledger local").exits(FAIL);
    // The last audit now fails only by its entry.
    repo.edit("src/app.py");
    ask_again(&repo, "--failed", FAIL);
    repo.write(FILES[0], AFTER).commit();
    let asked = ask_again(&repo, "--failed", PASS);
    assert_eq!(asked.len(), 2, "{asked:?}");
    assert!(asked[0].ends_with(r#"["src/first.py"],0]"#), "{asked:?}");
    assert_eq!(repo.entries("state"), ["open"]);

    let audit = || repo.audit(AUDITS).with("--failed --ledger local");
    audit()
        .exits(PASS)
        .says("**FAIL IF** `src/first.py`")
        .says("canary new --from-fix")
        .says("cannot gate a release");
    audit()
        .in_actions()
        .exits(PASS)
        .hides("first.py")
        .hides("canary");
}

#[test]
fn an_entry_that_was_closed_with_no_fix_is_looked_for_again() {
    let (repo, key) = audited();
    repo.write(FILES[1], AFTER);
    ask_again(&repo, "--failed", FAIL);
    repo.failif("ledger close").with(&key).exits(PASS);
    repo.edit("src/app.py");
    let asked = ask_again(&repo, "--failed", FAIL);
    assert!(asked[0].contains(FILES[0]), "{asked:?}");
}

#[test]
fn a_fixed_failure_of_a_rule_in_prose_is_offered_a_check() {
    let repo = Repo::new();
    repo.failif("ledger add 'Notes leak' --rule S1 --path src/app.py")
        .exits(PASS);
    repo.failif("ledger close 1")
        .exits(PASS)
        .says("rules compile --rule S1")
        .hides("FAIL IF");
    fix(&repo, "1", "True", ERROR).says("a closed entry");
}

#[test]
fn a_fixed_entry_does_not_answer_for_a_triaged_failure_of_its_rule() {
    let (repo, key) = audited();
    let keys = repo.entries("key");
    let other = keys.iter().find(|other| **other != key).unwrap();
    repo.failif(&format!("triage {other} --as accepted --reason later"))
        .exits(PASS);
    let confirming = |path: &str| {
        let ruling = format!("ruling='CONFIRMED', reason='see', evidence=[line('{path}')]");
        let script = AUDITS.replace(
            "ruling='REFUTED', reason='it is bounded', evidence=[line(path)]",
            &ruling,
        );
        format!("read('{path}'); role == 'verify' and note('prompt', prompt){script}")
    };
    let audit = |script: &str| repo.audit(script).with("--failed --ledger local");
    let refuting = AUDITS.replace("'first' in json.dumps(entry)", "True");
    repo.write(FILES[0], AFTER).commit();
    audit(&confirming(FILES[1])).exits(FAIL);
    let prompt = repo.read("../prompt.jsonl");
    assert!(prompt.contains("src/second.py: return fetch(count)"));
    audit(&refuting).exits(PASS);

    // A confirmation of its own code still cannot be refuted on a rerun.
    audit(&confirming(FILES[0])).exits(FAIL);
    audit(&refuting).exits(INCONCLUSIVE).says("open-entry");
}

#[test]
fn every_command_takes_the_same_forms_of_a_key() {
    let (repo, key) = audited();
    let entries = repo.entries("key number");
    let entry = entries.iter().find(|it| it.starts_with(&key)).unwrap();
    for name in [key[..5].to_uppercase().as_str(), &entry[13..]] {
        repo.failif("ledger show").with(name).exits(PASS).says(&key);
    }
    repo.failif("ledger show x --ledger local")
        .in_actions()
        .exits(ERROR)
        .hides(&key);
    repo.audit(AUDITS).with("--ledger local").exits(FAIL);
    repo.failif("report latest --show")
        .with(&entry[13..])
        .exits(FAIL)
        .says(FILES[0])
        .hides(FILES[1]);
    repo.failif("waive --run latest --reason later --finding")
        .with(&key[..5])
        .exits(PASS)
        .says(&key);
    repo.failif("ledger close").with(&key[..5]).exits(PASS);
    assert!(!repo.entries("key state").contains(&format!("{key} open")));
}

#[test]
fn each_unfixed_entry_is_named_and_closing_one_warns() {
    let (repo, key) = audited();
    let keys = repo.entries("key");
    let lenient = AUDITS.replace("'min' in at['quote']", "True");
    repo.audit(&lenient)
        .with("--failed")
        .exits(INCONCLUSIVE)
        .says("2 doubts")
        .says(&format!("triage {}", keys[0]))
        .says(&format!("triage {}", keys[1]))
        .says(&keys.join(", "));
    repo.write(FILES[1], AFTER);
    for each in &keys {
        let closed = repo.failif("ledger close").with(each).exits(PASS);
        if *each == key {
            closed.says(&format!("failif triage {key}"));
        } else {
            closed.hides("has not changed");
        }
    }
}
