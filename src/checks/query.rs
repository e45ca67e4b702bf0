//! `query`: something is true of the nodes that a JSONPath selects.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ptr;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::at_least::Minimum;
use super::check::Kind;
use super::content::{ContentCheck, Parsed, Selector, WholeFile};
use super::definition::{self, Definition, FILES, Key, Presence, ValueType};
use super::forbid::{FORBID, Forbid, UNLESS};
use super::jsonpath::{Budget, Exhausted};
use super::outcome::{Message, Outcome, Violation};
use super::selection::{EXCEPT, QUERY, Selected, Selection};
use crate::base::problem::FileProblems;
use crate::base::text::{self, Secret};
use crate::repo::config::Config;
use crate::repo::document::{Data, Fields, Node};
use crate::repo::tree::search::{self, Hit, Window};

pub const DEFINITION: Definition = Definition {
    key: QUERY,
    other_keys: &[
        FILES,
        definition::EXAMPLES,
        definition::PRODUCT_ONLY,
        EXCEPT,
        Key::new(
            "matches",
            ValueType::Text,
            "A regex that each selected node matches; ^ and $ bind to the whole value.",
        )
        .with(Presence::Alternative),
        Key::new(
            "equals",
            ValueType::Any,
            "The value that each selected node equals, type included.",
        )
        .with(Presence::Alternative),
        Key::new(
            "at_least",
            ValueType::Text,
            "A version that each selected version, or the lowest that a range allows, is no lower than.",
        )
        .with(Presence::Alternative),
        Key::new(
            "present",
            ValueType::Flag,
            "The query selects a node in every document of every file.",
        )
        .with(Presence::Alternative),
        Key::new("absent", ValueType::Flag, "The query selects nothing.")
            .with(Presence::Alternative),
        FORBID.with(Presence::Alternative),
        UNLESS,
    ],
    read,
};

struct Query {
    selection: Selection,
    expect: Expect,
}

enum Expect {
    Matches(Regex),
    Equals(Value),
    AtLeast(Minimum),
    Present,
    Absent,
    Forbid(Forbid),
}

fn read(fields: &Fields, _: &Config, problems: &mut FileProblems) -> Option<Kind> {
    let query = Query::read(fields, problems);
    definition::on_files("query", query, fields, problems)
}

impl Query {
    fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let selection = Selection::read(fields, problems);
        let expect = Expect::read(fields, problems)?;
        Some(Self {
            selection: selection?,
            expect,
        })
    }

    fn examine(&self, file: &Parsed, is_secret: bool, outcome: &mut Outcome) {
        let budget = Budget::for_file(file.lines.span(1, file.lines.count()).len());
        let limit = budget.limit();
        let mut examination = Examination {
            query: self,
            file,
            is_secret,
            budget,
            outcome,
        };
        if let Err(Exhausted) = examination.run() {
            outcome
                .doubts
                .push(self.selection.too_costly(file.path, limit));
        }
    }
}

impl Expect {
    fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let alternatives = DEFINITION
            .other_keys
            .iter()
            .filter(|key| key.presence == Presence::Alternative);
        let names: Vec<_> = alternatives.map(|key| key.name).collect();
        let given: Vec<_> = names
            .iter()
            .copied()
            .filter(|name| fields.get(name).is_some())
            .collect();
        match given[..] {
            ["forbid"] => Forbid::read(fields, problems).map(Self::Forbid),
            [_] if fields.get("unless").is_some() => {
                let hint = "use `except` to leave nodes out";
                problems.malformed(fields.line(), "`unless` goes only with `forbid`", hint);
                None
            }
            ["matches"] => fields
                .parsed("matches", problems, whole_value_regex)
                .map(Self::Matches),
            ["equals"] => fields
                .get("equals")
                .map(|value| Self::Equals(value.to_json())),
            ["at_least"] => fields
                .parsed("at_least", problems, Minimum::parse)
                .map(Self::AtLeast),
            [key] => match (key, fields.flag(key, problems)?) {
                ("present", true) | ("absent", false) => Some(Self::Present),
                _ => Some(Self::Absent),
            },
            _ => {
                let hint = format!("give it exactly one of: {}, same_as", names.join(", "));
                problems.malformed(
                    fields.line(),
                    "this `query` does not say what must be true of its nodes",
                    hint,
                );
                None
            }
        }
    }
}

/// `^` and `$` bind to the whole value, or one good line in it would pass all the others.
fn whole_value_regex(source: &str) -> Result<Regex, String> {
    let by_line = definition::regex(source)?;
    search::build(&RegexBuilder::new(by_line.as_str()))
}

