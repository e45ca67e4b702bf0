//! `failif ledger`.

mod add;
mod operations;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::Exit;
use super::options::LedgerChoice;
use super::output::Listing;
use crate::base::console;
use crate::base::text::{self, count};
use crate::jobs::fix::prevention::Prevention;
use crate::jobs::keys::Unknown;
use crate::output::ledger::filing::Filed;
use crate::output::ledger::{Entry, Reason};
use crate::repo::config;
use add::AddArgs;
use operations::{ChosenLedger, Closing, Error, write_private};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    ledger: LedgerChoice,
    /// The repository whose ledger it is
    #[arg(long, value_name = "DIR", default_value = ".", global = true)]
    directory: PathBuf,
    #[command(flatten)]
    output: Listing,
}

#[derive(clap::Subcommand)]
enum Action {
    /// File a run's failures, BLOCKERs and WARNINGs and, unless it passed, its report
    #[command(after_help = "Example:\n  failif ledger file latest")]
    File {
        /// A run's directory, its name in `failif runs`, or `latest`
        run: PathBuf,
    },
    /// List the open entries
    #[command(after_help = "Example:\n  failif ledger list --all")]
    List {
        /// The closed ones too
        #[arg(long)]
        all: bool,
    },
    /// Show one entry
    #[command(after_help = "Example:\n  failif ledger show 5e717458d7f0")]
    Show {
        /// Its key, its first digits, or its number
        entry: String,
    },
    /// Save what `publish` needs from the ledger. It is still private
    #[command(after_help = "Example:\n  failif ledger snapshot --out ../snapshot.json")]
    Snapshot {
        /// [default: stdout]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write the open entries to a file, for `audit --second-opinion`. It is private
    #[command(after_help = "Example:\n  failif ledger export --out ../open.json")]
    Export {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// File something that no audit found
    #[command(
        after_help = "Examples:\n  failif ledger add 'a link outlives its note' --path src/shares.py\n  failif ledger add --from latest"
    )]
    Add(AddArgs),
    /// Close an entry of the local ledger, which discloses it at the next `publish`
    #[command(after_help = "Example:\n  failif ledger close 5e717458d7f0 --fixed-in 12")]
    Close {
        /// Its key, its first digits, or its number
        entry: String,
        /// It is not worth fixing, and is not filed again while its code is unchanged. To let audits pass, use `failif triage`
        #[arg(long, alias = "not-planned", conflicts_with = "fixed_in")]
        dismissed: bool,
        /// The pull request that fixed it
        #[arg(long, value_name = "NUMBER")]
        fixed_in: Option<u64>,
        /// What its disclosure should say
        #[arg(long, value_name = "TEXT")]
        public_summary: Option<String>,
    },
}

pub fn run(args: &Args) -> Result<Exit> {
    let ledger = ChosenLedger::new(args.ledger.chosen()?, &args.directory)?;
    match perform(&args.action, &ledger, &args.output) {
        Ok(()) => Ok(Exit::Done),
        Err(Error::Unreachable(error)) => {
            super::print_error(&error);
            Ok(Exit::Inconclusive)
        }
        Err(Error::Other(error)) if error.is::<Unknown>() && args.output.is_public() => {
            Err(anyhow!(
                "the ledger has no such entry; --show-details names the nearest, in a log that may be public"
            ))
        }
        Err(Error::Other(error)) => Err(error),
    }
}

fn perform(action: &Action, ledger: &ChosenLedger, output: &Listing) -> operations::Result<()> {
    match action {
        Action::File { run } => print_filed(output, &ledger.file_run(run)?)?,
        Action::List { all } => print_list(output, &ledger.entries(*all)?, *all)?,
        Action::Show { entry } => {
            let (entry, neighbours) = ledger.entry(entry)?;
            print_entry(output, &entry, &neighbours, ledger.prevention(&entry))?;
        }
        Action::Snapshot { out: Some(out) } => write_private(out, &ledger.snapshot()?)?,
        Action::Snapshot { out: None } if output.is_public() => {
            let hint = "pass --out FILE";
            return Err(
                anyhow!("a snapshot is private, and this log may be public; {hint}").into(),
            );
        }
        Action::Snapshot { out: None } => console::json(&ledger.snapshot()?)?,
        Action::Export { out } => write_private(out, &ledger.export()?)?,
        Action::Add(args) => print_filed(output, &args.file(ledger)?)?,
        Action::Close {
            entry,
            dismissed,
            fixed_in,
            public_summary,
        } => {
            let advice = ledger.close(&Closing {
                entry,
                reason: if *dismissed {
                    Reason::NotPlanned
                } else {
                    Reason::Completed
                },
                fixed_in: *fixed_in,
                public_summary: public_summary.as_deref(),
            })?;
            if let Some(key) = advice.unfixed.filter(|_| !output.is_public()) {
                console::err(&format!(
                    "warning: the code that this BLOCKER cites has not changed, so an audit that finds it \
                     again will fail; to let it stand, run `failif triage {key} --as accepted --reason TEXT`"
                ));
            }
            if let Some(prevention) = advice.prevention.filter(|_| !output.is_public()) {
                output.print(&json!({ "prevention": prevention }), &prevention.lines())?;
            }
        }
    }
    Ok(())
}

