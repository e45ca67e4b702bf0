use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Anchor, Shape};

/// A file's name, its text, and two statements of one function. `¶` may be a line break, and `·`
/// may be white space or nothing.
const PROGRAMS: [(&str, &str, &str, &str); 9] = [
    (
        "a.py",
        "import os\n\n@app.get('/n')\ndef read(db,· note):\n    row·=·db.get(¶note)\n    os.system(¶'ls ' + row)\n",
        "db.get",
        "os.system",
    ),
    (
        "a.ts",
        "router.get('/n',¶ async (db,· note)· => {¶\n const row·=·db.get(¶note);\n exec(¶'ls ' + row);\n});\n",
        "db.get",
        "exec(",
    ),
    (
        "a.go",
        "package a\nfunc read(db DB,· note int) {\n row·:=·db.get(¶note)\n exec(¶row)\n}\n",
        "db.get",
        "exec(",
    ),
    (
        "a.rs",
        "#[get(\"/n\")]\nfn read(db: Db,¶ note: u8)¶ {\n let row·=·db.get(¶note);\n exec(¶row);\n}\n",
        "db.get",
        "exec(",
    ),
    (
        "A.java",
        "class A {¶ void read(Db db,¶ int note) {\n var row·=·db.get(¶note);\n exec(¶row);\n} }\n",
        "db.get",
        "exec(",
    ),
    (
        "A.cs",
        "class A {¶ void read(Db db,¶ int note) {\n var row·=·db.get(¶note);\n exec(¶row);\n} }\n",
        "db.get",
        "exec(",
    ),
    (
        "a.rb",
        "def read(db,· note)\n row·=·db.get(¶note)\n exec(¶row)\nend\n",
        "db.get",
        "exec(",
    ),
    (
        "a.php",
        "<?php\nfunction read($db,¶ $note) {\n $row·=·$db->get(¶$note);\n exec(¶$row);\n}\n",
        "$db->get",
        "exec(",
    ),
    (
        "a.c",
        "void read(int db,¶ int note) {\n int row·=·get(¶db, note);\n exec(¶row);\n}\n",
        "get(",
        "exec(",
    ),
];

fn plain(program: &str) -> String {
    program.replace(['¶', '·'], "")
}

fn anchor(path: &str, text: &str, quote: &str) -> Anchor {
    let at = text.rfind(quote).unwrap();
    let line = text[..at].matches('\n').count() + 1;
    Shape::of(path, text.to_owned())
        .anchor(line, quote)
        .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn layout_and_comments_change_no_anchor(
        (path, program, quote, _) in proptest::sample::select(&PROGRAMS[..]),
        choices in proptest::collection::vec(any::<bool>(), 40),
    ) {
        let comment = if path.ends_with("py") || path.ends_with("rb") { "#" } else { "//" };
        let mut choices = choices.into_iter().cycle();
        let mut text = String::new();
        for letter in program.chars() {
            match (letter, choices.next() == Some(true)) {
                ('¶', true) => text += "\n      ",
                ('·', true) => text += "  ",
                ('¶' | '·', false) => {}
                ('\n', true) => text += &format!(" {comment} a remark\n\n"),
                _ => text.push(letter),
            }
        }
        let before = anchor(path, &plain(program), quote);
        let after = anchor(path, &text.replace('\'', "\""), quote);
        prop_assert_eq!(Anchor { line: before.line, ..after }, before);
    }
}

#[test]
fn two_statements_of_a_function_differ_and_an_edit_to_one_keeps_the_other() {
    for (path, program, first, second) in PROGRAMS {
        let text = plain(program);
        let before = anchor(path, &text, first);
        let other = anchor(path, &text, second);
        assert!(before.is_beside(&other) && !before.is_at(&other), "{path}");
        let after = anchor(path, &text.replace(second, "other("), first);
        assert!(after.is_at(&before) && after.body != before.body, "{path}");
    }
}

#[test]
fn any_part_of_a_statement_means_the_whole() {
    for (path, program, first, _) in PROGRAMS {
        let text = plain(program);
        let line = text
            .lines()
            .find(|line| line.contains("row") && line.contains(first));
        let whole = anchor(path, &text, line.unwrap().trim());
        assert_eq!(anchor(path, &text, first), whole, "{path}");
    }
}

#[test]
fn renaming_a_function_or_its_parameter_keeps_its_body() {
    for (path, program, first, _) in PROGRAMS {
        let text = plain(program);
        let before = anchor(path, &text, first);
        let renamed = text.replace("note", "wanted").replace("read(", "fetch(");
        let found = Shape::of(path, renamed).find_renamed(&before, |_| true);
        assert_eq!(found.map(|found| found.line), Some(before.line), "{path}");
    }
}

