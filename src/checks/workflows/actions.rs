//! What is known of other people's actions: which inputs they run, and what they give back.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::context;
use super::model::{action, input, is_on, pairs};
use super::scope::Scope;
use super::value::{ANY, Danger, Value};
use crate::base::text::pattern;
use crate::repo::document::Node;

pub const GITHUB_SCRIPT: &str = "actions/github-script";

/// Whatever the action, an input of such a name is a script.
const SCRIPT_INPUTS: [&str; 6] = [
    "run",
    "script",
    "inlinescript",
    "prepare",
    "install",
    "before-script-linux",
];

/// The other inputs that are run, by action.
const RUN_BY: [(&str, &[&str]); 13] = [
    ("addnab/docker-run-action", &["options"]),
    ("cardinalby/js-eval-action", &["expression"]),
    (
        "cloudflare/wrangler-action",
        &["command", "precommands", "postcommands"],
    ),
    (
        "cypress-io/github-action",
        &["command", "build", "start", "install-command"],
    ),
    ("devorbitus/yq-action-output", &["cmd"]),
    ("devcontainers/ci", &["runcmd"]),
    ("garygrossgarten/github-action-ssh", &["command"]),
    ("mikefarah/yq", &["cmd"]),
    (
        "nick-fields/retry",
        &["command", "on_retry_command", "new_command_on_retry"],
    ),
    (
        "nick-invision/retry",
        &["command", "on_retry_command", "new_command_on_retry"],
    ),
    ("sergeysova/jq-action", &["cmd"]),
    ("uraimo/run-on-arch-action", &["setup"]),
    ("wandalen/wretry.action", &["command", "pre_retry_command"]),
];

/// An input of an action that holds a script.
pub struct ScriptInput<'w> {
    pub node: &'w Node,
    /// Otherwise only its name suggests that it is run.
    pub is_certain: bool,
}

pub fn script_inputs(step: &Node) -> Vec<ScriptInput<'_>> {
    let action = action(step);
    let own = RUN_BY.iter().find(|(name, _)| *name == action);
    let mut scripts = Vec::new();
    for (name, node) in pairs(step.get("with")) {
        let name = name.to_lowercase();
        let is_certain = SCRIPT_INPUTS.contains(&name.as_str())
            || own.is_some_and(|(_, inputs)| inputs.contains(&name.as_str()));
        if is_certain || matches!(name.as_str(), "command" | "cmd") {
            scripts.push(ScriptInput { node, is_certain });
        }
    }
    scripts
}

/// The values of a step that are run: its `run`, such inputs, and cibuildwheel's hooks.
pub fn scripts(step: &Node) -> Vec<&Node> {
    let inputs = script_inputs(step).into_iter().map(|input| input.node);
    let hooks = pairs(step.get("env")).filter(|(name, _)| name.starts_with("CIBW_BEFORE_"));
    let all = step.get("run").into_iter().chain(inputs);
    all.chain(hooks.map(|(_, hook)| hook)).collect()
}

/// The outputs of an action that is not in the tree.
pub fn outputs(step: &Node, scope: &Scope) -> Value {
    let branch = || Value::text(Danger::Line, "the pull request's branch").or(&Value::fork());
    let mut outputs = Value::default();
    match action(step).as_str() {
        "xt0rted/pull-request-comment-branch" | "gotson/pull-request-comment-branch" => {
            outputs.set("head_ref", branch());
            outputs.set("head_sha", Value::fork());
        }
        "octokit/request-action" if input(step, "route").contains("/pulls/") => {
            outputs.set("data", Value::pull_request());
        }
        "eficode/resolve-pr-refs" => outputs.set("head_ref", branch()),
        "tj-actions/branch-names" => {
            outputs.set("head_ref_branch", branch());
            outputs.set("current_branch", branch().at_most(Danger::Derived));
        }
        "tj-actions/changed-files" => {
            for kind in [
                "all_changed",
                "all_modified",
                "added",
                "modified",
                "deleted",
            ] {
                let names = Value::text(Danger::Derived, "the name of a changed file");
                outputs.set(&format!("{kind}_files"), names);
            }
        }
        _ => {
            let given = scope.expand_each(step.get("with")).member(ANY).source;
            if let Some(source) = given.filter(|source| source.danger >= Danger::Derived) {
                outputs.set(ANY, Value::text(Danger::Derived, &source.name));
            }
        }
    }
    outputs
}

