//! What a user can do with a ledger by hand.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::base::{console, state_dir, text};
use crate::jobs::fix::prevention::Prevention;
use crate::jobs::keys::Keys;
use crate::jobs::{Project, runs};
use crate::output::ledger::filing::{self, Filed};
use crate::output::ledger::snapshot::{self, Snapshot};
use crate::output::ledger::{
    Draft, Entry, Export, HandFiled, Ledger, LedgerBackend, Local, Manifest, NotPrivate, Reason,
};
use crate::repo::config::{self, Severity};
use crate::repo::tree::{self, Git, Tree};

pub enum Error {
    /// The ledger could not be read or written, which is not the user's mistake.
    Unreachable(anyhow::Error),
    Other(anyhow::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// A ledger that turns out to be public was chosen by mistake.
    fn of_backend(error: anyhow::Error) -> Self {
        if error.is::<NotPrivate>() {
            Self::Other(error)
        } else {
            Self::Unreachable(error)
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

/// A finding that a person describes.
pub struct Description<'d> {
    pub title: &'d str,
    pub severity: Severity,
    pub paths: &'d [String],
    pub rule: Option<&'d str>,
    pub details: Option<&'d str>,
    pub details_file: Option<&'d Path>,
    pub key: Option<&'d str>,
}

pub struct Closing<'c> {
    /// The entry's key or number.
    pub entry: &'c str,
    pub reason: Reason,
    /// The pull request that fixed it.
    pub fixed_in: Option<u64>,
    pub public_summary: Option<&'c str>,
}

/// What to tell whoever has closed an entry.
#[derive(Default)]
pub struct Advice {
    /// The entry's key, if it looks unfixed.
    pub unfixed: Option<String>,
    pub prevention: Option<Prevention>,
}

/// The ledger that the user chose for a repository.
pub struct ChosenLedger<'c> {
    ledger: Ledger,
    directory: &'c Path,
    root: PathBuf,
}

impl<'c> ChosenLedger<'c> {
    pub fn new(ledger: Ledger, directory: &'c Path) -> anyhow::Result<Self> {
        ensure!(
            ledger != Ledger::None,
            "no ledger is chosen; pass --ledger local or --ledger github:OWNER/NAME"
        );
        Ok(Self {
            ledger,
            directory,
            root: tree::find_root(directory)?,
        })
    }

    pub fn file_run(&self, run: &Path) -> Result<Filed> {
        let run = runs::open(run, self.directory)?;
        run.plan.require_for_gate("filed")?;
        let backend = self.ledger.open(&runs::tree_of(&run, self.directory)?);
        filing::file_run(backend, &run, &runs::report_of(&run, &[])).map_err(Error::of_backend)
    }

    pub fn entries(&self, closed_too: bool) -> Result<Vec<Entry>> {
        let backend = self.open(&self.root)?;
        let (issues, _) = backend.issues().map_err(Error::of_backend)?;
        let is_wanted = |entry: &Entry| closed_too || entry.issue.closed.is_none();
        Entry::gather(&*backend, &issues, is_wanted).map_err(Error::of_backend)
    }

    /// The entry, and the other open ones that blame the same definition.
    pub fn entry(&self, name: &str) -> Result<(Entry, Vec<Entry>)> {
        let mut others = self.entries(true)?;
        let entry = take(&mut others, name)?;
        others.retain(|other| other.is_open() && other.is_beside(&entry));
        Ok((entry, others))
    }

    /// What would keep an entry from coming back, if it is closed as fixed.
    pub fn prevention(&self, entry: &Entry) -> Option<Prevention> {
        entry
            .issue
            .closed
            .filter(|closed| closed.reason == Reason::Completed)?;
        Prevention::of(entry, &self.project().ok()?)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let project = self.project()?;
        Snapshot::take(&*self.open(&self.root)?, &project.config.waivers).map_err(Error::of_backend)
    }

    pub fn export(&self) -> Result<Export> {
        Export::take(&*self.open(&self.root)?).map_err(Error::of_backend)
    }

    /// Files the findings of a run that is not filed by itself. With no `ids`, it files them all.
    pub fn add_from_run(&self, run: &Path, ids: &[String]) -> Result<Filed> {
        let run = runs::open(run, self.directory)?;
        let project = Project::open(&runs::tree_of(&run, self.directory)?, false)?;
        let report = runs::report_of(&run, &[]).placed_in_files();
        let drafts = Draft::hand_filed_from(&run.plan, &report, ids)?;
        self.file(&drafts, &run.plan.files, &project)
    }

    pub fn add(&self, description: &Description) -> Result<Filed> {
        let project = Project::open(self.directory, true)?;
        let files = project.tree.manifest();
        let draft = description.draft(&project, &files)?;
        self.file(&[draft], &files, &project)
    }

