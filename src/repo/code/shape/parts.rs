//! The parts that a file is divided into.

use std::ops::{Range, RangeInclusive};

/// A function, a route's handler, or whatever else stands by itself in a file.
pub struct Body {
    /// The name that other code calls it by.
    pub name: Option<String>,
    /// A hash of its qualified name, or else of how it begins.
    pub id: String,
    pub hash: String,
    pub lines: RangeInclusive<usize>,
    pub kind: BodyKind,
}

#[derive(Clone, PartialEq, Eq)]
pub enum BodyKind {
    Function,
    /// A class or the like. This hash is of its heading, without its members.
    Type(String),
    /// A member of a type that is no function.
    Field,
    Statement,
    Comment,
}

pub struct Statement {
    pub line: usize,
    pub hash: String,
    /// Its place among the file's bodies.
    pub body: usize,
}

#[derive(Default)]
pub struct Parts {
    pub bodies: Vec<Body>,
    pub statements: Vec<Statement>,
    /// Each stretch of the text, in order, with the place of the statement that it belongs to.
    pub stretches: Vec<(Range<usize>, usize)>,
}

impl Parts {
    /// A comment may hold a fault, such as a password, and is no part of the code around it.
    pub fn add_comment(&mut self, span: Range<usize>, line: usize, hash: String) {
        self.stretches.push((span, self.statements.len()));
        self.statements.push(Statement {
            line,
            hash: hash.clone(),
            body: self.bodies.len(),
        });
        self.bodies.push(Body {
            name: None,
            id: hash.clone(),
            hash,
            lines: line..=line,
            kind: BodyKind::Comment,
        });
    }
}
