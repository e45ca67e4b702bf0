//! `rules compile`: a check is offered only once code has tried it, as a diff that applies.

use serde_json::{Value, json};

use crate::support::canary::merged;
use crate::support::embargo::APP;
use crate::support::{ERROR, INCONCLUSIVE, Outcome, PASS, Repo, SPEC};

const CHECK: &str = "files: src/**/*.py\nforbid: 'md5|execute\\(f'\n";

/// It covers both clauses of S2.
fn proposal(changes: Value) -> Value {
    let edits = json!([
        { "path": APP, "find": "hashlib.scrypt", "replace": "hashlib.md5", "why": "a weak hash", "clause": "b" },
        { "path": "src/find.py", "replace": "db.execute(f'{text}')\n", "why": "a built query", "clause": "a" },
    ]);
    merged(
        json!({ "check": CHECK, "whole": true, "reason": "both are patterns", "edits": edits }),
        changes,
    )
}

fn with_edit(edit: Value) -> Value {
    let first = proposal(json!({}))["edits"][0].clone();
    proposal(
        json!({ "edits": [first, merged(json!({ "replace": "md5\n", "why": "weak" }), edit)] }),
    )
}

/// The engine makes these proposals for each rule that it is asked about.
fn compile(repo: &Repo, options: &str, proposals: &[Value]) -> Outcome {
    let script = "
        read()
        for proposal in json.loads((SCRATCH / 'proposals.json').read_text()):
            note('replies', tool('propose_check', **proposal))
        tool('finish', covered='no pattern decides it')";
    repo.write("../proposals.json", json!(proposals).to_string());
    repo.with_engine("rules compile", script)
        .with(options)
        .exits(PASS)
}

#[track_caller]
fn accept(repo: &Repo, offered: &Outcome) {
    assert!(
        offered.stdout.contains("```check"),
        "{:?}\n{offered}",
        repo.notes_so_far("replies")
    );
    repo.write("../checks.diff", &offered.stdout)
        .git(&["apply", "../checks.diff"]);
    repo.commit().failif("lint").exits(PASS);
    repo.failif("check").exits(PASS);
}

fn asked_of_agents(repo: &Repo) -> String {
    repo.failif("plan")
        .json()
        .exits(PASS)
        .list("/units", "rules")
        .remove(0)
}

