//! All that the server knows. Each part is replaced whole, so that a request never waits for a
//! refresh.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::documents::Documents;
use super::entries::Entries;
use super::listing::Listing;
use super::reviews::Reviews;
use super::runs::Runs;
use super::stamps::Pulse;
use super::tasks::BackgroundTasks;
use super::{Launcher, locked};
use crate::output::ledger::Ledger;
use crate::repo::tree::Changes;
use crate::review::Settings;

pub struct Workspace {
    pub root: PathBuf,
    pub entries: Entries,
    pub launcher: Launcher,
    pub runs: Runs,
    pub tasks: BackgroundTasks,
    pub documents: Documents,
    /// The version goes up whenever `state` would answer differently.
    pub version: watch::Sender<u64>,
    settings: Settings,
    current: Mutex<Current>,
}

#[derive(Clone)]
struct Current {
    listing: Arc<Listing>,
    changes: Arc<Changes>,
    /// There are none until the first survey has ended, or after one that failed.
    reviews: Option<Arc<Reviews>>,
    /// The generation goes up whenever what a page shows of the tree may be out of date.
    generation: u64,
    phase: Phase,
    pulse: Pulse,
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Scanning,
    Rescanning,
    Live,
    /// The system would not watch the tree, so it is looked at every few seconds.
    Polling,
}

impl Workspace {
    pub fn open(
        root: PathBuf,
        settings: Settings,
        ledger: Ledger,
        launcher: Launcher,
    ) -> Result<Self> {
        let listing = Arc::new(Listing::take(&root, None)?);
        let current = Current {
            listing,
            changes: Arc::default(),
            reviews: None,
            generation: 0,
            phase: Phase::Scanning,
            pulse: Pulse::default(),
            error: None,
        };
        Ok(Self {
            runs: Runs::of(&root),
            tasks: BackgroundTasks::default(),
            documents: Documents::default(),
            version: watch::Sender::new(0),
            current: current.into(),
            root,
            entries: Entries::of(ledger),
            launcher,
            settings,
        })
    }

    pub fn listing(&self) -> Arc<Listing> {
        Arc::clone(&locked(&self.current).listing)
    }

    pub fn changes(&self) -> Arc<Changes> {
        Arc::clone(&locked(&self.current).changes)
    }

    pub fn reviews(&self) -> Option<Arc<Reviews>> {
        locked(&self.current).reviews.clone()
    }

    pub fn state(&self) -> Value {
        // The version is read first, so that a change that slips in between is announced again.
        let version = *self.version.borrow();
        let Current {
            changes,
            reviews,
            generation,
            phase,
            pulse,
            error,
            ..
        } = locked(&self.current).clone();
        let has_broken_standards = reviews
            .as_ref()
            .is_some_and(|reviews| reviews.has_broken_standards());
        json!({
            "version": version,
            "generation": generation,
            "name": self.root.file_name().map(|name| name.to_string_lossy()),
            "branch": changes.branch,
            "phase": phase,
            "pulse": pulse,
            "ledger": self.entries.ledger.to_string(),
            "trouble": error,
            "surveyed": reviews.is_some(),
            "broken_standards": has_broken_standards,
            "strays": reviews.map_or(0, |reviews| reviews.strays()),
            "engine": self.launcher.engine,
            "handover": self.launcher.handover,
            "jobs": self.tasks.described(),
        })
    }

    pub fn announce(&self) {
        self.version.send_modify(|version| *version += 1);
    }

    pub fn enter(&self, phase: Phase) {
        if std::mem::replace(&mut locked(&self.current).phase, phase) != phase {
            self.announce();
        }
    }

    pub fn note_pulse(&self, pulse: Pulse) {
        if std::mem::replace(&mut locked(&self.current).pulse, pulse) != pulse {
            self.announce();
        }
    }

    /// Lists the tree again. The reviews are reloaded if a file has changed, or if `force` is set.
    pub fn refresh(&self, force: bool) {
        let listing = match Listing::take(&self.root, Some(&self.listing())) {
            Ok(listing) => listing,
            Err(error) => return self.publish_reviews(Err(error)),
        };
        let has_changed = listing.changed > 0;
        if has_changed {
            self.publish(|current| current.listing = Arc::new(listing));
        }
        let has_failed = locked(&self.current).error.is_some();
        if has_changed || force || has_failed {
            self.publish_reviews(Reviews::load(self.listing(), &self.settings));
        }
        self.refresh_changes();
    }

    fn refresh_changes(&self) {
        let changes = self.listing().tree().changes().unwrap_or_default();
        if changes != *self.changes() {
            self.publish(|current| current.changes = Arc::new(changes));
        }
    }

    /// An error drops the old reviews, which could call a changed file fresh.
    fn publish_reviews(&self, reviews: Result<Reviews>) {
        let error = reviews.as_ref().err().map(|error| format!("{error:#}"));
        self.publish(|current| {
            current.reviews = reviews.ok().map(Arc::new);
            current.error = error;
        });
    }

    fn publish(&self, change: impl FnOnce(&mut Current)) {
        let mut current = locked(&self.current);
        // The old state may be large, so it is kept alive until the lock is released.
        let _replaced = current.clone();
        change(&mut current);
        current.generation += 1;
        drop(current);
        self.announce();
    }

    /// Stops the work that it started, and deletes the archives that it opened.
    pub fn close(&self) {
        self.runs.close();
        self.tasks.stop_all();
    }
}
