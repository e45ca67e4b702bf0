//! The table of the kinds of check. The parser and the published schema both read it.

use super::definition::Definition;
use super::{
    code, exists, forbid, github, missing, query, require, review, run, sarif, secrets, sites,
};

/// A check is of the first kind whose key it has. A `query` may hold a `forbid`, so it comes first.
pub const KINDS: &[Definition] = &[
    query::DEFINITION,
    forbid::DEFINITION,
    require::DEFINITION,
    code::FORBID,
    code::REQUIRE,
    secrets::DEFINITION,
    exists::DEFINITION,
    missing::DEFINITION,
    run::DEFINITION,
    sarif::DEFINITION,
    github::DEFINITION,
    review::DEFINITION,
    sites::DEFINITION,
];
