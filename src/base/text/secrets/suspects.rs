//! What else may be secret in a file that is known to hold a secret.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{PASSWORD_MASK, password};
use crate::base::text::pattern;

/// A word of base64 this long is masked even if it has few changes of case.
const LONG_WORD: usize = 40;

/// Masks, in text whose known secrets are masked, the rest of each value that a mask lies in and
/// every word that looks random. Lines keep their numbers.
pub fn mask(masked: &str) -> String {
    static SUSPECT: LazyLock<Regex> = pattern!(
        r#"(?x) "[^"\n]*?(\[secret:\w+\])[^"\n]*" | '[^'\n]*?(\[secret:\w+\])[^'\n]*'
          | [A-Za-z0-9+/_.-]*(\[secret:\w+\])[^\s"']* | [A-Za-z0-9+/_-]{8,}"#
    );
    let replace = |found: &Captures| {
        let whole = &found[0];
        let is_long = whole.len() >= LONG_WORD && !whole.contains(['_', '-']);
        match (found.get(1), found.get(2), found.get(3)) {
            (Some(mask), ..) => format!("\"{}\"", mask.as_str()),
            (_, Some(mask), _) => format!("'{}'", mask.as_str()),
            (.., Some(mask)) => mask.as_str().to_owned(),
            _ if is_long || password::looks_random(whole) => PASSWORD_MASK.to_owned(),
            _ => whole.to_owned(),
        }
    };
    SUSPECT.replace_all(masked, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn the_rest_of_a_secret_and_its_partner_are_masked_and_code_is_not() {
        for (text, expected) in [
            (
                "key = '[secret:3fa91c] and the rest'",
                "key = '[secret:3fa91c]'",
            ),
            (
                "KEY=live.[secret:3fa91c]the!rest next",
                "KEY=[secret:3fa91c] next",
            ),
            ("pair: \"q8Zk2Lw9XbT4\"\n", "pair: \"[secret:value]\"\n"),
            ("def read_settings(request):", "def read_settings(request):"),
        ] {
            assert_eq!(mask(text), expected);
        }
    }
}
