//! The tokens of a file, without those that a formatter adds or takes away.

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::Node;

use crate::base::text;

/// A parent whose kind has one of these words gives a name to a variable or a function.
const BINDERS: [&str; 8] = [
    "assignment",
    "declarat",
    "definition",
    "parameter",
    "function",
    "method",
    "for_",
    "let_",
];
/// Parentheses directly inside a node whose kind has one of these words change nothing.
const ENCLOSERS: [&str; 6] = [
    "statement",
    "assignment",
    "declarator",
    "argument",
    "pair",
    "clause",
];

pub struct Token<'t> {
    pub span: Range<usize>,
    pub text: Cow<'t, str>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It introduces a name.
    Binding,
    /// It uses a name that may have been introduced.
    Name,
    Comment,
    Other,
}

pub fn of<'t>(root: Node, text: &'t str) -> Vec<Token<'t>> {
    let mut tokens = Vec::new();
    let mut cursor = root.walk();
    let mut above = Vec::<Node>::new();
    let mut done = 0;
    loop {
        let node = cursor.node();
        let is_comment = is_comment(node, &above, text);
        let is_whole = is_comment || node.kind() == "string_content";
        if !is_whole && cursor.goto_first_child() {
            above.push(node);
            continue;
        }
        // Some grammars give no node to a part of a literal.
        tokens.extend(token(text, done..node.start_byte(), Role::Other, false));
        done = done.max(node.end_byte());
        if is_comment {
            tokens.extend(token(text, node.byte_range(), Role::Comment, false));
        } else if !is_idle_parenthesis(node, &above) {
            let role = role_of(node, cursor.field_name(), &above);
            let is_literal = node.kind().ends_with("content")
                || node.kind().ends_with("fragment")
                || is_telling_mark(node, &above);
            tokens.extend(token(text, node.byte_range(), role, is_literal));
        }
        while !cursor.goto_next_sibling() {
            if above.pop().is_none() || !cursor.goto_parent() {
                return tokens;
            }
        }
    }
}

fn token(text: &str, span: Range<usize>, role: Role, is_literal: bool) -> Option<Token<'_>> {
    let written = text.get(span.clone())?;
    let bare = written.trim().trim_matches(['"', '\'']);
    let text = if is_literal {
        Cow::Borrowed(written)
    } else if matches!(bare, "" | "," | ";") {
        return None;
    } else if bare.contains(char::is_whitespace) {
        Cow::Owned(text::squeeze(bare))
    } else {
        Cow::Borrowed(bare)
    };
    Some(Token { span, text, role })
}

fn is_comment(node: Node, above: &[Node], text: &str) -> bool {
    let stands_alone = above
        .last()
        .is_some_and(|parent| matches!(parent.kind(), "expression_statement" | "block" | "module"));
    let is_docstring = stands_alone
        && node.kind() == "string"
        && text
            .get(node.byte_range())
            .is_some_and(|written| written.starts_with("\"\"\"") || written.starts_with("'''"));
    is_docstring || node.kind().contains("comment") || node.kind() == "line_continuation"
}

/// Without its comma `(a,)` is no tuple, and without its semicolon `if (a);` guards what follows.
fn is_telling_mark(node: Node, above: &[Node]) -> bool {
    let [.., outer, parent] = above else {
        return false;
    };
    match node.kind() {
        "," => parent.kind() == "tuple" && parent.named_child_count() == 1,
        ";" => {
            parent.child_count() == 1
                && matches!(
                    outer.kind(),
                    "if_statement" | "while_statement" | "for_statement"
                )
        }
        _ => false,
    }
}

fn is_idle_parenthesis(node: Node, above: &[Node]) -> bool {
    let [.., outer, parent] = above else {
        return false;
    };
    let is_idle = match parent.kind() {
        "parenthesized_expression" => ENCLOSERS.iter().any(|word| outer.kind().contains(word)),
        "formal_parameters" => outer.kind() == "arrow_function",
        _ => false,
    };
    is_idle && matches!(node.kind(), "(" | ")")
}

fn role_of(node: Node, field: Option<&str>, above: &[Node]) -> Role {
    let parent = above.last().map_or("", Node::kind);
    // PHP wraps each variable, and a use on the right of `=` must not pass for a binding.
    if parent == "variable_name" && node.is_named() {
        let mut outwards = above.iter().rev();
        let binds = outwards
            .next()
            .zip(outwards.next())
            .is_some_and(|(variable, owner)| {
                owner.kind().contains("parameter")
                    || (owner.kind() == "assignment_expression"
                        && owner.start_byte() == variable.start_byte())
            });
        return if binds { Role::Binding } else { Role::Name };
    }
    if !node.kind().contains("identifier") && node.kind() != "name" {
        return Role::Other;
    }
    let is_in_call = parent.contains("invocation") || parent.contains("call");
    let binds = match field {
        Some("name" | "left" | "pattern" | "parameter" | "declarator") => {
            !is_in_call && BINDERS.iter().any(|word| parent.contains(word))
        }
        Some(_) => false,
        None => parent.ends_with("parameters") || parent == "typed_parameter",
    };
    let is_member = matches!(field, Some("attribute" | "field" | "method" | "name"));
    if binds {
        Role::Binding
    } else if node.kind() == "identifier" && !is_member {
        Role::Name
    } else {
        Role::Other
    }
}
