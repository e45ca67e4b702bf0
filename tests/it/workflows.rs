//! The baseline's model of workflows and actions.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::{CONFIG, ERROR, FAIL, FORMATS, INCONCLUSIVE, Outcome, PASS, Repo};

const WORKFLOW: &str = ".github/workflows/a.yml";

/// Each reported place, as `PATH:LINE FAIL RULE` or `PATH:LINE WARN RULE`.
fn reported(outcome: &Outcome) -> BTreeSet<String> {
    let report = outcome.json();
    let place = |at: &serde_json::Value, result: &str, rule: &serde_json::Value| {
        let path = at["path"].as_str().unwrap();
        format!("{path}:{} {result} {}", at["line"], rule.as_str().unwrap())
    };
    let mut places = BTreeSet::new();
    for rule in report["rules"].as_array().unwrap() {
        let evidence = rule["evidence"].as_array().unwrap();
        places.extend(evidence.iter().map(|at| place(at, "FAIL", &rule["id"])));
    }
    let findings = report["findings"].as_array().unwrap();
    places.extend(findings.iter().map(|at| place(at, "WARN", &at["rule"])));
    places
}

#[test]
fn exactly_the_marked_lines_are_reported_however_the_files_were_saved() {
    let marker = Regex::new(r"# (BELOW )?((?:FAIL|WARN) BASE\d+)$").unwrap();
    let files = include_str!("../cases/workflows.txt")
        .replace("PIN", &"a".repeat(40))
        .replace("DIGEST", &"b".repeat(64));
    for (start, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let repo = Repo::bare();
        repo.git(&[
            "config",
            "remote.origin.url",
            "https://github.com/acme/notes",
        ]);
        let mut marked = BTreeSet::new();
        for file in files.split("\n--- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            repo.write(path, format!("{start}{}", text.replace('\n', line_end)));
            for (number, line) in (1..).zip(text.lines()) {
                if let Some(found) = marker.captures(line) {
                    let number = number + usize::from(found.get(1).is_some());
                    marked.insert(format!("{path}:{number} {}", &found[2]));
                }
            }
        }
        let outcome = repo.failif("check").json().exits(FAIL);
        let reported = reported(&outcome);
        let missed: Vec<_> = marked.difference(&reported).collect();
        let wrong: Vec<_> = reported.difference(&marked).collect();
        assert!(
            missed.is_empty() && wrong.is_empty(),
            "missed {missed:#?}, wrong {wrong:#?}"
        );
        assert_eq!(outcome.list("/doubts", "message"), [""; 0]);
    }
}

#[test]
fn a_file_that_github_may_run_and_that_is_not_understood_is_a_doubt() {
    let step = |step: &str| {
        format!("on: issues\npermissions: {{}}\njobs:\n  a:\n    steps:\n      - {step}\n")
    };
    let broken = "runs:\n  using: composite\n  steps: [\n";
    let huge = format!("{}#{}\n", step("run: make"), " ".repeat(1 << 20));
    for (path, text, workflow, says) in [
        ("action.yml", broken, step("run: make"), "action.yml:"),
        (
            "tests/a/action.yml",
            broken,
            step("uses: ./tests/a"),
            "tests/a/action.yml:",
        ),
        (
            "a.txt",
            "",
            step("run: echo ${{ github.event.issue.title + 1 }}"),
            "a.yml:6 has an expression",
        ),
        ("a.txt", "", huge, "the limit of 1 MiB"),
    ] {
        let repo = Repo::bare();
        repo.write(path, text).write(WORKFLOW, workflow);
        repo.failif("check").json().exits(INCONCLUSIVE).says(says);
    }
}

#[test]
fn actions_that_call_each_other_many_times_meet_a_limit() {
    let repo = Repo::bare();
    for level in 0..12 {
        let step = format!(
            "    - {{ uses: ./a{}, name: {} }}\n",
            level + 1,
            "x".repeat(5000)
        );
        let action = format!("runs:\n  using: composite\n  steps:\n{}", step.repeat(10));
        repo.write(format!("a{level}/action.yml"), action);
    }
    repo.failif("check")
        .json()
        .exits(INCONCLUSIVE)
        .says("the limit of work");
}

#[test]
fn no_length_or_depth_of_a_script_hides_what_it_sets() {
    let long = "if (a) a = { a, b: a.b }; ".repeat(5_000);
    let deep = format!("{}a{}", "[".repeat(20_000), "]".repeat(20_000));
    let doubling = |level| {
        format!(
            "function f{level}(a) {{ f{0}(a); return f{0}(a) }}",
            level + 1
        )
    };
    let calls: String = (0..40).map(doubling).collect();
    for (code, value) in [(&*long, "a"), ("", &*deep), (&*calls, "f0(a)")] {
        let script = format!("let a = context.payload.issue.title; {code} return {value}");
        let steps = format!(
            "      - id: a\n        uses: actions/github-script@{}\n        with:\n          script: |\n            {script}\n",
            "a".repeat(40)
        );
        let used = "      - run: echo ${{ steps.a.outputs.result }}\n";
        let repo = Repo::bare();
        let opening = "on: issues\npermissions: {}\njobs:\n  a:\n    steps:\n";
        repo.write(WORKFLOW, [opening, &steps, used].concat());
        repo.failif("check").exits(FAIL).says("BASE1");
    }
}

