//! Java, with Spring, JAX-RS, servlets, Javalin and gRPC.

use crate::repo::code::call::{Call, last_word};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const LANGUAGE: Language = Language {
    name: "java",
    extensions: &["java"],
    grammar: Grammar {
        language: || tree_sitter_java::LANGUAGE.into(),
        leads: |node, text| node.is_extra() && source(node, text).starts_with("/**"),
        leads_only_if_adjacent: false,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: '$',
    contexts: &[
        ("class C { T t = ", "; }"),
        ("class C { ", " }"),
        ("", " class C {}"),
    ],
    opening: "",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let [.., parent, Place { node, .. }] = *path else {
        return None;
    };
    let declared = match node.kind() {
        "method_declaration" | "constructor_declaration" => Declaration::Function,
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => Declaration::Type,
        "variable_declarator" if parent.node.kind() == "field_declaration" => Declaration::Item,
        _ => return None,
    };
    Some(declared(field(node, "name", text)?.to_owned()))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "import_declaration" => Some(source(node.named_child(0)?, text).to_owned()),
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "annotation" | "marker_annotation" => {
            let [.., owner, _modifiers, _] = path else {
                return None;
            };
            let is_on_method = owner.node.kind() == "method_declaration";
            of_annotation(last_word(field(node, "name", text)?)).filter(|_| is_on_method)
        }
        "method_invocation" => {
            let call = Call::of(node, text);
            let is_route =
                (call.is_http_method() || call.name == "createContext") && call.binds_a_path();
            is_route.then_some(EntryKind::Route)
        }
        "method_declaration" => match field(node, "name", text)? {
            "doGet" | "doPost" | "doPut" | "doDelete" => Some(EntryKind::Route),
            "main" => Some(EntryKind::Command),
            _ if field(node, "parameters", text)?.contains("StreamObserver<") => {
                Some(EntryKind::Rpc)
            }
            _ => None,
        },
        _ => None,
    }
}

fn of_annotation(name: &str) -> Option<EntryKind> {
    match name {
        "GetMapping" | "PostMapping" | "PutMapping" | "PatchMapping" | "DeleteMapping"
        | "RequestMapping" | "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "Get" | "Post"
        | "Put" | "Delete" => Some(EntryKind::Route),
        "QueryMapping" | "MutationMapping" | "SchemaMapping" | "DgsQuery" | "DgsMutation" => {
            Some(EntryKind::GraphQl)
        }
        "KafkaListener" | "RabbitListener" | "JmsListener" | "SqsListener" | "MessageMapping"
        | "OnMessage" => Some(EntryKind::Consumer),
        _ => None,
    }
}
