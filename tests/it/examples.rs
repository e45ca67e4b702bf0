//! A check that can fail: its examples, and the slips that `lint` catches.

use crate::support::{ERROR, FAIL, INCONCLUSIVE, PASS, Repo, SPEC};

/// A check, a text that it fails, and one that it passes.
const CHECKS: [(&str, &str, &str); 7] = [
    (
        r"files: src/**, forbid: '\beval\('",
        "eval(a)",
        "medieval(a)",
    ),
    ("files: src/**, require: import", "a = 1", "import a"),
    (
        "files: src/**, forbid_code: eval($A)",
        "eval(a)",
        "# eval(a)",
    ),
    (
        "files: '**/*.{py,js}', require_code: 'import $A'",
        "a = 1",
        "import a",
    ),
    (
        "files: '*.php', forbid_code: eval($A)",
        "eval($a);",
        "echo 'eval($a)';",
    ),
    (
        "files: '*.toml', query: $.debug, equals: false",
        "debug = true",
        "debug = false",
    ),
    (
        "files: gone/**, forbid_code: 'defer $A'",
        "defer f()",
        "f()",
    ),
];

fn with_examples(check: &str, fails: &str, passes: &str) -> String {
    format!(
        "- {{ {check}, optional: true, examples: {{ fails: [\"{fails}\"], passes: [\"{passes}\"] }} }}\n"
    )
}

#[test]
fn an_example_that_does_not_behave_as_stated_is_an_error_at_its_line() {
    let honest = CHECKS.map(|(check, fails, passes)| with_examples(check, fails, passes));
    Repo::with_check(&honest.concat())
        .failif("check")
        .exits(PASS);

    let swapped = CHECKS.map(|(check, fails, passes)| with_examples(check, passes, fails));
    let repo = Repo::with_check(&swapped.concat());
    let outcome = repo.failif("rules").exits(ERROR);
    for line in 5..5 + CHECKS.len() {
        assert_eq!(
            outcome.stderr.matches(&format!("{SPEC}:{line}:")).count(),
            2,
            "{outcome}"
        );
    }
    outcome
        .says("the check passes this example")
        .says("the check fails this example");
}

#[test]
fn an_example_that_cannot_be_tried_is_an_error() {
    let repo = Repo::with_check(
        "- { files: '*.json', query: $.a, absent: true, examples: { passes: ['{'] } }\n\
         - { files: src/**, forbid: a, examples: { fail: [a] } }\n\
         - { files: src/**, forbid: a, examples: { fails: [{ a: 1 }] } }\n\
         - { missing: a, examples: { fails: [a] } }",
    );
    repo.failif("check")
        .exits(ERROR)
        .says("cannot decide this example")
        .says("has no key `fail`")
        .says("this example is not text")
        .says("`examples` does not go with `missing`");
}

#[test]
fn lint_warns_of_each_usual_slip_and_of_nothing_that_is_meant() {
    let lint = |checks: &[&str]| {
        let items: String = checks
            .iter()
            .map(|check| format!("- {{ {check} }}\n"))
            .collect();
        let repo = Repo::with_check(&items);
        repo.write("conf/a.yml", "server:\n  debug: true\n  root: yes\n");
        repo.failif("lint").exits(PASS)
    };
    let slips = [
        (r"files: src/**, forbid: '/eval\(/i'", "the slashes"),
        (r"files: src/**, forbid: '/eval\(/'", "the slashes"),
        (r"files: src/**, forbid: '\\beval\\b'", "is a backslash"),
        (r"files: src/**, forbid: 'eval\|exec'", "is a bar"),
        ("missing: 'keys/*.pem, keys/*.key'", "is one glob"),
        (
            "files: conf/*, query: $.sever.debug, absent: true",
            "did you mean `server`?",
        ),
        (
            "files: conf/*, query: $.debug.level, absent: true",
            "`debug` at its top",
        ),
        (
            "files: conf/*, query: '$[?@.root == true]', absent: true",
            "conf/a.yml:3 has `yes`",
        ),
    ];
    let outcome = lint(&slips.map(|(check, _)| check));
    for (line, (_, warning)) in (5..).zip(slips) {
        outcome.says(warning).says(&format!("{SPEC}:{line}:"));
    }
    lint(&[
        "files: src/**, forbid: /tmp/",
        r"files: src/**, forbid: 'curl.*\|\s*sh'",
        r"files: src/**, forbid: 'C:\\Windows\b'",
        r"files: src/**, forbid: 'a\|b', examples: { fails: ['a|b'] }",
        "missing: 'keys/*.{pem,key}'",
        "files: conf/*, query: $.server.trace, absent: true",
        "files: conf/*, query: $.plugins, absent: true",
    ])
    .hides("warning:");
}

#[test]
fn a_bare_yes_does_not_slip_past_a_comparison_with_true() {
    let check = |query: &str, value: &str, status: i32| {
        let repo = Repo::with_check(&format!("files: k8s/*\nquery: {query}\nabsent: true"));
        repo.write(
            "k8s/pod.yml",
            format!("pod:\n  tty: on\n  privileged: {value}\n"),
        );
        repo.failif("check").exits(status)
    };
    let query = "$[?@.privileged == true]";
    check(query, "yes", INCONCLUSIVE).says("k8s/pod.yml:3 has `yes`");
    check(query, "true", FAIL);
    check(query, "no", PASS);
    check(query, "'yes'", PASS);
}
