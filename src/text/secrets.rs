//! The strings that no output, record or agent may see.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use crate::digest;

/// A shorter secret is masked only where it was matched, or it would blot out ordinary words.
const SHORTEST: usize = 6;

/// Variables whose values are credentials.
const CREDENTIALS: [&str; 12] = [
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
];

/// Deliberately not `Debug`.
#[derive(Default)]
pub struct Secrets {
    finder: Option<AhoCorasick>,
    masks: Vec<String>,
}

impl Secrets {
    /// The credentials in this process's environment, and what `secret: true` checks matched in the tree.
    pub fn new<'m>(matched: impl IntoIterator<Item = &'m str>) -> anyhow::Result<Self> {
        let lines = matched.into_iter().flat_map(str::lines).map(str::trim);
        let mut masks: BTreeMap<String, String> = lines.map(|line| (line.to_owned(), Self::mask_of(line))).collect();
        let credentials = CREDENTIALS.iter().filter_map(|name| std::env::var(name).ok());
        masks.extend(credentials.map(|value| (value.trim().to_owned(), "[secret]".to_owned())));
        masks.retain(|secret, _| secret.len() >= SHORTEST);
        let finder = (!masks.is_empty()).then(|| AhoCorasick::new(masks.keys())).transpose()?;
        Ok(Self { finder, masks: masks.into_values().collect() })
    }

    /// Tells one committed secret from another, so that a waiver for the old one does not cover a new one.
    fn mask_of(secret: &str) -> String {
        format!("[secret:{}]", &digest::key(&["secret", secret])[..6])
    }

    /// Whether a secret of the tree was masked in this text.
    pub fn is_in(masked: &str) -> bool {
        masked.contains("[secret:")
    }

    /// The text with its secrets masked. Lines keep their numbers.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let spans = self.spans(text);
        if spans.is_empty() { text.into() } else { render(text, 0..text.len(), spans).into() }
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            _ => {}
        }
    }

    /// The part of a line around `focus`, masked before it is cut so that no half of a secret is left.
    pub fn excerpt(&self, line: &str, focus: Range<usize>, focus_is_secret: bool) -> String {
        const AROUND: usize = 160;
        let mut spans = self.spans(line);
        if focus_is_secret && !focus.is_empty() {
            spans.push((focus.clone(), Self::mask_of(line[focus.clone()].trim())));
        }
        let start = line.floor_char_boundary(focus.start.saturating_sub(AROUND));
        let end = line.ceil_char_boundary(focus.end.min(focus.start + AROUND) + AROUND);
        render(line, start..end, spans).trim().to_owned()
    }

    fn spans(&self, text: &str) -> Vec<(Range<usize>, String)> {
        let found = self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(text));
        found.map(|found| (found.range(), self.masks[found.pattern().as_usize()].clone())).collect()
    }
}

fn render(text: &str, window: Range<usize>, mut spans: Vec<(Range<usize>, String)>) -> String {
    spans.retain(|(span, _)| span.end > window.start && span.start < window.end);
    spans.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let (mut masked, mut done) = (String::new(), window.start);
    for (span, mask) in spans {
        if span.end > done {
            masked.push_str(&text[done..span.start.max(done)]);
            masked.push_str(&mask);
            done = span.end;
        }
    }
    masked + &text[done.min(window.end)..window.end]
}
