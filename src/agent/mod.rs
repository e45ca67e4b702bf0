//! Model-driven agents: the tools they see the tree through, the engines that drive them, and their scheduler.

pub mod engines;
pub mod link;
pub mod mcp;
mod progress;
mod prompt;
mod scheduler;
mod tools;
mod transcript;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

pub use prompt::Prompt;
pub use scheduler::{Limits, Scheduler};

use crate::checks::Commands;
use crate::record::{CommandRecord, Run};
use crate::spec::Domains;
use crate::text::Secrets;
use crate::tree::{File, ReadError, Tree};

/// What all the units of a run share.
pub struct Workspace<'w> {
    pub run: &'w Run,
    pub tree: &'w Tree,
    pub domains: &'w Domains,
    pub secrets: &'w Secrets,
    pub commands: &'w Commands<'w>,
    /// What the checks already ran, which agents are shown rather than run again.
    recorded: Vec<CommandRecord>,
    /// Sorted by path.
    visible: Vec<&'w File>,
    /// The version of each file that agents have been shown, whatever happens to it on disk.
    shown: Mutex<HashMap<String, Arc<str>>>,
}

impl<'w> Workspace<'w> {
    pub fn new(
        run: &'w Run,
        tree: &'w Tree,
        domains: &'w Domains,
        commands: &'w Commands<'w>,
        secrets: &'w Secrets,
    ) -> Self {
        let checks = run.plan.units.iter().filter(|unit| !unit.needs_agent()).filter_map(|unit| run.journal(unit));
        let recorded = checks.flat_map(|journal| crate::record::Tally::of(&journal.events).commands).collect();
        Self {
            run,
            tree,
            domains,
            secrets,
            commands,
            recorded,
            visible: tree.visible_to_agents(),
            shown: Mutex::default(),
        }
    }

    fn file(&self, path: &str) -> Option<&'w File> {
        self.visible.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| self.visible[index])
    }

    /// A file's text, with its secrets masked.
    fn text(&self, file: &'w File) -> Result<Arc<str>, ReadError> {
        let shown = || self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(text) = shown().get(file.path.as_str()) {
            return Ok(text.clone());
        }
        let text: Arc<str> = self.secrets.mask_file(&file.path, &self.tree.text(file)?).into();
        Ok(shown().entry(file.path.clone()).or_insert(text).clone())
    }
}
