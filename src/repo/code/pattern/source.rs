//! A file that is parsed once, for any number of patterns.

use std::cell::OnceCell;
use std::ops::Range;

use ast_grep_config::RuleCore;
use ast_grep_core::matcher::MatcherExt;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{AstGrep, Matcher};
use tree_sitter::Tree;

use super::damage::{self, Stretch};
use super::dialect::Dialect;
use crate::repo::code::language::Language;
use crate::repo::code::syntax;

/// ast-grep compares two pieces of code by recursion, which deeper nesting could overflow.
const DEEPEST: usize = 2000;

pub struct Source {
    document: AstGrep<StrDoc<Dialect>>,
    /// The kind of each node, in the order of a walk. It spares each pattern a walk of its own.
    kinds: Vec<u16>,
    damage: OnceCell<Vec<Stretch>>,
}

impl Source {
    /// Returns `None` if the text is nested too deeply, or takes far too long to parse.
    pub fn parse(language: &'static Language, text: &str) -> Option<Self> {
        let tree = syntax::parse(&language.grammar, text)?;
        Some(Self {
            kinds: kinds_in(&tree)?,
            document: AstGrep::doc(StrDoc {
                src: text.to_owned(),
                lang: Dialect(language),
                tree,
            }),
            damage: OnceCell::new(),
        })
    }

    pub(super) fn is_sound(&self) -> bool {
        !self.root().has_error()
    }

    pub(super) fn damage(&self) -> &[Stretch] {
        self.damage
            .get_or_init(|| damage::in_tree(self.root(), self.document.source()))
    }

    pub(super) fn find<'s>(&'s self, rule: &'s RuleCore) -> impl Iterator<Item = Range<usize>> {
        let wanted = rule.potential_kinds();
        let is_wanted =
            move |kind: u16| wanted.as_ref().is_none_or(|set| set.contains(kind.into()));
        let mut cursor = self.root().walk();
        let kinds = self.kinds.iter().enumerate();
        kinds
            .filter(move |(_, kind)| is_wanted(**kind))
            .filter_map(move |(index, _)| {
                cursor.goto_descendant(index);
                let node = cursor.node();
                rule.match_node(self.document.adopt(node))?;
                Some(node.byte_range())
            })
    }

    fn root(&self) -> tree_sitter::Node<'_> {
        self.document.root().get_inner_node()
    }
}

fn kinds_in(tree: &Tree) -> Option<Vec<u16>> {
    let mut kinds = Vec::with_capacity(tree.root_node().descendant_count());
    let mut cursor = tree.walk();
    let mut depth = 0;
    while depth <= DEEPEST {
        kinds.push(cursor.node().kind_id());
        if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(kinds);
            }
            depth -= 1;
        }
    }
    None
}
