//! `check --fix`: makes the repairs that need no judgement, at the places that a check reports.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;

use crate::base::process::Runtime;
use crate::base::state_dir;
use crate::base::text::Editable;
use crate::checks::workflows::Analysis;
use crate::checks::workflows::repair::{self, Change, Repair};
use crate::github::{Client, Repository, Token};
use crate::repo::tree::Tree;
use crate::verdict::Report;

/// Somebody is waiting at a terminal, so a rate limit is reported and not waited out.
const DEADLINE: Duration = Duration::from_secs(60);

pub struct Repaired {
    pub path: String,
    pub line: usize,
    /// What was done, or why nothing was.
    pub result: Result<String, String>,
}

/// The commit that each repository's tag or branch names, or why that is not known.
type Commits<'r> = BTreeMap<(&'r str, &'r str), Result<String, String>>;

/// What is waived, skipped or excluded is not reported, and so stays as it is.
pub fn run(tree: &Tree, report: &Report) -> Result<Vec<Repaired>> {
    let reported = reported_places(report);
    let repairs = repair::repairs(&Analysis::of(tree), |path, line| {
        reported.contains(&(path, line))
    });
    let commits = look_up(&repairs)?;
    let mut repaired = Vec::new();
    for of_file in repairs.chunk_by(|one, other| one.path == other.path) {
        repaired.extend(repair_file(tree, of_file, &commits)?);
    }
    Ok(repaired)
}

fn reported_places(report: &Report) -> BTreeSet<(&str, usize)> {
    let failures = report
        .failures()
        .map(|(_, failure)| failure)
        .filter(|failure| !failure.waived);
    let citations = failures
        .flat_map(|failure| &failure.evidence)
        .filter_map(|evidence| evidence.citation());
    let findings = report.findings.iter().filter(|finding| !finding.waived);
    let places = citations.map(|at| (at.path(), at.line()));
    places
        .chain(findings.map(|finding| (finding.path.as_str(), finding.line)))
        .collect()
}

fn look_up(repairs: &[Repair]) -> Result<Commits<'_>> {
    let mut wanted = BTreeSet::new();
    for repair in repairs {
        if let Change::Pin {
            repository,
            reference,
        } = &repair.change
        {
            wanted.insert((repository.as_str(), reference.as_str()));
        }
    }
    if wanted.is_empty() {
        return Ok(Commits::new());
    }
    let runtime = Runtime::start(DEADLINE)?;
    let token = Token::for_repository();
    let commits = runtime.block_on(async {
        let client = Client::new(token.as_ref(), &runtime.clock)?;
        let each = wanted
            .iter()
            .map(|(repository, reference)| commit_of(&client, repository, reference));
        anyhow::Ok(join_all(each).await)
    })?;
    Ok(wanted.into_iter().zip(commits).collect())
}

async fn commit_of(client: &Client, repository: &str, reference: &str) -> Result<String, String> {
    let parsed =
        Repository::parse(repository).map_err(|_| format!("`{repository}` names no repository"))?;
    let commit = client
        .commit_of(&parsed, reference)
        .await
        .map_err(|error| error.to_string())?;
    commit.ok_or_else(|| format!("GitHub shows no tag or branch `{reference}` in {repository}"))
}

fn repair_file(tree: &Tree, repairs: &[Repair], commits: &Commits) -> Result<Vec<Repaired>> {
    let path = &repairs[0].path;
    let on_disk = tree.root().join(path);
    let bytes = std::fs::read(&on_disk).with_context(|| format!("cannot read {path}"))?;
    let is_unchanged = tree.file(path).is_some_and(|file| tree.read(file).is_ok());
    let mut file = Editable::open(&bytes).filter(|_| is_unchanged);
    let mut repaired = Vec::new();
    for repair in repairs.iter().rev() {
        let result = match &mut file {
            Some(file) => apply(repair, file, commits),
            None => Err("the file is not valid UTF-8 or UTF-16, or has just changed".into()),
        };
        repaired.push(Repaired {
            path: path.clone(),
            line: repair.line,
            result,
        });
    }
    if let Some(edited) = file
        .map(|file| file.bytes())
        .filter(|edited| *edited != bytes)
    {
        state_dir::rewrite(&on_disk, &edited)?;
    }
    repaired.reverse();
    Ok(repaired)
}

fn apply(repair: &Repair, file: &mut Editable, commits: &Commits) -> Result<String, String> {
    let text = file.lines.concat();
    let (edited, done) = match &repair.change {
        Change::Pin {
            repository,
            reference,
        } => {
            let commit = commits[&(repository.as_str(), reference.as_str())].clone()?;
            (
                repair.pin(&text, &commit)?,
                format!("pinned {repository}@{reference} to {commit}"),
            )
        }
        Change::MoveToEnv { ordinal } => (
            repair.move_to_env(&text, *ordinal)?,
            "moved an expression into `env`".into(),
        ),
    };
    file.lines = edited.split_inclusive('\n').map(str::to_owned).collect();
    Ok(done)
}
