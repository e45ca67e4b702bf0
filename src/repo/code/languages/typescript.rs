//! TypeScript and JavaScript, with Express, Koa, Fastify, hapi, Hono, NestJS, Next.js, tRPC, GraphQL
//! resolvers, Socket.IO and Commander.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::base::text::pattern;
use crate::repo::code::call::{Call, is_http_method, last_word, unquoted};
use crate::repo::code::language::{Declaration, EntryKind, Language};
use crate::repo::code::syntax::{Grammar, Place, field, source};

pub const TYPESCRIPT: Language = Language {
    name: "ts",
    extensions: &["ts", "mts", "cts"],
    grammar: Grammar {
        language: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        leads,
        leads_only_if_adjacent: false,
    },
    separator: ".",
    declaration,
    import,
    entry_point,
    metavariable: '$',
    contexts: &[
        ("_ = ", ";"),
        ("({", "});"),
        ("class C { ", " }"),
        ("", " class C {}"),
    ],
    opening: "",
};

pub const TSX: Language = Language {
    name: "tsx",
    extensions: &["tsx"],
    grammar: Grammar {
        language: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        ..TYPESCRIPT.grammar
    },
    ..TYPESCRIPT
};

/// JavaScript with JSX is a subset of TSX.
pub const JAVASCRIPT: Language = Language {
    name: "js",
    extensions: &["js", "jsx", "mjs", "cjs"],
    ..TSX
};

fn leads(node: Node, text: &str) -> bool {
    match node.kind() {
        "decorator" => true,
        "comment" => source(node, text).starts_with("/**"),
        _ => false,
    }
}

fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function" | "function_expression" | "generator_function"
    )
}

fn declaration(path: &[Place], text: &str) -> Option<Declaration> {
    let node = path.last()?.node;
    let named = |name| field(node, name, text).map(str::to_owned);
    let holds_function = |name| node.child_by_field_name(name).is_some_and(is_function);
    match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            named("name").map(Declaration::Function)
        }
        "class" | "class_declaration" | "abstract_class_declaration" | "internal_module" => {
            named("name").map(Declaration::Type)
        }
        "interface_declaration" | "type_alias_declaration" | "enum_declaration" => {
            named("name").map(Declaration::Item)
        }
        "variable_declarator" | "public_field_definition" => {
            let is_pattern = node
                .child_by_field_name("name")?
                .kind()
                .ends_with("_pattern");
            if is_pattern || is_required(field(node, "value", text)?) {
                None
            } else if holds_function("value") {
                named("name").map(Declaration::Function)
            } else {
                named("name").map(Declaration::Item)
            }
        }
        "pair" if holds_function("value") => {
            Some(Declaration::Function(unquoted(field(node, "key", text)?)))
        }
        "assignment_expression" if holds_function("right") => {
            let name = last_word(field(node, "left", text)?);
            (!matches!(name, "" | "exports")).then(|| Declaration::Function(name.to_owned()))
        }
        _ => None,
    }
}

/// A name that is only bound to a module is defined there.
fn is_required(value: &str) -> bool {
    value.starts_with("require(") || value.starts_with("__import")
}

fn import(path: &[Place], text: &str) -> Option<String> {
    let node = path.last()?.node;
    match node.kind() {
        "import_statement" | "export_statement" => field(node, "source", text).map(unquoted),
        "call_expression" if matches!(field(node, "function", text)?, "require" | "import") => {
            Call::of(node, text).first_string().map(str::to_owned)
        }
        _ => None,
    }
}

