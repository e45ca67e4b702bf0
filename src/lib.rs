//! failif audits a repository against `FAIL IF` rules written in Markdown.
//!
//! The product is the command line and its JSON; this library exists so that the binaries stay a few lines each.

// Each folder is a layer. `docs/architecture.md` gives their order.
mod agent;
mod base;
mod checks;
mod cli;
mod github;
mod jobs;
mod output;
mod repo;
#[cfg(feature = "review")]
mod review;
mod run;
mod verdict;

#[cfg(fuzzing)]
pub mod fuzzing;

use std::process::ExitCode;

use cli::commands;

/// Runs `failif` with this process's arguments.
pub fn run() -> ExitCode {
    // An engine starts failif for every tool call, so that call does not pay for setting up the other commands.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == "tool")
    {
        return cli::run::<commands::Tool>(&[]);
    }
    checks::code::link_grammars();
    cli::run::<commands::Command>(&[])
}

/// Runs `failif canary`.
pub fn canary() -> ExitCode {
    cli::run::<commands::Canary>(&["canary"])
}

/// Runs `failif ledger`.
pub fn ledger() -> ExitCode {
    cli::run::<commands::Ledger>(&["ledger"])
}

/// Runs `failif publish`.
pub fn publish() -> ExitCode {
    cli::run::<commands::Publish>(&["publish"])
}

/// Runs `failif report`.
pub fn report() -> ExitCode {
    cli::run::<commands::Report>(&["report"])
}

/// Runs `failif seal`.
pub fn seal() -> ExitCode {
    cli::run::<commands::Seal>(&["seal"])
}

/// Runs `failif state`.
pub fn state() -> ExitCode {
    cli::run::<commands::State>(&["state"])
}
