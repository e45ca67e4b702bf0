//! `query`: something is true of the nodes that a JSONPath selects.

use std::collections::{HashMap, HashSet};

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use serde_json_path::{JsonPath, NormalizedPath};

use super::forbid::{FORBIDDEN, Forbid};
use super::outcome::{Outcome, Violation};
use super::{jsonpath, parse};
use crate::document::{Data, Fields, Node};
use crate::problem::FileProblems;
use crate::text::{self, Lines};
use crate::tree::search::{self, Window};

const EXPECTATIONS: [&str; 5] = ["matches", "equals", "present", "absent", "forbid"];

pub struct Query {
    pub(super) source: String,
    path: JsonPath,
    except: Vec<JsonPath>,
    expect: Expect,
}

enum Expect {
    Matches(Regex),
    Equals(Value),
    Present,
    Absent,
    Forbid(Forbid),
}

/// A file, parsed once for every query that asks about it.
pub struct Parsed<'p> {
    pub path: &'p str,
    pub lines: Lines<'p>,
    pub documents: Vec<(Node, Value)>,
}

impl Query {
    pub(super) fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let path = fields.parsed("query", problems, |source| Ok((text::squeeze(source), jsonpath::parse(source)?)));
        let mut except = Vec::new();
        for node in fields.items("except") {
            match node.string("except", problems).map(|source| jsonpath::parse(&source)) {
                Some(Err(mend)) => problems.malformed(node.line, "`except` cannot be used", mend),
                parsed => except.extend(parsed.into_iter().flatten()),
            }
        }
        let given: Vec<_> = EXPECTATIONS.into_iter().filter(|key| fields.get(key).is_some()).collect();
        let expect = match given[..] {
            ["forbid"] => Forbid::read(fields, problems).map(Expect::Forbid),
            [_] if fields.get("unless").is_some() => {
                problems.malformed(
                    fields.line(),
                    "`unless` goes only with `forbid`",
                    "use `except` to leave nodes out",
                );
                None
            }
            // `^` and `$` bind to the whole value, or one good line in it would pass all the others.
            ["matches"] => fields
                .parsed("matches", problems, |source| search::build(&RegexBuilder::new(parse::regex(source)?.as_str())))
                .map(Expect::Matches),
            ["equals"] => fields.get("equals").map(|value| Expect::Equals(value.to_json())),
            [key] => fields
                .flag(key, problems)
                .map(|flag| if flag == (key == "present") { Expect::Present } else { Expect::Absent }),
            _ => {
                let mend = format!("give it exactly one of: {}", EXPECTATIONS.join(", "));
                problems.malformed(fields.line(), "this `query` does not say what must be true of its nodes", mend);
                None
            }
        };
        let (source, path) = path?;
        Some(Self { source, path, except, expect: expect? })
    }

    /// Whether selecting nothing in any file means that the query is wrong.
    pub(super) fn must_select(&self) -> bool {
        !matches!(self.expect, Expect::Present | Expect::Absent)
    }

    pub(super) fn examine(&self, file: &Parsed, is_secret: bool, outcome: &mut Outcome) {
        let absent = |line| Violation::at(file.path, line, "", format!("`{}` selects nothing here", self.source));
        if file.documents.is_empty() && matches!(self.expect, Expect::Present) {
            outcome.violations.push(absent(1));
        }
        for (root, json) in &file.documents {
            let excepted = self.except.iter().flat_map(|except| except.query_located(json));
            let excepted: HashSet<_> = excepted.map(|node| node.location().to_json_pointer()).collect();
            let selected = self.path.query_located(json);
            outcome.selected += selected.len();
            let mut seen = HashSet::new();
            let kept = selected.locations().filter(|location| {
                let pointer = location.to_json_pointer();
                let mut ends = pointer.match_indices('/').map(|(at, _)| at).chain([pointer.len()]);
                !ends.any(|end| excepted.contains(&pointer[..end])) && seen.insert(pointer)
            });
            let nodes: Vec<_> = kept.filter_map(|location| Some((locate(root, location)?, location))).collect();
            if nodes.is_empty() && matches!(self.expect, Expect::Present) && !excepted.contains("") {
                outcome.violations.push(absent(root.line));
            }
            self.examine_nodes(&nodes, file, is_secret, outcome);
        }
    }

    fn examine_nodes(&self, nodes: &[(&Node, &NormalizedPath)], file: &Parsed, is_secret: bool, outcome: &mut Outcome) {
        let mut on_line: HashMap<usize, usize> = HashMap::new();
        nodes.iter().for_each(|(node, _)| *on_line.entry(node.line).or_default() += 1);
        for (node, location) in nodes {
            let message = match &self.expect {
                Expect::Forbid(forbid) => {
                    forbid_in(forbid, node, file, is_secret, outcome);
                    continue;
                }
                Expect::Matches(regex) if !node.text().is_some_and(|text| regex.is_match(text)) => {
                    format!("this does not match `{regex}`")
                }
                Expect::Equals(wanted) if !equal(&node.to_json(), wanted) => format!("this is not {wanted}"),
                Expect::Absent => "this must not be here".to_owned(),
                _ => continue,
            };
            let line = if node.text().is_some() && node.last_line == node.line { node.line } else { node.key_line };
            let value = node.text().map_or_else(|| node.to_json().to_string(), str::to_owned);
            let violation = Violation::at(file.path, line, file.lines.get(line), message);
            let violation = || match node.text() {
                _ if on_line[&node.line] > 1 => violation.narrowed_to(&value),
                Some(text) if !is_secret && !file.lines.get(line).contains(text) => violation.narrowed_to(text),
                Some(_) => violation.focused_on(&value),
                None => violation.focused_on(&value).about(&value),
            };
            // `true` is wrong only under its keys. A place in a list is left out, since its neighbours come and go.
            let keys = || Value::from_iter(location.iter().filter_map(|step| step.as_name())).to_string();
            outcome.add(file.path, line, || match self.expect {
                Expect::Matches(_) => violation(),
                _ => violation().known_by(&keys()),
            });
            if is_secret {
                scalars(node)
                    .into_iter()
                    .for_each(|scalar| keep_secret(scalar.text().unwrap_or_default(), scalar, file, outcome));
            }
        }
    }
}

