//! Evidence as claimed, and evidence as checked. Only this module makes the second.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text::{self, Lines, Secrets};
use crate::tree::pattern::Pattern;
use crate::tree::search::{self, Hit};
use crate::tree::{File, Globs, Tree};

const LONGEST_QUOTE: usize = 2000;

/// What someone says is in the tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claimed {
    pub path: Option<String>,
    pub line: Option<usize>,
    pub quote: Option<String>,
    pub pattern: Option<String>,
    pub glob: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Evidence {
    Quote(Citation),
    Absence(Absence),
    /// What a check saw that has no place in a file, such as a command's exit status.
    Seen {
        quote: String,
    },
}

/// Text that is in the audited tree, at this line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Citation {
    path: String,
    line: usize,
    quote: String,
    /// A hash of all that a check objects to, when the quote shows only a part of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    whole: Option<String>,
}

/// A search that covered at least one file, all of each, and found nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Absence {
    pattern: String,
    glob: String,
    files: usize,
}

impl Citation {
    /// For checks, which read the file themselves.
    pub fn seen_by_code(path: &str, line: usize, quote: String) -> Self {
        Self { path: path.to_owned(), line, quote, whole: None }
    }

    pub fn part_of(self, whole: Option<String>) -> Self {
        Self { whole, ..self }
    }

    pub fn whole(&self) -> Option<&str> {
        self.whole.as_deref()
    }

    /// A whole line, if the file has it.
    pub fn of_line(path: &str, text: &str, line: usize) -> Option<Self> {
        let lines = Lines::new(text);
        (1..=lines.count())
            .contains(&line)
            .then(|| Self::seen_by_code(path, line, text::clip(lines.get(line).trim(), LONGEST_QUOTE)))
    }

    /// Finds a quote, ignoring white space. A wrong line is corrected when the quote is unique.
    pub fn of_quote(path: &str, text: &str, line: Option<usize>, quote: &str) -> Result<Self, String> {
        let wanted: String = quote.split_whitespace().collect();
        if wanted.is_empty() {
            return Err("the quote is blank; copy the text of the line that shows it".into());
        }
        let (lines, dense) = (Lines::new(text), Dense::new(text));
        let found: Vec<_> =
            dense.text.match_indices(&wanted).map(|(at, _)| dense.source_of(at..at + wanted.len())).collect();
        let covers = |span: &&Range<usize>| {
            line.is_some_and(|line| (lines.number_at(span.start)..=lines.number_at(span.end - 1)).contains(&line))
        };
        let span = match (found.iter().find(covers), &found[..]) {
            (Some(span), _) | (None, [span]) => span.clone(),
            (None, []) => {
                let there = line.filter(|line| (1..=lines.count()).contains(line));
                let there =
                    there.map(|line| format!(" (line {line} reads: {})", text::clip(lines.get(line).trim(), 200)));
                return Err(format!(
                    "that quote is not in {path}{}; copy one unbroken stretch of the file, without line numbers or `...`",
                    there.unwrap_or_default()
                ));
            }
            (None, several) => {
                let places: Vec<_> = several.iter().map(|span| lines.number_at(span.start).to_string()).collect();
                return Err(format!(
                    "that quote is on lines {} of {path}; give the line that you mean",
                    text::some_of(&places, 8)
                ));
            }
        };
        Ok(Self::seen_by_code(path, lines.number_at(span.start), text::clip(&text[span], LONGEST_QUOTE)))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn line(&self) -> usize {
        self.line
    }

    pub fn quote(&self) -> &str {
        &self.quote
    }
}

/// A text without its white space, which remembers where each word came from.
struct Dense {
    text: String,
    /// Each word's offset here, and in the source.
    words: Vec<(usize, usize)>,
}

impl Dense {
    fn new(source: &str) -> Self {
        let mut dense = Self { text: String::with_capacity(source.len()), words: Vec::new() };
        let mut offset = 0;
        for piece in source.split_inclusive(char::is_whitespace) {
            if !piece.trim_end().is_empty() {
                dense.words.push((dense.text.len(), offset));
                dense.text.push_str(piece.trim_end());
            }
            offset += piece.len();
        }
        dense
    }

