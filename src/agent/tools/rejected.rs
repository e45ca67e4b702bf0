//! Keeps what a rejected call alleged, so that a failure is never lost to a malformed call.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::claims::LONGEST_TEXT;
use super::session::{Rejection, Session};
use crate::base::text::{self, pattern};
use crate::repo::config::Severity;
use crate::run::{Alleged, Event, Item, Rejected};

impl Session<'_> {
    /// The reply to a rejected call. If the call alleged something bad, that stays on the record.
    pub(super) fn keep_rejected(
        &self,
        tool: &str,
        arguments: &Value,
        error: Rejection,
        garbled: bool,
    ) -> Value {
        let secrets = self.workspace.secrets;
        let mut arguments = arguments.clone();
        secrets.mask_json(&mut arguments, &["status", "severity"]);
        let error = secrets.mask(&error).into_owned();
        if !self.unit.role().makes_claims() {
            return json!({ "error": error });
        }
        let Some(of) = alleged(tool, &arguments, &self.unit.entries) else {
            return json!({ "error": error });
        };
        let summary = arguments["summary"]
            .as_str()
            .or(arguments["reason"].as_str())
            .or(arguments["title"].as_str());
        let summary = text::clip(summary.unwrap_or_default(), LONGEST_TEXT);
        let claim = format!("c{}", self.tally.borrow().rejections + 1);
        let rejected = Rejected {
            claim: claim.clone(),
            of,
            summary,
            error: error.clone(),
            garbled,
        };
        let standing = format!(
            "This {} stands until you record it again, mended, or `withdraw` claim {claim}",
            rejected.subject()
        );
        let error = match self.note(Event::Rejected(rejected)) {
            Ok(()) => format!("{error}. {standing}"),
            Err(failure) => failure,
        };
        json!({ "error": error, "claim": claim })
    }
}

/// What a call alleged, read as loosely as it takes: a malformed failure is still a failure.
fn alleged(tool: &str, arguments: &Value, entries: &[String]) -> Option<Alleged> {
    if !tool.starts_with("record") {
        return None;
    }
    let field = |name: &str| text::clip(arguments[name].as_str().unwrap_or_default().trim(), 400);
    if tool == "record_ruling" {
        if entries.is_empty()
            || !mentions(
                arguments,
                &["ruling", "status", "verdict"],
                &["CONFIRM", "FAIL"],
            )
        {
            return None;
        }
        let finding = if let [only] = entries {
            only.clone()
        } else {
            field("finding")
        };
        return Some(Alleged::Confirmation { finding });
    }
    if mentions(
        arguments,
        &["status", "result", "verdict"],
        &["FAIL", "VIOLAT", "BLOCKER"],
    ) {
        return Some(Alleged::Failure {
            item: Item::spelled(&field("rule"), Some(&field("clause"))),
        });
    }
    let severity = alleged_severity(tool, arguments)?;
    let place = match arguments["locations"].get(0) {
        Some(first) if arguments.get("path").is_none() => first,
        _ => arguments,
    };
    let line = place["line"].as_u64().unwrap_or(0) as usize;
    Some(Alleged::Finding {
        severity,
        path: text::clip(
            place["path"]
                .as_str()
                .unwrap_or_default()
                .trim()
                .trim_start_matches("./"),
            400,
        ),
        line,
        cause: field("cause"),
    })
}

/// The severity of the finding that a call alleged, unless it is too slight to keep.
fn alleged_severity(tool: &str, arguments: &Value) -> Option<Severity> {
    let is_rated = |words: &[&str]| mentions(arguments, &["severity"], words);
    if is_rated(&["BLOCKER", "CRITICAL"]) {
        return Some(Severity::Blocker);
    }
    let is_warning = match tool {
        "record_review_finding" => is_rated(&["HIGH"]),
        "record_finding" => {
            let has_content =
                arguments.get("severity").is_some() || arguments.get("summary").is_some();
            has_content && !is_rated(&["INFO"])
        }
        _ => false,
    };
    is_warning.then_some(Severity::Warning)
}

/// Whether any of the fields holds any of the words, whatever its case or its type.
fn mentions(arguments: &Value, fields: &[&str], words: &[&str]) -> bool {
    fields.iter().any(|field| {
        let value = arguments[field].to_string().to_uppercase();
        words.iter().any(|word| value.contains(word))
    })
}

/// The fields that say what a call was about, when it is too large or too broken to parse.
pub fn salvage(bytes: &[u8]) -> Value {
    static FIELD: LazyLock<Regex> =
        pattern!(r#""(status|severity|rule|clause|path|ruling|finding)"\s*:\s*"([^"\\]{1,200})""#);
    let text = String::from_utf8_lossy(bytes);
    FIELD
        .captures_iter(&text)
        .map(|field| (field[1].to_owned(), field[2].to_owned()))
        .collect()
}
