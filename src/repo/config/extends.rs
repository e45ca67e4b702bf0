//! `extends`: the packs of rules that a repository takes on.

use super::{Located, written};
use crate::base::problem::FileProblems;
use crate::repo::document::{Fields, Node};

const BUILT_IN_KEYS: [&str; 2] = ["pack", "skip"];
const GIT_KEYS: [&str; 4] = ["git", "commit", "path", "skip"];

#[derive(Debug)]
pub struct Extension {
    pub pack: Pack,
    /// The IDs of its rules to leave out.
    pub skip: Vec<Located<String>>,
    pub line: usize,
}

#[derive(Debug)]
pub enum Pack {
    BuiltIn(String),
    Git(GitPack),
}

/// A spec in another repository.
#[derive(Debug)]
pub struct GitPack {
    pub url: String,
    pub commit: String,
    pub path: String,
}

impl Extension {
    pub(super) fn read(node: &Node, problems: &mut FileProblems) -> Option<Self> {
        let line = node.line;
        if let Some(name) = node.text() {
            return Some(Self {
                pack: Pack::BuiltIn(name.to_owned()),
                skip: Vec::new(),
                line,
            });
        }
        let is_git = node.get("git").is_some();
        let keys = if is_git {
            &GIT_KEYS[..]
        } else {
            &BUILT_IN_KEYS
        };
        let fields = Fields::of(node, "an `extends` entry", keys, problems);
        let skip = written(&fields, "skip", problems);
        let pack = if is_git {
            Pack::Git(GitPack::read(&fields, problems)?)
        } else {
            Pack::BuiltIn(fields.required("pack", problems)?)
        };
        Some(Self { pack, skip, line })
    }
}

impl GitPack {
    fn read(fields: &Fields, problems: &mut FileProblems) -> Option<Self> {
        let url = fields.required("git", problems);
        let path = fields.required("path", problems);
        fields.require("commit", problems)?;
        let commit = fields.parsed("commit", problems, full_hash)?;
        Some(Self {
            url: url?,
            commit,
            path: path?,
        })
    }
}

fn full_hash(written: &str) -> Result<String, String> {
    if written.len() == 40 && written.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(written.to_ascii_lowercase());
    }
    Err("write all 40 digits of the commit, since a branch or a tag can move".into())
}
