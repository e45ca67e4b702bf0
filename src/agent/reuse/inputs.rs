//! Everything that a unit's answer depended on, and whether any of it has changed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use crate::agent::tools::{self, listing_digest, lookup_digest};
use crate::agent::{AgentPool, Filed, Prompt, Workspace};
use crate::base::digest::sha256;
use crate::repo::tree::Globs;
use crate::run::evidence::Search;
use crate::run::{Citation, Event, Role, StateRecord, Unit};

/// A digest of each input that is known before the unit runs, under the name that messages give it.
pub fn settings(
    workspace: &Workspace,
    agent_pool: &AgentPool,
    program: Option<&str>,
    unit: &Unit,
) -> Result<Vec<(String, String)>> {
    let plan = &workspace.run.plan;
    let rules: Vec<_> = unit
        .rule_ids()
        .into_iter()
        .filter_map(|id| plan.rule(id))
        .collect();
    let domain = unit
        .domain
        .as_deref()
        .and_then(|name| workspace.domains.named(name));
    let mut specs: Vec<_> = match domain {
        Some(domain) if unit.task.is_qualitative() || unit.role() == Role::Brief => {
            domain.specs.iter().collect()
        }
        _ => Vec::new(),
    };
    specs.extend(rules.iter().map(|rule| &rule.spec));
    let by_command = agent_pool.calls_tools_by_command();
    // The open findings are left out, so that filing what a unit found does not cost it its answer.
    let prompt = Prompt::first(workspace.domains, plan, &Filed::default(), unit, by_command)?;
    let rule_texts: Vec<_> = rules.iter().map(|rule| &rule.text).collect();
    let spec_hashes: Vec<_> = specs.into_iter().map(|spec| plan.files.get(spec)).collect();
    let settings = [
        ("failif's version", json!(env!("CARGO_PKG_VERSION"))),
        ("the engine", json!(agent_pool.options)),
        ("the engine's program", json!(program)),
        ("the model", json!(agent_pool.model(unit))),
        ("its rules", json!([unit.id, unit.owes, rule_texts])),
        ("its spec", json!(spec_hashes)),
        ("the configuration", json!(workspace.config.digest)),
        ("the commands that it may run", json!(workspace.runnable())),
        (
            "which files are in its scope",
            json!([unit.scope, unit.files, unit.parts]),
        ),
        ("the places of its sites", json!(unit.sites)),
        (
            "its prompt",
            json!([prompt.whole(), tools::definitions(unit.role())]),
        ),
    ];
    Ok(settings
        .into_iter()
        .map(|(name, value)| (name.to_owned(), sha256(value.to_string())))
        .collect())
}

/// The records of what the agent was shown. A brief stands on the files that it cites, since it is
/// no evidence of anything, and every slice is asked again when it changes.
pub fn seen(unit: &Unit, events: &[Event]) -> Vec<Event> {
    use Event::{Briefed, Listed, LookedUp, Missed, NotRun, Ran, Read, SawState, Searched};
    let is_seen = |event: &&Event| {
        matches!(
            event,
            Read { .. }
                | Missed { .. }
                | Searched { .. }
                | Listed { .. }
                | LookedUp { .. }
                | Briefed { .. }
                | Ran(_)
                | NotRun { .. }
                | SawState { .. }
        )
    };
    events
        .iter()
        .filter(|event| unit.role() != Role::Brief && is_seen(event))
        .cloned()
        .collect()
}

/// The hash of each file that the unit read, cited, asked for in vain, or has in its scope.
pub fn files(
    workspace: &Workspace,
    unit: &Unit,
    events: &[Event],
) -> BTreeMap<String, Option<String>> {
    let mut paths: Vec<_> = unit.scope.iter().map(String::as_str).collect();
    for event in events {
        match event {
            Event::Read { path, .. } | Event::Missed { path } => paths.push(path),
            Event::Briefed { paths: cited } => paths.extend(cited.iter().map(String::as_str)),
            _ => paths.extend(event.citations().into_iter().map(Citation::path)),
        }
    }
    paths
        .into_iter()
        .map(|path| (path.to_owned(), hash(workspace, path)))
        .collect()
}

pub fn hash(workspace: &Workspace, path: &str) -> Option<String> {
    workspace.file(path)?;
    workspace.run.plan.files.get(path).cloned()
}

/// Asks a search, a listing or a command again, and says so if its result is no longer what the
/// agent saw.
pub async fn changed(workspace: &Workspace<'_>, event: &Event) -> Option<String> {
    match event {
        Event::Searched {
            pattern,
            glob,
            digest,
        } => {
            let now = workspace
                .search(pattern, glob)
                .ok()
                .as_ref()
                .map(Search::digest);
            (now.as_ref() != Some(digest))
                .then(|| format!("its search for `{pattern}` has another result"))
        }
        Event::Listed { glob, digest } => {
            let now = Globs::one(glob)
                .ok()
                .map(|globs| listing_digest(&workspace.list(&globs)));
            (now.as_ref() != Some(digest)).then(|| format!("the files in `{glob}` have changed"))
        }
        Event::LookedUp { lookup, digest } => {
            (lookup_digest(workspace, lookup) != *digest).then(|| format!("{lookup} changed"))
        }
        Event::SawState { digest } => (workspace.state.as_ref().map(StateRecord::digest)
            != *digest)
            .then(|| "GitHub's settings changed".into()),
        Event::NotRun { name } => workspace
            .command(name)
            .await
            .is_ok()
            .then(|| format!("the command `{name}` now has a result")),
        Event::Ran(seen) => {
            let same = workspace
                .command(&seen.name)
                .await
                .is_ok_and(|now| (now.exit, &now.output) == (seen.exit, &seen.output));
            (!same).then(|| format!("the command `{}` has another result", seen.name))
        }
        _ => None,
    }
}
