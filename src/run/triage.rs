//! A maintainer's decision about an entry of the ledger, as a run knows it.

use std::collections::BTreeSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::repo::config::Severity;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Disposition {
    /// It is not true. It stays away until the code that it cites changes
    FalsePositive,
    /// It is true and intended. It stays away until the code that it cites changes
    ByDesign,
    /// It is a debt. It stays away until its date
    Accepted,
}

/// What was decided. The reason describes the finding, so it is kept with the entry's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Triage {
    #[serde(rename = "as")]
    pub disposition: Disposition,
    /// The last day, in UTC, on which it holds.
    pub until: Option<Date>,
}

/// How grave a finding is. A FAIL always counts as a BLOCKER, and may be rated lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gravity {
    pub severity: Severity,
    pub rating: Severity,
}

/// A decision whose code has not changed, and all that it covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Triaged {
    /// The key of its entry.
    pub key: String,
    pub triage: Triage,
    /// How many of the entry's sightings came before it.
    pub seen: usize,
    pub gravity: Gravity,
    /// They are placed in the audited tree.
    pub faults: Vec<Fault>,
    /// The keys of violations.
    pub violations: BTreeSet<String>,
}

impl Disposition {
    /// Whether it is a judgement of what the code does, which other code may overturn.
    pub fn rests_on_the_code(self) -> bool {
        self != Self::Accepted
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Triage {
    pub fn holds_on(self, day: Date) -> bool {
        self.until.is_none_or(|until| day <= until)
    }
}

impl std::fmt::Display for Triage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.disposition.word())?;
        self.until
            .map_or(Ok(()), |until| write!(formatter, " until {until}"))
    }
}

impl Gravity {
    pub fn of(severity: Severity) -> Self {
        Self {
            severity,
            rating: severity,
        }
    }

    pub fn exceeds(self, other: Self) -> bool {
        self.severity > other.severity || self.rating > other.rating
    }

    /// The least that neither exceeds.
    pub fn joined(self, other: Self) -> Self {
        Self {
            severity: self.severity.max(other.severity),
            rating: self.rating.max(other.rating),
        }
    }
}
