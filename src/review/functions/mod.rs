//! The functions of a file, from its syntax. They are derived only when asked for.

use super::Sources;
use super::hierarchy::{Diagnostic, Unit};

#[derive(Default)]
pub struct Functions {
    /// In source order. None has a `parent`: each is under the file that was asked about.
    pub units: Vec<Unit>,
    /// The file does not parse, so a function that is not listed may still be there.
    pub is_partial: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// Whether this file unit is in a language that has function units.
pub fn are_derived_for(_file: &Unit) -> bool {
    false
}

pub fn derive(_sources: &Sources, _file: &Unit) -> Functions {
    Functions::default()
}
