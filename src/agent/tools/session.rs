//! What the tools know of one unit, and how they write to its journal.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use crate::agent::Workspace;
use crate::agent::transcript::Transcript;
use crate::base::text::{self, Position};
use crate::repo::tree::File;
use crate::run::evidence::Search;
use crate::run::{Citation, Event, JournalWriter, Role, Tally, Unit};

/// These fields must keep their meaning even when some committed password is an ordinary word.
const NAMES_NOT_TEXT: [&str; 24] = [
    "cwe",
    "triage",
    "paths",
    "sites",
    "package",
    "members",
    "language",
    "diff_prefix",
    "finding",
    "ruling",
    "key",
    "path",
    "glob",
    "files",
    "also_in_scope",
    "spec",
    "role",
    "unit",
    "id",
    "rule",
    "status",
    "severity",
    "name",
    "commands",
];

/// Why a call was rejected, with a hint at how to correct it.
pub type Rejection = String;

/// Where the last page ended within a line. Asking for that line again goes on from there.
pub struct Bookmark {
    pub path: String,
    pub at: Position,
    pub attempt: u64,
}

/// One unit's tools, across all of its attempts.
pub struct Session<'s> {
    pub workspace: &'s Workspace<'s>,
    pub unit: &'s Unit,
    pub transcript: Transcript<'s>,
    /// The most bytes in one reply.
    pub(super) page_bytes: usize,
    pub tally: RefCell<Tally>,
    journal: RefCell<JournalWriter>,
    /// The cited files that have been copied into the run.
    kept: RefCell<HashSet<String>>,
    pub(super) bookmarks: RefCell<Vec<Bookmark>>,
    /// The lines that searches have shown to the agent.
    pub(super) matches: RefCell<HashSet<Citation>>,
    /// How many calls have been accepted, over all attempts of this process.
    pub(super) accepted_calls: Cell<usize>,
    /// Why its last result was rejected, if it was.
    pub(super) last_result_error: RefCell<Option<String>>,
}

impl<'s> Session<'s> {
    pub fn new(
        workspace: &'s Workspace<'s>,
        unit: &'s Unit,
        writer: JournalWriter,
        tally: Tally,
        page_bytes: usize,
    ) -> Result<Self> {
        Ok(Self {
            workspace,
            unit,
            transcript: Transcript::open(workspace.run, unit, workspace.secrets)?,
            page_bytes,
            tally: RefCell::new(tally),
            journal: RefCell::new(writer),
            kept: RefCell::default(),
            bookmarks: RefCell::default(),
            matches: RefCell::default(),
            accepted_calls: Cell::new(0),
            last_result_error: RefCell::default(),
        })
    }

    /// The role that the engine is told. One that made the qualitative pass and ignored the rules
    /// is next asked for those alone.
    pub fn role(&self) -> Role {
        if self.tally.borrow().is_explored {
            Role::Rules
        } else {
            self.unit.role()
        }
    }

    /// Writes the event to disk first, so that nothing is accepted and then lost.
    pub fn record(&self, event: Event) -> Result<()> {
        self.journal.borrow_mut().append(&event)?;
        self.tally.borrow_mut().add(event);
        Ok(())
    }

    /// As `record`, for a tool: a failure to write rejects the call.
    pub(super) fn note(&self, event: Event) -> Result<(), Rejection> {
        self.record(event).map_err(|error| format!("{error:#}"))
    }

    /// Keeps a cited file in the run, once.
    pub fn keep(&self, path: &str) -> Result<()> {
        let Some(file) = self.workspace.file(path) else {
            return Ok(());
        };
        let is_new = self.kept.borrow_mut().insert(path.to_owned());
        if !is_new {
            return Ok(());
        }
        self.record(self.workspace.run.keep(path, &self.workspace.text(file)?)?)
    }

    /// Masks the secrets in a call's arguments, or in an assignment.
    pub(super) fn mask_fields(&self, fields: &mut Value) {
        self.workspace.secrets.mask_json(fields, &NAMES_NOT_TEXT);
    }

    /// A path is looked up in the listing and never on disk, so no spelling of it can leave the
    /// tree.
    pub(super) fn find(&self, path: &str) -> Result<&'s File, Rejection> {
        let path = path.trim_start_matches("./");
        if let Some(file) = self.workspace.file(path) {
            return Ok(file);
        }
        self.note(Event::Missed {
            path: self
                .workspace
                .secrets
                .mask(&text::clip(path, 4096))
                .into_owned(),
        })?;
        Err(
            match self
                .workspace
                .tree
                .not_read()
                .iter()
                .find(|unread| unread.path == path)
            {
                Some(unread) => {
                    format!("{path} is {}, so it cannot be read", unread.reason.words())
                }
                None => format!(
                    "`{}` is not a file of the audited tree; give a path from the root, as \
                 `list_files` shows it",
                    text::clip(path, 300)
                ),
            },
        )
    }

    pub(super) fn run_search(&self, pattern: &str, glob: &str) -> Result<Search, Rejection> {
        let search = self.workspace.search(pattern, glob)?;
        self.note(Event::Searched {
            pattern: pattern.to_owned(),
            glob: glob.to_owned(),
            digest: search.digest(),
        })?;
        Ok(search)
    }
}
