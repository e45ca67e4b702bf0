//! `sarif`: another tool's results, read from what it prints.

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::check::{Check, Context, Kind, StandaloneCheck};
use super::command::Ran;
use super::definition::{self, Definition, Key, ValueType};
use super::needs_history::{self, NEEDS_HISTORY};
use super::outcome::{Outcome, Violation};
use crate::base::problem::FileProblems;
use crate::base::text;
use crate::repo::config::{Config, Severity};
use crate::repo::document::Fields;
use crate::repo::tree::Tree;
use crate::run::{Aspect, Obstacle};

pub const DEFINITION: Definition = Definition {
    key: Key::new(
        "sarif",
        ValueType::Text,
        "A key of `commands`, which must print SARIF with no error-level result.",
    ),
    other_keys: &[NEEDS_HISTORY],
    read,
};

struct Sarif {
    command: String,
    needs_history: Option<bool>,
}

fn read(fields: &Fields, config: &Config, problems: &mut FileProblems) -> Option<Kind> {
    let needs_history = fields.flag("needs_history", problems);
    let command = fields.parsed("sarif", problems, |name| {
        definition::command_name(name, config)
    })?;
    Some(Kind::standalone(Sarif {
        command,
        needs_history,
    }))
}

impl StandaloneCheck for Sarif {
    fn evaluate<'e>(&'e self, context: Context<'e>) -> BoxFuture<'e, Outcome> {
        Box::pin(async move {
            let ran = match context.commands.run(&self.command).await {
                Ok(ran) => ran,
                Err(obstacle) => return Outcome::unverifiable(obstacle),
            };
            let mut outcome = read_log(context.check, &ran, context.tree);
            let doubt = needs_history::doubt(
                &self.command,
                self.needs_history,
                ran.walked_history,
                context.tree,
            );
            outcome.doubts.extend(doubt);
            outcome
        })
    }

    fn aspect(&self) -> Aspect {
        Aspect::Commands
    }
}

fn read_log(check: &Check, ran: &Ran, tree: &Tree) -> Outcome {
    let name = &ran.record.name;
    let log: Value = serde_json::from_str(&text::decode(&ran.stdout)).unwrap_or_default();
    let runs = list(&log["runs"]);
    if runs.is_empty() {
        let last_line = text::clip(ran.record.output.lines().last().unwrap_or("nothing"), 200);
        let cause = format!("`{name}` printed no SARIF run (it said: {last_line})");
        return Outcome::unverifiable(Obstacle::new(
            "no-sarif",
            name,
            cause,
            "make it print SARIF on stdout",
        ));
    }
    let results: usize = runs.iter().map(|run| list(&run["results"]).len()).sum();
    let mut outcome = Outcome::held(format!(
        "`{name}` reports {}, and no error",
        text::count(results, "result")
    ));
    for run in runs {
        for result in list(&run["results"]) {
            outcome
                .violations
                .extend(violation(check, run, result, tree));
        }
    }

    // Many tools exit 1 when they find something, and a few exit higher when they find an error.
    let found_error = outcome.violations.iter().any(Violation::is_error);
    let crashed = match ran.record.exit {
        Some(0) => false,
        Some(1) => results == 0,
        Some(_) => !found_error,
        None => true,
    };
    if crashed || !runs.iter().all(is_complete) {
        let cause = format!("`{name}` did not complete its analysis");
        outcome.doubts.push(Obstacle::new(
            "incomplete-analysis",
            name,
            cause,
            "run it by hand to see why",
        ));
    }
    outcome
}

fn is_complete(run: &Value) -> bool {
    let succeeded = |invocation: &Value| {
        let notifications = list(&invocation["toolExecutionNotifications"]);
        invocation["executionSuccessful"] != false
            && notifications.iter().all(|each| each["level"] != "error")
    };
    run["results"].is_array() && list(&run["invocations"]).iter().all(succeeded)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An index counts the rules of the component that the result names, or else those of the driver.
fn rule_of<'t>(result: &Value, named: Option<&str>, tool: &'t Value) -> Option<&'t Value> {
    let extensions = list(&tool["extensions"]);
    let reference = &result["rule"]["toolComponent"];
    let is_meant = |extension: &&Value| {
        ["guid", "name"].iter().any(|key| {
            reference
                .get(key)
                .is_some_and(|value| *value == extension[key])
        })
    };
    let indexed = reference["index"]
        .as_u64()
        .and_then(|index| extensions.get(index as usize));
    let meant = indexed.or_else(|| extensions.iter().find(is_meant));
    let components = meant.into_iter().chain([&tool["driver"]]).chain(extensions);
    let mut rules = components.flat_map(|component| list(&component["rules"]));
    match named {
        Some(id) => rules.find(|rule| rule["id"] == id),
        None => rules.nth(
            result["ruleIndex"]
                .as_u64()
                .or(result["rule"]["index"].as_u64())? as usize,
        ),
    }
}

fn violation(check: &Check, run: &Value, result: &Value, tree: &Tree) -> Option<Violation> {
    let named = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
    let rule = rule_of(result, named, &run["tool"]);
    let id = named
        .or(rule.and_then(|rule| rule["id"].as_str()))
        .unwrap_or("result");
    // Suppressions are not honoured: only a waiver, which expires, covers a violation.
    let level = result["level"]
        .as_str()
        .or(rule.and_then(|rule| rule["defaultConfiguration"]["level"].as_str()));
    let severity = match (result["kind"].as_str(), level) {
        (Some("pass" | "notApplicable"), _) => return None,
        (_, None | Some("warning")) => Severity::Warning,
        (_, Some("note" | "none")) => Severity::Info,
        (_, Some(_)) => Severity::Blocker,
    };
    let message = format!(
        "{id}: {}",
        text::clip(result["message"]["text"].as_str().unwrap_or_default(), 1000)
    );
    let place = &result["locations"][0]["physicalLocation"];
    let file = place["artifactLocation"]["uri"]
        .as_str()
        .and_then(|uri| tree.file(&path_of(uri, tree)));
    let violation = match file {
        Some(file) if check.excludes(&file.path) => return None,
        Some(file) => {
            let line = place["region"]["startLine"]
                .as_u64()
                .map_or(1, |line| line.max(1) as usize);
            let source = tree.text(file).unwrap_or_default();
            let quote = source.lines().nth(line - 1).unwrap_or_default();
            Violation::at(&file.path, line, quote, message)
                .focused_on(quote.trim())
                .known_by(id)
        }
        None => Violation::nowhere(&message.clone(), message),
    };
    Some(if severity == Severity::Blocker {
        violation
    } else {
        violation.downgraded_to(severity, id)
    })
}

fn path_of(uri: &str, tree: &Tree) -> String {
    let path =
        percent_encoding::percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
    let root = format!("{}/", tree.root().display());
    path.strip_prefix(&root)
        .unwrap_or(&path)
        .trim_start_matches("./")
        .to_owned()
}
