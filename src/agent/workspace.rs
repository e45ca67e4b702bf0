//! The tree as agents see it, shared by all the units of a run.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Filed;
use crate::base::console;
use crate::base::process::Clock;
use crate::base::text::Secrets;
use crate::checks::Commands;
use crate::repo::code::{Anchor, CodeMap, Graph, LazyMap, Shape};
use crate::repo::config::{Config, Severity};
use crate::repo::dependencies::Dependencies;
use crate::repo::spec::Domains;
use crate::repo::tree::{File, Globs, Masked, ReadError, Tree};
use crate::run::evidence::{Search, Searcher};
use crate::run::{CommandRecord, OpenEntry, Run, StateRecord, Unit};

pub(super) const MOST_MATCHES: usize = 200;

pub struct Workspace<'w> {
    pub run: &'w Run,
    pub tree: &'w Tree,
    pub config: &'w Config,
    pub domains: &'w Domains,
    pub secrets: &'w Secrets,
    pub(super) map: &'w LazyMap,
    /// For each of the visible files, the places of those that use it.
    users: OnceLock<Vec<Vec<usize>>>,
    dependencies: OnceLock<Dependencies>,
    has_dependencies: OnceLock<bool>,
    commands: &'w Commands<'w>,
    /// The commands that the checks already ran. Agents are shown these results, and no new run.
    recorded: Vec<CommandRecord>,
    pub(super) filed: Filed,
    /// The plan's open entries, by key.
    pub(super) entries: HashMap<&'w str, Vec<&'w OpenEntry>>,
    /// How many more findings a scan at low effort keeps.
    findings_left: Option<AtomicUsize>,
    pub(super) state: Option<StateRecord>,
    /// The files that agents may see, sorted by path.
    visible: Vec<&'w File>,
    /// The version of each file that agents have been shown, whatever happens to it on disk.
    shown: Mutex<HashMap<String, Arc<str>>>,
    /// The shape of each file that a finding cites.
    shapes: Mutex<HashMap<String, Option<Shape>>>,
}

impl<'w> Workspace<'w> {
    pub fn new(
        run: &'w Run,
        tree: &'w Tree,
        map: &'w LazyMap,
        config: &'w Config,
        domains: &'w Domains,
        commands: &'w Commands<'w>,
        secrets: &'w Secrets,
    ) -> anyhow::Result<Self> {
        let recorded = run
            .tallies(|unit| !unit.needs_agent())
            .flat_map(|tally| tally.commands)
            .collect();
        let state = run
            .tallies(Unit::may_read_state)
            .find_map(|tally| tally.state);
        let mut entries = HashMap::<_, Vec<_>>::new();
        for entry in &run.plan.entries {
            entries.entry(entry.key.as_str()).or_default().push(entry);
        }
        let findings_left = run.plan.kind.most_findings().map(|most| {
            let recorded = run
                .tallies(|_| true)
                .map(|tally| tally.findings.len())
                .sum();
            AtomicUsize::new(most.saturating_sub(recorded))
        });
        Ok(Self {
            entries,
            filed: Filed::new(run.entry_texts()?),
            findings_left,
            run,
            tree,
            config,
            domains,
            secrets,
            map,
            users: OnceLock::new(),
            dependencies: OnceLock::new(),
            has_dependencies: OnceLock::new(),
            commands,
            recorded,
            state,
            visible: tree.visible_to_agents(),
            shown: Mutex::default(),
            shapes: Mutex::default(),
        })
    }

    /// The last places are kept for worse findings, so that a full list never hides how bad the
    /// worst is.
    pub(super) fn admit_finding(&self, severity: Severity) -> bool {
        let kept = Severity::Blocker as usize - severity as usize;
        self.findings_left.as_ref().is_none_or(|left| {
            left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| {
                (left > kept).then(|| left - 1)
            })
            .is_ok()
        })
    }

    fn place_of(&self, path: &str) -> Option<usize> {
        self.visible
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()
    }

    pub(super) fn file(&self, path: &str) -> Option<&'w File> {
        self.place_of(path).map(|place| self.visible[place])
    }

    /// It also has the files that agents may not see, and names that are not masked.
    pub(super) fn map(&self) -> &'w CodeMap {
        self.map.of(self.tree)
    }

    /// The files that import this one, or use a name that only it defines.
    pub(super) fn users_of(&self, path: &str) -> Vec<&'w str> {
        let users = self.users.get_or_init(|| {
            let paths: Vec<_> = self.visible.iter().map(|file| file.path.as_str()).collect();
            Graph::of(self.map(), &paths).users()
        });
        let places = self
            .place_of(path)
            .into_iter()
            .flat_map(|place| &users[place]);
        places
            .map(|place| self.visible[*place].path.as_str())
            .collect()
    }

    pub(super) fn dependencies(&self) -> &Dependencies {
        self.dependencies
            .get_or_init(|| Dependencies::of(self.tree))
    }

    pub(super) fn has_installed_dependencies(&self) -> bool {
        *self
            .has_dependencies
            .get_or_init(|| self.dependencies().is_any_installed(self.tree))
    }

    /// A file's text, with its secrets masked.
    pub(super) fn text(&self, file: &File) -> Result<Arc<str>, ReadError> {
        let shown = || self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(text) = shown().get(&file.path) {
            return Ok(text.clone());
        }
        let text: Arc<str> = self.masked().reading(file)?.into();
        Ok(shown().entry(file.path.clone()).or_insert(text).clone())
    }

    /// It holds only hashes, so it is made from the text as it is, whichever secrets are known.
    pub(super) fn anchor(&self, path: &str, line: usize, quote: &str) -> Option<Anchor> {
        let mut shapes = self.shapes.lock().unwrap_or_else(PoisonError::into_inner);
        let shape = shapes
            .entry(path.to_owned())
            .or_insert_with(|| Some(Shape::of(path, self.tree.text(self.file(path)?).ok()?)));
        shape.as_ref()?.anchor(line, quote)
    }

    pub(super) fn search(&self, pattern: &str, glob: &str) -> Result<Search, String> {
        self.searcher().search(pattern, glob, MOST_MATCHES)
    }

    pub(super) fn searcher(&self) -> Searcher<'_> {
        Searcher {
            tree: self.masked(),
            files: &self.visible,
            config: self.config,
            clock: self.clock(),
        }
    }

    pub(super) fn masked(&self) -> Masked<'w> {
        self.tree.masked(self.secrets)
    }

    pub(super) fn clock(&self) -> &Clock {
        self.commands.clock()
    }

    pub(super) fn list(&self, globs: &Globs) -> Vec<&'w str> {
        self.visible
            .iter()
            .map(|file| file.path.as_str())
            .filter(|path| globs.matches(path))
            .collect()
    }

    pub(super) fn runnable(&self) -> BTreeSet<&str> {
        let mut names: BTreeSet<_> = self
            .recorded
            .iter()
            .map(|record| record.name.as_str())
            .collect();
        if !console::in_actions() {
            names.extend(self.commands.allowed());
        }
        names
    }

    /// A command's result, or why there is none.
    pub(super) async fn command(&self, name: &str) -> Result<CommandRecord, String> {
        match self.recorded.iter().rfind(|record| record.name == name) {
            Some(record) => Ok(record.clone()),
            // In Actions this job holds the model's key, so the tree's code must not run in it.
            None if console::in_actions() => Err(format!("`{name}` was not run for this audit")),
            None => Ok(self
                .commands
                .run(name)
                .await
                .map_err(|obstacle| obstacle.to_string())?
                .record
                .clone()),
        }
    }
}
