//! The earlier runs that the planning job builds on, or must make good.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Runner, Transit};
use crate::audit;
use crate::gate::Dispatcher;
use crate::github::Workflow;
use crate::ledger::{Ledger, Reading, filing};
use crate::public::Attempt;
use crate::record::{Doubt, DoubtCode};

/// How many of the failed runs since the last success are looked into.
const MOST_FAILED: usize = 30;

/// The run whose archive the planning job is handed.
#[derive(Clone, Copy)]
pub struct Earlier {
    pub attempt: Attempt,
    pub reuse: bool,
}

impl Earlier {
    /// The last run that succeeded. Only a scheduled run may reuse it, and only if none has failed since.
    pub fn last_passed(workflow: &Workflow, scheduled: bool) -> Result<Option<Self>> {
        let mut done = workflow.recent()?;
        done.retain(|run| run.conclusion.is_some());
        let passed = done.iter().rposition(|run| run.succeeded());
        Ok(passed.map(|at| Self {
            attempt: Attempt { run: done[at].id, number: done[at].attempt },
            reuse: scheduled && at + 1 == done.len(),
        }))
    }
}

/// The newest run since the last success whose agent's FAIL never reached the ledger.
pub fn unfiled(workflow: Workflow) -> Result<Option<Attempt>> {
    let failed =
        workflow.recent()?.into_iter().rev().filter(|run| run.conclusion.is_some()).take_while(|run| !run.succeeded());
    let dispatcher = Dispatcher { workflow, poll: Duration::ZERO };
    for run in failed.take(MOST_FAILED) {
        if let Some(stamp) = dispatcher.hear(run)?.stamps.into_iter().rfind(|stamp| stamp.unfiled) {
            return Ok(Some(stamp.attempt));
        }
    }
    Ok(None)
}

/// Reads the ledger, once that FAIL is in it. Otherwise an empty commit and a lucky audit would lose it.
pub fn read_ledger(runner: &Runner, ledger: &Ledger, root: &Path, unfiled: Option<Attempt>) -> Reading {
    let file = |attempt: Attempt| -> Result<()> {
        let scratch = runner.scratch()?;
        let run = Transit::new(runner)?
            .receive_carry("unfiled", attempt, &scratch.path().join("run"))
            .context("its archive cannot be used")?;
        filing::file_run(ledger.open(root), &run, &audit::judge(&run, &[])).map(drop)
    };
    let failure = unfiled.filter(|_| *ledger != Ledger::None).and_then(|attempt| Some((attempt, file(attempt).err()?)));
    let mut reading = ledger.read(root);
    if let Some((attempt, error)) = failure.filter(|_| reading.doubt.is_none()) {
        let message = format!("run {} failed, and its findings are still not in the ledger: {error:#}", attempt.run);
        reading.doubt = Some(Doubt::new(
            DoubtCode::UnreadableLedger,
            "unfiled",
            message,
            "mend that, or file them by hand and waive this doubt",
        ));
    }
    reading
}
