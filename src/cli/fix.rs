//! `failif fix`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::Regex;

use super::Exit;
use super::agents::{Agents, Limits};
use super::format::ListFormat;
use super::options::Consent;
use crate::base::console;
use crate::base::text::{self, escape, pattern};
use crate::jobs::fix::{self, Choice, Dialog, Fix, Outcome, Safety, Subject};
use crate::jobs::runner::{RunOptions, Runner};
use crate::jobs::{Project, runs};
use crate::repo::config::Severity;

#[derive(clap::Args)]
pub struct Args {
    /// The keys of findings or the numbers of entries; or one run, by its directory, its name or `latest`
    #[arg(value_name = "KEY|RUN", required = true)]
    names: Vec<String>,
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// Print the patches, and change nothing
    #[arg(long, conflicts_with = "accept")]
    dry_run: bool,
    /// Only this finding of the run; may be repeated
    #[arg(long = "finding", value_name = "ID", value_delimiter = ',')]
    findings: Vec<String>,
    /// Say yes to this RISKY patch, which an earlier `fix` has shown; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    #[command(flatten)]
    format: ListFormat,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    agents: Agents,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args) -> Result<Exit> {
    ensure!(
        !console::in_actions(),
        "`fix` prints findings, and this log may be public; run it on your own machine"
    );
    let (project, choice) = args.choose()?;
    let agent_pool = args.agents.agent_pool(&args.limits, false, false)?;
    let runner = Runner::new(RunOptions {
        agents: Some(agent_pool),
        ..args.consent.options()
    });
    let terminal = Terminal {
        format: args.format,
    };
    let fixes = fix::run(choice, &project, &runner, args.dry_run, &terminal)?;

    let has = |outcome| fixes.iter().any(|fix| fix.outcome == outcome);
    let has_tests = args.consent.allow_commands && !project.config.commands.is_empty();
    if has(Outcome::Applied) && !has_tests {
        console::err(
            "No tests were run; configure `commands`, and pass --allow-commands. Nothing is committed.",
        );
    }
    if has(Outcome::NotAccepted) && !has(Outcome::Applied) {
        console::err("Nothing was changed.");
    }
    let mends_a_blocker =
        |fix: &Fix| fix.outcome == Outcome::Applied && fix.severity == Severity::Blocker;
    if args.run().is_none() && fixes.iter().any(mends_a_blocker) {
        console::err("`failif audit --failed` asks again about what has changed.");
    }
    if args.format.is_json() {
        console::json(&serde_json::json!({ "fixes": fixes }))?;
    } else if fixes.is_empty() {
        console::err(match args.run() {
            Some(_) => "That run has no confirmed finding left to fix.",
            None => "The patches for those are in the tree already.",
        });
    }
    Ok(if has(Outcome::Refused) || has(Outcome::RolledBack) {
        Exit::Failed
    } else if has(Outcome::NoPatch) {
        Exit::Inconclusive
    } else {
        Exit::Done
    })
}

impl Args {
    /// The run that is named, unless the names are keys.
    fn run(&self) -> Option<&Path> {
        static KEY: LazyLock<Regex> =
            pattern!(r"(?i)^\s*(?:#?[0-9a-f]{1,12}|[0-9a-f]{8}-[0-9]{1,5}|manual-\S*)\s*$");
        let [name] = &self.names[..] else {
            return None;
        };
        let path = Path::new(name);
        let is_key = KEY.is_match(name) && runs::open(path, &self.directory).is_err();
        (!is_key).then_some(path)
    }

    fn choose(&self) -> Result<(Project, Choice)> {
        if let Some(name) = self.run() {
            let run = runs::open(name, &self.directory)?;
            let project = Project::open(&runs::tree_of(&run, &self.directory)?, true)?;
            let choice = Choice::of_run(&run, &project, &self.findings, &self.accept)?;
            return Ok((project, choice));
        }
        ensure!(
            self.findings.is_empty(),
            "--finding chooses among a run's findings; leave it out when you name keys"
        );
        let project = Project::open(&self.directory, true)?;
        let ledger = self.agents.ledger.chosen()?;
        let choice = Choice::of_keys(&self.names, &self.accept, &project, &ledger)?;
        Ok((project, choice))
    }
}

/// When stdout is JSON, no patch is shown as it comes, so the user is asked about none.
struct Terminal {
    format: ListFormat,
}

impl Dialog for Terminal {
    fn show_patch(&self, finding: &Subject, safety: Safety, diff: &str) -> Result<()> {
        if self.format.is_json() {
            return Ok(());
        }
        let Subject { id, path, line, .. } = finding;
        let summary = text::squeeze(&finding.summary);
        let heading = escape::line(&format!("# {id} {safety} {path}:{line}: {summary}"));
        let diff = if console::is_terminal() {
            escape::lines(diff)
        } else {
            diff.to_owned()
        };
        console::verbatim(&format!("{heading}\n{diff}"))
    }

    fn confirm(&self, risk: &str) -> Result<bool> {
        Ok(!self.format.is_json()
            && console::confirm(&format!("This is RISKY: {risk}. Apply it?"))?)
    }

    fn show_outcome(&self, fix: &Fix) {
        let safety: &str = fix.safety.map_or("", Into::into);
        let outcome = fix.outcome.to_string().replace('-', " ");
        let reason = text::clip(&fix.reason, 400);
        console::err(&escape::line(&format!(
            "{}  {safety:5}  {outcome}: {reason}",
            fix.id
        )));
    }
}
