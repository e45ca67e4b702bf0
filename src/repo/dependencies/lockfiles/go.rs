//! `go.mod`, with `go.sum` where an old module does not list all that it builds with.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::listing::{Listing, pin};
use crate::repo::dependencies::version::Scheme;

/// From this version on, `go.mod` lists every module that provides a package.
const COMPLETE_SINCE: &str = "1.17";

/// The name and the version on one side of a `=>`.
type Side<'t> = (&'t str, Option<&'t str>);

#[derive(Default)]
struct Module<'t> {
    is_named: bool,
    language: Option<&'t str>,
    required: Vec<Requirement<'t>>,
    /// What stands in for a module, at one version or at any. A folder has no version.
    replaced: HashMap<Side<'t>, Side<'t>>,
}

struct Requirement<'t> {
    name: &'t str,
    version: &'t str,
    line: usize,
}

pub fn read(text: &str, sums: Option<&str>, listing: &mut Listing) {
    let mut module = Module::parse(text, listing);
    if !module.is_named {
        listing.malformed(1, "it has no `module` line");
    }
    let order = |language| Scheme::Python.compare(language, COMPLETE_SINCE);
    let is_complete = module.language.and_then(order).is_some_and(|it| it.is_ge());
    if !is_complete && !module.required.is_empty() {
        match sums {
            Some(sums) => module.add_indirect(sums, listing),
            None => {
                let cause = format!(
                    "{} is for a Go before {COMPLETE_SINCE}, and has no go.sum \
                     to list its indirect dependencies",
                    listing.path
                );
                listing.gap("no-go-sum", cause, "run `go mod tidy`, and commit go.sum");
            }
        }
    }
    for Requirement {
        name,
        version,
        line,
    } in module.required
    {
        let replacement = module.replaced.get(&(name, Some(version)));
        match replacement.or(module.replaced.get(&(name, None))) {
            Some((_, None)) => {}
            Some((name, version)) => listing.add(name, pin(*version), line),
            None => listing.add(name, pin(Some(version)), line),
        }
    }
}

impl<'t> Module<'t> {
    fn parse(text: &'t str, listing: &mut Listing) -> Self {
        let mut module = Self::default();
        let mut block = None;
        for (number, line) in (1..).zip(text.lines()) {
            let code = line.split("//").next().unwrap_or_default().trim();
            if let Some(directive) = code.strip_suffix('(') {
                block = Some(directive.trim());
            } else if code == ")" {
                block = None;
            } else if !code.is_empty() && !code.ends_with("()") {
                let words = code.split_whitespace().map(|word| word.trim_matches('"'));
                let words: Vec<_> = block.into_iter().chain(words).collect();
                if module.add(&words, number).is_none() {
                    listing.malformed(number, "this is no directive that failif knows");
                }
            }
        }
        if block.is_some() {
            listing.malformed(text.lines().count(), "a block is not closed");
        }
        module
    }

    fn add(&mut self, words: &[&'t str], line: usize) -> Option<()> {
        match *words {
            ["module", _] => self.is_named = true,
            ["go", version] => self.language = Some(version),
            ["require", name, version] => self.required.push(Requirement {
                name,
                version,
                line,
            }),
            ["replace", ref sides @ ..] => {
                let (old, new) = sides.split_at(sides.iter().position(|word| *word == "=>")?);
                let side = |words: &[&'t str]| Some((*words.first()?, words.get(1).copied()));
                self.replaced.insert(side(old)?, side(&new[1..])?);
            }
            [
                "toolchain" | "godebug" | "exclude" | "retract" | "tool" | "ignore",
                ..,
            ] => {}
            _ => return None,
        }
        Some(())
    }

    /// Go builds with the highest version whose content has a sum.
    fn add_indirect(&mut self, sums: &'t str, listing: &mut Listing) {
        let required = self.required.iter().map(|required| required.name);
        let replacements = self.replaced.values().map(|(name, _)| *name);
        let listed: HashSet<_> = required.chain(replacements).collect();
        let mut highest = IndexMap::new();
        for line in sums.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [name, version, _] if listed.contains(name) || version.ends_with("/go.mod") => {}
                [name, version, _] => {
                    let known = highest.entry(name).or_insert(version);
                    let order = Scheme::Semantic.compare(version, known);
                    if order.is_some_and(|order| order.is_gt()) {
                        *known = version;
                    }
                }
                _ => listing.malformed(1, "the go.sum beside it has a line that is not a sum"),
            }
        }
        for (name, version) in highest {
            self.required.push(Requirement {
                name,
                version,
                line: 1,
            });
        }
    }
}
