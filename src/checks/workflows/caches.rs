//! Caches that a release is built from. Any run on the default branch can write them.

use super::hazard::{Hazard, Hazards, Site};
use super::model::{Workflow, WorkflowJob, action, input};
use super::publishing::publishing;
use crate::repo::document::Node;

pub fn inspect(workflow: &Workflow, hazards: &mut Hazards) {
    let caching: Vec<_> = workflow
        .jobs()
        .filter(|job| job.steps().into_iter().any(restores_cache))
        .collect();
    if caching.is_empty() {
        return;
    }
    let publishes = |job: &WorkflowJob| {
        job.steps()
            .into_iter()
            .any(|step| publishing(step).is_some())
    };
    let is_release = workflow.triggers() == ["release"];
    let has_publisher = workflow.jobs().any(|job| publishes(&job));
    for job in caching {
        let steps = job.steps();
        let uploads = steps
            .iter()
            .any(|step| action(step) == "actions/upload-artifact");
        if !(is_release || publishes(&job) || (has_publisher && uploads)) {
            continue;
        }
        let restoring = steps.into_iter().filter(|step| restores_cache(step));
        for used in restoring.filter_map(|step| step.get("uses")) {
            let message =
                "this restores a cache into a release, and a less trusted run may have written it";
            hazards.add(
                Hazard::ReleaseCache,
                &Site::whole(workflow, used),
                true,
                message,
            );
        }
    }
}

/// A switch that an expression sets is taken to be off for releases.
fn restores_cache(step: &Node) -> bool {
    let is_set = |key, default: bool| match input(step, key) {
        "" => default,
        value => value != "false" && !value.contains("${{"),
    };
    let is_unset = |key| matches!(input(step, key), "" | "false");
    match action(step).as_str() {
        "actions/cache" | "actions/cache/restore" | "swatinem/rust-cache" => {
            is_unset("lookup-only")
        }
        "actions/setup-node"
        | "actions/setup-python"
        | "actions/setup-java"
        | "actions/setup-dotnet" => is_set("cache", false),
        "actions/setup-go" | "actions-rust-lang/setup-rust-toolchain" | "jdx/mise-action" => {
            is_set("cache", true)
        }
        "astral-sh/setup-uv" => is_set("enable-cache", true),
        "ruby/setup-ruby" => is_set("bundler-cache", false),
        "pyo3/maturin-action" => is_set("sccache", false),
        "gradle/actions/setup-gradle" => is_unset("cache-disabled"),
        "mozilla-actions/sccache-action" | "hendrikmuhs/ccache-action" => true,
        "docker/build-push-action" => input(step, "cache-from").contains("type=gha"),
        _ => false,
    }
}