#[test]
fn a_containers_password_is_shown_nowhere() {
    let repo = Repo::bare();
    let container = "{ image: build, credentials: { username: me, password: open-sesame } }";
    repo.write(WORKFLOW, format!("on: push\njobs:\n  a: {{ container: {container}, steps: [{{ run: 'login -p open-sesame ${{{{ github.ref }}}}' }}] }}\n"));
    for format in FORMATS {
        let outcome = repo.failif("check --format").with(format).exits(FAIL);
        outcome.says("BASE16").hides("open-sesame");
    }
}

#[test]
fn a_written_rule_can_search_every_script() {
    let check = |rest: &str| {
        Repo::with_check(&format!(
            "files: .github/workflows/a.yml\nworkflows: {rest}"
        ))
    };
    let repo = check("scripts\nforbid: '\\bsudo\\b'");
    let workflow =
        "on: push\nname: sudo\njobs:\n  a:\n    steps:\n      - parallel:\n          - run: make\n";
    repo.write(WORKFLOW, workflow).failif("check").exits(PASS);
    repo.write(WORKFLOW, workflow.replace("make", "sudo make"));
    repo.failif("check").exits(FAIL).says("a.yml:7");
    check("scripts")
        .failif("check")
        .exits(ERROR)
        .says("each needs the other");
    check("fork-checkuot")
        .failif("check")
        .exits(ERROR)
        .says("fork-checkout");
}

#[test]
fn a_waiver_that_quotes_a_line_of_a_script_covers_only_that_line() {
    let repo = Repo::bare();
    let line = "echo ${{ github.head_ref }}";
    let expires = crate::support::in_days(5);
    let waiver = format!(
        "{{ rule: BASE1, paths: [{WORKFLOW}], match: '{line}', reason: later, expires: {expires} }}"
    );
    repo.write(CONFIG, format!("baseline: true\nwaivers: [{waiver}]\n"));
    let workflow = format!(
        "on: push\njobs:\n  a:\n    steps:\n      - run: |\n          make\n          {line}\n"
    );
    repo.write(WORKFLOW, &workflow).failif("check").exits(PASS);
    repo.write(
        WORKFLOW,
        workflow.replace("make", "make ${{ github.head_ref }}"),
    );
    repo.failif("check").exits(FAIL);
}

#[test]
fn the_printed_waiver_ends_when_the_text_comes_from_elsewhere() {
    let repo = Repo::bare();
    let workflow = "on: issues\nenv:\n  T: ${{ github.head_ref }}\njobs:\n  a:\n    steps:\n      - run: echo ${{ env.T }}\n";
    let failed = repo.write(WORKFLOW, workflow).failif("check").exits(FAIL);
    let printed = Regex::new(r"echo \$\{\{ env.T \}\} \[whole:\w+\]").unwrap();
    let name = printed.find(&failed.stdout).unwrap().as_str();
    let expires = crate::support::in_days(5);
    let waiver = format!(
        "{{ rule: BASE1, paths: [{WORKFLOW}], match: '{name}', reason: later, expires: {expires} }}"
    );
    repo.write(CONFIG, format!("baseline: true\nwaivers: [{waiver}]\n"));
    repo.failif("check").exits(PASS);
    repo.write(WORKFLOW, workflow.replace("head_ref", "event.issue.body"));
    repo.failif("check").exits(FAIL);
}

#[test]
fn a_workflow_that_does_not_parse_is_one_doubt_with_one_waiver() {
    let repo = Repo::bare();
    repo.write(WORKFLOW, "on: push\njobs: [\n");
    let outcome = repo.failif("check").json().exits(INCONCLUSIVE);
    let keys = outcome.list("/doubts", "key");
    assert_eq!(keys.len(), 1, "{outcome}");
    let expires = crate::support::in_days(5);
    let waiver = format!(
        "{{ doubt: '{}', reason: later, expires: {expires} }}",
        keys[0]
    );
    repo.write(CONFIG, format!("baseline: true\nwaivers: [{waiver}]\n"));
    repo.failif("check").exits(PASS);
    repo.write(WORKFLOW, "on: issues\njobs: [\n");
    repo.failif("check").exits(INCONCLUSIVE);
}
