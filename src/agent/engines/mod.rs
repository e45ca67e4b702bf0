//! What drives a model. An engine can only start one and say how it ended: results come through the tools alone.

mod claude;
mod command;
mod program;

use std::cell::Cell;
use std::pin::Pin;

use anyhow::{Result, bail};

use super::Prompt;
use super::tools::Session;
use crate::record::{Stop, Usage};
use crate::spec::Tier;
use crate::text;

pub const NAMES: [&str; 2] = ["claude", "command"];

/// The user's choices. None of them comes from the audited tree.
#[derive(Clone, Default)]
pub struct Choice {
    pub engine: Option<String>,
    pub command: Option<String>,
    pub deep_model: Option<String>,
    pub fast_model: Option<String>,
    pub base_url: Option<String>,
}

/// One try at a unit.
pub struct Attempt<'a> {
    pub prompt: Prompt,
    pub model: Option<&'a str>,
    pub session: &'a Session<'a>,
    /// Kept up to date as it goes, so that an attempt that is cut off still counts.
    pub usage: Cell<Usage>,
}

/// Ends without error when the model has ended its turn, whether or not it did the work.
pub type Running<'a> = Pin<Box<dyn Future<Output = Result<(), Stop>> + 'a>>;

pub trait Engine: Sync {
    fn name(&self) -> &'static str;

    fn model(&self, tier: Tier) -> Option<&str>;

    /// The most text in one reply of a tool.
    fn page_bytes(&self) -> usize {
        40_000
    }

    /// Whether the prompt must explain `failif tool`, since nothing else describes the tools.
    fn calls_tools_by_command(&self) -> bool {
        false
    }

    fn run<'a>(&'a self, attempt: &'a Attempt<'a>) -> Running<'a>;
}

impl Choice {
    /// `None` when the user chose no engine.
    pub fn engine(&self) -> Result<Option<Box<dyn Engine>>> {
        Ok(Some(match self.engine.as_deref() {
            None => return Ok(None),
            Some("claude") => Box::new(claude::Claude(self.clone())),
            Some("command") => Box::new(command::UserCommand::new(self)?),
            Some(other) => bail!("there is no engine `{other}`; {}", text::suggest(other, &NAMES)),
        }))
    }

    /// With only one model named, it serves both tiers, unless the engine has a default for the other.
    fn model<'m>(&'m self, tier: Tier, defaults: Option<(&'m str, &'m str)>) -> Option<&'m str> {
        let (deep, fast) = (self.deep_model.as_deref(), self.fast_model.as_deref());
        match tier {
            Tier::Deep => deep.or(defaults.map(|(deep, _)| deep)).or(fast),
            Tier::Fast => fast.or(defaults.map(|(_, fast)| fast)).or(deep),
        }
    }
}
