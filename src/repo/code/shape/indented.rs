//! Divides a file that has no grammar by its indentation. Each line is a statement.

use super::parts::{Body, BodyKind, Parts, Statement};
use crate::base::digest;
use crate::base::text::{self, Lines};

const COMMENTS: [&str; 7] = ["# ", "##", "//", "-- ", "<!--", "/*", "* "];
/// Each line is hashed into every body that it is in, so deeper ones would cost their square.
const DEEPEST_BODY: usize = 32;

/// A line, and those below it that are indented further.
struct Section {
    indent: usize,
    /// Its place among the file's bodies.
    body: usize,
    lines: Vec<String>,
}

pub fn divide(text: &str) -> Parts {
    let lines = Lines::new(text);
    let mut parts = Parts::default();
    let mut open = Vec::<Section>::new();
    for number in 1..=lines.count() {
        let line = lines.get(number);
        let written = line.trim();
        let span = lines.start(number)..lines.start(number) + line.len();
        if written.is_empty() {
            continue;
        }
        if written == "#" || COMMENTS.iter().any(|sign| written.starts_with(sign)) {
            let hash = digest::key(&[&text::without_layout(written)]);
            parts.add_comment(span, number, hash);
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        close(&mut open, indent, &mut parts);
        let hash = digest::key(&[&text::without_layout(without_comment(written))]);
        let outer = open.last().map(|section| section.body);
        if open.len() < DEEPEST_BODY {
            let outer_id = outer.map_or("", |outer| &parts.bodies[outer].id);
            let body = Body {
                name: None,
                id: digest::key(&[outer_id, &hash]),
                hash: String::new(),
                lines: number..=number,
                kind: BodyKind::Statement,
            };
            open.push(Section {
                indent,
                body: parts.bodies.len(),
                lines: Vec::new(),
            });
            parts.bodies.push(body);
        }
        let depth = open.len();
        for (level, section) in open.iter_mut().enumerate() {
            section.lines.push(format!("{} {hash}", depth - level));
            let body = &mut parts.bodies[section.body];
            body.lines = *body.lines.start()..=number;
        }
        parts.stretches.push((span, parts.statements.len()));
        parts.statements.push(Statement {
            line: number,
            hash,
            body: outer.unwrap_or(parts.bodies.len() - 1),
        });
    }
    close(&mut open, 0, &mut parts);
    parts
}

/// Ends each section that a line with this indent is not inside.
fn close(open: &mut Vec<Section>, indent: usize, parts: &mut Parts) {
    while let Some(section) = open.pop_if(|section| section.indent >= indent) {
        parts.bodies[section.body].hash = digest::key(&[&section.lines.join("\n")]);
    }
}

/// The sign of a comment is taken for one only outside quotes.
fn without_comment(line: &str) -> &str {
    let starts = [" # ", " // "].map(|sign| line.rfind(sign));
    let is_outside_quotes = |start: &usize| {
        ['"', '\'']
            .iter()
            .all(|quote| line[..*start].matches(*quote).count().is_multiple_of(2))
    };
    let start = starts.into_iter().flatten().filter(is_outside_quotes).min();
    start.map_or(line, |start| &line[..start])
}
