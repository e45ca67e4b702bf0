//! Rules that code decides. Each kind of check has its own file, and a row in `kinds`.

mod check;
pub mod code;
mod command;
mod content;
mod definition;
pub mod examples;
mod exists;
mod forbid;
mod github;
mod jsonpath;
mod kinds;
mod missing;
mod outcome;
mod parse;
pub mod probe;
mod query;
mod require;
pub mod review;
mod rule;
mod run;
mod sarif;
mod scan;
#[cfg(test)]
mod schema;
mod secrets;
mod sieve;
pub mod sites;
pub mod slips;
pub mod state;
pub mod wiring;
mod yaml_booleans;

pub use check::{Check, secrets_in};
pub use command::Commands;
pub use outcome::Outcome;
pub use rule::RuleChecks;
pub use scan::{Scanned, scan};
