//! Tokens and secrets that reach further than they need to.

use std::sync::LazyLock;

use regex::Regex;

use super::expression::{self, Expression};
use super::hazard::{Hazard, Hazards, Site};
use super::model::{Workflow, WorkflowJob, action, input, input_node, pairs, scalars};
use crate::base::text::{Lines, pattern};
use crate::repo::document::Node;

pub fn inspect(workflow: &Workflow, hazards: &mut Hazards) {
    shared_permissions(workflow, hazards);
    all_secrets(workflow, hazards);
    for job in workflow.jobs() {
        let steps = job.steps();
        for step in steps
            .iter()
            .filter(|step| action(step) == "actions/create-github-app-token")
        {
            app_token(job, step, hazards);
        }
        uploaded_credentials(workflow, &steps, hazards);
    }
}

fn shared_permissions(workflow: &Workflow, hazards: &mut Hazards) {
    let Some(job) = workflow.jobs().nth(1) else {
        return;
    };
    let whole = WorkflowJob { id: "", ..job };
    for (scope, level) in pairs(workflow.root.get("permissions")) {
        if level.text() == Some("write") {
            let message = format!("every job without its own `permissions` may write `{scope}`");
            hazards.add_setting(
                Hazard::BroadToken,
                whole,
                level,
                &format!("{scope}: write"),
                &message,
            );
        }
    }
}

fn all_secrets(workflow: &Workflow, hazards: &mut Hazards) {
    let takes_all = |one: &Expression| match one {
        Expression::Context(name) => name == "secrets",
        _ => one.path().is_some_and(|path| path == "secrets.*"),
    };
    for (node, text) in scalars(&workflow.root) {
        for embedded in expression::embedded(text).filter(|one| one.source.contains("secrets")) {
            let parsed = Expression::parse(embedded.source);
            if parsed.is_some_and(|parsed| parsed.walk().any(takes_all)) {
                let site = Site::whole(workflow, node).part(embedded.span);
                hazards.add(
                    Hazard::BroadToken,
                    &site,
                    true,
                    "this hands every secret to the runner",
                );
            }
        }
    }
}

fn app_token(job: WorkflowJob, step: &Node, hazards: &mut Hazards) {
    let mut report = |node: Option<&Node>, quote, message| {
        if let Some(node) = node {
            hazards.add_setting(Hazard::BroadToken, job, node, quote, message);
        }
    };
    if !pairs(step.get("with")).any(|(name, _)| name.starts_with("permission-")) {
        let message =
            "this token has all of the app's permissions, since no `permission-` input names some";
        report(step.get("uses"), "actions/create-github-app-token", message);
    }
    if input(step, "repositories").is_empty() {
        let message =
            "this token opens all of the owner's repositories, since `repositories` names none";
        report(input_node(step, "owner"), "owner:", message);
    }
    let kept = input_node(step, "skip-token-revoke").filter(|flag| flag.text() == Some("true"));
    report(
        kept,
        "skip-token-revoke: true",
        "this token outlives its job",
    );
}

fn uploaded_credentials(workflow: &Workflow, steps: &[&Node], hazards: &mut Hazards) {
    let mut checkouts = Vec::new();
    for step in steps {
        let action = action(step);
        if action == "actions/checkout" && input(step, "persist-credentials") != "false" {
            checkouts.push((step, folder(input(step, "path"))));
        }
        let Some(paths) = input_node(step, "path").filter(|_| action == "actions/upload-artifact")
        else {
            continue;
        };
        let site = Site::whole(workflow, paths);
        let lines = || site.value().lines().map(str::trim);
        if lines().any(|line| line.starts_with('!') && line.contains(".git")) {
            continue;
        }
        let uploaded: Vec<_> = lines()
            .filter(|line| !line.is_empty())
            .map(folder)
            .collect();
        for (checkout, root) in &checkouts {
            let settings = format!("{root}.git/config/");
            if !uploaded
                .iter()
                .any(|path| path == "../" || settings.starts_with(path))
            {
                continue;
            }
            // Later uploads leave hidden files out, and later checkouts keep the token elsewhere.
            let takes_hidden = input(step, "include-hidden-files") == "true"
                || major_version(workflow, step).is_some_and(|major| major < 3);
            let is_elsewhere = major_version(workflow, checkout).is_some_and(|major| major >= 6);
            let message =
                "this artifact can hold `.git/config`, where the checkout left the job's token";
            hazards.add(
                Hazard::CredentialsInArtifact,
                &site,
                takes_hidden && !is_elsewhere,
                message,
            );
        }
    }
}

/// The folder that a path or a glob for all of it names, from the workspace, with a slash after each part.
fn folder(path: &str) -> String {
    static WORKSPACE: LazyLock<Regex> = pattern!(r"(?i)^\$\{\{\s*github\.workspace\s*\}\}");
    let path = WORKSPACE.replace(path.trim(), "");
    let parts = path
        .split('/')
        .filter(|part| !matches!(*part, "" | "." | "*" | "**"));
    parts.map(|part| format!("{part}/")).collect()
}

/// An action's version, by its tag or by the comment beside its pin.
fn major_version(workflow: &Workflow, step: &Node) -> Option<u32> {
    static VERSION: LazyLock<Regex> = pattern!(r"(?:@v|#\s*v?)([0-9]+)\b");
    let line = Lines::new(&workflow.source).get(step.get("uses")?.line);
    VERSION.captures(line)?[1].parse().ok()
}
