//! What is known of a value before any run: who can write it, and whether it names a fork's code.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;

/// The key that stands for every key and index.
pub const ANY: &str = "*";
const MOST_LITERALS: usize = 256;

/// The variants run from least to most dangerous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Danger {
    /// Free text from someone with write access, or from a caller that is not in the tree.
    Writer,
    /// It was made from an outsider's text, by a program that may or may not have cleaned it.
    Derived,
    /// An outsider's text that cannot hold a line break, such as a branch's name.
    Line,
    Text,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub danger: Danger,
    /// Where the text came from, such as `github.head_ref`.
    pub name: Rc<str>,
    /// Whether it is now all of one `toJSON()`.
    pub is_json: bool,
    /// Whether something in it was replaced, as it is when it is escaped.
    pub is_edited: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Value {
    /// The most dangerous text that it may hold.
    pub source: Option<Source>,
    /// Whether it may name a fork's commit, branch or repository.
    pub is_fork: bool,
    /// Whether it tells what the person who started the run may do.
    pub is_permission: bool,
    /// Whether it may be GitHub's JSON of a pull request.
    pub is_pull_request: bool,
    /// Some of the constants that it may be.
    pub literals: BTreeSet<Rc<str>>,
    /// The parts of the `github` context that it may be, as paths. GitHub's replies are under `api`.
    pub paths: BTreeSet<String>,
    pub fields: BTreeMap<String, Rc<Value>>,
    /// The object that it is the JSON of, where that is known.
    pub encodes: Option<Rc<Value>>,
}

impl Source {
    pub fn is_outsiders(&self) -> bool {
        self.danger >= Danger::Line
    }
}

impl Value {
    pub fn text(danger: Danger, name: &str) -> Self {
        let source = Source {
            danger,
            name: name.into(),
            is_json: false,
            is_edited: false,
        };
        Self {
            source: Some(source),
            ..Self::default()
        }
    }

    pub fn fork() -> Self {
        Self {
            is_fork: true,
            ..Self::default()
        }
    }

    pub fn pull_request() -> Self {
        Self {
            is_pull_request: true,
            ..Self::default()
        }
    }

    pub fn literal(text: &str) -> Self {
        static PULL_REF: LazyLock<Regex> =
            pattern!(r#"(?:^|refs/|[\s'"+])pull/.*/(?:head|merge)\b"#);
        Self {
            is_fork: text.contains("pull/") && PULL_REF.is_match(text),
            literals: [text.into()].into(),
            ..Self::default()
        }
    }

    /// A value that may be either.
    pub fn or(mut self, other: &Self) -> Self {
        if self.encodes.is_some() || other.encodes.is_some() {
            self.encodes = Some(self.decoded().or(&other.decoded()).into());
        }
        let rank = |value: &Self| {
            let source = value.source.as_ref()?;
            Some((source.danger, !source.is_json, !source.is_edited))
        };
        if rank(other) > rank(&self) {
            self.source.clone_from(&other.source);
        }
        self.is_fork |= other.is_fork;
        self.is_permission |= other.is_permission;
        self.is_pull_request |= other.is_pull_request;
        let room = MOST_LITERALS.saturating_sub(self.literals.len());
        let literals = other.literals.iter().take(room);
        self.literals.extend(literals.cloned());
        self.paths.extend(other.paths.iter().cloned());
        for (key, value) in &other.fields {
            self.add(key, value);
        }
        self
    }

    /// What it gives when it is read as JSON.
    pub fn decoded(&self) -> Self {
        self.encodes.as_deref().unwrap_or(self).clone()
    }

    /// The field is now this value, whatever it was.
    pub fn set(&mut self, key: &str, value: Self) {
        self.fields.insert(key.to_lowercase(), value.into());
    }

    /// The field may be this value too.
    pub fn add(&mut self, key: &str, value: &Self) {
        let field = self.fields.entry(key.to_lowercase()).or_default();
        let field = Rc::make_mut(field);
        *field = std::mem::take(field).or(value);
    }

    pub fn member(&self, key: &str) -> Self {
        let key = key.to_lowercase();
        // Any part of parsed text is as dangerous as the text, unless its name says otherwise.
        let is_plain = matches!(key.as_str(), "number" | "id" | "sha" | "login");
        // A client wraps the reply in `data`.
        let is_wrapper = self.is_pull_request && key == "data";
        let fetched = (self.is_pull_request && !is_wrapper).then_some("github.event.pull_request");
        let paths = self.paths.iter().map(String::as_str).chain(fetched);
        let paths = paths.map(|path| format!("{path}.{key}"));
        let member = Self {
            source: self.source.clone().filter(|_| !is_plain),
            is_fork: self.is_fork,
            is_permission: self.is_permission,
            is_pull_request: is_wrapper,
            paths: paths.collect(),
            ..Self::default()
        };
        if key == ANY {
            return self.fields.values().fold(member, |all, one| all.or(one));
        }
        let named = [key.as_str(), ANY].map(|key| self.fields.get(key));
        named
            .into_iter()
            .flatten()
            .fold(member, |all, one| all.or(one))
    }

    /// The same value, with its text no more dangerous than this.
    pub fn at_most(mut self, danger: Danger) -> Self {
        if let Some(source) = &mut self.source {
            source.danger = source.danger.min(danger);
        }
        self.encodes = None;
        self
    }

    pub fn with_json(mut self, is_json: bool) -> Self {
        if let Some(source) = &mut self.source {
            source.is_json = is_json;
        }
        self
    }
}
