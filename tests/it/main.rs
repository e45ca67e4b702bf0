//! failif as its users meet it: the real binaries, run in scratch repositories.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod binding;
mod binding_parts;
mod budgets;
mod canary_dealing;
mod canary_isolation;
mod canary_pool;
mod canary_recall;
mod canary_scoring;
mod cases;
mod checks;
mod claims;
mod claude;
mod commands;
mod compile;
mod conformance;
mod disclosure;
mod doctor;
mod http;
mod journals;
mod ledger;
mod ledger_github;
mod lint;
mod markers;
mod plans;
mod publish;
mod publish_disclosures;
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
mod thirty_days;
mod tools;
mod trees;
mod waivers;
