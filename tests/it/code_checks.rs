//! `forbid_code` and `require_code`.

use crate::support::{ERROR, FAIL, INCONCLUSIVE, Outcome, PASS, Repo, SPEC};

/// The first rule's status, and then the places that it cites.
fn first_rule(outcome: &Outcome) -> Vec<String> {
    let mut said = vec![outcome.list("/rules", "status").remove(0)];
    if said[0] == "FAIL" {
        said.extend(outcome.list("/rules/0/evidence", "path line"));
    }
    said
}

#[test]
fn forbidden_code_is_found_in_every_language_and_never_in_a_comment_or_a_string() {
    let repo = Repo::with_check(
        "- files: [lib/*, '!lib/*.sh', '!lib/script']\n  forbid_code: launch($A)\n\
         - files: [lib/*.sh, lib/script]\n  forbid_code: launch $A",
    );
    // Each opens on its first line, and has room for a statement on its second.
    let programs = [
        ("a.c", "void f() { /* launch(a) */ g(\"launch(a)\");", "}"),
        ("a.cpp", "void f() { // launch(a)", "}"),
        ("a.cs", "class A { void F() { // launch(a)", "} }"),
        ("a.go", "package a; func f() { // launch(a)", "}"),
        ("a.java", "class A { void f() { // launch(a)", "} }"),
        ("a.js", "g('launch(a)');", ""),
        ("a.php", "<p>Don't launch(a)</p><?php", "?><p>"),
        ("a.py", "g('launch(a)') # launch(a)", ""),
        ("a.rb", "# launch(a)", ""),
        ("a.rs", "fn f() { relaunch(a); // launch(a)", "}"),
        ("a.ts", "let a: T = `launch(a)`;", ""),
        ("a.tsx", "let a = <p>launch(a)</p>;", ""),
    ];
    let write = |statement: &str, command: &str| {
        for (name, opening, closing) in programs {
            repo.write(
                format!("lib/{name}"),
                format!("{opening}\n{statement}\n{closing}\n"),
            );
        }
        repo.write("lib/a.sh", format!("echo 'launch a'\n{command}\n"));
        repo.write("lib/script", format!("#!/usr/bin/env bash\n{command}\n"));
    };
    repo.write("lib/py.typed", "");
    write("", "");
    repo.failif("check").exits(PASS);

    write("launch(\n  a);", "launch \\\n  \"$a\"");
    let mut cited = first_rule(&repo.failif("check").json().exits(FAIL)).split_off(1);
    cited.sort();
    let names = programs
        .iter()
        .map(|(name, ..)| *name)
        .chain(["a.sh", "script"]);
    let mut expected: Vec<_> = names.map(|name| format!("lib/{name} 2")).collect();
    expected.sort();
    assert_eq!(cited, expected);
}

#[test]
fn code_is_found_however_its_file_was_saved() {
    let repo = Repo::with_check("files: lib/*.py\nforbid_code: os.popen($$$)");
    let text = "\u{feff}import os\r\nos.popen(\r\n  line)\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    repo.write("lib/a.py", text).write("lib/b.py", utf16);
    let outcome = repo.failif("check").json().exits(FAIL);
    assert_eq!(first_rule(&outcome), ["FAIL", "lib/a.py 2", "lib/b.py 2"]);
}

#[test]
fn required_code_does_not_count_in_a_comment() {
    let repo = Repo::with_check("files: lib/*.py\nrequire_code: authorize($$$)");
    repo.write("lib/a.py", "authorize(user)\nbroken(authorize\n");
    repo.failif("check").exits(PASS);
    repo.write("lib/b.py", "# authorize(user)\n")
        .write("lib/c.py", "");
    let outcome = repo.failif("check").json().exits(FAIL);
    assert_eq!(first_rule(&outcome), ["FAIL", "lib/b.py 1", "lib/c.py 1"]);
}

