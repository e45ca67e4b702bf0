//! `failif serve`: the rules, the checks and the open findings, for a person's own coding agent.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Exit;
use super::options::{LedgerChoice, Target};
use crate::agent::mcp::{self, Server};
use crate::base::text::{self, Secrets, escape};
use crate::jobs::partial;
use crate::output::ledger::{Entry, Ledger};
use crate::repo::{config, tree};

/// A longer reply would crowd the agent's own work out of its context.
const LONGEST_REPLY: usize = 60_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Let the agent, and so its provider, read the ledger's open findings
    #[arg(long)]
    share_findings: bool,
    #[command(flatten)]
    ledger: LedgerChoice,
}

struct Tools {
    root: PathBuf,
    /// It is `None` unless the user shares the findings.
    ledger: Option<Ledger>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paths {
    paths: Option<Vec<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Files {
    paths: Option<Vec<PathBuf>>,
    staged: Option<bool>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let tools = Tools {
        root: tree::find_root(&args.target.directory)?,
        ledger: args
            .share_findings
            .then(|| args.ledger.chosen())
            .transpose()?,
    };
    ensure!(
        tools.ledger != Some(Ledger::None),
        "--share-findings needs a ledger; pass --ledger local or --ledger github:OWNER/NAME"
    );
    mcp::serve(&tools)?;
    Ok(Exit::Done)
}

impl Server for Tools {
    fn tools(&self) -> Vec<Value> {
        let tool = |name: &str, description: &str, properties: Value| {
            json!({
                "name": name,
                "description": description,
                "inputSchema": { "type": "object", "properties": properties, "additionalProperties": false },
                "annotations": { "readOnlyHint": true },
            })
        };
        let path = json!({ "type": "string", "description": "A file, from the repository's root" });
        let paths = json!({ "type": "array", "items": path });
        let mut tools = vec![
            tool(
                "rules",
                "Lists the security rules that must stay true of some files, or all of them. \
                 Call it before you edit or create a file.",
                json!({ "paths": paths }),
            ),
            tool(
                "check",
                "Runs the rules that code decides, on some files, on what is staged, or on the whole \
                 repository. Fix what fails in the code, never by editing a rule or adding a waiver.",
                json!({ "paths": paths, "staged": { "type": "boolean" } }),
            ),
        ];
        if self.ledger.is_some() {
            tools.push(tool(
                "findings",
                "Lists the open security findings, or describes those in some files. They are \
                 private: never repeat one in a commit, a comment or a pull request.",
                json!({ "paths": paths }),
            ));
        }
        tools
    }

    fn call(&self, name: &str, arguments: &str) -> (bool, String) {
        let reply = match (name, &self.ledger) {
            ("rules", _) => parse(arguments).and_then(|it| self.rules(it)),
            ("check", _) => parse(arguments).and_then(|it| self.check(it)),
            ("findings", Some(ledger)) => parse(arguments).and_then(|it| self.findings(ledger, it)),
            ("findings", None) => Err(anyhow::anyhow!(
                "the findings are private; only the user can share them"
            )),
            _ => Err(anyhow::anyhow!(
                "there is no tool `{name}`; use `rules` or `check`"
            )),
        };
        match reply {
            Ok(text) => (true, shortened(text)),
            Err(error) => (false, shortened(format!("{error:#}"))),
        }
    }
}

impl Tools {
    fn rules(&self, Paths { paths }: Paths) -> Result<String> {
        let mut command = self.failif("rules")?;
        for path in paths.unwrap_or_default() {
            command.arg("--for").arg(self.within(path)?);
        }
        output_of(command)
    }

    fn check(&self, Files { paths, staged }: Files) -> Result<String> {
        let mut command = self.failif("check")?;
        command.args((staged == Some(true)).then_some("--staged"));
        for path in paths.unwrap_or_default() {
            let path = self.within(path)?;
            ensure!(
                !path.is_dir(),
                "`paths` takes files; leave it out to check the whole repository"
            );
            command.arg(path);
        }
        output_of(command)
    }

    fn findings(&self, ledger: &Ledger, Paths { paths }: Paths) -> Result<String> {
        let reading = ledger.read(&self.root);
        if let Some(doubt) = reading.doubt {
            bail!("{}; {}", doubt.message, doubt.hint);
        }
        let paths = paths.into_iter().flatten().map(|path| self.within(path));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let is_asked_for = |file: String| {
            paths
                .iter()
                .any(|path| self.root.join(&file).starts_with(path))
        };
        let is_wanted = |entry: &&Entry| {
            let mut places = entry.places().into_iter().filter_map(|place| place.path);
            entry.standing_decision(config::today()).is_none()
                && (paths.is_empty() || places.any(is_asked_for))
        };
        let entries: Vec<_> = reading.open.iter().filter(is_wanted).collect();
        let mut reply = String::new();
        for entry in &entries {
            let files = entry.places().into_iter().filter_map(|place| place.path);
            let files = text::some_of(&Vec::from_iter(files), 3);
            reply += &format!(
                "{} {} {files}: {}\n",
                entry.key,
                entry.severity.word(),
                entry.summary
            );
            if !paths.is_empty() {
                reply += &format!("{}\n\n", entry.findings_text());
            }
        }
        reply += &text::count(entries.len(), "open finding");
        Ok(escape::lines(&Secrets::credentials().mask(&reply)))
    }

    fn within(&self, path: PathBuf) -> Result<PathBuf> {
        let resolved = partial::resolve(&self.root.join(&path))?;
        ensure!(
            resolved.starts_with(&self.root),
            "{} is outside the repository; write it from the root",
            path.display()
        );
        Ok(resolved)
    }

    /// Each call is a process of its own, so that it sees the tree as it is now, and its deadline
    /// or its failure cannot end the server.
    fn failif(&self, subcommand: &str) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(subcommand)
            .current_dir(&self.root)
            .stdin(Stdio::null());
        command
            .env_remove("FAILIF_ALLOW_COMMANDS")
            .env_remove("GITHUB_ACTIONS")
            .env("NO_COLOR", "1");
        Ok(command)
    }
}

fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T> {
    let arguments = if arguments.is_empty() {
        "{}"
    } else {
        arguments
    };
    serde_json::from_str(arguments).context("the arguments cannot be used")
}

/// A FAIL is an answer. Only a command that gave none has failed.
fn output_of(mut command: Command) -> Result<String> {
    let output = command.output().context("cannot start failif")?;
    ensure!(
        !output.stdout.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The last line, which has the verdict or the total, is kept.
fn shortened(reply: String) -> String {
    if reply.len() <= LONGEST_REPLY {
        return reply;
    }
    let start = text::clip(&reply, LONGEST_REPLY);
    let last = text::clip(reply.lines().last().unwrap_or_default(), 500);
    format!("{start}\n(The rest is left out; ask about fewer files.)\n{last}")
}