fn print_filed(output: &Listing, filed: &Filed) -> Result<()> {
    let kinds = [
        ("opened", &filed.opened),
        ("seen again", &filed.seen_again),
        ("dismissed before", &filed.dismissed),
    ];
    let counts = kinds
        .map(|(kind, keys)| format!("{} {kind}", keys.len()))
        .join(", ");
    let and_report = if filed.report.is_some() {
        "; and the private report"
    } else {
        ""
    };
    let total = format!("Filed: {counts}{and_report}.");
    if output.is_public() {
        let counts = json!({
            "opened": filed.opened.len(),
            "seen_again": filed.seen_again.len(),
            "dismissed": filed.dismissed.len(),
        });
        return output.print(&json!({ "counts": counts }), &[total]);
    }
    let mut lines = Vec::new();
    for (kind, keys) in kinds {
        lines.extend(keys.iter().map(|key| format!("{key}  {kind}")));
    }
    lines.push(total);
    output.print(&json!(filed), &lines)
}

fn print_list(output: &Listing, entries: &[Entry], closed_too: bool) -> Result<()> {
    let open = entries
        .iter()
        .filter(|entry| entry.issue.closed.is_none())
        .count();
    let closed = entries.len() - open;
    let mut total = format!("{open} open");
    let triaged = entries
        .iter()
        .filter(|entry| state(entry) == "triaged")
        .count();
    if triaged > 0 {
        total += &format!(" ({triaged} triaged)");
    }
    if closed_too {
        total += &format!(", {closed} closed");
    }
    if output.is_public() {
        return output.print(&json!({ "counts": { "open": open } }), &[total]);
    }
    let lines: Vec<_> = entries.iter().map(row).chain([total]).collect();
    let described: Value = entries.iter().map(describe).collect();
    output.print(&json!({ "entries": described }), &lines)
}

fn row(entry: &Entry) -> String {
    let key = &entry.key;
    let severity = entry.severity.word();
    let day = entry.issue.opened.strftime("%Y-%m-%d");
    let state = state(entry);
    let place = entry
        .rule
        .clone()
        .or(paths(entry).into_iter().next())
        .unwrap_or("-".into());
    let summary = text::clip(&text::squeeze(&entry.summary), 100);
    format!("{key:12}  {severity:7}  {day}  {state:9}  {place}  {summary}")
}

fn print_entry(
    output: &Listing,
    entry: &Entry,
    neighbours: &[Entry],
    prevention: Option<Prevention>,
) -> Result<()> {
    ensure!(
        !output.is_public(),
        "an entry is private, and this log may be public; --show-details prints it"
    );
    let mut document = describe(entry);
    document["text"] = entry.text().into();
    let number = entry.issue.number;
    let filings = count(entry.sightings.len().max(1), "time");
    let decision = entry
        .decision()
        .map(|it| format!("\nTriaged as {}: {}", it.triage, it.reason));
    let decision = decision.unwrap_or_default();
    let text = format!(
        "{}\n\nEntry {number}: {}, filed {filings}.{decision}",
        entry.text(),
        state(entry)
    );
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    for Entry { key, summary, .. } in neighbours {
        lines.push(format!(
            "Also open in the same definition: {key}, {summary}"
        ));
    }
    if let Some(prevention) = prevention {
        lines.push(String::new());
        lines.extend(prevention.lines());
        document["prevention"] = json!(prevention);
    }
    output.print(&document, &lines)
}

fn describe(entry: &Entry) -> Value {
    json!({
        "key": entry.key,
        "number": entry.issue.number,
        "state": state(entry),
        "kind": entry.kind,
        "severity": entry.severity,
        "rule": entry.rule,
        "paths": paths(entry),
        "summary": entry.summary,
        "opened": entry.issue.opened,
        "closed": entry.issue.closed.map(|closed| closed.at),
        "sightings": entry.sightings.len(),
        "cwe": entry.cwe,
        "triage": entry.decision().map(|decision| json!({
            "as": decision.triage.disposition,
            "until": decision.triage.until,
            "reason": decision.reason,
        })),
    })
}

fn paths(entry: &Entry) -> indexmap::IndexSet<String> {
    entry
        .places()
        .into_iter()
        .filter_map(|place| place.path)
        .collect()
}

fn state(entry: &Entry) -> &'static str {
    let standing = entry.standing_decision(config::today());
    match entry.issue.closed.map(|closed| closed.reason) {
        None if standing.is_some() => "triaged",
        None => "open",
        Some(Reason::Completed) => "closed",
        Some(Reason::NotPlanned) => "dismissed",
        Some(Reason::Duplicate) => "duplicate",
    }
}
