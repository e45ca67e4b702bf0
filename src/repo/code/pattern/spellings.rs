//! The other ways to write what a pattern means, which ast-grep takes for other code.

use indexmap::IndexSet;

use crate::repo::code::language::Language;

/// Each `$$$` doubles the spellings.
const MOST_SPELLINGS: usize = 16;
const WITH_TWO_QUOTES: [&str; 6] = ["js", "php", "py", "rb", "ts", "tsx"];

/// The pattern itself comes first. Some of the others may not parse.
pub fn of(pattern: &str, language: &Language) -> IndexSet<String> {
    let mut spellings = IndexSet::from([pattern.to_owned()]);
    let mut next = 0;
    while next < spellings.len().min(MOST_SPELLINGS) {
        let shorter = without_a_gap(&spellings[next]);
        spellings.extend(shorter);
        next += 1;
    }
    if WITH_TWO_QUOTES.contains(&language.name) {
        let swapped: Vec<_> = spellings.iter().map(|it| with_other_quotes(it)).collect();
        spellings.extend(swapped);
    }
    spellings
}

/// ast-grep lets `$$$` stand for nothing, but still wants the comma before it.
fn without_a_gap(pattern: &str) -> Vec<String> {
    let without = |(start, gap): (usize, &str)| {
        let before = pattern[..start].trim_end().strip_suffix(',')?;
        let after = &pattern[start + gap.len()..];
        let is_named = after.starts_with(|letter: char| letter.is_alphabetic() || letter == '_');
        (!is_named).then(|| format!("{before}{after}"))
    };
    pattern.match_indices("$$$").filter_map(without).collect()
}

fn with_other_quotes(pattern: &str) -> String {
    let other = |letter| match letter {
        '"' => '\'',
        '\'' => '"',
        _ => letter,
    };
    pattern.chars().map(other).collect()
}
