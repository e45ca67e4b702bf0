//! The table of languages.

mod c;
pub mod csharp;
mod go;
mod java;
mod php;
mod python;
mod ruby;
mod rust;
mod shell;
pub mod typescript;

use std::sync::LazyLock;

use regex::Regex;

use super::language::Language;
use crate::base::text::pattern;

static LANGUAGES: &[Language] = &[
    c::C,
    c::CPP,
    csharp::LANGUAGE,
    go::LANGUAGE,
    java::LANGUAGE,
    php::LANGUAGE,
    python::LANGUAGE,
    ruby::LANGUAGE,
    rust::LANGUAGE,
    typescript::TYPESCRIPT,
    typescript::TSX,
    typescript::JAVASCRIPT,
];

pub fn of(path: &str) -> Option<&'static Language> {
    LANGUAGES.iter().find(|language| language.is_that_of(path))
}

/// Every language that a pattern can be written in.
pub fn with_patterns() -> impl Iterator<Item = &'static Language> {
    LANGUAGES.iter().chain([&shell::LANGUAGE])
}

/// The language in which patterns read a file, by its name or else by its `#!` line.
pub fn for_patterns(path: &str, text: &str) -> Option<&'static Language> {
    static SHEBANG: LazyLock<Regex> =
        pattern!(r"\A#!.*?\b(sh|bash|dash|ksh|python|node|ruby|php)[0-9.]*(?:\s|\z)");
    if let Some(language) = with_patterns().find(|language| language.is_that_of(path)) {
        return Some(language);
    }
    let name = match &SHEBANG.captures(text)?[1] {
        "python" => "py",
        "node" => "js",
        "ruby" => "rb",
        "php" => "php",
        _ => "sh",
    };
    with_patterns().find(|language| language.name == name)
}
