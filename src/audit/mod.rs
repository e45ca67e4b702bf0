//! The main job: plan, run the checks, ask the agents, judge.

mod checking;
mod fragments;
mod groups;
mod planner;
mod project;
mod selection;
pub mod waive;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

pub use checking::Explanation;
pub use fragments::folder as fragments_folder;
pub use planner::Planner;
pub use project::Project;
pub use selection::Selection;

use crate::agent::engines::Engine;
use crate::agent::{Limits, Scheduler, Workspace};
use crate::checks::Commands;
use crate::process::Clock;
use crate::record::fragment::{self, Sources};
use crate::record::{Citation, Event, Journal, Role, Run, Unit};
use crate::text::{Secrets, escape};
use crate::verdict::{self, Report};
use crate::{config, report};
use checking::Checking;

/// How the planned work is to be done.
pub struct Means<'m> {
    pub engine: Option<&'m dyn Engine>,
    pub allow_commands: bool,
    pub deadline: Duration,
    pub limits: Limits,
    /// Progress may say nothing about findings.
    pub public: bool,
}

/// Plans a run, does all of it, and stores it with its report.
pub fn run(planner: &Planner, means: &Means, out: Option<&Path>) -> Result<Report> {
    let project = planner.project;
    let (runtime, clock) = start(means.deadline)?;
    let deadline = jiff::Timestamp::now().checked_add(means.deadline)?;
    let (mut checking, secrets) = Checking::scan(project, &ids(planner), false)?;
    let mut plan = planner.plan()?;
    plan.deadline = Some(deadline);
    plan.rules.iter_mut().for_each(|rule| rule.text = secrets.mask(&rule.text).into_owned());
    let run = Run::create(plan, out)?;
    let commands =
        Commands::new(&project.tree, &project.config.commands, means.allow_commands, clock.clone(), &secrets);

    for unit in &run.plan.units {
        let events = match (unit.role, planner.fragments) {
            (Role::Checks, _) => runtime.block_on(checking.finish(project, &commands, &secrets)),
            (Role::Fragment, Some(folder)) => {
                fragments::events(folder, unit, &Sources { plan: &run.plan, tree: &project.tree, secrets: &secrets })
            }
            _ => continue,
        };
        record(&run, unit, events, project, &secrets)?;
    }
    let workspace = Workspace::new(&run, &project.tree, &project.domains, &commands, &secrets);
    let units: Vec<_> = run.plan.units.iter().filter(|unit| unit.needs_agent()).collect();
    Scheduler::new(&workspace, means.engine, means.limits, &clock).run(&units, runtime.handle(), means.public)?;
    conclude(&run)
}

/// Runs the checks and stores nothing.
pub fn check(
    planner: &Planner,
    allow_commands: bool,
    deadline: Duration,
    explain: bool,
) -> Result<(Report, HashMap<String, Vec<Explanation>>)> {
    let (project, tree) = (planner.project, &planner.project.tree);
    let (mut checking, secrets) = Checking::scan(project, &ids(planner), explain)?;
    let mut plan = planner.plan()?;
    plan.rules.iter_mut().for_each(|rule| rule.text = secrets.mask(&rule.text).into_owned());
    let (runtime, clock) = start(deadline)?;
    let commands = Commands::new(tree, &project.config.commands, allow_commands, clock, &secrets);
    let mut events = runtime.block_on(checking.finish(project, &commands, &secrets));
    // Each read has made sure of its own file; only a command gives the tree time to change after that.
    events.push(Event::Closed { stop: None, drift: if tree.is_fingerprinting() { tree.drift() } else { Vec::new() } });
    Ok((verdict::judge(&plan, &[Some(Journal::of(events))], config::today()), checking.into_explanations()))
}

/// A stored run's verdict, computed afresh from its plan and journals.
pub fn judge(run: &Run) -> Report {
    Report { run: Some(run.path.display().to_string()), ..verdict::judge(&run.plan, &run.journals(), config::today()) }
}

fn ids<'p>(planner: &'p Planner) -> Vec<&'p str> {
    planner.rules().into_iter().map(|rule| rule.id.as_str()).collect()
}

fn start(deadline: Duration) -> Result<(tokio::runtime::Runtime, Clock)> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let clock = runtime.block_on(async { Clock::start(deadline) }).context("cannot listen for Ctrl-C")?;
    Ok((runtime, clock))
}

/// Writes the journal of a unit that needed no agent, keeping each file that it cites.
fn record(run: &Run, unit: &Unit, events: Vec<Event>, project: &Project, secrets: &Secrets) -> Result<()> {
    let (mut journal, _) = run.take(unit)?.with_context(|| format!("another process has taken {}", unit.id))?;
    events.iter().try_for_each(|event| journal.append(event))?;
    // A file with a secret in it is not kept at all: a check may have matched only a part of the secret.
    let (secret, plain): (Vec<_>, Vec<_>) =
        events.iter().flat_map(Event::citations).partition(|at| Secrets::is_in(at.quote()));
    let paths =
        |citations: Vec<&Citation>| citations.into_iter().map(|at| at.path().to_owned()).collect::<BTreeSet<_>>();
    for file in paths(plain).difference(&paths(secret)).filter_map(|path| project.tree.file(path)) {
        if let Ok(text) = project.tree.text(file) {
            journal.append(&run.keep(&file.path, &secrets.mask_file(&file.path, &text))?)?;
        }
    }
    journal.append(&Event::Closed { stop: None, drift: project.tree.drift() })
}

/// Judges the run and stores each form of its report.
fn conclude(run: &Run) -> Result<Report> {
    let report = judge(run);
    run.write("report.json", (escape::json(&serde_json::to_string_pretty(&report)?) + "\n").as_bytes())?;
    run.write("report.md", report::markdown::render(&report).as_bytes())?;
    for domain in &report.domains {
        run.write(
            &format!("fragments/{}", fragment::file_name(&domain.name)),
            report::fragment::render(&report, domain).as_bytes(),
        )?;
    }
    Ok(report)
}
