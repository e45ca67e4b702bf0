//! Divides a file by its grammar.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::parts::{Body, BodyKind, Parts, Statement};
use super::tokens::{self, Role, Token};
use crate::base::digest;
use crate::base::text::{self, Lines};
use crate::repo::code::language::{Declaration, Language};
use crate::repo::code::map::last_part_of;
use crate::repo::code::syntax::{self, Place};

/// The kinds of node whose children are statements end in one of these.
const BLOCKS: [&str; 11] = [
    "block",
    "body",
    "body_statement",
    "compound_statement",
    "declaration_list",
    "statement_list",
    "_case",
    "case_statement",
    "switch_section",
    "statement_group",
    "then",
];
/// A literal of one of these kinds is a table, whose rows count as statements, once it is long.
const LITERALS: [&str; 9] = [
    "object",
    "dictionary",
    "hash",
    "array",
    "list",
    "literal_value",
    "initializer_list",
    "array_creation_expression",
    "jsx_element",
];
const TOKENS_OF_A_TABLE: usize = 24;
/// Each body is hashed with all that is inside it, so deeper ones would cost their square.
const DEEPEST_BODY: usize = 32;

/// A statement, while the file is walked.
struct Found {
    span: Range<usize>,
    parent: Option<usize>,
    depth: usize,
    defines: Defines,
    /// The qualified name of what it declares.
    name: Option<String>,
    /// The qualified name of what it is declared in.
    scope: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Defines {
    Nothing,
    /// A function with a name, or an entry point.
    Function,
    /// A class or the like, whose members stand by themselves.
    Type,
}

struct Walker<'w> {
    language: &'w Language,
    text: &'w str,
    tokens: Vec<Token<'w>>,
    found: Vec<Found>,
    /// The statements that the walk is in, from the outermost.
    open: Vec<usize>,
    /// A decorator has made the next function an entry point.
    is_decorated: bool,
}

/// Returns `None` if the parser gave up.
pub fn divide(language: &Language, text: &str) -> Option<Parts> {
    let mut walker = Walker {
        language,
        text,
        tokens: Vec::new(),
        found: Vec::new(),
        open: Vec::new(),
        is_decorated: false,
    };
    syntax::walk(&language.grammar, text, |path, scopes| {
        walker.visit(path, scopes)
    });
    (!walker.found.is_empty()).then(|| walker.finish())
}

