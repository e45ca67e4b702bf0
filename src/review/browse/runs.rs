//! The runs that can be shown: those of this repository, and any opened by hand. Each verdict is
//! computed afresh.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::archive::Unsealed;
use super::opened::{Opened, summary};
use super::{locked, stamps};
use crate::base::digest;
use crate::jobs::runs;
use crate::run::{Run, RunKind};

pub struct Runs {
    root: PathBuf,
    /// The runs by ID. A page can name a run only by one of these.
    known: Mutex<BTreeMap<String, Known>>,
    /// The archives that have been opened, by a hash of the path, size and time of each.
    archives: Mutex<BTreeMap<u64, Unsealed>>,
    /// The run that is being looked at.
    last: Mutex<Option<(Stamp, Arc<Opened>)>>,
}

struct Known {
    path: PathBuf,
    /// The archive or the directory, for a run that was opened by hand.
    source: Option<String>,
    /// The summary is null for a run of another repository.
    summary: Option<(Stamp, Value)>,
}

/// A stamp changes whenever a run's verdict could.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    /// A hash of the names, sizes and times of the run's files.
    files: u64,
    /// Waivers expire by the day.
    day: jiff::civil::Date,
}

impl Runs {
    pub fn of(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            known: Mutex::default(),
            archives: Mutex::default(),
            last: Mutex::default(),
        }
    }

    /// Takes a run's directory, its name, `latest`, or a sealed archive. Returns its ID.
    pub fn add(&self, name: &Path, identity: Option<&Path>) -> Result<String> {
        // The lock is held throughout, so that two requests for one archive open it once.
        let mut archives = locked(&self.archives);
        let mut version = DefaultHasher::new();
        stamps::hash_file(&name.canonicalize().unwrap_or_default(), &mut version);
        let version = version.finish();
        if name.is_file() && !archives.contains_key(&version) {
            archives.insert(version, Unsealed::open(name, identity)?);
        }
        let unsealed = archives.get(&version).map(Unsealed::path);
        let run = runs::open(unsealed.as_deref().unwrap_or(name), &self.root)?;
        let id = id_of(&run.path);
        let known = Known {
            path: run.path,
            source: Some(name.display().to_string()),
            summary: None,
        };
        locked(&self.known).insert(id.clone(), known);
        Ok(id)
    }

    /// The directory of each run of this repository that has been seen, and whether it is still
    /// running. A run that is killed changes no file.
    pub fn watched(&self) -> Vec<(PathBuf, bool)> {
        let mut watched = Vec::new();
        for known in locked(&self.known).values() {
            let summary = known.summary.as_ref().map(|(_, summary)| summary);
            if summary.is_none_or(Value::is_object) {
                let was_running = summary.is_some_and(|summary| summary["running"] == true);
                let is_running = || Run::open(&known.path).is_ok_and(|run| run.is_running());
                watched.push((known.path.clone(), was_running && is_running()));
            }
        }
        watched
    }

    pub fn close(&self) {
        locked(&self.known).clear();
        locked(&self.archives).clear();
    }

    /// Returns the ID of the run that `latest` means, unless that one cannot be opened.
    fn discover(&self) -> Option<String> {
        let latest = runs::open(Path::new("latest"), &self.root)
            .ok()
            .map(|run| run.path);
        // Either may have been stored outside the state directory.
        let audit = runs::last_like(&self.root.display().to_string(), &RunKind::Audit);
        let mut known = locked(&self.known);
        for path in runs::stored()
            .into_iter()
            .filter_map(|path| path.canonicalize().ok())
            .chain(latest.clone())
            .chain(audit.map(|run| run.path))
        {
            known.entry(id_of(&path)).or_insert(Known {
                path,
                source: None,
                summary: None,
            });
        }
        known.retain(|_, known| known.path.is_dir());
        latest.as_deref().map(id_of)
    }

    /// The newest run comes first.
    pub fn list(&self) -> Value {
        let latest = self.discover();
        let mut listed = Vec::new();
        for (id, known) in locked(&self.known).iter_mut() {
            let stamp = stamp_of(&known.path);
            let is_current =
                |(at, summary): &(Stamp, Value)| *at == stamp && summary["running"] != true;
            let summary = match known.summary.take().filter(is_current) {
                Some((_, summary)) => summary,
                None => self.summarize(id, known),
            };
            if summary.is_object() {
                listed.push(summary.clone());
            }
            known.summary = Some((stamp, summary));
        }
        listed.sort_by_key(|run| {
            std::cmp::Reverse(
                run["created"]
                    .as_str()
                    .and_then(|at| at.parse::<jiff::Timestamp>().ok()),
            )
        });
        json!({ "runs": listed, "latest": latest })
    }

    /// A run that cannot be opened is listed, since nothing says that it is not this repository's.
    fn summarize(&self, id: &str, known: &Known) -> Value {
        let source = known.source.as_deref();
        match runs::open(&known.path, &self.root) {
            Ok(run) if source.is_none() && Path::new(&run.plan.root) != self.root => Value::Null,
            Ok(run) => summary(id, &run, &runs::report_of(&run, &[]), source),
            Err(error) => {
                let modified = known
                    .path
                    .metadata()
                    .and_then(|metadata| metadata.modified())
                    .ok();
                let created = modified.and_then(|time| jiff::Timestamp::try_from(time).ok());
                json!({
                    "id": id,
                    "job": "run",
                    "outcome": "DAMAGED",
                    "headline": format!("{error:#}"),
                    "created": created.unwrap_or_else(jiff::Timestamp::now),
                    "source": source,
                })
            }
        }
    }

    pub fn get(&self, id: &str) -> Result<Arc<Opened>> {
        let look = || {
            locked(&self.known)
                .get(id)
                .map(|known| (known.path.clone(), known.source.clone()))
        };
        let found = look().or_else(|| {
            self.discover();
            look()
        });
        let (path, source) = found
            .context("that run is gone, or was opened in another launch; pick one from the list")?;
        let stamp = stamp_of(&path);
        if let Some((at, opened)) = locked(&self.last).as_ref()
            && *at == stamp
            && opened.id == id
        {
            return Ok(Arc::clone(opened));
        }
        let opened = Arc::new(Opened::new(id, runs::open(&path, &self.root)?, source));
        *locked(&self.last) = Some((stamp, Arc::clone(&opened)));
        Ok(opened)
    }
}

pub fn id_of(run: &Path) -> String {
    digest::key(&["run", &run.to_string_lossy()])
}

fn stamp_of(run: &Path) -> Stamp {
    let mut stamps = DefaultHasher::new();
    for folder in ["", "journals", "judges"] {
        stamps::hash_folder(&run.join(folder), &mut stamps);
    }
    Stamp {
        files: stamps.finish(),
        day: crate::repo::config::today(),
    }
}
