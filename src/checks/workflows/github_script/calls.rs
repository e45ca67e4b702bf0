//! What a call gives, and what it sets.

use std::mem::{replace, take};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::Flow;
use super::members::reply_of;
use super::variables::Binding;
use crate::base::text::pattern;
use crate::checks::workflows::value::{ANY, Danger, Value};
use crate::repo::code::syntax::parts;

pub struct Call<'f> {
    pub name: &'f str,
    pub object: Option<Node<'f>>,
    pub arguments: Vec<Node<'f>>,
}

pub fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function" | "function_expression" | "function_declaration" | "method_definition"
    )
}

fn any_of(values: &[Value]) -> Value {
    values.iter().fold(Value::default(), Value::or)
}

impl<'f> Flow<'f> {
    pub(super) fn parts_of(&self, call: Node<'f>) -> Option<Call<'f>> {
        let callee = call.child_by_field_name("function")?;
        let object = callee.child_by_field_name("object");
        Some(Call {
            name: object.map_or(self.text(callee), |_| self.accessed_key(callee)),
            object,
            arguments: parts(call.child_by_field_name("arguments")?).collect(),
        })
    }

    pub(super) fn call(&mut self, node: Node<'f>) -> Value {
        let callee = node.child_by_field_name("function");
        let Some((callee, call)) = callee.zip(self.parts_of(node)) else {
            return self.any_child(node);
        };
        let receiver = match call.object {
            Some(object) => self.value(object),
            None if is_function(callee) => Value::default(),
            None => self.value(callee),
        };
        let arguments = self.arguments(&call, &receiver);
        let function = self.as_declared(callee);
        if is_function(function) {
            return self.invoke(function, &arguments);
        }
        if let Some(reply) = reply_of(self.outer_key(callee), call.name) {
            return reply;
        }
        self.library_call(&call, receiver.with_json(false), &arguments)
    }

    /// A function among them is called back with the receiver's items, and stands for its result.
    fn arguments(&mut self, call: &Call<'f>, receiver: &Value) -> Vec<Value> {
        let mut values = Vec::new();
        for argument in &call.arguments {
            let function = self.as_declared(*argument);
            if !is_function(function) {
                values.push(self.value(*argument));
                continue;
            }
            let item = self.member(receiver, ANY);
            let given = match call.name {
                "then" => vec![receiver.clone()],
                "reduce" => vec![Value::default(), item],
                _ => vec![item],
            };
            values.push(self.invoke(function, &given));
        }
        values
    }

    /// Follows one of the script's own functions, and gives what it returns.
    pub(super) fn invoke(&mut self, function: Node<'f>, arguments: &[Value]) -> Value {
        if self.running.contains(&function) {
            return any_of(arguments);
        }
        self.running.push(function);
        let outer = self.hidden.len();
        let parameters = match function.child_by_field_name("parameters") {
            Some(list) => parts(list).collect(),
            None => Vec::from_iter(function.child_by_field_name("parameter")),
        };
        for (place, parameter) in parameters.into_iter().enumerate() {
            let given = match arguments.get(place..) {
                Some(rest) if self.text(parameter).starts_with("...") => any_of(rest),
                _ => arguments.get(place).cloned().unwrap_or_default(),
            };
            self.bind(Some(parameter), &given, Binding::Declared);
        }
        let returned_outside = take(&mut self.returned);
        let body = self.field(function, "body");
        self.leave_block(outer);
        self.running.pop();
        replace(&mut self.returned, returned_outside).or(&body)
    }

    fn library_call(&mut self, call: &Call<'f>, receiver: Value, arguments: &[Value]) -> Value {
        let given = any_of(arguments);
        match call.name {
            "setOutput" | "exportVariable" => {
                let key = call.arguments.first().map_or(ANY, |key| self.key(*key));
                let value = any_of(arguments.get(1..).unwrap_or_default());
                let text = self.scope.encode(&self.given_its_origin(value));
                let set = match call.name {
                    "setOutput" => &mut self.results.outputs,
                    _ => &mut self.results.exported,
                };
                set.add(key, &text);
                Value::default()
            }
            "push" | "unshift" => {
                let items = self.holding(ANY, given);
                self.bind(call.object, &items, Binding::Assigned);
                Value::default()
            }
            "startsWith" | "endsWith" | "includes" | "has" | "test" | "some" | "every"
            | "indexOf" | "Boolean" | "Number" | "parseInt" | "parseFloat" => Value::default(),
            "trim" | "trimStart" | "trimEnd" | "toLowerCase" | "toUpperCase" | "toString"
            | "split" | "slice" | "substring" | "substr" | "sort" | "reverse" => receiver,
            "replace" | "replaceAll" if self.cannot_clean(call) => receiver.or(&given),
            "match" | "matchAll" if self.captures_anything(call.arguments.first()) => receiver,
            "exec" if self.captures_anything(call.object.as_ref()) => given,
            "entries" | "values" => self.holding(ANY, given),
            "filter" | "find" if self.admits_only_tested(call) => self.perhaps_cleaned(&receiver),
            "filter" => receiver,
            "find" | "findLast" | "at" | "pop" | "shift" => self.member(&receiver, ANY),
            "map" | "flatMap" => self.holding(ANY, given),
            "join" => self.scope.flatten(&receiver, false),
            "concat" => receiver.or(&given),
            "then" | "String" => given,
            "paginate" => arguments.first().cloned().unwrap_or_default(),
            "stringify" => self.scope.encode(&given).with_json(true),
            "parse" if call.object.is_some_and(|it| self.text(it) == "JSON") => {
                given.decoded().with_json(false)
            }
            _ => self.perhaps_cleaned(&receiver.or(&given)),
        }
    }

    /// Whether a replacement leaves all that a shell would act on.
    fn cannot_clean(&self, call: &Call<'f>) -> bool {
        static PLAIN: LazyLock<Regex> = pattern!(
            r#"(?x) ^/ (?: \\[/.nrs] | [\w\x20^*+:@,-] )+ /[gim]*$ | ^["'] (?: \\[nr] | [\w\x20/.:@,\x23-] )+ ["']$"#
        );
        let sought = call.arguments.first();
        sought.is_some_and(|sought| PLAIN.is_match(self.text(self.as_declared(*sought))))
    }

    /// Whether a pattern has groups, and each takes whatever is there.
    fn captures_anything(&self, pattern: Option<&Node<'f>>) -> bool {
        static GROUP: LazyLock<Regex> = pattern!(
            r"(?x) \\. | \(\?(?:[:=!]|<[=!]) | (?<open>\() (?:\?<\w+>)? (?<any> (?: \. | \\+S | \[\\+s\\+S\] | \[\^(?:\\+[nrs]|\x20)+\] ) [*+] )?"
        );
        let pattern = pattern.map_or("", |pattern| self.text(self.as_declared(*pattern)));
        let found = GROUP.captures_iter(pattern.trim_start_matches("new RegExp("));
        let groups: Vec<_> = found.filter(|it| it.name("open").is_some()).collect();
        !groups.is_empty() && groups.iter().all(|group| group.name("any").is_some())
    }

    pub(super) fn perhaps_cleaned(&self, value: &Value) -> Value {
        self.scope.flatten(value, false).at_most(Danger::Derived)
    }
}
