//! A local FAIL is remembered, and only changed code clears it.

use std::fs;

use crate::support::embargo::{APP, BLOCKS, CONFIRMS, REFUTES};
use crate::support::{FAIL, INCONCLUSIVE, PASS, Repo, entries_under};

fn after_a_blocker() -> Repo {
    let repo = Repo::new();
    let routes = "from app import read_note\n\n\ndef show(db, user, number):\n    return read_note(db, user, number)\n";
    repo.write("README.md", "notes\n")
        .write("src/routes.py", routes);
    repo.write("src/other.py", "def other():\n    return 1\n")
        .commit();
    repo.audit(BLOCKS).exits(FAIL);
    repo
}

/// An agent that refutes each entry, and cites this line.
fn refuting(path: &str, line: usize, quote: &str) -> String {
    let evidence = format!("[dict(path='{path}', line={line}, quote='{quote}')]");
    format!("read('{path}'); rule_on_all('REFUTED', evidence={evidence}); pass_all()")
}

#[test]
fn running_again_is_no_way_through_unless_there_is_no_ledger() {
    let fails = "read(); task['rules'] and result('S1', 'FAIL'); pass_all()";
    for (options, expected) in [("", INCONCLUSIVE), ("--ledger none", PASS)] {
        let repo = Repo::new();
        repo.audit(fails).with(options).exits(FAIL);
        repo.audit(REFUTES).with(options).exits(expected);
    }
}

#[test]
fn a_refutation_does_not_clear_code_that_has_not_really_changed() {
    type Edit = fn(&Repo) -> &Repo;
    let edits: [(Edit, String); 5] = [
        (
            |repo| repo.write(APP, repo.read(APP) + "\n# A comment.\n"),
            REFUTES.into(),
        ),
        (
            |repo| repo.replace(APP, "n=2**14", "n=2**15"),
            REFUTES.into(),
        ),
        (
            |repo| repo.replace(APP, "read_note", "load_note"),
            REFUTES.into(),
        ),
        (
            |repo| repo.write("README.md", "notes\ntypo\n"),
            refuting("README.md", 1, "notes"),
        ),
        (
            |repo| repo.replace("src/other.py", "1", "2"),
            refuting("src/other.py", 2, "return 2"),
        ),
    ];
    let repo = after_a_blocker();
    for (edit, script) in edits {
        edit(&repo)
            .commit()
            .audit(&script)
            .exits(INCONCLUSIVE)
            .says("open-entry");
    }
    repo.git(&["mv", APP, "src/notes.py"]);
    repo.write(APP, "pass\n").commit();
    repo.audit(&refuting("src/notes.py", 7, "if row is None"))
        .exits(INCONCLUSIVE);
}

#[test]
fn a_refutation_clears_mended_code_or_a_new_guard_on_its_path() {
    after_a_blocker().mend().audit(REFUTES).exits(PASS);
    let repo = after_a_blocker();
    repo.replace(
        "src/routes.py",
        "    return",
        "    require_owner(user, number)\n    return",
    );
    repo.audit(REFUTES).exits(INCONCLUSIVE);
    repo.audit(&refuting("src/routes.py", 5, "require_owner(user, number)"))
        .exits(PASS);
}

#[test]
fn the_ledger_follows_its_repository_and_not_its_path() {
    let repo = after_a_blocker();
    repo.git(&["worktree", "add", "-q", "../second"]);
    repo.audit(CONFIRMS).within("../second").exits(FAIL);
    fs::rename(&repo.root, repo.scratch.join("moved")).unwrap();
    repo.write("README.md", "another project\n")
        .git(&["init", "-q"]);
    repo.commit().failif("audit").exits(PASS);
    repo.audit(CONFIRMS).within("../moved").exits(FAIL);
}

#[test]
fn a_shallow_clone_of_the_same_origin_has_the_same_ledger() {
    let repo = after_a_blocker();
    let origin = "https://example.invalid/acme/notes";
    let own = format!("file://{}", repo.root.display());
    repo.git(&["clone", "-q", "--depth=1", &own, "../shallow"]);
    repo.git(&["-C", "../shallow", "remote", "set-url", "origin", origin]);
    repo.git(&["remote", "add", "origin", origin]);
    repo.failif("ledger list").exits(PASS);
    repo.audit(CONFIRMS).within("../shallow").exits(FAIL);
}

#[test]
fn a_tail_that_is_torn_anywhere_is_mended_and_loses_no_entry() {
    let repo = after_a_blocker();
    let state = repo.scratch.join("state/failif");
    let copy = |from: &str, to: &str| repo.program("cp").args(["-RT", from, to]).exits(0);
    copy("../state", "../before");
    let ledger = entries_under(&state.join("ledgers")).remove(0);
    let whole = fs::read(&ledger).unwrap();
    for kept in [whole.len() - 1, whole.len() - 20, whole.len() / 2, 10] {
        copy("../before", "../state");
        fs::write(&ledger, &whole[..kept]).unwrap();
        repo.audit(CONFIRMS).exits(FAIL);
        assert_eq!(repo.entries("number"), ["1"], "with {kept} bytes");
    }
}

#[test]
fn two_filers_open_one_entry() {
    let repo = Repo::new();
    repo.audit(BLOCKS).forgotten().exits(FAIL);
    let filers: Vec<_> = (0..4)
        .map(|_| repo.failif("ledger file latest --ledger local").spawn())
        .collect();
    for mut filer in filers {
        assert!(filer.wait().unwrap().success());
    }
    assert_eq!(repo.entries("number"), ["1"]);
}

#[test]
fn an_older_cache_does_not_bring_back_a_pass() {
    let repo = Repo::new();
    let cache = repo.scratch.join("state/failif/cache");
    let script =
        "read(); (SCRATCH / 'broken').exists() and finding(); rule_on_all('CONFIRMED'); pass_all()";
    repo.audit(script).exits(PASS);
    fs::rename(&cache, repo.scratch.join("older")).unwrap();
    repo.write("../broken", "").audit(script).exits(FAIL);
    fs::remove_dir_all(&cache).unwrap();
    fs::rename(repo.scratch.join("older"), &cache).unwrap();
    repo.audit(script).with("--reuse").exits(FAIL);
}
