//! failif as its users meet it: the real binaries, run in scratch repositories.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod cases;
mod checks;
mod claims;
mod claude;
mod commands;
mod disclosure;
mod journals;
mod lint;
mod plans;
mod reports;
mod scenarios;
mod scheduler;
mod specs;
mod state;
mod state_faults;
mod support;
mod tools;
mod trees;
mod waivers;
