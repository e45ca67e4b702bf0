//! Evidence as claimed, and evidence as checked. Only this module makes the second.

mod bearing;
mod search;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::digest;
use crate::base::text::{self, Lines, Position};
pub use bearing::Subject;
pub use search::{Search, Searcher};

const LONGEST_QUOTE: usize = 2000;
const LONGEST_SIDE: usize = 160;
/// A quote with fewer letters and signs could be guessed, unless it is all that its line has.
const SHORTEST_QUOTE: usize = 8;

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
    /// A hash of the statement without its layout, when it goes on past the quoted line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unwrapped: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    in_line: Option<Box<InLine>>,
}

/// How a quote lies in its first line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct InLine {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub before: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub after: String,
    /// The part of the quote that offends, if that is not all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focus: Option<Range<usize>>,
}

/// A search that covered at least one file, all of each, and found nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Absence {
    pattern: String,
    glob: String,
    files: usize,
    /// A file that it covered, in which a secret is masked.
    #[serde(skip)]
    masked_in: Option<String>,
}

/// A quote that has been found in its file.
pub struct Quote {
    pub at: Citation,
    pub span: Range<Position>,
    /// It is long enough that only a reader of that place could have given it.
    pub is_telling: bool,
    /// It is a word at least, and its line has it only once.
    pub names_a_place: bool,
}

impl Citation {
    /// For checks, which read the file themselves.
    pub fn seen_by_code(path: &str, line: usize, quote: String) -> Self {
        Self {
            path: path.to_owned(),
            line,
            quote,
            whole: None,
            unwrapped: None,
            in_line: None,
        }
    }

    pub fn part_of(self, whole: Option<String>) -> Self {
        Self { whole, ..self }
    }

    pub fn whole(&self) -> Option<&str> {
        self.whole.as_deref()
    }

    /// The same for a statement however it is laid out.
    pub fn hash_of_statement(statement: &str) -> String {
        digest::key(&["statement", &text::without_layout(statement)])
    }

    pub fn wrapped_from(self, unwrapped: Option<String>) -> Self {
        Self { unwrapped, ..self }
    }

    pub fn unwrapped(&self) -> Option<&str> {
        self.unwrapped.as_deref()
    }

    pub fn lying(self, in_line: InLine) -> Self {
        Self {
            in_line: (in_line != InLine::default()).then(|| in_line.into()),
            ..self
        }
    }

    /// Its first line as the file has it, and the span to mark there.
    pub fn source_line(&self) -> (String, Range<usize>) {
        let quoted = self.quote.lines().next().unwrap_or_default();
        let Some(in_line) = &self.in_line else {
            return (quoted.to_owned(), 0..quoted.len());
        };
        let focus = in_line.focus.clone();
        let focus = focus.filter(|focus| quoted.get(focus.clone()).is_some());
        let focus = focus.unwrap_or(0..quoted.len());
        let start = in_line.before.len();
        let line = format!("{}{quoted}{}", in_line.before, in_line.after);
        (line, start + focus.start..start + focus.end)
    }

    /// A whole line, if the file has it.
    pub fn of_line(path: &str, text: &str, line: usize) -> Option<Self> {
        let lines = Lines::new(text);
        (1..=lines.count()).contains(&line).then(|| {
            Self::seen_by_code(
                path,
                line,
                text::clip(lines.get(line).trim(), LONGEST_QUOTE),
            )
        })
    }

