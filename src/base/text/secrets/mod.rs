//! The strings that no output, record or agent may see.

pub mod password;
pub mod shapes;
pub mod suspects;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::Value;

use crate::base::credentials::CREDENTIALS;
use crate::base::digest;
use shapes::Shape;

/// A shorter secret is masked only where it was found, or it would blot out ordinary text.
const SHORTEST: usize = 6;

/// Any stretch of a credential that is this long is masked.
const FRAGMENT: usize = 16;

/// A longer secret is a key on one line, which is found in base64 by its own shape.
const LONGEST_ENCODED: usize = 256;

/// A password may be weak, so its mask has no hash to try guesses against.
const PASSWORD_MASK: &str = "[secret:value]";

/// One line of a secret that was found in the tree. Deliberately not `Debug`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    value: String,
    reach: Reach,
    is_password: bool,
}

/// Where a secret is masked. A word is not masked everywhere, or a line in `.env` could hide a call from an agent.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Everywhere,
    AsValue,
    /// As a whole word, in the file at this path.
    InFile(String),
}

impl Secret {
    /// Each line of a key, a token, or what a `secret: true` check matched in that file.
    pub fn lines_of(path: &str, matched: &str) -> impl Iterator<Item = Self> {
        matched
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(move |line| {
                let reach = if line.len() < SHORTEST {
                    Reach::InFile(path.to_owned())
                } else {
                    Reach::Everywhere
                };
                Self {
                    value: line.to_owned(),
                    reach,
                    is_password: false,
                }
            })
    }

    pub fn password(value: &str) -> Self {
        let reach = if password::looks_random(value) {
            Reach::Everywhere
        } else {
            Reach::AsValue
        };
        Self {
            value: value.to_owned(),
            reach,
            is_password: true,
        }
    }

    /// A value that is secret only because of the file that it is in.
    pub fn setting(path: &str, value: &str) -> Self {
        Self {
            value: value.to_owned(),
            reach: Reach::InFile(path.to_owned()),
            is_password: true,
        }
    }

    /// The same secret, for a copy of its file that goes by another path.
    pub fn copied_to(self, path: &str) -> Self {
        match self.reach {
            Reach::InFile(_) => Self {
                reach: Reach::InFile(path.to_owned()),
                ..self
            },
            _ => self,
        }
    }

    fn mask(&self) -> String {
        if self.is_password {
            PASSWORD_MASK.to_owned()
        } else {
            Secrets::mask_of(&self.value)
        }
    }
}

/// Deliberately not `Debug`.
#[derive(Default)]
pub struct Secrets {
    everywhere: Finder,
    as_values: Finder,
    /// By path.
    in_files: BTreeMap<String, Finder>,
}

/// Some strings, and the mask of each.
#[derive(Default)]
struct Finder {
    strings: Option<AhoCorasick>,
    masks: Vec<String>,
}

impl Finder {
    fn new(masks: BTreeMap<String, String>) -> Result<Self> {
        let strings = (!masks.is_empty())
            .then(|| AhoCorasick::new(masks.keys()))
            .transpose()?;
        Ok(Self {
            strings,
            masks: masks.into_values().collect(),
        })
    }

    fn find<'f>(&'f self, text: &'f [u8]) -> impl Iterator<Item = (Range<usize>, String)> + 'f {
        // Asking whether there is any is much quicker than listing those that overlap.
        let present = self
            .strings
            .iter()
            .filter(move |strings| strings.is_match(text));
        let found = present.flat_map(move |strings| strings.find_overlapping_iter(text));
        found.map(|found| {
            (
                found.range(),
                self.masks[found.pattern().as_usize()].clone(),
            )
        })
    }
}

