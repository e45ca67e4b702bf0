//! Python, with Flask, FastAPI, Django, aiohttp, Tornado, gRPC, Graphene, Strawberry, Celery and Click.

use crate::repo::code::call::{Call, enclosing, is_http_method};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, children, field, source};

pub const LANGUAGE: Language = Language {
    name: "py",
    extensions: &["py"],
    grammar: Grammar {
        language: || tree_sitter_python::LANGUAGE.into(),
        leads: |node, _| node.kind() == "decorator",
        leads_only_if_adjacent: false,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: 'µ',
    contexts: &[
        ("_ = ", ""),
        ("f(", ")"),
        ("{", "}"),
        ("", "\ndef f(): pass"),
    ],
    opening: "",
};

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let [.., parent, Place { node, start }] = path else {
        return None;
    };
    match node.kind() {
        "class_definition" => Some(Declaration::Type(field(*node, "name", text)?.to_owned())),
        "function_definition" => {
            let name = field(*node, "name", text)?;
            // A property's accessors share its name.
            let decorators = if *start < node.start_byte() {
                children(parent.node)
            } else {
                Vec::new()
            };
            let accessor = decorators.into_iter().find_map(|decorator| {
                let written = source(decorator.named_child(0)?, text);
                matches!(written.strip_prefix(name)?, ".setter" | ".deleter").then_some(written)
            });
            Some(Declaration::Function(accessor.unwrap_or(name).to_owned()))
        }
        "assignment" => {
            let target = node.child_by_field_name("left")?;
            (target.kind() == "identifier")
                .then(|| Declaration::Item(source(target, text).to_owned()))
        }
        _ => None,
    }
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let [.., statement, last] = path else {
        return None;
    };
    let name = match last.node.kind() {
        "dotted_name" => source(last.node, text),
        "aliased_import" => field(last.node, "name", text)?,
        _ => return None,
    };
    match statement.node.kind() {
        "import_statement" => Some(name.to_owned()),
        "import_from_statement" => {
            let module = statement.node.child_by_field_name("module_name")?;
            if module == last.node {
                return None;
            }
            let module = source(module, text);
            let dot = if module.ends_with('.') { "" } else { "." };
            Some(format!("{module}{dot}{name}"))
        }
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let node = path.last()?.node;
    match node.kind() {
        "decorator" => of_decorator(&Call::of(node.named_child(0)?, text)),
        "call" => of_call(&Call::of(node, text)),
        "function_definition" => {
            let class = enclosing(path, "class_definition");
            let bases = class.and_then(|class| field(class, "superclasses", text));
            of_function(field(node, "name", text)?, bases.unwrap_or_default())
        }
        _ => None,
    }
}

fn of_decorator(call: &Call) -> Option<EntryKind> {
    match call.name {
        "route" | "api_route" | "websocket" | "view_config" | "expose" | "action" => {
            Some(EntryKind::Route)
        }
        "field" | "mutation" | "subscription" if !call.receiver.is_empty() => {
            Some(EntryKind::GraphQl)
        }
        "task" | "shared_task" | "actor" | "agent" | "subscriber" | "on" => {
            Some(EntryKind::Consumer)
        }
        "command" => Some(EntryKind::Command),
        _ if call.is_http_method()
            && !call.receiver.is_empty()
            && !call.is_on(&["mock", "mocker"]) =>
        {
            Some(EntryKind::Route)
        }
        _ => None,
    }
}

fn of_call(call: &Call) -> Option<EntryKind> {
    let is_route = match call.name {
        "path" | "re_path" | "url" | "Route" => call.receiver.is_empty() && call.count() >= 2,
        "add_url_rule" | "add_route" | "add_api_route" | "add_get" | "add_post" => true,
        "register" => call.is_on(&["router"]),
        _ => call.receiver == "web" && call.is_http_method() && call.binds_a_path(),
    };
    is_route.then_some(EntryKind::Route)
}

fn of_function(name: &str, bases: &str) -> Option<EntryKind> {
    let handles_http = ["Handler", "Resource", "MethodView"]
        .iter()
        .any(|base| bases.contains(base));
    if handles_http && is_http_method(name.trim_start_matches("do_")) {
        Some(EntryKind::Route)
    } else if bases.contains("Servicer") && !name.starts_with('_') {
        Some(EntryKind::Rpc)
    } else if (bases.contains("ObjectType") && name.starts_with("resolve_")) || name == "mutate" {
        Some(EntryKind::GraphQl)
    } else if name == "lambda_handler" {
        Some(EntryKind::Consumer)
    } else if name == "main" || (name == "handle" && bases.contains("Command")) {
        Some(EntryKind::Command)
    } else {
        None
    }
}
