//! Which jobs publish, and whether each must wait for the gate.

use std::sync::LazyLock;

use regex::Regex;

use super::flaw::Flaws;
use super::workflow::{self, Workflow, WorkflowJob, bare, input, is_on, text};
use crate::base::text::pattern;
use crate::checks::workflows::publishing;
use crate::repo::document::Node;

/// Workflows may call each other only so deep, and a cycle of `needs` never runs.
const DEEPEST: usize = 40;

pub fn inspect(workflows: &[Workflow], flaws: &mut Flaws) {
    // A workflow that can only be called is inspected where it is called.
    for job in workflows
        .iter()
        .filter(|each| each.triggers() != ["workflow_call"])
        .flat_map(Workflow::jobs)
    {
        if let Some(how) = publishes_ungated(job, workflows, 0) {
            flaws.add_for_job(
                "WIRE1",
                job,
                &format!("{how}, and can run without the gate"),
            );
        }
    }
    for job in workflows
        .iter()
        .flat_map(Workflow::jobs)
        .filter(|job| waits_for_gate(*job, workflows))
    {
        let publishes = releasing_scope(job).is_some()
            || job
                .steps()
                .into_iter()
                .any(|step| publishing(step).is_some());
        for step in job
            .steps()
            .into_iter()
            .filter(|step| publishes && checks_out_another_commit(step))
        {
            let predicate = "publishes, and checks out a ref that the gate has not seen";
            flaws.add_in_job("WIRE1", job, step.line, predicate);
        }
    }
    for job in workflows
        .iter()
        .flat_map(Workflow::jobs)
        .filter(|job| job.has_role("gate") && !runs_gate(*job))
    {
        flaws.add_for_job("WIRE1", job, "can succeed although `failif gate` did not");
    }
}

fn checks_out_another_commit(step: &Node) -> bool {
    let is_own = matches!(
        bare(input(step, "ref")).as_str(),
        "" | "github.sha" | "github.ref" | "github.ref_name"
    );
    text(step, "uses").starts_with("actions/checkout@")
        && !is_own
        && input(step, "repository").is_empty()
        && input(step, "path").is_empty()
}

/// How the job publishes, unless it must wait for the gate.
fn publishes_ungated(job: WorkflowJob, workflows: &[Workflow], depth: usize) -> Option<String> {
    if depth > DEEPEST || waits_for_gate(job, workflows) {
        return None;
    }
    // In a workflow that has a gate, a job that is able to publish is assumed to do so.
    let has_gate = |workflow: &Workflow| {
        workflow
            .jobs()
            .any(|job| job.has_role("gate") || is_gate(job, workflows, 0))
    };
    let able = match releasing_scope(job) {
        Some(scope) if has_gate(job.workflow) => {
            Some(format!("can write `{scope}` in a release's workflow"))
        }
        _ => None,
    };
    let Some(called) = called_by(job, workflows) else {
        return job.steps().into_iter().find_map(publishing).or(able);
    };
    if let Some(how) = called
        .jobs()
        .find_map(|inner| publishes_ungated(inner, workflows, depth + 1))
    {
        return Some(format!("calls a workflow that {how}"));
    }
    // A called job that names no permissions has its caller's.
    let uses_token =
        |inner: WorkflowJob| inner.permissions().is_none() || releasing_scope(inner).is_some();
    if !has_gate(called) && called.jobs().any(uses_token) {
        able
    } else {
        None
    }
}

/// A job that names no permissions has the repository's default, which is usually to read.
fn releasing_scope(job: WorkflowJob<'_>) -> Option<&str> {
    job.permissions()?;
    job.writes()
        .into_iter()
        .find(|scope| matches!(*scope, "contents" | "packages" | "all"))
}

/// Whether some chain of `needs` leads to a gate, and no job on it runs after a failure.
fn waits_for_gate(job: WorkflowJob, workflows: &[Workflow]) -> bool {
    let mut seen = vec![job.id];
    let mut queue = vec![job];
    while let Some(job) = queue.pop() {
        for needed in job
            .needs()
            .into_iter()
            .filter(|needed| !runs_after_failure(job.node, needed.id))
        {
            if is_gate(needed, workflows, 0) {
                return true;
            }
            if !seen.contains(&needed.id) {
                seen.push(needed.id);
                queue.push(needed);
            }
        }
    }
    false
}

/// Naming a status function drops the implied `success()`.
fn runs_after_failure(node: &Node, needed: &str) -> bool {
    static LITERAL: LazyLock<Regex> = pattern!("'[^']*'");
    let condition =
        bare(&LITERAL.replace_all(&text(node, "if").replace("'success'", "success"), "''"));
    let succeeded = bare(&format!("needs.{needed}.result==success"));
    let outline = without_nested(&condition);
    let needs_success = !outline.contains("||")
        && outline
            .split("&&")
            .any(|term| term == "success()" || term == succeeded);
    !needs_success
        && ["always(", "cancelled(", "failure(", "success("]
            .iter()
            .any(|name| condition.contains(name))
}

/// The condition, with whatever is between parentheses removed.
fn without_nested(condition: &str) -> String {
    let mut outline = String::new();
    let mut depth = 0_i32;
    for letter in condition.chars() {
        if letter == ')' {
            depth -= 1;
        }
        if depth == 0 {
            outline.push(letter);
        }
        if letter == '(' {
            depth += 1;
        }
    }
    outline
}

fn is_gate(job: WorkflowJob, workflows: &[Workflow], depth: usize) -> bool {
    // A called workflow whose gate is skipped may still count as having succeeded.
    let sure = |inner: WorkflowJob| {
        inner.node.get("if").is_none()
            && inner.needs().is_empty()
            && is_gate(inner, workflows, depth + 1)
    };
    let calls_gate = || {
        depth < DEEPEST && called_by(job, workflows).is_some_and(|called| called.jobs().any(sure))
    };
    !is_on(job.node, "continue-on-error") && (runs_gate(job) || calls_gate())
}

/// Whether one step runs only the gate, for this commit, and its failure fails the job.
fn runs_gate(job: WorkflowJob) -> bool {
    static PLAIN: LazyLock<Regex> =
        pattern!(r"^failif gate(?: +--(?:deadline|retries|poll|workflow)[ =][\w.-]+)*$");
    let is_sound = |step: &Node| {
        let shells = [
            Some(step),
            job.node.get("defaults"),
            job.workflow.root.get("defaults"),
        ];
        let shells = shells.into_iter().flatten().map(|scope| {
            text(
                scope
                    .get("run")
                    .filter(|run| run.text().is_none())
                    .unwrap_or(scope),
                "shell",
            )
        });
        let redirected = ["GITHUB_SHA", "GITHUB_REPOSITORY", "GITHUB_API_URL"]
            .iter()
            .any(|name| job.variable(step, name).is_some());
        matches!(&workflow::commands(text(step, "run"))[..], [only] if PLAIN.is_match(only))
            && shells
                .into_iter()
                .all(|shell| matches!(shell, "" | "bash" | "sh"))
            && step.get("if").is_none()
            && !is_on(step, "continue-on-error")
            && !redirected
    };
    !is_on(job.node, "continue-on-error") && job.outer_steps().iter().any(is_sound)
}

fn called_by<'w>(job: WorkflowJob, workflows: &'w [Workflow]) -> Option<&'w Workflow> {
    let used = text(job.node, "uses");
    let path = used.strip_prefix("./").or(used.strip_prefix("$/"))?;
    workflows.iter().find(|workflow| workflow.path == path)
}
