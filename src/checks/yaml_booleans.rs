//! YAML 1.2 reads a bare `yes` as text. Kubernetes, Ansible and PyYAML read it as true.

use super::content::Parsed;
use super::outcome::Outcome;
use crate::base::text::Lines;
use crate::repo::document::{Data, Node};
use crate::run::Obstacle;

pub const CODE: &str = "yaml-boolean";
const LONGEST_LINE: usize = 10_000;

/// Records a doubt if a query on booleans would find more in the file as those programs read it.
pub fn doubt(
    query: &str,
    file: &Parsed,
    examine: impl Fn(&Parsed, &mut Outcome),
    outcome: &mut Outcome,
) {
    let always_quotes = [".json", ".toml"]
        .iter()
        .any(|end| file.path.ends_with(end));
    if always_quotes || !is_about_booleans(query) {
        return;
    }
    let Some(first) = words_in(file).next() else {
        return;
    };
    let mut older = Parsed {
        path: file.path,
        lines: Lines::new(file.lines.span(1, file.lines.count())),
        documents: file.documents.clone(),
    };
    for document in &mut older.documents {
        read_as_booleans(document, &file.lines);
    }
    let mut other = Outcome::default();
    examine(&older, &mut other);
    let Some(line) = other.first_line_beyond(outcome) else {
        return;
    };
    let is_asked_about = |word: &&Node| {
        let key = file
            .lines
            .get(word.line)
            .split(':')
            .next()
            .unwrap_or_default();
        word.line >= line && query.contains(key.trim_start_matches([' ', '-']))
    };
    let word = words_in(file).find(is_asked_about).unwrap_or(first);
    let path = file.path;
    let cause = format!(
        "{path}:{} has `{}`, which many programs read as true or false, and a query as text",
        word.line,
        word.text().unwrap_or_default()
    );
    let hint = "write `true` or `false` there, or quote it if it is text";
    outcome.doubts.push(Obstacle::new(CODE, path, cause, hint));
}

pub fn is_about_booleans(query: &str) -> bool {
    query.contains("true") || query.contains("false")
}

fn words_in<'p>(file: &'p Parsed) -> impl Iterator<Item = &'p Node> {
    let nodes = file.documents.iter().flat_map(Node::walk);
    nodes.filter(|node| boolean(node, &file.lines).is_some())
}

fn read_as_booleans(node: &mut Node, lines: &Lines) {
    let boolean = boolean(node, lines);
    match &mut node.data {
        Data::Scalar { value, .. } => {
            if let Some(boolean) = boolean {
                *value = boolean.into();
            }
        }
        Data::List(items) => {
            for item in items {
                read_as_booleans(item, lines);
            }
        }
        Data::Map(entries) => {
            for value in entries.values_mut() {
                read_as_booleans(value, lines);
            }
        }
    }
}

/// What YAML 1.1 makes of a word that is not in quotes.
fn boolean(node: &Node, lines: &Lines) -> Option<bool> {
    let word = node.text()?;
    let boolean = match word {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true,
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false,
        _ => return None,
    };
    let source = lines.get(node.line);
    // Searching a very long line for each of its words would cost its square.
    if source.len() > LONGEST_LINE {
        return Some(boolean);
    }
    let is_bare = |(at, _): (usize, &str)| {
        let is_joined = |letter: char| letter.is_alphanumeric() || "'\"_-".contains(letter);
        !source[..at].ends_with(is_joined) && !source[at + word.len()..].starts_with(is_joined)
    };
    source.match_indices(word).any(is_bare).then_some(boolean)
}
