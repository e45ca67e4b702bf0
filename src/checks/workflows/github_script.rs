//! Follows values through a script for github-script, from the event into what the script sets.

use std::collections::HashMap;
use std::mem::{replace, take};

use tree_sitter::Node;

use super::expression;
use super::scope::Scope;
use super::value::{ANY, Danger, Value};
use crate::repo::code::languages::typescript::TYPESCRIPT;
use crate::repo::code::syntax::{self, children};

/// Each statement can multiply the parts of the event that a variable may be.
const MOST_PATHS: usize = 64;
const LONGEST_PATH: usize = 200;
const MOST_FIELDS: usize = 256;
const DEEPEST: usize = 250;

/// What a script for github-script sets.
#[derive(Default)]
pub struct ScriptResults {
    pub outputs: Value,
    pub exported: Value,
}

struct Flow<'f> {
    script: &'f str,
    scope: &'f Scope,
    variables: HashMap<&'f str, Value>,
    /// The values that declarations in the open blocks hide.
    hidden: Vec<(&'f str, Value)>,
    results: ScriptResults,
    depth: usize,
    is_in_function: bool,
}

#[derive(Clone, Copy)]
enum Binding {
    /// `let` and `const` hide any outer variable until their block ends.
    Declared,
    /// It may be on one branch only, so the variable keeps what it had.
    Assigned,
}

/// Follows values in the order in which they are written, into `setOutput`, `exportVariable` and
/// `return`.
pub fn follow(script: &str, scope: &Scope) -> ScriptResults {
    let script = without_expressions(script);
    let mut environment = scope.context("env");
    environment.set("GITHUB_HEAD_REF", scope.variable("GITHUB_HEAD_REF"));
    let mut flow = Flow {
        script: &script,
        scope,
        variables: HashMap::from([
            ("context", object("payload", part_of_event("github.event"))),
            ("process", object("env", environment)),
        ]),
        hidden: Vec::new(),
        results: ScriptResults::default(),
        depth: 0,
        is_in_function: false,
    };
    match syntax::parse(&TYPESCRIPT.grammar, &script) {
        Some(tree) => drop(flow.value(tree.root_node())),
        None => flow.give_up(),
    }
    flow.results
}

/// A `${{ }}` is no JavaScript. What it holds is judged where it is expanded.
fn without_expressions(script: &str) -> String {
    let mut plain = String::new();
    let mut start = 0;
    for embedded in expression::embedded(script) {
        plain.push_str(&script[start..embedded.span.start]);
        plain.push('_');
        start = embedded.span.end;
    }
    plain + &script[start..]
}

fn part_of_event(path: &str) -> Value {
    Value {
        paths: [path.to_owned()].into(),
        ..Value::default()
    }
}

fn object(key: &str, value: Value) -> Value {
    let mut object = Value::default();
    object.set(key, value);
    object
}

impl<'f> Flow<'f> {
    /// Code that cannot be followed may set anything.
    fn give_up(&mut self) {
        let anything = Value::text(Danger::Text, "a script that nests too deeply to follow");
        self.results.outputs.add(ANY, &anything);
        self.results.exported.add(ANY, &anything);
    }

    fn value(&mut self, node: Node) -> Value {
        if self.depth == DEEPEST {
            self.give_up();
            return Value::default();
        }
        self.depth += 1;
        let value = self.evaluate(node);
        self.depth -= 1;
        self.bounded(value)
    }

    fn evaluate(&mut self, node: Node) -> Value {
        match node.kind() {
            "identifier" => self.variable(node),
            "shorthand_property_identifier" => self.holding(self.key(node), self.variable(node)),
            "pair" => {
                let value = self.field(node, "value");
                self.holding(self.key_in(node, "key"), value)
            }
            "array" => {
                let items = self.any_child(node);
                self.holding(ANY, items)
            }
            "member_expression" | "subscript_expression" => self.access(node),
            "call_expression" => self.call(node),
            "ternary_expression" | "if_statement" => {
                self.field(node, "condition");
                let consequence = self.field(node, "consequence");
                consequence.or(&self.field(node, "alternative"))
            }
            "binary_expression" => self.operation(node),
            "return_statement" => {
                let value = self.any_child(node);
                // A function's text may become the result, but its objects are mostly taken apart.
                let text = self.scope.flatten(&value, !self.is_in_function);
                self.results.outputs.add("result", &text);
                value
            }
            "statement_block" => self.block(node),
            "variable_declarator" => self.declaration(node),
            "for_in_statement" => self.for_each(node),
            "arrow_function"
            | "function_expression"
            | "function_declaration"
            | "method_definition" => self.function(node),
            "assignment_expression" | "augmented_assignment_expression" => {
                let value = self.field(node, "right");
                self.bind(node.child_by_field_name("left"), &value, Binding::Assigned);
                value
            }
            // These give no text, though what they hold may set an output.
            "unary_expression" | "expression_statement" => {
                self.any_child(node);
                Value::default()
            }
            _ => self.any_child(node),
        }
    }

