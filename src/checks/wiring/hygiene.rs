//! The steps of the audit and of the gate pin their actions, and let nothing be injected.

use std::sync::LazyLock;

use regex::Regex;

use super::flaw::Flaws;
use super::workflow::{WorkflowJob, input, text};
use crate::base::text::pattern;

pub fn inspect(job: WorkflowJob, flaws: &mut Flaws) {
    static PINNED: LazyLock<Regex> =
        pattern!(r"^(?:[.$]/.*|.*@[0-9a-f]{40}|docker://.*@sha256:[0-9a-f]{64})$");
    // A job that calls a workflow names it as a step names an action.
    for step in job.steps().into_iter().chain([job.node]) {
        let mut add = |predicate| flaws.add_in_job("WIRE8", job, step.line, predicate);
        let action = text(step, "uses").trim();
        if !action.is_empty() && !PINNED.is_match(action) {
            add("uses an action that is not pinned to a commit");
        }
        let is_checkout = action.to_lowercase().starts_with("actions/checkout@");
        if is_checkout && input(step, "persist-credentials") != "false" {
            add("keeps the checkout's credentials");
        }
        if text(step, "run").contains("${{") {
            add("expands an expression in a script");
        }
    }
}
