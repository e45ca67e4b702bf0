//! A place in the code, known by what is there and not by its line.

use serde::{Deserialize, Serialize};

/// A statement within its definition. No hash here depends on layout or comments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    /// Where it was last seen. This is no part of its identity.
    pub line: usize,
    /// A hash of the definition's name.
    pub definition: String,
    /// A hash of the statement, without the statements inside it.
    pub statement: String,
    /// A hash of the whole definition, in which a function's own variables have no names.
    pub body: String,
    /// A hash of the statements outside the definition that give it its values.
    pub values: String,
    /// How many statements of the definition come before it.
    pub position: usize,
}

impl Anchor {
    pub fn is_at(&self, other: &Self) -> bool {
        self.is_beside(other) && self.statement == other.statement
    }

    pub fn is_first(&self) -> bool {
        self.position == 0
    }

    pub fn is_beside(&self, other: &Self) -> bool {
        self.definition == other.definition && self.path == other.path
    }

    /// Whether one may be the other after a move or a renaming. A copy looks the same.
    pub fn resembles(&self, other: &Self) -> bool {
        (self.definition == other.definition && self.statement == other.statement)
            || (self.body == other.body && self.position == other.position)
    }
}