    pub fn of_quote(
        path: &str,
        text: &str,
        line: Option<usize>,
        quote: &str,
    ) -> Result<Self, String> {
        Quote::find(path, text, line, quote).map(|quote| quote.at)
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

impl Quote {
    /// What stands on either side of it in the text that it was found in.
    pub fn in_line(&self, text: &str) -> InLine {
        let Range { start, end } = self.span;
        let line = Lines::new(text).get(start.line);
        let before = line.get(..start.offset).unwrap_or_default();
        let after = line.get(end.offset..).filter(|_| end.line == start.line);
        let from = before.ceil_char_boundary(before.len().saturating_sub(LONGEST_SIDE));
        InLine {
            before: before[from..].to_owned(),
            after: text::clip(after.unwrap_or_default().trim_end(), LONGEST_SIDE),
            focus: None,
        }
    }

    /// Each line on which the quote begins, white space aside.
    #[cfg(feature = "review")]
    pub fn lines_with(text: &str, quote: &str) -> Vec<usize> {
        let lines = Lines::new(text);
        let spans = Dense::new(text).spans_of(quote);
        spans
            .iter()
            .map(|span| lines.number_at(span.start))
            .collect()
    }

    /// White space is ignored. A wrong line is corrected when the quote is unique.
    pub fn find(path: &str, text: &str, line: Option<usize>, quote: &str) -> Result<Self, String> {
        let wanted: String = quote.split_whitespace().collect();
        if wanted.is_empty() {
            return Err("the quote is blank; copy the text of the line that shows it".into());
        }
        let lines = Lines::new(text);
        let found = Dense::new(text).spans_of(quote);
        let covers = |span: &&Range<usize>| {
            line.is_some_and(|line| {
                (lines.number_at(span.start)..=lines.number_at(span.end - 1)).contains(&line)
            })
        };
        let span = match (found.iter().find(covers), &found[..]) {
            (Some(span), _) | (None, [span]) => span.clone(),
            (None, []) => {
                let there = line.filter(|line| (1..=lines.count()).contains(line));
                let there = there.map(|line| {
                    format!(
                        " (line {line} reads: {})",
                        text::clip(lines.get(line).trim(), 200)
                    )
                });
                return Err(format!(
                    "that quote is not in {path}{}; copy one unbroken stretch of the file, without line numbers or `...`",
                    there.unwrap_or_default()
                ));
            }
            (None, several) => {
                let places: Vec<_> = several
                    .iter()
                    .map(|span| lines.number_at(span.start).to_string())
                    .collect();
                return Err(format!(
                    "that quote is on lines {} of {path}; give the line that you mean",
                    text::some_of(&places, 8)
                ));
            }
        };
        let start = lines.position_at(span.start);
        let length = wanted.chars().count();
        let has_word = wanted.contains(char::is_alphanumeric);
        let is_whole_line = lines.get(start.line).trim() == &text[span.clone()];
        let on_its_line = found
            .iter()
            .filter(|other| lines.number_at(other.start) == start.line)
            .count();
        Ok(Self {
            is_telling: has_word
                && (length >= SHORTEST_QUOTE || (is_whole_line && found.len() == 1)),
            names_a_place: has_word && length >= 3 && on_its_line == 1,
            span: start..lines.position_at(span.end),
            at: Citation::seen_by_code(path, start.line, text::clip(&text[span], LONGEST_QUOTE)),
        })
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
        let mut dense = Self {
            text: String::with_capacity(source.len()),
            words: Vec::new(),
        };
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

    /// Where the source has the quote. A blank one is nowhere.
    fn spans_of(&self, quote: &str) -> Vec<Range<usize>> {
        let wanted: String = quote.split_whitespace().collect();
        if wanted.is_empty() {
            return Vec::new();
        }
        let found = self.text.match_indices(&wanted);
        found
            .map(|(at, _)| self.source_of(at..at + wanted.len()))
            .collect()
    }

    fn source_of(&self, span: Range<usize>) -> Range<usize> {
        let source = |at: usize| {
            let (here, there) =
                self.words[self.words.partition_point(|(start, _)| *start <= at) - 1];
            there + at - here
        };
        source(span.start)..source(span.end - 1) + 1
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
        if let Self::Quote(citation) = self {
            Some(citation)
        } else {
            None
        }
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
            Self::Quote(Citation {
                path, line, quote, ..
            }) => write!(formatter, "{path}:{line}: {quote}"),
            Self::Absence(Absence {
                pattern,
                glob,
                files,
                ..
            }) => {
                write!(
                    formatter,
                    "no match for {pattern} in {glob} ({})",
                    text::count(*files, "file")
                )
            }
            Self::Seen { quote } => formatter.write_str(quote),
        }
    }
}
