//! The judges of a run, and which of them have sat on each case.
//!
//! One judge takes several findings, and which ones depends on when it was started. So a case's
//! rulings are found by the finding that they name, in whichever journal holds them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::case::{Case, Seat};
use crate::repo::config::Severity;
use crate::run::{Journal, Plan, Probe, Ruled, Ruling, Stop, Tally};

#[derive(Default)]
pub struct Bench {
    tallies: BTreeMap<String, Tally>,
    /// The IDs of the judges who were first given each finding, or who ruled on it.
    by_finding: HashMap<String, BTreeSet<String>>,
}

impl Bench {
    /// A judge with a damaged journal counts as unfinished: it can escalate, but cannot refute.
    pub fn of(journals: &BTreeMap<String, Journal>) -> Self {
        let mut bench = Self::default();
        for (id, journal) in journals {
            let mut tally = Tally::of(&journal.events);
            if !journal.is_sound() {
                tally.covered = None;
            }
            for finding in tally
                .rulings
                .keys()
                .map(String::as_str)
                .chain(id.split('.').next())
            {
                bench
                    .by_finding
                    .entry(finding.to_owned())
                    .or_default()
                    .insert(id.clone());
            }
            bench.tallies.insert(id.clone(), tally);
        }
        bench
    }

    pub fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.values()
    }

    pub(super) fn tally(&self, judge: &str) -> Option<&Tally> {
        self.tallies.get(judge)
    }

    /// The judges who have had this seat for the finding, with their IDs.
    fn seated(&self, finding: &str, seat: Seat) -> impl Iterator<Item = (&String, &Tally)> {
        let ending = format!(".{seat}");
        let ids = self.by_finding.get(finding).into_iter().flatten();
        ids.filter(move |id| id.ends_with(&ending))
            .filter_map(|id| self.tallies.get_key_value(id))
    }

    /// Every seat that the case is owed. Only a finding that is reported or rated as a BLOCKER has
    /// refuters.
    pub fn seats(&self, plan: &Plan, case: &Case) -> Vec<Seat> {
        let rated = self.highest_rating(case, &[Seat::Verifier]);
        let is_blocker = rated.max(Some(case.leader().finding.severity)) == Some(Severity::Blocker);
        let votes = if is_blocker { plan.votes } else { 0 };
        [Seat::Verifier]
            .into_iter()
            .chain((1..=votes).map(Seat::Refuter))
            .collect()
    }

    /// A later report may have taken over the case, and must not undo an earlier one's escalation.
    pub(super) fn highest_rating(&self, case: &Case, seats: &[Seat]) -> Option<Severity> {
        let mut highest = None;
        for id in case.members.iter().map(|member| member.id.as_str()) {
            for (_, tally) in seats.iter().flat_map(|seat| self.seated(id, *seat)) {
                highest = highest.max(tally.highest_ratings.get(id).copied());
            }
        }
        highest
    }

    /// A judge that was cut off might have changed its ruling, so only its confirmation counts.
    pub(super) fn ruling(&self, case: &Case, seat: Seat) -> Option<Ruling> {
        let rulings = self.seated(case.id(), seat).filter_map(|(_, tally)| {
            let ruling = tally.rulings.get(case.id())?;
            (ruling.ruling == Ruled::Confirmed || tally.covered.is_some()).then_some(ruling)
        });
        rulings.min_by_key(|ruling| ruling.ruling.rank()).cloned()
    }

    pub fn has_had(&self, finding: &str) -> bool {
        self.by_finding.contains_key(finding)
    }

    pub fn has_finished(&self, case: &Case, seat: Seat) -> bool {
        self.seated(case.id(), seat)
            .any(|(_, tally)| tally.covered.is_some())
    }

    pub(super) fn stop(&self, case: &Case, seat: Seat) -> Option<Stop> {
        self.seated(case.id(), seat)
            .find_map(|(_, tally)| tally.stop.clone())
    }

    /// The verifier's last probe that failed before its fix, and passed after.
    pub(super) fn proof(&self, case: &Case) -> Option<Probe> {
        let mut proof = None;
        for (judge, tally) in self.seated(case.id(), Seat::Verifier) {
            let first = judge.split('.').next();
            let is_proof = |probe: &&Probe| {
                probe.flipped && probe.finding.as_deref().or(first) == Some(case.id())
            };
            proof = tally.probes.iter().rfind(is_proof).or(proof);
        }
        proof.cloned()
    }
}
