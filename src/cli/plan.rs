//! `failif plan`.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Exit;
use super::options::{Agents, Part, Target};
use super::output::ListFormat;
use crate::agent::Prompt;
use crate::audit::{Planner, Project};
use crate::console;
use crate::record::{Job, Plan, Unit};
use crate::text::{self, count, escape};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print the prompt that this unit would be given
    #[arg(long, value_name = "UNIT")]
    prompt: Option<String>,
    #[arg(long, value_enum, default_value = "terminal")]
    format: ListFormat,
    #[command(flatten)]
    agents: Agents,
    #[command(flatten)]
    part: Part,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (choice, ledger) = args.agents.resolve()?;
    let project = Project::open(&args.target.directory, true)?;
    let (selection, rules_per_unit) = (args.part.select(&project, None)?, args.agents.rules_per_unit);
    let plan =
        Planner { project: &project, job: Job::Audit, selection: &selection, rules_per_unit, fragments: None, ledger }
            .plan()?;
    match (&args.prompt, args.format) {
        (Some(id), _) => {
            let ids: Vec<_> = agent_units(&plan).map(|unit| &unit.id).collect();
            let unit = agent_units(&plan)
                .find(|unit| unit.id == *id)
                .with_context(|| format!("no agent has a unit `{id}`; {}", text::suggest(id, &ids)))?;
            let by_command = choice.engine()?.is_some_and(|engine| engine.calls_tools_by_command());
            console::out(&escape::lines(&Prompt::first(&project.domains, &plan, unit, by_command)?.whole()))?;
        }
        (None, ListFormat::Json) => console::json(&document(&plan))?,
        (None, ListFormat::Terminal) => console::out(&table(&plan))?,
    }
    Ok(Exit::Done)
}

fn agent_units(plan: &Plan) -> impl Iterator<Item = &Unit> {
    plan.units.iter().filter(|unit| unit.needs_agent())
}

fn document(plan: &Plan) -> Value {
    let unit = |unit: &Unit| json!({ "id": unit.id, "role": unit.role, "domain": unit.domain, "model": unit.tier, "rules": unit.rule_ids(), "files": unit.files });
    let checked: Vec<_> = plan.units.iter().filter(|unit| !unit.needs_agent()).flat_map(Unit::rule_ids).collect();
    json!({
        "commit": plan.commit, "gate_eligible": plan.not_eligible.is_empty(), "not_eligible": plan.not_eligible,
        "checks": checked, "units": agent_units(plan).map(unit).collect::<Value>(), "doubts": plan.doubts,
    })
}

fn table(plan: &Plan) -> String {
    let width = plan.units.iter().map(|unit| unit.id.len()).max().unwrap_or(0);
    let row = |unit: &Unit| {
        let by = if unit.needs_agent() { unit.tier.name() } else { "code" };
        let work = match unit.qualitative {
            true => format!("reads {} of {}", unit.files.len(), count(unit.scope.len(), "file")),
            false => text::some_of(&unit.rule_ids(), 12),
        };
        format!("{:width$}  {by}  {work}", unit.id)
    };
    let mut lines: Vec<_> =
        plan.units.iter().filter(|unit| unit.qualitative || !unit.owes.is_empty()).map(row).collect();
    lines.extend(plan.doubts.iter().map(|doubt| format!("In doubt already: {}; {}.", doubt.message, doubt.mend)));
    lines.push(format!(
        "{}; {} for agents.",
        count(plan.rules.len(), "rule"),
        count(agent_units(plan).count(), "unit")
    ));
    lines.iter().map(|line| escape::line(line) + "\n").collect()
}
