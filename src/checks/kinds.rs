//! The table of the kinds of check. The parser and the published schema both read it.

use super::definition::Definition;
use super::{exists, forbid, github, missing, query, require, review, run, sarif, secrets, sites};
use super::{history, workflow_hazards};

/// A check is of the first kind whose key it has. Those that may hold a `forbid` come before it.
pub const KINDS: &[Definition] = &[
    query::DEFINITION,
    workflow_hazards::DEFINITION,
    forbid::DEFINITION,
    require::DEFINITION,
    secrets::DEFINITION,
    history::DEFINITION,
    exists::DEFINITION,
    missing::DEFINITION,
    run::DEFINITION,
    sarif::DEFINITION,
    github::DEFINITION,
    review::DEFINITION,
    sites::DEFINITION,
];
