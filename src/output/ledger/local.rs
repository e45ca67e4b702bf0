//! A ledger in an append-only JSON Lines file under the state directory.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::naming::{self, Naming};
use super::{Closed, Comment, Issue, LedgerBackend, Manifest, Reason};
use crate::base::{digest, state_dir, text};
use crate::run::SCHEMA;

#[derive(Serialize, Deserialize)]
struct Line {
    schema: u32,
    at: Timestamp,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Change {
    Opened {
        number: u64,
        title: String,
        body: String,
    },
    Commented {
        number: u64,
        body: String,
    },
    Closed {
        number: u64,
        reason: Reason,
    },
    Tree {
        name: String,
        files: Manifest,
    },
}

pub struct Local {
    naming: Naming,
    path: PathBuf,
    state: RefCell<State>,
    /// The file stays locked for as long as this process may write.
    writer: RefCell<Option<File>>,
}

#[derive(Default)]
struct State {
    issues: BTreeMap<u64, (Issue, Vec<Comment>)>,
    trees: HashMap<String, Manifest>,
    torn: Option<Torn>,
}

/// A last line that a crash cut short.
struct Torn {
    /// How many bytes come before it.
    after: u64,
    /// The line, completed, if enough of it is there to open its entry.
    mended: Option<Vec<u8>>,
}

impl Local {
    pub fn open(root: &Path) -> Result<Self> {
        let naming = Naming::of(root)?;
        let path = naming.path()?;
        let ledger = Self {
            state: RefCell::new(State::at(&path)?),
            naming,
            path,
            writer: RefCell::default(),
        };
        let released = naming::released_path(root)?;
        if released.exists() {
            ledger.retry_if_unsure(&mut || ledger.take_over(&released))?;
        } else if ledger.path.exists() {
            // A ledger that is read-only can still be read.
            let _ = ledger.naming.note();
        }
        Ok(ledger)
    }

    /// Whether a crash has cut it short, so that the last filing may be incomplete.
    pub fn is_torn(&self) -> bool {
        self.state.borrow().torn.is_some()
    }

    /// Works only within [`LedgerBackend::retry_if_unsure`].
    pub fn close(&self, number: u64, reason: Reason) -> Result<()> {
        self.append(Change::Closed { number, reason })
    }

    /// Moves the entries of a ledger of version 0.1.0 to the end of this one.
    fn take_over(&self, released: &Path) -> Result<()> {
        let State { issues, trees, .. } = State::at(released)?;
        for (name, files) in trees {
            self.append(Change::Tree { name, files })?;
        }
        for (issue, comments) in issues.into_values() {
            let number = self.state.borrow().next_number();
            let Issue { title, body, .. } = issue;
            self.append_at(
                issue.opened,
                Change::Opened {
                    number,
                    title,
                    body,
                },
            )?;
            for Comment { body, at, .. } in comments {
                self.append_at(at, Change::Commented { number, body })?;
            }
            if let Some(Closed { at, reason }) = issue.closed {
                self.append_at(at, Change::Closed { number, reason })?;
            }
        }
        if let Some(file) = self.writer.borrow().as_ref() {
            file.sync_all()?;
        }
        match std::fs::remove_file(released) {
            // Another process may have taken it over first.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", released.display())),
        }
    }

    fn append(&self, change: Change) -> Result<()> {
        self.append_at(Timestamp::now(), change)
    }

    fn append_at(&self, at: Timestamp, change: Change) -> Result<()> {
        let writer = self.writer.borrow();
        let mut file = writer
            .as_ref()
            .context("the ledger is not open for writing")?;
        let line = Line {
            schema: SCHEMA,
            at,
            change,
        };
        let bytes = [serde_json::to_vec(&line)?, b"\n".into()].concat();
        let before = file.metadata()?.len();
        let written = file
            .write_all(&bytes)
            .inspect_err(|_| drop(file.set_len(before)));
        written.with_context(|| {
            format!("cannot write {}; free some disk space", self.path.display())
        })?;
        self.state
            .borrow_mut()
            .apply(line)
            .context("the ledger has no such entry")
    }
}

impl State {
    fn at(path: &Path) -> Result<Self> {
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            opened => {
                let locked = opened.and_then(|file| file.lock_shared().map(|()| file));
                let file = locked.with_context(|| format!("cannot read {}", path.display()))?;
                Self::read(&file, path)
            }
        }
    }

    fn read(mut file: &File, path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut state = Self::default();
        let shown = path.display();
        file.read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {shown}"))?;
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let (lines, tail) = bytes.split_at(whole);
        for (number, line) in (1..).zip(text::decode(lines).lines()) {
            if !line.trim().is_empty() && state.apply_text(line.as_bytes()).is_none() {
                bail!(
                    "{shown}:{number} is damaged, or was written by a later failif; \
                     restore that line, or upgrade"
                );
            }
        }
        if !tail.trim_ascii().is_empty() {
            let mut mended = completions(tail).find(|line| state.apply_text(line).is_some());
            if let Some(line) = &mut mended {
                line.push(b'\n');
            }
            state.torn = Some(Torn {
                after: whole as u64,
                mended,
            });
        }
        Ok(state)
    }

