//! PHP, with Laravel, Symfony, Slim, WordPress and plain scripts.

use crate::repo::code::call::{Call, enclosing, header, last_word, unquoted};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const LANGUAGE: Language = Language {
    name: "php",
    extensions: &["php"],
    grammar: Grammar {
        language: || tree_sitter_php::LANGUAGE_PHP.into(),
        leads: |node, text| node.is_extra() && source(node, text).starts_with("/**"),
        leads_only_if_adjacent: false,
    },
    separator: "::",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[
        ("", ""),
        ("", ";"),
        ("[", "];"),
        ("f(", ");"),
        ("class C { ", " }"),
    ],
    opening: "<?php ",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let declared = match node.kind() {
        "function_definition" | "method_declaration" => Declaration::Function,
        "class_declaration"
        | "interface_declaration"
        | "trait_declaration"
        | "enum_declaration" => Declaration::Type,
        "const_element" => {
            return Some(Declaration::Item(
                source(node.named_child(0)?, text).to_owned(),
            ));
        }
        _ => return None,
    };
    Some(declared(field(node, "name", text)?.to_owned()))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "namespace_use_clause" => Some(source(node.named_child(0)?, text).to_owned()),
        "require_expression"
        | "require_once_expression"
        | "include_expression"
        | "include_once_expression" => {
            let written = source(node, text).trim_end_matches([')', ' ', '"', '\'']);
            let file = unquoted(written.rsplit(['"', '\'']).next()?);
            Some(format!("./{}", file.trim_start_matches('/')))
        }
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "scoped_call_expression" | "member_call_expression" | "function_call_expression" => {
            is_route(&Call::of(node, text)).then_some(EntryKind::Route)
        }
        "variable_name"
            if matches!(
                source(node, text),
                "$_GET" | "$_POST" | "$_REQUEST" | "$_COOKIE" | "$_FILES"
            ) =>
        {
            Some(EntryKind::Route)
        }
        "method_declaration" => {
            let class = field(enclosing(path, "class_declaration")?, "name", text)?;
            of_method(class, field(node, "name", text)?, header(node, text))
        }
        _ => None,
    }
}

fn is_route(call: &Call) -> bool {
    let is_verb =
        call.is_http_method() || matches!(call.name, "match" | "resource" | "apiResource");
    match call.name {
        "register_rest_route" | "filter_input" | "filter_input_array" => true,
        "file_get_contents" | "fopen" => call.first().contains("php://input"),
        "add_action" => call.first().contains("wp_ajax_"),
        _ if last_word(call.receiver) == "Route" || call.receiver.starts_with("Route::") => is_verb,
        _ => is_verb && call.binds_a_path() && call.receiver != "$this",
    }
}

fn of_method(class: &str, name: &str, header: &str) -> Option<EntryKind> {
    let is_hidden =
        header.contains("private ") || header.contains("protected ") || name == "__construct";
    if header.contains("#[Route(") || (class.ends_with("Controller") && !is_hidden) {
        Some(EntryKind::Route)
    } else if !matches!(name, "handle" | "execute" | "__invoke") {
        None
    } else if class.ends_with("Command") {
        Some(EntryKind::Command)
    } else if class.ends_with("Job") || class.ends_with("Handler") {
        Some(EntryKind::Consumer)
    } else {
        None
    }
}
