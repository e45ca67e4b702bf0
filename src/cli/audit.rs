//! `failif audit`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Exit;
use super::options::{Agents, Consent, Part, Target, at_least_one};
use super::output::Output;
use crate::agent::Limits;
use crate::audit::{self, Means, Planner, Project};
use crate::config;
use crate::record::{Job, Run};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Store the run here, not under the state directory
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Take the agents' part from DIR/audit-<domain>.md
    #[arg(long, value_name = "DIR")]
    fragments: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    agents: Agents,
    /// How many agents work at once
    #[arg(long, env = "FAILIF_JOBS", value_name = "N", default_value_t = 4, value_parser = at_least_one())]
    jobs: usize,
    /// How many tries a unit gets; each is asked only for what is still owed
    #[arg(long, env = "FAILIF_ATTEMPTS", value_name = "N", default_value_t = 2, value_parser = at_least_one())]
    attempts: usize,
    /// Stop an attempt after this long
    #[arg(long, env = "FAILIF_UNIT_TIMEOUT", value_name = "SPAN", default_value = "15m", value_parser = config::duration)]
    unit_timeout: Duration,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (choice, ledger) = args.agents.resolve()?;
    let engine = choice.engine()?;
    args.out.as_deref().map(Run::check_destination).transpose()?;
    let fragments = args.fragments.as_deref().map(audit::fragments_folder).transpose()?;
    let project = Project::open(&args.target.directory, true)?;
    let planner = Planner {
        project: &project,
        job: Job::Audit,
        selection: &args.part.select(&project, None)?,
        rules_per_unit: args.agents.rules_per_unit,
        fragments: fragments.as_deref(),
        ledger,
    };
    let means = Means {
        engine: engine.as_deref(),
        allow_commands: args.consent.allow_commands,
        deadline: args.consent.deadline,
        limits: Limits { jobs: args.jobs, attempts: args.attempts as u32, unit_timeout: args.unit_timeout },
        public: args.output.is_public(),
    };
    args.output.print(&audit::run(&planner, &means, args.out.as_deref())?)
}
