//! The audited tree, beside each earlier version that an entry was seen in.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use crate::base::{digest, text};
use crate::output::ledger::{Manifest, Reading, Sighting};
use crate::repo::code::Shape;
use crate::repo::tree::{Git, Revision, Tree};
use crate::run::Plan;

pub struct History<'h> {
    pub tree: &'h Tree,
    ledger: &'h Reading,
    /// The hash of each audited file.
    pub now: &'h Manifest,
    /// The audited commit, when a run is judged again in a checkout of another.
    elsewhere: Option<&'h str>,
    revisions: Memo<String, Option<Rc<Revision<'h>>>>,
    /// The files that differ from each version.
    diffs: Memo<Version, Rc<BTreeSet<String>>>,
    /// Each file that has been asked for, by its commit and its path. The audited tree has none.
    shapes: Memo<(Option<String>, String), Option<Rc<Shape>>>,
}

/// A commit, and the name of a manifest.
type Version = (Option<String>, Option<String>);

/// A file as it was at a sighting.
pub enum Then {
    Absent,
    Unknown,
    Known(Rc<Shape>),
}

struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K: Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let made = make();
        self.0.borrow_mut().insert(key, made.clone());
        made
    }
}

impl<'h> History<'h> {
    pub fn new(tree: &'h Tree, ledger: &'h Reading, plan: &'h Plan) -> Self {
        let here = tree.git().and_then(Git::commit);
        Self {
            tree,
            ledger,
            now: &plan.files,
            elsewhere: plan.commit.as_deref().filter(|_| plan.commit != here),
            revisions: Memo::new(),
            diffs: Memo::new(),
            shapes: Memo::new(),
        }
    }

    pub fn shape_now(&self, path: &str) -> Option<Rc<Shape>> {
        if let Some(commit) = self.elsewhere {
            return self.shape_in(commit, path);
        }
        self.shapes.get((None, path.to_owned()), || {
            let text = self.tree.text(self.tree.file(path)?).ok()?;
            Some(Shape::of(path, text).into())
        })
    }

    pub fn shape_then(&self, seen: &Sighting, path: &str) -> Then {
        let known = |shape: Option<Rc<Shape>>| shape.map_or(Then::Unknown, Then::Known);
        if self.is_as_seen(seen, path) {
            return known(self.shape_now(path));
        }
        if let Some(commit) = &seen.commit {
            return match self.revision(commit) {
                Some(_) => self
                    .shape_in(commit, path)
                    .map_or(Then::Absent, Then::Known),
                None => Then::Unknown,
            };
        }
        let Some(manifest) = self.manifest_of(seen) else {
            return Then::Unknown;
        };
        let Some(hash) = manifest.get(path) else {
            return Then::Absent;
        };
        let is_as_in = |base: &&String| {
            let committed = self.revision(base).and_then(|revision| revision.file(path));
            committed.is_some_and(|bytes| digest::sha256(bytes) == *hash)
        };
        let base = seen.base.as_ref().filter(is_as_in);
        known(base.and_then(|base| self.shape_in(base, path)))
    }

    /// Whether the file is known to be, byte for byte, what it was.
    pub fn is_as_seen(&self, seen: &Sighting, path: &str) -> bool {
        let kept = || self.manifest_of(seen)?.get(path);
        let then = seen.files.get(path).or_else(kept);
        then.is_some() && then == self.now.get(path)
    }

    /// The files that are known to have been added, edited or deleted since.
    pub fn changed_since(&self, seen: &Sighting) -> Rc<BTreeSet<String>> {
        self.diffs
            .get((seen.commit.clone(), seen.tree.clone()), || {
                if let Some(before) = self.manifest_of(seen) {
                    let paths = before.keys().chain(self.now.keys());
                    let changed = paths.filter(|path| before.get(*path) != self.now.get(*path));
                    return Rc::new(changed.cloned().collect());
                }
                let revision = seen
                    .commit
                    .as_ref()
                    .and_then(|commit| self.revision(commit));
                let changed = revision.and_then(|revision| revision.changed(self.tree).ok());
                changed.unwrap_or_default().into()
            })
    }

    /// Whether anything says what the whole tree was.
    pub fn knows_tree_of(&self, seen: &Sighting) -> bool {
        let has_commit = |commit: &String| self.revision(commit).is_some();
        self.manifest_of(seen).is_some() || seen.commit.as_ref().is_some_and(has_commit)
    }

    fn manifest_of(&self, seen: &Sighting) -> Option<&'h Manifest> {
        self.ledger.trees.get(seen.tree.as_deref()?)
    }

    fn revision(&self, commit: &str) -> Option<Rc<Revision<'h>>> {
        self.revisions.get(commit.to_owned(), || {
            let git = self.tree.git()?;
            // A name such as `HEAD~1` in a ledger would mean another commit each day.
            let is_a_hash = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
            let commit = git.resolve(commit).filter(|_| is_a_hash)?;
            Some(Revision::new(self.tree, git, &commit).into())
        })
    }

    fn shape_in(&self, commit: &str, path: &str) -> Option<Rc<Shape>> {
        self.shapes
            .get((Some(commit.to_owned()), path.to_owned()), || {
                let bytes = self.revision(commit)?.file(path)?;
                Some(Shape::of(path, text::decode(&bytes).into_owned()).into())
            })
    }
}
