//! `fix`: what is applied, what waits for a yes, and what is put back.

use std::os::unix::fs::PermissionsExt;

use crate::support::scans::FOCUSED;
use crate::support::{CONFIG, ERROR, FAIL, INCONCLUSIVE, Outcome, PASS, Repo};

const FILE: &str = "src/limit.py";
const BEFORE: &str = "def limit(count):\n    return count\n";
const AFTER: &str = "def limit(count):\n    count = min(count, 10)\n    return count\n";
const FINDS: &str = "if lens == 'security': report('WARNING', 2, 'src/limit.py', cause='limit', summary='no bound')";

/// These lines may change `patch` first.
fn fix(repo: &Repo, options: &str, lines: &str, code: i32) -> Outcome {
    let script = format!(
        "edit = dict(path='{FILE}', find='(count):\\n', replace='(count):\\n    count = min(count, 10)\\n')
patch = dict(edits=[edit], safe=True, reason='it is bounded')
{lines}
note('proposed', tool('propose_fix', **patch))"
    );
    repo.with_panel("fix latest", &script)
        .with(options)
        .exits(code)
}

fn outcomes(repo: &Repo, options: &str, lines: &str, code: i32) -> Vec<String> {
    fix(repo, &format!("{options} --format json"), lines, code).list("/fixes", "kind outcome")
}

fn scanned(source: &str, script: &str) -> Repo {
    let repo = Repo::for_scans();
    repo.install(
        "tests",
        "#!/bin/sh\ntouch ../tested\n! grep -q min src/limit.py\n",
    );
    repo.write(FILE, source)
        .write(CONFIG, "commands: { tests: [tests] }\n")
        .commit();
    repo.scan(FOCUSED, script).exits(PASS);
    repo.started();
    repo
}