    /// Closing an entry that is closed already only adds the comments.
    pub fn close(&self, closing: &Closing) -> Result<Advice> {
        if self.ledger != Ledger::Local {
            let hint = "close it there, as completed or not planned";
            return Err(anyhow::anyhow!("failif never closes an issue on GitHub; {hint}").into());
        }
        let (entry, _) = self.entry(closing.entry)?;
        let backend = Local::open(&self.root).map_err(Error::of_backend)?;
        backend.retry_if_unsure(&mut || closing.apply(&backend))?;
        let Ok(project) = self.project() else {
            return Ok(Advice::default());
        };
        let fixed = (closing.reason == Reason::Completed).then_some(&entry);
        Ok(Advice {
            prevention: fixed.and_then(|entry| Prevention::of(entry, &project)),
            unfixed: looks_unfixed(&entry, &project.tree).then_some(entry.key),
        })
    }

    /// As much of the set-up as can be read.
    fn project(&self) -> anyhow::Result<Project> {
        let (project, _problems) = Project::inspect(&self.root, false)?;
        Ok(project)
    }

    fn file(&self, drafts: &[Draft], files: &Manifest, project: &Project) -> Result<Filed> {
        let backend = self.open(project.tree.root())?;
        filing::file_drafts(&*backend, drafts, files, project.config.disclose_after)
            .map_err(Error::of_backend)
    }

    fn open(&self, root: &Path) -> Result<Box<dyn LedgerBackend>> {
        self.ledger.open(root).map_err(Error::of_backend)
    }
}

impl Description<'_> {
    fn draft(&self, project: &Project, files: &Manifest) -> anyhow::Result<Draft> {
        let Self {
            title,
            severity,
            rule,
            key,
            ..
        } = *self;
        ensure!(
            !title.trim().is_empty(),
            "the title is blank; say what is wrong"
        );
        ensure!(
            severity > Severity::Info,
            "an INFO is never filed; use --severity WARNING or BLOCKER"
        );
        let paths: Vec<_> = self
            .paths
            .iter()
            .map(|path| path.trim_start_matches("./").to_owned())
            .collect();
        if let Some(path) = paths.iter().find(|path| !files.contains_key(*path)) {
            let hint = "write it from the root of the repository";
            bail!("--path {path} is not a file of the tree; {hint}");
        }
        let ids: Vec<_> = project.rules().map(|rule| rule.id.as_str()).collect();
        if let Some(rule) = rule.filter(|rule| !ids.contains(rule)) {
            bail!("--rule {rule} names no rule; {}", text::suggest(rule, &ids));
        }
        let details = match self.details_file {
            Some(path) => text::read(path)?,
            None => self.details.unwrap_or_default().to_owned(),
        };
        let finding = HandFiled {
            key,
            severity,
            title,
            details: &details,
            rule,
            paths: &paths,
        };
        let tree = &project.tree;
        let commit = if tree.is_clean()? {
            tree.git().and_then(Git::commit)
        } else {
            None
        };
        Draft::hand_filed(&finding, commit.as_deref(), files)
    }
}

impl Closing<'_> {
    fn apply(&self, backend: &Local) -> anyhow::Result<()> {
        let (issues, _) = backend.issues()?;
        let entry = take(&mut Entry::gather(backend, &issues, |_| true)?, self.entry)?;
        let number = entry.issue.number;
        for body in snapshot::closing_comments(self.fixed_in, self.public_summary) {
            if entry.comments.iter().all(|comment| comment.body != body) {
                backend.comment(number, &body)?;
            }
        }
        if entry
            .issue
            .closed
            .is_none_or(|closed| closed.reason != self.reason)
        {
            backend.close(number, self.reason)?;
        }
        console::err(&format!("Closed entry {number}."));
        Ok(())
    }
}

/// Whether the entry is an open BLOCKER that the next audit is likely to find again.
fn looks_unfixed(entry: &Entry, tree: &Tree) -> bool {
    let decision = entry.standing_decision(config::today());
    let is_no_fault = decision.is_some_and(|it| it.triage.disposition.rests_on_the_code());
    if !entry.is_open() || entry.severity < Severity::Blocker || is_no_fault {
        return false;
    }
    // Whole files are compared, because comparing definitions would put every grammar in failif-ledger.
    let last = entry.sightings.iter().rfind(|seen| !seen.files.is_empty());
    last.is_some_and(|seen| seen.changed_files(tree).next().is_none())
}

/// A key may have been filed more than once. It then means its open entry, or else its last.
fn take(entries: &mut Vec<Entry>, name: &str) -> anyhow::Result<Entry> {
    const UNKNOWN: &str = "the ledger has no such entry (see `failif ledger list --all`)";
    let key = Keys::of_entries(entries).find(name).context(UNKNOWN)?;
    let number = name.trim().trim_start_matches('#');
    let named = (0..entries.len()).filter(|place| entries[*place].key == key);
    let fit = |entry: &Entry| (entry.issue.number.to_string() == number, entry.is_open());
    let place = named
        .max_by_key(|place| fit(&entries[*place]))
        .context(UNKNOWN)?;
    Ok(entries.remove(place))
}

/// Writes a private document, unless git could commit it there.
pub fn write_private(out: &Path, document: &impl serde::Serialize) -> anyhow::Result<()> {
    let out = crate::run::resolve(out)?;
    ensure!(
        !Git::would_commit_file(&out),
        "{} is inside a git work tree, where it could be committed; keep it outside",
        out.display()
    );
    state_dir::write(&out, &serde_json::to_vec_pretty(document)?)
}
