//! Runs units side by side under one deadline and one budget, and asks each for only what it still owes.

use std::collections::VecDeque;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::budget::{self, Budget, History};
use super::engines::{Attempt, Engine};
use super::progress::Progress;
use super::reuse::{self, Store};
use super::tools::Session;
use super::{Crew, Prompt, Workspace};
use crate::process::{Clock, Cutoff};
use crate::record::{Event, NOT_REUSING, Stop, StopKind, Tally, Unit, Usage};
use crate::{net, text};

pub struct Scheduler<'s> {
    workspace: &'s Workspace<'s>,
    crew: &'s Crew,
    clock: &'s Clock,
    budget: Budget,
    history: History,
    store: Store,
    progress: Progress,
    /// Why no further attempt may start, in any unit.
    halted: OnceLock<Stop>,
}

impl<'s> Scheduler<'s> {
    /// Leaves every unit with a closed journal, finished or not. Each job has a thread, since tools block.
    pub fn run(
        workspace: &'s Workspace<'s>,
        crew: &'s Crew,
        clock: &'s Clock,
        mut units: Vec<&Unit>,
        halt: Option<Stop>,
        runtime: &tokio::runtime::Handle,
    ) -> Result<()> {
        let root = workspace.tree.root().display().to_string();
        let scheduler = Self {
            workspace,
            crew,
            clock,
            budget: Budget::new(crew.caps),
            history: History::load(&root),
            store: match (workspace.run.plan.purpose.aside(), &crew.cache) {
                (Some(why), _) => Store::none(why),
                (None, Some(cache)) => Store::of(cache),
                (None, None) => Store::open(&root),
            },
            progress: Progress::new(if crew.engine.is_some() { units.len() } else { 0 }, crew.public),
            halted: halt.map(OnceLock::from).unwrap_or_default(),
        };
        // The longest first, so that none is left to run alone at the end.
        units.sort_by_cached_key(|unit| {
            std::cmp::Reverse(scheduler.history.estimate(unit).map_or(0, |usage| usage.seconds as u64 / 10))
        });
        let (jobs, queue) = (crew.jobs.min(units.len()), Mutex::new(VecDeque::from(units)));
        std::thread::scope(|scope| {
            let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(|| runtime.block_on(scheduler.work(&queue)))).collect();
            jobs.into_iter().try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    async fn work(&self, queue: &Mutex<VecDeque<&Unit>>) -> Result<()> {
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let Some(unit) = queue().pop_front() else { return Ok(()) };
            let taken = self.unit(unit).await.inspect_err(|error| {
                // Nothing more is paid for once results cannot be written down.
                let _ = self.halted.set(Stop::new(StopKind::Crash, format!("{error:#}")));
            });
            // Another process has it. Coming back to it later lets this one's report include its answer.
            if !taken? && self.clock.within(tokio::time::sleep(Duration::from_millis(50))).await.is_ok() {
                queue().push_back(unit);
            }
        }
    }

    /// False if another process has the unit.
    async fn unit(&self, unit: &Unit) -> Result<bool> {
        let Some((writer, journal)) = self.workspace.run.take(unit)? else { return Ok(false) };
        let tally = Tally::of(&journal.events);
        if !journal.is_sound() || tally.is_settled() {
            self.progress.ended(unit, "nothing to ask");
            return Ok(true);
        }
        let (attempts_before, resumed) = (tally.usage.attempts, tally.has_begun());
        let session = Session::new(
            self.workspace,
            unit,
            writer,
            tally,
            self.crew.engine.as_deref().map_or(0, Engine::page_bytes),
        )?;

        let mut stop = match self.crew.engine.as_deref() {
            Some(engine) => self.answer(engine, &session).await?,
            None if session.is_finished() => None,
            None => Some(Stop::new(StopKind::NoEngine, "no engine was chosen")),
        };
        if let Some(stop) = &mut stop {
            // Masked before it is cut, or half of a key would be left.
            stop.detail = text::clip(&text::squeeze(&self.workspace.secrets.mask(&stop.detail)), 500);
        }
        let done = if session.tally.borrow().reused.is_some() { "reused" } else { "finished" };
        self.progress
            .ended(unit, &stop.as_ref().map_or(done.to_owned(), |stop| format!("unfinished: {}", stop.detail)));
        self.budget.record().map(|budget| session.record(Event::Budget(budget))).transpose()?;
        session.record(Event::Closed { stop, drift: self.workspace.tree.drift() })?;
        if session.tally.borrow().usage.attempts > attempts_before && unit.entries.is_empty() {
            reuse::remember(&self.store, self.crew, &session, resumed)?;
        }
        Ok(true)
    }

    /// Why the unit is unfinished, if it is.
    async fn answer(&self, engine: &dyn Engine, session: &Session<'_>) -> Result<Option<Stop>> {
        let (begun, unverifiable) = (session.tally.borrow().has_begun(), session.tally.borrow().has_unverifiable());
        if unverifiable {
            session.record(Event::Reopened)?;
        }
        let why = match (begun, self.crew.reuse) {
            _ if session.is_finished() => return Ok(None),
            (true, _) => "it was resumed".to_owned(),
            (false, _) if !session.unit.entries.is_empty() => "open entries are verified every time".to_owned(),
            (false, false) => NOT_REUSING.to_owned(),
            (false, true) => match reuse::replay(&self.store, self.crew, session).await? {
                Ok(()) => return Ok(None),
                Err(why) => why,
            },
        };
        session.record(Event::Chosen { why })?;
        let mut last: Option<Stop> = None;
        for number in 1..=self.crew.attempts {
            if last.as_ref().is_some_and(|stop| stop.kind == StopKind::RateLimit) {
                let _ = self.clock.within(tokio::time::sleep(net::backoff(number + 1))).await;
            }
            let ended = self.attempt(engine, session, number).await?;
            if session.is_finished() {
                return Ok(None);
            }
            if !is_worth_retrying(last.insert(ended.err().unwrap_or_else(|| session.gave_up())).kind) {
                break;
            }
        }
        Ok(last)
    }

    async fn attempt(&self, engine: &dyn Engine, session: &Session<'_>, number: u32) -> Result<Result<(), Stop>> {
        let (workspace, unit, model) = (self.workspace, session.unit, self.crew.model(session.unit));
        let prompt = Prompt::new(workspace.domains, unit, &session.next_assignment(), engine.calls_tools_by_command())?
            .masked(workspace.secrets);
        let (expected, whole) = (self.history.expectation(unit, workspace.tree), prompt.whole());
        let reserved = self
            .clock
            .within(self.budget.reserve(&expected, budget::tokens_in(whole.len()), self.crew.prices.of(model)))
            .await;
        let meter = match (reserved, self.halted.get()) {
            (_, Some(stop)) => return Ok(Err(stop.clone())),
            (Err(cutoff), _) => return Ok(Err(stop_for(cutoff))),
            (Ok(Err(stop)), _) => return Ok(Err(stop)),
            (Ok(Ok(meter)), _) => meter,
        };
        // Now, not afterwards: a kill must not leave an old PASS standing over a FAIL that this attempt records.
        self.store.evict(unit)?;
        let engine_name = self.crew.choice.engine.clone().unwrap_or_default();
        session.record(Event::AttemptStarted { engine: engine_name, model: model.map(str::to_owned) })?;
        session.transcript.add("prompt", whole.into());
        self.progress.started(unit, number);

        let (attempt, started, timeout) =
            (Attempt { prompt, model, session, meter }, Instant::now(), self.crew.unit_timeout);
        let mut ended = match self.clock.within(tokio::time::timeout(timeout, engine.run(&attempt))).await {
            Ok(Ok(ended)) => ended,
            Ok(Err(_)) => Err(Stop::new(StopKind::Timeout, format!("it was still running after {timeout:?}"))),
            Err(cutoff) => Err(stop_for(cutoff)),
        };
        if let Err(stop @ Stop { kind: StopKind::BadKey | StopKind::Quota | StopKind::EngineUnusable, .. }) = &mut ended
        {
            let keys = engine.needs().keys;
            if stop.kind == StopKind::BadKey && !keys.iter().any(|key| stop.detail.contains(key)) {
                stop.detail = format!("{}: {}", keys.join(" or "), stop.detail);
            }
            let _ = self.halted.set(stop.clone());
        }
        session.record(Event::AttemptEnded {
            usage: Usage { seconds: started.elapsed().as_secs_f64(), ..attempt.meter.usage() },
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

/// A unit that ran out of money may get some back from those that were running beside it.
fn is_worth_retrying(kind: StopKind) -> bool {
    use StopKind::{Budget, Crash, GaveUp, Overflow, RateLimit, Timeout};
    matches!(kind, Crash | GaveUp | Timeout | RateLimit | Overflow | Budget)
}
