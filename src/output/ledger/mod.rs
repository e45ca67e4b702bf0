//! The ledger: what audits have found and nobody has closed. It is private, and failif only adds.
//!
//! Every kind of ledger keeps issues with comments, so the code that reads or files an entry is
//! written once, over [`LedgerBackend`].

mod backend;
mod decision;
mod drafts;
mod entry;
mod export;
pub mod filing;
mod fitting;
mod gathering;
mod github;
mod local;
mod mail;
mod maintainers;
mod metadata;
mod naming;
pub mod snapshot;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Result, anyhow, bail};

pub use backend::{Closed, Comment, Issue, Labelling, LedgerBackend, Manifest, Reason};
#[cfg(feature = "review")]
pub use decision::Decision;
pub use decision::{LONGEST_REASON, Order};
pub use drafts::{Draft, HandFiled};
pub use entry::Entry;
pub use export::Export;
pub use github::NotPrivate;
pub use local::Local;
pub use metadata::Sighting;

use crate::base::console;
use crate::github::Repository;
use crate::run::{Doubt, DoubtCode};

/// The ledger that the user chose. Neither a tree nor a run can choose one.
#[derive(Clone, PartialEq, Eq)]
pub enum Ledger {
    /// Each repository has a file of its own under the state directory.
    Local,
    GitHub(Repository),
    None,
}

/// What an audit read.
#[derive(Default)]
pub struct Reading {
    /// It is `None` unless a ledger was read.
    pub name: Option<String>,
    pub open: Vec<Entry>,
    /// The closed entries whose triage still counts.
    pub closed: Vec<Entry>,
    /// The kept trees that their sightings name.
    pub trees: HashMap<String, Manifest>,
    pub doubt: Option<Doubt>,
}

impl Reading {
    pub fn of(backend: &dyn LedgerBackend, name: &str) -> Result<Self> {
        let (issues, _) = backend.issues()?;
        let all = Entry::gather(backend, &issues, |_| true)?;
        let (open, mut closed): (Vec<_>, Vec<_>) = all.into_iter().partition(Entry::is_open);
        closed.retain(|entry| entry.decision().is_some());
        let sightings = open
            .iter()
            .chain(&closed)
            .flat_map(|entry| &entry.sightings);
        let named: BTreeSet<_> = sightings.filter_map(|seen| seen.tree.as_ref()).collect();
        let trees = named
            .into_iter()
            .filter_map(|name| Some((name.clone(), backend.tree(name)?)))
            .collect();
        Ok(Self {
            name: Some(name.to_owned()),
            open,
            closed,
            trees,
            doubt: None,
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.open.iter().chain(&self.closed)
    }
}

impl Ledger {
    pub fn chosen(name: Option<&str>) -> Result<Self> {
        match name {
            // A runner would forget a local ledger with the job.
            None if console::in_actions() => Ok(Self::None),
            None | Some("local") => Ok(Self::Local),
            Some("none") => Ok(Self::None),
            Some(other) => match other.strip_prefix("github:").map(Repository::parse) {
                Some(Ok(repository)) => Ok(Self::GitHub(repository)),
                _ => bail!(
                    "there is no ledger `{other}`; use --ledger local, none or github:OWNER/NAME"
                ),
            },
        }
    }

    pub fn open(&self, root: &Path) -> Result<Box<dyn LedgerBackend>> {
        match self {
            Self::Local => Ok(Box::new(Local::open(root)?)),
            Self::GitHub(repository) => Ok(Box::new(github::Remote::open(repository)?)),
            Self::None => Err(anyhow!(
                "no ledger is chosen; pass --ledger local or --ledger github:OWNER/NAME"
            )),
        }
    }

    /// The open entries. A ledger that cannot be read whole is a doubt, never an empty one.
    pub fn read(&self, root: &Path) -> Reading {
        if *self == Self::None {
            return Reading::default();
        }
        let reading = self
            .open(root)
            .and_then(|backend| Reading::of(&*backend, &self.to_string()));
        reading.unwrap_or_else(|error| {
            let message = format!("the ledger cannot be read: {error:#}");
            let hint = "make it readable, and audit again";
            Reading {
                doubt: Some(Doubt::new(DoubtCode::UnreadableLedger, "", message, hint)),
                ..Reading::default()
            }
        })
    }
}

impl std::fmt::Display for Ledger {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Local => formatter.write_str("local"),
            Self::GitHub(repository) => write!(formatter, "github:{repository}"),
            Self::None => formatter.write_str("none"),
        }
    }
}