/// Searches the decoded values, and points at the line of the source that holds each match.
fn forbid_in(forbid: &Forbid, node: &Node, file: &Parsed, is_secret: bool, outcome: &mut Outcome) {
    for scalar in scalars(node) {
        let mut next_line = scalar.line;
        let mut last = (0, 0);
        for mut hit in forbid.hits(&Window::whole(scalar.text().unwrap_or_default())) {
            // Folding and escapes change the text, so look for the start of the match, and then for less of it.
            let start = hit.context[hit.focus.clone()].trim();
            let needles = [hit.context.trim(), start, start.split_whitespace().next().unwrap_or(start)];
            let holding =
                |needle: &str| (next_line..=scalar.last_line).find(|line| file.lines.get(*line).contains(needle));
            let line = if last.0 == hit.line && file.lines.get(last.1).contains(start) {
                last.1
            } else {
                needles.into_iter().find_map(holding).unwrap_or(scalar.line)
            };
            (last, next_line) = ((hit.line, line), line + 1);
            hit.line = line;
            outcome.add(file.path, line, || Violation::of_hit(file.path, &hit, FORBIDDEN));
            if is_secret {
                keep_secret(hit.matched, scalar, file, outcome);
            }
        }
    }
}

/// A secret that is escaped in the source cannot be found there by its value, so its lines are masked whole.
fn keep_secret(secret: &str, scalar: &Node, file: &Parsed, outcome: &mut Outcome) {
    let source = file.lines.span(scalar.line, scalar.last_line);
    let escaped = secret.lines().any(|line| !source.contains(line.trim()));
    outcome.secrets.extend(
        [secret].into_iter().chain(escaped.then_some(source)).map(|text| (file.path.to_owned(), text.to_owned())),
    );
}

fn scalars(node: &Node) -> Vec<&Node> {
    match &node.data {
        Data::Scalar { .. } => vec![node],
        Data::List(items) => items.iter().flat_map(scalars).collect(),
        Data::Map(entries) => entries.values().flat_map(scalars).collect(),
    }
}

/// The JSON was made from the node, so every location in the one is in the other.
fn locate<'n>(root: &'n Node, location: &NormalizedPath) -> Option<&'n Node> {
    location.iter().try_fold(root, |node, step| match step.as_name() {
        Some(name) => node.get(name),
        None => node.at(step.as_index()?),
    })
}

fn equal(found: &Value, wanted: &Value) -> bool {
    found == wanted || ((found.is_f64() || wanted.is_f64()) && found.as_f64() == wanted.as_f64())
}
