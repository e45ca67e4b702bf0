//! The last run of each series: of a repository's audits, or of its scans of one target.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{digest, state_dir};
use crate::run::{Run, RunKind};

const FOLDER: &str = "series";

#[derive(Serialize, Deserialize)]
struct Last {
    run: PathBuf,
    /// They are kept outside the run, so that one from elsewhere can suggest no command.
    engine_flags: String,
}

/// The last run that one of this kind can be compared with.
pub fn last_like(root: &str, kind: &RunKind) -> Option<Run> {
    let run = Run::open(&read(root, kind)?.run).ok()?;
    let is_alike = name(&run.plan.root, &run.plan.kind) == name(root, kind);
    is_alike.then_some(run)
}

/// Makes the run the last of its series. If that fails, the next is compared with an older one.
pub fn note_engine(run: &Run, engine_flags: &str) {
    let last = Last {
        run: run.path.clone(),
        engine_flags: engine_flags.to_owned(),
    };
    let write = |name: String| -> Result<()> {
        state_dir::write(
            &state_dir::folder(FOLDER)?.join(name),
            &serde_json::to_vec(&last)?,
        )
    };
    let _ = name(&run.plan.root, &run.plan.kind).map(write);
}

pub(super) fn engine_flags(run: &Run) -> String {
    let last = read(&run.plan.root, &run.plan.kind);
    // The state directory may be behind a link.
    let own = last.filter(|last| last.run.canonicalize().ok() == run.path.canonicalize().ok());
    own.map(|last| last.engine_flags).unwrap_or_default()
}

fn read(root: &str, kind: &RunKind) -> Option<Last> {
    let path = state_dir::path().ok()?.join(FOLDER).join(name(root, kind)?);
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

fn name(root: &str, kind: &RunKind) -> Option<String> {
    Some(digest::key(&[root, &kind.series()?]))
}
