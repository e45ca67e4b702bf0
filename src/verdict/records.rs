//! Pairs each unit with its journal.

use std::collections::BTreeSet;

use crate::run::{Journal, Plan, Record, Stage, Tally, Unit};

/// A unit of the plan, and what its journal adds up to.
pub(super) struct UnitRecord<'r> {
    pub unit: &'r Unit,
    pub journal: Option<&'r Journal>,
    pub tally: Tally,
}

impl UnitRecord<'_> {
    /// Whether its answer comes from an earlier audit, with no attempt in this one.
    pub fn was_only_reused(&self) -> bool {
        self.tally.reused.is_some() && self.tally.usage.attempts == 0
    }

    /// A name for what kept it from finishing. Units that were stopped alike have the same.
    pub fn what_stopped_it(&self) -> Option<String> {
        let Some(journal) = self.journal else {
            return Some("not-started".into());
        };
        if journal.foreign || journal.damaged_at.is_some() {
            return None;
        }
        if !self.tally.closed {
            return Some("cut-off".into());
        }
        let kind: &str = self.tally.stop.as_ref()?.kind.into();
        Some(kind.to_owned())
    }
}

/// Every unit of the plan, less the briefs and the rounds of a scan that turned out not to be needed.
pub(super) fn of_needed_units<'r>(plan: &'r Plan, record: &'r Record) -> Vec<UnitRecord<'r>> {
    let mut records = Vec::new();
    for (index, unit) in plan.units.iter().enumerate() {
        let journal = record.journals.get(index).and_then(Option::as_ref);
        if journal.is_none() && unit.is_optional() {
            continue;
        }
        let tally = journal
            .map(|journal| Tally::of(&journal.events))
            .unwrap_or_default();
        records.push(UnitRecord {
            unit,
            journal,
            tally,
        });
    }
    if plan.has_stage(Stage::Reverse) {
        let tally_of = |unit: &Unit| {
            let record = records.iter().find(|record| record.unit.id == unit.id)?;
            Some(Tally::of(&record.journal?.events))
        };
        let needed: BTreeSet<_> = plan
            .needed_units(&tally_of)
            .into_iter()
            .map(|unit| &unit.id)
            .collect();
        records.retain(|record| needed.contains(&record.unit.id));
    }
    records
}
