//! Rust, Python and Go have no overloads, so a function's path within its file is its key.

use super::outline::{Found, Outline, Scheme};
use super::syntax::{Grammar, Place, children, compact, field, source, walk};

/// A named scope, and where it starts if it is a function.
type Named = (String, Option<usize>);

pub fn rust(text: &str) -> Outline {
    const GRAMMAR: Grammar = Grammar {
        language: || tree_sitter_rust::LANGUAGE.into(),
        leads: |node, _| node.kind() == "attribute_item" || node.child_by_field_name("outer").is_some(),
        leads_only_if_adjacent: false,
    };
    outline(&GRAMMAR, "::", text, |path| {
        let Place { node, start } = *path.last()?;
        let written = |name: &str| node.child_by_field_name(name).map(|part| compact(part, text));
        match node.kind() {
            "function_item" => Some((written("name")?, Some(start))),
            "mod_item" | "trait_item" | "const_item" | "static_item" => Some((written("name")?, None)),
            "impl_item" => {
                let own = written("type")?;
                Some((written("trait").map(|implemented| format!("<{own} as {implemented}>")).unwrap_or(own), None))
            }
            _ => None,
        }
    })
}

pub fn python(text: &str) -> Outline {
    const GRAMMAR: Grammar = Grammar {
        language: || tree_sitter_python::LANGUAGE.into(),
        leads: |node, _| node.kind() == "decorator",
        leads_only_if_adjacent: false,
    };
    outline(&GRAMMAR, ".", text, |path| {
        let [.., parent, Place { node, start }] = path else { return None };
        match node.kind() {
            "class_definition" => Some((field(*node, "name", text)?.to_owned(), None)),
            "function_definition" => {
                let name = field(*node, "name", text)?;
                // A property's accessors share its name.
                let decorators = if *start < node.start_byte() { children(parent.node) } else { Vec::new() };
                let accessor = decorators.into_iter().find_map(|decorator| {
                    let written = source(decorator.named_child(0)?, text);
                    matches!(written.strip_prefix(name)?, ".setter" | ".deleter").then_some(written)
                });
                Some((accessor.unwrap_or(name).to_owned(), Some(*start)))
            }
            _ => None,
        }
    })
}

pub fn go(text: &str) -> Outline {
    const GRAMMAR: Grammar = Grammar {
        language: || tree_sitter_go::LANGUAGE.into(),
        leads: |node, _| node.kind() == "comment",
        leads_only_if_adjacent: true,
    };
    outline(&GRAMMAR, ".", text, |path| {
        let Place { node, start } = *path.last()?;
        let receiver = match node.kind() {
            "function_declaration" => String::new(),
            "method_declaration" => {
                let receivers = children(node.child_by_field_name("receiver")?);
                let written =
                    compact(receivers.iter().find_map(|receiver| receiver.child_by_field_name("type"))?, text);
                format!("{}.", written.trim_matches(['*', '(', ')']).split('[').next()?)
            }
            _ => return None,
        };
        node.child_by_field_name("body")?;
        Some((receiver + field(node, "name", text)?, Some(start)))
    })
}

fn outline(grammar: &Grammar, separator: &str, text: &str, named: impl Fn(&[Place]) -> Option<Named>) -> Outline {
    let mut found = Vec::new();
    let gap = walk(grammar, text, |path, scopes: &[String]| {
        let (name, start) = named(path)?;
        let key = scopes.last().map(|outer| format!("{outer}{separator}{name}")).unwrap_or(name);
        if let Some(start) = start {
            let span = start..path.last()?.node.end_byte();
            found.push(Found { scheme: Scheme::Path, key: key.clone(), name: key.clone(), span });
        }
        Some(key)
    });
    Outline::new(text, found, gap)
}
