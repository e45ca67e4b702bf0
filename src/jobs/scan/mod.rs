//! A deep scan of a directory or a diff. It plans its own units, which run as an audit's do.

mod diff;
pub mod lenses;
mod planner;
mod profile;
mod readers;
mod rounds;
mod target;
mod walk;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

pub use planner::{Choices, Probes};
pub use profile::init;
pub use rounds::carry_out;
pub use target::Target;

use super::runner::{Runner, Spending};
use super::{audit, runs};
use crate::base::console;
use crate::base::text::{Secrets, escape};
use crate::checks::probe;
use crate::output::ledger::Ledger;
use crate::run::{Effort, Lens, Plan, Run, Stage};
use crate::verdict::Report;

pub struct Request<'r> {
    pub path: &'r Path,
    /// With a base, only what differs from it is scanned.
    pub base: Option<&'r str>,
    pub red_team: bool,
    pub choices: Choices,
    pub out: Option<&'r Path>,
    /// The ledger whose triage it honours.
    pub ledger: Ledger,
    /// The user has agreed to the cost in advance.
    pub yes: bool,
    /// Describes a plan to the user, who is then asked to agree to it.
    pub describe: fn(&Plan) -> String,
}

/// A scan as it is planned before anything is spent.
struct Draft {
    target: Target,
    plan: Plan,
    /// The repository's own lenses.
    lenses: Vec<Lens>,
    /// An agent is to replace those lenses, which are only a guess from the code.
    needs_profile: bool,
}

/// Plans a scan, and spends nothing.
pub fn preview(request: &Request, runner: &Runner) -> Result<Plan> {
    Ok(request.draft(runner)?.plan)
}

/// Plans a scan, gets the user's consent, and does all of it.
pub fn start(request: &Request, runner: &Runner) -> Result<Report> {
    let Draft {
        target,
        plan,
        lenses: mut own,
        needs_profile,
    } = request.draft(runner)?;
    if !target.walked.has_nothing_to_read() {
        request.ask_consent(&plan, &target, runner)?;
    }
    let mut choices = request.choices.clone();
    let runtime = runner.runtime()?;
    if choices.probes == Probes::On
        && let Err(why) = runtime.block_on(probe::check_sandbox())
    {
        console::err(&escape::line(&format!(
            "warning: probes are refused, since {why:#}"
        )));
        choices.probes = Probes::NoSandbox(format!("{why:#}"));
    }
    if needs_profile
        && let Some(profiled) = profile::ask_agent(&target.project, runner, choices.tier)?
    {
        own = profiled;
        // If they cannot be cached, the next scan only pays for another profile.
        let _ = lenses::cache(target.project.tree.root(), &own);
    }
    let mut plan = target.plan(&choices, own, runner)?;
    let ledger = target.project.read_ledger(&request.ledger);
    if let Some(doubt) = &ledger.doubt {
        let warning = format!(
            "warning: triaged findings may come back, since {}",
            doubt.message
        );
        console::err(&escape::line(&warning));
    }
    audit::bind_decisions(&mut plan, &target.project, &ledger);
    // A scan is to look with fresh eyes, so it is told only of what has been decided.
    let mut texts = audit::entry_texts(&ledger, Secrets::credentials());
    texts.retain(|key, _| plan.triage.iter().any(|triaged| triaged.key == *key));
    let run = runs::store(plan, &texts, request.out)?;
    runs::note_engine(&run, &runner.engine_flags());
    carry_out(&run, &target, runner)
}

/// Does what a stored scan still lacks, once the user has agreed again.
pub fn resume(run: &Run, request: &Request, runner: &Runner) -> Result<Report> {
    let target = Target::of(run, &runs::tree_of(run, request.path)?)?;
    ensure!(
        request.choices.probes == Probes::On || !run.plan.has_stage(Stage::Probes),
        "that scan runs probes; pass --allow-probes to carry on with it"
    );
    request.ask_consent(&run.plan, &target, runner)?;
    carry_out(run, &target, runner)
}

impl Request<'_> {
    fn draft(&self, runner: &Runner) -> Result<Draft> {
        let target = Target::open(self.path, self.base, self.red_team)?;
        target.refuse_if_empty()?;
        let base = target.diff.as_ref().map(|diff| diff.base.as_str());
        let written = lenses::load(&target.project, base)?;
        // A change is never profiled, or it could choose how it is looked at.
        let needs_profile = written.is_none()
            && base.is_none()
            && self.choices.effort != Effort::Low
            && !self.red_team;
        let lenses = written.unwrap_or_else(|| lenses::by_signs(&target.project));
        let plan = target.plan(&self.choices, lenses.clone(), runner)?;
        Ok(Draft {
            target,
            plan,
            lenses,
            needs_profile,
        })
    }

    /// The clock starts once the user has agreed.
    fn ask_consent(&self, plan: &Plan, target: &Target, runner: &Runner) -> Result<()> {
        let forecast = target.forecast(&plan.units, plan.judges(), runner);
        runner.warn_of_limits(&forecast);
        runner.ask_consent(&Spending {
            work: "scan",
            preview: "see its plan with --plan",
            units: &plan.units,
            summary: (self.describe)(plan).trim_end(),
            yes: self.yes,
        })?;
        runner.start_for(&forecast, Duration::ZERO).map(drop)
    }
}
