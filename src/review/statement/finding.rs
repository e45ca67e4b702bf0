//! A statement's findings, and where they are.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::{Secrets, pattern};
use crate::review::Prefixed;
use crate::run::ReviewSeverity;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Prefixed>,
    pub aspect: String,
    pub severity: ReviewSeverity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_id: Option<String>,
    pub title: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    pub recommendation: String,
    pub locations: Vec<Location>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub anchors: Vec<Anchor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence_items: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub path: String,
    /// Without one, it is the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol_id: Option<String>,
}

/// A span of text, which stops before `end`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

/// Both count from 1, and columns count Unicode scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// What failif measured at a location, as opposed to what the reviewer claimed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Anchor {
    pub id: String,
    pub role: String,
    pub path: String,
    pub range: Range,
    pub captured_excerpt: Excerpt,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    pub text: String,
    /// The hash of the whole file.
    pub content_hash: Prefixed,
    pub excerpt_hash: Prefixed,
}

impl Finding {
    pub fn mask(&mut self, secrets: &Secrets) {
        let quotes = self
            .anchors
            .iter_mut()
            .map(|anchor| &mut anchor.captured_excerpt.text);
        let prose = [
            &mut self.title,
            &mut self.description,
            &mut self.recommendation,
        ];
        for text in prose.into_iter().chain(&mut self.evidence).chain(quotes) {
            *text = secrets.mask(text).into_owned();
        }
        for value in self.evidence_items.iter_mut().chain(&mut self.reproduction) {
            secrets.mask_json(value, &[]);
        }
    }
}

impl Excerpt {
    /// White space is ignored, and so is whatever was masked or cut.
    pub fn is_in(&self, text: &str) -> bool {
        let dense = |text: &str| text.split_whitespace().collect::<String>();
        let text = dense(text);
        self.shown().all(|piece| text.contains(&dense(piece)))
    }

    pub fn longest_shown(&self) -> &str {
        self.shown()
            .max_by_key(|piece| piece.len())
            .unwrap_or_default()
    }

    fn shown(&self) -> impl Iterator<Item = &str> {
        static UNSHOWN: LazyLock<Regex> = pattern!(r"\[secret:[0-9a-f]+\]|…$");
        UNSHOWN.split(&self.text)
    }
}

impl Position {
    /// The position of a byte offset in normalized text.
    pub fn at(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before
            .chars()
            .rev()
            .take_while(|letter| *letter != '\n')
            .count()
            + 1;
        Self {
            line: before.matches('\n').count() + 1,
            column,
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.path)?;
        self.range
            .map_or(Ok(()), |range| write!(formatter, ":{}", range.start.line))
    }
}
