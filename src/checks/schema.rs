//! Generates the published schema of a `check` block from the table of kinds.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::definition::{Definition, Key, Presence, ValueType};
use super::kinds::KINDS;
use super::parse::{Block, COMMON_KEYS};
use crate::base::schema::assert_published;

impl JsonSchema for Block {
    fn schema_name() -> Cow<'static, str> {
        "A check block".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let decides = json!({
            "description": "More than `judge` alone.",
            "not": { "propertyNames": { "enum": ["judge"] } },
        });
        let text = json!({ "type": ["string", "number", "boolean"], "minLength": 1 });
        let definitions = generator.definitions_mut();
        definitions.insert("check".into(), check());
        definitions.insert("decides".into(), decides);
        definitions.insert("globs".into(), globs());
        definitions.insert("text".into(), text);
        json_schema!({
            "description": "One check, or a list of them that must all hold, \
                            in a fenced `check` block under a rule.",
            "anyOf": [
                { "allOf": [reference("check"), reference("decides")] },
                { "type": "array", "items": reference("check"), "contains": reference("decides") },
            ],
        })
    }
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn check() -> Value {
    let mut properties = Map::new();
    for key in KINDS.iter().flat_map(Definition::keys).chain(&COMMON_KEYS) {
        let property = property(key);
        let earlier = properties.insert(key.name.into(), property.clone());
        assert!(
            earlier.is_none_or(|earlier| earlier == property),
            "`{}` has two meanings",
            key.name
        );
    }
    let mut kinds: Vec<_> = KINDS.iter().map(kind).collect();
    kinds.push(json!({ "required": ["judge"], "maxProperties": 1 }));
    json!({
        "type": "object",
        "additionalProperties": false,
        "properties": properties,
        "oneOf": kinds,
    })
}

/// Which keys a check of this kind must have, and which it may have.
fn kind(definition: &Definition) -> Value {
    let mut required = vec![definition.key.name];
    let mut alternatives = Vec::new();
    let mut dependencies = Map::new();
    for key in definition.other_keys {
        match key.presence {
            Presence::Optional => {}
            Presence::Required => required.push(key.name),
            Presence::Alternative => alternatives.push(json!({ "required": [key.name] })),
            Presence::Beside(other) => {
                dependencies.insert(key.name.into(), json!([other]));
            }
        }
    }
    let allowed: Vec<_> = definition
        .keys()
        .chain(&COMMON_KEYS)
        .map(|key| key.name)
        .collect();
    let mut schema = json!({ "required": required, "propertyNames": { "enum": allowed } });
    if !alternatives.is_empty() {
        schema["oneOf"] = alternatives.into();
    }
    if !dependencies.is_empty() {
        schema["dependencies"] = dependencies.into();
    }
    schema
}

fn property(key: &Key) -> Value {
    let mut property = value(key.value);
    property["description"] = key.description.into();
    property
}

fn value(value_type: ValueType) -> Value {
    match value_type {
        ValueType::Any => json!({}),
        ValueType::Code => json!({ "type": ["string", "object"], "minLength": 1 }),
        ValueType::Examples => {
            let text = json!({ "type": ["string", "number", "boolean"] });
            let texts = |description: &str| json!({ "anyOf": [{ "type": ["array", "null"], "items": text }, text], "description": description });
            let fails = texts("Files that the check must fail.");
            let passes = texts("Files that the check must pass.");
            json!({
                "type": "object",
                "properties": { "fails": fails, "passes": passes },
                "additionalProperties": false,
            })
        }
        ValueType::Flag => json!({ "type": "boolean" }),
        ValueType::Text => reference("text"),
        ValueType::Globs => reference("globs"),
        ValueType::JsonPath => json!({ "type": "string", "pattern": r"^\s*\$" }),
        ValueType::JsonPaths => {
            let one = value(ValueType::JsonPath);
            json!({ "anyOf": [{ "type": ["array", "null"], "items": one }, one] })
        }
        ValueType::Severity => in_any_case(&["BLOCKER", "WARNING", "INFO"]),
        ValueType::Sites => {
            let code = "An ast-grep pattern or rule. Each match is a site.";
            let regex = "Each line that matches is a site.";
            let pattern = json!({
                "type": "object",
                "properties": {
                    "code": { "type": ["string", "object"], "description": code },
                    "regex": { "allOf": [reference("text")], "description": regex },
                },
                "minProperties": 1,
                "maxProperties": 1,
                "additionalProperties": false,
            });
            json!({ "anyOf": [{ "enum": ["entry-points", "files"] }, pattern] })
        }
        ValueType::Keys(keys) => {
            let properties = keys.iter().map(|key| (key.name, property(key)));
            let required = keys.iter().filter(|key| key.presence == Presence::Required);
            json!({
                "type": "object",
                "properties": properties.collect::<Value>(),
                "required": required.map(|key| key.name).collect::<Value>(),
                "additionalProperties": false,
            })
        }
        ValueType::Word(words) => json!({ "enum": words }),
        ValueType::NumberUpTo(most) => json!({ "type": "integer", "minimum": 0, "maximum": most }),
    }
}

/// A schema's pattern takes no flags, so each letter is given in both cases.
fn in_any_case(words: &[&str]) -> Value {
    let both_cases = |letter: char| format!("[{letter}{}]", letter.to_ascii_lowercase());
    let patterns: Vec<String> = words
        .iter()
        .map(|word| word.chars().map(both_cases).collect())
        .collect();
    let pattern = format!("^({})$", patterns.join("|"));
    json!({ "anyOf": [{ "enum": words }, { "type": "string", "pattern": pattern }] })
}

fn globs() -> Value {
    let adds = json!({ "not": { "type": "string", "pattern": "^!" } });
    json!({
        "description": "A glob or a list of them, from the root. \
                        `!glob` subtracts, and at least one must add.",
        "anyOf": [
            { "type": "array", "items": reference("text"), "contains": adds },
            { "allOf": [reference("text"), adds] },
        ],
    })
}

#[test]
fn the_published_schema_is_current() {
    assert_published::<Block>("check");
}
