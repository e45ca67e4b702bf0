//! The `record_finding` tool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::claims::{LONGEST_TEXT, SEVERITIES, parse_severity, required};
use super::locating::{ClaimedLocation, parse_cwe, title_of};
use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use crate::base::text;
use crate::repo::config::Severity;
use crate::run::{Cwe, Event, Finding, Item, Role};

/// Records a security problem. A BLOCKER is final and holds the release.
#[derive(Default, Deserialize, JsonSchema)]
// A missing field is read as a blank one, which an INFO may have.
#[serde(deny_unknown_fields, default)]
#[schemars(!default)]
pub struct RecordFinding {
    #[schemars(extend("enum" = SEVERITIES))]
    severity: String,
    path: String,
    /// The statement that is wrong. Where something is missing, the first line of the function or
    /// route that lacks it.
    #[schemars(required)]
    line: Option<usize>,
    /// That line, or a part of it, copied exactly.
    quote: String,
    /// The bare name of the function or setting at the root of it, such as read_note.
    cause: String,
    /// The most specific CWE, such as CWE-89.
    #[schemars(with = "String")]
    cwe: Option<Value>,
    /// What is wrong, in ten words at most.
    title: Option<String>,
    /// The path of the attack, in order, each as {path, line, quote, role}. The roles are `source`,
    /// where the input is taken from the request; any `step`; and `sink`, the one statement that
    /// does the harm. Always give the sink.
    locations: Option<Vec<ClaimedLocation>>,
    /// Who can do what, in one sentence.
    summary: String,
    /// From the source that the attacker controls, step by step, to the sink.
    trace: String,
    /// A concrete input, and its effect.
    reproduction: String,
    /// The ID of the rule that it bears on, if any.
    rule: Option<String>,
}

impl Tool for RecordFinding {
    const NAME: &str = "record_finding";
    const ROLES: Roles = Roles::Only(&[
        Role::Rules,
        Role::Qualitative,
        Role::RecheckEntries,
        Role::Lens,
    ]);

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let severity = parse_severity(&self.severity)?;
        required("path", &self.path)?;
        let at = session.in_source(session.cite(&self.path, self.line, &self.quote)?);
        let cwe = parse_cwe(self.cwe.as_ref())?;
        let locations = session.check_locations(&self.locations.unwrap_or_default())?;
        let kind = cwe.map(Cwe::family).unwrap_or_default();
        let fault = session
            .anchor(&at)
            .map(|anchor| session.fault(kind, vec![anchor], &locations));
        let required_unless_info = |name, text: &str| {
            if severity == Severity::Info {
                Ok(text::clip(text.trim(), LONGEST_TEXT))
            } else {
                required(name, text)
            }
        };
        let finding = Finding {
            severity,
            cause: required_unless_info("cause", &self.cause)?,
            summary: required("summary", &self.summary)?,
            trace: required_unless_info("trace", &self.trace)?,
            reproduction: required_unless_info("reproduction", &self.reproduction)?,
            rule: None,
            about: self
                .rule
                .map(|rule| Item::spelled(&rule, None).rule)
                .filter(|id| session.workspace.run.plan.rule(id).is_some()),
            at: Some(session.in_its_line(at.clone(), cwe)),
            title: title_of(self.title.as_deref()),
            cwe,
            locations,
            fault,
        };
        if !session.tally.borrow().findings.contains(&finding)
            && !session.workspace.admit_finding(severity)
        {
            let note = "this scan keeps ten findings at most, and has no room for one of that severity; \
                go on";
            return Ok(json!({ "recorded": false, "note": note }));
        }
        session.note(Event::Finding(finding))?;
        Ok(json!({ "recorded": format!("{} at {}:{}", severity.word(), at.path(), at.line()) }))
    }
}
