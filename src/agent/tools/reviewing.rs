//! The two tools of a standing review: `record_review_finding` and `record_review`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::claims::required;
use super::locating::parse_cwe;
use super::session::{Rejection, Session};
use super::tool::{Roles, Tool};
use crate::base::text::{self, Position};
use crate::run::{
    EarlierFinding, Event, ReviewFinding, ReviewGrade, ReviewSeverity, ReviewTask, Role, Task,
    aspect_id,
};

const MOST_FINDINGS: usize = 100;
const MOST_ASPECTS: usize = 120;
const MOST_LOCATIONS: usize = 20;

const SEVERITIES: [ReviewSeverity; 5] = [
    ReviewSeverity::Critical,
    ReviewSeverity::High,
    ReviewSeverity::Medium,
    ReviewSeverity::Low,
    ReviewSeverity::Info,
];

/// Records one finding of the review. It is final.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordReviewFinding {
    /// The ID of the aspect that it bears on, such as error-handling.
    aspect: String,
    #[schemars(with = "String", extend("enum" = SEVERITIES))]
    severity: ReviewSeverity,
    /// What is wrong, in one line.
    title: String,
    /// How it comes about, step by step, and what it costs.
    description: String,
    /// The smallest change that ends it.
    recommendation: String,
    /// Each is {path, line, quote}. The first is where the fix belongs.
    locations: Vec<Quoted>,
    /// The most specific CWE, such as CWE-89, if one fits.
    #[schemars(with = "Option<String>")]
    cwe: Option<Value>,
    /// The ID of the standard that it breaks, if one in particular.
    standard: Option<String>,
    /// The ID of the earlier finding that it is, if it is one.
    same_as: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Quoted {
    path: String,
    #[schemars(required)]
    line: Option<usize>,
    quote: String,
}

impl Tool for RecordReviewFinding {
    const NAME: &str = "record_review_finding";
    const ROLES: Roles = Roles::Only(&[Role::Review]);

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let review = review_task(session)?;
        // Only a unit that is made of others may have a finding with no location.
        let fewest = if review.members.is_none() { 1 } else { 0 };
        if !(fewest..=MOST_LOCATIONS).contains(&self.locations.len()) {
            return Err(format!(
                "give from {fewest} to {MOST_LOCATIONS} locations, the main one first"
            ));
        }
        if session.tally.borrow().review_findings.len() >= MOST_FINDINGS
            && self.severity < ReviewSeverity::High
        {
            return Err(format!(
                "{MOST_FINDINGS} findings are enough; record only critical and high ones now"
            ));
        }
        let cited = self
            .locations
            .iter()
            .map(|at| session.cite(&at.path, at.line, &at.quote));
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let standards: Vec<_> = review
            .standards
            .iter()
            .map(|standard| standard.id.as_str())
            .collect();
        let at: Vec<_> = cited.collect::<Result<_, _>>()?;
        let anchor = at.first().and_then(|main| session.anchor(main));
        let fault = parse_cwe(self.cwe.as_ref())?
            .zip(anchor)
            .map(|(cwe, anchor)| session.fault(cwe.family(), vec![anchor], &[]));
        let finding = ReviewFinding {
            at,
            fault,
            same_as: given(self.same_as)
                .map(|id| one_of(&id, &earlier_ids(review), "earlier"))
                .transpose()?,
            standard: given(self.standard)
                .map(|id| one_of(&id, &standards, "standards"))
                .transpose()?,
            aspect: aspect_id(&self.aspect)?,
            severity: self.severity,
            title: clipped("title", &text::squeeze(&self.title), 300)?,
            description: clipped("description", &self.description, 10_000)?,
            recommendation: clipped("recommendation", &self.recommendation, 10_000)?,
        };
        session.note(Event::ReviewFinding(finding))?;
        Ok(json!({ "recorded": "the finding; call `record_review` after the last one" }))
    }
}

