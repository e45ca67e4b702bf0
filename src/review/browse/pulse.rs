//! Notices that a run has begun or ended, or that the local ledger has changed, in any terminal.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use super::stamps::{Pulse, hash_file, hash_folder};
use super::workspace::Workspace;
use crate::base::state_dir;

const INTERVAL: Duration = Duration::from_secs(1);

pub fn start(workspace: Arc<Workspace>) {
    workspace.note_pulse(Pulse::of(&workspace));
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(INTERVAL);
            workspace.note_pulse(Pulse::of(&workspace));
        }
    });
}

impl Pulse {
    fn of(workspace: &Workspace) -> Self {
        let state = state_dir::path().unwrap_or_default();
        let mut runs = DefaultHasher::new();
        // Each run notes itself there as it begins, wherever it is stored.
        hash_folder(&state.join("latest"), &mut runs);
        for (run, is_running) in workspace.runs.watched() {
            is_running.hash(&mut runs);
            for folder in ["", "journals", "judges"] {
                hash_file(&run.join(folder), &mut runs);
            }
        }
        let mut ledger = DefaultHasher::new();
        hash_folder(&state.join("ledgers"), &mut ledger);
        Self {
            runs: runs.finish() as u32,
            ledger: ledger.finish() as u32,
        }
    }
}
