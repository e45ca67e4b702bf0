//! The recall that `canary recall` wrote into the tree.

use serde_json::{Value, json};

use super::folders::name_of;
use crate::repo::tree::Tree;

/// The chart is the tree's, and so untrusted: a page shows it only as an image, where no script
/// runs.
pub fn chart(tree: &Tree) -> Value {
    let read = |path: &str| tree.text(tree.file(path)?).ok();
    let charts = tree
        .visible_to_agents()
        .into_iter()
        .filter(|file| name_of(&file.path) == "canary-recall.svg");
    let nearest = charts
        .min_by_key(|file| file.path.len())
        .map(|file| file.path.as_str());
    let figures = nearest.and_then(|path| read(&format!("{}json", path.strip_suffix("svg")?)));
    json!({
        "path": nearest,
        "chart": nearest.and_then(read),
        "figures": figures.and_then(|text| serde_json::from_str::<Value>(&text).ok()),
    })
}
