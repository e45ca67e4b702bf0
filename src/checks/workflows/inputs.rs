//! The inputs and outputs of an action or a workflow.

use super::model::{Workflow, pairs, text};
use super::scope::Scope;
use super::value::{Danger, Value};
use crate::repo::document::Node;

fn declared(workflow: &Workflow) -> impl Iterator<Item = (&str, &Node)> {
    let triggers = pairs(workflow.root.get("on")).map(|(_, settings)| settings);
    let holders = triggers.chain([&workflow.root]);
    holders.flat_map(|holder| pairs(holder.get("inputs")))
}

/// What someone may type for each input, or an unknown caller pass.
pub fn of_anyone(workflow: &Workflow, scope: &Scope) -> Value {
    let mut inputs = Value::default();
    for (name, input) in declared(workflow) {
        inputs.add(name, &scope.expand_node(input.get("default")));
        if matches!(text(input, "type"), "" | "string") {
            let path = format!("inputs.{}", name.to_lowercase());
            inputs.add(name, &Value::text(Danger::Writer, &path));
        }
    }
    inputs
}

/// What a job or a step passes under `with`, and the defaults of the rest.
pub fn of_caller(caller: &Node, called: &Workflow, scope: &Scope) -> Value {
    let mut inputs = scope.expand_each(caller.get("with"));
    for (name, input) in declared(called) {
        if !inputs.fields.contains_key(&name.to_lowercase()) {
            inputs.set(name, scope.expand_node(input.get("default")));
        }
    }
    inputs
}

/// The outputs of an action or of a called workflow, each of which has a `value`.
pub fn outputs(holder: Option<&Node>, scope: &Scope) -> Value {
    let mut outputs = Value::default();
    for (name, output) in pairs(holder.and_then(|holder| holder.get("outputs"))) {
        outputs.set(name, scope.expand_node(output.get("value")));
    }
    outputs
}
