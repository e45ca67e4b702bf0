//! Evaluates expressions over what is known of the contexts at one place in a workflow.

use super::context;
use super::expression::{self, Expression};
use super::model::pairs;
use super::reach::{Exposure, Reach};
use super::value::{ANY, Danger, Value};
use crate::repo::document::{Data, Node};

#[derive(Clone, Default)]
pub struct Scope {
    /// Its fields are `env`, `inputs`, `matrix`, `steps`, `needs`, `jobs` and `secrets`.
    pub contexts: Value,
    pub exposure: Exposure,
}

impl Scope {
    /// The text that a value of the file becomes.
    pub fn expand(&self, text: &str) -> Value {
        self.flatten(&self.template(text), false)
    }

    /// What a program gets that reads the text of this expression as JSON.
    pub fn as_json(&self, expression: &str) -> Value {
        let parsed = Expression::parse(expression);
        self.call("fromjson", parsed.as_slice())
    }

    pub fn expand_node(&self, node: Option<&Node>) -> Value {
        self.expand(node.and_then(Node::text).unwrap_or_default())
    }

    /// Each entry of a mapping such as `env` or `with`, which may also be one expression.
    pub fn expand_each(&self, mapping: Option<&Node>) -> Value {
        let mut all = Value::default();
        if let Some(text) = mapping.and_then(Node::text) {
            all.set(ANY, self.expand(text));
        }
        for (name, value) in pairs(mapping) {
            all.set(name, self.expand_node(Some(value)));
        }
        all
    }

    /// What one leg of this matrix may be.
    pub fn matrix(&self, matrix: &Node) -> Value {
        if matrix.text().is_some() {
            let whole = self.structure(matrix);
            let included = whole.member("include").member(ANY);
            return whole.or(&included);
        }
        let mut leg = Value::default();
        for (name, values) in pairs(Some(matrix)) {
            let item = self.structure(values).member(ANY);
            match name {
                "exclude" => {}
                "include" => leg = leg.or(&item),
                _ => leg.add(name, &item),
            }
        }
        leg
    }

    /// Keeps what this condition lets through.
    pub fn narrow(&mut self, condition: &Expression) {
        self.exposure.narrow(condition);
        if condition
            .walk()
            .any(|part| self.evaluate(part).is_permission)
        {
            self.exposure.require_approval();
        }
    }

    pub fn context(&self, name: &str) -> Value {
        let found = self.contexts.fields.get(name);
        found.map(|value| Value::clone(value)).unwrap_or_default()
    }

    /// Sets these variables over those that it has.
    pub fn set_variables(&mut self, variables: Value) {
        if !variables.fields.is_empty() {
            let mut env = self.context("env");
            env.fields.extend(variables.fields);
            self.contexts.set("env", env);
        }
    }

    /// What a script finds in this environment variable.
    pub fn variable(&self, name: &str) -> Value {
        match name {
            "GITHUB_HEAD_REF" => context::github("github.head_ref", false),
            _ => self.member_of("env", name),
        }
    }

    fn member_of(&self, context: &str, key: &str) -> Value {
        let found = self.contexts.fields.get(context);
        found.map(|value| value.member(key)).unwrap_or_default()
    }

    fn structure(&self, node: &Node) -> Value {
        let mut value = Value::default();
        match &node.data {
            Data::Scalar { text, .. } => return self.template(text),
            Data::List(items) => {
                for item in items {
                    value.add(ANY, &self.structure(item));
                }
            }
            Data::Map(entries) => {
                for (key, entry) in entries {
                    value.add(key, &self.structure(entry));
                }
            }
        }
        value
    }

    /// A text that is all one expression keeps that expression's structure.
    fn template(&self, text: &str) -> Value {
        let mut whole = Value::literal(text);
        for embedded in expression::embedded(text) {
            whole.literals.clear();
            let Some(parsed) = Expression::parse(embedded.source) else {
                continue;
            };
            let value = self.evaluate(&parsed);
            if embedded.span.len() == text.trim().len() {
                return value;
            }
            whole = whole.or(&self.part_of_text(&value));
        }
        whole
    }

