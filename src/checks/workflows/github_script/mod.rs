//! Follows values through a script for github-script, from the event into what the script sets.

mod calls;
mod guards;
mod members;
mod variables;

use std::collections::HashMap;

use tree_sitter::Node;

use super::expression;
use super::scope::Scope;
use super::value::{ANY, Danger, Value};
use crate::repo::code::languages::typescript::TYPESCRIPT;
use crate::repo::code::syntax::{self, parts};
use members::{at_path, object};
use variables::{Binding, Hidden};

const DEEPEST: usize = 250;
/// A function is followed again at each call, and calls within calls multiply.
const STEPS_PER_BYTE: usize = 20;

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
    hidden: Vec<Hidden<'f>>,
    /// The code that each name was declared as, such as a function or a pattern.
    declared: HashMap<&'f str, Node<'f>>,
    /// The functions that are being followed, of which the last has returned `returned`.
    running: Vec<Node<'f>>,
    returned: Value,
    results: ScriptResults,
    depth: usize,
    steps_left: usize,
}

/// Follows values in the order in which they are written, into `setOutput`, `exportVariable` and
/// `return`.
pub fn follow(script: &str, result_encoding: &str, scope: &Scope) -> ScriptResults {
    let (script, expressions) = name_expressions(script, scope);
    let tree = syntax::parse(&TYPESCRIPT.grammar, &script);
    let mut environment = scope.context("env");
    environment.set("GITHUB_HEAD_REF", scope.variable("GITHUB_HEAD_REF"));
    let mut variables = HashMap::from([
        ("context", object("payload", at_path("github.event"))),
        ("process", object("env", environment)),
        (guards::ORIGIN, Value::fork()),
    ]);
    for (name, value) in &expressions {
        variables.insert(name, value.clone());
    }
    let mut flow = Flow {
        script: &script,
        scope,
        variables,
        hidden: Vec::new(),
        declared: HashMap::new(),
        running: Vec::new(),
        returned: Value::default(),
        results: ScriptResults::default(),
        depth: 0,
        steps_left: STEPS_PER_BYTE * (script.len() + 1000),
    };
    match &tree {
        Some(tree) => flow.value(tree.root_node()),
        None => flow.give_up(),
    };
    let mut result = scope.encode(&flow.returned);
    if matches!(result_encoding, "" | "json") {
        result = result.with_json(true);
    }
    flow.results.outputs.add("result", &result);
    flow.results
}

/// A `${{ }}` is no JavaScript, so each becomes a variable.
fn name_expressions(script: &str, scope: &Scope) -> (String, Vec<(String, Value)>) {
    let mut plain = String::new();
    let mut expressions = Vec::new();
    let mut start = 0;
    for embedded in expression::embedded(script) {
        let name = format!("_expression{}", expressions.len());
        plain.push_str(&script[start..embedded.span.start]);
        plain.push_str(&name);
        expressions.push((name, scope.as_json(embedded.source)));
        start = embedded.span.end;
    }
    plain.push_str(&script[start..]);
    (plain, expressions)
}

impl<'f> Flow<'f> {
    /// Code that cannot be followed may set anything.
    fn give_up(&mut self) -> Value {
        let anything = Value::text(Danger::Text, "a script too tangled to follow");
        self.results.outputs.add(ANY, &anything);
        self.results.exported.add(ANY, &anything);
        anything
    }

    fn value(&mut self, node: Node<'f>) -> Value {
        if self.depth == DEEPEST || self.steps_left == 0 {
            return self.give_up();
        }
        self.steps_left -= 1;
        self.depth += 1;
        let value = self.evaluate(node);
        self.depth -= 1;
        self.bounded(value)
    }

    fn evaluate(&mut self, node: Node<'f>) -> Value {
        match node.kind() {
            "identifier" => self.variable(self.text(node)),
            "shorthand_property_identifier" => {
                let name = self.text(node);
                self.holding(name, self.variable(name))
            }
            "pair" => {
                let value = self.field(node, "value");
                self.holding(self.key_in(node, "key"), value)
            }
            "array" => {
                let items = self.any_child(node);
                self.holding(ANY, items)
            }
            "template_string" => {
                let embedded = self.any_child(node);
                self.scope.part_of_text(&embedded)
            }
            "member_expression" | "subscript_expression" => self.access(node),
            "call_expression" => self.call(node),
            "ternary_expression" | "if_statement" => self.choice(node),
            "binary_expression" => self.operation(node),
            "assignment_expression" | "augmented_assignment_expression" => {
                let value = self.field(node, "right");
                self.bind(node.child_by_field_name("left"), &value, Binding::Assigned);
                value
            }
            _ if calls::is_function(node) => self.invoke(node, &[]),
            _ => self.execute(node),
        }
    }

    /// The nodes that it knows give no text. Any other may be any of its children.
    fn execute(&mut self, node: Node<'f>) -> Value {
        match node.kind() {
            "program" | "statement_block" => self.block(node),
            "variable_declarator" => self.declare(node),
            "for_in_statement" => {
                let list = self.field(node, "right");
                let item = self.member(&list, ANY);
                let outer = self.hidden.len();
                self.bind(node.child_by_field_name("left"), &item, Binding::Declared);
                self.field(node, "body");
                self.leave_block(outer);
            }
            "return_statement" => {
                let value = self.any_child(node);
                let value = self.given_its_origin(value);
                self.returned = std::mem::take(&mut self.returned).or(&value);
            }
            "unary_expression" => {
                self.any_child(node);
            }
            _ => return self.any_child(node),
        }
        Value::default()
    }

    fn block(&mut self, node: Node<'f>) {
        // A function may be called above its declaration.
        for statement in parts(node) {
            if let Some(name) = statement.child_by_field_name("name") {
                self.declared.insert(self.text(name), statement);
            }
        }
        let outer = self.hidden.len();
        self.any_child(node);
        self.leave_block(outer);
    }

    fn operation(&mut self, node: Node<'f>) -> Value {
        let left = self.field(node, "left");
        let right = self.field(node, "right");
        match self.operator(node) {
            "||" | "??" => left.or(&right),
            "+" => self.scope.part_of_text(&left.or(&right)),
            // The left side is the result only when it is empty.
            "&&" => right,
            _ => Value::default(),
        }
    }

    fn field(&mut self, node: Node<'f>, name: &str) -> Value {
        let child = node.child_by_field_name(name);
        child.map(|child| self.value(child)).unwrap_or_default()
    }

    fn any_child(&mut self, node: Node<'f>) -> Value {
        let mut any = Value::default();
        for child in parts(node) {
            any = any.or(&self.value(child));
        }
        any
    }

    fn text(&self, node: Node) -> &'f str {
        syntax::source(node, self.script)
    }

    fn operator(&self, node: Node) -> &'f str {
        syntax::field(node, "operator", self.script).unwrap_or_default()
    }
}
