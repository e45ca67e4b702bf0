//! Checks a finding's places and its CWE, and makes its identity from them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::session::{Rejection, Session};
use crate::base::text;
use crate::repo::code::Anchor;
use crate::run::evidence::Quote;
use crate::run::{Citation, Cwe, Fault, Location, Part};

const MOST_LOCATIONS: usize = 12;
const LONGEST_TITLE: usize = 120;
const ROLES: [Part; 3] = [Part::Source, Part::Step, Part::Sink];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimedLocation {
    path: String,
    #[schemars(required)]
    line: Option<usize>,
    quote: String,
    #[schemars(required, extend("enum" = ROLES))]
    role: Option<String>,
}

/// A model may send a CWE as a number, or leave it blank.
pub fn parse_cwe(given: Option<&Value>) -> Result<Option<Cwe>, Rejection> {
    let written = match given {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(written)) if written.trim().is_empty() => return Ok(None),
        Some(Value::String(written)) => written.clone(),
        Some(other) => other.to_string(),
    };
    let cwe = Cwe::parse(&written).ok_or("`cwe` names no CWE; write one such as CWE-89")?;
    Ok(Some(cwe))
}

pub fn title_of(given: Option<&str>) -> Option<String> {
    let title = text::clip(&text::squeeze(given?), LONGEST_TITLE);
    (!title.is_empty()).then_some(title)
}

impl Session<'_> {
    pub(super) fn check_locations(
        &self,
        claimed: &[ClaimedLocation],
    ) -> Result<Vec<Location>, Rejection> {
        if claimed.len() > MOST_LOCATIONS {
            return Err(format!("give at most {MOST_LOCATIONS} locations"));
        }
        // They are in the order of the attack, which says what any without a role is.
        let check = |(number, location)| {
            let by_order = match number {
                _ if number == claimed.len() => Part::Sink,
                1 => Part::Source,
                _ => Part::Step,
            };
            self.check_location(location, by_order)
                .map_err(|why| format!("location {number}: {why}"))
        };
        (1..).zip(claimed).map(check).collect()
    }

    fn check_location(
        &self,
        claimed: &ClaimedLocation,
        by_order: Part,
    ) -> Result<Location, Rejection> {
        let written = claimed.role.as_deref().unwrap_or(by_order.word());
        let mut roles = ROLES.into_iter();
        let role = roles.find(|role| role.word().eq_ignore_ascii_case(written.trim()));
        Ok(Location {
            role: role.ok_or("`role` is not one of source, step and sink")?,
            at: self.in_source(self.cite(&claimed.path, claimed.line, &claimed.quote)?),
        })
    }

    /// Adds the rest of the line, unless the agent has left out a secret there.
    pub(super) fn in_its_line(&self, at: Citation, cwe: Option<Cwe>) -> Citation {
        let in_line = || {
            let text = self.workspace.text(self.workspace.file(at.path())?).ok()?;
            let quote = Quote::find(at.path(), &text, Some(at.line()), at.quote()).ok()?;
            Some(quote.in_line(&text))
        };
        match in_line() {
            Some(in_line) if !cwe.is_some_and(Cwe::is_about_a_secret) => at.lying(in_line),
            _ => at,
        }
    }

    pub(super) fn anchor(&self, at: &Citation) -> Option<Anchor> {
        self.workspace.anchor(at.path(), at.line(), at.quote())
    }

    pub(super) fn fault(&self, kind: String, offences: Vec<Anchor>, path: &[Location]) -> Fault {
        let on_path = path
            .iter()
            .filter_map(|location| Some((location.role, self.anchor(&location.at)?)));
        let offences = offences.into_iter().map(|anchor| (Part::Fault, anchor));
        Fault {
            kind,
            places: offences.chain(on_path).collect(),
        }
    }
}
