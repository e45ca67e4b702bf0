//! `needs_history`: a command that needs git's whole history is in doubt without it.

use super::definition::{Key, ValueType};
use crate::repo::tree::Tree;
use crate::run::Obstacle;

pub const NEEDS_HISTORY: Key = Key::new(
    "needs_history",
    ValueType::Flag,
    "Whether the command needs git's whole history. By default, it does if it has git walk that.",
);

/// `stated` is the check's `needs_history`, and `has_walked` is what the trace saw.
pub fn doubt(name: &str, stated: Option<bool>, has_walked: bool, tree: &Tree) -> Option<Obstacle> {
    if !stated.unwrap_or(has_walked) {
        return None;
    }
    let (lack, hint) = match tree.git() {
        None => ("this tree has none", "audit a clone of the repository"),
        Some(git) if git.is_shallow() => (
            "this clone is shallow",
            "run `git fetch --unshallow`, or check out with `fetch-depth: 0`; \
             if a part of the history is enough, give the check `needs_history: false`",
        ),
        Some(_) => return None,
    };
    let cause = format!("the command `{name}` reads git's history, and {lack}");
    Some(Obstacle::new("shallow-clone", name, cause, hint))
}
