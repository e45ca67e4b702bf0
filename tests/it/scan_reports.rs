//! SARIF, HTML and Markdown, of audits and of scans. `scripts/check-sarif` holds the SARIF to its schema.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use crate::support::scans::FOCUSED;
use crate::support::{FAIL, PASS, Repo, UNPINNED};

const MARKUP: &str = r#"<script>alert(1)</script> <img src=x onerror=alert(1)> [link](//example.invalid) ![i](x) `` | **b**
# Heading
</pre></dd> <!-- "'"#;

fn results(repo: &Repo, code: i32) -> Vec<Value> {
    let sarif = repo
        .failif("report latest --format sarif")
        .exits(code)
        .json();
    sarif["runs"][0]["results"].as_array().unwrap().clone()
}

fn column(results: &[Value], pointer: &str) -> Vec<String> {
    results
        .iter()
        .map(|result| result.pointer(pointer).unwrap_or(&Value::Null).to_string())
        .collect()
}

#[test]
fn fingerprints_stay_when_lines_and_wording_move() {
    for (command, code, count) in [
        ("audit", FAIL, 5),
        (
            "scan --focus security --yes --max-tokens 1000000000",
            PASS,
            3,
        ),
    ] {
        let repo = Repo::for_scans();
        let workflow = ".github/workflows/ci.yml";
        repo.write(
            workflow,
            format!("{UNPINNED}      - uses: other/action@v2\n"),
        );
        let [before, after] = [0, 2].map(|shift| {
            for path in [workflow, "src/app.py"] {
                repo.write(path, "\n".repeat(shift) + &repo.read(path));
            }
            let script = format!(
                "if role == 'qualitative' or lens == 'security':
    for line, cause in [(7, 'read_note'), (14, 'read_note'), (13, 'store_password')]:
        report('WARNING', line + {shift}, cause=cause, summary='wording {shift}', trace='trace {shift}')"
            );
            repo.with_panel(command, &script).exits(code);
            results(&repo, code)
        });
        let prints = "/partialFingerprints";
        let lines = "/locations/0/physicalLocation/region/startLine";
        assert_eq!(column(&before, prints), column(&after, prints));
        assert_eq!(
            column(&before, prints)
                .iter()
                .collect::<std::collections::HashSet<_>>()
                .len(),
            count
        );
        assert!(
            column(&before, lines)
                .iter()
                .zip(column(&after, lines))
                .all(|(old, new)| *old != new)
        );
    }
}

#[test]
fn a_refutation_leaves_out_a_result_only_in_a_scan() {
    let repo = Repo::for_scans();
    let script = "if role == 'qualitative' or lens == 'security': report('BLOCKER')\nif case: rule('REFUTED')";
    repo.scan(FOCUSED, script).with("--votes 1").exits(PASS);
    assert!(column(&results(&repo, PASS), "/ruleId").is_empty());
    repo.judged_audit(script).with("--votes 1").exits(FAIL);
    assert_eq!(column(&results(&repo, FAIL), "/suppressions"), ["null"]);
}

#[test]
fn a_finding_full_of_markup_stays_text() {
    let repo = Repo::for_scans();
    repo.write("../markup", MARKUP)
        .write("src/<img src=x>`*.py", MARKUP.replace('\n', " ") + "\n");
    let script = "
        text = (SCRATCH / 'markup').read_text()
        if role == 'qualitative' or lens == 'security':
            report('BLOCKER', 1, 'src/<img src=x>`*.py', cause=text, summary=text, trace=text, reproduction=text)
            report('WARNING', summary=text)
        if case: rule('CONFIRMED' if case['line'] == 1 else 'REFUTED', reason=text, fix=text, severity='INFO')
        if role == 'cluster':
            tool('record_clusters', clusters=[dict(theme=text, members=[each['id']]) for each in task['reports']]); done()";
    let tag = regex::Regex::new(r"<(?:script|img|a\b|!--|link|iframe)").unwrap();
    for (call, code) in [
        (repo.judged_audit(script), FAIL),
        (repo.scan(FOCUSED, script), PASS),
    ] {
        let html = call.with("--votes 1 --format html").exits(code).stdout;
        assert!(
            html.contains("&lt;script&gt;alert(1)") && !tag.is_match(&html),
            "{html}"
        );
        assert_eq!(html.matches("<dd>").count(), html.matches("</dd>").count());
        let markdown = repo
            .failif("report latest --format markdown")
            .exits(code)
            .stdout;
        let mut text = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Html(_)
                | Event::InlineHtml(_)
                | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                    panic!("{event:?} in {markdown}")
                }
                Event::Text(words) => text += &words,
                _ => {}
            }
        }
        assert!(
            text.contains("<script>alert(1)</script>") && text.contains("**b**"),
            "{markdown}"
        );
        assert!(
            !markdown
                .lines()
                .any(|line| line.trim_start().starts_with("# Heading")),
            "{markdown}"
        );
    }
}
