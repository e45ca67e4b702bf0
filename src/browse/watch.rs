//! Watches the tree's own folders, git's HEAD and index, and the reviews. Ignored folders are never watched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::workspace::{Phase, Workspace};
use crate::tree::Git;

/// A refresh starts once the tree has been still this long, or has been changing for the longer span.
const STILL: Duration = Duration::from_millis(80);
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(5);

struct Lookout {
    /// `None` once the system has refused to watch.
    watcher: Option<RecommendedWatcher>,
    events: Receiver<notify::Result<Event>>,
    root: PathBuf,
    git: Option<PathBuf>,
    /// Where the reviews and their standards are kept.
    stores: BTreeSet<PathBuf>,
}

/// What a burst of events adds up to.
#[derive(Default)]
struct Burst {
    matters: bool,
    /// HEAD has moved to another branch, or events were lost.
    is_rescan: bool,
    touches_reviews: bool,
}

pub fn start(workspace: Arc<Workspace>) {
    std::thread::spawn(move || {
        let mut lookout = Lookout::over(&workspace);
        let mut burst = Burst { touches_reviews: true, ..Burst::default() };
        loop {
            let started = Instant::now();
            workspace.refresh(burst.touches_reviews || burst.is_rescan);
            let stores = workspace.reviews().map(|reviews| reviews.stores()).unwrap_or_default();
            // A review that was written before its store was watched would go unseen.
            if lookout.watch_stores(stores) {
                workspace.refresh(true);
            }
            workspace.enter(if lookout.watcher.is_some() { Phase::Live } else { Phase::Polling });
            // A file that never stops changing must not take a whole core.
            std::thread::sleep(started.elapsed().min(LONGEST_WAIT));
            burst = lookout.next();
            if burst.is_rescan {
                workspace.enter(Phase::Rescanning);
                lookout.watch_folders(&workspace.root);
            }
        }
    });
}

impl Lookout {
    fn over(workspace: &Workspace) -> Self {
        let (sender, events) = mpsc::channel();
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let (root, listing) = (workspace.root.clone(), workspace.listing());
        let git = listing.tree().git().and_then(Git::own_folder);
        let watcher = RecommendedWatcher::new(sender, config).ok();
        let mut lookout = Self { watcher, events, root: root.clone(), git: git.clone(), stores: BTreeSet::new() };
        lookout.watch_folders(&root);
        // A tracked file counts even where its folder is ignored.
        let tracked: BTreeSet<_> = listing.paths.all().iter().filter_map(|path| Path::new(path).parent()).collect();
        for folder in tracked.into_iter().map(|folder| root.join(folder)).chain(git) {
            lookout.watch(&folder, RecursiveMode::NonRecursive);
        }
        lookout
    }

    /// This folder, and those under it, as far as git does not ignore them.
    fn watch_folders(&mut self, top: &Path) {
        // The walk starts above a new folder, so that the folder itself is held to the ignore rules.
        let mut walker = ignore::WalkBuilder::new(top.parent().filter(|_| top != self.root).unwrap_or(top));
        let wanted = top.to_owned();
        walker.hidden(false).ignore(false).require_git(false).filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            is_folder && entry.file_name() != ".git" && entry.path().starts_with(&wanted)
        });
        walker.build().flatten().for_each(|entry| self.watch(entry.path(), RecursiveMode::NonRecursive));
    }

    /// Whether any of them is new.
    fn watch_stores(&mut self, stores: Vec<PathBuf>) -> bool {
        let new: Vec<_> =
            stores.into_iter().filter(|store| store.is_dir() && self.stores.insert(store.clone())).collect();
        new.iter().for_each(|store| self.watch(store, RecursiveMode::Recursive));
        !new.is_empty()
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) {
        let refused = self.watcher.as_mut().is_some_and(|watcher| watcher.watch(folder, mode).is_err());
        if refused && folder.is_dir() {
            self.watcher = None;
        }
    }

    fn next(&mut self) -> Burst {
        let mut burst = Burst::default();
        while !burst.matters {
            let Some(Ok(event)) = self.watcher.is_some().then(|| self.events.recv()) else {
                std::thread::sleep(POLL);
                return Burst { touches_reviews: true, ..burst };
            };
            self.note(event, &mut burst);
        }
        let started = Instant::now();
        while let Some(Ok(event)) = (started.elapsed() < LONGEST_WAIT).then(|| self.events.recv_timeout(STILL)) {
            self.note(event, &mut burst);
        }
        burst
    }

    fn note(&mut self, event: notify::Result<Event>, burst: &mut Burst) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            (burst.matters, burst.is_rescan) = (true, true);
            return;
        };
        for path in &event.paths {
            match self.git.as_ref().and_then(|git| path.strip_prefix(git).ok()).map(Path::to_str) {
                Some(Some("HEAD")) => burst.is_rescan = true,
                Some(Some("index" | "ORIG_HEAD")) => {}
                Some(_) => continue,
                None if self.stores.iter().any(|store| path.starts_with(store)) => burst.touches_reviews = true,
                None if path.is_dir() && path.starts_with(&self.root) => self.watch_folders(path),
                None => {}
            }
            burst.matters = true;
        }
    }
}
