//! What one TypeScript file says about Angular's structure, before any import is followed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::repo::code::syntax::{Grammar, Place, child, children, field, parts, source, walk};
use crate::review::functions::typescript::unwrapped;

/// As an imported name, the whole of a module.
pub const WHOLE: &str = "*";

#[derive(Default, Serialize, Deserialize)]
pub struct Script {
    /// Everything that it imports, in any way.
    pub specifiers: BTreeSet<String>,
    /// The names at its top level.
    pub bindings: BTreeMap<String, Binding>,
    /// What `export { … }` and `export default` give out. A declaration that is exported is only in
    /// `bindings`.
    pub exports: BTreeMap<String, Export>,
    /// The specifiers of `export *`.
    pub barrels: Vec<String>,
    /// Each NgModule's name and `declarations`.
    pub modules: Vec<(String, Vec<Written<Name>>)>,
    /// Each lazy route, and whether it is a `loadComponent`.
    pub routes: Vec<(bool, Written<Import>)>,
    /// Its components' templates and styles.
    pub resources: Vec<Written<String>>,
}

/// A dotted name, such as `a.b`.
pub type Name = Vec<String>;

/// Something at a line, or `None` if only running the code would tell what.
#[derive(Serialize, Deserialize)]
pub struct Written<T>(pub usize, pub Option<T>);

#[derive(Serialize, Deserialize)]
pub struct Import {
    pub specifier: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub enum Binding {
    Class,
    /// A constant that holds names: one, or arrays of them.
    List(Vec<Written<Name>>),
    Import(Import),
}

#[derive(Serialize, Deserialize)]
pub enum Export {
    Local(String),
    Import(Import),
}

impl Script {
    /// What does not parse is reported with the file's functions.
    pub fn parse(grammar: &Grammar, text: &str) -> Self {
        let mut script = Self::default();
        walk(grammar, text, |path, _: &[()]| {
            script.visit(path, text).and(None)
        });
        script
    }

    fn visit(&mut self, path: &[Place], text: &str) -> Option<()> {
        let (Place { node, .. }, above) = path.split_last()?;
        let node = *node;
        let is_top = || {
            above.iter().all(|place| {
                matches!(
                    place.node.kind(),
                    "program" | "export_statement" | "lexical_declaration"
                )
            })
        };
        match node.kind() {
            "import_statement" => self.import(node, text)?,
            "export_statement" if above.len() == 1 => self.export(node, text)?,
            "class_declaration" | "abstract_class_declaration" if is_top() => {
                self.bindings
                    .insert(field(node, "name", text)?.into(), Binding::Class);
            }
            "variable_declarator"
                if is_top() && field(above.last()?.node, "kind", text) == Some("const") =>
            {
                let names = names(node.child_by_field_name("value")?, text);
                if names.is_empty() || names.iter().any(|name| name.1.is_some()) {
                    self.bindings
                        .insert(field(node, "name", text)?.into(), Binding::List(names));
                }
            }
            "decorator" => self.decorator(node, above.last()?.node, text)?,
            "call_expression" => self.specifiers.extend(imported(node, text)),
            "pair" | "method_definition" if above.last()?.node.kind() == "object" => {
                let key = key_of(node, text)
                    .filter(|key| matches!(*key, "loadChildren" | "loadComponent"))?;
                let target = lazy_target(node.child_by_field_name("value").unwrap_or(node), text);
                self.specifiers
                    .extend(target.iter().map(|target| target.specifier.clone()));
                self.routes
                    .push((key == "loadComponent", Written(line(node), target)));
            }
            _ => {}
        }
        Some(())
    }

