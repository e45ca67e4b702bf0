//! Ruby, with Rails, Sinatra, Grape, GraphQL Ruby and Sidekiq.

use tree_sitter::Node;

use crate::repo::code::call::{Call, enclosing, is_http_method};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const LANGUAGE: Language = Language {
    name: "rb",
    extensions: &["rb", "rake", "ru"],
    grammar: Grammar {
        language: || tree_sitter_ruby::LANGUAGE.into(),
        leads: |node, _| node.kind() == "comment",
        leads_only_if_adjacent: true,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[("_ = ", ""), ("f(", ")")],
    opening: "",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let declared = match node.kind() {
        "method" | "singleton_method" => Declaration::Function,
        "class" | "module" => Declaration::Type,
        "assignment" => {
            let target = node.child_by_field_name("left")?;
            return (target.kind() == "constant")
                .then(|| Declaration::Item(source(target, text).to_owned()));
        }
        _ => return None,
    };
    Some(declared(field(node, "name", text)?.to_owned()))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    let written = || Call::of(node, text).first_string();
    match called(node, text)? {
        "require" => written().map(str::to_owned),
        "require_relative" => Some(format!("./{}", written()?)),
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    if node.kind() == "method" {
        let class = field(enclosing(path, "class")?, "name", text)?;
        return match field(node, "name", text)? {
            "perform" => Some(EntryKind::Consumer),
            "resolve" => Some(EntryKind::GraphQl),
            _ if class.ends_with("Controller") && !follows_private(node, text) => {
                Some(EntryKind::Route)
            }
            _ => None,
        };
    }
    let name = called(node, text)?;
    let is_route =
        is_http_method(name) || matches!(name, "resources" | "resource" | "match" | "mount");
    let has_subject = node.child_by_field_name("arguments").is_some()
        || node.child_by_field_name("block").is_some();
    (is_route && has_subject).then_some(EntryKind::Route)
}

/// The method that a node calls with no receiver.
fn called<'t>(node: Node, text: &'t str) -> Option<&'t str> {
    if node.kind() != "call" || node.child_by_field_name("receiver").is_some() {
        return None;
    }
    field(node, "method", text)
}

fn follows_private(method: Node, text: &str) -> bool {
    let earlier = std::iter::successors(method.prev_named_sibling(), Node::prev_named_sibling);
    let mut words = earlier.map(|node| source(node, text));
    let visibility = words.find(|word| matches!(*word, "private" | "protected" | "public"));
    visibility.is_some_and(|word| word != "public")
}
