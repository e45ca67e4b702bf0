//! The strings that no output, record or agent may see.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::Value;

use crate::digest;

/// A shorter secret is masked only in its own file, and only as a whole word, or it would blot out ordinary text.
const SHORTEST: usize = 6;

/// Any stretch of a credential that is this long is masked.
const FRAGMENT: usize = 16;

/// Variables whose values are credentials.
const CREDENTIALS: [&str; 15] = [
    "MODEL_API_KEY",
    "FAILIF_TRANSIT_IDENTITY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
    "AUDIT_PAT",
    "EMBARGO_TOKEN",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "FAILIF_REUSE_KEY",
    "FAILIF_HANDOVER_TOKEN",
];

/// Deliberately not `Debug`.
#[derive(Default)]
pub struct Secrets {
    finder: Option<AhoCorasick>,
    masks: Vec<String>,
    /// By path.
    short: BTreeMap<String, BTreeSet<String>>,
}

impl Secrets {
    /// The credentials in this process's environment, and what `secret: true` checks matched in the tree.
    pub fn new<'m>(matched: impl IntoIterator<Item = &'m (String, String)>) -> anyhow::Result<Self> {
        Self::gather(matched, &[])
    }

    /// The credentials in this process's environment, and the values of these other variables.
    pub fn of_variables(variables: &[String]) -> anyhow::Result<Self> {
        Self::gather([], variables)
    }

    fn gather<'m>(
        matched: impl IntoIterator<Item = &'m (String, String)>,
        variables: &[String],
    ) -> anyhow::Result<Self> {
        let (mut masks, mut short) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (path, secret) in matched {
            for line in secret.lines().map(str::trim).filter(|line| !line.is_empty()) {
                masks.insert(line.to_owned(), Self::mask_of(line));
                if line.len() < SHORTEST {
                    short.entry(path.clone()).or_default().insert(line.to_owned());
                }
            }
        }
        let credentials = CREDENTIALS
            .into_iter()
            .chain(variables.iter().map(String::as_str))
            .filter_map(|name| std::env::var(name).ok());
        masks.extend(
            credentials.flat_map(|value| spellings(value.trim())).map(|spelling| (spelling, "[secret]".to_owned())),
        );
        masks.retain(|secret, _| secret.len() >= SHORTEST);
        let finder = (!masks.is_empty()).then(|| AhoCorasick::new(masks.keys())).transpose()?;
        Ok(Self { finder, masks: masks.into_values().collect(), short })
    }

    /// Tells one committed secret from another, so that a waiver for the old one does not cover a new one.
    fn mask_of(secret: &str) -> String {
        format!("[secret:{}]", &digest::key(&["secret", secret])[..6])
    }

    pub fn can_find(credential: &str) -> bool {
        credential.trim().len() >= SHORTEST
    }

    /// Whether a secret of the tree was masked in this text.
    pub fn is_in(masked: &str) -> bool {
        masked.contains("[secret:")
    }

    /// The text with its secrets masked. Lines keep their numbers.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.mask_file("", text)
    }

    /// The same, for the text of this file.
    pub fn mask_file<'t>(&self, path: &str, text: &'t str) -> Cow<'t, str> {
        let spans = self.spans(path, text);
        if spans.is_empty() { text.into() } else { render(text, 0..text.len(), spans).into() }
    }

    /// Overwrites in `copy` each byte that is part of a secret in `original`, which is as long.
    pub fn blot(&self, original: &[u8], copy: &mut [u8]) {
        self.finder
            .iter()
            .flat_map(|finder| finder.find_overlapping_iter(original))
            .for_each(|found| copy[found.range()].fill(b'*'));
    }

    /// The most bytes that one secret takes, in any spelling.
    pub fn longest(&self) -> usize {
        self.finder.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    /// Masks every string, except under the keys named.
    pub fn mask_json(&self, value: &mut Value, except: &[&str]) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item, except)),
            Value::Object(fields) => {
                let masked = fields.iter_mut().filter(|(key, _)| !except.contains(&key.as_str()));
                masked.for_each(|(_, field)| self.mask_json(field, except));
            }
            _ => {}
        }
    }

    /// The part of a line around `focus`, masked before it is cut so that no half of a secret is left.
    pub fn excerpt(&self, path: &str, line: &str, focus: Range<usize>, focus_is_secret: bool) -> String {
        let mut spans = self.spans(path, line);
        if focus_is_secret && !focus.is_empty() {
            spans.push((focus.clone(), Self::mask_of(line[focus.clone()].trim())));
        }
        render(line, Self::excerpted(line, &focus), spans).trim().to_owned()
    }

    /// How much of the line an excerpt shows.
    pub fn excerpted(line: &str, focus: &Range<usize>) -> Range<usize> {
        const AROUND: usize = 160;
        let start = line.floor_char_boundary(focus.start.saturating_sub(AROUND));
        start..line.ceil_char_boundary(focus.end.min(focus.start + AROUND) + AROUND)
    }

    fn spans(&self, path: &str, text: &str) -> Vec<(Range<usize>, String)> {
        let found = self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(text));
        let long = found.map(|found| (found.range(), self.masks[found.pattern().as_usize()].clone()));
        let short = self.short.get(path).into_iter().flatten().flat_map(|secret| text.match_indices(secret));
        let words = short.filter(|(at, secret)| {
            !text[..*at].ends_with(char::is_alphanumeric)
                && !text[at + secret.len()..].starts_with(char::is_alphanumeric)
        });
        long.chain(words.map(|(at, secret)| (at..at + secret.len(), Self::mask_of(secret)))).collect()
    }
}

/// A credential as it is, and in hex, percent-encoding, Markdown, JSON (twice, as in a transcript) and base64.
fn spellings(secret: &str) -> Vec<String> {
    if !Secrets::can_find(secret) {
        return Vec::new();
    }
    let in_json = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let (hex, json) = (digest::hex(secret.as_bytes()), in_json(secret));
    let mut spellings =
        vec![secret.to_owned(), hex.to_uppercase(), hex, in_json(&json), json, super::escape::markdown(secret)];
    // A program that shortens its own error message leaves only a part of the key in it.
    spellings.extend((0..secret.len()).filter_map(|start| secret.get(start..start + FRAGMENT)).map(str::to_owned));
    const IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    spellings
        .extend([NON_ALPHANUMERIC, IN_URLS].map(|set| percent_encoding::utf8_percent_encode(secret, set).to_string()));
    // Inside a longer text it may start at any of three offsets, and its first and last digits mix with its neighbours.
    for offset in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], secret.as_bytes()].concat());
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6];
        spellings.extend([own.to_owned(), own.replace('+', "-").replace('/', "_")]);
    }
    spellings
}

fn render(text: &str, window: Range<usize>, mut spans: Vec<(Range<usize>, String)>) -> String {
    spans.retain(|(span, _)| span.end > window.start && span.start < window.end);
    spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let (mut masked, mut done) = (String::new(), window.start);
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