    fn evaluate(&self, expression: &Expression) -> Value {
        match expression {
            Expression::Literal(literal) => {
                literal.as_str().map(Value::literal).unwrap_or_default()
            }
            Expression::Context(name) if name == "github" => Value {
                paths: [name.clone()].into(),
                ..Value::default()
            },
            Expression::Context(name) => self.context(name),
            Expression::Access(base, keys) => self.access(base, keys),
            Expression::Call(name, arguments) => self.call(name, arguments),
            Expression::Not(_) | Expression::Equal(..) | Expression::Order(..) => Value::default(),
            // An earlier operand is the result only when it is empty.
            Expression::And(parts) => self.any_of(parts.last()),
            Expression::Or(parts) => self.any_of(parts),
        }
    }

    fn any_of<'e>(&self, options: impl IntoIterator<Item = &'e Expression>) -> Value {
        let values = options.into_iter().map(|option| self.evaluate(option));
        values.fold(Value::default(), |all, one| all.or(&one))
    }

    fn access(&self, base: &Expression, keys: &[Expression]) -> Value {
        let keys: Vec<_> = keys.iter().map(Expression::as_key).collect();
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let (start, rest) = match (base.path().as_deref(), &keys[..]) {
            (Some("github"), ["event", "inputs", key, rest @ ..]) => {
                (self.member_of("inputs", key), rest)
            }
            (Some(context), [key, rest @ ..]) if self.contexts.fields.contains_key(context) => {
                (self.member_of(context, key), rest)
            }
            _ => (self.evaluate(base), &keys[..]),
        };
        rest.iter().fold(start, |value, key| value.member(key))
    }

    fn call(&self, name: &str, arguments: &[Expression]) -> Value {
        match name {
            "contains" | "startswith" | "endswith" | "hashfiles" => Value::default(),
            "tojson" => self.flatten(&self.any_of(arguments), true).with_json(true),
            "fromjson" => match arguments {
                [Expression::Call(inner, arguments)] if inner == "tojson" => self.any_of(arguments),
                _ => {
                    let text = self.any_of(arguments);
                    match text.encodes {
                        Some(_) => text.decoded(),
                        None => self.part_of_text(&text),
                    }
                }
            },
            // Each condition is followed by its result, and the default comes last.
            "case" => self.any_of(arguments.chunks(2).filter_map(<[_]>::last)),
            _ => self.part_of_text(&self.any_of(arguments)),
        }
    }

    pub fn part_of_text(&self, value: &Value) -> Value {
        let mut part = self.flatten(value, false).with_json(false);
        part.literals.clear();
        part.encodes = None;
        part
    }

    /// The value as text, from which `fromJSON()` gives its members back.
    pub fn encode(&self, value: &Value) -> Value {
        let mut object = value.decoded();
        // Its members become text, so that steps which hand it on cannot nest it without end.
        for member in object.fields.values_mut() {
            let paths = member.paths.clone();
            *member = Value {
                paths,
                ..self.part_of_text(member)
            }
            .into();
        }
        Value {
            encodes: Some(object.into()),
            ..self.flatten(value, true)
        }
    }

    /// The value as text. `is_whole` spells out the objects of the `github` context too.
    pub fn flatten(&self, value: &Value, is_whole: bool) -> Value {
        let mut text = Value {
            source: value.source.clone(),
            is_fork: value.is_fork,
            is_permission: value.is_permission,
            is_pull_request: value.is_pull_request,
            literals: value.literals.clone(),
            encodes: value.encodes.clone(),
            ..Value::default()
        };
        for path in &value.paths {
            let mut held = context::github(path, is_whole);
            if path == "github.event.comment.body" && self.has_trusted_commenter() {
                held = held.at_most(Danger::Writer);
            }
            text = text.or(&held);
        }
        for field in value.fields.values() {
            text = text.or(&self.flatten(field, is_whole));
        }
        text
    }

    fn has_trusted_commenter(&self) -> bool {
        self.exposure.of_comments() == Reach::Approved
    }
}
