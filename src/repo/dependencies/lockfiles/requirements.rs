//! pip's requirements files.

use std::sync::LazyLock;

use regex::Regex;

use super::listing::{Listing, is_archive};
use crate::base::text::pattern;
use crate::repo::dependencies::package::Pin;

/// pip ends a line, and so a comment, at each of these too.
const BREAKS: [char; 9] = [
    '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}',
];

pub fn read(text: &str, listing: &mut Listing) {
    static COMMENT: LazyLock<Regex> = pattern!(r"(^|\s)#.*");
    let mut statement = String::new();
    let mut first = None;
    // The empty line ends a statement that the last line continues.
    let lines = (1..).zip(text.lines().chain([""]));
    let lines = lines.flat_map(|(number, line)| line.split(BREAKS).map(move |part| (number, part)));
    for (number, line) in lines {
        let start = *first.get_or_insert(number);
        let line = COMMENT.replace(line, "");
        if let Some(continued) = line.trim_end().strip_suffix('\\') {
            statement += continued;
            continue;
        }
        statement += &line;
        read_statement(statement.trim(), start, listing);
        statement.clear();
        first = None;
    }
}

fn read_statement(statement: &str, line: usize, listing: &mut Listing) {
    static OPTION: LazyLock<Regex> = pattern!(r"^(--[a-z-]+|-[a-zA-Z])[\s=]*(.*)");
    match OPTION.captures(statement).map(|found| found.extract().1) {
        Some(["-r" | "--requirement", file]) => {
            let file = file.trim_matches(['"', '\'']);
            listing.includes.push(file.to_owned());
        }
        Some(["-e" | "--editable", project]) if !project.contains(':') => {}
        Some(["-e" | "--editable", url]) => requirement(url, line, listing),
        Some(_) => {}
        None if statement.is_empty() => {}
        None => requirement(statement, line, listing),
    }
}

/// Reads one requirement, as PEP 508 or pip writes it.
pub fn requirement(statement: &str, line: usize, listing: &mut Listing) {
    static NAMED: LazyLock<Regex> = pattern!(
        r"^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*(@.*|\(?(?:\s*[=<>!~]=*\s*[\w.*+!-]+\s*,?)*\)?)$"
    );
    static ENDING: LazyLock<Regex> = pattern!(r"(;|\s--).*");
    static EGG: LazyLock<Regex> = pattern!(r"[#&]egg=([\w.-]+)");

    let statement = ENDING.replace(statement, "");
    let statement = statement.trim();
    if is_own_folder(statement) {
        return;
    }
    if let Some((_, [name, rest])) = NAMED.captures(statement).map(|found| found.extract())
        && !is_archive(name)
    {
        return match rest.strip_prefix('@').map(str::trim) {
            Some(url) if is_own_folder(url) => {}
            Some(_) => listing.add(name, Pin::Source, line),
            None => listing.add(name, pin_of(rest), line),
        };
    }
    if let Some((name, version)) = archive(statement) {
        return listing.add(name, Pin::Version(version.to_owned()), line);
    }
    match EGG.captures(statement) {
        Some(found) => listing.add(&found[1], Pin::Source, line),
        None => {
            let cause = format!(
                "{}:{line} is not a requirement that names its package",
                listing.path
            );
            let hint = "write it as `NAME==VERSION` or `NAME @ URL`";
            listing.gap("unnamed-requirement", cause, hint);
        }
    }
}

fn is_own_folder(place: &str) -> bool {
    (place.starts_with('.') || place.starts_with("file:")) && !is_archive(place)
}

/// The name and the version in the file name of a wheel or of a source archive.
fn archive(place: &str) -> Option<(&str, &str)> {
    static FILE: LazyLock<Regex> = pattern!(
        r"(?:^|/)([\w.-]+?)-(\d[\w.!+]*?)(?:-[^/]*\.whl|\.tar\.gz|\.zip)(?:#(?:sha|md5).*)?$"
    );
    let (_, [name, version]) = FILE.captures(place)?.extract();
    Some((name, version))
}

fn pin_of(specifiers: &str) -> Pin {
    let mut each = specifiers.trim_matches(['(', ')']).split(',');
    let exact = each.find_map(|specifier| specifier.trim().strip_prefix("=="));
    match exact.map(|version| version.trim_start_matches('=').trim()) {
        Some(version) if !version.contains('*') => Pin::Version(version.to_owned()),
        _ => Pin::Range,
    }
}
