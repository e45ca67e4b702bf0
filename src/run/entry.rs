//! An open entry of the ledger, as a run knows it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Citation, Cwe, Disposition, Fault};
use crate::repo::config::Severity;

/// All that the verdict needs of an entry. Its text is in the [`EntryTexts`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenEntry {
    pub key: String,
    pub number: u64,
    pub kind: EntryKind,
    pub severity: Severity,
    pub rule: Option<String>,
    pub domain: Option<String>,
    pub places: Vec<Place>,
    pub route: Route,
    /// Its files, if the code that it cites differs from what it was each time that it was filed.
    pub changed: BTreeSet<String>,
    /// The other code on its path that differs so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    /// They are placed in the audited tree, as far as they are still there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
}

/// A definition that may stop a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Guard {
    pub path: String,
    pub first_line: usize,
    pub last_line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EntryKind {
    #[strum(serialize = "failed rule")]
    Failure,
    Finding,
}

/// Where an entry was seen, as exactly as a waiver can name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
    pub path: Option<String>,
    pub quote: String,
}

/// What can clear an entry, other than a waiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// It binds nothing: it is no failure or BLOCKER, or it lies outside this part of the audit.
    Unbound,
    Check,
    Verifier,
    /// An agent has found it in this same code, and this run reuses answers.
    Unchanged,
    /// It was filed after the run was planned, so no unit was asked about it.
    Late,
    /// It was closed after the run was planned.
    Closed,
}

/// The text of each entry, by key. It describes findings, so it is kept apart from the plan.
pub type EntryTexts = BTreeMap<String, EntryText>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryText {
    pub cause: String,
    pub summary: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
}

/// What lets an agent that meets a filed finding record it as it was recorded before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Known {
    pub severity: Severity,
    pub rule: Option<String>,
    pub cwe: Option<Cwe>,
    pub path: String,
    pub quote: String,
    pub triage: Option<Disposition>,
    /// The maintainer's reason for the triage.
    pub reason: Option<String>,
}

impl Guard {
    pub fn holds(&self, at: &Citation) -> bool {
        self.path == at.path() && (self.first_line..=self.last_line).contains(&at.line())
    }
}

impl OpenEntry {
    pub fn paths(&self) -> BTreeSet<&str> {
        self.places
            .iter()
            .filter_map(|place| place.path.as_deref())
            .collect()
    }
}

impl Place {
    /// An agent may quote another line of the same fault next time.
    pub fn is_near(&self, other: &Self) -> bool {
        (&self.clause, &self.path) == (&other.clause, &other.path)
    }
}

impl EntryKind {
    pub fn words(self) -> &'static str {
        self.into()
    }
}
