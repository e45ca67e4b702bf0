//! The rows of a tree: a branch's children, which are quick to list, and their marks, which only
//! visible rows need.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::coverage::Coverage;
use super::folders::{Child, Paths, name_of, prefix_of};
use super::listing::Listing;
use super::opened::Opened;
use super::params::Params;
use super::reviews::Reviews;
use super::workspace::Workspace;
use crate::repo::tree::Changes;
use crate::review::{CodeUnit, Level};

const LARGEST_PAGE: usize = 5000;
const MOST_FOUND: usize = 50;

pub enum Source {
    Files(Arc<Listing>, Option<Arc<Reviews>>),
    Units(Arc<Listing>, Arc<Reviews>),
    Run(Arc<Opened>),
}

impl Source {
    pub fn of(workspace: &Workspace, params: &Params) -> Result<Self> {
        let listing = workspace.listing();
        let reviews = workspace.reviews();
        Ok(match &params.run {
            Some(id) => Self::Run(workspace.runs.get(id)?),
            None if params.units => {
                Self::Units(listing, reviews.context("the tree is still being scanned")?)
            }
            None => Self::Files(listing, reviews),
        })
    }

    fn paths(&self) -> &Paths {
        match self {
            Self::Files(listing, _) | Self::Units(listing, _) => &listing.paths,
            Self::Run(run) => &run.coverage.paths,
        }
    }

    /// The reviews, if the branch that was asked for holds units and not files.
    fn units(&self, params: &Params) -> Option<&Reviews> {
        match self {
            Self::Units(_, reviews) => Some(reviews),
            Self::Files(listing, Some(reviews)) if listing.paths.has(&params.path) => Some(reviews),
            _ => None,
        }
    }

    pub fn children(&self, params: &Params) -> Result<Value> {
        if let Some(reviews) = self.units(params) {
            let units = reviews.children(params)?;
            let rows: Vec<_> = page(&units, params)
                .iter()
                .map(|unit| Reviews::row(unit))
                .collect();
            return Ok(json!({ "total": units.len(), "rows": rows }));
        }
        let row = |child: &Child| {
            let has_functions = || matches!(self, Self::Files(_, Some(reviews)) if reviews.has_functions(child.path));
            json!({
                "key": child.path,
                "name": name_of(child.path),
                "path": child.path,
                "type": if child.is_folder { "folder" } else { "file" },
                "expandable": child.is_folder || has_functions(),
            })
        };
        let children = self.paths().children(&params.path);
        let rows: Vec<_> = page(&children, params).iter().map(row).collect();
        Ok(json!({ "total": children.len(), "rows": rows }))
    }

    pub fn marks(&self, workspace: &Workspace, params: &Params) -> Result<Value> {
        let changes = workspace.changes();
        let marks: Vec<_> = if let Some(reviews) = self.units(params) {
            let mark = |unit: &&CodeUnit| {
                let git = if unit.level() == Level::File {
                    changes.files.get(&unit.path)
                } else {
                    None
                };
                json!({ "key": unit.id, "chips": reviews.chips(unit), "git": git })
            };
            page(&reviews.children(params)?, params)
                .iter()
                .map(mark)
                .collect()
        } else {
            let children = self.paths().children(&params.path);
            page(&children, params)
                .iter()
                .map(|child| self.mark(child, &changes))
                .collect()
        };
        Ok(json!({ "marks": marks }))
    }

    fn mark(&self, child: &Child, changes: &Changes) -> Value {
        match self {
            Self::Run(run) => {
                let read = Coverage::counts(&run.coverage.states[child.files.clone()]);
                json!({ "key": child.path, "read": read })
            }
            Self::Files(_, reviews) if child.is_folder => {
                let prefix = prefix_of(child.path);
                let changed = changes
                    .files
                    .range(prefix.clone()..)
                    .take_while(|(path, _)| path.starts_with(&prefix));
                let projection = reviews
                    .as_ref()
                    .map(|reviews| reviews.projection(child.path));
                json!({ "key": child.path, "projection": projection, "changed": changed.count() })
            }
            Self::Files(_, reviews) => {
                let chips = reviews
                    .as_ref()
                    .and_then(|reviews| Some(reviews.chips(reviews.file(child.path)?)));
                json!({ "key": child.path, "chips": chips, "git": changes.files.get(child.path) })
            }
            Self::Units(..) => Value::Null,
        }
    }
}

fn page<'a, T>(all: &'a [T], params: &Params) -> &'a [T] {
    let rest = all.get(params.offset..).unwrap_or_default();
    &rest[..rest
        .len()
        .min(params.limit.unwrap_or(LARGEST_PAGE))
        .min(LARGEST_PAGE)]
}

/// Finds the paths that hold every word. Those with the last word in their name come first.
pub fn find(source: &Source, text: &str) -> Value {
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let rank = |path: &String| {
        let lower = path.to_lowercase();
        let is_elsewhere = !name_of(&lower).contains(words.last()?);
        words
            .iter()
            .all(|word| lower.contains(word))
            .then_some((is_elsewhere, path.len()))
    };
    let mut found: Vec<_> = source
        .paths()
        .all()
        .iter()
        .filter_map(|path| Some((rank(path)?, path)))
        .collect();
    found.sort_unstable();
    let paths: Vec<_> = found
        .iter()
        .take(MOST_FOUND)
        .map(|(_, path)| path)
        .collect();
    json!({ "total": found.len(), "paths": paths })
}
