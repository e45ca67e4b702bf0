//! Runs units side by side under one deadline, and retries each for only what it still owes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::engines::{Attempt, Engine};
use super::progress::Progress;
use super::tools::Session;
use super::{Prompt, Workspace};
use crate::process::{Clock, Cutoff};
use crate::record::{Event, Stop, StopKind, Unit, Usage};
use crate::text;

#[derive(Clone, Copy)]
pub struct Limits {
    pub jobs: usize,
    pub attempts: u32,
    /// For each attempt.
    pub unit_timeout: Duration,
}

pub struct Scheduler<'s> {
    workspace: &'s Workspace<'s>,
    engine: Option<&'s dyn Engine>,
    limits: Limits,
    clock: &'s Clock,
    /// Why no further attempt may start, in any unit.
    halted: OnceLock<Stop>,
}

impl<'s> Scheduler<'s> {
    pub fn new(workspace: &'s Workspace<'s>, engine: Option<&'s dyn Engine>, limits: Limits, clock: &'s Clock) -> Self {
        Self { workspace, engine, limits, clock, halted: OnceLock::new() }
    }

    /// Leaves every unit with a closed journal, finished or not. Each job has a thread, since tools block.
    pub fn run(&self, units: &[&Unit], runtime: &tokio::runtime::Handle, public: bool) -> Result<()> {
        let progress = self.engine.map(|_| Progress::new(units.len(), public));
        let next = AtomicUsize::new(0);
        let work = || -> Result<()> {
            while let Some(unit) = units.get(next.fetch_add(1, Ordering::Relaxed)) {
                runtime.block_on(self.unit(unit, progress.as_ref())).inspect_err(|error| {
                    // Nothing more is paid for once results cannot be written down.
                    let _ = self.halted.set(Stop::new(StopKind::Crash, format!("{error:#}")));
                })?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let jobs: Vec<_> = (0..self.limits.jobs.min(units.len())).map(|_| scope.spawn(work)).collect();
            jobs.into_iter().try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    async fn unit(&self, unit: &Unit, progress: Option<&Progress>) -> Result<()> {
        let Some((writer, journal)) = self.workspace.run.take(unit)? else { return Ok(()) };
        let session = Session::new(self.workspace, unit, writer, &journal, self.engine.map_or(0, Engine::page_bytes))?;
        let mut stop = match self.engine {
            Some(engine) => self.attempts(engine, &session, progress).await?,
            None => Some(Stop::new(StopKind::NoEngine, "no engine was chosen")),
        };
        if let Some(stop) = &mut stop {
            // Masked before it is cut, or half of a key would be left.
            stop.detail = text::clip(&text::squeeze(&self.workspace.secrets.mask(&stop.detail)), 500);
        }
        progress.inspect(|progress| progress.ended(unit, stop.as_ref()));
        session.record(Event::Closed { stop, drift: self.workspace.tree.drift() })
    }

    /// Why the unit is unfinished, if it is.
    async fn attempts(
        &self,
        engine: &dyn Engine,
        session: &Session<'_>,
        progress: Option<&Progress>,
    ) -> Result<Option<Stop>> {
        let mut last = None;
        for number in 1..=self.limits.attempts {
            if let Some(stop) = self.halted.get().cloned().or(self.clock.cutoff().map(stop_for)) {
                return Ok(Some(stop));
            }
            progress.inspect(|progress| progress.started(session.unit, number));
            let ended = self.attempt(engine, session).await?;
            if let Some(stop) = ended.as_ref().err().filter(|stop| halts_everything(stop.kind)) {
                let _ = self.halted.set(stop.clone());
            }
            let owed = session.still_owed();
            if owed.is_none() && session.tally.borrow().covered.is_some() {
                return Ok(None);
            }
            let gave_up = || {
                Stop::new(
                    StopKind::GaveUp,
                    format!("the agent ended its turn: {}", owed.as_deref().unwrap_or("`finish` was never called")),
                )
            };
            let stop = last.insert(ended.err().unwrap_or_else(gave_up));
            if !is_worth_retrying(stop.kind) {
                break;
            }
        }
        Ok(last)
    }

    async fn attempt(&self, engine: &dyn Engine, session: &Session<'_>) -> Result<Result<(), Stop>> {
        let (workspace, unit) = (self.workspace, session.unit);
        let prompt = Prompt::new(workspace.domains, unit, &session.assignment(), engine.calls_tools_by_command())?
            .masked(workspace.secrets);
        let attempt = Attempt { prompt, model: engine.model(unit.tier), session, usage: Default::default() };
        session.record(Event::AttemptStarted {
            engine: engine.name().to_owned(),
            model: attempt.model.map(str::to_owned),
        })?;
        session.transcript.add("prompt", attempt.prompt.whole().into());
        let started = Instant::now();
        let ended = match self.clock.within(tokio::time::timeout(self.limits.unit_timeout, engine.run(&attempt))).await
        {
            Ok(Ok(ended)) => ended,
            Ok(Err(_)) => {
                Err(Stop::new(StopKind::Timeout, format!("it was still running after {:?}", self.limits.unit_timeout)))
            }
            Err(cutoff) => Err(stop_for(cutoff)),
        };
        session.record(Event::AttemptEnded {
            usage: Usage { seconds: started.elapsed().as_secs_f64(), ..attempt.usage.get() },
        })?;
        Ok(ended)
    }
}

fn stop_for(cutoff: Cutoff) -> Stop {
    match cutoff {
        Cutoff::Deadline => Stop::new(StopKind::Deadline, "the deadline passed"),
        Cutoff::Interrupt => Stop::new(StopKind::Interrupt, "the audit was interrupted"),
    }
}

fn halts_everything(kind: StopKind) -> bool {
    matches!(kind, StopKind::BadKey | StopKind::Quota | StopKind::EngineUnusable)
}

fn is_worth_retrying(kind: StopKind) -> bool {
    matches!(kind, StopKind::Crash | StopKind::GaveUp | StopKind::Timeout | StopKind::RateLimit | StopKind::Overflow)
}
