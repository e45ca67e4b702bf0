//! The `record_result` tool.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::claims::{SEVERITIES, parse_severity, required};
use super::locating::{ClaimedLocation, parse_cwe, title_of};
use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use crate::base::{digest, text};
use crate::repo::config::Severity;
use crate::run::evidence::Claimed;
use crate::run::{Answer, Event, Evidence, Finding, Item, Site, Status, Unit};

const STATUSES: [Status; 3] = [Status::Pass, Status::Fail, Status::Unverifiable];

/// Records the result of one rule, or of one clause of a rule that has clauses. FAIL means that the
/// thing the rule forbids is true of this tree. A FAIL is final; record one for each separate
/// violation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordResult {
    /// The ID, such as S2.
    rule: String,
    /// The letter, such as a. Only for a rule that has clauses.
    clause: Option<String>,
    /// The IDs of the sites that this result is for. A path stands for all that are left in that file.
    /// Only for a rule that has sites.
    sites: Option<Vec<String>>,
    #[schemars(extend("enum" = STATUSES))]
    status: String,
    /// What you checked and what you found, in a few sentences.
    summary: String,
    /// Each item is either {path, line, quote}, or {pattern, glob} to show that something is
    /// absent. PASS and FAIL need at least one. For a FAIL, give only the statement that is wrong
    /// or, where a check is missing, the first line of the function or route that lacks it.
    #[serde(default)]
    #[schemars(!default, with = "Vec<ClaimedSchema>")]
    evidence: Vec<Claimed>,
    /// For a FAIL: the most specific CWE, such as CWE-89.
    #[schemars(with = "Option<String>")]
    cwe: Option<Value>,
    /// For a FAIL: what is wrong, in ten words at most.
    title: Option<String>,
    /// For a FAIL: how grave it is. It holds the release whatever this says.
    #[schemars(extend("enum" = SEVERITIES))]
    severity: Option<String>,
    /// For a FAIL: the path of the attack, in order, as for `record_finding`.
    locations: Option<Vec<ClaimedLocation>>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes `Claimed` to models")]
struct ClaimedSchema {
    path: Option<String>,
    line: Option<usize>,
    /// One unbroken stretch of the file, copied exactly.
    quote: Option<String>,
    /// A regex that must match nothing.
    pattern: Option<String>,
    /// The files to search for it.
    glob: Option<String>,
}

impl Tool for RecordResult {
    const NAME: &str = "record_result";
    const ROLES: Roles = Roles::AUDITING;

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let status = STATUSES
            .into_iter()
            .find(|status| status.word().eq_ignore_ascii_case(self.status.trim()));
        let status = status.ok_or("`status` is not one of PASS, FAIL and UNVERIFIABLE")?;
        let item = owed(
            session.unit,
            Item::spelled(&self.rule, self.clause.as_deref()),
        )?;
        let summary = required("summary", &self.summary)?;
        let sites = answered_sites(
            session,
            &item,
            status,
            self.sites.as_deref().unwrap_or_default(),
        )?;
        if status != Status::Fail && sites.is_empty() && session.tally.borrow().has_failed(&item) {
            return Err(format!(
                "{item} has already failed, and a FAIL is final; go on to what is still owed"
            ));
        }
        let evidence = session.check_all(&self.evidence)?;
        let own_wording = |evidence: &Evidence| {
            session
                .workspace
                .run
                .plan
                .is_own_wording(&item.rule, evidence)
        };
        if status != Status::Unverifiable && evidence.is_empty() {
            return Err(format!(
                "a {} needs evidence: {{path, line, quote}}, or {{pattern, glob}} to show absence",
                status.word()
            ));
        }
        if status == Status::Pass && evidence.iter().all(own_wording) {
            return Err(
                "the rule's own wording is no evidence that it holds; quote the code".into(),
            );
        }
        if status == Status::Pass {
            let rule = session.workspace.run.plan.rule(&item.rule);
            let others: Vec<_> = evidence
                .iter()
                .filter(|evidence| !own_wording(evidence))
                .cloned()
                .collect();
            session.check_bearing(rule.map_or("", |rule| &rule.text), &others)?;
        }
        let mut reply = json!({ "recorded": format!("{} {item}", status.word()) });
        let mut answer = Answer {
            sites,
            ..Answer::new(item.clone(), status, summary, evidence)
        };
        if status == Status::Fail {
            answer.finding = Some(self.finding(session, &answer)?.into());
        }
        session.note(Event::Result(answer))?;
        if session.unit.sites.contains_key(&item.rule) {
            reply["sites_left"] = session
                .tally
                .borrow()
                .owed_sites(session.unit, &item)
                .len()
                .into();
        }
        Ok(reply)
    }
}

