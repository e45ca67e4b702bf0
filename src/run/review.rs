//! What the agent of a standing review puts on the record.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Citation, Fault};
use crate::repo::config::Severity;

/// A review's own scale of severity.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReviewSeverity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

/// A finding of a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewFinding {
    /// The ID of the earlier finding that it is.
    pub same_as: Option<String>,
    pub aspect: String,
    pub severity: ReviewSeverity,
    pub title: String,
    pub description: String,
    pub recommendation: String,
    pub standard: Option<String>,
    pub at: Vec<Citation>,
    /// Only a finding with a CWE has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewGrade {
    pub score: u8,
    pub rationale: String,
    pub summary: String,
    pub aspects: Vec<Rating>,
    /// The IDs of earlier findings that are no longer true.
    #[serde(default)]
    pub resolved: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rating {
    pub id: String,
    pub title: String,
    pub score: u8,
    pub rationale: String,
}

impl ReviewSeverity {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// The same severity on an audit's scale.
    pub fn severity(self) -> Severity {
        match self {
            Self::Critical => Severity::Blocker,
            Self::High => Severity::Warning,
            Self::Medium | Self::Low | Self::Info => Severity::Info,
        }
    }
}

pub fn is_aspect_id(id: &str) -> bool {
    let fits = |letter: char| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || ".-".contains(letter)
    };
    (2..=64).contains(&id.len()) && id.starts_with(char::is_alphabetic) && id.chars().all(fits)
}

/// An aspect's one spelling: `errorHandling` and `error_handling` are `error-handling`.
pub fn aspect_id(written: &str) -> Result<String, String> {
    let letters = written.chars().collect::<Vec<_>>();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]);
        let after = letters.get(index + 1);
        let follows_word =
            before.is_some_and(|before| before.is_lowercase() || before.is_ascii_digit());
        let ends_acronym = before.is_some_and(char::is_uppercase)
            && after.is_some_and(|after| after.is_lowercase());
        if letter.is_uppercase() && (follows_word || ends_acronym) {
            spaced.push(' ');
        }
        spaced.push(if "_-".contains(*letter) { ' ' } else { *letter });
    }
    let id = spaced
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase();
    if !is_aspect_id(&id) {
        return Err(
            "an aspect's ID is 2 to 64 letters, digits, `.` and `-`, a letter first".into(),
        );
    }
    Ok(id)
}

/// What a reviewer is shown of the code that it reviews.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ReviewTask {
    pub kind: String,
    pub level: String,
    pub name: String,
    pub path: String,
    /// Only a function has lines.
    pub first_line: Option<usize>,
    pub last_line: Option<usize>,
    /// An aggregate's reviewer gets a line about each member.
    pub members: Option<Vec<String>>,
    pub standards: Vec<ShownStandard>,
    pub earlier: Vec<EarlierFinding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ShownStandard {
    pub id: String,
    pub title: String,
    pub body: String,
}

/// A finding of the last review of the same code.
#[derive(Clone, Debug, Serialize)]
pub struct EarlierFinding {
    pub id: String,
    pub severity: ReviewSeverity,
    pub aspect: String,
    pub title: String,
    pub description: String,
    pub at: String,
    /// It stays in the statement until it is resolved.
    pub binding: bool,
    pub resolvable: bool,
}
