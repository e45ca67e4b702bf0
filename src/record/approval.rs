//! No record has a field that approves. One that arrives with such a field was not written by failif, and is refused.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

/// The mappings whose keys are a repository's own names: its files, rules, lenses and settings.
const NAMES: [&str; 7] = ["files", "rules", "lenses", "skipped", "touched", "expected", "actual"];

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)^(?:(?:is|auto)[_-]?)?(?:approv(?:e|ed|es|al|als|er)|lgtm|sign(?:ed)?[_-]?off)(?:[_-]?(?:by|at))?$",
    )
    .expect("a built-in pattern is valid")
});

/// The first such key, at any depth, in a JSON document or in JSON Lines.
pub fn key_in(bytes: &[u8]) -> Option<String> {
    static HINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)(?:approv|lgtm|sign|\\u00)[^"]{0,80}"\s*:"#).expect("a built-in pattern is valid")
    });
    let documents = HINT.is_match(bytes).then(|| serde_json::Deserializer::from_slice(bytes).into_iter::<Value>())?;
    documents.map_while(Result::ok).find_map(|document| find(&document, false))
}

fn find(value: &Value, keys_are_names: bool) -> Option<String> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| find(item, false)),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| match key.as_str() {
            "expected" | "actual" => None,
            _ if !keys_are_names && KEY.is_match(key.as_bytes()) => Some(key.clone()),
            _ => find(field, NAMES.contains(&key.as_str())),
        }),
        _ => None,
    }
}
