//! Commands that need the tree's installed packages, or git's history.

use std::os::unix::fs::symlink;

use crate::commands::with_command;
use crate::support::gate::AUDIT;
use crate::support::{CONFIG, FAIL, INCONCLUSIVE, PASS, Repo};

const CHECK: &str = "check --allow-commands";

#[test]
fn a_generator_has_copies_of_the_installed_packages_and_no_cache() {
    let shell = "test ! -e target/stamp && test ! -e node_modules/.cache \
                 && cp node_modules/tool/text node_modules/own/out.txt \
                 && rm -r node_modules/tool && mkdir target && touch target/new";
    let repo = with_command("run: t\nunchanged: '**'", shell);
    repo.write(".git/info/exclude", "node_modules\ntarget\n")
        .write("node_modules/tool/text", "old")
        .write("node_modules/.cache/done", "")
        .write("target/stamp", "")
        .write("own/out.txt", "old");
    symlink(repo.root.join("own"), repo.root.join("node_modules/own")).unwrap();
    repo.commit().failif(CHECK).exits(PASS);
    repo.write("node_modules/tool/text", "new");
    repo.failif(CHECK).exits(FAIL).says("own/out.txt");
    assert_eq!(repo.read("own/out.txt"), "old");
    assert_eq!(repo.read("node_modules/tool/text"), "new");
}

#[test]
fn an_editable_install_leads_to_the_copy() {
    let repo = with_command(
        "run: t\nunchanged: src/**",
        "touch $(cat $VIRTUAL_ENV/lib/own.pth)/new.py",
    );
    repo.write(".gitignore", "env\n")
        .write("env/pyvenv.cfg", "")
        .write("env/lib/own.pth", format!("{}/src\n", repo.root.display()));
    repo.failif(CHECK)
        .env("VIRTUAL_ENV", repo.root.join("env"))
        .exits(FAIL)
        .says("src/new.py");
    assert!(!repo.root.join("src/new.py").exists());
}

#[test]
fn a_generator_has_the_history_and_cannot_change_it() {
    let shell = "git describe --tags > version && git diff --quiet && git tag stray && test -z \"$(git remote)\"";
    let repo = with_command("run: t\nunchanged: version", shell);
    repo.write("version", "v1\n").commit().git(&["tag", "v1"]);
    repo.failif(CHECK).exits(PASS);
    assert_eq!(repo.git(&["tag"]), "v1");
    repo.commit()
        .failif(CHECK)
        .exits(FAIL)
        .says("changes this file");
}

#[test]
fn a_walk_of_a_shallow_clone_s_history_is_a_doubt() {
    let elsewhere = "git init -q other && git -C other log --all";
    let cases = [
        ("run: t", "git log -p", INCONCLUSIVE),
        ("run: t\nunchanged: src/**", "git log", INCONCLUSIVE),
        (
            "sarif: t",
            "git rev-list HEAD >&2; echo '{\"runs\": [{\"results\": []}]}'",
            INCONCLUSIVE,
        ),
        ("run: t\nneeds_history: true", "true", INCONCLUSIVE),
        ("run: t", "git log; false", FAIL),
        ("run: t\nneeds_history: false", "git log", PASS),
        ("run: t", "git status && git log -1", PASS),
        ("run: t", elsewhere, PASS),
    ];
    for (block, shell, code) in cases {
        let repo = with_command(block, shell);
        let source = format!("file://{}", repo.commit().root.display());
        repo.git(&["clone", "-q", "--depth=1", &source, "../shallow"]);
        let checked = repo.failif(CHECK).within("../shallow").exits(code);
        if code == INCONCLUSIVE {
            checked.says("fetch-depth: 0");
            repo.failif(CHECK).exits(PASS);
        }
    }
}

#[test]
fn the_jobs_that_run_commands_check_out_the_whole_history() {
    let setups = [
        ("--engine claude", "commands"),
        ("--checks-only", "checks"),
        ("--checks-only --from-checkout", "checks"),
    ];
    for (flags, job) in setups {
        let repo = Repo::with_check("run: t");
        repo.write(CONFIG, "commands: { t: ['true'] }\n");
        repo.failif("init --yes --repository acme/notes")
            .with(flags)
            .exits(PASS);
        let workflow: serde_json::Value = serde_yaml::from_str(&repo.read(AUDIT)).unwrap();
        let steps = workflow["jobs"][job]["steps"].as_array().unwrap();
        assert!(
            steps.iter().any(|step| step["with"]["fetch-depth"] == 0),
            "{flags}"
        );
    }
}
