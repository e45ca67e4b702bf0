//! Edits YAML as text, so that its comments and layout stay. An edit counts only if the new text
//! parses to exactly the intended documents.

use std::ops::Range;

use serde_json::Value;

use crate::base::text::Lines;
use crate::checks::workflows::expression;
use crate::checks::workflows::hazard::Site;
use crate::checks::workflows::model::Workflow;
use crate::repo::document::{Data, Node};

pub struct Edit<'w> {
    documents: &'w [Workflow],
    workflow: &'w Workflow,
    source: &'w str,
    lines: Lines<'w>,
}

/// An expression of a script, and the variable that takes its place.
pub struct Move<'w> {
    pub step: &'w Node,
    /// The key of the step that holds the script.
    pub key: &'static str,
    pub expression: Site<'w>,
    /// The stretch of the script that `reading` replaces: the expression, or a string around it.
    pub replaced: Range<usize>,
    pub reading: String,
    pub new_variable: Option<String>,
}

/// A stretch of the source, and what replaces it.
type Splice = (Range<usize>, String);

impl<'w> Edit<'w> {
    pub fn new(documents: &'w [Workflow], workflow: &'w Workflow) -> Self {
        Self {
            documents,
            workflow,
            source: &workflow.source,
            lines: Lines::new(&workflow.source),
        }
    }

    pub fn pin(&self, used: &Node, commit: &str) -> Option<String> {
        let value = used.text()?;
        let (name, reference) = value.trim().split_once('@')?;
        let pinned = format!("{name}@{commit}");
        let intended = self.intended(&|node, _| {
            is_same(node, used).then(|| value.replacen(value.trim(), &pinned, 1).into())
        });
        let span = self.workflow.span_of(used);
        let places = self.source[span.clone()].match_indices(value.trim());
        let mut tries = places.map(|(at, old)| {
            let old = span.start + at..span.start + at + old.len();
            let line = self.lines.number_at(old.start);
            let end = self.lines.start(line) + self.lines.get(line).trim_end().len();
            let rest = &self.source[old.end..end];
            // Tools that update pins read the tag at the start of the comment.
            let comment = rest
                .find(" #")
                .map(|at| old.end + rest[..at].trim_end().len());
            let at = comment.unwrap_or(end);
            let has_tag = self.source[at..end].split_whitespace().nth(1) == Some(reference);
            let tag = if has_tag {
                String::new()
            } else {
                format!(" # {reference}")
            };
            vec![(old, pinned.clone()), (at..at, tag)]
        });
        tries.find_map(|splices| self.verified(splices, &intended))
    }

    pub fn move_to_env(&self, moved: &Move) -> Option<String> {
        let site = &moved.expression;
        let expression = &site.value()[site.span.clone()];
        let mut script = site.value().to_owned();
        script.replace_range(moved.replaced.clone(), &moved.reading);
        let intended = self.intended(&|node, rebuilt| {
            if is_same(node, site.node) {
                return Some(script.as_str().into());
            }
            let name = moved
                .new_variable
                .as_ref()
                .filter(|_| is_same(node, moved.step))?;
            let mut step = rebuilt.clone();
            let env = step.as_object_mut()?.entry("env").or_insert(Value::Null);
            if env.is_null() || env.is_object() {
                env[name] = expression.into();
            }
            Some(step)
        });
        // A step that shares the script, by an alias, would lack the variable.
        let jobs = self.documents.iter().flat_map(Workflow::jobs);
        let mut others = jobs
            .flat_map(|job| job.steps())
            .filter(|step| !is_same(step, moved.step));
        if others.any(|step| {
            step.get(moved.key)
                .is_some_and(|held| held.walk().any(|node| is_same(node, site.node)))
        }) {
            return None;
        }

        let start = self.workflow.locate(site.node, site.span.start)?;
        let end = start + written_length(&self.source[start..], expression)?;
        let margin = site.span.start - moved.replaced.start;
        let definitions = match &moved.new_variable {
            Some(name) => self.definitions(moved, name, expression),
            None => vec![(0..0, String::new())],
        };
        let reading = &moved.reading;
        // The script may be plain or a block, or stand in either kind of quotes.
        for reading in [
            reading.clone(),
            reading.replace('"', "\\\""),
            reading.replace('\'', "''"),
        ] {
            for margin in [margin, 2 * margin] {
                for definition in &definitions {
                    let replacement = (start.checked_sub(margin)?..end + margin, reading.clone());
                    if let Some(text) =
                        self.verified(vec![replacement, definition.clone()], &intended)
                    {
                        return Some(text);
                    }
                }
            }
        }
        None
    }

