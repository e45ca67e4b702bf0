//! `failif check`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Exit;
use super::format::Format;
use super::options::{Consent, Part, REVIEWS, Target};
use super::output::Output;
use crate::base::console;
use crate::base::text::{self, Secrets, escape};
use crate::checks::sites;
use crate::jobs::Project;
use crate::jobs::audit::{self, Planner};
use crate::jobs::repair::{self, Repaired};
use crate::jobs::runner::{Explanation, RunOptions, Runner};
use crate::output::report::json;
use crate::run::RunKind;
use crate::verdict::Report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Run this rule alone, and show what its checks looked at
    #[arg(long, value_name = "ID", conflicts_with = "out")]
    explain: Option<String>,
    /// First pin the reported actions to commits, which asks GitHub, and move outsiders' text into `env`
    #[arg(long, conflicts_with = "explain")]
    fix: bool,
    /// Store the run here; otherwise nothing is stored
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder of statements that `review` checks look in [env: FAILIF_DATA_ROOT]
    #[arg(long, value_name = "DIR")]
    data_root: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<Exit> {
    if args.fix {
        fix(args)?;
    }
    let runner = Runner::new(RunOptions {
        reviews: REVIEWS,
        ..args.consent.options()
    });
    let fingerprinting = args.consent.allow_commands || args.out.is_some();
    let project = Project::open(&args.target.directory, fingerprinting)?;
    let project = project.with_data_root(args.data_root.as_deref());
    let selection = args.part.select(&project, args.explain.as_ref())?;
    let planner = Planner::new(RunKind::Check, &project, &selection);
    if let Some(out) = &args.out {
        return args
            .output
            .print(&audit::run(&planner, &runner, Some(out), true)?);
    }
    if let Some(id) = &args.explain
        && project.checks_of(id).is_none()
        && !project.sites_of(id).is_empty()
    {
        return explain_sites(&project, id, args.output.format);
    }
    let checked = audit::check(&planner, &runner, args.explain.is_some())?;
    let report = checked.report();
    let explanations = checked.explanations;
    let Some(id) = &args.explain else {
        return args.output.print(&report);
    };
    let checks = explanations.get(id).with_context(|| {
        format!("{id} is not decided by a check on the tree; `failif audit --rule {id}` decides it")
    })?;
    if args.output.format == Format::JSON {
        let mut document = json::document(&report);
        document["explain"] = serde_json::to_value(checks)?;
        console::json(&document)?;
        return Ok(report.verdict.into());
    }
    console::out(&explain(&report, id, checks))?;
    args.output.print(&report)
}

/// It tells of each repair on stderr, since stdout is for the report of what remains.
fn fix(args: &Args) -> Result<()> {
    let runner = Runner::new(RunOptions {
        allow_commands: false,
        ..args.consent.options()
    });
    let project = Project::open(&args.target.directory, false)?;
    let selection = args.part.select(&project, None)?;
    let planner = Planner::new(RunKind::Check, &project, &selection);
    let report = audit::check(&planner, &runner, false)?.report();
    for Repaired { path, line, result } in repair::run(&project.tree, &report)? {
        let said = result.unwrap_or_else(|why| format!("left for you to fix: {why}"));
        let said = format!("{path}:{line}: {said}");
        console::err(&escape::line(&Secrets::credentials().mask(&said)));
    }
    Ok(())
}

/// Lists the places that agents would be asked about.
fn explain_sites(project: &Project, id: &str, format: Format) -> Result<Exit> {
    let listing = sites::list(
        project.sites_of(id),
        &project.reviewable(),
        &project.tree,
        &project.map,
    )?;
    let mut places = Vec::new();
    for (path, own) in &listing.by_file {
        places.extend(own.is_whole.then(|| path.clone()));
        places.extend(own.lines.iter().map(|line| format!("{path}:{line}")));
    }
    let obstacles: Vec<_> = listing.obstacles.iter().map(ToString::to_string).collect();
    if format == Format::JSON {
        console::json(&serde_json::json!({ "rule": id, "sites": places, "obstacles": obstacles }))?;
    } else {
        let total = format!(
            "{id} has {}; `failif audit` asks about each.",
            text::count(places.len(), "site")
        );
        let lines = places.iter().chain(&obstacles).chain([&total]);
        console::out(
            &lines
                .map(|line| escape::line(line) + "\n")
                .collect::<String>(),
        )?;
    }
    Ok(if obstacles.is_empty() {
        Exit::Done
    } else {
        Exit::Inconclusive
    })
}

fn explain(report: &Report, id: &str, checks: &[Explanation]) -> String {
    let (spec, wording) = report
        .rule(id)
        .map_or(("", ""), |rule| (&rule.spec, &rule.text));
    let mut lines = vec![format!("{id}: FAIL IF {}", text::squeeze(wording))];
    for check in checks {
        lines.push(format!(
            "The check at {spec}:{}: {}",
            check.line, check.summary
        ));
        lines.extend(
            check
                .files
                .iter()
                .map(|file| format!("  - {}: {}", file.path, file.seen)),
        );
    }
    lines
        .iter()
        .map(|line| escape::line(line) + "\n")
        .collect::<String>()
        + "\n"
}