impl ContentCheck for Query {
    fn finish_file(
        &self,
        file: &WholeFile,
        is_secret: bool,
        outcome: &mut Outcome,
        secrets: &mut Vec<Secret>,
    ) {
        if file.is_illegible() {
            return;
        }
        if let Some(parsed) = file.parsed(outcome) {
            self.examine(parsed, is_secret, outcome);
            let examine =
                |other: &Parsed, outcome: &mut Outcome| self.examine(other, false, outcome);
            super::yaml_booleans::doubt(&self.selection.source, parsed, examine, outcome);
        }
        // If the query did not finish, any line could hold what it would have selected.
        if is_secret && !outcome.doubts.is_empty() {
            let text = text::decode(file.bytes.unwrap_or_default());
            let lines = text.lines().map(str::trim);
            secrets.extend(
                lines
                    .filter(|line| !line.is_empty())
                    .map(|line| Secret::setting(file.path, line)),
            );
        }
    }

    fn selector(&self) -> Option<Selector<'_>> {
        let must_select = !matches!(self.expect, Expect::Present | Expect::Absent);
        Some(Selector {
            source: &self.selection.source,
            must_select,
        })
    }
}

/// One query at work on one file.
struct Examination<'e> {
    query: &'e Query,
    file: &'e Parsed<'e>,
    is_secret: bool,
    budget: Budget,
    outcome: &'e mut Outcome,
}

