//! Conditions that are always true, or that an outsider can meet.

use super::context;
use super::expression::{Condition, Expression};
use super::hazard::{Hazard, Hazards, Site};
use super::reach::{Exposure, Reach, is_actor, is_bot};
use crate::base::text;

/// `exposure` is what gets past the condition.
pub fn inspect(site: &Site, condition: &Condition, exposure: &Exposure, hazards: &mut Hazards) {
    let is_open = exposure.privileged() == Reach::Open;
    let mut report = |is_exploitable, message: &str| {
        hazards.add(Hazard::WeakCondition, site, is_exploitable, message);
    };
    let condition = match condition {
        Condition::Expression(condition) => condition,
        Condition::AlwaysTrue => {
            let guards = ["github.", "needs.", "steps."]
                .iter()
                .any(|name| site.value().contains(name));
            let message =
                "this is always true, since text or a line break beside `${{ }}` makes it a string";
            return report(is_open && guards, message);
        }
    };
    let of_forks = exposure.widest(&["pull_request_target", "workflow_run"]);
    for test in required_tests(condition) {
        if trusts_a_bot(test) && of_forks.max(exposure.of_pull_requests()) == Reach::Open {
            let message =
                "an outsider can make a bot the actor, by having it update their pull request";
            report(of_forks == Reach::Open, message);
        }
        if let Some(sought) = sought_in_a_string(test) {
            let is_chosen = is_actor(&sought)
                || sought.ends_with(".login")
                || context::github(&sought, false)
                    .source
                    .is_some_and(|source| source.is_outsiders());
            if is_chosen || sought.contains("ref") {
                let sought = text::clip(&sought, 100);
                let message = format!("this also holds when `{sought}` is any part of that string");
                report(is_open && is_chosen, &message);
            }
        }
    }
}

/// The tests that let a run in by being true. A negated one keeps runs out.
fn required_tests(condition: &Expression) -> Vec<&Expression> {
    match condition {
        Expression::And(parts) | Expression::Or(parts) => {
            parts.iter().flat_map(required_tests).collect()
        }
        test => vec![test],
    }
}

fn trusts_a_bot(test: &Expression) -> bool {
    let names_a_bot = |one: &Expression| match one {
        Expression::Literal(value) => {
            let name = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_lowercase);
            is_bot(&name)
                || name.contains("[bot]")
                || matches!(name.as_str(), "dependabot" | "renovate")
        }
        _ => false,
    };
    let names_the_actor = |one: &Expression| one.path().is_some_and(|path| is_actor(&path));
    matches!(test, Expression::Equal(..) | Expression::Call(..))
        && test.walk().any(names_a_bot)
        && test.walk().any(names_the_actor)
}

/// The path in `contains('one two', PATH)`, which its author meant as a list.
fn sought_in_a_string(test: &Expression) -> Option<String> {
    match test {
        Expression::Call(name, arguments) if name == "contains" => {
            arguments.first()?.string()?;
            arguments.get(1)?.path()
        }
        _ => None,
    }
}
