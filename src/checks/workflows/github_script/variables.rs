//! Variables, and the blocks that they belong to.

use tree_sitter::Node;

use super::Flow;
use crate::checks::workflows::value::{ANY, Value};
use crate::repo::code::syntax::parts;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// `let`, `const` and a parameter hide any outer variable until their block ends.
    Declared,
    /// It may be on one branch only, so the variable keeps what it had.
    Assigned,
    /// It is the same variable, which a test vouches for until the block ends.
    Tested,
}

/// What a variable is outside the open block.
pub struct Hidden<'f> {
    name: &'f str,
    value: Value,
    by: Binding,
}

impl<'f> Flow<'f> {
    pub(super) fn variable(&self, name: &str) -> Value {
        self.variables.get(name).cloned().unwrap_or_default()
    }

    /// The code that a name was declared as. Any other node stands for itself.
    pub(super) fn as_declared(&self, node: Node<'f>) -> Node<'f> {
        let declared = self.declared.get(self.text(node));
        declared.copied().unwrap_or(node)
    }

    pub(super) fn declare(&mut self, declarator: Node<'f>) {
        let name = declarator.child_by_field_name("name");
        if let Some((name, code)) = name.zip(declarator.child_by_field_name("value")) {
            self.declared.insert(self.text(name), code);
        }
        let value = self.field(declarator, "value");
        let binding = match declarator.parent().map(|parent| parent.kind()) {
            Some("lexical_declaration") => Binding::Declared,
            _ => Binding::Assigned,
        };
        self.bind(name, &value, binding);
    }

    /// Gives a value to a name, to a member, or to a pattern such as `{ issue: { body: text } }`.
    pub(super) fn bind(&mut self, target: Option<Node<'f>>, value: &Value, binding: Binding) {
        let mut open = Vec::from_iter(target.map(|target| (target, value.clone())));
        while let Some((target, value)) = open.pop() {
            let inner = |field, value| target.child_by_field_name(field).zip(Some(value));
            match target.kind() {
                "identifier" => self.set(self.text(target), value, binding),
                "shorthand_property_identifier_pattern" => {
                    let name = self.text(target);
                    self.set(name, self.member(&value, name), binding);
                }
                "pair_pattern" => {
                    let member = self.member(&value, self.key_in(target, "key"));
                    open.extend(inner("value", member));
                }
                "member_expression" | "subscript_expression" => {
                    let object = self.holding(self.accessed_key(target), value);
                    open.extend(inner("object", object));
                }
                "assignment_pattern" | "object_assignment_pattern" => {
                    let default = self.field(target, "right");
                    open.extend(inner("left", value.or(&default)));
                }
                "required_parameter" => {
                    let default = self.field(target, "value");
                    open.extend(inner("pattern", value.or(&default)));
                }
                kind => {
                    let part = match kind {
                        "array_pattern" => self.member(&value, ANY),
                        _ => value,
                    };
                    open.extend(parts(target).map(|target| (target, part.clone())));
                }
            }
        }
    }

    pub(super) fn set(&mut self, name: &'f str, mut value: Value, binding: Binding) {
        match self.variables.remove(name) {
            Some(earlier) if binding == Binding::Assigned => value = earlier.or(&value),
            Some(earlier) => self.hidden.push(Hidden {
                name,
                value: earlier,
                by: binding,
            }),
            None => {}
        }
        self.variables.insert(name, self.bounded(value));
    }

    /// `outer` is how many variables were hidden when the block began.
    pub(super) fn leave_block(&mut self, outer: usize) {
        for hidden in self.hidden.split_off(outer).into_iter().rev() {
            let value = match hidden.by {
                Binding::Tested => hidden.value.or(&self.variable(hidden.name)),
                _ => hidden.value,
            };
            self.variables.insert(hidden.name, value);
        }
    }
}
