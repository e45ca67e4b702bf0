//! The `assignment` tool, and the same account of a unit for its prompt.

use std::collections::HashSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run_command::RunCommand;
use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use super::{orientation, paging};
use crate::agent::Filed;
use crate::base::text::Position;
use crate::run::{BriefNote, OpenEntry, Plan, Role, Tally, Task, Unit};

/// The lists that are shortened to fit a reply, from the first. The prompt has them whole.
const OPTIONAL: [&str; 5] = [
    "also_in_scope",
    "callers",
    "known",
    "found_so_far",
    "already_recorded",
];

/// What this unit still owes, which at first is just what the prompt says: the `rules` without a
/// result, each with the `sites` that are left, the `files` not yet read to their end, the `parts` of large files that are yours, the
/// `findings` without a ruling, and `rejected` claims to correct or withdraw. `already_recorded`
/// lists this unit's own findings, `known` those of earlier audits, `also_in_scope` files that need
/// not be read whole, and `commands` those that you may run, often none. When `cut` is true, ask again
/// once you have answered what is shown.
#[derive(Deserialize, JsonSchema)]
pub struct Assignment {}

impl Tool for Assignment {
    const NAME: &str = "assignment";
    const ROLES: Roles = Roles::All;

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        Ok(shortened(session.assignment(), session.room()))
    }
}

fn shortened(mut assignment: Value, room: usize) -> Value {
    let shorten = |assignment: &mut Value, pointer: &str, least: usize| {
        let excess = paging::size_of(assignment).saturating_sub(room);
        let Some(Value::Array(list)) = assignment.pointer_mut(pointer).filter(|_| excess > 0)
        else {
            return false;
        };
        let before = list.len();
        let fitting = paging::fitting(list, paging::size_of(list).saturating_sub(excess)).len();
        list.truncate(fitting.max(least));
        list.len() < before
    };
    for key in OPTIONAL {
        shorten(&mut assignment, &format!("/{key}"), 0);
    }
    // What is owed keeps an item at least, so that asking again always makes progress.
    let rules = assignment["rules"].as_array().map_or(0, Vec::len);
    let sites = (0..rules).rev().map(|rule| format!("/rules/{rule}/sites"));
    let mut is_cut = false;
    for pointer in sites.chain(["/findings".to_owned()]) {
        is_cut |= shorten(&mut assignment, &pointer, 1);
    }
    assignment["cut"] = is_cut.into();
    assignment
}

impl Session<'_> {
    fn assignment(&self) -> Value {
        let workspace = self.workspace;
        let entries: Vec<_> = self
            .unit
            .entries
            .iter()
            .filter_map(|key| workspace.entries.get(key.as_str()))
            .flatten()
            .copied()
            .collect();
        let mut assignment = assignment_among(
            &workspace.run.plan,
            &entries,
            &workspace.filed,
            self.unit,
            &self.tally.borrow(),
        );
        let may_run = RunCommand::ROLES.includes(self.unit.role());
        assignment["commands"] = json!(if may_run {
            workspace.runnable()
        } else {
            Default::default()
        });
        if self.unit.task.lenses().any(|lens| lens == "tracer") {
            assignment["callers"] = orientation::callers(workspace, self.unit);
        }
        self.mask_fields(&mut assignment);
        assignment
    }

    /// What an attempt that is about to start will owe.
    pub fn next_assignment(&self, brief: &[BriefNote]) -> Value {
        let mut assignment = self.assignment();
        assignment["files"] = json!(self.unit.files);
        assignment["brief"] = json!(brief);
        assignment["lacks_dependencies"] =
            (!self.unit.scope.is_empty() && !self.workspace.has_installed_dependencies()).into();
        if self.unit.role() == Role::Brief {
            assignment["landmarks"] = orientation::landmarks(self.workspace);
        }
        assignment
    }
}

/// What a unit still owes, given what its journal holds.
pub fn assignment(plan: &Plan, filed: &Filed, unit: &Unit, tally: &Tally) -> Value {
    assignment_among(plan, &Vec::from_iter(&plan.entries), filed, unit, tally)
}

