//! Tests of the verdict on plans and journals that exist only in memory.

mod changes;
mod decisions;
mod entries;
mod faults;
mod findings;
mod fixture;
mod identities;
mod judges;
mod properties;
mod queries;
mod rules;
mod runs;
mod sites;
mod stages;
mod units;
mod waivers;
