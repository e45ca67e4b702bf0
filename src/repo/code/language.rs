//! How a language is described, for the code map and for standing reviews alike.

use serde::{Deserialize, Serialize};

use super::syntax::{Grammar, Place};

/// Looks at the last node of a path from the root. It is also given the file's text.
type Recognize<T> = fn(&[Place], &str) -> Option<T>;

#[derive(Clone, Copy)]
pub struct Language {
    /// No other language may have it, since it is part of what is cached.
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub grammar: Grammar,
    /// What joins the names of nested declarations.
    pub separator: &'static str,
    pub declaration: Recognize<Declaration>,
    /// The module or the path that a node imports, as it is written.
    pub import: Recognize<String>,
    pub entry_point: Recognize<EntryKind>,
    /// What stands for `$` in a pattern. It must be valid in a name.
    pub metavariable: char,
    /// What to put before and after a pattern, for each place where it could stand.
    pub contexts: &'static [(&'static str, &'static str)],
    /// What a file must have before its code.
    pub opening: &'static str,
}

pub enum Declaration {
    Function(String),
    /// A class, a module or the like, whose name is part of the names of what it holds.
    Type(String),
    /// It gives its name to what it holds, and defines nothing itself.
    Block(String),
    /// A constant, a field or a type that holds no function.
    Item(String),
}

/// How outside input arrives.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EntryKind {
    Route,
    GraphQl,
    Rpc,
    Consumer,
    Command,
}

impl Declaration {
    pub fn name(&self) -> &str {
        let (Self::Function(name) | Self::Type(name) | Self::Block(name) | Self::Item(name)) = self;
        name
    }
}

impl Language {
    pub fn is_that_of(&self, path: &str) -> bool {
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_same = |known: &&str| known.eq_ignore_ascii_case(extension);
        self.extensions.iter().any(is_same)
    }

    /// A piece of code as a file would hold it.
    pub fn opened(&self, code: &str) -> String {
        if code.contains(self.opening.trim_end()) {
            return code.to_owned();
        }
        format!("{}{code}", self.opening)
    }

    /// The name of a declaration within the scopes around it.
    pub fn qualified(&self, scopes: &[String], name: &str) -> String {
        match scopes.last() {
            Some(outer) => format!("{outer}{}{name}", self.separator),
            None => name.to_owned(),
        }
    }
}
