//! How a kind of check is written: its keys, and the readers that several kinds share.

use regex::Regex;

use super::check::Kind;
use super::content::ContentCheck;
use crate::base::problem::FileProblems;
use crate::base::text;
use crate::repo::config::Config;
use crate::repo::document::Fields;
use crate::repo::tree::{Globs, search};

pub struct Definition {
    /// The key that names the kind.
    pub key: Key,
    /// The other keys that it takes, apart from those that every kind takes.
    pub other_keys: &'static [Key],
    /// Reads a check of this kind. It must report a problem whenever it returns `None`.
    pub read: fn(&Fields, &Config, &mut FileProblems) -> Option<Kind>,
}

/// A key of a check, as the published schema describes it.
#[derive(Clone, Copy)]
#[cfg_attr(not(test), expect(dead_code, reason = "a test generates the schema"))]
pub struct Key {
    pub name: &'static str,
    pub value: ValueType,
    pub description: &'static str,
    pub presence: Presence,
}

#[derive(Clone, Copy)]
#[cfg_attr(not(test), expect(dead_code, reason = "a test generates the schema"))]
pub enum ValueType {
    Any,
    Code,
    Examples,
    Flag,
    Text,
    Globs,
    JsonPath,
    JsonPaths,
    Severity,
    Sites,
    /// A mapping with these keys.
    Keys(&'static [Key]),
    Word(&'static [&'static str]),
    NumberUpTo(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Optional,
    Required,
    /// A check has exactly one of its kind's alternatives.
    Alternative,
    /// The key is allowed only beside the key of this name.
    Beside(&'static str),
}

pub const FILES: Key = Key::new(
    "files",
    ValueType::Globs,
    "The files that the check looks at.",
)
.with(Presence::Required);

pub const EXAMPLES: Key = Key::new(
    "examples",
    ValueType::Examples,
    "Texts that the check fails, and texts that it passes. They are tried whenever it is loaded.",
);

pub const PRODUCT_ONLY: Key = Key::new(
    "product_only",
    ValueType::Flag,
    "Leave out tests, examples, and vendored or generated files.",
);

impl Definition {
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.other_keys.iter().chain([&self.key])
    }
}

impl Key {
    pub const fn new(name: &'static str, value: ValueType, description: &'static str) -> Self {
        Self {
            name,
            value,
            description,
            presence: Presence::Optional,
        }
    }

    pub const fn with(self, presence: Presence) -> Self {
        Self { presence, ..self }
    }
}

/// Reads `files` for a check on content. A mistake there is reported even if `test` had one too.
pub fn on_files(
    name: &str,
    test: Option<impl ContentCheck + 'static>,
    fields: &Fields,
    problems: &mut FileProblems,
) -> Option<Kind> {
    let files = files(name, fields, problems)?;
    Some(Kind::Content {
        files,
        test: Box::new(test?),
    })
}

pub fn files(kind: &str, fields: &Fields, problems: &mut FileProblems) -> Option<Globs> {
    if fields.get("files").is_none() {
        problems.malformed(
            fields.line(),
            format!("`{kind}` needs `files`"),
            "add a glob, such as `files: src/**`",
        );
    }
    Globs::read(fields, "files", problems)
}

pub fn regex(written: &str) -> Result<Regex, String> {
    if written.contains('\u{8}') {
        return Err(
            "in \"double quotes\" YAML turns \\b into a backspace; use 'single quotes'".into(),
        );
    }
    // A block scalar ends in a line break that its author did not mean.
    let trimmed = written.strip_suffix('\n').filter(|rest| !rest.is_empty());
    search::compile(trimmed.unwrap_or(written))
}

pub fn command_name(written: &str, config: &Config) -> Result<String, String> {
    if config.commands.contains_key(written) {
        return Ok(written.to_owned());
    }
    let known: Vec<_> = config.commands.keys().collect();
    let hint = text::suggest(written, &known);
    Err(format!(
        "`{written}` is not a key of `commands` in .github/failif.yml; {hint}"
    ))
}
