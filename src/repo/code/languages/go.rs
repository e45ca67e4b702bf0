//! Go, with net/http, Gin, Echo, chi, Fiber, gRPC and Cobra.

use crate::repo::code::call::{Call, unquoted};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, children, compact, field, source};

pub const LANGUAGE: Language = Language {
    name: "go",
    extensions: &["go"],
    grammar: Grammar {
        language: || tree_sitter_go::LANGUAGE.into(),
        leads: |node, _| node.kind() == "comment",
        leads_only_if_adjacent: true,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[
        ("package p\nvar _ = ", "\n"),
        ("package p\nfunc _() {\n", "\n}\n"),
        ("package p\nvar _ = T{", "}\n"),
    ],
    opening: "",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let receiver = match node.kind() {
        "function_declaration" => String::new(),
        "method_declaration" => {
            let receivers = children(node.child_by_field_name("receiver")?);
            let written = compact(
                receivers
                    .iter()
                    .find_map(|receiver| receiver.child_by_field_name("type"))?,
                text,
            );
            format!(
                "{}.",
                written.trim_matches(['*', '(', ')']).split('[').next()?
            )
        }
        "type_spec" | "const_spec" | "var_spec" => {
            return Some(Declaration::Item(field(node, "name", text)?.to_owned()));
        }
        _ => return None,
    };
    node.child_by_field_name("body")?;
    Some(Declaration::Function(receiver + field(node, "name", text)?))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "import_spec" => field(node, "path", text).map(unquoted),
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "call_expression" => of_call(&Call::of(node, text)),
        "function_declaration" if field(node, "name", text)? == "main" => Some(EntryKind::Command),
        "keyed_element"
            if matches!(
                source(node.named_child(0)?, text),
                "Run" | "RunE" | "Action"
            ) =>
        {
            Some(EntryKind::Command)
        }
        "method_declaration" => {
            let parameters = field(node, "parameters", text)?;
            let is_rpc = parameters.contains("context.Context")
                && parameters.ends_with("Request)")
                && !parameters.contains("http.Request");
            is_rpc.then_some(EntryKind::Rpc)
        }
        _ => None,
    }
}

fn of_call(call: &Call) -> Option<EntryKind> {
    match call.name {
        "HandleFunc" | "Handle" if call.count() >= 2 => Some(EntryKind::Route),
        "Subscribe" | "QueueSubscribe" | "Consume" => Some(EntryKind::Consumer),
        _ if call.is_http_method() && call.binds_a_path() => Some(EntryKind::Route),
        _ => None,
    }
}