impl Secrets {
    /// These, and the credentials in this process's environment.
    pub fn new<'s>(found: impl IntoIterator<Item = &'s Secret>) -> Result<Self> {
        Self::gather(found, &[])
    }

    /// The credentials in this process's environment.
    pub fn credentials() -> &'static Self {
        static OWN: LazyLock<Secrets> =
            LazyLock::new(|| Secrets::new([]).expect("an environment fits in a finder"));
        &OWN
    }

    /// The credentials in this process's environment, and the values of these other variables.
    pub fn of_variables(variables: &[String]) -> Result<Self> {
        Self::gather([], variables)
    }

    fn gather<'s>(
        found: impl IntoIterator<Item = &'s Secret>,
        variables: &[String],
    ) -> Result<Self> {
        let mut found: Vec<_> = found.into_iter().collect();
        // Passwords come first, so that a token which is also the value of a setting keeps its own mask.
        found.sort_by_key(|secret| !secret.is_password);
        let mut everywhere = BTreeMap::new();
        let mut as_values = BTreeMap::new();
        let mut in_files = BTreeMap::<_, BTreeMap<_, _>>::new();
        for secret in found {
            let mask = secret.mask();
            if !matches!(secret.reach, Reach::InFile(_)) && secret.value.len() <= LONGEST_ENCODED {
                let encoded = encodings(&secret.value)
                    .into_iter()
                    .filter(|spelling| *spelling != secret.value);
                everywhere.extend(
                    encoded
                        .filter(|spelling| spelling.len() >= 10)
                        .map(|spelling| (spelling, mask.clone())),
                );
            }
            let masks = match &secret.reach {
                Reach::Everywhere => &mut everywhere,
                Reach::AsValue => &mut as_values,
                Reach::InFile(path) => in_files.entry(path.clone()).or_default(),
            };
            masks.insert(secret.value.clone(), mask);
        }
        let own = CREDENTIALS.iter().map(|credential| credential.variable);
        for value in own
            .chain(variables.iter().map(String::as_str))
            .filter_map(|name| std::env::var(name).ok())
        {
            let spellings = spellings(value.trim())
                .into_iter()
                .filter(|spelling| spelling.len() >= SHORTEST);
            everywhere.extend(spellings.map(|spelling| (spelling, "[secret]".to_owned())));
        }
        let in_files = in_files
            .into_iter()
            .map(|(path, masks)| Ok((path, Finder::new(masks)?)));
        Ok(Self {
            everywhere: Finder::new(everywhere)?,
            as_values: Finder::new(as_values)?,
            in_files: in_files.collect::<Result<_>>()?,
        })
    }

    /// Tells one committed secret from another, so that a waiver for the old one does not cover a new one.
    pub fn mask_of(secret: &str) -> String {
        format!("[secret:{}]", &digest::key(&["secret", secret])[..6])
    }

    pub fn can_find(credential: &str) -> bool {
        credential.trim().len() >= SHORTEST
    }

    /// Whether a secret of the tree was masked in this text.
    pub fn is_in(masked: &str) -> bool {
        masked.contains("[secret:")
    }

    /// A text from anywhere, without these secrets or any other of a known shape. Lines keep their numbers.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        render_whole(text, self.spans_of_any_shape("", text))
    }

    /// The text of a file that has been searched for secrets already, or of no file, without these secrets.
    pub fn mask_known<'t>(&self, path: &str, text: &'t str) -> Cow<'t, str> {
        render_whole(text, self.spans(path, text))
    }

    /// Overwrites in `copy` each byte that is part of a secret in `original`, which is as long.
    pub fn blot(&self, original: &[u8], copy: &mut [u8]) {
        for (span, _) in self.everywhere.find(original) {
            copy[span].fill(b'*');
        }
    }

    /// The most bytes that one secret takes, in any spelling.
    pub fn longest(&self) -> usize {
        self.everywhere
            .strings
            .as_ref()
            .map_or(0, AhoCorasick::max_pattern_len)
    }

    /// Masks every string, except under the keys named.
    pub fn mask_json(&self, value: &mut Value, except: &[&str]) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.mask_json(item, except)),
            Value::Object(fields) => {
                let masked = fields
                    .iter_mut()
                    .filter(|(key, _)| !except.contains(&key.as_str()));
                masked.for_each(|(_, field)| self.mask_json(field, except));
            }
            _ => {}
        }
    }

    /// The part of a line around `focus`, masked before it is cut so that no half of a secret is left.
    pub fn excerpt(
        &self,
        path: &str,
        line: &str,
        focus: Range<usize>,
        focus_is_secret: bool,
    ) -> String {
        let mut spans = self.spans_of_any_shape(path, line);
        if focus_is_secret && !focus.is_empty() {
            spans.insert(
                0,
                (focus.clone(), Self::mask_of(line[focus.clone()].trim())),
            );
        }
        render(line, Self::excerpted(line, &focus), spans)
            .trim()
            .to_owned()
    }

    /// How much of the line an excerpt shows.
    pub fn excerpted(line: &str, focus: &Range<usize>) -> Range<usize> {
        const AROUND: usize = 160;
        let start = line.floor_char_boundary(focus.start.saturating_sub(AROUND));
        start..line.ceil_char_boundary(focus.end.min(focus.start + AROUND) + AROUND)
    }

    fn spans_of_any_shape(&self, path: &str, text: &str) -> Vec<(Range<usize>, String)> {
        let mut spans = self.spans(path, text);
        for found in shapes::find(text) {
            for span in found.values {
                let is_password = found.shape == Shape::Password;
                let mask = if is_password {
                    PASSWORD_MASK.to_owned()
                } else {
                    Self::mask_of(&text[span.clone()])
                };
                spans.push((span, mask));
            }
        }
        spans
    }

    fn spans(&self, path: &str, text: &str) -> Vec<(Range<usize>, String)> {
        let is_word = |span: &Range<usize>| {
            !text[..span.start].ends_with(char::is_alphanumeric)
                && !text[span.end..].starts_with(char::is_alphanumeric)
        };
        let mut spans: Vec<_> = self.everywhere.find(text.as_bytes()).collect();
        spans.extend(
            self.as_values
                .find(text.as_bytes())
                .filter(|(span, _)| password::stands_as_value(text, span)),
        );
        if let Some(in_file) = self.in_files.get(path) {
            spans.extend(
                in_file
                    .find(text.as_bytes())
                    .filter(|(span, _)| is_word(span)),
            );
        }
        spans
    }
}

