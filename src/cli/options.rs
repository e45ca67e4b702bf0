//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{FalseyValueParser, RangedU64ValueParser};

use crate::agent::engines::Choice;
use crate::audit::{Project, Selection};
use crate::config::{self, user::UserConfig};
use crate::ledger::Ledger;

pub const RULES_PER_UNIT: usize = 8;

pub fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=4096)
}

#[derive(clap::Args)]
pub struct Target {
    /// The repository, or any directory in it
    #[arg(value_name = "DIR", default_value = ".")]
    pub directory: PathBuf,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Audit a part")]
pub struct Part {
    /// Only this rule; may be repeated
    #[arg(long = "rule", value_name = "ID", value_delimiter = ',')]
    pub rules: Vec<String>,
    /// Only this domain; may be repeated
    #[arg(long = "domain", value_name = "NAME", value_delimiter = ',')]
    domains: Vec<String>,
    /// Only what did not pass in that run
    #[arg(long, value_name = "RUN")]
    failed: Option<PathBuf>,
}

impl Part {
    pub fn select(&self, project: &Project, also: Option<&String>) -> Result<Selection> {
        let rules: Vec<_> = self.rules.iter().chain(also).cloned().collect();
        Selection::new(project, &rules, &self.domains, self.failed.as_deref())
    }
}

#[derive(clap::Args)]
pub struct Consent {
    /// Run the commands that the audited tree configures; only for a tree that you trust
    #[arg(long, env = "FAILIF_ALLOW_COMMANDS", value_parser = FalseyValueParser::new())]
    pub allow_commands: bool,
    /// Stop all work after this long, and report what was reached
    #[arg(long, env = "FAILIF_DEADLINE", value_name = "SPAN", default_value = "32m", value_parser = config::duration)]
    pub deadline: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Agents")]
pub struct Agents {
    /// What drives the model: claude or command. None is used unless chosen
    #[arg(long, env = "FAILIF_ENGINE", value_name = "NAME")]
    engine: Option<String>,
    /// The program and arguments of the command engine
    #[arg(long, env = "FAILIF_ENGINE_COMMAND", value_name = "ARGV", hide_env_values = true)]
    engine_command: Option<String>,
    /// The model for domains with `model: deep`
    #[arg(long, env = "FAILIF_DEEP_MODEL", value_name = "MODEL")]
    deep_model: Option<String>,
    /// The model for domains with `model: fast`
    #[arg(long, env = "FAILIF_FAST_MODEL", value_name = "MODEL")]
    fast_model: Option<String>,
    /// Where the engine sends its requests
    #[arg(long, env = "FAILIF_BASE_URL", value_name = "URL", hide_env_values = true)]
    base_url: Option<String>,
    /// The ledger of open findings: local (the default outside Actions) or none
    #[arg(long, env = "FAILIF_LEDGER", value_name = "LEDGER")]
    ledger: Option<String>,
    /// The most rules that one agent is asked about
    #[arg(long, env = "FAILIF_RULES_PER_UNIT", value_name = "N", default_value_t = RULES_PER_UNIT, value_parser = at_least_one())]
    pub rules_per_unit: usize,
}

impl Agents {
    /// The flags, else their variables, else the user's own configuration.
    pub fn resolve(&self) -> Result<(Choice, Ledger)> {
        let user = UserConfig::load()?;
        let choice = Choice {
            engine: user.or(&self.engine, "engine"),
            command: user.or(&self.engine_command, "engine_command"),
            deep_model: user.or(&self.deep_model, "deep_model"),
            fast_model: user.or(&self.fast_model, "fast_model"),
            base_url: user.or(&self.base_url, "base_url"),
        };
        Ok((choice, Ledger::chosen(user.or(&self.ledger, "ledger").as_deref())?))
    }
}