/// What a script for github-script sets.
#[derive(Default)]
pub struct ScriptResults {
    pub outputs: Value,
    pub exported: Value,
}

/// Follows values a line at a time, through declarations, into `setOutput`, `exportVariable` and `return`.
pub fn follow_github_script(script: &str, scope: &Scope) -> ScriptResults {
    static USE: LazyLock<Regex> = pattern!(
        r#"(?xm) \b (?: (?:const|let|var)\s+(?:\{\s*(?:data\s*:\s*)?)?(?<variable>\w+)[\s}]*=
          | setOutput\(\s*["'`](?<output>[\w-]+)["'`]\s*,
          | exportVariable\(\s*["'`](?<export>\w+)["'`]\s*, | return\b ) (?<value>[^;\n]*)"#
    );
    let mut variables = HashMap::new();
    let mut results = ScriptResults::default();
    for found in USE.captures_iter(script) {
        let value = javascript_value(&found["value"], &variables, scope);
        if let Some(name) = found.name("variable") {
            variables.insert(name.as_str(), value);
        } else if let Some(name) = found.name("export") {
            results.exported.add(name.as_str(), &value);
        } else {
            let name = found.name("output").map_or("result", |name| name.as_str());
            results.outputs.add(name, &value);
        }
    }
    results
}

fn javascript_value(code: &str, variables: &HashMap<&str, Value>, scope: &Scope) -> Value {
    static REFERENCE: LazyLock<Regex> = pattern!(r"[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)*");
    static COMPUTES: LazyLock<Regex> = pattern!(r"[\w\]]\(|[=!]=|\.length\b");
    static HARMLESS_CALL: LazyLock<Regex> = pattern!(r"\.(?:trim|toLowerCase|toUpperCase)\(\)");
    let code = HARMLESS_CALL.replace_all(code, "");
    let mut value = if code.contains("pulls.get(") {
        Value::pull_request()
    } else {
        Value::default()
    };
    for reference in REFERENCE.find_iter(&code) {
        let path = reference.as_str().replace('?', "");
        let (first, rest) = path.split_once('.').unwrap_or((&path, ""));
        let head = path.find(".head.").map(|at| &path[at..]);
        value = value.or(&if let Some(name) = path.strip_prefix("process.env.") {
            scope.variable(name.split('.').next().unwrap_or(name))
        } else if let Some(field) = path.strip_prefix("context.payload.") {
            context::github(&format!("github.event.{field}"), false)
        } else if let Some(head) = head {
            // Whatever has a `head` is a pull request that the script has asked for.
            context::github(&format!("github.event.pull_request{head}"), false)
        } else {
            let known = variables.get(first).cloned().unwrap_or_default();
            let keys = rest.split('.').filter(|key| !key.is_empty());
            scope.flatten(&keys.fold(known, |value, key| value.member(key)), false)
        });
    }
    if COMPUTES.is_match(&code) {
        value.at_most(Danger::Derived)
    } else {
        value
    }
}

/// Whether the step asks GitHub what the person who started the run may do.
pub fn checks_permission(step: &Node) -> bool {
    static ACTION: LazyLock<Regex> = pattern!(
        r"^github/(?:command|branch-deploy)$|/.*(?:user-permission|has-permission|repository-permission|teams?-membership)"
    );
    static QUESTION: LazyLock<Regex> = pattern!(
        r"getCollaboratorPermissionLevel|checkCollaborator|getMembershipForUser|/collaborators/"
    );
    let asks = |script: &Node| script.text().is_some_and(|text| QUESTION.is_match(text));
    ACTION.is_match(&action(step)) || scripts(step).into_iter().any(asks)
}

pub fn can_stop_the_job(step: &Node) -> bool {
    static STOP: LazyLock<Regex> = pattern!(r"\bexit\s+[1-9]|\bsetFailed\(|\bthrow\s");
    let stops = |script: &Node| script.text().is_some_and(|text| STOP.is_match(text));
    step.get("if").is_none()
        && !is_on(step, "continue-on-error")
        && scripts(step).into_iter().any(stops)
}
