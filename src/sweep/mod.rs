//! `review run`: reviews what is missing or stale. It is another planner, whose units go through an audit's scheduler.

mod assignment;
mod compose;
mod reconcile;

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use serde::Serialize;

use crate::agent::Crew;
use crate::agent::budget::History;
use crate::audit::{self, Means, Project};
use crate::process::Shift;
use crate::record::{self, Gravity, Job, Plan, Role, Run, Usage};
use crate::review::hierarchy::Unit;
use crate::review::manifest::Subject;
use crate::review::staleness::State;
use crate::review::statement::{Finding, Statement};
use crate::review::{Budget, Kind, Level, Survey, UnitId, store};
use crate::spec::Tier;
use crate::{console, scan, text};

/// Statements are written after each batch, so this many are the most that a killed run loses.
const BATCH: usize = 64;

/// In a planned review's detail, before the standards that it will not be given.
pub const OMITS: &str = "; omits ";

pub struct Choices {
    pub kinds: Vec<Kind>,
    pub force: bool,
    pub ignore_inputs: bool,
    pub budget: Budget,
    pub tier: Tier,
}

pub struct Sweep<'s> {
    survey: &'s Survey<'s>,
    tier: Tier,
    /// The narrowest first, so that an aggregate's digest holds what its members' reviews found.
    reviews: Vec<Review<'s>>,
    pub skipped: Vec<Entry<'s>>,
}

struct Review<'s> {
    unit: &'s Unit,
    kind: Kind,
    why: &'static str,
    subject: Subject,
    earlier: Vec<Earlier>,
}

/// A finding of the last review, or of one that was cut short.
struct Earlier {
    finding: Finding,
    /// The code has changed since, so that a reviewer may let it go.
    is_resolvable: bool,
}

/// A review that is to be done, was done or could not be.
#[derive(Serialize)]
pub struct Entry<'s> {
    pub id: UnitId,
    pub level: Level,
    pub path: &'s str,
    pub name: &'s str,
    pub kind: Kind,
    pub outcome: Outcome,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecar: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Planned,
    Reviewed,
    Unfinished,
    /// Its sidecar is invalid, and writing over it might lose something.
    Invalid,
    Unsupported,
}

impl<'s> Entry<'s> {
    fn new(unit: &'s Unit, kind: Kind, outcome: Outcome, detail: String) -> Self {
        let sidecar = (outcome == Outcome::Reviewed).then(|| store::place(unit, kind));
        Self { id: unit.id, level: unit.level(), path: &unit.path, name: &unit.name, kind, outcome, detail, sidecar }
    }
}

impl Earlier {
    /// Silence does not make it go away.
    fn is_binding(&self) -> bool {
        self.finding.severity >= Gravity::High
    }
}