/// A credential as it is, in each encoding, in hex, in Markdown and in part.
fn spellings(secret: &str) -> Vec<String> {
    if !Secrets::can_find(secret) {
        return Vec::new();
    }
    let hex = digest::hex(secret.as_bytes());
    let mut spellings = vec![
        secret.to_owned(),
        hex.to_uppercase(),
        hex,
        super::escape::markdown(secret),
    ];
    spellings.extend(encodings(secret));
    // A program that shortens its own error message leaves only a part of the key in it.
    spellings.extend(
        (0..secret.len())
            .filter_map(|start| secret.get(start..start + FRAGMENT))
            .map(str::to_owned),
    );
    spellings
}

/// A secret in percent-encoding, JSON (twice, as in a transcript) and base64.
fn encodings(secret: &str) -> Vec<String> {
    const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    let in_json = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let json = in_json(secret);
    let mut encodings = vec![in_json(&json), json];
    encodings.extend(
        [NON_ALPHANUMERIC, IN_URLS]
            .map(|set| percent_encoding::utf8_percent_encode(secret, set).to_string()),
    );
    // Inside a longer text it may start at any of three offsets, and its first and last digits mix with its neighbours.
    for offset in 0..3 {
        let encoded =
            BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        let own = encoded
            .get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6)
            .unwrap_or_default();
        encodings.extend([own.to_owned(), own.replace('+', "-").replace('/', "_")]);
    }
    encodings
}

fn render_whole(text: &str, spans: Vec<(Range<usize>, String)>) -> Cow<'_, str> {
    if spans.is_empty() {
        text.into()
    } else {
        render(text, 0..text.len(), spans).into()
    }
}

fn render(text: &str, window: Range<usize>, mut spans: Vec<(Range<usize>, String)>) -> String {
    spans.retain(|(span, _)| span.end > window.start && span.start < window.end);
    spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let mut masked = String::new();
    let mut done = window.start;
    for (span, mask) in spans {
        if span.end > done {
            masked.push_str(&text[done..span.start.max(done)]);
            if span.start >= done || masked.is_empty() {
                masked.push_str(&mask);
            }
            done = span.end;
        }
    }
    masked + &text[done.min(window.end)..window.end]
}
