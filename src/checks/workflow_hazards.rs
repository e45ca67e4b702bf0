//! `workflows`: no workflow or action has a hazard of one kind.

use strum::VariantNames;

use super::check::Kind;
use super::content::{ContentCheck, Search, WholeFile};
use super::definition::{self, Definition, FILES, Key, ValueType};
use super::forbid::{FORBID, Forbid, UNLESS};
use super::outcome::{Message, Outcome};
use super::workflows::model::Workflow;
use super::workflows::{self, Analysis, Hazard, Site, is_workflow};
use crate::base::problem::FileProblems;
use crate::base::text::{self, Secret};
use crate::repo::config::Config;
use crate::repo::document::Fields;
use crate::repo::tree::Tree;
use crate::repo::tree::search::Window;

pub const DEFINITION: Definition = Definition {
    key: Key::new(
        "workflows",
        ValueType::Word(Hazard::VARIANTS),
        "No workflow or action has this hazard. With `scripts`, no script of a step matches `forbid`.",
    ),
    other_keys: &[FILES, FORBID, UNLESS],
    read,
};

struct Workflows {
    hazard: Hazard,
    forbid: Option<Forbid>,
}

fn read(fields: &Fields, _: &Config, problems: &mut FileProblems) -> Option<Kind> {
    let hazard = fields.parsed("workflows", problems, |word| {
        let hazard = word.parse::<Hazard>();
        let hazard = hazard.map_err(|_| text::suggest(word, Hazard::VARIANTS))?;
        if (hazard == Hazard::Scripts) != fields.get("forbid").is_some() {
            return Err("`forbid` goes with `workflows: scripts`, and each needs the other".into());
        }
        Ok(hazard)
    });
    let forbid = Forbid::read(fields, problems);
    let test = hazard.map(|hazard| Workflows { hazard, forbid });
    definition::on_files("workflows", test, fields, problems)
}

impl ContentCheck for Workflows {
    fn search(&self, search: &Search, outcome: &mut Outcome) {
        let path = search.path;
        let analysis = search.workflows.of(search.tree);
        // A file of several windows is too large to parse, and has had its doubt.
        if !outcome.doubts.is_empty() {
            return;
        }
        outcome
            .doubts
            .extend(analysis.files.doubts.get(path).cloned());
        for (line, violation) in analysis.hazards.in_file(path, self.hazard) {
            outcome.add(path, line, || violation);
        }
        if let Some(forbid) = &self.forbid {
            search_scripts(analysis, search, forbid, outcome);
        }
    }

    fn finish_file(&self, file: &WholeFile, _: bool, _: &mut Outcome, secrets: &mut Vec<Secret>) {
        if self.hazard != Hazard::ContainerPassword || !is_workflow(file.path) {
            return;
        }
        // The analysis raises the doubts about this file.
        let source = file.text(&mut Outcome::default());
        let source = source.filter(|source| source.contains("credentials"));
        let workflows = source.and_then(|source| Workflow::parse(file.path, source).ok());
        for job in workflows.iter().flatten().flat_map(Workflow::jobs) {
            let passwords = workflows::passwords(job).filter_map(|password| password.text());
            for password in passwords {
                secrets.push(Secret::password(password));
                secrets.push(Secret::setting(file.path, password));
            }
        }
    }

    /// The analysis says whether a file that cannot be read is an action at all.
    fn needs_content(&self, _: &Tree, _: &str) -> bool {
        false
    }
}

fn search_scripts(analysis: &Analysis, search: &Search, forbid: &Forbid, outcome: &mut Outcome) {
    let path = search.path;
    for job in analysis.files.at(path).iter().flat_map(Workflow::jobs) {
        for script in job.steps().into_iter().flat_map(workflows::scripts) {
            let whole = Site::whole(job.workflow, script);
            for hit in forbid.hits(&Window::whole(whole.value())) {
                if search.is_secret {
                    outcome
                        .secrets
                        .push((path.to_owned(), hit.matched.to_owned()));
                }
                let site = whole.part(hit.span());
                outcome.add(path, script.line, || {
                    let violation = site.violation(Message::AfterRule(String::new()));
                    if analysis.files.samples.contains(path) {
                        violation.only_a_warning()
                    } else {
                        violation
                    }
                });
            }
        }
    }
}