#[test]
fn a_syntax_error_is_a_doubt_only_where_it_could_hide_a_match() {
    let repo = Repo::with_check(
        "- { files: lib/*, forbid_code: os.popen($A) }\n\
         - { files: [src/*.py, lib/*.go], forbid_code: '[$A for $A in $A]' }",
    );
    let deep = format!(
        "os.path\npopen = {}1{}\n",
        "[".repeat(3000),
        "]".repeat(3000)
    );
    let hiding = [
        (
            "a.py",
            "x = 1\nos.popen(a b c d\n",
            "lib/a.py:2 does not parse",
        ),
        ("b.js", "os.popen(\n  a, b,,\n  @ c);\n", "lib/b.js:"),
        ("c.rb", "a = \"\nos.popen(a)\nb = \"x\"\n", "lib/c.rb:"),
        ("d.py", &deep, "lib/d.py is too deeply nested"),
        ("e.zig", "const a = 1;\n", "no grammar for lib/e.zig"),
        ("f.go", "package f\n", "the pattern does not suit lib/f.go"),
    ];
    let harmless = [
        ("g.py", "def f(:\n    pass\n"),
        (
            "h.py",
            "popen = os.name\n\ndef f():\n    a = 1\n    b = = 2\n    return a\n",
        ),
        (
            "i.c",
            "API int WEAK\nf(void)\n{\n  int a;\n  os.popen = 1;\n}\n",
        ),
        ("j.ts", "function f() {\n  os.popen();\n  let a = @@;\n}\n"),
    ];
    for (name, text) in harmless {
        repo.write(format!("lib/{name}"), text);
    }
    repo.failif("check").exits(PASS);
    for (name, text, _) in hiding {
        repo.write(format!("lib/{name}"), text);
    }
    let outcome = repo.failif("check").json().exits(INCONCLUSIVE);
    for (_, _, cause) in hiding {
        outcome.says(cause);
    }
    repo.write("lib/g.py", "os.popen(a)\ndef f(:\n");
    repo.failif("check").exits(FAIL).says("lib/g.py:1");
}

#[test]
fn a_pattern_that_cannot_be_used_is_an_error_at_its_line() {
    let table = [
        ("forbid_code: 'eval($A'", "does not parse"),
        (r"require_code: 'eval\(.*\)'", "does not parse"),
        ("forbid_code: 'fn $F() { $$$ }'", "for .py files"),
        (
            "forbid_code: { kind: call, has: { pattern: 'a(b c' } }",
            "`a(b c`",
        ),
        ("forbid_code: { kind: no_such_kind }", "no_such_kind"),
        ("forbid_code: { patern: a }", "patern"),
        (
            "forbid_code: { rule: { pattern: a }, constraint: {} }",
            "`constraint`",
        ),
        ("forbid_code: [a, b]", "where text belongs"),
        ("secret: true\n  forbid_code: a", "does not go with"),
    ];
    let checks = table.map(|(check, _)| format!("- files: src/**\n  {check}\n"));
    let repo = Repo::with_check(&checks.concat());
    let outcome = repo.failif("check").exits(ERROR);
    for (index, (_, cause)) in table.iter().enumerate() {
        outcome
            .says(cause)
            .says(&format!("{SPEC}:{}", 6 + 2 * index));
    }
}

#[test]
fn product_only_leaves_out_what_does_not_ship() {
    let repo = Repo::with_check("files: '**/*.py'\nforbid_code: eval($A)\nproduct_only: true");
    let large = format!(
        "# Code generated by a tool. DO NOT EDIT.\neval(a)\n{}",
        "a = 1\n".repeat(2000)
    );
    repo.write("lib/large.py", large);
    for path in [
        "tests/a.py",
        "lib/test_a.py",
        "examples/a.py",
        "vendor/a/a.py",
    ] {
        repo.write(path, "eval(a)\n");
    }
    repo.failif("check").exits(PASS);
    repo.write(
        "lib/small.py",
        "# Code generated by a tool. DO NOT EDIT.\neval(a)\n",
    );
    let outcome = repo.failif("check").json().exits(FAIL);
    assert_eq!(first_rule(&outcome), ["FAIL", "lib/small.py 2"]);
}

#[test]
fn a_gap_may_be_empty_and_a_string_may_have_either_quote() {
    let repo =
        Repo::with_check("files: lib/*\nforbid_code: run($$$, shell=True, $$$, mode=\"w\", $$$)");
    let calls = "run(c, shell=True, mode='w')\nrun(c, shell=True, a=1, mode=\"w\", b=2)\nrun(c, shell=True, mode='r')\n";
    let checked = repo
        .write("lib/a.py", calls)
        .failif("check")
        .json()
        .exits(FAIL);
    assert_eq!(first_rule(&checked), ["FAIL", "lib/a.py 1", "lib/a.py 2"]);
}

#[test]
fn an_error_in_a_spec_does_not_print_a_token() {
    let token = format!("ghp_{}", "R8mQ2vXw7LpT4nZc9KdY3hBf6JsA1gUe5WoV");
    let repo = Repo::with_check(&format!(
        "{{ files: src/**, forbid_code: f($A), examples: {{ passes: ['f(\"{token}\")'] }} }}"
    ));
    repo.failif("check").exits(ERROR).hides(&token);
}
