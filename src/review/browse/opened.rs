//! One run as the page shows it: its report, its copies of cited files, and its transcripts.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::coverage::Coverage;
use super::problems;
use crate::base::{digest, text};
use crate::jobs::runs;
use crate::output::report;
use crate::repo::config::Waived;
use crate::run::{Event, Journal, Run};
use crate::verdict::{Conclusion, Report, ResultReport};

const TRANSCRIPT_PAGE: usize = 200;
const LONGEST_TRANSCRIPT_TEXT: usize = 60_000;

pub struct Opened {
    pub id: String,
    pub run: Run,
    source: Option<String>,
    pub report: Report,
    pub coverage: Coverage,
    /// The names of the copies of cited files, by path.
    copies: HashMap<String, String>,
    /// The IDs of the planned units and of the judges.
    agents: Vec<String>,
}

pub fn summary(id: &str, run: &Run, report: &Report, source: Option<&str>) -> Value {
    let outcome = match report.conclusion() {
        Conclusion::Verdict(verdict) => verdict.word(),
        Conclusion::Complete => "COMPLETE",
        Conclusion::Incomplete => "INCOMPLETE",
    };
    let is_running = run.is_running();
    let open = report.open_problems().len();
    // Work that is still to be done is no doubt yet.
    let headline = if is_running {
        format!("{} so far", text::count(open, "finding"))
    } else {
        report::counts(report)
    };
    let scan = report.kind.scan();
    json!({
        "id": id,
        "job": report.kind.job(),
        "outcome": outcome,
        "headline": headline,
        "series": report.kind.series(),
        "open": problems::tally(report),
        "finished": report.is_complete(),
        "part": report.part,
        "baseline_only": report.baseline_only,
        "left_out": report.left_out,
        "created": run.plan.created,
        "commit": report.commit,
        "target": scan.map(|scan| &scan.target),
        "base": report.kind.diff().map(|diff| &diff.merge_base),
        "red_team": scan.is_some_and(|scan| scan.red_team),
        "cost_usd": report.usage.cost_usd,
        "running": is_running,
        "source": source,
    })
}

impl Opened {
    pub fn new(id: &str, run: Run, source: Option<String>) -> Self {
        let planned = run
            .plan
            .units
            .iter()
            .filter_map(|unit| Some((unit.id.clone(), run.journal(unit)?)));
        let (agents, journals): (Vec<_>, Vec<Journal>) = planned.chain(run.judges()).unzip();
        let copies = journals
            .iter()
            .flat_map(|journal| &journal.events)
            .filter_map(|event| match event {
                // An archive is hostile input, and this names a file.
                Event::Kept { path, sha256 }
                    if sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
                {
                    Some((path.clone(), sha256.clone()))
                }
                _ => None,
            });
        let copies = copies.collect();
        let coverage = Coverage::of(&run.plan, &journals);
        Self {
            id: id.to_owned(),
            report: runs::report_of(&run, &[]),
            run,
            source,
            coverage,
            copies,
            agents,
        }
    }

