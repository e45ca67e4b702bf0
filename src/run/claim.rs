//! What a check, an agent or a fragment can say.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Citation, Cwe, Evidence, Fault, Location, Obstacle};
use crate::base::digest;
use crate::base::text::{self, pattern};
use crate::repo::config::Severity;

/// A rule, or one clause of it: the thing that is owed a result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Item {
    pub rule: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Status {
    Pass,
    Fail,
    Unverifiable,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub item: Item,
    pub status: Status,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    /// Why a check is UNVERIFIABLE.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// The IDs of the sites that it answers, for a rule that has sites.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<String>,
    /// An agent's FAIL is a finding too. Its severity only orders the report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Box<Finding>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// Only an INFO may have none.
    pub at: Option<Citation>,
    /// The symbol at the root of it.
    pub cause: String,
    pub summary: String,
    pub trace: String,
    pub reproduction: String,
    /// The rule whose check made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The rule that an agent says it bears on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwe: Option<Cwe>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<Location>,
    /// A check's finding has none, nor has one from a fragment or from a run of version 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// A FAIL, BLOCKER or WARNING with faulty form or evidence. It is kept, since it may be true.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    pub claim: String,
    #[serde(flatten)]
    pub of: Alleged,
    pub summary: String,
    pub error: String,
    /// It came in JSON that does not parse, so it is no result: at most a doubt.
    pub garbled: bool,
}

/// What a rejected claim was, as far as that is known. Nothing in it is checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Alleged {
    Failure {
        item: Item,
    },
    Finding {
        severity: Severity,
        path: String,
        line: usize,
        cause: String,
    },
    /// A claim that an open entry is still true.
    Confirmation {
        finding: String,
    },
}

impl Item {
    /// One for each clause of the rule, or one for the whole if it has none.
    pub fn all_of(rule: &str, clauses: &[String]) -> Vec<Self> {
        if clauses.is_empty() {
            return vec![Self::whole(rule)];
        }
        clauses
            .iter()
            .map(|clause| Self {
                rule: rule.to_owned(),
                clause: Some(clause.clone()),
            })
            .collect()
    }

    pub fn whole(rule: &str) -> Self {
        Self {
            rule: rule.to_owned(),
            clause: None,
        }
    }

    /// Reads `S2.a`, `S2(a)`, or the two apart.
    pub fn spelled(rule: &str, clause: Option<&str>) -> Self {
        let tidy = |text: &str| {
            text.trim_matches(|letter: char| !letter.is_alphanumeric())
                .to_owned()
        };
        let (rule, inline) = match rule.split_once(['.', '(']) {
            Some((rule, clause)) => (rule, Some(clause)),
            None => (rule, None),
        };
        let clause = clause.filter(|clause| !clause.trim().is_empty()).or(inline);
        let clause =
            clause.map(|clause| tidy(clause.rsplit('.').next().unwrap_or(clause)).to_lowercase());
        Self {
            rule: tidy(rule).to_uppercase(),
            clause: clause.filter(|clause| !clause.is_empty()),
        }
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.clause {
            Some(clause) => write!(formatter, "{}.{clause}", self.rule),
            None => formatter.write_str(&self.rule),
        }
    }
}

impl Status {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Answer {
    /// An answer with no obstacle, site or finding.
    pub fn new(item: Item, status: Status, summary: String, evidence: Vec<Evidence>) -> Self {
        Self {
            item,
            status,
            summary,
            evidence,
            obstacle: None,
            sites: Vec::new(),
            finding: None,
        }
    }
}

impl Finding {
    /// A finding with no place, trace or reproduction.
    pub fn bare(severity: Severity, cause: &str, summary: &str) -> Self {
        Self {
            severity,
            at: None,
            cause: cause.to_owned(),
            summary: summary.to_owned(),
            trace: String::new(),
            reproduction: String::new(),
            rule: None,
            about: None,
            title: None,
            cwe: None,
            locations: Vec::new(),
            fault: None,
        }
    }

    pub fn path(&self) -> &str {
        self.at.as_ref().map_or("", Citation::path)
    }

    /// The finding's own place, and those on its path.
    pub fn citations(&self) -> impl Iterator<Item = &Citation> {
        let on_path = self.locations.iter().map(|location| &location.at);
        self.at.iter().chain(on_path)
    }

    /// The key of a finding that has no `fault`. Waivers and entries of version 0.1.0 name it.
    pub fn key(path: &str, cause: &str, rule: Option<&str>) -> String {
        let name = symbol(cause).or(rule).unwrap_or_default();
        digest::key(&["finding", path, &name.to_lowercase()])
    }

    /// A cause without a symbol has a second key, made from its wording. A waiver may name it.
    pub fn key_of_words(path: &str, cause: &str) -> Option<String> {
        symbol(cause)
            .is_none()
            .then(|| digest::key(&["finding", path, &text::squeeze(cause).to_lowercase()]))
    }
}

/// The symbol in a cause such as "the `Store.read()` check".
fn symbol(cause: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = pattern!(r"[\w$]+(?:(?:\.|::|-|#)[\w$]+)*(\()?");
    let quoted = cause
        .split('`')
        .nth(1)
        .filter(|quoted| NAME.is_match(quoted));
    let names: Vec<_> = NAME
        .find_iter(quoted.unwrap_or(cause))
        .map(|name| name.as_str())
        .collect();
    let is_camel_case = |name: &str| {
        name.chars().skip(1).any(char::is_uppercase) && name.chars().any(char::is_lowercase)
    };
    let code_like = names
        .iter()
        .find(|name| name.contains(['_', '.', ':', '(', '$']) || is_camel_case(name));
    let fallback = if quoted.is_some() || names.len() == 1 {
        names.last()
    } else {
        None
    };
    code_like
        .or(fallback)
        .map(|name| name.trim_end_matches('('))
}

impl Rejected {
    /// Whether it fails the run while it stands.
    pub fn is_failing(&self) -> bool {
        self.alleges_failure() && !self.garbled && !matches!(self.of, Alleged::Confirmation { .. })
    }

    pub fn alleges_failure(&self) -> bool {
        !matches!(
            self.of,
            Alleged::Finding {
                severity: Severity::Info | Severity::Warning,
                ..
            }
        )
    }

    /// The rule or path that it is about.
    pub fn subject(&self) -> String {
        match &self.of {
            Alleged::Failure { item } => format!("FAIL of {item}"),
            Alleged::Confirmation { finding } => format!("confirmation of {finding}"),
            Alleged::Finding { severity, path, .. } => format!("{} in {path}", severity.word()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Finding;

    #[test]
    fn a_key_ignores_the_words_around_its_symbol() {
        for cause in [
            "paste",
            "Paste",
            "paste()",
            "`paste`",
            "the `paste(text)` handler",
            "`fn paste`",
            "in paste() above",
        ] {
            assert_eq!(
                Finding::key("lib/src/b.ts", cause, Some("S1")),
                "5e717458d7f0",
                "{cause}"
            );
        }
    }

    #[test]
    fn a_cause_without_a_symbol_is_keyed_by_its_file_and_rule() {
        let key = |path, cause, rule| Finding::key(path, cause, Some(rule));
        assert_eq!(
            key("a", "missing owner check", "S1"),
            key("a", "nobody checks the owner", "S1")
        );
        assert_ne!(
            key("a", "missing owner check", "S1"),
            key("a", "missing owner check", "S2")
        );
        assert_ne!(
            key("a", "missing owner check", "S1"),
            key("b", "missing owner check", "S1")
        );
    }
}