    /// The ways to add a variable to the step, of which the step's layout allows some.
    fn definitions(&self, moved: &Move, name: &str, expression: &str) -> Vec<Splice> {
        let quoted = format!("{name}: {}", Value::from(expression));
        let entries = [format!("{name}: {expression}"), quoted.clone()];
        let mut ways = Vec::new();
        if let Some(env) = moved.step.get("env") {
            let first = env
                .children()
                .next()
                .map(|first| self.lines.get(first.key_line));
            let nested = self.key_at(env, "env").map(|at| self.column(at) + 2);
            let indent = first
                .map(|line| line.len() - line.trim_start().len())
                .or(nested);
            let indent = " ".repeat(indent.unwrap_or_default());
            ways.extend(
                entries.map(|entry| self.lines_after(env.key_line, &[indent.clone() + &entry])),
            );
            let brace = self
                .key_at(env, "env")
                .and_then(|at| Some(at + self.source[at..].find('{')? + 1));
            ways.extend(brace.map(|at| (at..at, format!(" {quoted},"))));
        } else if let Some(at) = moved
            .step
            .get(moved.key)
            .and_then(|node| self.key_at(node, moved.key))
        {
            let indent = " ".repeat(self.column(at));
            let mut filled = (1..=moved.step.last_line).rev();
            let last = filled.find(|line| !self.lines.get(*line).trim().is_empty());
            let above = self.lines.number_at(at) - 1;
            for line in last.into_iter().chain([above]) {
                let block = |entry| [format!("{indent}env:"), format!("{indent}  {entry}")];
                ways.extend(
                    entries
                        .iter()
                        .map(|entry| self.lines_after(line, &block(entry))),
                );
            }
            ways.push((at..at, format!("env: {{ {quoted} }}, ")));
        }
        ways
    }

    /// Where the key of this value starts.
    fn key_at(&self, value: &Node, key: &str) -> Option<usize> {
        let column = self.lines.get(value.key_line).find(&format!("{key}:"))?;
        Some(self.lines.start(value.key_line) + column)
    }

    fn column(&self, offset: usize) -> usize {
        self.lines.position_at(offset).offset
    }

    fn lines_after(&self, line: usize, added: &[String]) -> Splice {
        let old = self.lines.get(line);
        let end = self.lines.start(line) + old.trim_end_matches('\r').len();
        let separator = if self.lines.get(1).ends_with('\r') {
            "\r\n"
        } else {
            "\n"
        };
        (
            end..end,
            added
                .iter()
                .map(|line| format!("{separator}{line}"))
                .collect(),
        )
    }

    /// The documents as JSON, in which `change` may replace any node once its children are done.
    fn intended(&self, change: &dyn Fn(&Node, &Value) -> Option<Value>) -> Vec<Value> {
        self.documents
            .iter()
            .map(|document| rebuild(&document.root, change))
            .collect()
    }

    fn verified(&self, mut splices: Vec<Splice>, intended: &[Value]) -> Option<String> {
        splices.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = self.source.to_owned();
        for (span, replacement) in splices.into_iter().rev() {
            text.get(span.clone())?;
            text.replace_range(span, &replacement);
        }
        let documents = Workflow::parse(&self.workflow.path, &text).ok()?;
        let found: Vec<_> = documents
            .iter()
            .map(|document| document.root.to_json())
            .collect();
        (found == intended).then_some(text)
    }
}

/// How long the expression is as the source spells it, with any escapes and folded lines.
fn written_length(source: &str, expression: &str) -> Option<usize> {
    let closers = expression::embedded(expression)
        .next()?
        .source
        .matches("}}")
        .count();
    let (at, closer) = source.match_indices("}}").nth(closers)?;
    Some(at + closer.len())
}

/// Whether the two are one place in the source, as an anchor and its aliases are.
fn is_same(one: &Node, other: &Node) -> bool {
    (one.line, one.last_line) == (other.line, other.last_line) && one.to_json() == other.to_json()
}

fn rebuild(node: &Node, change: &dyn Fn(&Node, &Value) -> Option<Value>) -> Value {
    let rebuilt = match &node.data {
        Data::Scalar { value, .. } => value.clone(),
        Data::List(items) => items.iter().map(|item| rebuild(item, change)).collect(),
        Data::Map(entries) => {
            let rebuilt = entries
                .iter()
                .map(|(key, entry)| (key.clone(), rebuild(entry, change)));
            rebuilt.collect()
        }
    };
    change(node, &rebuilt).unwrap_or(rebuilt)
}