impl Walker<'_> {
    /// Returns the scope that the node opens, if any.
    fn visit(&mut self, path: &[Place], scopes: &[String]) -> Option<String> {
        let [.., parent, place] = path else {
            self.tokens = tokens::of(path.first()?.node, self.text);
            return None;
        };
        let node = place.node;
        let leads = self.language.grammar.leads;
        self.open
            .retain(|open| node.start_byte() < self.found[*open].span.end);
        let is_listed = path.len() == 2 || self.holds_statements(parent.node);
        if is_listed && !node.is_extra() && !leads(node, self.text) {
            self.found.push(Found {
                span: place.start..node.end_byte(),
                parent: self.open.last().copied(),
                depth: self.open.len(),
                defines: Defines::Nothing,
                name: None,
                scope: scopes.last().cloned().unwrap_or_default(),
            });
            self.open.push(self.found.len() - 1);
        }
        if (self.language.entry_point)(path, self.text).is_some() {
            let mut nearest = path.iter().rev().take(3);
            if nearest.any(|place| leads(place.node, self.text)) {
                self.is_decorated = true;
            } else {
                self.define(Defines::Function, None);
            }
        }
        let declaration = (self.language.declaration)(path, self.text)?;
        self.declare(node, &declaration, scopes)
    }

    fn declare(
        &mut self,
        node: Node,
        declaration: &Declaration,
        scopes: &[String],
    ) -> Option<String> {
        let qualified = self.language.qualified(scopes, declaration.name());
        let outer = &self.open[..self.open.len().saturating_sub(1)];
        let is_local = outer
            .iter()
            .any(|open| self.found[*open].defines == Defines::Function);
        let defines = match declaration {
            Declaration::Function(_) => Defines::Function,
            Declaration::Type(_) | Declaration::Block(_) => Defines::Type,
            Declaration::Item(_) => Defines::Nothing,
        };
        let is_entry_point = defines == Defines::Function && std::mem::take(&mut self.is_decorated);
        // A module may be one function that defines all the others. A callback is no definition.
        let statement = self.open.last().map(|open| &self.found[*open]);
        let stands_alone = defines == Defines::Function
            && statement.is_some_and(|it| it.span.end <= node.end_byte() + 1);
        if is_entry_point || stands_alone || !is_local {
            self.define(defines, Some(qualified.clone()));
        }
        (defines != Defines::Nothing).then_some(qualified)
    }

    /// The first thing that a statement declares gives it its name.
    fn define(&mut self, defines: Defines, name: Option<String>) {
        let Some(innermost) = self.open.last() else {
            return;
        };
        let found = &mut self.found[*innermost];
        if found.defines == Defines::Nothing && found.depth < DEEPEST_BODY {
            found.defines = defines;
        }
        found.name = found.name.take().or(name);
    }

    fn holds_statements(&self, node: Node) -> bool {
        let kind = node.kind();
        BLOCKS.iter().any(|ending| kind.ends_with(ending))
            || (LITERALS.contains(&kind)
                && self
                    .code_in(&node.byte_range())
                    .nth(TOKENS_OF_A_TABLE)
                    .is_some())
    }

    /// The tokens of the code in a span, with their places.
    fn code_in(&self, span: &Range<usize>) -> impl Iterator<Item = (usize, &Token<'_>)> {
        let place_of = |at: usize| self.tokens.partition_point(|token| token.span.start < at);
        (place_of(span.start)..place_of(span.end))
            .map(|place| (place, &self.tokens[place]))
            .filter(|(_, token)| token.role != Role::Comment)
    }

    /// The innermost statement of each token. A stray token goes with the statement before it.
    fn owners(&self) -> Vec<usize> {
        let mut owners = Vec::with_capacity(self.tokens.len());
        let mut next = 0;
        let mut current = 0;
        for token in &self.tokens {
            let at = token.span.start;
            while self.found.get(next).is_some_and(|it| it.span.start <= at) {
                current = next;
                next += 1;
            }
            while at >= self.found[current].span.end
                && let Some(parent) = self.found[current].parent
            {
                current = parent;
            }
            owners.push(current);
        }
        owners
    }

    fn finish(self) -> Parts {
        let lines = Lines::new(self.text);
        let owners = self.owners();
        let mut words = vec![Vec::new(); self.found.len()];
        for (place, token) in self.code_in(&(0..self.text.len())) {
            words[owners[place]].push(token.text.as_ref());
        }
        let mut parts = Parts::default();
        for (found, words) in self.found.iter().zip(&words) {
            let outer = found.parent.filter(|parent| {
                self.found[*parent].defines != Defines::Type && found.defines == Defines::Nothing
            });
            let first = self.code_in(&found.span).next();
            let start = first.map_or(found.span.start, |(_, token)| token.span.start);
            let hash = digest::key(words);
            let body = match outer {
                Some(parent) => parts.statements[parent].body,
                None => {
                    let kind = match found.defines {
                        Defines::Function => BodyKind::Function,
                        Defines::Type => BodyKind::Type(hash.clone()),
                        Defines::Nothing if found.parent.is_some() => BodyKind::Field,
                        Defines::Nothing => BodyKind::Statement,
                    };
                    parts
                        .bodies
                        .push(self.body(found, kind, start, &owners, &lines));
                    parts.bodies.len() - 1
                }
            };
            parts.statements.push(Statement {
                line: lines.number_at(start),
                hash,
                body,
            });
        }
        for (token, owner) in self.tokens.iter().zip(owners) {
            if token.role == Role::Comment {
                let line = lines.number_at(token.span.start);
                parts.add_comment(token.span.clone(), line, digest::key(&[&token.text]));
            } else {
                parts.stretches.push((token.span.clone(), owner));
            }
        }
        parts
    }

    fn body(
        &self,
        found: &Found,
        kind: BodyKind,
        start: usize,
        owners: &[usize],
        lines: &Lines,
    ) -> Body {
        // A handler without a name is known by its method and its route.
        let written = self.text.get(start..found.span.end).unwrap_or_default();
        let beginning = written.split([',', '{']).next().unwrap_or_default();
        let id = match &found.name {
            Some(name) => digest::key(&[name]),
            None => digest::key(&[&found.scope, &text::without_layout(beginning)]),
        };
        let last = found.span.end.saturating_sub(1);
        Body {
            name: found.name.as_deref().map(last_part_of).map(str::to_owned),
            id,
            hash: self.hash_of_body(found, owners),
            lines: lines.number_at(start)..=lines.number_at(last),
            kind,
        }
    }

    /// A function's own names are numbered in the order of their use, so renaming changes nothing.
    fn hash_of_body(&self, found: &Found, owners: &[usize]) -> String {
        let mut bound = HashSet::new();
        if found.defines == Defines::Function {
            let tokens = self.code_in(&found.span).map(|(_, token)| token);
            let bindings = tokens.filter(|token| token.role == Role::Binding);
            bound.extend(bindings.map(|token| token.text.as_ref()));
        }
        let mut numbers = HashMap::new();
        let mut spelt = String::new();
        for (place, token) in self.code_in(&found.span) {
            // The depth tells where a block ends in a language that has no braces.
            let depth = self.found[owners[place]].depth.saturating_sub(found.depth);
            spelt += &format!("\0{depth} ");
            if token.role != Role::Other && bound.contains(token.text.as_ref()) {
                let next = numbers.len();
                spelt += &format!("#{}", numbers.entry(token.text.as_ref()).or_insert(next));
            } else {
                spelt += &token.text;
            }
        }
        digest::key(&[&spelt])
    }
}
