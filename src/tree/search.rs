//! Regex search over a file of any size or encoding, shared by checks and agents.

use std::io::{self, Read, Seek};
use std::ops::Range;

use regex::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::Content;
use crate::text::{self, Encoding};

/// A huge file is searched in windows, each overlapping the next by the longest match that is sure to be found.
const WINDOW: usize = 8 << 20;
const OVERLAP: usize = 1 << 20;

/// How much of a long line is kept on each side of a match.
const CONTEXT: usize = 1000;
/// A minified file is one line, and may have a thousand matches.
const FARTHEST_LINE_END: usize = 32 << 10;

/// `^` and `$` match at line ends. The error is a mend.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    build(RegexBuilder::new(pattern).multi_line(true).crlf(true))
}

/// Reads each pattern as `compile` does. `None` if they are too large together.
pub(super) fn compile_set<'p>(patterns: impl Iterator<Item = &'p str>) -> Option<RegexSet> {
    RegexSetBuilder::new(patterns).multi_line(true).crlf(true).dfa_size_limit(32 << 20).build().ok()
}

pub fn build(builder: &RegexBuilder) -> Result<Regex, String> {
    builder.build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("mend the regex: {cause} (the syntax is that of Rust's regex crate)")
    })
}

/// A stretch of a file's text. A match belongs to the window in whose `own` range it starts.
pub struct Window<'t> {
    pub text: &'t str,
    own: Range<usize>,
    first_line: usize,
}

pub struct Hit<'t> {
    pub line: usize,
    pub matched: &'t str,
    /// The line that the match starts on, or that line's nearest part, and where the match lies in it.
    pub context: &'t str,
    pub focus: Range<usize>,
    /// The window's text, and where the match lies in that.
    within: (&'t str, Range<usize>),
}

impl<'t> Hit<'t> {
    /// All of each line that the match touches.
    pub fn lines(&self) -> &'t str {
        let (text, span) = &self.within;
        let floor = text.floor_char_boundary(span.start.saturating_sub(FARTHEST_LINE_END));
        let ceiling = text.ceil_char_boundary(span.end + FARTHEST_LINE_END);
        let end = span.start + text[span.clone()].trim_end().len();
        let from = text[floor..span.start].rfind('\n').map_or(floor, |at| floor + at + 1);
        &text[from..text[end..ceiling].find('\n').map_or(ceiling, |at| end + at)]
    }
}

impl<'t> Window<'t> {
    pub fn whole(text: &'t str) -> Self {
        Self { text, own: 0..usize::MAX, first_line: 1 }
    }

    pub fn hits<'r>(&self, regex: &'r Regex) -> impl Iterator<Item = Hit<'t>> + use<'r, 't> {
        let (text, own) = (self.text, self.own.clone());
        let (mut counted, mut line) = (0, self.first_line);
        // Searching from `own.start` rather than a slice lets `^` and `\b` see what comes before it.
        let mut from = text.ceil_char_boundary(own.start);
        let found = std::iter::from_fn(move || {
            let found = (from <= text.len()).then(|| regex.find_at(text, from))??;
            from = found.end()
                + if found.is_empty() { text[found.end()..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            Some(found)
        });
        found.take_while(move |found| found.start() < own.end).map(move |found| {
            // A pattern such as `^\s*x` starts matching on the blank lines above the one that it is about.
            let blank = found.len() - found.as_str().trim_start().len();
            let skipped =
                if blank < found.len() { found.as_str()[..blank].rfind('\n').map_or(0, |at| at + 1) } else { 0 };
            let start = found.start() + skipped;
            line += count_lines(&text[counted..start]);
            counted = start;
            let floor = text.floor_char_boundary(start.saturating_sub(CONTEXT));
            let ceiling = text.ceil_char_boundary(found.end() + CONTEXT);
            let from = text[floor..start].rfind('\n').map_or(floor, |at| floor + at + 1);
            let to = text[start..ceiling].find('\n').map_or(ceiling, |at| start + at);
            Hit {
                line,
                matched: found.as_str(),
                context: &text[from..to],
                focus: start - from..found.end().min(to) - from,
                within: (text, start..found.end()),
            }
        })
    }
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

impl Content {
    /// Visits all of the text. Bytes that only pose as UTF-16 are visited as they are, too.
    pub fn windows(&mut self, mut visit: impl FnMut(&Window)) -> io::Result<()> {
        match self {
            Self::Whole(bytes) => {
                visit(&Window::whole(&text::decode(bytes)));
                if Encoding::disguises_ascii(bytes) {
                    visit(&Window::whole(&String::from_utf8_lossy(bytes)));
                }
                text::as_utf32(bytes).inspect(|text| visit(&Window::whole(text)));
                Ok(())
            }
            Self::Huge(file) => {
                let mut head = [0; 2];
                file.read_exact(&mut head)?;
                file.rewind()?;
                if matches!(Encoding::of(&head), Encoding::Utf16 { .. }) {
                    stream(&*file, &mut visit)?;
                    file.rewind()?;
                }
                stream(text::decoding_reader(&*file), &mut visit)
            }
        }
    }
}

fn stream(mut reader: impl Read, visit: &mut impl FnMut(&Window)) -> io::Result<()> {
    let (mut text, mut bytes) = (String::new(), Vec::new());
    let (mut first_line, mut own_start) = (1, 0);
    loop {
        let ended = (&mut reader).take(WINDOW as u64).read_to_end(&mut bytes)? < WINDOW;
        // What may be half of a letter, or of a CRLF, waits for its other half.
        let unfinished = bytes.iter().rev().take(4).position(|byte| *byte == b'\r' || *byte >= 0xC0);
        let ready = bytes.len() - unfinished.filter(|_| !ended).map_or(0, |back| back + 1);
        let mut from = 0;
        for end in memchr::memmem::find_iter(&bytes[..ready], b"\r\n").chain([ready]) {
            match str::from_utf8(&bytes[from..end]) {
                Ok(valid) => text.push_str(valid),
                Err(_) => text.push_str(&String::from_utf8_lossy(&bytes[from..end])),
            }
            from = end + 1;
        }
        bytes.drain(..ready);
        let own_end = if ended { usize::MAX } else { text.len().saturating_sub(OVERLAP) };
        visit(&Window { text: &text, own: own_start..own_end, first_line });
        if ended {
            return Ok(());
        }
        let dropped = text.floor_char_boundary(own_end.saturating_sub(CONTEXT));
        first_line += count_lines(&text[..dropped]);
        own_start = own_end - dropped;
        text.drain(..dropped);
    }
}