impl RecordResult {
    /// Each line and site that a FAIL names may be a violation by itself, so each is an offence.
    fn finding(&self, session: &Session<'_>, failure: &Answer) -> Result<Finding, Rejection> {
        let rating = self.severity.as_deref().map(parse_severity).transpose()?;
        let cwe = parse_cwe(self.cwe.as_ref())?;
        let locations = session.check_locations(self.locations.as_deref().unwrap_or_default())?;
        let mut cited = failure.evidence.iter().filter_map(Evidence::citation);
        let mut offences: Vec<_> = cited.clone().filter_map(|at| session.anchor(at)).collect();
        // A single site, or one on its path, is only where the cited fault shows.
        if failure.sites.len() > 1 || offences.is_empty() {
            let own = session
                .unit
                .sites
                .get(&failure.item.rule)
                .into_iter()
                .flatten();
            let failed = own.filter(|site| failure.sites.contains(&site.id));
            let on_path = locations.iter().filter_map(|it| session.anchor(&it.at));
            let on_path: Vec<_> = on_path.filter(|_| !offences.is_empty()).collect();
            let sites =
                failed.filter_map(|site| session.workspace.anchor(&site.path, site.line, ""));
            offences.extend(sites.filter(|site| !on_path.iter().any(|step| step.is_at(site))));
        }
        let kind = match cwe {
            Some(cwe) if !offences.is_empty() => cwe.family(),
            // An absence has no place, so only its search tells it from another.
            _ if offences.is_empty() => {
                let searches: Vec<_> = failure.evidence.iter().map(Evidence::to_string).collect();
                digest::key(&[&failure.item.to_string(), &searches.join("\0")])
            }
            _ => failure.item.to_string(),
        };
        let path = if offences.is_empty() {
            &[][..]
        } else {
            &locations
        };
        let fault = session.fault(kind, offences, path);
        Ok(Finding {
            at: cited.next().map(|at| session.in_its_line(at.clone(), cwe)),
            about: Some(failure.item.rule.clone()),
            title: title_of(self.title.as_deref()),
            cwe,
            locations,
            fault: Some(fault),
            ..Finding::bare(rating.unwrap_or(Severity::Blocker), "", &failure.summary)
        })
    }
}

fn owed(unit: &Unit, item: Item) -> Result<Item, Rejection> {
    if unit.owes.contains(&item) {
        return Ok(item);
    }
    if unit.owes.is_empty() {
        return Err("this unit owes no rule; report a problem with `record_finding`".into());
    }
    let names: Vec<_> = unit.owes.iter().map(Item::to_string).collect();
    Err(format!(
        "`{}` is not owed by this unit, which owes {}; give `clause` exactly when the rule has \
         clauses",
        text::clip(&item.to_string(), 80),
        names.join(", ")
    ))
}

/// The IDs of the sites that a result is for. A FAIL needs none, and so is never refused over them.
fn answered_sites(
    session: &Session<'_>,
    item: &Item,
    status: Status,
    named: &[String],
) -> Result<Vec<String>, Rejection> {
    let tally = session.tally.borrow();
    let Some(own) = session.unit.sites.get(&item.rule) else {
        return Ok(Vec::new());
    };
    let named: BTreeSet<_> = named.iter().map(|id| id.trim()).collect();
    let owed = tally.owed_sites(session.unit, item);
    let is_named = |site: &&Site| {
        named.contains(site.id.as_str())
            || (named.contains(site.path.as_str()) && owed.contains(site))
    };
    let sites: Vec<_> = own.iter().filter(is_named).collect();
    let ids = |sites: &[&Site]| sites.iter().map(|site| site.id.clone()).collect();
    match status {
        Status::Fail => return Ok(ids(&sites)),
        Status::Unverifiable if named.is_empty() => return Ok(ids(&owed)),
        Status::Pass if named.is_empty() => {
            return Err(format!(
                "{item} has sites; give the IDs of those that you checked as `sites`"
            ));
        }
        _ => {}
    }
    if let Some(unknown) = named
        .iter()
        .find(|id| own.iter().all(|site| site.id != **id && site.path != **id))
    {
        return Err(format!(
            "`{}` is no site of {item} here; `assignment` lists those that you owe",
            text::clip(unknown, 80)
        ));
    }
    if sites.is_empty() {
        return Err(format!(
            "those sites of {item} have their results; `assignment` lists any that you owe"
        ));
    }
    let failures = tally
        .failures
        .iter()
        .filter(|failure| failure.item == *item);
    if let Some(failed) = failures
        .flat_map(|failure| &failure.sites)
        .find(|id| named.contains(id.as_str()))
    {
        return Err(format!(
            "site {failed} has already failed, and a FAIL is final; leave it out"
        ));
    }
    let is_unread = |site: &&&Site| {
        tally
            .first_unread(&site.path, session.unit.part_of(&site.path))
            .is_some()
    };
    if status == Status::Pass
        && let Some(site) = sites.iter().find(is_unread)
    {
        return Err(format!(
            "site {} is in {}, which you have not read to the end; read it, then record this again",
            site.id, site.path
        ));
    }
    Ok(ids(&sites))
}