#[test]
fn a_tried_check_is_offered_as_a_diff_and_catches_its_own_seeds() {
    let repo = Repo::new();
    let offered = compile(&repo, "--rule S2", &[proposal(json!({}))]);
    offered
        .says("S2  whole")
        .says("1 check for 1 prose rule")
        .says("examples:")
        .says(r#"- "hashlib.md5""#)
        .says(r#"- "hashlib.scrypt""#)
        .hides("judge");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    accept(&repo, &offered);
    assert_eq!(asked_of_agents(&repo), r#"["S1"]"#);
    assert_eq!(
        repo.canary("").exits(PASS).outcomes(),
        ["compiled-s2-1 caught", "compiled-s2-2 caught"]
    );
}

#[test]
fn a_check_that_does_not_hold_up_is_never_offered() {
    let repo = Repo::new();
    let check = |text: &str| proposal(json!({ "check": text }));
    let (proposals, reasons): (Vec<_>, Vec<_>) = [
        (
            check("files: src/*.py\nforbid: 'md5|execute'"),
            "does not pass on today's tree",
        ),
        (
            check("files: lib/*.py\nforbid: md5"),
            "does not pass on today's tree",
        ),
        (
            check("files: src/*.py\nforbid: md5"),
            "does not fail in src/find.py after edit 2",
        ),
        (check("files: src/*.py\nforbid: '('"), "line 2 of the check"),
        (check("github: rulesets"), "use only forbid"),
        (
            check(&format!("{CHECK}severity: WARNING")),
            "use only forbid",
        ),
        (check(&format!("{CHECK}```")), "no fence"),
        // These would fail as soon as the diff was applied.
        (
            check("files: ['**', '!docs/**']\nforbid: 'md5|execute\\(f'"),
            "subtract canaries/",
        ),
        (
            check("files: ['**', '!canaries/**']\nforbid: 'md5|execute\\(f'"),
            "subtract docs/specs/security.md",
        ),
        (proposal(json!({ "edits": [] })), "from 2 to 8"),
        (with_edit(json!({ "path": "../out.py" })), "plain path"),
        (with_edit(json!({ "path": "canaries/a.py" })), "plain path"),
        (
            with_edit(json!({ "path": SPEC, "find": "Storage" })),
            "plain path",
        ),
        (
            with_edit(json!({ "path": APP, "find": "user" })),
            "exactly once",
        ),
        (
            with_edit(json!({ "path": APP, "find": "UPDATE" })),
            "within 3 lines",
        ),
    ]
    .into_iter()
    .unzip();
    let outcome = compile(&repo, "--rule S2 --write --format json", &proposals);
    let replies = repo.notes("replies");
    assert_eq!(replies.len(), reasons.len());
    for (reply, reason) in replies.iter().zip(reasons) {
        assert!(
            reply["error"]
                .as_str()
                .is_some_and(|error| error.contains(reason)),
            "{reply} lacks {reason:?}"
        );
    }
    assert_eq!(
        outcome.list("/rules", "id check reason"),
        ["S2 none no pattern decides it"]
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_check_of_part_of_a_rule_keeps_its_judge() {
    let one_clause = with_edit(json!({ "path": "src/hash.py", "clause": "b" }));
    let listed = "- files: src/*.py\n  forbid: md5\n- files: src/*.py\n  forbid: 'execute\\(f'";
    let flowing = "{ files: src/*.py, forbid: 'md5|execute\\(f' }";
    let partial = |check: &str| proposal(json!({ "whole": false, "check": check }));
    // A layout that `judge: true` cannot follow is sent back, and does not cost the earlier proposal.
    for proposals in [
        vec![one_clause],
        vec![partial(listed)],
        vec![partial(CHECK), partial(flowing)],
    ] {
        let repo = Repo::new();
        accept(
            &repo,
            compile(&repo, "--rule S2", &proposals)
                .says("S2  part")
                .says("judge: true"),
        );
        assert_eq!(asked_of_agents(&repo), r#"["S1","S2"]"#);
    }
}

#[test]
fn every_kind_of_check_of_files_can_be_compiled() {
    let repo = Repo::new();
    repo.write("settings.json", "{ \"hash\": true }\n").commit();
    let check = "- { files: src/app.py, require: scrypt }\n- missing: '**/*.pem'\n\
                 - { files: settings.json, query: $.hash, equals: true }";
    let edits = json!([
        { "path": APP, "find": "scrypt", "replace": "md5", "why": "weak" },
        { "path": "keys/a.pem", "replace": "text\n", "why": "a key" },
        { "path": "settings.json", "find": "true", "replace": "false", "why": "off" },
    ]);
    accept(
        &repo,
        &compile(
            &repo,
            "--rule S2",
            &[proposal(json!({ "check": check, "edits": edits }))],
        ),
    );
    assert_eq!(repo.canary("").exits(PASS).counts(), [3, 3, 0]);
}

#[test]
fn a_spec_keeps_its_line_ends_and_its_mark() {
    for spec in [
        "# Rules\r\n\r\n1. FAIL IF `S2` a hash is weak,\r\n   or a query is built.\r\n\r\nMore.\r\n",
        "\u{feff}- FAIL IF `S2` a hash is weak.",
        "**FAIL IF** a hash is weak.\n\n## More\n",
    ] {
        let repo = Repo::new();
        repo.write(SPEC, spec).commit();
        accept(&repo, &compile(&repo, "", &[proposal(json!({}))]));
        let applied = repo.read(SPEC);
        assert_eq!(
            applied.matches("\r\n").count() == applied.matches('\n').count(),
            spec.contains('\r')
        );
        assert_eq!(
            applied.starts_with('\u{feff}'),
            spec.starts_with('\u{feff}')
        );
        repo.git(&["reset", "-q", "--hard", "HEAD^"]);
        assert_eq!(compile(&repo, "--write", &[proposal(json!({}))]).stdout, "");
        assert_eq!(repo.read(SPEC), applied);
    }
}

#[test]
fn edits_that_clash_with_another_rules_are_not_kept_as_seeds() {
    let repo = Repo::new();
    accept(
        &repo,
        compile(&repo, "", &[proposal(json!({}))])
            .says("2 checks for 2 prose rules. 2 edits clashed"),
    );
    repo.failif("canary seed --out ../copy")
        .exits(PASS)
        .says("Planted 2 seeds");
}

#[test]
fn the_diff_applies_where_the_root_is_below_the_top_level() {
    let repo = Repo::new();
    std::fs::create_dir(repo.root.join("app")).unwrap();
    repo.git(&["mv", ".github", "docs", "src", "app"]);
    let offered = compile(repo.commit(), "app --rule S2", &[proposal(json!({}))]);
    repo.write("../checks.diff", &offered.stdout)
        .git(&["-C", "app", "apply", "../../checks.diff"]);
    assert!(repo.read(format!("app/{SPEC}")).contains("md5"));
    repo.failif("lint app").exits(PASS).says("has 2 seeds");
}

#[test]
fn it_needs_a_model_that_finishes_and_a_private_log() {
    let repo = Repo::new();
    repo.failif("rules compile")
        .exits(ERROR)
        .says("needs a model");
    repo.with_engine("rules compile", "")
        .in_actions()
        .exits(ERROR)
        .says("may be public");
    let outcome = repo
        .with_engine("rules compile --attempts 1", "")
        .json()
        .exits(INCONCLUSIVE);
    assert_eq!(
        outcome.list("/rules", "id check"),
        ["S1 unfinished", "S2 unfinished"]
    );
}
