//! The records of a journal.

use serde::{Deserialize, Serialize};

use super::{
    Answer, BriefNote, Citation, Cluster, Doubt, Evidence, Finding, Lens, Lookup, Patch, Probe,
    Proposal, Rejected, ReviewFinding, ReviewGrade, Ruling, StateRecord, Usage,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    /// Why an agent is asked.
    Chosen {
        why: String,
    },
    /// The records that follow are those of an earlier audit.
    Reused {
        commit: Option<String>,
        audited: jiff::Timestamp,
    },
    /// What was UNVERIFIABLE is owed again.
    Reopened,
    AttemptStarted {
        engine: String,
        model: Option<String>,
    },
    /// Lines `first` to `last` of a file that has `lines` in all.
    Read {
        path: String,
        first: usize,
        /// How many bytes of line `first` came before what was shown.
        #[serde(default, skip_serializing_if = "is_zero")]
        skipped: usize,
        last: usize,
        /// How many bytes of the line after `last` were shown too.
        #[serde(default, skip_serializing_if = "is_zero")]
        beyond: usize,
        lines: usize,
    },
    /// A reply depended on this file's content or absence, and did not show it. Its absence may have shaped the answer.
    Missed {
        path: String,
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
    LookedUp {
        lookup: Lookup,
        digest: String,
    },
    Ran(CommandRecord),
    /// A command that an agent asked for, and that gave no result.
    NotRun {
        name: String,
    },
    /// GitHub's settings, with the result of each check.
    State(StateRecord),
    /// An agent was shown the settings and their results, or that none had been read.
    SawState {
        digest: Option<String>,
    },
    Result(Answer),
    Finding(Finding),
    Ruling(Ruling),
    Proposal(Proposal),
    Probed(Probe),
    Clusters {
        clusters: Vec<Cluster>,
    },
    Lenses {
        lenses: Vec<Lens>,
    },
    Patch(Patch),
    Brief {
        notes: Vec<BriefNote>,
    },
    /// The agent was given a brief that cites these files.
    Briefed {
        paths: Vec<String>,
    },
    /// The agent ended its qualitative pass, and left some rules unanswered.
    Explored,
    #[serde(rename = "remark")]
    ReviewFinding(ReviewFinding),
    #[serde(rename = "appraised")]
    ReviewGraded(ReviewGrade),
    /// The agent tried to finish with a bare "nothing found".
    Bare,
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
    Budget(BudgetRecord),
    /// failif writes this last. A journal without it may have lost records from its end.
    Closed {
        stop: Option<Stop>,
        drift: Vec<String>,
    },
}

fn is_zero(bytes: &usize) -> bool {
    *bytes == 0
}

impl Event {
    pub fn citations(&self) -> Vec<&Citation> {
        match self {
            Self::Result(answer) => {
                let cited = answer.evidence.iter().filter_map(Evidence::citation);
                let on_path = answer.finding.iter().flat_map(|finding| &finding.locations);
                cited.chain(on_path.map(|location| &location.at)).collect()
            }
            Self::Ruling(ruling) => ruling
                .evidence
                .iter()
                .filter_map(Evidence::citation)
                .collect(),
            Self::Finding(finding) => finding.citations().collect(),
            Self::Brief { notes } => notes.iter().flat_map(|note| &note.at).collect(),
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
    /// The files that it added to the tree.
    pub left: Vec<String>,
}

/// The caps that a unit ran under.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BudgetRecord {
    pub max_cost_usd: Option<f64>,
    pub max_tokens: Option<u64>,
    /// How far the caps could be exceeded: the largest step of usage, times the attempts that ran
    /// at once.
    #[serde(serialize_with = "super::usage::rounded")]
    pub overshoot_usd: f64,
    pub overshoot_tokens: u64,
}

/// Why a unit was left unfinished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub kind: StopKind,
    pub detail: String,
    /// What to do about it, where its kind does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StopKind {
    NoEngine,
    /// GitHub's settings must be checked, and there is no token to read them with.
    NoToken,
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
    Budget,
    Interrupt,
}

impl Stop {
    pub fn new(kind: StopKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
            hint: None,
        }
    }
}