    /// A copy is named by its hash, and one that no longer has that hash is not what was audited.
    pub fn kept(&self, path: &str) -> Option<String> {
        let name = self.copies.get(path)?;
        let bytes = std::fs::read(self.own_file(&format!("files/{name}"))?).ok()?;
        (digest::sha256(&bytes) == *name).then(|| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A run's directory may come from anyone, and a link in it may lead anywhere.
    fn own_file(&self, name: &str) -> Option<PathBuf> {
        let path = self.run.path.join(name);
        (path.is_file() && path.canonicalize().is_ok_and(|real| real == path)).then_some(path)
    }

    /// `report.json`, with what the terminal adds to it: sentences, and the waiver that would cover
    /// each thing.
    pub fn described(&self) -> Value {
        let report = &self.report;
        let entry_texts = self.run.entry_texts().unwrap_or_default();
        let mut document = crate::output::report::json::document(report);
        let mut add = |pointer: String, name: &str, value: Value| {
            if let Some(fields) = document
                .pointer_mut(&pointer)
                .and_then(Value::as_object_mut)
            {
                fields.insert(name.to_owned(), value);
            }
        };
        let of_result = |result: &ResultReport| {
            let waivers: Vec<_> = result.remedies.iter().map(report::suggested).collect();
            json!(result.is_open_failure().then(|| waivers.join("\n")))
        };
        for (index, rule) in report.rules.iter().enumerate() {
            for (number, result) in rule.results.iter().enumerate() {
                add(
                    format!("/rules/{index}/results/{number}"),
                    "waiver",
                    of_result(result),
                );
            }
        }
        for (index, result) in report.unplaced.iter().enumerate() {
            add(format!("/unplaced/{index}"), "waiver", of_result(result));
        }
        for (index, finding) in report
            .findings
            .iter()
            .enumerate()
            .filter(|(_, finding)| !finding.waived)
        {
            add(
                format!("/findings/{index}"),
                "waiver",
                finding
                    .remedies()
                    .iter()
                    .map(report::suggested)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .into(),
            );
        }
        for (index, entry) in report.ledger.iter().enumerate() {
            add(
                format!("/ledger/{index}"),
                "waiver",
                report::suggested(&entry.remedy()).into(),
            );
            let summary = entry_texts.get(&entry.key).map(|text| &text.summary);
            add(format!("/ledger/{index}"), "summary", json!(summary));
        }
        for (index, each) in report
            .doubts
            .iter()
            .enumerate()
            .filter(|(_, each)| each.doubt.code.can_be_waived())
        {
            let waiver = report::suggested(&Waived::Doubt {
                doubt: each.doubt.key.clone(),
            });
            add(
                format!("/doubts/{index}"),
                "waiver",
                json!((!each.waived).then_some(waiver)),
            );
        }
        // An archive's directory lasts no longer than the server.
        if self.source.is_none() {
            for (index, each) in report.doubts.iter().enumerate() {
                let hint = report::with_run(&each.doubt.hint, report);
                add(format!("/doubts/{index}"), "mend", hint.into());
            }
        }
        let transcripts: Vec<_> = self
            .agents
            .iter()
            .filter(|agent| self.transcript_path(agent).is_some())
            .collect();
        json!({
            "summary": summary(&self.id, &self.run, report, self.source.as_deref()),
            "notes": report::notes(report),
            "problems": problems::rows(report),
            "transcripts": transcripts,
            "report": document,
        })
    }

    fn transcript_path(&self, agent: &str) -> Option<PathBuf> {
        self.own_file(&format!("transcripts/{agent}.log"))
    }

    pub fn transcript(&self, agent: &str, offset: usize) -> Result<Value> {
        ensure!(
            self.agents.iter().any(|known| known == agent),
            "that run has no such unit; pick one from its list"
        );
        let file = std::fs::File::open(
            self.transcript_path(agent)
                .context("that unit left no transcript")?,
        )?;
        let lines = std::io::BufReader::new(file)
            .split(b'\n')
            .map_while(Result::ok);
        let mut steps: Vec<_> = lines
            .skip(offset)
            .take(TRANSCRIPT_PAGE + 1)
            .map(|line| transcript_step(&line))
            .collect();
        let has_more = steps.len() > TRANSCRIPT_PAGE;
        steps.truncate(TRANSCRIPT_PAGE);
        Ok(json!({ "entries": steps, "more": has_more }))
    }
}

/// A malformed line is shown as it is.
fn transcript_step(line: &[u8]) -> Value {
    let fields = serde_json::from_slice::<serde_json::Map<_, _>>(line).ok();
    let (kind, content) = fields
        .and_then(|fields| fields.into_iter().next())
        .unwrap_or_else(|| ("text".to_owned(), String::from_utf8_lossy(line).into()));
    let shown = |value: &Value| {
        let whole = value
            .as_str()
            .map_or_else(|| format!("{value:#}"), str::to_owned);
        text::clip(&whole, LONGEST_TRANSCRIPT_TEXT)
    };
    if kind != "tool" {
        return json!({ "kind": kind, "text": shown(&content) });
    }
    let about = ["path", "pattern", "rule", "glob"]
        .iter()
        .find_map(|name| content["arguments"][name].as_str());
    json!({
        "kind": kind,
        "name": shown(&content["name"]),
        "about": about.map(|about| text::clip(about, 120)),
        "accepted": content["accepted"] == true,
        "text": shown(&content["arguments"]),
        "reply": shown(&content["reply"]),
    })
}
