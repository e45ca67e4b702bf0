//! `plan`: an audit that is planned and not carried out.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{Planner, shards};
use crate::agent::{AgentPool, Estimator, Filed, Prompt};
use crate::base::{console, text};
use crate::jobs::{Project, runs};
use crate::run::{EntryTexts, Plan, Run, Unit};

pub struct Draft<'d> {
    pub plan: Plan,
    pub estimator: Estimator<'d>,
    entry_texts: EntryTexts,
    project: &'d Project,
    agent_pool: &'d AgentPool,
}

impl<'d> Draft<'d> {
    pub fn new(planner: &Planner<'d>, agent_pool: &'d AgentPool) -> Result<Self> {
        let (plan, entry_texts) = super::plan(planner)?;
        let draft = Self {
            estimator: Estimator::new(&planner.project.tree, Some(agent_pool), plan.judges()),
            plan,
            entry_texts,
            project: planner.project,
            agent_pool,
        };
        agent_pool.require_prices(draft.agent_units().map(|unit| unit.tier))?;
        Ok(draft)
    }

    pub fn agent_units(&self) -> impl Iterator<Item = &Unit> {
        self.plan.units.iter().filter(|unit| unit.needs_agent())
    }

    /// The first prompt that this unit's agent would be given.
    pub fn prompt(&self, id: &str) -> Result<String> {
        let ids: Vec<_> = self.agent_units().map(|unit| &unit.id).collect();
        let unit = self
            .agent_units()
            .find(|unit| unit.id == id)
            .with_context(|| format!("no agent has a unit `{id}`; {}", text::suggest(id, &ids)))?;
        ensure!(
            self.entry_texts.is_empty() || !console::in_actions(),
            "a prompt may hold open findings, and this log may be public; add --ledger none"
        );
        let by_command = self.agent_pool.calls_tools_by_command();
        Ok(Prompt::first(
            &self.project.domains,
            &self.plan,
            &Filed::new(self.entry_texts.clone()),
            unit,
            by_command,
        )?
        .whole())
    }

    /// Shares the units out between shards, all of which must stop within `time_limit`.
    pub fn schedule(&mut self, shards: usize, time_limit: Option<Duration>) -> Result<()> {
        shards::balance(&mut self.plan, shards, &self.estimator);
        self.plan.deadline = time_limit
            .map(|span| self.plan.created.checked_add(span))
            .transpose()?;
        Ok(())
    }

    pub fn store(self, out: &Path) -> Result<Run> {
        runs::store(self.plan, &self.entry_texts, Some(out))
    }
}
