//! Checks on the index and on named files, the rules of one file, and the server for a coding agent.

use serde_json::{Value, json};

use crate::support::*;

const RULES: &str = "\
- **FAIL IF** `S1` text is run as code.
  ```check
  { files: 'src/**/*.py', forbid: '\\beval\\(' }
  ```
- **FAIL IF** `S2` the versions differ.
  ```check
  { files: a.json, query: $.version, same_as: { files: b.json, query: $.version } }
  ```
- **FAIL IF** `S3` there is no policy.
  ```check
  exists: [POLICY, 'src/*.py']
  ```
- **FAIL IF** `S4` a key is committed.
  ```check
  missing: '**/*.pem'
  ```
- **FAIL IF** `S5` a service is public.
  ```check
  { files: 'deploy/*.yml', query: $.public, equals: false }
  ```
- **FAIL IF** `S6` a note is read without checking its owner.
- **FAIL IF** `S7` the tests fail. Pinned by `tests`.
";

/// `src/old.py` and `old.pem` break rules, and are committed.
fn repo() -> Repo {
    let repo = Repo::new();
    repo.write(SPEC, RULES)
        .write(
            CONFIG,
            "baseline: false\ncommands: { tests: [touch, ../ran] }\n",
        )
        .write("a.json", r#"{"version": 1}"#)
        .write("b.json", r#"{"version": 1}"#)
        .write("POLICY", "")
        .write("deploy/web.yml", "public: false\n")
        .write("src/old.py", "eval(text)\n")
        .write("old.pem", "")
        .commit();
    repo
}

fn staged(repo: &Repo) -> Call {
    repo.git(&["add", "-A"]);
    repo.failif("check --staged")
}

#[test]
fn staged_reads_the_index_and_not_the_work_tree() {
    let repo = repo();
    repo.failif("check --staged")
        .exits(PASS)
        .says("only 0 staged files");
    staged(repo.write("src/new.py", "eval(text)\n")).exits(FAIL);
    repo.write("src/new.py", "safe()\n").write(SPEC, "");
    let outcome = repo.failif("check --staged").within("deploy").exits(FAIL);
    outcome.says("src/new.py:1").hides("old.p");

    staged(repo.write(SPEC, RULES)).exits(PASS);
    repo.write("src/new.py", "eval(text)\n");
    let outcome = repo.failif("check --staged").exits(PASS);
    outcome
        .says("PASS: 2 rules passed; checked only 1 staged file")
        .says("(S6, S7)");
    let report = repo.failif("check --staged").json().exits(PASS).json();
    assert_eq!(report["part"], "1 staged file");
    assert_eq!(report["root"], repo.root.to_str().unwrap());
}

#[test]
fn each_kind_of_check_runs_on_a_part_as_far_as_it_can() {
    let repo = repo();
    let reset = || repo.git(&["reset", "-q", "--hard"]);
    for (path, content, status, said) in [
        ("README", "", PASS, "no rule in this part"),
        ("deploy/job.yml", "name: job\n", PASS, "1 rule passed"),
        (
            "deploy/web.yml",
            "name: web\n",
            INCONCLUSIVE,
            "selects nothing",
        ),
        ("b.json", r#"{"version": 2}"#, FAIL, "FAIL[S2]"),
        ("new*.pem", "", FAIL, "FAIL[S4]"),
    ] {
        staged(repo.write(path, content))
            .exits(status)
            .says(said)
            .hides("old.p");
        repo.failif("check")
            .args([path])
            .exits(status)
            .says(said)
            .hides("old.p");
        reset();
    }
    repo.git(&["rm", "-q", "POLICY"]);
    staged(&repo).exits(FAIL).says("no file matches `POLICY`");
    reset();
    // A rule that has changed may fail any file.
    staged(repo.write(SPEC, format!("# Rules\n{RULES}")))
        .exits(FAIL)
        .says("src/old.py");
}

#[test]
fn staged_follows_links_and_knows_the_files_around() {
    let repo = Repo::with_check("files: '**/*.py'\nforbid: eval\nproduct_only: true");
    std::os::unix::fs::symlink("../lib/code", repo.root.join("src/linked.py")).unwrap();
    repo.write("lib/code", "")
        .write("app/package.json", "{}")
        .commit();
    staged(repo.write("app/examples/a.py", "eval\n")).exits(PASS);
    staged(repo.write("lib/code", "eval\n"))
        .exits(FAIL)
        .says("src/linked.py");

    let repo = Repo::with_check("files: src/**/*.py\nforbid: eval");
    repo.write("lib/old.py", "eval\n").commit();
    std::os::unix::fs::symlink("../lib", repo.root.join("src/lib")).unwrap();
    staged(&repo).exits(FAIL).says("src/lib/old.py");
}

#[test]
fn a_clone_that_lacks_some_content_stops_only_if_that_is_needed() {
    let repo = repo();
    std::os::unix::fs::symlink("POLICY", repo.root.join("link")).unwrap();
    repo.commit().write("src/new.py", "safe()\n");
    repo.git(&["add", "-A"]);
    for (path, status) in [("link", PASS), (SPEC, ERROR)] {
        let id = repo.git(&["rev-parse", &format!(":{path}")]);
        let object = format!(".git/objects/{}/{}", &id[..2], &id[2..]);
        std::fs::remove_file(repo.root.join(object)).unwrap();
        repo.failif("check --staged").exits(status);
    }
}

#[test]
fn a_staged_workflow_is_followed_into_the_action_that_it_calls() {
    let repo = Repo::with_check("files: '**/*.yml'\nworkflows: script-injection");
    let action = "inputs: { text: {} }\nruns:\n  using: composite\n  steps:\n    \
        - shell: bash\n      run: echo ${{ inputs.text }}\n";
    let workflow = "on: issues\njobs:\n  greet:\n    runs-on: ubuntu-latest\n    steps:\n      \
        - uses: ./greet\n        with:\n          text: ${{ github.event.issue.title }}\n";
    repo.write("greet/action.yml", action).commit();
    repo.failif("check").exits(PASS);
    staged(repo.write(".github/workflows/greet.yml", workflow)).exits(FAIL);
}

#[test]
fn the_pre_commit_framework_s_entry_sees_what_that_does_not_name() {
    let repo = repo();
    let hooks: Value = serde_yaml::from_str(include_str!("../../.pre-commit-hooks.yaml")).unwrap();
    assert_eq!(hooks[0]["entry"], hooks[1]["entry"]);
    let words = hooks[1]["entry"].as_str().unwrap().strip_prefix("failif ");
    let entry = || {
        repo.failif(words.unwrap())
            .args(hooks[1]["args"][0].as_str())
    };
    entry().exits(PASS);
    entry().with("src/old.py").exits(FAIL).hides("old.pem");
    repo.git(&["rm", "-q", "POLICY"]);
    entry()
        .with("a.json")
        .exits(FAIL)
        .says("no file matches `POLICY`");
    repo.write(SPEC, format!("# Rules\n{RULES}"));
    entry().with(SPEC).exits(FAIL).says("src/old.py");
}

#[test]
fn a_project_in_a_folder_has_its_own_rules() {
    let repo = Repo::new();
    repo.git(&["rm", "-q", "--ignore-unmatch", CONFIG]);
    repo.write(format!("app/{CONFIG}"), "baseline: false\n")
        .write(format!("app/{SPEC}"), RULES)
        .commit()
        .write("app/src/new.py", "eval(text)\n");
    repo.failif("check app/src/new.py").exits(FAIL);
    staged(&repo).with("app").exits(FAIL).says("src/new.py:1");
}

#[test]
fn a_hook_sees_what_commit_all_is_about_to_commit() {
    let repo = repo();
    repo.install(
        "pre-commit",
        &format!("#!/bin/sh\nexec {FAILIF} check --staged\n"),
    );
    repo.git(&["config", "core.hooksPath", "../bin"]);
    repo.write("src/app.py", "eval(text)\n");
    for files in ["-a", "src/app.py"] {
        let commit = repo
            .program("git")
            .with("-c user.name=t -c user.email=t@example.invalid commit -m m");
        commit.args([files]).exits(1).says("src/app.py:1");
    }
}

#[test]
fn named_files_are_checked_from_any_folder() {
    let repo = repo();
    repo.write("src/new.py", "x = 1\nif x:\n    y = eval(text)\n")
        .write(".gitignore", "ignored.py\n")
        .write("ignored.py", "");
    repo.failif("check app.py ../a.json")
        .within("src")
        .exits(PASS)
        .says("checked only src/app.py, a.json");
    let lines = repo
        .failif("check repo/src/new.py --format lines")
        .within("..")
        .exits(FAIL)
        .stdout;
    assert_eq!(
        lines,
        "src/new.py:3:9: error: text is run as code [S1]\nFAIL: 1 rule failed, 1 passed; checked only src/new.py\n"
    );
    let task = include_str!("../../docs/daily.md").rsplit("```json").next();
    let task: Value = serde_json::from_str(task.unwrap().split("```").next().unwrap()).unwrap();
    let matcher = task["problemMatcher"]["pattern"]["regexp"].as_str();
    let matcher = regex::Regex::new(matcher.unwrap()).unwrap();
    let matched = lines.lines().filter_map(|line| matcher.captures(line));
    assert_eq!(
        Vec::from_iter(matched.map(|found| found.extract::<6>().1)),
        [["src/new.py", "3", "9", "error", "text is run as code", "S1"]]
    );
    repo.failif("check src POLICY")
        .exits(FAIL)
        .says("src/old.py")
        .hides("old.pem");
    repo.failif("check deploy").exits(FAIL).says("old.pem");
    repo.failif("check src/typo.py")
        .exits(ERROR)
        .says("cannot open src/typo.py");
    repo.failif("check ignored.py")
        .exits(ERROR)
        .says("git ignores it");
    repo.failif("check --staged a.json")
        .exits(ERROR)
        .says("take no files");
}

#[test]
fn the_rules_of_a_file_are_those_that_a_change_to_it_could_break() {
    let repo = repo();
    for (path, ids) in [
        ("src/to/be/written.py", "S1 S6 S7"),
        ("b.json", "S2 S6 S7"),
        ("deploy", "S5 S6 S7"),
    ] {
        let listed = repo.failif("rules --for").args([path]).json().exits(PASS);
        assert_eq!(listed.list("/rules", "id").join(" "), ids);
    }
    repo.failif("rules --for app.py")
        .within("src")
        .exits(PASS)
        .says("FAIL IF text is run as code");
}

#[test]
fn a_rule_that_names_its_files_covers_no_other_new_one() {
    let repo = repo();
    repo.write(
        SPEC,
        "- **FAIL IF** `S1` a shell is run in `src/old.py`.\n\
         - **FAIL IF** `S2` a route under `src/` is open.\n\
         - **FAIL IF** `S3` `admin/users` needs no login.\n",
    );
    for (path, ids) in [
        ("src/old.py", "S1 S2 S3"),
        ("src/new.py", "S2 S3"),
        ("lib/new.py", "S3"),
    ] {
        let listed = repo.failif("rules --for").args([path]).json().exits(PASS);
        assert_eq!(listed.list("/rules", "id").join(" "), ids);
    }
}

#[test]
fn a_commit_that_removes_rules_says_so_and_is_checked_whole() {
    let repo = repo();
    let other = "docs/specs/security-more.md";
    let rule = "- **FAIL IF** `M1` a key is kept.\n  ```check\n  missing: '*.key'\n  ```\n";
    repo.write(other, rule).commit();
    repo.git(&["mv", other, "docs/specs/security-keys.md"]);
    staged(&repo).exits(FAIL).hides("removes");
    repo.git(&["reset", "-q", "--hard"]);
    repo.git(&["rm", "-q", other]);
    for flag in ["--staged", "--and-staged"] {
        repo.failif("check")
            .with(flag)
            .exits(FAIL)
            .says("src/old.py")
            .says("This commit removes 1 rule (M1)");
    }

    let repo = Repo::new();
    repo.git(&["rm", "-q", SPEC]);
    repo.write(CONFIG, "").write("SECURITY.md", rule).commit();
    staged(repo.write("SECURITY.md", "Write to us.\n"))
        .exits(PASS)
        .says("This commit removes 1 rule (M1)")
        .says("checked only the files in git's index");
    repo.failif("check")
        .exits(PASS)
        .says(" with nothing to check)");
}

/// The names of the tools, and the result of each call.
fn served(repo: &Repo, flags: &str, calls: &[(&str, Value)]) -> (Vec<String>, Vec<(bool, String)>) {
    let mut requests = json!({ "id": 0, "method": "tools/list" }).to_string() + "\n";
    for (name, arguments) in calls {
        let params = json!({ "name": name, "arguments": arguments });
        requests += &format!(
            "{}\n",
            json!({ "id": 1, "method": "tools/call", "params": params })
        );
    }
    repo.write("../requests", requests);
    let server = repo
        .failif("serve")
        .with(flags)
        .env("FAILIF_ALLOW_COMMANDS", "1");
    let stdout = server.by_shell(r#""$@" < ../requests"#).exits(PASS).stdout;
    let mut results = stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["result"].take());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let tools = results.next().unwrap();
    let names = tools["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| text(&tool["name"]));
    let replies = results.map(|it| (it["isError"] == false, text(&it["content"][0]["text"])));
    (names.collect(), replies.collect())
}

#[test]
fn a_coding_agent_gets_rules_and_checks_and_findings_only_if_they_are_shared() {
    let repo = repo();
    repo.write("../outside.py", "eval(text)\n");
    repo.failif("ledger add 'the owner is unchecked' --severity BLOCKER --path src/app.py")
        .exits(PASS);
    let expected = [
        (
            "rules",
            json!({ "paths": ["src/new.py"] }),
            true,
            "text is run as code",
        ),
        (
            "check",
            json!({ "paths": ["src/old.py"] }),
            true,
            "checked only src/old.py",
        ),
        (
            "check",
            json!({ "paths": null }),
            true,
            "FAIL: 2 rules failed",
        ),
        (
            "check",
            json!({ "paths": ["--allow-commands"] }),
            false,
            "cannot open",
        ),
        (
            "check",
            json!({ "paths": ["../outside.py"] }),
            false,
            "outside the repository",
        ),
        (
            "check",
            json!({ "path": "a.json" }),
            false,
            "unknown field `path`",
        ),
        ("findings", json!({}), false, "private"),
    ];
    let calls: Vec<_> = expected
        .iter()
        .map(|call| (call.0, call.1.clone()))
        .collect();
    let (tools, replies) = served(&repo, "", &calls);
    assert_eq!(tools, ["rules", "check"]);
    assert_eq!(replies.len(), expected.len());
    for ((accepted, text), call) in replies.iter().zip(&expected) {
        assert!(
            *accepted == call.2 && text.contains(call.3),
            "{call:?}: {text}"
        );
    }
    assert!(!repo.scratch.join("ran").exists());

    let calls = [
        ("findings", json!({ "paths": ["src/app.py"] })),
        ("findings", json!({ "paths": ["a.json"] })),
    ];
    let (tools, replies) = served(&repo, "--share-findings", &calls);
    assert_eq!(tools, ["rules", "check", "findings"]);
    assert!(
        replies[0].1.contains("the owner is unchecked"),
        "{replies:?}"
    );
    assert_eq!(replies[1].1, "0 open findings");
}