    fn source_of(&self, span: Range<usize>) -> Range<usize> {
        let source = |at: usize| {
            let (here, there) = self.words[self.words.partition_point(|(start, _)| *start <= at) - 1];
            there + at - here
        };
        source(span.start)..source(span.end - 1) + 1
    }
}

/// A search of some files, as an agent is shown it.
#[derive(Default)]
pub struct Search {
    pub matches: Vec<Citation>,
    /// How many lines match, which may be more than `matches` holds.
    pub total: usize,
    pub files: usize,
    /// Files in the glob that could not be searched.
    pub unread: Vec<String>,
}

impl Search {
    pub fn run(
        tree: &Tree,
        files: &[&File],
        pattern: &str,
        glob: &str,
        most: usize,
        secrets: &Secrets,
    ) -> Result<Self, String> {
        use rayon::prelude::*;
        let (regex, globs) = (Pattern::new(search::compile(pattern)?), Globs::one(glob)?);
        let one = |file: &&File| {
            let mut found = Self { files: 1, ..Self::default() };
            let mut last_line = 0;
            let mut keep = |hit: Hit| {
                if std::mem::replace(&mut last_line, hit.line) != hit.line {
                    found.total += 1;
                    if found.matches.len() < most {
                        found.matches.push(Citation::seen_by_code(
                            &file.path,
                            hit.line,
                            secrets.excerpt(&file.path, hit.context, hit.focus, false),
                        ));
                    }
                }
            };
            let searched = tree
                .read(file)
                .and_then(|mut content| Ok(content.windows(|window| regex.hits(window).for_each(&mut keep))?));
            found.unread.extend(searched.is_err().then(|| file.path.clone()));
            found
        };
        let join = |mut all: Self, more: Self| {
            all.matches.extend(more.matches.into_iter().take(most - all.matches.len()));
            all.unread.extend(more.unread);
            Self { total: all.total + more.total, files: all.files + more.files, ..all }
        };
        let mut all = files.par_iter().filter(|file| globs.matches(&file.path)).map(one).reduce(Self::default, join);
        all.unread
            .extend(tree.not_read().iter().filter(|entry| entry.matters_to(&globs)).map(|entry| entry.path.clone()));
        Ok(all)
    }

    /// Changes whenever a match does, or the search stops being complete.
    pub fn digest(&self) -> String {
        crate::digest::sha256(serde_json::json!([self.matches, self.total, self.unread, self.files == 0]).to_string())
    }

    /// The search as evidence that something is not there.
    pub fn into_absence(self, pattern: &str, glob: &str) -> Result<Absence, String> {
        if let Some(first) = self.matches.first() {
            let found = format!("{}:{}: {}", first.path, first.line, first.quote);
            return Err(format!(
                "`{pattern}` is not absent from `{glob}`: it matches {found}; read that, then quote it or search more exactly"
            ));
        }
        if !self.unread.is_empty() {
            return Err(format!(
                "the search is incomplete: {} could not be read; narrow the glob",
                text::some_of(&self.unread, 5)
            ));
        }
        if self.files == 0 {
            return Err(format!(
                "`{glob}` covers no file, so the search shows nothing; use a glob that covers where it would be"
            ));
        }
        Ok(Absence { pattern: pattern.to_owned(), glob: glob.to_owned(), files: self.files })
    }
}

impl Absence {
    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    pub fn glob(&self) -> &str {
        &self.glob
    }
}

impl Evidence {
    pub fn citation(&self) -> Option<&Citation> {
        if let Self::Quote(citation) = self { Some(citation) } else { None }
    }

    /// The text that a waiver's `match` is looked for in.
    pub fn quote(&self) -> &str {
        match self {
            Self::Quote(Citation { quote, .. }) | Self::Seen { quote } => quote,
            Self::Absence(absence) => &absence.pattern,
        }
    }
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Quote(Citation { path, line, quote, .. }) => write!(formatter, "{path}:{line}: {quote}"),
            Self::Absence(Absence { pattern, glob, files }) => {
                write!(formatter, "no match for {pattern} in {glob} ({})", text::count(*files, "file"))
            }
            Self::Seen { quote } => formatter.write_str(quote),
        }
    }
}
