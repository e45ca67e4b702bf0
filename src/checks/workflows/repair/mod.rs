//! The edits that need no judgement: pinning an action, and moving an outsider's text into `env`.

mod edit;
mod variable;

use std::collections::HashSet;

use super::actions::GITHUB_SCRIPT;
use super::analysis::Analysis;
use super::expression;
use super::hazard::{Hazard, Site};
use super::model::{Workflow, WorkflowJob, action, input_node};
use super::uses::Uses;
use crate::repo::document::Node;
use edit::Edit;

const TOO_INTRICATE: &str = "the YAML here cannot be edited safely";

pub struct Repair {
    pub path: String,
    pub line: usize,
    pub change: Change,
    /// Which of the file's jobs and steps it is about. No edit adds one or takes one away.
    holder: usize,
}

pub enum Change {
    Pin {
        repository: String,
        reference: String,
    },
    /// The expression is the script's `ordinal`th.
    MoveToEnv { ordinal: usize },
}

/// The repairs for the lines that `is_reported`, in the order of each file. Make them last first.
pub fn repairs(analysis: &Analysis, is_reported: impl Fn(&str, usize) -> bool) -> Vec<Repair> {
    let mut repairs = Vec::new();
    for documents in analysis
        .files
        .all
        .chunk_by(|one, other| one.path == other.path)
    {
        // An alias repeats a value that is written once.
        let mut seen = HashSet::new();
        for (holder, (job, node)) in holders(documents).into_iter().enumerate() {
            for (site, change) in changes(analysis, job.workflow, node) {
                let line = site.line();
                let path = job.workflow.path.clone();
                if is_reported(&path, line) && seen.insert((line, site.span.start, site.value())) {
                    repairs.push(Repair {
                        path,
                        line,
                        change,
                        holder,
                    });
                }
            }
        }
    }
    repairs
}

fn holders(documents: &[Workflow]) -> Vec<(WorkflowJob<'_>, &Node)> {
    let mut holders = Vec::new();
    for job in documents.iter().flat_map(Workflow::jobs) {
        holders.push((job, job.node));
        holders.extend(job.steps().into_iter().map(|step| (job, step)));
    }
    holders
}

fn changes<'w>(
    analysis: &Analysis,
    workflow: &'w Workflow,
    holder: &'w Node,
) -> Vec<(Site<'w>, Change)> {
    let mut changes = Vec::new();
    if let Some(site) = holder.get("uses").map(|used| Site::whole(workflow, used))
        && let Uses::Remote(remote) = Uses::parse(site.value())
        && !remote.is_pinned()
    {
        let change = Change::Pin {
            repository: remote.repository.to_owned(),
            reference: remote.reference.to_owned(),
        };
        changes.push((site, change));
    }
    if let Some((_, script)) = script_of(holder) {
        let whole = Site::whole(workflow, script);
        for (ordinal, embedded) in expression::embedded(whole.value()).enumerate() {
            let site = whole.part(embedded.span);
            if analysis.hazards.has(Hazard::ScriptInjection, &site) {
                changes.push((site, Change::MoveToEnv { ordinal }));
            }
        }
    }
    changes
}

/// A script that is sure to see its step's `env`, and the key of the step that it stands under.
fn script_of(step: &Node) -> Option<(&'static str, &Node)> {
    if action(step) == GITHUB_SCRIPT {
        Some(("with", input_node(step, "script")?))
    } else {
        Some(("run", step.get("run")?))
    }
}

/// Each takes the file's text, and returns the new text or why there is none.
impl Repair {
    pub fn pin(&self, text: &str, commit: &str) -> Result<String, &'static str> {
        let documents = Workflow::parse(&self.path, text).map_err(|_| TOO_INTRICATE)?;
        let (job, holder) = *holders(&documents).get(self.holder).ok_or(TOO_INTRICATE)?;
        let used = holder.get("uses").ok_or(TOO_INTRICATE)?;
        let edit = Edit::new(&documents, job.workflow);
        edit.pin(used, commit).ok_or(TOO_INTRICATE)
    }

    pub fn move_to_env(&self, text: &str, ordinal: usize) -> Result<String, &'static str> {
        let documents = Workflow::parse(&self.path, text).map_err(|_| TOO_INTRICATE)?;
        let (job, step) = *holders(&documents).get(self.holder).ok_or(TOO_INTRICATE)?;
        let (key, script) = script_of(step).ok_or(TOO_INTRICATE)?;
        let whole = Site::whole(job.workflow, script);
        let embedded = expression::embedded(whole.value())
            .nth(ordinal)
            .ok_or(TOO_INTRICATE)?;
        let variable = variable::for_expression(job, step, whole.value(), &embedded);
        let (span, reading) = if key == "run" {
            variable::in_shell(job, step, whole.value(), &embedded, &variable.name)?
        } else {
            variable::in_javascript(whole.value(), &embedded, &variable.name)?
        };
        let moved = edit::Move {
            step,
            key,
            expression: whole.part(embedded.span),
            replaced: span,
            reading,
            new_variable: variable.is_new.then_some(variable.name),
        };
        Edit::new(&documents, job.workflow)
            .move_to_env(&moved)
            .ok_or(TOO_INTRICATE)
    }
}
