//! Rust, with axum, Actix Web, Rocket, Poem, hyper, tonic and async-graphql.

use tree_sitter::Node;

use crate::repo::code::call::{Call, enclosing, is_http_method, last_word};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, compact, field, source};

pub const LANGUAGE: Language = Language {
    name: "rs",
    extensions: &["rs"],
    grammar: Grammar {
        language: || tree_sitter_rust::LANGUAGE.into(),
        leads,
        leads_only_if_adjacent: false,
    },
    separator: "::",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[
        ("const C: T = ", ";"),
        ("fn f() { ", " }"),
        ("const C: T = T { ", " };"),
    ],
    opening: "",
};

fn leads(node: Node, _: &str) -> bool {
    node.kind() == "attribute_item"
        || (node.is_extra() && node.child_by_field_name("outer").is_some())
}

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let written = |name: &str| {
        node.child_by_field_name(name)
            .map(|part| compact(part, text))
    };
    match node.kind() {
        "function_item" => written("name").map(Declaration::Function),
        "mod_item" | "trait_item" | "const_item" | "static_item" => {
            written("name").map(Declaration::Type)
        }
        "struct_item" | "enum_item" | "type_item" | "macro_definition" => {
            written("name").map(Declaration::Item)
        }
        "impl_item" => {
            let own = written("type")?;
            let name = match written("trait") {
                Some(implemented) => format!("<{own} as {implemented}>"),
                None => own,
            };
            Some(Declaration::Block(name))
        }
        _ => None,
    }
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    if node.kind() != "use_declaration" {
        return None;
    }
    let written = field(node, "argument", text)?
        .split(['{', '*', ' '])
        .next()?;
    Some(written.trim_end_matches("::").to_owned())
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "attribute" => match last_word(source(node.named_child(0)?, text)) {
            "Object" | "Subscription" | "graphql_object" => Some(EntryKind::GraphQl),
            name if is_http_method(name) || name == "route" => Some(EntryKind::Route),
            _ => None,
        },
        "call_expression" => {
            let call = Call::of(node, text);
            let is_route = match call.name {
                "route" | "at" => call.count() >= 2 && call.first_string().is_some(),
                "resource" => call.is_on(&["web"]),
                "path" => call.receiver == "warp",
                "service_fn" => true,
                _ => false,
            };
            is_route.then_some(EntryKind::Route)
        }
        "function_item" if field(node, "name", text)? == "main" => Some(EntryKind::Command),
        "function_item" => {
            enclosing(path, "impl_item")?.child_by_field_name("trait")?;
            let returned = field(node, "return_type", text)?;
            (returned.contains("Response<") && returned.ends_with("Status>"))
                .then_some(EntryKind::Rpc)
        }
        _ => None,
    }
}
