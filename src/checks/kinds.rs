//! The table of the kinds of check. The parser and the published schema both read it.

use super::definition::Definition;
use super::{
    advisories, code, exists, forbid, github, history, missing, query, require, review, run,
    same_as, sarif, secrets, sites, workflow_hazards,
};

/// A check is of the first kind whose key it has. `same_as` goes with a `query`, and some kinds may
/// hold a `forbid`, so they come first.
pub const KINDS: &[Definition] = &[
    same_as::DEFINITION,
    query::DEFINITION,
    workflow_hazards::DEFINITION,
    forbid::DEFINITION,
    require::DEFINITION,
    code::FORBID,
    code::REQUIRE,
    secrets::DEFINITION,
    history::DEFINITION,
    exists::DEFINITION,
    missing::DEFINITION,
    run::DEFINITION,
    sarif::DEFINITION,
    advisories::DEFINITION,
    github::DEFINITION,
    review::DEFINITION,
    sites::DEFINITION,
];
