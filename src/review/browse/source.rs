//! A file's text, a page at a time: from the work tree, or as a run audited it.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::documents::{Document, masked_text};
use super::opened::Opened;
use super::params::Params;
use super::reviews::Reviews;
use super::workspace::Workspace;

const PAGE_LINES: usize = 200;
const MOST_MATCHES: usize = 10_000;

pub fn page(workspace: &Workspace, params: &Params) -> Result<Value> {
    let run = params
        .run
        .as_deref()
        .map(|id| workspace.runs.get(id))
        .transpose()?;
    if run.is_none() && !workspace.listing().paths.has(&params.path) {
        let changes = workspace.changes();
        let renamed = changes
            .files
            .iter()
            .find(|(_, change)| change.renamed_from.as_ref() == Some(&params.path));
        if let Some((path, _)) = renamed {
            return Ok(json!({ "moved_to": path }));
        }
    }
    let document = open(workspace, run.as_deref(), &params.path)?;
    let lines = params.offset
        ..params
            .offset
            .saturating_add(PAGE_LINES)
            .min(document.lines());
    // The file is read as it is now, and may be ahead of the reviews, whose lines then mean
    // nothing.
    let is_surveyed = |reviews: Arc<Reviews>| {
        workspace
            .listing()
            .now(&params.path)
            .files()
            .iter()
            .any(|file| reviews.has_seen(file))
    };
    Ok(json!({
        "version": document.version,
        "surveyed": workspace.reviews().is_some_and(is_surveyed),
        "lines": document.lines(),
        "widest": document.widest,
    "plain": !document.is_coloured(),
        "read": run.map(|run| run.coverage.lines_read(&params.path)),
        "source_rows": lines.map(|line| document.row(line)).collect::<Vec<_>>(),
    }))
}

/// The lines that hold the text, in any case.
pub fn search(workspace: &Workspace, params: &Params) -> Result<Value> {
    let run = params
        .run
        .as_deref()
        .map(|id| workspace.runs.get(id))
        .transpose()?;
    let document = open(workspace, run.as_deref(), &params.path)?;
    let wanted = regex::RegexBuilder::new(&regex::escape(&params.text))
        .case_insensitive(true)
        .build()?;
    let mut lines = if params.text.is_empty() {
        Vec::new()
    } else {
        document.lines_matching(&wanted, MOST_MATCHES + 1)
    };
    let is_cut = lines.len() > MOST_MATCHES;
    lines.truncate(MOST_MATCHES);
    Ok(json!({ "lines": lines, "cut": is_cut }))
}

fn open(workspace: &Workspace, run: Option<&Opened>, path: &str) -> Result<Arc<Document>> {
    let listing = workspace.listing();
    let Some(run) = run else {
        return workspace.documents.of_work_tree(&listing, path);
    };
    if let Some(kept) = run.kept(path) {
        let masked = listing
            .secrets
            .mask(&listing.secrets.mask_known(path, &kept))
            .into_owned();
        return Ok(Arc::new(Document::new(path, masked)));
    }
    let part = listing.now(path);
    let now = part
        .file(path)
        .and_then(|file| part.fingerprint(file).ok())
        .map(|known| &known.sha256);
    if now.is_none() || now != run.run.plan.files.get(path) {
        bail!(
            "the run kept no copy of this file that is intact, and the work tree has another; \
             check out its commit"
        );
    }
    Ok(Arc::new(Document::new(
        path,
        masked_text(&listing, &part, path)?,
    )))
}