impl Examination<'_> {
    fn run(&mut self) -> Result<(), Exhausted> {
        if self.file.documents.is_empty() {
            self.selected_nothing(1);
        }
        for root in &self.file.documents {
            self.document(root)?;
        }
        Ok(())
    }

    fn selected_nothing(&mut self, line: usize) {
        if matches!(self.query.expect, Expect::Present) {
            let path = self.file.path;
            let violation = || {
                Violation::at(
                    path,
                    line,
                    "",
                    format!("`{}` selects nothing here", self.query.selection.source),
                )
            };
            self.outcome.add(path, line, violation);
        }
    }

    fn document(&mut self, root: &Node) -> Result<(), Exhausted> {
        let selected = self.query.selection.select(root, &mut self.budget)?;
        self.outcome.selected += selected.count;
        let nodes = &selected.nodes;
        if nodes.is_empty() && !selected.is_excepted(root) {
            self.selected_nothing(root.line);
        }

        let mut on_line: HashMap<usize, usize> = HashMap::new();
        for node in nodes {
            *on_line.entry(node.line).or_default() += 1;
        }
        let parents = LazyCell::new(|| Parents::of(root));
        for node in nodes {
            if let Expect::Forbid(forbid) = &self.query.expect {
                for below in node.walk() {
                    if selected.is_excepted(below) {
                        self.budget.spend(1)?;
                    } else {
                        self.forbid_in(forbid, below)?;
                    }
                }
            } else if self.is_violation(node, &selected)? {
                self.report(node, on_line[&node.line] > 1, || parents.keys_to(node))?;
                if self.is_secret {
                    for below in node.walk() {
                        self.keep_secret(below.text().unwrap_or_default(), below)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn is_violation(&mut self, node: &Node, selected: &Selected) -> Result<bool, Exhausted> {
        Ok(match &self.query.expect {
            Expect::Matches(regex) => {
                self.budget.search(node.text().unwrap_or_default())?;
                !node.text().is_some_and(|text| regex.is_match(text))
            }
            Expect::Equals(wanted) => {
                self.budget.copy_node(node)?;
                !equal(&selected.pruned(node).to_json(), wanted)
            }
            Expect::AtLeast(minimum) => {
                self.budget.search(node.text().unwrap_or_default())?;
                minimum.objection(node.text()).is_some()
            }
            Expect::Absent => true,
            Expect::Present | Expect::Forbid(_) => false,
        })
    }

    fn report<'k>(
        &mut self,
        node: &Node,
        shares_line: bool,
        keys: impl Fn() -> Vec<&'k str>,
    ) -> Result<(), Exhausted> {
        if self.outcome.overflow().is_some() {
            return Ok(());
        }
        let message = Message::AfterRule(match &self.query.expect {
            Expect::Matches(regex) => format!(": this does not match `{regex}`"),
            Expect::Equals(wanted) => format!(": this is not {wanted}"),
            Expect::AtLeast(minimum) => {
                format!(": {}", minimum.objection(node.text()).unwrap_or_default())
            }
            _ => String::new(),
        });
        let line = if node.text().is_some() && node.last_line == node.line {
            node.line
        } else {
            node.key_line
        };
        let source = if shares_line {
            ""
        } else {
            self.file.lines.get(line)
        };
        self.budget.read(source)?;
        self.budget.copy_node(node)?;
        let value = node
            .text()
            .map_or_else(|| node.to_json().to_string(), str::to_owned);
        let violation = Violation::at(self.file.path, line, source, message);
        let mut violation = match node.text() {
            _ if shares_line => violation.narrowed_to(&value),
            Some(text) if !self.is_secret && !source.contains(text) => violation.narrowed_to(text),
            Some(_) => violation.focused_on(&value),
            None => violation.focused_on(&value).about(&value),
        };
        // A value such as `true` is wrong only under its keys, so a waiver names them too.
        if !matches!(self.query.expect, Expect::Matches(_)) {
            let keys = Value::from(keys()).to_string();
            self.budget.copy(&keys)?;
            violation = violation.known_by(&keys);
        }
        self.outcome.add(self.file.path, line, || violation);
        Ok(())
    }

    /// Searches a decoded value, and points at the line of the source that holds each match.
    fn forbid_in(&mut self, forbid: &Forbid, node: &Node) -> Result<(), Exhausted> {
        let text = node.text().unwrap_or_default();
        self.budget.search(text)?;
        if !matches!(node.data, Data::Scalar { .. }) {
            return Ok(());
        }
        let path = self.file.path;
        let mut previous = None;
        for mut hit in forbid.hits(&Window::whole(text)) {
            self.budget.read(hit.context)?;
            if self.outcome.overflow().is_none() {
                let line = self.source_line(&hit, node, previous)?;
                previous = Some(MatchLine {
                    in_value: hit.line,
                    in_source: line,
                });
                hit.line = line;
                let message = Message::AfterRule(String::new());
                self.outcome
                    .add(path, line, || Violation::of_hit(path, &hit, message));
            }
            if self.is_secret {
                self.keep_secret(hit.matched, node)?;
            }
        }
        Ok(())
    }

    /// Folding and escapes change the text, so this looks for ever shorter parts of the match.
    fn source_line(
        &mut self,
        hit: &Hit,
        scalar: &Node,
        previous: Option<MatchLine>,
    ) -> Result<usize, Exhausted> {
        if scalar.line == scalar.last_line {
            return Ok(scalar.line);
        }
        let start = hit.context[hit.focus.clone()].trim();
        if let Some(previous) = previous
            && previous.in_value == hit.line
            && self.line_holds(previous.in_source, start)?
        {
            return Ok(previous.in_source);
        }
        let first = previous.map_or(scalar.line, |previous| previous.in_source + 1);
        for needle in [
            hit.context.trim(),
            start,
            start.split_whitespace().next().unwrap_or(start),
        ] {
            for line in first..=scalar.last_line {
                if self.line_holds(line, needle)? {
                    return Ok(line);
                }
            }
        }
        Ok(scalar.line)
    }

    fn line_holds(&mut self, line: usize, needle: &str) -> Result<bool, Exhausted> {
        let source = self.file.lines.get(line);
        self.budget.read(source)?;
        Ok(source.contains(needle))
    }

    /// An escaped secret cannot be found in the source by its value, so its lines are masked whole.
    fn keep_secret(&mut self, secret: &str, node: &Node) -> Result<(), Exhausted> {
        self.budget.copy(secret)?;
        if secret.is_empty() {
            return Ok(());
        }
        self.outcome
            .secrets
            .push((self.file.path.to_owned(), secret.to_owned()));
        let source = self.file.lines.span(node.line, node.last_line);
        let mut rest = source;
        for line in secret.lines().map(str::trim) {
            let Some(at) = rest.find(line) else {
                self.budget.copy(source)?;
                self.outcome
                    .secrets
                    .push((self.file.path.to_owned(), source.to_owned()));
                break;
            };
            self.budget.read(&rest[..at])?;
            rest = &rest[at + line.len()..];
        }
        Ok(())
    }
}

/// The line of a match in a decoded value, and in the file.
#[derive(Clone, Copy)]
struct MatchLine {
    in_value: usize,
    in_source: usize,
}

/// The parent of each node in a document, and the key that it is under.
struct Parents<'n>(HashMap<*const Node, (&'n Node, Option<&'n str>)>);

impl<'n> Parents<'n> {
    fn of(root: &'n Node) -> Self {
        let mut parents = HashMap::new();
        for parent in root.walk() {
            match &parent.data {
                Data::Scalar { .. } => {}
                Data::List(items) => parents.extend(
                    items
                        .iter()
                        .map(|item| (ptr::from_ref(item), (parent, None))),
                ),
                Data::Map(pairs) => {
                    parents.extend(
                        pairs
                            .iter()
                            .map(|(key, value)| (ptr::from_ref(value), (parent, Some(&**key)))),
                    );
                }
            }
        }
        Self(parents)
    }

    /// The keys from the root down. An index in a list is left out, since it shifts with edits.
    fn keys_to(&self, node: &Node) -> Vec<&'n str> {
        let above = |node: &Node| self.0.get(&ptr::from_ref(node));
        let steps = std::iter::successors(above(node), |(parent, _)| above(parent));
        let mut keys: Vec<_> = steps.filter_map(|(_, key)| *key).collect();
        keys.reverse();
        keys
    }
}

fn equal(found: &Value, wanted: &Value) -> bool {
    found == wanted || ((found.is_f64() || wanted.is_f64()) && found.as_f64() == wanted.as_f64())
}