fn entry_point(path: &[Place], text: &str) -> Option<EntryKind> {
    let [.., parent, Place { node, .. }] = *path else {
        return None;
    };
    match node.kind() {
        "call_expression" if parent.node.kind() != "decorator" => {
            of_call(&Call::of(node, text), text)
        }
        "decorator" if !parent.node.kind().ends_with("_parameter") => {
            of_decorator(Call::of(node.named_child(0)?, text).name)
        }
        "pair" | "method_definition" => {
            let [.., holder, _object, _] = *path else {
                return None;
            };
            let is_resolver = holder.node.kind() == "pair"
                && matches!(
                    field(holder.node, "key", text)?,
                    "Query" | "Mutation" | "Subscription"
                );
            is_resolver.then_some(EntryKind::GraphQl)
        }
        "export_statement" => {
            let declared = node.child_by_field_name("declaration")?;
            let name = field(declared, "name", text)
                .or_else(|| field(declared.named_child(0)?, "name", text))?;
            is_exported_handler(name).then_some(EntryKind::Route)
        }
        "export_specifier" => {
            is_exported_handler(field(node, "alias", text)?).then_some(EntryKind::Route)
        }
        "string" if parent.node.kind() == "expression_statement" => {
            (unquoted(source(node, text)) == "use server").then_some(EntryKind::Rpc)
        }
        _ => None,
    }
}

fn of_decorator(name: &str) -> Option<EntryKind> {
    match name {
        "Query" | "Mutation" | "Subscription" | "ResolveField" => Some(EntryKind::GraphQl),
        "GrpcMethod" | "GrpcStreamMethod" => Some(EntryKind::Rpc),
        "MessagePattern" | "EventPattern" | "SubscribeMessage" | "Process" => {
            Some(EntryKind::Consumer)
        }
        "Command" => Some(EntryKind::Command),
        _ if is_http_method(name) => Some(EntryKind::Route),
        _ => None,
    }
}

/// Whether the file gives a variable of that name a new router or application.
fn is_made_a_router(receiver: &str, text: &str) -> bool {
    static MADE: LazyLock<Regex> = pattern!(
        r"^\s*(?::[^=\n]{1,40})?=[^=\n]{0,60}\b(?:Router|express|[Ff]astify|Hono|Koa)\b.{0,30}\("
    );
    let name = last_word(receiver);
    !name.is_empty()
        && ["const ", "let ", "var ", "this."].iter().any(|keyword| {
            let declared = format!("{keyword}{name}");
            memchr::memmem::find_iter(text.as_bytes(), &declared)
                .take(8)
                .any(|at| MADE.is_match(&text[at + declared.len()..]))
        })
}

fn is_exported_handler(name: &str) -> bool {
    let is_verb = is_http_method(name) && name.bytes().all(|byte| byte.is_ascii_uppercase());
    is_verb || matches!(name, "handler" | "loader" | "action")
}

fn of_call(call: &Call, text: &str) -> Option<EntryKind> {
    let is_on_router = || {
        call.is_on(&["app", "router", "server", "fastify", "route", "routes"])
            || is_made_a_router(call.receiver, text)
    };
    let is_on_client = || call.is_on(&["axios", "client", "http", "request", "$", "agent"]);
    match call.name {
        "route"
            if is_on_router()
                || call
                    .first_string()
                    .is_some_and(|path| path.starts_with('/')) =>
        {
            Some(EntryKind::Route)
        }
        "createServer" if call.last_kind().contains("function") => Some(EntryKind::Route),
        "query" | "mutation" if call.receiver.contains("rocedure") => Some(EntryKind::Rpc),
        "addService" => Some(EntryKind::Rpc),
        "consume" => Some(EntryKind::Consumer),
        "on" if call.is_on(&["socket", "ws", "wss", "consumer"]) && call.count() == 2 => {
            let is_lifecycle = matches!(
                call.first_string()?,
                "close" | "end" | "error" | "connect" | "disconnect"
            );
            (!is_lifecycle).then_some(EntryKind::Consumer)
        }
        "command" if call.first_string().is_some() && !call.receiver.is_empty() => {
            Some(EntryKind::Command)
        }
        _ if call.is_http_method() && call.count() >= 2 && !call.receiver.is_empty() => {
            let has_handler = !matches!(call.last_kind(), "object" | "string");
            let has_path =
                call.binds_a_path() || call.first().starts_with('/') || call.first().contains("}/");
            let is_route = has_handler && ((has_path && !is_on_client()) || is_on_router());
            is_route.then_some(EntryKind::Route)
        }
        _ => None,
    }
}
