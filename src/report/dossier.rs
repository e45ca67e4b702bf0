//! A report as a person works through it: clusters by theme, a risk matrix, and an appendix of what was refuted.
//! The HTML page, the SARIF and a scan's Markdown are all rendered from it.

use std::collections::HashMap;

use indexmap::IndexMap;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;

use super::{counts, notes, spend};
use crate::config::Severity;
use crate::record::{Evidence, Level, Ruled, ScanPlan};
use crate::text::{self, escape};
use crate::verdict::{FindingReport, Report};

const LEVELS: [Option<Level>; 4] = [Some(Level::High), Some(Level::Medium), Some(Level::Low), None];

#[derive(Serialize)]
pub struct Dossier {
    title: String,
    /// The verdict, or whether the scan is complete, as a class.
    tone: &'static str,
    summary: String,
    header: Vec<(&'static str, String)>,
    /// For each impact, how many clusters have each probability.
    matrix: Vec<(&'static str, Vec<usize>)>,
    themes: Vec<(String, Vec<Item>)>,
    needs_a_person: Vec<Item>,
    refuted: Vec<Item>,
    doubts: Vec<String>,
    stages: Vec<(String, &'static str, String)>,
    notes: Vec<String>,
    walked: Vec<(&'static str, Vec<String>)>,
}

/// A failed rule, a confirmed entry, or a cluster of findings under its survivor's name.
#[derive(Clone, Default, Serialize)]
pub struct Item {
    pub id: String,
    /// The same from run to run.
    pub key: String,
    pub rule: Option<String>,
    pub label: &'static str,
    pub path: String,
    pub line: usize,
    pub quote: String,
    pub summary: String,
    pub standing: &'static str,
    /// Named sentences, such as its scenario.
    pub details: Vec<(&'static str, String)>,
    /// It lies in what the diff changed, or there is no diff.
    touched: bool,
    #[serde(skip)]
    risk: (Option<Level>, Option<Level>),
}

impl Dossier {
    pub fn of(report: &Report) -> Self {
        let (mut themes, mut needs_a_person, mut refuted) = (IndexMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        let failures: Vec<_> = failures(report).collect();
        themes.extend((!failures.is_empty()).then(|| ("Failed rules".to_owned(), failures)));
        let by_id: HashMap<_, _> = report.findings.iter().map(|finding| (&finding.id, finding)).collect();
        for survivor in report.findings.iter().filter(|finding| finding.survivor.is_none() && !finding.waived) {
            let members: Vec<_> = std::iter::once(survivor)
                .chain(survivor.duplicates.iter().filter_map(|id| by_id.get(id).copied()))
                .collect();
            let has_probe =
                |finding: &FindingReport| finding.judgement.as_ref().is_some_and(|judgement| judgement.probe.is_some());
            let best = members
                .iter()
                .copied()
                .min_by_key(|finding| (finding.ruling.rank(), !has_probe(finding)))
                .unwrap_or(survivor);
            let list = match &best.judgement {
                // An audit's verdict ignores a refutation, so the finding stays among those that count.
                _ if best.ruling == Ruled::Refuted && report.scan.is_some() => &mut refuted,
                Some(judgement) if judgement.needs_a_person => &mut needs_a_person,
                None if best.rejected.is_some() => &mut needs_a_person,
                _ => themes
                    .entry(
                        survivor
                            .theme
                            .clone()
                            .filter(|theme| !theme.is_empty())
                            .or(survivor.domain.clone())
                            .unwrap_or("Findings".into()),
                    )
                    .or_default(),
            };
            list.push(cluster(&members, best, report));
        }
        let standing: Vec<_> =
            themes.values().flatten().chain(&needs_a_person).filter(|item| item.label != "FAIL").collect();
        let row = |impact| {
            (
                word(impact),
                LEVELS.map(|odds| standing.iter().filter(|item| item.risk == (impact, odds)).count()).to_vec(),
            )
        };
        let matrix =
            if standing.is_empty() { Vec::new() } else { LEVELS[..3].iter().map(|impact| row(*impact)).collect() };
        let (title, tone) = match (&report.scan, report.is_complete()) {
            (Some(_), true) => ("failif scan: complete".to_owned(), "complete"),
            (Some(_), false) => ("failif scan: incomplete".to_owned(), "INCONCLUSIVE"),
            (None, _) => (format!("failif: {}", report.verdict.word()), report.verdict.word()),
        };
        Self {
            title,
            tone,
            summary: counts(report),
            header: header(report),
            matrix,
            themes: themes.into_iter().collect(),
            needs_a_person,
            refuted,
            doubts: report
                .open_doubts()
                .map(|doubt| format!("{}: {}; {}", doubt.code.name(), doubt.message, doubt.mend))
                .collect(),
            stages: report
                .stages
                .iter()
                .map(|stage| (stage.name.name(), stage.status.words(), stage.reason.clone()))
                .collect(),
            notes: notes(report),
            walked: report.scan.as_ref().map(walked).unwrap_or_default(),
        }
    }

    /// Each that is not refuted, then each that is.
    pub fn items(&self) -> impl Iterator<Item = (&Item, bool)> {
        let standing = self.themes.iter().flat_map(|(_, items)| items).chain(&self.needs_a_person);
        standing.map(|item| (item, false)).chain(self.refuted.iter().map(|item| (item, true)))
    }

    pub fn html(&self) -> String {
        render("page", self)
    }

    pub fn markdown(&self) -> String {
        render("scan", self)
    }

    /// For a pull request's comment. In public it has only what lies in the changed lines, and only their summaries:
    /// a trace or a ruling may describe code that the diff did not touch.
    pub fn findings_markdown(&self, public: bool, most: usize) -> String {
        let shown = self.items().filter(|(item, refuted)| !refuted && (item.touched || !public));
        let each = shown.map(|(item, _)| render("item", &serde_json::json!({ "item": Item { details: if public { Vec::new() } else { item.details.clone() }, ..item.clone() } })));
        let mut room = most;
        each.map_while(|text| room.checked_sub(text.len()).map(|left| room = left).map(|()| text)).collect()
    }
}

fn render(name: &str, context: &impl Serialize) -> String {
    let rendered = || {
        let mut environment = Environment::new();
        environment.set_syntax(
            minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?,
        );
        environment.set_auto_escape_callback(|name| if name == "page" { AutoEscape::Html } else { AutoEscape::None });
        environment.add_filter("text", |text: &str| escape::markdown(text));
        environment.add_filter("code", |text: &str| escape::code(text));
        environment.add_filter("inert", |text: &str| escape::lines(text));
        environment.add_template("page", include_str!("templates/page.html"))?;
        environment.add_template("scan", include_str!("templates/scan.md"))?;
        environment.add_template("item", include_str!("templates/item.md"))?;
        environment.get_template(name)?.render(Serde(context))
    };
    rendered().expect("the built-in templates fit a dossier")
}

fn word(level: Option<Level>) -> &'static str {
    level.map_or("not rated", |level| ["low", "medium", "high"][level as usize])
}

fn failures(report: &Report) -> impl Iterator<Item = Item> {
    let placed = |evidence: &[Evidence], item: Item| match evidence.iter().find_map(Evidence::citation) {
        Some(at) => Item { path: at.path().into(), line: at.line(), quote: at.quote().into(), ..item },
        None => item,
    };
    let bare = Item { label: "FAIL", touched: true, ..Item::default() };
    let entries = report.confirmed_entries().filter_map(|entry| Some((entry, entry.ruling.as_ref()?)));
    let entries: Vec<_> = entries
        .map(|(entry, ruling)| {
            placed(
                &ruling.evidence,
                Item {
                    id: entry.key.clone(),
                    key: entry.key.clone(),
                    summary: ruling.reason.clone(),
                    standing: "open in the ledger",
                    ..bare.clone()
                },
            )
        })
        .collect();
    let rules = report.failures().map(move |(rule, result)| {
        let (path, line) = rule.map_or((String::new(), 0), |rule| (rule.spec.clone(), rule.line));
        let details = rule.map(|rule| ("Rule", format!("FAIL IF {}", text::squeeze(&rule.text)))).into_iter().collect();
        let (key, rule) = (crate::digest::key(&["check", &result.rule]), Some(result.rule.clone()));
        placed(
            &result.evidence,
            Item { id: result.name(), key, rule, path, line, summary: result.summary.clone(), details, ..bare.clone() },
        )
    });
    rules.chain(entries)
}

/// The first member is the survivor, which has the worst severity. `best` has the best evidence.
fn cluster(members: &[&FindingReport], best: &FindingReport, report: &Report) -> Item {
    let (survivor, judgement) = (members[0], best.judgement.as_ref());
    let assessment = judgement.map(|judgement| judgement.assessment.clone()).unwrap_or_default();
    let by_severity = [Level::Low, Level::Medium, Level::High][survivor.severity as usize];
    let risk = (assessment.impact.or(Some(by_severity)), assessment.probability);
    let tier = match judgement {
        Some(judgement) if judgement.probe.is_some() => "probe: it fails before the fix, and passes after",
        Some(judgement) if judgement.verifier.is_some() || !judgement.votes.is_empty() => "read",
        _ if best.rule.is_some() => "computed by a check",
        _ => "unverified",
    };
    let diff = report.scan.as_ref().and_then(|scan| scan.diff.as_ref());
    let removed = diff.and_then(|diff| diff.source_of(&best.path));
    let rerated = |finding: &&&FindingReport| finding.severity != finding.reported;
    let others = members.iter().filter(|finding| finding.id != best.id);
    let others = others.map(|other| {
        format!(
            "{} {}:{} ({}, {}): {}",
            other.reported.word(),
            other.path,
            other.line,
            other.id,
            other.ruling.word(),
            other.summary
        )
    });
    let details = [
        ("Where", removed.map(|_| "in the diff, since the change may have removed these lines".into())),
        ("Scenario", Some(best.reproduction.clone())),
        ("Trace", Some(best.trace.clone())),
        ("Risk", Some(format!("impact {}, probability {}", word(risk.0), word(risk.1)))),
        ("Evidence", Some(tier.into())),
        ("Ruling", judgement.map(|judgement| judgement.reason.clone()).or(best.rejected.clone())),
        (
            "Rated",
            members
                .iter()
                .find(rerated)
                .map(|finding| format!("{}, and reported as {}", finding.severity.word(), finding.reported.word())),
        ),
        ("Fix", assessment.fix),
        ("Found by", (survivor.found_by > 1).then(|| format!("{} agents, independently", survivor.found_by))),
    ];
    let details = details.into_iter().filter_map(|(name, text)| Some((name, text.filter(|text| !text.is_empty())?)));
    Item {
        id: best.id.clone(),
        key: survivor.key.clone(),
        rule: survivor.rule.clone(),
        label: survivor.severity.word(),
        path: removed.unwrap_or(&best.path).into(),
        line: if removed.is_some() { 0 } else { best.line },
        quote: best.quote.clone(),
        summary: best.summary.clone(),
        standing: if judgement.is_none() && best.rule.is_none() { "unverified" } else { best.ruling.word() },
        details: details.chain(others.map(|other| ("Also reported as", other))).collect(),
        touched: diff.is_none_or(|diff| diff.touches(&best.path, best.line)),
        risk,
    }
}

fn header(report: &Report) -> Vec<(&'static str, String)> {
    let models: indexmap::IndexSet<_> = report.units.iter().filter_map(|unit| unit.model.as_deref()).collect();
    let scan = report.scan.as_ref();
    let estimate = scan.map(|scan| format!(", against an estimate of {}", spend(&scan.estimate))).unwrap_or_default();
    let commands = report
        .commands
        .iter()
        .map(|ran| format!("{} exits {}", ran.name, ran.exit.map_or("by a signal".into(), |code| code.to_string())));
    let rows = [
        (
            "Commit",
            Some(
                report.commit.clone().unwrap_or("none".into())
                    + if report.clean { "" } else { ", with uncommitted changes" },
            ),
        ),
        ("Target", scan.map(|scan| if scan.target.is_empty() { "the whole tree".into() } else { scan.target.clone() })),
        ("Changes since", scan.and_then(|scan| Some(scan.diff.as_ref()?.merge_base.clone()))),
        (
            "Effort",
            scan.map(|scan| {
                format!("{:?}{}", scan.effort, if scan.red_team { ", as a red team" } else { "" }).to_lowercase()
            }),
        ),
        (
            "Model",
            (report.usage.attempts > 0)
                .then(|| if models.is_empty() { "not named".into() } else { Vec::from_iter(models).join(", ") }),
        ),
        ("Spent", (report.usage.attempts > 0).then(|| spend(&report.usage) + &estimate)),
        ("Commands", Some(commands.collect::<Vec<_>>().join("; ")).filter(|ran| !ran.is_empty())),
    ];
    rows.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn walked(scan: &ScanPlan) -> Vec<(&'static str, Vec<String>)> {
    let listed =
        |left: &[crate::record::LeftOut]| left.iter().map(|each| format!("{} ({})", each.path, each.reason)).collect();
    let ran = scan.lenses.keys().filter(|lens| !scan.skipped.contains_key(*lens)).cloned();
    let lists: [(_, Vec<String>); 6] = [
        ("Lenses", ran.collect()),
        ("Lenses skipped", scan.skipped.iter().map(|(lens, why)| format!("{lens} ({why})")).collect()),
        ("Subjects", scan.walked.subjects.clone()),
        ("Tests", scan.walked.tests.clone()),
        ("Uncoverable", listed(&scan.walked.uncoverable)),
        ("Excluded", listed(&scan.walked.excluded)),
    ];
    lists.into_iter().filter(|(_, names)| !names.is_empty()).collect()
}

impl Item {
    pub fn is_at_least(&self, severity: Severity) -> bool {
        Severity::parse(self.label).map_or(true, |own| own >= severity)
    }
}
