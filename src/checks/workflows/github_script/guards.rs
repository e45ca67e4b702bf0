//! Tests that vouch for a variable. Its text then only warns, as all that may have been cleaned does.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Flow;
use super::calls::Call;
use super::variables::Binding;
use crate::base::text::pattern;
use crate::checks::workflows::value::{Danger, Value};
use crate::repo::code::syntax::parts;

/// A variable that no script can name. It is a fork until a test has ruled that out.
pub const ORIGIN: &str = "the origin";
const DEEPEST_CONDITION: usize = 32;

impl<'f> Flow<'f> {
    /// An `if`, or `?:`.
    pub(super) fn choice(&mut self, node: Node<'f>) -> Value {
        let Some(condition) = node.child_by_field_name("condition") else {
            return self.any_child(node);
        };
        self.value(condition);
        let mut value = Value::default();
        for (branch, outcome) in [("consequence", true), ("alternative", false)] {
            let outer = self.hidden.len();
            self.assume(condition, outcome);
            value = value.or(&self.field(node, branch));
            self.leave_block(outer);
        }
        if self.guards_the_rest(node) {
            self.assume(condition, false);
        }
        value
    }

    /// Whether the rest of the block runs only when the condition is false.
    fn guards_the_rest(&self, choice: Node) -> bool {
        static LEAVES: LazyLock<Regex> =
            pattern!(r"^(?:throw|return|continue|break|process\.exit)\b");
        let block = choice.parent().map(|parent| parent.kind());
        let last = choice
            .child_by_field_name("consequence")
            .and_then(|branch| match branch.kind() {
                "statement_block" => parts(branch).last(),
                _ => Some(branch),
            });
        matches!(block, Some("program" | "statement_block"))
            && last.is_some_and(|last| LEAVES.is_match(self.text(last)))
    }

    fn assume(&mut self, condition: Node<'f>, outcome: bool) {
        for name in self.tested(condition, outcome, 0) {
            let value = match name {
                ORIGIN => Value::default(),
                _ => self.perhaps_cleaned(&self.variable(name)),
            };
            self.set(name, value, Binding::Tested);
        }
    }

    /// Where forks are refused, a pull request's branch is the work of a writer.
    pub(super) fn given_its_origin(&self, value: Value) -> Value {
        if self.variable(ORIGIN).is_fork {
            return value;
        }
        let text = self.scope.flatten(&value, true);
        if !text.is_fork {
            return value;
        }
        let danger = match text.source.as_ref().map(|source| source.danger) {
            Some(Danger::Line) => Danger::Writer,
            _ => Danger::Text,
        };
        Value {
            is_fork: false,
            ..text.at_most(danger)
        }
    }

    /// Whether a call such as `filter` is given a function that vouches for each item.
    pub(super) fn admits_only_tested(&self, call: &Call<'f>) -> bool {
        let function = call.arguments.first().map(|it| self.as_declared(*it));
        let body = function.and_then(|function| function.child_by_field_name("body"));
        body.is_some_and(|body| !self.tested(body, true, 0).is_empty())
    }

    /// The variables that are vouched for when the condition has this outcome.
    fn tested(&self, condition: Node<'f>, outcome: bool, depth: usize) -> Vec<&'f str> {
        if depth == DEEPEST_CONDITION {
            return Vec::new();
        }
        let inner = |node, outcome| self.tested(node, outcome, depth + 1);
        let operands = Vec::from_iter(parts(condition));
        let subject = match (condition.kind(), self.operator(condition), &operands[..]) {
            ("parenthesized_expression", _, [only]) => return inner(*only, outcome),
            ("unary_expression", "!", [only]) => return inner(*only, !outcome),
            (_, operator @ ("&&" | "||"), [left, right]) => {
                let (mut left, right) = (inner(*left, outcome), inner(*right, outcome));
                if (operator == "&&") == outcome {
                    left.extend(right);
                } else {
                    left.retain(|name| right.contains(name));
                }
                return left;
            }
            (_, operator @ ("===" | "==" | "!==" | "!="), [left, right]) => {
                let is_equal = operator.starts_with('=') == outcome;
                let names_the_origin = |side: &&Node| {
                    self.text(**side)
                        .replace('?', "")
                        .ends_with("head.repo.full_name")
                };
                if is_equal && [left, right].iter().any(names_the_origin) {
                    return vec![ORIGIN];
                }
                (is_equal && right.kind() == "string").then_some(*left)
            }
            ("call_expression", ..) if outcome => self.subject_of_test(condition),
            _ => None,
        };
        let variable = subject.filter(|subject| subject.kind() == "identifier");
        Vec::from_iter(variable.map(|variable| self.text(variable)))
    }

    fn subject_of_test(&self, call: Node<'f>) -> Option<Node<'f>> {
        let call = self.parts_of(call)?;
        let (object, argument) = (call.object?, *call.arguments.first()?);
        let is_list = matches!(self.as_declared(object).kind(), "array" | "new_expression");
        match call.name {
            "test" if self.is_strict(object) => Some(argument),
            "match" if self.is_strict(argument) => Some(object),
            "includes" | "has" if is_list => Some(argument),
            _ => None,
        }
    }

    /// Whether this is a pattern for a whole text, with no wildcard.
    fn is_strict(&self, pattern: Node<'f>) -> bool {
        static STRICT: LazyLock<Regex> = pattern!(
            r"(?x) ^/\^ (?: \\[dw./+-] | \[ (?: \\[dw./+-] | [\w./+@:-] )+ \] | [\w()?:*+{},|@\x23-] )* \$/ [giu]* $"
        );
        STRICT.is_match(self.text(self.as_declared(pattern)))
    }
}
