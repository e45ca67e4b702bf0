//! What an agent decides about a finding or an open entry.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Evidence;
use crate::repo::code::Anchor;
use crate::repo::config::Severity;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub finding: String,
    pub ruling: Ruled,
    pub reason: String,
    pub evidence: Vec<Evidence>,
    /// A judge's own rating. The reported one never changes.
    #[serde(default)]
    pub severity: Option<Severity>,
    #[serde(default)]
    pub assessment: Assessment,
    /// The code in which an open entry is confirmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<Anchor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Ruled {
    Confirmed,
    Refuted,
    Unproven,
}

/// A judge's view of a finding's risk, and of its fix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    pub impact: Option<Level>,
    pub probability: Option<Level>,
    pub fix: Option<String>,
    /// The fix changes no legitimate behaviour.
    pub fix_is_safe: Option<bool>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Low,
    Medium,
    High,
}

impl Ruled {
    /// The rank is lower when there is better evidence that the finding is true.
    pub fn rank(self) -> u8 {
        match self {
            Self::Confirmed => 0,
            Self::Unproven => 1,
            Self::Refuted => 2,
        }
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}