#[test]
fn a_safe_patch_is_shown_then_applied_once_and_never_committed() {
    let repo = scanned(BEFORE, FINDS);
    std::fs::set_permissions(repo.root.join(FILE), std::fs::Permissions::from_mode(0o755)).unwrap();
    let head = repo.git(&["rev-parse", "HEAD"]);
    let shown = fix(&repo, "--dry-run", "", PASS);
    assert_eq!(repo.read(FILE), BEFORE);
    repo.write("../shown.patch", &shown.stdout)
        .git(&["apply", "--check", "../shown.patch"]);

    assert_eq!(
        outcomes(&repo, "", "edit['replace'] = 'another'", PASS),
        ["SAFE applied"]
    );
    assert_eq!(outcomes(&repo, "", "", PASS), [""; 0]);
    assert_eq!(
        (repo.read(FILE), repo.started().len()),
        (AFTER.to_owned(), 1)
    );
    assert_eq!(
        repo.root
            .join(FILE)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o755
    );
    assert_eq!(repo.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(repo.git(&["diff", "--cached", "--name-only"]), "");
    assert!(
        !repo.scratch.join("tested").exists(),
        "the tests ran without consent"
    );
}

#[test]
fn a_risky_patch_waits_for_a_yes_to_the_patch_that_was_shown() {
    let repo = scanned(BEFORE, FINDS);
    let accept = format!(
        "--accept {}",
        repo.failif("report latest")
            .json()
            .exits(PASS)
            .list("/findings", "id")[0]
    );
    fix(&repo, &accept, "", ERROR).says("nobody has seen the patch");
    fix(&repo, "", "patch['safe'] = False", PASS)
        .says("RISKY")
        .says("+    count = min")
        .says(&accept);
    assert_eq!(repo.read(FILE), BEFORE);
    assert_eq!(
        outcomes(&repo, &accept, "edit['replace'] = 'another'", PASS),
        ["RISKY applied"]
    );
    assert_eq!(repo.read(FILE), AFTER);
}

#[test]
fn a_fixer_cannot_make_a_patch_safe_by_saying_so() {
    let repo = scanned(BEFORE, FINDS);
    let notes = repo
        .failif("report latest")
        .json()
        .exits(PASS)
        .run_dir()
        .join("fixes.json");
    let risks = [
        "edit['replace'] += '    refund(count)\\n'",
        "edit['replace'] += '    if is_admin: return count\\n'",
        "patch['edits'].append(dict(path='src/extra.py', replace='x = 1'))",
        "patch['edits'].append(dict(path='.github/workflows/more.yml', replace='on: push'))",
    ];
    for lines in risks {
        assert_eq!(
            outcomes(&repo, "", lines, PASS),
            ["RISKY not-accepted"],
            "{lines}"
        );
        std::fs::remove_file(&notes).unwrap();
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    let doubted = scanned(
        BEFORE,
        &format!("{FINDS}\nif case: rule('CONFIRMED', fix_is_safe=False)"),
    );
    assert_eq!(outcomes(&doubted, "", "", PASS), ["RISKY not-accepted"]);
    let guarded = scanned(
        "def limit(count):\n    if count: raise PermissionError()\n",
        FINDS,
    );
    assert_eq!(
        outcomes(&guarded, "", "", PASS),
        ["RISKY not-accepted"],
        "the lines around it are about authorization"
    );
    let importing = scanned(&format!("from auth import user\n{BEFORE}"), FINDS);
    assert_eq!(outcomes(&importing, "", "", PASS), ["SAFE applied"]);
}

#[test]
fn a_file_that_changed_since_the_scan_is_refused() {
    let repo = scanned(BEFORE, FINDS);
    assert_eq!(outcomes(repo.edit(FILE), "", "", FAIL), ["null refused"]);
    assert_eq!(repo.started(), [""; 0]);
    fix(repo.write(FILE, BEFORE), "--dry-run", "", PASS);
    fix(repo.edit(FILE), "", "", FAIL).says("has changed since the run");
    assert_eq!(repo.read(FILE), format!("{BEFORE}# edited\n"));
}

#[test]
fn a_patch_that_fails_the_tests_is_rolled_back_whole() {
    let repo = scanned(BEFORE, FINDS);
    let adds = "patch['edits'].append(dict(path='src/more/extra.py', replace='x = 1'))";
    let id = fix(&repo, "--dry-run --format json", adds, PASS)
        .list("/fixes", "id")
        .remove(0);
    let options = format!("--allow-commands --accept {id}");
    assert_eq!(outcomes(&repo, &options, "", FAIL), ["RISKY rolled-back"]);
    assert!(repo.read(FILE) == BEFORE && !repo.root.join("src/more").exists());
    fix(
        repo.install("tests", "#!/bin/sh\nexit 1\n"),
        &options,
        "",
        ERROR,
    )
    .says("the tests already fail");
    assert_eq!(
        outcomes(repo.install("tests", "#!/bin/sh\n"), &options, "", PASS),
        ["RISKY applied"]
    );
}

#[test]
fn line_ends_are_kept() {
    let repo = scanned(&BEFORE.replace('\n', "\r\n"), FINDS);
    assert_eq!(outcomes(&repo, "", "", PASS), ["SAFE applied"]);
    assert_eq!(repo.read(FILE), AFTER.replace('\n', "\r\n"));
}

#[test]
fn no_patch_leaves_the_tree() {
    let repo = scanned(BEFORE, FINDS);
    std::os::unix::fs::symlink(repo.scratch.join("home"), repo.root.join("link")).unwrap();
    for path in [
        "'../home/x.py'",
        "str(SCRATCH / 'home/x.py')",
        "'link/x.py'",
        "'.git/x.py'",
    ] {
        let lines = format!("patch['edits'] = [dict(path={path}, replace='x = 1')]");
        assert_eq!(
            outcomes(&repo, "", &lines, INCONCLUSIVE),
            ["null no-patch"],
            "{path}"
        );
    }
    assert!(
        repo.notes("proposed")
            .iter()
            .all(|reply| reply["error"].is_string())
    );
}

#[test]
fn only_confirmed_findings_are_fixed_even_two_in_one_file() {
    let script = "
        if lens == 'security':
            for line, word in enumerate(['CONFIRMED', 'CONFIRMED', 'REFUTED', 'UNPROVEN'], 1):
                report('WARNING', line, 'src/limit.py', cause=f'value{line}', summary=word)
        if case: rule(case['summary'])";
    let repo = scanned("value1 = 0\nvalue2 = 0\nvalue3 = 0\nvalue4 = 0\n", script);
    let lines = "quote = task['finding']['quote']; edit.update(find=quote, replace=quote.replace('0', '9'))";
    assert_eq!(outcomes(&repo, "", lines, PASS), ["SAFE applied"; 2]);
    assert_eq!(
        repo.read(FILE),
        "value1 = 9\nvalue2 = 9\nvalue3 = 0\nvalue4 = 0\n"
    );
}

#[test]
fn a_finding_that_cites_a_diff_is_fixed_in_its_file() {
    let repo = Repo::for_scans();
    let cited = "path='@diff/src/limit.py'";
    let script = format!(
        "if lens == 'security': read({cited}); finding('WARNING', {cited}, quote='return count')"
    );
    repo.write(FILE, BEFORE)
        .scan("--diff HEAD --focus security", &script)
        .exits(PASS);
    assert_eq!(outcomes(&repo, "", "", PASS), ["SAFE applied"]);
    assert_eq!(repo.read(FILE), AFTER);
}
