//! Shell scripts. Patterns read them, and the code map does not.

use crate::repo::code::language::Language;
use crate::repo::code::syntax::Grammar;

pub const LANGUAGE: Language = Language {
    name: "sh",
    extensions: &["sh", "bash", "ksh"],
    grammar: Grammar {
        language: || tree_sitter_bash::LANGUAGE.into(),
        leads: |_, _| false,
        leads_only_if_adjacent: false,
    },
    separator: ".",
    declaration: |_, _| None,
    import: |_, _| None,
    entry_point: |_, _| None,
    metavariable: 'µ',
    contexts: &[],
    opening: "",
};
