//! What may be made public of a run and of the ledger.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disclosure::Disclosure;
use super::summary::Summary;
use super::words::{Checkout, Found, Section};
use crate::output::ledger::filing::Filing;
use crate::repo::config::Severity;
use crate::run::{EntryKind, SCHEMA};
use crate::verdict::Verdict;

#[derive(Serialize, Deserialize)]
pub struct Facts {
    pub(super) schema: u32,
    /// It is `None` when the audit left no run.
    pub(super) run: Option<RunFacts>,
    pub(super) ledger: LedgerFacts,
    pub(super) filing: Filing,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunFacts {
    pub created: Timestamp,
    pub summary: Summary,
    /// Every rule was decided afresh.
    pub full: bool,
    /// Its verdict rests on no ledger, although one is kept.
    pub unbound: bool,
    pub domains: Vec<DomainFacts>,
    /// Where the failed rules are written, and how many at each.
    pub failed: Vec<(Section, usize)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct DomainFacts {
    pub name: Option<Found>,
    pub verdict: Verdict,
    pub failed: usize,
    pub undecided: usize,
    pub blockers: usize,
    pub warnings: usize,
    pub doubts: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub(super) enum LedgerFacts {
    NotKept,
    Unreadable,
    Read {
        open: Vec<OpenFacts>,
        disclosures: Vec<Disclosure>,
        /// How many disclosures wait because their pull request could not be looked up.
        deferred: usize,
        #[serde(default)]
        triaged: TriageCounts,
    },
}

/// All that is ever public of the entries that stand triaged.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct TriageCounts {
    pub accepted: usize,
    pub by_design: usize,
    pub false_positive: usize,
}

/// An open entry. Its key is left out, since a hash of a path and a symbol can be guessed.
#[derive(Serialize, Deserialize)]
pub(super) struct OpenFacts {
    pub kind: EntryKind,
    pub severity: Severity,
    pub opened: Timestamp,
    pub due: Option<Timestamp>,
    pub waived: bool,
}

impl Facts {
    /// Stands in for facts that never arrived.
    pub fn of_nothing() -> Self {
        Self {
            schema: SCHEMA,
            run: None,
            ledger: LedgerFacts::Unreadable,
            filing: Filing::Done,
        }
    }

    /// Another job wrote the file, so each name in it is looked up in the checkout again.
    pub fn load(path: &Path, checkout: &Checkout) -> Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let facts = serde_json::from_slice::<Self>(&bytes)
            .ok()
            .filter(|facts| facts.schema == SCHEMA);
        let mut facts = facts.with_context(|| {
            format!(
                "{} is not what `failif publish facts` writes",
                path.display()
            )
        })?;
        if let Some(run) = &mut facts.run {
            run.failed
                .retain(|(section, _)| checkout.has_section(section));
            for domain in &mut run.domains {
                domain.name = domain
                    .name
                    .take()
                    .and_then(|name| checkout.domain(name.as_str()));
            }
        }
        if let LedgerFacts::Read { disclosures, .. } = &mut facts.ledger {
            for disclosure in disclosures {
                disclosure.keep_only_what_is_in(checkout);
            }
        }
        Ok(facts)
    }

    /// The run's own verdict, except that a PASS needs its ledger read and its findings filed.
    pub fn outcome(&self) -> Verdict {
        match self.run.as_ref().map(|run| run.summary.verdict) {
            Some(Verdict::Pass) if self.is_troubled() => Verdict::Inconclusive,
            verdict => verdict.unwrap_or(Verdict::Inconclusive),
        }
    }

    pub fn is_troubled(&self) -> bool {
        self.filing != Filing::Done || self.has_failed()
    }

    /// Something was tried, and did not work.
    pub fn has_failed(&self) -> bool {
        self.filing == Filing::Failed || matches!(self.ledger, LedgerFacts::Unreadable)
    }

    pub(super) fn open_entries(&self) -> &[OpenFacts] {
        if let LedgerFacts::Read { open, .. } = &self.ledger {
            open
        } else {
            &[]
        }
    }

    pub(super) fn triaged(&self) -> TriageCounts {
        if let LedgerFacts::Read { triaged, .. } = self.ledger {
            triaged
        } else {
            TriageCounts::default()
        }
    }

    pub(super) fn disclosures(&self) -> &[Disclosure] {
        if let LedgerFacts::Read { disclosures, .. } = &self.ledger {
            disclosures
        } else {
            &[]
        }
    }
}