    fn import(&mut self, node: Node, text: &str) -> Option<()> {
        let specifier = string(node.child_by_field_name("source")?, text)?;
        self.specifiers.insert(specifier.clone());
        let mut bind = |local: &str, name: &str| {
            self.bindings.insert(
                local.into(),
                Binding::Import(Import {
                    specifier: specifier.clone(),
                    name: name.into(),
                }),
            );
        };
        for clause in children(child(node, "import_clause")?) {
            match clause.kind() {
                "identifier" => bind(source(clause, text), "default"),
                "namespace_import" => bind(source(child(clause, "identifier")?, text), WHOLE),
                _ => {
                    for (name, local) in renamings(clause, text) {
                        bind(local, name);
                    }
                }
            }
        }
        Some(())
    }

    fn export(&mut self, node: Node, text: &str) -> Option<()> {
        let specifier = node
            .child_by_field_name("source")
            .and_then(|specifier| string(specifier, text));
        self.specifiers.extend(specifier.clone());
        let mut give = |name: &str, exported: &str| {
            let import = specifier.clone().map(|specifier| {
                Export::Import(Import {
                    specifier,
                    name: name.into(),
                })
            });
            self.exports.insert(
                exported.into(),
                import.unwrap_or_else(|| Export::Local(name.into())),
            );
        };
        for part in children(node) {
            match part.kind() {
                "export_clause" => {
                    for (name, exported) in renamings(part, text) {
                        give(name, exported);
                    }
                }
                "namespace_export" => give(WHOLE, source(child(part, "identifier")?, text)),
                "*" => self.barrels.extend(specifier.clone()),
                "default" => {
                    let declared = node
                        .child_by_field_name("declaration")
                        .and_then(|class| field(class, "name", text));
                    give(declared.or(field(node, "value", text))?, "default");
                }
                _ => {}
            }
        }
        Some(())
    }

    fn decorator(&mut self, node: Node, decorated: Node, text: &str) -> Option<()> {
        let call = child(node, "call_expression")?;
        let callee = name(call.child_by_field_name("function")?, text)?.pop()?;
        let callee = match self.bindings.get(&callee) {
            Some(Binding::Import(import)) => import.name.clone(),
            _ => callee,
        };
        let settings = parts(call.child_by_field_name("arguments")?)
            .next()
            .map(unwrapped);
        let setting = |wanted: &str| {
            let found = parts(settings?).find(|setting| key_of(*setting, text) == Some(wanted))?;
            Some(unwrapped(
                found.child_by_field_name("value").unwrap_or(found),
            ))
        };
        // Settings that are made elsewhere may hold anything.
        let opaque = settings.filter(|settings| {
            settings.kind() != "object" || child(*settings, "spread_element").is_some()
        });
        match callee.as_str() {
            "NgModule" => {
                let class = decorated
                    .child_by_field_name("declaration")
                    .unwrap_or(decorated);
                let declarations =
                    setting("declarations").map(|declarations| names(declarations, text));
                let unknown = || {
                    opaque
                        .iter()
                        .map(|settings| Written(line(*settings), None))
                        .collect()
                };
                self.modules.push((
                    field(class, "name", text).unwrap_or("default").into(),
                    declarations.unwrap_or_else(unknown),
                ));
            }
            "Component" => {
                let values = ["templateUrl", "styleUrl", "styleUrls"]
                    .into_iter()
                    .filter_map(setting);
                let urls = values.flat_map(|value| {
                    if value.kind() == "array" {
                        parts(value).collect()
                    } else {
                        vec![value]
                    }
                });
                self.resources.extend(
                    urls.chain(opaque)
                        .map(|url| Written(line(url), string(url, text))),
                );
            }
            _ => {}
        }
        Some(())
    }
}

fn line(node: Node) -> usize {
    node.start_position().row + 1
}

/// Each `a as b` or plain `a` between braces.
fn renamings<'x>(clause: Node, text: &'x str) -> impl Iterator<Item = (&'x str, &'x str)> {
    parts(clause).filter_map(|part| {
        Some((
            field(part, "name", text)?,
            field(part, "alias", text).or(field(part, "name", text))?,
        ))
    })
}

