//! What must hold of a workflow, its expressions and its scripts, whatever their text.

use serde_json::json;
use strum::VariantNames;

use super::files::Files;
use super::model::Workflow;
use super::repair::{self, Change};
use super::{Analysis, Hazard};
use crate::base::text;

const PATH: &str = ".github/workflows/test.yml";
const INJECTION: &str = "echo ${{ github.event.issue.title }}";

/// The input is tried as a whole workflow, and as the script of a step.
pub fn workflow(bytes: &[u8]) {
    let source = text::decode(bytes);
    if let Some(analysis) = analyse(&source) {
        hazards_lie_in_the_file(&analysis, &source);
        repairs_keep_each_step(&analysis, &source);
    }
    hides_no_later_injection(&json!({ "run": source }));
    let action = "actions/github-script@v8";
    hides_no_later_injection(&json!({ "uses": action, "with": { "script": source } }));
}

fn analyse(source: &str) -> Option<Analysis> {
    Some(Analysis::of_files(Files {
        all: Workflow::parse(PATH, source).ok()?,
        ..Files::default()
    }))
}

fn hazards_lie_in_the_file(analysis: &Analysis, source: &str) {
    let lines = 1..=source.split(['\n', '\r']).count();
    for name in Hazard::VARIANTS {
        let hazard = name.parse().expect("each hazard has a name");
        for (line, _) in analysis.hazards.in_file(PATH, hazard) {
            assert!(lines.contains(&line), "{name} is cited at line {line}");
        }
    }
}

fn repairs_keep_each_step(analysis: &Analysis, source: &str) {
    let steps = |documents: &[Workflow]| {
        let jobs = documents.iter().flat_map(Workflow::jobs);
        Vec::from_iter(jobs.map(|job| job.steps().len()))
    };
    for repair in repair::repairs(analysis, |_, _| true) {
        let repaired = match repair.change {
            Change::Pin { .. } => repair.pin(source, &"a".repeat(40)),
            Change::MoveToEnv { ordinal } => repair.move_to_env(source, ordinal),
        };
        let Ok(repaired) = repaired else { continue };
        let Ok(documents) = Workflow::parse(PATH, &repaired) else {
            panic!("a repair broke the YAML:\n{repaired}");
        };
        assert_eq!(steps(&documents), steps(&analysis.files.all));
    }
}

fn hides_no_later_injection(first: &serde_json::Value) {
    let head = "on: issues\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:";
    let source = format!("{head}\n      - {first}\n      - run: {INJECTION}\n");
    let Some(analysis) = analyse(&source) else {
        return;
    };
    let found = analysis.hazards.in_file(PATH, Hazard::ScriptInjection);
    let is_found = found
        .iter()
        .any(|(line, _)| *line == source.lines().count());
    assert!(
        is_found || analysis.files.doubts.contains_key(PATH),
        "a script hid the injection in the next step"
    );
}
