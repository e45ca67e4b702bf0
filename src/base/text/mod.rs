//! Decodes, escapes, masks and formats text.

mod encoding;
pub mod escape;
mod lines;
pub mod long_line;
mod marked;
mod patch;
pub mod secrets;

#[cfg(feature = "review")]
pub use encoding::decode_exactly;
pub use encoding::{Editable, Pieces, decode, read};
pub use lines::{Lines, Position};
pub use marked::{Marked, plain};
pub use patch::patch;
pub use secrets::{Secret, Secrets};

/// At most `most` bytes of the text, marked where it was cut.
pub fn clip(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(most)])
    }
}

/// The text with each run of white space made one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A line of code without what a formatter may change: spaces that part no words, the kind of its
/// quotes, and a comma or a semicolon before an end.
pub fn without_layout(code: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    // In a shell, the kind of quote decides whether a variable is expanded.
    let may_expand = code.contains(['$', '`']);
    let mut bare = String::with_capacity(code.len());
    for word in code.split_whitespace() {
        if bare.ends_with(is_word) && word.starts_with(is_word) {
            bare.push(' ');
        }
        for letter in word.chars() {
            if matches!(letter, ')' | ']' | '}') && bare.ends_with(',') {
                bare.pop();
            }
            bare.push(if letter == '\'' && !may_expand {
                '"'
            } else {
                letter
            });
        }
    }
    bare.trim_end_matches([',', ';']).to_owned()
}

/// A text up to the end of its first sentence, on one line.
pub fn first_sentence(text: &str) -> String {
    let text = squeeze(text);
    let mut ends = text.match_indices(". ").map(|(at, _)| at);
    let end = ends.find(|at| text[at + 2..].starts_with(char::is_uppercase));
    let sentence = &text[..end.unwrap_or(text.len())];
    sentence.trim_end_matches('.').to_owned()
}

/// A number with its noun, such as "1 rule" or "2 rules".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many were left out.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names
        .iter()
        .take(most)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if names.len() > most {
        format!("{shown} and {} more", names.len() - most)
    } else {
        shown
    }
}

/// The known name that a misspelt one most likely meant.
pub fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name = name.to_lowercase();
    let scored = known
        .into_iter()
        .map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    let close = scored.filter(|(score, _)| *score > 0.8);
    close
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .map(|(_, known)| known)
}

/// A hint for a name that is not among the known ones.
pub fn suggest(name: &str, known: &[impl AsRef<str>]) -> String {
    match nearest(name, known.iter().map(AsRef::as_ref)) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("use one of: {}", some_of(known, 50)),
    }
}

/// A regex that is part of the program, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("a built-in pattern is valid")
        })
    };
}
pub(crate) use pattern;

/// The words of an identifier or a file's name, in lower case, with a space between them.
pub fn words_of_name(name: &str) -> String {
    let mut words = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        if !letter.is_alphanumeric() || (letter.is_uppercase() && follows_lower_case) {
            words.push(' ');
        }
        if letter.is_alphanumeric() {
            words.extend(letter.to_lowercase());
        }
        follows_lower_case = letter.is_lowercase() || letter.is_numeric();
    }
    words
}
