//! The `record_ruling` tool, which rules on a new finding or on an open entry of the ledger.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::claims::{SEVERITIES, parse_severity, required};
use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use crate::base::console;
use crate::base::text::{self, pattern};
use crate::run::evidence::Claimed;
use crate::run::{Assessment, Event, Evidence, Level, Role, Ruled, Ruling, ShownFinding};

const RULINGS: [Ruled; 3] = [Ruled::Confirmed, Ruled::Refuted, Ruled::Unproven];
const LEVELS: [Level; 3] = [Level::High, Level::Medium, Level::Low];

/// What a broken model fills a field with.
static PLACEHOLDER: LazyLock<Regex> = pattern!(
    r"(?i)^\W*(?:(?:test(?:ing)?|todo|tbd|n/?a|none|null|string|text|reason|placeholder|example|foo|bar|x+|lorem ipsum.*)\W*)*$"
);

/// Rules on one of the `findings` in the assignment. Use it only when the assignment lists some.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordRuling {
    /// Its ID.
    finding: String,
    #[schemars(extend("enum" = RULINGS))]
    ruling: String,
    reason: String,
    /// Each is {path, line, quote}, or {pattern, glob}.
    #[serde(default)]
    #[schemars(!default, with = "Vec<Map<String, Value>>")]
    evidence: Vec<Claimed>,
    /// Only if the reported one is wrong.
    #[schemars(extend("enum" = SEVERITIES))]
    severity: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = LEVELS))]
    impact: Option<Level>,
    #[schemars(with = "Option<String>", extend("enum" = LEVELS))]
    probability: Option<Level>,
    fix: Option<String>,
    fix_is_safe: Option<bool>,
}

impl Tool for RecordRuling {
    const NAME: &str = "record_ruling";
    const ROLES: Roles = Roles::Only(&[
        Role::Rules,
        Role::Qualitative,
        Role::RecheckEntries,
        Role::VerifyFinding,
        Role::Refute,
    ]);

    fn check_available(session: &Session<'_>) -> Result<(), Rejection> {
        if session.unit.entries.is_empty() {
            return Err(
                "no finding awaits a ruling from this unit; call `assignment` to see what is owed"
                    .into(),
            );
        }
        Ok(())
    }

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let finding = self.finding.trim().to_owned();
        if !session.unit.entries.contains(&finding) {
            return Err(format!(
                "that finding awaits no ruling here; {}",
                text::suggest(&finding, &session.unit.entries)
            ));
        }
        let ruling = RULINGS
            .into_iter()
            .find(|ruling| ruling.word().eq_ignore_ascii_case(self.ruling.trim()));
        let ruling = ruling.ok_or("`ruling` is not one of CONFIRMED, REFUTED and UNPROVEN")?;
        let rated = self.severity.as_deref().map(parse_severity).transpose()?;
        if PLACEHOLDER.is_match(&self.reason) {
            return Err("`reason` is a placeholder; say what you read, and what it shows".into());
        }
        if ruling != Ruled::Confirmed && session.tally.borrow().is_confirmed(&finding) {
            return Err(format!(
                "{finding} is already CONFIRMED, which is final; go on to what is still owed"
            ));
        }
        let reason = required("reason", &self.reason)?;
        let evidence = session.check_all(&self.evidence)?;
        check_support(session, &finding, ruling, &evidence)?;
        let reply = json!({ "recorded": format!("{} {finding}", ruling.word()) });
        // Only a person changes the severity of an open entry.
        let severity = if session.unit.is_judge() { rated } else { None };
        let assessment = Assessment {
            impact: self.impact,
            probability: self.probability,
            fix: self.fix.map(|fix| text::clip(fix.trim(), 2000)),
            fix_is_safe: self.fix_is_safe,
        };
        let mut code = Vec::new();
        if ruling == Ruled::Confirmed && !session.unit.is_judge() {
            let cited = evidence.iter().filter_map(Evidence::citation);
            code.extend(cited.filter_map(|at| session.anchor(at)));
        }
        let ruling = Ruling {
            code,
            finding,
            ruling,
            reason,
            evidence,
            severity,
            assessment,
        };
        warn_if_rated_down(session, &ruling);
        session.note(Event::Ruling(ruling))?;
        Ok(reply)
    }
}

/// Refuses a ruling that its evidence cannot support.
fn check_support(
    session: &Session<'_>,
    finding: &str,
    ruling: Ruled,
    evidence: &[Evidence],
) -> Result<(), Rejection> {
    let plan = &session.workspace.run.plan;
    let is_wording = |evidence| {
        plan.rules
            .iter()
            .any(|rule| plan.is_own_wording(&rule.id, evidence))
    };
    if ruling != Ruled::Unproven && evidence.iter().all(is_wording) {
        return Err(format!(
            "{} needs evidence from the code: {{path, line, quote}}",
            ruling.word()
        ));
    }
    if ruling == Ruled::Refuted {
        let subject = subject_of(session, finding);
        session.check_bearing(&subject, evidence)?;
        if !session.has_read_about(&subject) {
            return Err(
                "a search alone refutes nothing; read the code with `read_file`, then record \
                this again"
                    .into(),
            );
        }
    }
    Ok(())
}

fn challenged<'s>(session: &Session<'s>, id: &str) -> Option<&'s ShownFinding> {
    let mut shown = session
        .unit
        .task
        .challenged()
        .iter()
        .map(|challenged| &challenged.finding);
    shown.find(|shown| shown.id == id)
}

/// The files that a finding is in, and the words of its rule.
fn subject_of(session: &Session<'_>, finding: &str) -> String {
    let plan = &session.workspace.run.plan;
    let mut words = Vec::new();
    for entry in session.workspace.entries.get(finding).into_iter().flatten() {
        words.extend(entry.paths());
        words.extend(
            entry
                .rule
                .as_deref()
                .and_then(|id| plan.rule(id))
                .map(|rule| rule.text.as_str()),
        );
    }
    words.extend(challenged(session, finding).map(|shown| shown.path.as_str()));
    words.join(" ")
}

/// The log of a workflow may be public, so the warning is printed only elsewhere.
fn warn_if_rated_down(session: &Session<'_>, ruling: &Ruling) {
    let reported = challenged(session, &ruling.finding).map(|shown| shown.severity);
    let Some((from, to)) = reported.zip(ruling.severity) else {
        return;
    };
    if to < from && !console::in_actions() {
        console::err(&text::escape::line(&format!(
            "{} is rated down from {} to {}: {}",
            ruling.finding,
            from.word(),
            to.word(),
            text::clip(&ruling.reason, 300)
        )));
    }
}
