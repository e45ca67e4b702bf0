//! C and C++, with sockets, libevent, Mongoose, Crow, Drogon, cpp-httplib and gRPC.

use tree_sitter::Node;

use crate::repo::code::call::{Call, header, unquoted};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const C: Language = Language {
    name: "c",
    extensions: &["c"],
    grammar: Grammar {
        language: || tree_sitter_c::LANGUAGE.into(),
        leads: |node, _| node.kind() == "comment",
        leads_only_if_adjacent: true,
    },
    separator: "::",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[("int i = ", ";"), ("void f() { ", " }")],
    opening: "",
};

/// A `.h` file may be in either language, and this grammar reads nearly all of C.
pub const CPP: Language = Language {
    name: "cpp",
    extensions: &["cc", "cpp", "cxx", "h", "hh", "hpp"],
    grammar: Grammar {
        language: || tree_sitter_cpp::LANGUAGE.into(),
        ..C.grammar
    },
    ..C
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let name = || field(node, "name", text).map(str::to_owned);
    match node.kind() {
        "function_definition" => Some(Declaration::Function(declared_name(node, text)?.to_owned())),
        "type_definition" => Some(Declaration::Item(declared_name(node, text)?.to_owned())),
        "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
            node.child_by_field_name("body")?;
            name().map(Declaration::Type)
        }
        "namespace_definition" => name().map(Declaration::Block),
        "preproc_def" | "preproc_function_def" => name().map(Declaration::Item),
        _ => None,
    }
}

/// The name lies at the bottom of the pointers, references and parameter lists that declare it.
fn declared_name<'t>(node: Node, text: &'t str) -> Option<&'t str> {
    let declarators =
        std::iter::successors(
            node.child_by_field_name("declarator"),
            |outer| match outer.kind() {
                "reference_declarator" | "parenthesized_declarator" => outer.named_child(0),
                _ => outer.child_by_field_name("declarator"),
            },
        );
    Some(source(declarators.last()?, text))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "preproc_include" => field(node, "path", text).map(unquoted),
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "function_definition" if declared_name(node, text)? == "main" => Some(EntryKind::Command),
        "function_definition" if header(node, text).contains("ServerContext") => {
            Some(EntryKind::Rpc)
        }
        "call_expression" => of_call(&Call::of(node, text)),
        _ => None,
    }
}

fn of_call(call: &Call) -> Option<EntryKind> {
    match call.name {
        "CROW_ROUTE" | "ADD_METHOD_TO" | "METHOD_ADD" | "registerHandler" | "evhttp_set_cb"
        | "evhttp_set_gencb" | "mg_http_listen" | "MHD_start_daemon" => Some(EntryKind::Route),
        "accept" | "accept4" | "recvfrom" | "recvmsg" if call.receiver.is_empty() => {
            Some(EntryKind::Consumer)
        }
        _ if call.is_http_method() && call.binds_a_path() => Some(EntryKind::Route),
        _ => None,
    }
}