#[test]
fn a_real_change_is_a_change_of_the_body() {
    let text =
        "def read(a, b):\n    if (a or b) and ok:\n        check(a)\n    return md5('x y', a)\n";
    let before = anchor("a.py", text, "def read");
    for (old, new) in [
        ("md5", "sha256"),
        ("check(a)", "check(b)"),
        ("(a or b)", "a or b"),
        ("    return", "        return"),
        ("x y", "x  y"),
        ("'x y'", "f'x y'"),
    ] {
        let after = anchor("a.py", &text.replace(old, new), "def read");
        assert_ne!(after.body, before.body, "{new}");
    }
    let documented = text.replacen(":\n", ":\n    \"\"\"Reads.\"\"\"\n", 1);
    assert_eq!(anchor("a.py", &documented, "def read"), before);
}

#[test]
fn the_same_line_in_two_handlers_or_twice_in_one_is_two_places() {
    let handler = |route: &str, body: &str| format!("app.get('{route}', (q) => {{\n{body}}});\n");
    let once = handler("/a", "  run(q);\n");
    let first = anchor("a.js", &once, "run(q)");
    let beside = once.clone() + &handler("/b", "  run(q);\n");
    assert!(!anchor("a.js", &beside, "run(q)").is_at(&first));
    assert_eq!(Shape::of("a.js", beside).find(&first), Some(first.clone()));
    let twice = handler("/a", "  run(q);\n  run(q);\n");
    assert_eq!(Shape::of("a.js", twice).find(&first), None);
}

#[test]
fn each_row_of_a_table_and_each_setting_is_a_place() {
    let routes = "urls = [\n    path('a/', views.a, name='a'),\n    path('b/', views.b, name='b'),\n    path('c/', views.c, name='c'),\n]\n";
    assert!(!anchor("a.py", routes, "path('a/'").is_at(&anchor("a.py", routes, "path('b/'")));
    let settings = "DEBUG = False\nSECURE = False\n";
    assert!(!anchor("a.py", settings, "DEBUG").resembles(&anchor("a.py", settings, "SECURE")));
}

#[test]
fn a_file_without_a_grammar_is_divided_by_its_indentation() {
    let text = "jobs:\n  test:\n    run: make\n  ship:\n    run: make\n    if: always()\n";
    let before = anchor("a.yml", text, "run: make");
    let relaid = text
        .replace("  ", "    ")
        .replace("always()", "always() # why\n# note");
    assert_eq!(anchor("a.yml", &relaid, "run: make"), before);
    let elsewhere = text.replacen("make", "other", 1);
    assert_eq!(anchor("a.yml", &elsewhere, "run: make"), before);
    let beside = anchor("a.yml", &text.replace("always", "success"), "run: make");
    assert!(beside.is_at(&before) && beside.body != before.body);
}

#[test]
fn a_quote_of_a_comment_is_a_place_unless_it_goes_on_to_code() {
    let text = "def read():\n    # the password is hunter2\n    run()\n";
    let code = anchor("a.py", text, "run()");
    assert!(!anchor("a.py", text, "the password").is_beside(&code));
    assert!(anchor("a.py", text, "hunter2\n    run()").is_at(&code));
    assert_eq!(Shape::of("a.py", String::new()).anchor(1, ""), None);
}

#[test]
fn a_mark_that_changes_the_meaning_changes_the_body() {
    for (path, text, old, new) in [
        ("a.py", "def run(a):\n    return a in ('ls',)\n", ",)", ")"),
        (
            "a.js",
            "function run(a) {\n  if (!a) return;\n  go();\n}\n",
            "a) return",
            "a); return",
        ),
        ("a.sh", "run -c 'echo $1'\n", "'", "\""),
    ] {
        let after = anchor(path, &text.replace(old, new), "run");
        assert_ne!(after.body, anchor(path, text, "run").body, "{path}");
    }
}

#[test]
fn a_place_takes_values_only_from_the_statements_that_set_its_names() {
    for (path, text) in [
        ("a.py", "a = 'ls'\nb = a\nc = 'id'\ndef go():\n    run(b)\n"),
        (
            "a.php",
            "<?php\n$a = 'ls';\n$b = $a;\n$c = 'id';\nrun($b);\n",
        ),
        (
            "a.ts",
            "const a: string = 'ls';\nlet b = a;\nlet c = 'id';\nfunction go() {\n  run(b);\n}\n",
        ),
        ("a.sh", "a=ls\nb=$a\nc=id\n\nrun $b\n"),
    ] {
        let values = |text: String| anchor(path, &text, "run").values;
        assert_ne!(
            values(text.replace("ls", "sh")),
            values(text.into()),
            "{path}"
        );
        assert_eq!(
            values(text.replace("id", "sh")),
            values(text.into()),
            "{path}"
        );
    }
}

#[test]
fn a_function_that_another_defines_is_a_definition_and_a_callback_is_not() {
    let text = "function routes() {\n  let limit = 1;\n  exp.a = function () {\n    each(x => {\n      run(x);\n    });\n  };\n  \
                exp.b = function () {\n    other();\n  };\n}\n";
    let before = anchor("a.js", text, "run(");
    assert!(anchor("a.js", text, "exp.a").is_first());
    assert!(anchor("a.js", text, "exp.a").is_beside(&before));
    assert_eq!(
        anchor("a.js", &text.replace("other", "more"), "run("),
        before
    );
    assert_ne!(
        anchor("a.js", &text.replace('1', "2"), "run(").values,
        before.values
    );
}
