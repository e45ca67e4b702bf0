//! RFC 9535 JSONPath, with regexes that are validated when the check is read and compiled once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde_json::Value;
use serde_json_path::JsonPath;
use serde_json_path::functions::{LogicalType, ValueType};

use crate::text::pattern;
use crate::tree::search::build;

/// The parser backtracks, and takes exponential time over nested brackets.
const DEEPEST: usize = 10;

static TOKEN: LazyLock<Regex> = pattern!(r#"(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:search|match)\(|[()\[\],]"#);

/// The error is a mend.
pub fn parse(source: &str) -> Result<JsonPath, String> {
    let source = source.trim();
    // For each open bracket: whether it is a regex function, and whether its first argument is past.
    let mut open: Vec<(bool, bool)> = Vec::new();
    for token in TOKEN.find_iter(source).map(|token| token.as_str()) {
        match (token, open.last_mut()) {
            ("(" | "[" | "search(" | "match(", _) => open.push((token.len() > 1, false)),
            (")" | "]", _) => drop(open.pop()),
            (",", Some((_, past))) => *past = true,
            // The standard makes an invalid regex match nothing, so a check for absence would pass on a typo.
            (literal, Some((true, true))) if literal.len() > 1 => drop(compile(&unquote(literal), false)?),
            _ => {}
        }
        if open.len() > DEEPEST {
            return Err(format!("nest brackets at most {DEEPEST} deep"));
        }
    }
    JsonPath::parse(source)
        .map_err(|error| format!("mend the JSONPath: {error}; a name with a `-` in it is written ['like-this']"))
}

fn unquote(literal: &str) -> String {
    let inner = &literal[1..literal.len() - 1];
    let (mut json, mut letters) = (String::from('"'), inner.chars());
    while let Some(letter) = letters.next() {
        match (letter, if letter == '\\' { letters.next() } else { None }) {
            (_, Some('\'')) => json.push('\''),
            (_, Some(escaped)) => json.extend(['\\', escaped]),
            ('"', None) => json.push_str("\\\""),
            (_, None) => json.push(letter),
        }
    }
    serde_json::from_str(&(json + "\"")).unwrap_or_default()
}

fn compile(source: &str, whole: bool) -> Result<Regex, String> {
    build(RegexBuilder::new(&if whole { format!("^(?:{source})$") } else { source.to_owned() }).crlf(true))
}

fn test(value: &ValueType, source: &ValueType, whole: bool) -> LogicalType {
    type Compiled = HashMap<(String, bool), Option<Regex>>;
    thread_local!(static COMPILED: RefCell<Compiled> = RefCell::default());
    let (Some(Value::String(text)), Some(Value::String(source))) = (value.as_value(), source.as_value()) else {
        return LogicalType::False;
    };
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry((source.clone(), whole)).or_insert_with(|| compile(source, whole).ok());
        regex.as_ref().is_some_and(|regex| regex.is_match(text)).into()
    })
}

#[serde_json_path::function]
fn search(value: ValueType, source: ValueType) -> LogicalType {
    test(&value, &source, false)
}

#[serde_json_path::function(name = "match")]
fn match_whole(value: ValueType, source: ValueType) -> LogicalType {
    test(&value, &source, true)
}
