//! A walk over a syntax tree that no depth of nesting can overflow.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

/// Each scope is spelt out in the identity of all that it holds, so deeper nesting would cost its
/// square.
pub const MOST_SCOPES: usize = 64;

#[derive(Clone, Copy)]
pub struct Grammar {
    pub language: fn() -> Language,
    /// Whether a node is documentation or an attribute of what follows it.
    pub leads: fn(Node, &str) -> bool,
    /// Whether a blank line parts such a node from what follows.
    pub leads_only_if_adjacent: bool,
}

#[derive(Clone, Copy)]
pub struct Place<'t> {
    pub node: Node<'t>,
    /// Where it starts, with what leads it.
    pub start: usize,
}

/// The run of documentation and attributes before a node.
#[derive(Clone, Copy)]
struct Lead {
    start: usize,
    last_row: usize,
}

/// Why a walk may have missed something.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Gap {
    Syntax { line: usize },
    Nesting { line: usize },
    Branches,
}

/// Returns `None` if the text would take far longer to parse than honest code of its size.
pub fn parse(grammar: &Grammar, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(grammar.language)()).ok()?;
    // The parser reports after every hundred steps, and code takes a few steps for each token.
    let mut reports_left = 1000 + text.len() / 4;
    let mut on_report = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut on_report);
    let mut rest = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut rest, None, Some(options))
}

/// Calls `visit` for each named node, with the path from the root to it and the scopes around it.
/// `visit` returns the scope that the node opens, if any.
pub fn walk<S>(
    grammar: &Grammar,
    text: &str,
    mut visit: impl FnMut(&[Place], &[S]) -> Option<S>,
) -> Option<Gap> {
    let Some(tree) = parse(grammar, text) else {
        return Some(Gap::Syntax { line: 1 });
    };
    let mut cursor = tree.walk();
    let mut gap = None;
    let mut path = Vec::<Place>::new();
    let mut scopes = Vec::new();
    let mut scope_depths = Vec::new();
    let mut lead: Option<Lead> = None;
    loop {
        let node = cursor.node();
        let row = node.start_position().row;
        let own_lead =
            lead.filter(|lead| !grammar.leads_only_if_adjacent || row <= lead.last_row + 1);
        path.push(Place {
            node,
            start: own_lead.map_or(node.start_byte(), |lead| lead.start),
        });
        if node.is_error() || node.is_missing() {
            gap.get_or_insert(Gap::Syntax { line: row + 1 });
        }
        if node.is_named() && scopes.len() == MOST_SCOPES {
            gap.get_or_insert(Gap::Nesting { line: row + 1 });
        } else if node.is_named()
            && let Some(scope) = visit(&path, &scopes)
        {
            scopes.push(scope);
            scope_depths.push(path.len());
        }
        lead = None;
        if cursor.goto_first_child() {
            continue;
        }
        while let Some(Place { node, start }) = path.pop() {
            if scope_depths.pop_if(|depth| *depth > path.len()).is_some() {
                scopes.pop();
            }
            if cursor.goto_next_sibling() {
                let carries_on = start < node.start_byte() && is_trivia(node);
                lead = (carries_on || (grammar.leads)(node, text)).then(|| Lead {
                    start,
                    last_row: node.end_position().row,
                });
                break;
            }
            if !cursor.goto_parent() {
                return gap.or(tree
                    .root_node()
                    .has_error()
                    .then_some(Gap::Syntax { line: 1 }));
            }
        }
    }
}

/// A comment, or a line for the C# preprocessor.
fn is_trivia(node: Node) -> bool {
    (node.is_extra() && !node.is_error())
        || node.kind() == "#"
        || node.kind().starts_with("preproc_")
}

pub fn source<'x>(node: Node, text: &'x str) -> &'x str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The text of a node's field, unless the parser only supposed it.
pub fn field<'x>(node: Node, name: &str, text: &'x str) -> Option<&'x str> {
    Some(source(node.child_by_field_name(name)?, text)).filter(|text| !text.is_empty())
}

/// A node's children, without trivia.
pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk())
        .filter(|child| !is_trivia(*child))
        .collect()
}

/// The children that are not punctuation.
pub fn parts(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    children(node).into_iter().filter(Node::is_named)
}

#[cfg(feature = "review")]
pub fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    children(node)
        .into_iter()
        .find(|child| child.kind() == kind)
}

/// The tokens of a node that start before `end`, without trivia, decorators and attributes. A
/// literal is one token.
pub fn tokens<'x>(node: Node, end: usize, text: &'x str) -> Vec<&'x str> {
    let mut tokens = Vec::new();
    let mut open = vec![node];
    while let Some(node) = open.pop().filter(|node| node.start_byte() < end) {
        match node.kind() {
            "decorator" | "attribute_list" => {}
            kind if node.child_count() == 0
                || kind.ends_with("string")
                || kind.ends_with("_literal") =>
            {
                tokens.push(source(node, text));
            }
            _ => open.extend(children(node).into_iter().rev()),
        }
    }
    tokens
}

/// A node's text, with a space only between two words.
pub fn compact(node: Node, text: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    tokens(node, node.end_byte(), text)
        .into_iter()
        .fold(String::new(), |joined, token| {
            let space = if joined.ends_with(is_word) && token.starts_with(is_word) {
                " "
            } else {
                ""
            };
            joined + space + token
        })
}