impl<'s> Sweep<'s> {
    pub fn plan(survey: &'s Survey<'s>, units: &[&'s Unit], choices: &Choices) -> Result<Self> {
        survey
            .broken_standards()
            .map_or(Ok(()), |why| Err(anyhow!("no review can start until the standards are mended\n{why}")))?;
        let mut sweep = Self { survey, tier: choices.tier, reviews: Vec::new(), skipped: Vec::new() };
        for &kind in &choices.kinds {
            let mut unfinished: HashMap<_, _> =
                survey.store.unfinished(kind)?.into_iter().map(|left| (left.unit, left)).collect();
            for &unit in units {
                let (status, left) = (survey.status(unit, kind), unfinished.remove(&unit.id));
                let why = match status.state {
                    State::Fresh if left.is_some() => "unfinished",
                    State::Fresh if status.inputs_stale && !choices.ignore_inputs => "inputs-stale",
                    State::Fresh
                        if status.inputs_incomplete && !choices.ignore_inputs && !choices.budget.allow_omission =>
                    {
                        "inputs-incomplete"
                    }
                    State::Fresh if choices.force => "forced",
                    State::Fresh => continue,
                    State::Invalid => {
                        let detail = format!("{}; mend or delete it", status.reason.unwrap_or_default());
                        sweep.skipped.push(Entry::new(unit, kind, Outcome::Invalid, detail));
                        continue;
                    }
                    state => state.word(),
                };
                match survey
                    .subject(unit)
                    .and_then(|subject| assignment::readable(survey, unit, &subject).map(|()| subject))
                {
                    Ok(subject) => {
                        survey.briefing(unit, kind)?.refuse_if_over(choices.budget, unit)?;
                        let stated = status.statement.map(|said| (said.findings.clone(), status.state != State::Fresh));
                        let cut_short = left.map(|left| (left.findings, left.subject != subject.hash));
                        let earlier = earlier(survey, unit, cut_short.into_iter().chain(stated));
                        sweep.reviews.push(Review { unit, kind, why, subject, earlier });
                    }
                    Err(why) => sweep.skipped.push(Entry::new(unit, kind, Outcome::Unsupported, why)),
                }
            }
        }
        sweep.reviews.sort_by_key(|review| (std::cmp::Reverse(review.unit.level()), &review.unit.path, review.kind));
        Ok(sweep)
    }

    pub fn planned(&self) -> Result<Vec<Entry<'s>>> {
        let entry = |review: &Review<'s>| {
            let omitted = self.survey.briefing(review.unit, review.kind)?.inputs.omitted;
            let omits = if omitted.is_empty() { String::new() } else { format!("{OMITS}{}", omitted.join(", ")) };
            Ok(Entry::new(review.unit, review.kind, Outcome::Planned, format!("{}{omits}", review.why)))
        };
        self.reviews.iter().map(entry).collect()
    }

    /// A guess from sizes.
    pub fn estimate(&self, crew: &Crew) -> Usage {
        let (history, tree) = (History::default(), self.survey.sources.tree());
        let each =
            self.reviews.iter().map(|review| Usage { attempts: 1, ..history.expectation(&self.unit(review), tree) });
        let usage: Usage = each.sum();
        let price = crew.prices.of(crew.engine.as_ref().and_then(|engine| engine.model(self.tier)));
        Usage { cost_usd: price.map(|price| price.of(&usage)), ..usage }
    }

    fn unit(&self, review: &Review) -> record::Unit {
        let (unit, level) = (review.unit, review.unit.level());
        let files = review.subject.inputs.iter().filter(|_| level == Level::File).map(|input| input.path.clone());
        let id = format!("{}-{level}-{}", review.kind, &unit.id.key().to_string()[..16]);
        record::Unit { tier: self.tier, files: files.collect(), ..record::Unit::new(id, Role::Review, None) }
    }

    pub fn carry_out(&self, project: &Project, means: &Means, crew: &Crew) -> Result<(Vec<Entry<'s>>, Usage)> {
        let (shift, scratch) = (Shift::start(means.deadline)?, tempfile::tempdir()?);
        self.survey.store.refuse_if_unwritable()?;
        let units = self.reviews.iter().map(|review| self.unit(review)).collect();
        let run =
            Run::create(Plan { units, ..scan::bare_plan(project, Job::Audit)? }, Some(&scratch.path().join("run")))?;
        let author = compose::Author::new(self.survey, &run.plan, crew);
        let (mut entries, mut usage) = (Vec::new(), Usage::default());
        let mut written = HashMap::<(UnitId, Kind), Statement>::new();
        let levels = self.reviews.chunk_by(|a, b| a.unit.level() == b.unit.level());
        for batch in levels.flat_map(|level| level.chunks(BATCH.max(4 * crew.jobs))) {
            let told = |review| {
                Ok(record::Unit { told: assignment::told(self.survey, review, &written)?, ..self.unit(review) })
            };
            let units = batch.iter().map(told).collect::<Result<Vec<_>>>()?;
            let (first, level) = (entries.len() + 1, batch[0].unit.level());
            console::err(&format!(
                "Reviews {first} to {} of {}, at {level} level",
                entries.len() + batch.len(),
                self.reviews.len()
            ));
            let worked = audit::work_within(&shift, &run, project, means, &units.iter().collect::<Vec<_>>());
            for (review, unit) in batch.iter().zip(&units) {
                let tally = run.tally(unit).unwrap_or_default();
                usage += tally.usage;
                let (outcome, detail) = match author.record(review, &tally)? {
                    Ok(statement) => {
                        let (grade, findings) = (&statement.grade, text::count(statement.findings.len(), "finding"));
                        let detail = format!("{} {}, {findings}", grade.band, grade.score);
                        written.insert((review.unit.id, review.kind), statement);
                        (Outcome::Reviewed, detail)
                    }
                    Err(why) => (Outcome::Unfinished, why),
                };
                entries.push(Entry::new(review.unit, review.kind, outcome, detail));
            }
            worked?;
            if shift.clock.cutoff().is_some() || crew.halted.get().is_some() {
                break;
            }
        }
        let unbegun = self.reviews[entries.len()..].iter();
        entries.extend(
            unbegun.map(|review| Entry::new(review.unit, review.kind, Outcome::Unfinished, "it was not begun".into())),
        );
        Ok((entries, usage))
    }
}

/// Each list of findings comes with whether its subject has changed. An ID is taken from the first list that has it.
fn earlier(survey: &Survey, unit: &Unit, lists: impl Iterator<Item = (Vec<Finding>, bool)>) -> Vec<Earlier> {
    let mut all = Vec::<Earlier>::new();
    for (finding, has_changed) in
        lists.flat_map(|(findings, changed)| findings.into_iter().map(move |each| (each, changed)))
    {
        // A function's own file may change anywhere without mending it.
        let mut elsewhere = finding.anchors.iter().filter(|anchor| anchor.path != unit.path);
        let is_resolvable = has_changed
            || elsewhere.any(|anchor| survey.content(&anchor.path) != Ok(anchor.captured_excerpt.content_hash.0));
        if all.iter().all(|known| known.finding.id != finding.id) {
            all.push(Earlier { finding, is_resolvable });
        }
    }
    all
}