    fn apply_text(&mut self, line: &[u8]) -> Option<()> {
        let line = serde_json::from_slice::<Line>(line).ok();
        self.apply(line.filter(|line| line.schema == SCHEMA)?)
    }

    /// Returns `None` if the line does not follow from those before it.
    fn apply(&mut self, Line { at, change, .. }: Line) -> Option<()> {
        match change {
            Change::Opened { number, .. } if number != self.next_number() => return None,
            Change::Opened {
                number,
                title,
                body,
            } => {
                let issue = Issue {
                    number,
                    title,
                    body,
                    opened: at,
                    closed: None,
                    comments: 0,
                    author: String::new(),
                    labels: Vec::new(),
                };
                self.issues.insert(number, (issue, Vec::new()));
            }
            Change::Commented { number, body } => {
                let (issue, comments) = self.issues.get_mut(&number)?;
                issue.comments += 1;
                comments.push(Comment {
                    author: String::new(),
                    body,
                    at,
                });
            }
            Change::Closed { number, reason } => {
                let (issue, _) = self.issues.get_mut(&number)?;
                issue.closed = Some(Closed { at, reason });
            }
            Change::Tree { name, files } => {
                self.trees.insert(name, files);
            }
        }
        Some(())
    }

    fn next_number(&self) -> u64 {
        self.issues.len() as u64 + 1
    }
}

/// The lines that a torn one may have been. Only an entry's text is ended early, since half of a
/// comment could say something that the whole did not.
fn completions(torn: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    // The cut may lie inside a character or an escape.
    const LONGEST_ESCAPE: usize = 12;
    let opens_an_entry = memchr::memmem::find(torn, br#""type":"opened""#).is_some();
    let cuts = (0..LONGEST_ESCAPE).filter(move |_| opens_an_entry);
    let ended = cuts.flat_map(|cut| {
        let kept = &torn[..torn.len().saturating_sub(cut)];
        [&br#""}"#[..], br#"","body":""}"#].map(|ending| [kept, ending].concat())
    });
    [torn.to_vec()].into_iter().chain(ended)
}

impl LedgerBackend for Local {
    fn issues(&self) -> Result<(Vec<Issue>, Timestamp)> {
        let issues = self
            .state
            .borrow()
            .issues
            .values()
            .map(|(issue, _)| issue.clone())
            .collect();
        Ok((issues, Timestamp::now()))
    }

    fn comments(&self, of: &[&Issue]) -> Result<HashMap<u64, Vec<Comment>>> {
        let state = self.state.borrow();
        Ok(of
            .iter()
            .filter_map(|issue| Some((issue.number, state.issues.get(&issue.number)?.1.clone())))
            .collect())
    }

    fn open(&self, title: &str, body: &str) -> Result<u64> {
        let number = self.state.borrow().next_number();
        self.append(Change::Opened {
            number,
            title: title.into(),
            body: body.into(),
        })?;
        Ok(number)
    }

    fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.append(Change::Commented {
            number,
            body: body.into(),
        })
    }

    /// Nobody else can write to the file.
    fn is_maintainer(&self, _login: &str) -> Result<bool> {
        Ok(true)
    }

    fn retry_if_unsure(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let failed = || format!("cannot write {}", self.path.display());
        state_dir::folder("ledgers")?;
        let file = state_dir::private_file()
            .read(true)
            .append(true)
            .open(&self.path);
        let file = file
            .and_then(|file| file.lock().map(|()| file))
            .with_context(failed)?;
        // Another process may have filed since this one first read it.
        let mut state = State::read(&file, &self.path)?;
        if let Some(Torn { after, mended }) = state.torn.take() {
            file.set_len(after).with_context(failed)?;
            (&file)
                .write_all(&mended.unwrap_or_default())
                .with_context(failed)?;
        }
        self.naming.note()?;
        self.state.replace(state);
        self.writer.replace(Some(file));
        let done = work();
        if let Some(file) = self.writer.take() {
            file.sync_all().with_context(failed)?;
        }
        done
    }

    fn keep_tree(&self, files: &Manifest) -> Result<Option<String>> {
        let name = digest::sha256(serde_json::to_vec(files)?);
        if !self.state.borrow().trees.contains_key(&name) {
            self.append(Change::Tree {
                name: name.clone(),
                files: files.clone(),
            })?;
        }
        Ok(Some(name))
    }

    fn tree(&self, name: &str) -> Option<Manifest> {
        self.state.borrow().trees.get(name).cloned()
    }
}
