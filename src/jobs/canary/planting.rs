//! Chooses seeds from a key, and plants them in a copy of the committed tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{POOL, Seed};
use crate::base::problem::Problems;
use crate::base::text::count;
use crate::base::{console, digest};
use crate::jobs::Project;
use crate::jobs::audit::{self, Planner, Selection};
use crate::jobs::runner::Runner;
use crate::repo::tree::{CANARY_SETTING, Git, Tree, scratch};
use crate::run::{Evidence, RunKind, SCHEMA, Status};

/// The record of what was planted, which is kept outside the seeded tree.
#[derive(Serialize, Deserialize)]
pub struct Planting {
    pub schema: u32,
    pub key: String,
    /// The commit of the tree without the seeds.
    pub commit: String,
    /// The commit of the copy with the seeds.
    pub seeded_commit: String,
    pub seeds: Vec<Seed>,
    /// The rule, path and quote of all that the checks find without the seeds.
    pub unseeded: BTreeSet<(String, String, String)>,
}

pub struct Planter<'p> {
    pub tree: &'p Tree,
    /// An earlier commit to seed from its own pool. Without one, `HEAD` gets the pool on disk.
    pub replaying: Option<String>,
    pub key: String,
    /// How many to plant, if not all of them.
    pub seeds: Option<usize>,
}

impl Planter<'_> {
    /// Makes a new repository at `out`, which has the seeds and not the pool.
    pub fn plant(&self, out: &Path, runner: &Runner) -> Result<Planting> {
        let git = self.tree.git().context(
            "a canary is planted in a commit, and this is no git repository; commit the tree",
        )?;
        let commit = match &self.replaying {
            Some(commit) => git
                .resolve(commit)
                .with_context(|| format!("this clone does not have {commit}; run `git fetch`"))?,
            None => git.commit().context(
                "a canary is planted in a commit, and there is none yet; commit the tree",
            )?,
        };
        let scratch = tempfile::tempdir()?;
        let staged = scratch.path().join("staged");
        let clean = scratch.path().join("clean");
        git.export(&commit, &staged)?;
        let mut problems = Problems::default();
        let pool = match self.replaying {
            Some(_) => Seed::pool(&Tree::open(staged.clone(), false)?, &mut problems),
            None => Seed::pool(self.tree, &mut problems),
        };
        remove_pool(&staged)?;
        // The baseline knows the repository's own actions by its remote.
        let origin = git
            .origin()
            .map(|name| format!("https://github.com/{name}"));
        let mut settings = Vec::new();
        if let Some(url) = &origin {
            settings.push(("remote.origin.url", url.as_str()));
        }
        settings.push((CANARY_SETTING, "true"));
        scratch::commit_copy(&staged, &clean, &settings)?;
        let unseeded = Project::open(&clean, runner.options.allow_commands)
            .context("the committed tree cannot be audited")?;
        let seeds = self.choose(pool);
        for seed in &seeds {
            seed.inspect(&unseeded, &mut problems);
        }
        if problems.worst().is_some() {
            return Err(problems.into());
        }
        ensure!(
            !seeds.is_empty(),
            "the pool is empty, so there is nothing to measure; add seeds as {POOL}/NAME.patch"
        );
        apply(&seeds, &staged)?;
        scratch::commit_copy(&staged, out, &settings)?;
        let seeded_commit = Git::open(&out.canonicalize()?)
            .and_then(|git| git.commit())
            .context("the copy has no commit")?;
        Ok(Planting {
            schema: SCHEMA,
            key: self.key.clone(),
            commit,
            seeded_commit,
            seeds,
            unseeded: found_by_checks(&unseeded, runner)?,
        })
    }

    /// Takes a seed from each domain in turn, so that a small canary still tries every domain.
    /// The result is sorted by name.
    fn choose(&self, pool: Vec<Seed>) -> Vec<Seed> {
        let wanted = self.seeds.unwrap_or(pool.len());
        let available = pool.len();
        if wanted > available && available > 0 {
            console::err(&format!(
                "warning: {wanted} seeds were asked for, and the pool has only {}; \
                 all are planted",
                count(available, "seed")
            ));
        }
        let shuffled = |name: &str| digest::sha256([self.key.as_str(), name].join("\0"));
        let mut by_domain = BTreeMap::<_, BTreeMap<_, _>>::new();
        for seed in pool {
            by_domain
                .entry(shuffled(&seed.domain))
                .or_default()
                .insert(shuffled(&seed.name), seed);
        }
        let mut turns: Vec<_> = by_domain
            .into_values()
            .flat_map(|seeds| seeds.into_values().enumerate())
            .collect();
        turns.sort_by_key(|(round, _)| *round);
        let mut chosen: Vec<_> = turns
            .into_iter()
            .take(wanted)
            .map(|(_, seed)| seed)
            .collect();
        chosen.sort_by(|a, b| a.name.cmp(&b.name));
        chosen
    }
}

fn remove_pool(root: &Path) -> Result<()> {
    let pool = root.join(POOL);
    if pool.symlink_metadata().is_ok() {
        std::fs::remove_dir_all(&pool).or_else(|_| std::fs::remove_file(&pool))?;
    }
    Ok(())
}

fn apply(seeds: &[Seed], root: &Path) -> Result<()> {
    for seed in seeds {
        if let Err(why) = scratch::apply(root, seed.diff.as_bytes()) {
            let hint = "`failif lint` shows which clash";
            bail!(
                "{} does not apply together with the other seeds: {why}; {hint}",
                seed.path()
            );
        }
    }
    Ok(())
}

fn found_by_checks(
    project: &Project,
    runner: &Runner,
) -> Result<BTreeSet<(String, String, String)>> {
    let selection = Selection::default();
    let checked = audit::check(
        &Planner::new(RunKind::Check, project, &selection),
        runner,
        false,
    )?;
    let report = checked.report();
    let mut found = BTreeSet::new();
    let results = report.rules.iter().flat_map(|rule| &rule.results);
    for failure in results.filter(|result| result.status == Status::Fail) {
        for citation in failure.evidence.iter().filter_map(Evidence::citation) {
            found.insert((
                failure.rule.clone(),
                citation.path().into(),
                citation.quote().into(),
            ));
        }
    }
    for finding in report.findings.iter().filter(|it| it.fails.is_none()) {
        let rule = finding.rule.clone().unwrap_or_default();
        found.insert((rule, finding.path.clone(), finding.quote.clone()));
    }
    Ok(found)
}

impl Planting {
    pub fn file_beside(tree: &Path) -> PathBuf {
        tree.with_added_extension("deal.json")
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let planting = serde_json::from_slice::<Self>(&bytes)
            .ok()
            .filter(|planting| planting.schema == SCHEMA);
        planting
            .with_context(|| format!("{} is not what `failif canary seed` writes", path.display()))
    }
}