/// Records the grades and the summary, after the last finding. A later call replaces an earlier
/// one.
#[derive(Deserialize, JsonSchema)]
pub struct RecordReview(#[schemars(with = "ReviewGradeSchema")] ReviewGrade);

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes `ReviewGrade` to models")]
struct ReviewGradeSchema {
    /// From 0 to 100.
    score: u8,
    /// Why that score.
    rationale: String,
    /// What the unit does and how it stands, in two or three sentences.
    summary: String,
    /// Each is {id, title, score, rationale}. Every aspect that a finding names must be here.
    aspects: Vec<RatingSchema>,
    /// The IDs of the earlier findings that are mended.
    resolved: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes `Rating` to models")]
struct RatingSchema {
    id: String,
    title: String,
    score: u8,
    rationale: String,
}

impl Tool for RecordReview {
    const NAME: &str = "record_review";
    const ROLES: Roles = Roles::Only(&[Role::Review]);

    async fn call(self, session: &Session<'_>) -> Result<Value, Rejection> {
        let ReviewGrade {
            score,
            rationale,
            summary,
            mut aspects,
            resolved,
        } = self.0;
        let review = review_task(session)?;
        if let Some(unread) = unread_subject(session, review) {
            return Err(format!("read before you grade: {unread}"));
        }
        if !(1..=MOST_ASPECTS).contains(&aspects.len()) {
            return Err(format!("grade from 1 to {MOST_ASPECTS} aspects"));
        }
        if score > 100 || aspects.iter().any(|aspect| aspect.score > 100) {
            return Err("a score is a whole number from 0 to 100".into());
        }
        let rationale = clipped("rationale", &rationale, 2000)?;
        let summary = clipped("summary", &summary, 2000)?;
        let mut graded = Vec::new();
        for aspect in &mut aspects {
            aspect.id = aspect_id(&aspect.id)?;
            aspect.title = clipped("title", &aspect.title, 200)?;
            aspect.rationale = clipped("rationale", &aspect.rationale, 2000)?;
            if graded.contains(&aspect.id) {
                return Err(format!(
                    "the aspect {} is there twice; grade it once",
                    aspect.id
                ));
            }
            graded.push(aspect.id.clone());
        }
        let earlier = earlier_ids(review);
        for id in &resolved {
            one_of(id, &earlier, "earlier")?;
        }
        refuse_ungraded(session, review, &graded, &resolved)?;
        session.note(Event::ReviewGraded(ReviewGrade {
            score,
            rationale,
            summary,
            aspects,
            resolved,
        }))?;
        Ok(json!({ "recorded": "the review; now call `finish`" }))
    }
}

fn review_task<'s>(session: &Session<'s>) -> Result<&'s ReviewTask, Rejection> {
    match &session.unit.task {
        Task::Review(review) => Ok(review),
        _ => Err("this unit reviews nothing".into()),
    }
}

fn earlier_ids(review: &ReviewTask) -> Vec<&str> {
    review
        .earlier
        .iter()
        .map(|finding| finding.id.as_str())
        .collect()
}

/// Refuses an ID that is not among `ids`. The rejection calls them by `label`.
fn one_of(id: &str, ids: &[&str], label: &str) -> Result<String, Rejection> {
    if ids.contains(&id) {
        return Ok(id.to_owned());
    }
    let hint = text::suggest(id, ids);
    Err(format!(
        "`{}` is not among the review's `{label}`; leave it out, or {hint}",
        text::clip(id, 80)
    ))
}

/// Every finding that the statement will hold needs a grade for its aspect, those that are
/// carried over too.
fn refuse_ungraded(
    session: &Session<'_>,
    review: &ReviewTask,
    graded: &[String],
    resolved: &[String],
) -> Result<(), Rejection> {
    let tally = session.tally.borrow();
    let stays = |earlier: &&EarlierFinding| {
        earlier.binding && !(earlier.resolvable && resolved.contains(&earlier.id))
    };
    let carried = review
        .earlier
        .iter()
        .filter(stays)
        .map(|earlier| earlier.aspect.as_str());
    let mut needed = tally
        .review_findings
        .iter()
        .map(|finding| finding.aspect.as_str())
        .chain(carried);
    match needed.find(|aspect| !graded.iter().any(|id| id == aspect)) {
        Some(aspect) => Err(format!(
            "a finding that stands is about `{aspect}`; add that to `aspects`"
        )),
        None => Ok(()),
    }
}

/// The first thing that the agent must still read before it may grade.
fn unread_subject(session: &Session<'_>, review: &ReviewTask) -> Option<String> {
    let tally = session.tally.borrow();
    if let Some((first, last)) = review.first_line.zip(review.last_line) {
        let span = Position::start_of(first)..Position::start_of(last + 1);
        if tally.first_unread(&review.path, &span).is_some() {
            return Some(format!("lines {first} to {last} of {}", review.path));
        }
    }
    if tally.opened().next().is_none() {
        return Some("no file has been opened".into());
    }
    tally
        .unread(session.unit)
        .first()
        .map(|path| format!("{path}, to its end"))
}

/// The text of an argument that must not be blank, cut to fit in `most`.
fn clipped(name: &str, text: &str, most: usize) -> Result<String, Rejection> {
    required(name, text)?;
    Ok(text::clip(text.trim(), most - 1))
}