    fn field(&mut self, node: Node, name: &str) -> Value {
        let child = node.child_by_field_name(name);
        child.map(|child| self.value(child)).unwrap_or_default()
    }

    fn any_child(&mut self, node: Node) -> Value {
        let mut any = Value::default();
        for child in children(node).into_iter().filter(Node::is_named) {
            any = any.or(&self.value(child));
        }
        any
    }

    fn text(&self, node: Node) -> &'f str {
        syntax::source(node, self.script)
    }

    fn variable(&self, name: Node) -> Value {
        let known = self.variables.get(self.text(name));
        known.cloned().unwrap_or_default()
    }

    /// The key that a node spells out. One that is computed may be any.
    fn key(&self, node: Node) -> &'f str {
        let text = self.text(node);
        match node.kind() {
            "string" | "template_string" if !text.contains("${") => {
                text.trim_matches(['"', '\'', '`'])
            }
            kind if kind.contains("property_identifier") => text,
            _ => ANY,
        }
    }

    fn key_in(&self, node: Node, field: &str) -> &'f str {
        let key = node.child_by_field_name(field);
        key.map_or(ANY, |key| self.key(key))
    }

    /// The key of `object.key` or of `object[key]`.
    fn accessed_key(&self, access: Node) -> &'f str {
        match access.kind() {
            "member_expression" => self.key_in(access, "property"),
            _ => self.key_in(access, "index"),
        }
    }

    fn access(&mut self, node: Node) -> Value {
        let mut object = self.field(node, "object");
        let inner = node.child_by_field_name("object");
        // Whatever has a `head` is a pull request that the script has asked for.
        if inner.is_some_and(|inner| self.accessed_key(inner) == "head") {
            object = object.or(&part_of_event("github.event.pull_request.head"));
        }
        match self.accessed_key(node) {
            "length" => Value::default(),
            key => self.member(&object, key),
        }
    }

    /// It keeps its place in the event, so that its own members can be told apart.
    fn member(&self, object: &Value, key: &str) -> Value {
        let mut member = object.member(key);
        let fields = take(&mut member.fields);
        Value {
            fields,
            ..self.without_fields(member)
        }
    }

    /// An object with one field. Objects do not nest, or `a = { a }` would grow without end.
    fn holding(&self, key: &str, value: Value) -> Value {
        object(key, self.without_fields(value))
    }

    fn without_fields(&self, mut value: Value) -> Value {
        let paths = value.paths.clone();
        // Until it is used, an item of a list may yet be taken apart.
        value.paths.retain(|path| !path.ends_with(ANY));
        let text = self.scope.flatten(&value, false);
        Value { paths, ..text }
    }

    fn bounded(&self, mut value: Value) -> Value {
        if value.fields.len() > MOST_FIELDS || value.paths.len() > MOST_PATHS {
            value = self.without_fields(value);
        }
        let paths = value.paths.into_iter();
        let short = paths.filter(|path| path.len() <= LONGEST_PATH);
        value.paths = short.take(MOST_PATHS).collect();
        value
    }

    fn operation(&mut self, node: Node) -> Value {
        let left = self.field(node, "left");
        let right = self.field(node, "right");
        match syntax::field(node, "operator", self.script) {
            Some("+" | "||" | "??") => left.or(&right),
            // The left side is the result only when it is empty.
            Some("&&") => right,
            _ => Value::default(),
        }
    }

    fn call(&mut self, node: Node) -> Value {
        let Some(callee) = node.child_by_field_name("function") else {
            return Value::default();
        };
        let object = callee.child_by_field_name("object");
        let (name, receiver) = match object {
            Some(object) => (self.accessed_key(callee), self.value(object)),
            None => (self.text(callee), self.value(callee)),
        };
        let arguments = self.field(node, "arguments");
        match name {
            "setOutput" | "exportVariable" => {
                let list = node.child_by_field_name("arguments").map(children);
                let first = list.into_iter().flatten().find(Node::is_named);
                let key = first.map_or(ANY, |first| self.key(first));
                let set = match name {
                    "setOutput" => &mut self.results.outputs,
                    _ => &mut self.results.exported,
                };
                set.add(key, &self.scope.flatten(&arguments, true));
                Value::default()
            }
            "get" if object.is_some_and(|it| self.text(it).ends_with("pulls")) => {
                Value::pull_request()
            }
            "push" | "unshift" => {
                let items = self.holding(ANY, arguments);
                self.bind(object, &items, Binding::Assigned);
                Value::default()
            }
            "trim" | "toLowerCase" | "toUpperCase" | "toString" => receiver,
            "String" => arguments,
            "stringify" => self.scope.flatten(&arguments, true),
            _ => {
                let given = self.scope.flatten(&receiver.or(&arguments), false);
                given.at_most(Danger::Derived)
            }
        }
    }

    fn block(&mut self, node: Node) -> Value {
        let outer = self.hidden.len();
        let returned = self.any_child(node);
        self.variables.extend(self.hidden.drain(outer..).rev());
        returned
    }

    fn declaration(&mut self, node: Node) -> Value {
        let value = self.field(node, "value");
        let binding = match node.parent().map(|parent| parent.kind()) {
            Some("lexical_declaration") => Binding::Declared,
            _ => Binding::Assigned,
        };
        self.bind(node.child_by_field_name("name"), &value, binding);
        Value::default()
    }

    fn for_each(&mut self, node: Node) -> Value {
        let list = self.field(node, "right");
        let item = self.member(&list, ANY);
        self.bind(node.child_by_field_name("left"), &item, Binding::Assigned);
        self.field(node, "body")
    }

    /// A function stands for what it returns.
    fn function(&mut self, node: Node) -> Value {
        let was_in_function = replace(&mut self.is_in_function, true);
        let returned = self.field(node, "body");
        self.is_in_function = was_in_function;
        self.bind(
            node.child_by_field_name("name"),
            &returned,
            Binding::Assigned,
        );
        returned
    }

    /// Gives a value to a name, to a member, or to a pattern such as `{ issue: { body: text } }`.
    fn bind(&mut self, target: Option<Node>, value: &Value, binding: Binding) {
        let mut open = Vec::from_iter(target.map(|target| (target, value.clone())));
        while let Some((target, value)) = open.pop() {
            let child = |field| target.child_by_field_name(field);
            match target.kind() {
                "identifier" => self.set(self.text(target), value, binding),
                "shorthand_property_identifier_pattern" => {
                    let name = self.text(target);
                    self.set(name, self.member(&value, name), binding);
                }
                "pair_pattern" => {
                    let member = self.member(&value, self.key_in(target, "key"));
                    open.extend(child("value").map(|inner| (inner, self.bounded(member))));
                }
                "member_expression" | "subscript_expression" => {
                    let object = self.holding(self.accessed_key(target), value);
                    open.extend(child("object").map(|inner| (inner, object)));
                }
                "assignment_pattern" | "object_assignment_pattern" => {
                    let value = value.or(&self.field(target, "right"));
                    open.extend(child("left").map(|inner| (inner, value)));
                }
                kind => {
                    let part = match kind {
                        "array_pattern" => self.bounded(self.member(&value, ANY)),
                        _ => value,
                    };
                    let inner = children(target).into_iter().filter(Node::is_named);
                    open.extend(inner.map(|inner| (inner, part.clone())));
                }
            }
        }
    }

    fn set(&mut self, name: &'f str, value: Value, binding: Binding) {
        let earlier = self.variables.remove(name);
        let value = match (binding, earlier) {
            (Binding::Assigned, Some(earlier)) => earlier.or(&value),
            (Binding::Declared, Some(earlier)) => {
                self.hidden.push((name, earlier));
                value
            }
            (_, None) => value,
        };
        self.variables.insert(name, self.bounded(value));
    }
}
