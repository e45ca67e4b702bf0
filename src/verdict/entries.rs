//! Whether each open entry of the ledger is cleared for this run. Nothing here closes one.

use std::collections::HashMap;

use super::doubts::{RESUME, ScopedDoubt, about_code};
use super::records::UnitRecord;
use super::report::{EntryReport, FindingReport, ResultReport, RuleReport, Standing};
use super::triage::Decisions;
use super::waivers::Waivers;
use crate::base::{digest, text};
use crate::run::{
    Citation, Doubt, DoubtCode, Evidence, Fault, OpenEntry, Place, Plan, Role, Route, Ruled,
    Ruling, Status,
};

const FIX: &str = "fix the code";

/// Why an entry is not cleared, and what would clear it.
struct Uncleared {
    why: String,
    hint: &'static str,
}

impl Uncleared {
    fn new(why: impl Into<String>, hint: &'static str) -> Self {
        Self {
            why: why.into(),
            hint,
        }
    }

    /// `code` ties the doubt to all the code that the run is about.
    fn into_doubt<'e>(self, entry: &'e OpenEntry, code: &str) -> ScopedDoubt<'e> {
        let key = &entry.key;
        let message = format!("the ledger's entry {key} is open, and {}", self.why);
        let hint = format!(
            "{}; or else `failif triage {key}`, close the entry, or waive `finding: {key}`",
            self.hint
        );
        let subject = format!("{key}{code}");
        let doubt = Doubt::new(DoubtCode::OpenEntry, &subject, message, hint);
        let doubt = ScopedDoubt::new(doubt, entry.domain.as_deref());
        // One audit may settle many entries, but each needs a fix of its own.
        if self.hint == FIX {
            doubt
        } else {
            doubt.caused_by(self.why)
        }
    }
}

pub(super) fn report<'p>(
    plan: &'p Plan,
    records: &[UnitRecord],
    rules: &[RuleReport],
    findings: &[FindingReport],
    waivers: &mut Waivers,
    decisions: &Decisions,
    doubts: &mut Vec<ScopedDoubt<'p>>,
) -> Vec<EntryReport> {
    let rulings = rulings_by_entry(records);
    let code = about_code("", &plan.units);
    let mut reports = Vec::new();
    for entry in &plan.entries {
        let ruling = match entry.route {
            Route::Late => None,
            Route::Unchanged => Some(last_confirmation(entry)),
            _ => rulings.get(entry.key.as_str()).copied().cloned(),
        };
        // A decision about a check's entry covers only the violations that it had then.
        let triage = decisions
            .of_entry(&entry.key, entry.severity)
            .filter(|_| entry.route != Route::Check);
        let standing = if waivers.cover_entry(entry) {
            Ok(Standing::Waived)
        } else if triage.is_some() {
            Ok(Standing::Triaged)
        } else {
            by_route(entry, ruling.as_ref(), rules, findings)
        };
        let standing = standing.unwrap_or_else(|uncleared| {
            doubts.push(uncleared.into_doubt(entry, &code));
            Standing::Uncleared
        });
        reports.push(EntryReport {
            key: entry.key.clone(),
            number: entry.number,
            kind: entry.kind,
            severity: entry.severity,
            rule: entry.rule.clone(),
            domain: entry.domain.clone(),
            standing,
            ruling,
            triage,
            change: None,
        });
    }
    reports
}

/// The last confirmation of each entry, or else the last ruling, by a unit that was asked about it.
fn rulings_by_entry<'r>(records: &'r [UnitRecord]) -> HashMap<&'r str, &'r Ruling> {
    let mut rulings = HashMap::<&str, &Ruling>::new();
    for record in records {
        for key in &record.unit.entries {
            let Some(ruling) = record.tally.rulings.get(key) else {
                continue;
            };
            let kept = rulings.entry(key).or_insert(ruling);
            if is_confirmation(ruling) || !is_confirmation(kept) {
                *kept = ruling;
            }
        }
    }
    rulings
}

fn last_confirmation(entry: &OpenEntry) -> Ruling {
    let quote = entry.places.last().map_or("", |place| &place.quote);
    let offence = entry.faults.iter().flat_map(Fault::offences).next();
    let cited = offence.map(|at| Citation::seen_by_code(&at.path, at.line, quote.to_owned()));
    Ruling {
        finding: entry.key.clone(),
        ruling: Ruled::Confirmed,
        reason: "Its code has not changed since an agent last found it".to_owned(),
        evidence: Vec::from_iter(cited.map(Evidence::Quote)),
        severity: None,
        assessment: Default::default(),
        code: Vec::new(),
    }
}

