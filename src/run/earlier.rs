//! What an earlier run found, for a later one to be compared with.

use serde::{Deserialize, Serialize};

use super::Fault;
use crate::repo::config::Severity;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Earlier {
    pub created: jiff::Timestamp,
    pub commit: Option<String>,
    pub findings: Vec<Remembered>,
}

/// A finding or a violation of an earlier run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remembered {
    pub key: String,
    pub severity: Severity,
    pub rating: Severity,
    pub path: String,
    pub line: usize,
    pub title: String,
    /// The rule that it broke.
    pub rule: Option<String>,
    pub by_check: bool,
    pub faults: Vec<Fault>,
}
