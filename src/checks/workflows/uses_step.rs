//! Follows values through a step that uses an action whose own steps are not known.

use super::actions::{self, GITHUB_SCRIPT};
use super::github_script;
use super::hazard::{Hazard, Site};
use super::model::{Workflow, action, input, input_node};
use super::reach::Reach;
use super::runner::Runner;
use super::sinks::{Language, Sinks};
use super::value::Value;
use crate::repo::document::Node;

/// Returns the step's outputs.
pub fn follow(workflow: &Workflow, step: &Node, sinks: &mut Sinks, runner: &mut Runner) -> Value {
    let scope = sinks.scope;
    let action = action(step);
    let language = if action == GITHUB_SCRIPT {
        Language::JavaScript
    } else {
        Language::Shell
    };
    for script in actions::script_inputs(step) {
        sinks.expansions(
            &Site::whole(workflow, script.node),
            language,
            script.is_certain,
        );
    }
    runner.has_outsiders_files |=
        scope.exposure.follows_a_fork() && downloads_from_another_run(step);
    match action.as_str() {
        "actions/checkout" => {
            checkout(workflow, step, sinks, runner);
            Value::default()
        }
        GITHUB_SCRIPT => {
            let results =
                github_script::follow(input(step, "script"), input(step, "result-encoding"), scope);
            runner.exported = std::mem::take(&mut runner.exported).or(&results.exported);
            results.outputs
        }
        _ => actions::outputs(step, scope),
    }
}

fn checkout(workflow: &Workflow, step: &Node, sinks: &mut Sinks, runner: &mut Runner) {
    let scope = sinks.scope;
    let chosen = ["ref", "repository"]
        .into_iter()
        .filter_map(|key| input_node(step, key));
    let of_fork: Vec<_> = chosen
        .filter(|node| scope.expand_node(Some(node)).is_fork)
        .collect();
    for node in &of_fork {
        sinks.fork_checkout(&Site::whole(workflow, node));
        runner.has_outsiders_files |= scope.exposure.privileged() > Reach::Closed;
    }
    if let Some(flag) = input_node(step, "allow-unsafe-pr-checkout")
        && of_fork.is_empty()
        && flag.text() == Some("true")
    {
        let message = "`allow-unsafe-pr-checkout` lifts the checkout's own guard against forks";
        sinks.hazards.add(
            Hazard::ForkCheckout,
            &Site::whole(workflow, flag),
            false,
            message,
        );
    }
}

fn downloads_from_another_run(step: &Node) -> bool {
    let names_a_run = ["run-id", "run_id", "workflow"]
        .iter()
        .any(|key| input_node(step, key).is_some());
    (action(step).ends_with("download-artifact") && names_a_run)
        || input(step, "script").contains("downloadArtifact")
}
