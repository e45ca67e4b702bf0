//! What changed after a run was planned. The plan cannot hold it, since journals chain to the plan.

use serde::{Deserialize, Serialize};

use super::{OpenEntry, Plan, Route, Triaged};
use crate::repo::config::Waiver;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Addendum {
    /// The waivers of the protected default branch, which replace the audited commit's own.
    pub waivers: Option<Vec<Waiver>>,
    /// Failures and BLOCKERs that were filed since, and new places of entries seen again.
    pub late: Vec<OpenEntry>,
    /// The keys of entries that were closed since.
    pub closed: Vec<String>,
    /// The decisions that the ledger holds now, which replace those that the plan read.
    pub triage: Option<Vec<Triaged>>,
}

impl Addendum {
    pub(super) fn apply(&self, plan: &mut Plan) {
        if let Some(waivers) = &self.waivers {
            plan.waivers = waivers.clone();
        }
        if let Some(triage) = &self.triage {
            plan.triage = triage.clone();
        }
        let is_late = |entry: &OpenEntry| self.late.iter().any(|late| late.key == entry.key);
        plan.entries
            .retain(|entry| entry.route != Route::Unbound || !is_late(entry));
        for entry in plan
            .entries
            .iter_mut()
            .filter(|entry| self.closed.contains(&entry.key))
        {
            entry.route = Route::Closed;
        }
        plan.entries.extend(self.late.iter().cloned());
    }
}
