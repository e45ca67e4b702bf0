//! The parts of a file that a syntax error may have caused to be misread.
//!
//! Grammars trip on some valid code. The parser recovers, and the statements around the error keep
//! their true shape, so only the statement that holds it is in doubt.

use std::collections::HashSet;
use std::ops::Range;

use ast_grep_core::tree_sitter::TsPre;
use tree_sitter::Node;

use crate::base::text::Lines;
use crate::repo::code::syntax;

/// How far the rest of an error's line counts. A minified file is one line.
const FARTHEST_IN_LINE: usize = 200;

/// The kinds of node whose children each stand by themselves end in one of these.
const LISTS: [&str; 13] = [
    "block",
    "body",
    "body_statement",
    "compound_statement",
    "declaration_list",
    "statement_list",
    "do_group",
    "switch_case",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
    "then",
];
/// The kinds of node that are whole even in the midst of an error end in one of these.
const STATEMENTS: [&str; 5] = ["statement", "declaration", "definition", "item", "method"];

pub struct Stretch {
    pub line: usize,
    pub text: String,
}

pub fn in_tree(root: Node, text: &str) -> Vec<Stretch> {
    if !root.has_error() {
        return Vec::new();
    }
    let lines = Lines::new(text);
    let mut stretches = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if !node.has_error() {
            continue;
        }
        if !node.is_error() && (node == root || ends_in(node, &LISTS)) {
            pending.extend(children(node).rev());
            continue;
        }
        let (stretch, inner) = broken_statement(node, text, &lines);
        stretches.push(stretch);
        pending.extend(inner.into_iter().rev());
    }
    stretches.extend(long_strings(root, text));
    stretches
}

/// The statement's text, less the comments, blocks and statements in it, which are returned too.
fn broken_statement<'t>(
    statement: Node<'t>,
    text: &str,
    lines: &Lines,
) -> (Stretch, Vec<Node<'t>>) {
    let mut spans = Vec::new();
    let mut inner = Vec::new();
    let mut start = statement.start_byte();
    // Each node, and whether its parent is an error.
    let mut pending = vec![(statement, false)];
    while let Some((node, is_in_error)) = pending.pop() {
        if is_comment(node) || ends_in(node, &LISTS) || (is_in_error && ends_in(node, &STATEMENTS))
        {
            spans.push(start..node.start_byte());
            start = node.end_byte();
            inner.push(node);
            continue;
        }
        if node.is_error() || node.is_missing() {
            // An error may cut one expression into statements that each look whole.
            spans.push(around(node.start_byte(), text, lines));
            spans.push(around(node.end_byte(), text, lines));
        }
        pending.extend(children(node).rev().map(|child| (child, node.is_error())));
    }
    spans.push(start..statement.end_byte());
    let pieces: Vec<_> = spans
        .into_iter()
        .filter_map(|span| text.get(span))
        .collect();
    let stretch = Stretch {
        line: first_error(statement).start_position().row + 1,
        text: pieces.join("\n"),
    };
    (stretch, inner)
}

fn children(node: Node) -> std::vec::IntoIter<Node> {
    let children: Vec<_> = node.children(&mut node.walk()).collect();
    children.into_iter()
}

/// A quote that is lost or misread turns the code after it into a string of many lines, which
/// ends at an error.
fn long_strings(root: Node, text: &str) -> Vec<Stretch> {
    let is_broken = |node: &Node| node.is_error() || node.is_missing();
    let errors = TsPre::new(&root).filter(is_broken);
    let rows: HashSet<_> = errors
        .flat_map(|node| [node.start_position().row, node.end_position().row])
        .collect();
    let mut stretches = Vec::new();
    let mut end = 0;
    for node in TsPre::new(&root) {
        let is_string = node.kind().contains("string") || node.kind().starts_with("heredoc");
        let last_row = node.end_position().row;
        let is_long = node.start_position().row < last_row;
        if is_string && is_long && node.end_byte() > end && rows.contains(&last_row) {
            end = node.end_byte();
            stretches.push(Stretch {
                line: last_row + 1,
                text: syntax::source(node, text).to_owned(),
            });
        }
    }
    stretches
}

fn first_error(mut node: Node) -> Node {
    loop {
        let broken = node.children(&mut node.walk()).find(Node::has_error);
        match broken {
            Some(child) => node = child,
            None => return node,
        }
    }
}

fn around(offset: usize, text: &str, lines: &Lines) -> Range<usize> {
    let number = lines.number_at(offset);
    let start = lines
        .start(number)
        .max(offset.saturating_sub(FARTHEST_IN_LINE));
    let end = lines.start(number + 1).min(offset + FARTHEST_IN_LINE);
    text.floor_char_boundary(start)..text.floor_char_boundary(end)
}

fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment") && !node.has_error()
}

fn ends_in(node: Node, endings: &[&str]) -> bool {
    node.is_named() && endings.iter().any(|ending| node.kind().ends_with(ending))
}
