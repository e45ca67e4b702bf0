//! What kept a check from deciding its rule.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Obstacle {
    /// A word for the kind of obstacle. It is part of a key that waivers name, so it never changes.
    pub code: String,
    /// The file, glob or command that it is about. It is part of that key too.
    pub subject: String,
    pub cause: String,
    pub hint: String,
    /// The hash of the file that it is about, so that a waiver ends when the file changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

impl Obstacle {
    pub fn new(
        code: &'static str,
        subject: &str,
        cause: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            code: code.into(),
            subject: subject.into(),
            cause: cause.into(),
            hint: hint.into(),
            content: None,
        }
    }

    /// A journal of version 0.1.0 has only the sentence.
    pub fn of_sentence(sentence: &str) -> Self {
        let (cause, hint) = sentence
            .rsplit_once("; ")
            .unwrap_or((sentence, "leave the file out of the check"));
        Self::new("", cause, cause, hint)
    }

    /// What tells it from the other obstacles of its rule, however it is worded.
    pub fn identity(&self) -> String {
        match &self.content {
            _ if self.code.is_empty() => self.subject.clone(),
            Some(content) => format!("{}:{}:{content}", self.code, self.subject),
            None => format!("{}:{}", self.code, self.subject),
        }
    }
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}; {}", self.cause, self.hint)
    }
}
