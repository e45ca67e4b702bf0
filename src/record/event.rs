//! The records of a journal.

use serde::{Deserialize, Serialize};

use super::{Answer, Citation, Doubt, Evidence, Finding, Rejected};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    AttemptStarted {
        engine: String,
        model: Option<String>,
    },
    /// Lines `first` to `last` of a file that has `lines` in all.
    Read {
        path: String,
        first: usize,
        last: usize,
        lines: usize,
    },
    /// `digest` is of what the agent was shown.
    Searched {
        pattern: String,
        glob: String,
        digest: String,
    },
    Listed {
        glob: String,
        digest: String,
    },
    Ran(CommandRecord),
    Result(Answer),
    Finding(Finding),
    Rejected(Rejected),
    Withdrawn {
        claim: String,
        reason: String,
    },
    Doubt(Doubt),
    /// Where the run keeps its copy of a cited file.
    Kept {
        path: String,
        sha256: String,
    },
    Finished {
        covered: String,
    },
    AttemptEnded {
        usage: Usage,
    },
    /// Written last, by failif itself. Without it nobody can say that no record was lost from the end.
    Closed {
        stop: Option<Stop>,
        drift: Vec<String>,
    },
}

impl Event {
    pub fn citations(&self) -> Vec<&Citation> {
        match self {
            Self::Result(answer) => answer.evidence.iter().filter_map(Evidence::citation).collect(),
            Self::Finding(finding) => finding.at.iter().collect(),
            _ => Vec::new(),
        }
    }
}

/// One run of a configured command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandRecord {
    pub name: String,
    /// `None` when a signal ended it.
    pub exit: Option<i32>,
    /// The end of what it printed.
    pub output: String,
}

/// Why a unit was left unfinished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub kind: StopKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopKind {
    NoEngine,
    /// The engine's program cannot be started, or is not confined as it must be.
    EngineUnusable,
    BadKey,
    Quota,
    RetiredModel,
    RateLimit,
    Overflow,
    Refusal,
    /// The engine ended in an error of any other kind.
    Crash,
    /// The agent ended its turn with work still owed.
    GaveUp,
    Timeout,
    Deadline,
    Interrupt,
}

impl Stop {
    pub fn new(kind: StopKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub attempts: u64,
    /// Not counting those read from or written to a cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// `None` when nobody knows.
    pub cost_usd: Option<f64>,
    pub seconds: f64,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        [self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(self.input_tokens, u64::saturating_add)
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.attempts = self.attempts.saturating_add(more.attempts);
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
        self.seconds += more.seconds;
    }
}
