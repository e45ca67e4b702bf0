//! Text as it comes in (encodings), as it goes out (escapes), and what must not go out (secrets).

mod encoding;
pub mod escape;
mod marked;
mod patch;
mod secrets;

pub use encoding::{Editable, Encoding, as_utf32, decode, decoding_reader, read};
pub use marked::{Marked, plain};
pub use patch::patch;
pub use secrets::Secrets;

/// Turns byte offsets into line numbers, counted from 1.
pub struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        Self { text, starts: std::iter::once(0).chain(breaks).collect() }
    }

    pub fn number_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset)
    }

    /// The offset at which a line starts.
    pub fn start(&self, number: usize) -> usize {
        self.starts.get(number.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    /// Lines `first` to `last`, without the final line break.
    pub fn span(&self, first: usize, last: usize) -> &'t str {
        let text = &self.text[self.start(first)..self.start(last.max(first).saturating_add(1))];
        text.strip_suffix('\n').unwrap_or(text)
    }

    pub fn get(&self, number: usize) -> &'t str {
        self.span(number, number)
    }

    pub fn count(&self) -> usize {
        self.starts.len() - usize::from(self.starts.last() == Some(&self.text.len()))
    }
}

/// By a share of its bytes, not by a single NUL: one odd byte in a comment must not take source out of the audit.
pub fn is_binary(decoded: &str, bytes: usize) -> bool {
    if decoded.is_ascii() {
        return decoded.bytes().filter(|byte| matches!(byte, 0..=8 | 14..=31 | 127)).count() * 10 > bytes;
    }
    let noise =
        decoded.chars().filter(|letter| *letter == '\u{fffd}' || (letter.is_control() && !letter.is_whitespace()));
    noise.count() * 10 > bytes
}

/// At most `most` bytes of the text, marked where it was cut.
pub fn clip(text: &str, most: usize) -> String {
    if text.len() <= most { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(most)]) }
}

/// The text with each run of white space made one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "1 rule", "2 rules".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many were left out.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// The known name that a misspelt one most likely meant.
pub fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name = name.to_lowercase();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}

/// A mend for a name that is not among the known ones.
pub fn suggest(name: &str, known: &[impl AsRef<str>]) -> String {
    match nearest(name, known.iter().map(AsRef::as_ref)) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("use one of: {}", some_of(known, 30)),
    }
}

/// A regex that is part of the program, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a built-in pattern is valid"))
    };
}
pub(crate) use pattern;
