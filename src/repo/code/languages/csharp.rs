//! C#, with ASP.NET Core, gRPC, Azure Functions and MassTransit.

use crate::repo::code::call::{Call, enclosing, header, last_word};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const LANGUAGE: Language = Language {
    name: "cs",
    extensions: &["cs"],
    grammar: Grammar {
        language: || tree_sitter_c_sharp::LANGUAGE.into(),
        leads: |node, text| {
            node.is_extra()
                && ["///", "/**"]
                    .iter()
                    .any(|sign| source(node, text).starts_with(sign))
        },
        leads_only_if_adjacent: false,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[
        ("class C { T t = ", "; }"),
        ("class C { void F() { ", " } }"),
        ("class C { ", " }"),
        ("class C { T t = F(", "); }"),
        ("[", "] class C {}"),
    ],
    opening: "",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let declared = match node.kind() {
        "method_declaration" | "constructor_declaration" | "local_function_statement" => {
            Declaration::Function
        }
        "class_declaration"
        | "struct_declaration"
        | "interface_declaration"
        | "record_declaration"
        | "enum_declaration" => Declaration::Type,
        "property_declaration" | "variable_declarator" => Declaration::Item,
        _ => return None,
    };
    Some(declared(field(node, "name", text)?.to_owned()))
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "using_directive" => {
            Some(source(node.named_children(&mut node.walk()).last()?, text).to_owned())
        }
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "attribute" => match last_word(field(node, "name", text)?) {
            "HttpGet" | "HttpPost" | "HttpPut" | "HttpPatch" | "HttpDelete" | "HttpTrigger" => {
                Some(EntryKind::Route)
            }
            "QueueTrigger" | "ServiceBusTrigger" | "EventHubTrigger" => Some(EntryKind::Consumer),
            _ => None,
        },
        "invocation_expression" => {
            let name = Call::of(node, text).name;
            let is_route = matches!(
                name,
                "MapGet" | "MapPost" | "MapPut" | "MapPatch" | "MapDelete" | "MapMethods"
            );
            is_route.then_some(EntryKind::Route)
        }
        "method_declaration" => {
            let class = field(enclosing(path, "class_declaration")?, "name", text)?;
            of_method(class, field(node, "name", text)?, header(node, text))
        }
        _ => None,
    }
}

/// Every public method of a controller is an action. One with an HTTP attribute is counted there.
fn of_method(class: &str, name: &str, header: &str) -> Option<EntryKind> {
    let is_public = header.contains("public ");
    let has_attribute = header.contains("[Http") || header.contains("NonAction");
    if name == "Main" {
        Some(EntryKind::Command)
    } else if header.contains("ServerCallContext") {
        Some(EntryKind::Rpc)
    } else if header.contains("ConsumeContext<") {
        Some(EntryKind::Consumer)
    } else if is_public && matches!(class, "Query" | "Mutation") {
        Some(EntryKind::GraphQl)
    } else if is_public
        && !has_attribute
        && (class.ends_with("Controller") || class.ends_with("Hub"))
    {
        Some(EntryKind::Route)
    } else {
        None
    }
}