/// `entries` must hold the unit's own open entries, and may hold others.
fn assignment_among(
    plan: &Plan,
    entries: &[&OpenEntry],
    filed: &Filed,
    unit: &Unit,
    tally: &Tally,
) -> Value {
    let optional: Vec<_> = unit
        .scope
        .iter()
        .filter(|path| !unit.files.contains(path))
        .take(100)
        .collect();
    let part = |(path, part): (&String, &Range<Position>)| {
        let last_line = part.end.line - usize::from(part.end.offset == 0);
        json!({ "path": path, "first_line": part.start.line, "last_line": last_line })
    };
    let role = match unit.role() {
        Role::VerifyFinding => "verify",
        _ if tally.is_explored => Role::Rules.name(),
        role => role.name(),
    };
    let mut assignment = json!({
        "role": role,
        "unit": unit.id,
        "rules": owed_rules(plan, unit, tally),
        "files": tally.unread(unit),
        "parts": unit.parts.iter().map(part).collect::<Value>(),
        "also_in_scope": optional,
        "findings": awaiting_ruling(plan, entries, filed, unit, tally),
        "known": filed.known_to(unit),
        "rejected": rejected_claims(tally),
        "already_recorded": already_recorded(tally),
    });
    if let Some(scan) = plan.kind.scan() {
        let briefs: Vec<_> = unit
            .task
            .lenses()
            .filter_map(|lens| scan.lenses.get(lens))
            .map(|brief| brief.trim())
            .collect();
        assignment["lens"] = json!((!briefs.is_empty()).then(|| briefs.join("\n\n")));
        assignment["lenses"] = unit.task.lenses().collect();
        if scan.imported.is_some() {
            assignment["from_scanner"] = json!(true);
        }
        assignment["diff_prefix"] = json!(scan.diff.as_ref().map(|diff| &diff.prefix));
    }
    assignment["probes"] = json!(unit.role() == Role::VerifyFinding && plan.allows_probes());
    match &unit.task {
        Task::Lens { found_so_far, .. } => assignment["found_so_far"] = json!(found_so_far),
        Task::VerifyFinding(findings) | Task::Refute(findings) => {
            let owed = findings
                .iter()
                .filter(|owed| !tally.rulings.contains_key(&owed.finding.id));
            assignment["findings"] = json!(Vec::from_iter(owed));
        }
        Task::Cluster(candidates) => assignment["reports"] = json!(candidates),
        Task::Fix { finding } => assignment["finding"] = finding.clone(),
        Task::Review(review) => assignment["review"] = json!(review),
        _ => {}
    }
    assignment
}

fn owed_rules(plan: &Plan, unit: &Unit, tally: &Tally) -> Value {
    let owed: Vec<_> = unit
        .owes
        .iter()
        .filter(|item| !tally.is_answered(unit, item))
        .collect();
    let rules = unit
        .rule_ids()
        .into_iter()
        .filter(|id| owed.iter().any(|item| item.rule == *id))
        .chain(unit.task.rule_to_compile())
        .filter_map(|id| plan.rule(id));
    let rules = rules.map(|rule| {
        let items = owed.iter().filter(|item| item.rule == rule.id);
        let clauses: Vec<_> = items.clone().filter_map(|item| item.clause.as_ref()).collect();
        let mut shown = json!({
            "id": rule.id, "clauses": clauses, "text": rule.text,
            "spec": rule.spec, "heading": rule.heading, "line": rule.line, "excluded": rule.excluded,
        });
        if let Some(sites) = unit.sites.get(&rule.id) {
            let left: HashSet<_> = items.flat_map(|item| tally.owed_sites(unit, item)).map(|site| &site.id).collect();
            shown["sites"] = json!(Vec::from_iter(sites.iter().filter(|site| left.contains(&site.id))));
        }
        shown
    });
    rules.collect()
}

fn rejected_claims(tally: &Tally) -> Value {
    let claims = tally.open_claims().map(|claim| {
        json!({
            "claim": claim.claim, "what": claim.subject(),
            "summary": claim.summary, "error": claim.error,
        })
    });
    claims.collect()
}

fn already_recorded(tally: &Tally) -> Value {
    let of_audit = tally.findings.iter().map(|finding| {
        format!(
            "{} in {}: {}",
            finding.severity.word(),
            finding.path(),
            finding.summary
        )
    });
    let of_review = tally.review_findings.iter().map(|finding| {
        format!(
            "{} in {}: {}",
            finding.severity.word(),
            finding.aspect,
            finding.title
        )
    });
    of_audit.chain(of_review).collect()
}

/// The entries that still await this unit's ruling.
fn awaiting_ruling(
    plan: &Plan,
    entries: &[&OpenEntry],
    filed: &Filed,
    unit: &Unit,
    tally: &Tally,
) -> Value {
    let owed = |entry: &&OpenEntry| {
        unit.entries.contains(&entry.key) && !tally.rulings.contains_key(&entry.key)
    };
    let shown = |entry: &OpenEntry| {
        let rule = entry.rule.as_deref().and_then(|id| plan.rule(id));
        json!({
            "id": entry.key, "severity": entry.severity,
            "rule": rule.map(|rule| format!("FAIL IF {}", rule.text)),
            "files": entry.paths(),
            "changed": entry.guards,
            "others": filed.other_failures(entry),
            "text": filed.text_of(entry),
        })
    };
    entries.iter().copied().filter(owed).map(shown).collect()
}
