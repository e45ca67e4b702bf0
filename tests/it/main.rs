//! failif as its users meet it: the real binaries, run in scratch repositories.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod budgets;
mod cases;
mod checks;
mod claims;
mod claude;
mod commands;
mod conformance;
mod disclosure;
mod doctor;
mod http;
mod journals;
mod lint;
mod plans;
mod regressions;
mod reports;
mod resume;
mod reuse;
mod scenarios;
mod scheduler;
mod seal;
mod shards;
mod specs;
mod state;
mod state_drift;
mod state_faults;
mod support;
mod tools;
mod trees;
mod waivers;