fn is_confirmation(ruling: &Ruling) -> bool {
    ruling.ruling == Ruled::Confirmed
}

fn by_route(
    entry: &OpenEntry,
    ruling: Option<&Ruling>,
    rules: &[RuleReport],
    findings: &[FindingReport],
) -> Result<Standing, Uncleared> {
    match entry.route {
        Route::Unbound => Ok(Standing::Open),
        Route::Check => by_check(entry, rules),
        Route::Verifier | Route::Unchanged => by_ruling(entry, ruling),
        Route::Closed if ruling.is_some_and(is_confirmation) => Ok(Standing::Confirmed),
        Route::Closed => Ok(Standing::Open),
        // The run's own failure or BLOCKER decides, whether or not it is waived.
        Route::Late if is_found_here(entry, rules, findings) => Ok(Standing::Open),
        Route::Late => Err(Uncleared::new(
            "was filed after this run was planned",
            "audit again",
        )),
    }
}

fn is_found_here(entry: &OpenEntry, rules: &[RuleReport], findings: &[FindingReport]) -> bool {
    if findings
        .iter()
        .any(|finding| finding.key == entry.key && finding.severity >= entry.severity)
    {
        return true;
    }
    let own_rules = rules
        .iter()
        .filter(|rule| digest::key(&["check", &rule.id]) == entry.key);
    let results = own_rules.flat_map(|rule| &rule.results);
    let failures: Vec<_> = results
        .filter(|result| result.status == Status::Fail)
        .collect();
    let failed_at = |place: &Place| failures.iter().any(|failure| is_at(failure, place));
    !failures.is_empty() && entry.places.iter().all(failed_at)
}

fn is_at(failure: &ResultReport, place: &Place) -> bool {
    let mut cited = cited_paths(&failure.evidence);
    let is_in_its_file = match &place.path {
        Some(path) => cited.any(|cited| cited == path),
        None => cited.next().is_none(),
    };
    failure.clause == place.clause && is_in_its_file
}

fn cited_paths(evidence: &[Evidence]) -> impl Iterator<Item = &str> {
    evidence
        .iter()
        .filter_map(Evidence::citation)
        .map(Citation::path)
}

fn by_check(entry: &OpenEntry, rules: &[RuleReport]) -> Result<Standing, Uncleared> {
    let own_rules = rules
        .iter()
        .filter(|rule| Some(&rule.id) == entry.rule.as_ref());
    let results = own_rules.flat_map(|rule| &rule.results);
    let results: Vec<_> = results.filter(|result| result.by == Role::Checks).collect();
    if results.iter().any(|result| result.is_open_failure()) {
        Ok(Standing::Confirmed)
    } else if results.is_empty()
        || results
            .iter()
            .any(|result| result.status == Status::Unverifiable)
    {
        Err(Uncleared::new(
            "its check could not be decided",
            "fix what keeps the check from running",
        ))
    } else if results.iter().any(|result| result.waived) {
        Ok(Standing::Waived)
    } else {
        Ok(Standing::Cleared)
    }
}

fn by_ruling(entry: &OpenEntry, ruling: Option<&Ruling>) -> Result<Standing, Uncleared> {
    let Some(ruling) = ruling else {
        return Err(Uncleared::new("no agent has checked it again", RESUME));
    };
    let mut paths = cited_paths(&ruling.evidence).chain(entry.paths());
    let mut cited = ruling.evidence.iter().filter_map(Evidence::citation);
    let has_changed = paths.any(|path| entry.changed.contains(path))
        || cited.any(|at| entry.guards.iter().any(|guard| guard.holds(at)));
    match ruling.ruling {
        Ruled::Confirmed => Ok(Standing::Confirmed),
        Ruled::Refuted if has_changed && !ruling.evidence.is_empty() => Ok(Standing::Cleared),
        Ruled::Refuted => {
            let why = "an agent's word that it is gone does not count, \
                       since neither its code nor a check that guards it has changed";
            Err(Uncleared::new(why, FIX))
        }
        Ruled::Unproven => {
            let why = format!(
                "an agent could not tell whether it is fixed: {}",
                text::clip(&ruling.reason, 600)
            );
            Err(Uncleared::new(why, RESUME))
        }
    }
}