fn key_of<'x>(property: Node, text: &'x str) -> Option<&'x str> {
    let shorthand = || {
        property
            .kind()
            .starts_with("shorthand_property")
            .then(|| source(property, text))
    };
    Some(
        field(property, "key", text)
            .or(field(property, "name", text))
            .or_else(shorthand)?
            .trim_matches(['\'', '"']),
    )
}

/// A literal with nothing to substitute or unescape.
fn string(node: Node, text: &str) -> Option<String> {
    let is_plain =
        matches!(node.kind(), "string" | "template_string") && node.named_child_count() == 1;
    if !is_plain {
        return None;
    }
    child(node, "string_fragment").map(|fragment| source(fragment, text).to_owned())
}

fn name(mut node: Node, text: &str) -> Option<Name> {
    let mut name = Vec::new();
    while node.kind() == "member_expression" {
        name.push(field(node, "property", text)?.to_owned());
        node = node.child_by_field_name("object")?;
    }
    if !matches!(node.kind(), "identifier" | "shorthand_property_identifier") {
        return None;
    }
    name.push(source(node, text).into());
    name.reverse();
    Some(name)
}

/// The names in an expression, through arrays and spreads of any depth.
fn names(node: Node, text: &str) -> Vec<Written<Name>> {
    let mut names = Vec::new();
    let mut open = vec![node];
    while let Some(node) = open.pop().map(unwrapped) {
        match node.kind() {
            "array" | "spread_element" => open.extend(parts(node)),
            _ => names.push(Written(line(node), name(node, text))),
        }
    }
    names
}

/// The specifier of `import('…')`.
fn imported(call: Node, text: &str) -> Option<String> {
    call.child_by_field_name("function")
        .filter(|function| function.kind() == "import")?;
    string(parts(call.child_by_field_name("arguments")?).next()?, text)
}

/// The expression of a function that does nothing but return it.
fn returned(function: Node) -> Option<Node> {
    let body = unwrapped(function).child_by_field_name("body")?;
    if body.kind() != "statement_block" {
        return Some(awaited(body));
    }
    let only = parts(body)
        .next()
        .filter(|first| first.kind() == "return_statement")?;
    parts(only).next().map(awaited)
}

fn awaited(node: Node) -> Node {
    let node = unwrapped(node);
    if node.kind() != "await_expression" {
        return node;
    }
    parts(node).next().map_or(node, unwrapped)
}

/// Reads `() => import('./a')`, alone or with `.then(m => m.A)`, `.then(({ A }) => A)` or `(await
/// …).A`; and `'./a#A'`.
fn lazy_target(loader: Node, text: &str) -> Option<Import> {
    if let Some(written) = string(loader, text) {
        let (specifier, name) = written.split_once('#').unwrap_or((&written, "default"));
        return Some(Import {
            specifier: specifier.into(),
            name: name.into(),
        });
    }
    let of = |call: Node, name: &str| {
        Some(Import {
            specifier: imported(awaited(call), text)?,
            name: name.into(),
        })
    };
    let loaded = returned(loader)?;
    if loaded.kind() == "member_expression" {
        return of(
            loaded.child_by_field_name("object")?,
            field(loaded, "property", text)?,
        );
    }
    let Some(then) = loaded
        .child_by_field_name("function")
        .filter(|then| field(*then, "property", text) == Some("then"))
    else {
        return of(loaded, "default");
    };
    let picker = parts(loaded.child_by_field_name("arguments")?).next()?;
    let listed = || {
        parts(picker.child_by_field_name("parameters")?)
            .next()?
            .child_by_field_name("pattern")
    };
    let parameter = picker.child_by_field_name("parameter").or_else(listed)?;
    let exported = match &name(returned(picker)?, text)?[..] {
        [module, exported] if module == source(parameter, text) => exported.clone(),
        [local] if parameter.kind() == "object_pattern" => {
            let binds =
                |part: &Node| field(*part, "value", text).unwrap_or(source(*part, text)) == local;
            key_of(parts(parameter).find(binds)?, text)?.to_owned()
        }
        _ => return None,
    };
    of(then.child_by_field_name("object")?, &exported)
}
