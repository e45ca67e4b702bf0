//! Reads a `check` block.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::check::Check;
use super::definition::{Definition, Key, ValueType};
use super::examples;
use super::kinds::KINDS;
use crate::base::problem::FileProblems;
use crate::base::text::pattern;
use crate::repo::config::{Config, Severity};
use crate::repo::document::{self, Data, Fields, Node};
use crate::repo::spec::CheckBlock;

/// The keys that every kind takes.
pub const COMMON_KEYS: [Key; 4] = [
    Key::new(
        "optional",
        ValueType::Flag,
        "The check passes if it has nothing to look at.",
    ),
    Key::new(
        "severity",
        ValueType::Severity,
        "With WARNING or INFO a violation is a finding, and the rule passes.",
    ),
    Key::new(
        "secret",
        ValueType::Flag,
        "Mask the matched text in every output.",
    ),
    Key::new(
        "judge",
        ValueType::Flag,
        "Ask an agent about the rule as well.",
    ),
];

#[derive(Default)]
pub struct Block {
    pub checks: Vec<Check>,
    /// Whether the block has `judge: true`.
    pub asks_agent: bool,
}

pub fn block(block: &CheckBlock, config: &Config, problems: &mut FileProblems) -> Block {
    let mut parsed = Block::default();
    let Some(node) = document::settings(&block.source, block.line, problems) else {
        return parsed;
    };
    report_unquoted_regexes(block, problems);
    let known = known_keys();
    let mut has_check = false;
    for mapping in node.items() {
        let fields = Fields::of(mapping, "a check", &known, problems);
        parsed.asks_agent |= fields.flag("judge", problems).unwrap_or(false);
        let keys = keys_of(mapping);
        if keys == ["judge"] {
            continue;
        }
        has_check = true;
        // `Fields::of` has reported an unknown key, which is most likely the kind, misspelt.
        if keys.iter().all(|key| known.contains(key)) {
            parsed
                .checks
                .extend(check(&fields, &keys, config, problems));
        }
    }
    if !has_check {
        problems.malformed(
            block.line,
            "this check block checks nothing",
            "add a check, such as `files` with `forbid`, or remove the block",
        );
    }
    parsed
}

/// YAML takes a part of an unquoted regex for an anchor, a tag or a comment, or folds its lines.
fn report_unquoted_regexes(block: &CheckBlock, problems: &mut FileProblems) {
    static UNQUOTED: LazyLock<Regex> = pattern!(
        r#"^[\s-]*(forbid|require|matches|regex):\s+(?:&([\w-]+)\s+[^'"|\s]|![^!]|[^'"|>&\s].*\s#\S|>-?\s*$)"#
    );
    for (line, text) in (block.line + 1..).zip(block.source.lines()) {
        let Some(found) = UNQUOTED.captures(text) else {
            continue;
        };
        let alias = found.get(2).map(|anchor| format!("*{}", anchor.as_str()));
        let is_real_anchor = alias.is_some_and(|alias| block.source.contains(&alias));
        if !is_real_anchor {
            problems.malformed(
                line,
                format!("YAML would read only a part of this `{}`", &found[1]),
                "put the regex in 'single quotes', on one line",
            );
        }
    }
}

fn known_keys() -> Vec<&'static str> {
    let keys = KINDS.iter().flat_map(Definition::keys).chain(&COMMON_KEYS);
    let names: IndexSet<_> = keys.map(|key| key.name).collect();
    names.into_iter().collect()
}

fn keys_of(mapping: &Node) -> Vec<&str> {
    match &mapping.data {
        Data::Map(pairs) => pairs.keys().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

fn check(
    fields: &Fields,
    keys: &[&str],
    config: &Config,
    problems: &mut FileProblems,
) -> Option<Check> {
    let Some(definition) = KINDS.iter().find(|kind| keys.contains(&kind.key.name)) else {
        let names: Vec<_> = KINDS.iter().map(|kind| kind.key.name).collect();
        let hint = format!("add one of: {}", names.join(", "));
        problems.malformed(
            fields.line(),
            "this check does not say what must hold",
            hint,
        );
        return None;
    };
    report_stray_keys(definition, fields, keys, problems);
    let optional = fields.flag("optional", problems);
    let secret = fields.flag("secret", problems);
    let severity = fields.parsed("severity", problems, Severity::parse);
    let kind = (definition.read)(fields, config, problems)?;

    let mut check = Check::new(kind, fields.line());
    check.optional = optional.unwrap_or(false);
    check.secret |= secret.unwrap_or(false);
    check.severity = severity.unwrap_or(Severity::Blocker);
    check.product_only = fields.flag("product_only", problems).unwrap_or(false);
    check.examples = examples::read(fields, problems);
    Some(check)
}

fn report_stray_keys(
    definition: &Definition,
    fields: &Fields,
    keys: &[&str],
    problems: &mut FileProblems,
) {
    let takes = |name: &str| {
        definition
            .keys()
            .chain(&COMMON_KEYS)
            .any(|key| key.name == name)
    };
    for stray in keys.iter().filter(|name| !takes(name)) {
        problems.malformed(
            fields
                .get(stray)
                .map_or(fields.line(), |value| value.key_line),
            format!("`{stray}` does not go with `{}`", definition.key.name),
            "remove it, or make the block a list of checks",
        );
    }
}
