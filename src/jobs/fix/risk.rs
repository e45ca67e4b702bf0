//! Decides whether a patch needs a person's approval.

use std::sync::LazyLock;

use regex::Regex;

use super::Subject;
use crate::base::text::pattern;
use crate::repo::tree::Tree;
use crate::run::Patch;

/// Words about authorization or money.
static SENSITIVE: LazyLock<Regex> = pattern!(
    r"(?i)auth(?:[^o]|ori[sz]|$)|permission|privilege|\bacl\b|\broles?\b|owner|admin|session|log_?in|sign_?in|passw|credential|csrf|access.control|\btokens?\b|pay(?:ment|out|_)|price|refund|invoice|billing|charge|money|balance|currency|checkout|ledger|transfer"
);
static UNCHANGED_IMPORT: LazyLock<Regex> = pattern!(r"^ (?:import|from|use|using|#include) ");

/// Why the patch is RISKY, if it is. A model's word can only make a patch RISKY, never SAFE.
pub fn assess(tree: &Tree, finding: &Subject, patch: &Patch, diff: &str) -> Option<String> {
    if let Some(word) = sensitive_word(finding, patch, diff) {
        return Some(format!("it touches money or authorization (“{word}”)"));
    }
    for edit in &patch.edits {
        let path = &edit.path;
        if *path != finding.path {
            return Some(format!(
                "it changes {path}, which is not the finding's own source file"
            ));
        }
        if path.starts_with('.') || !tree.is_product_code(path) {
            return Some(format!("{path} is not the program's source"));
        }
    }
    (!patch.safe || finding.is_noticeable)
        .then(|| "it changes behaviour that someone may rely on".into())
}

fn sensitive_word<'t>(finding: &'t Subject, patch: &'t Patch, diff: &'t str) -> Option<&'t str> {
    let of_finding = [
        &finding.path,
        &finding.cause,
        &finding.summary,
        &finding.quote,
    ];
    let of_edits = patch
        .edits
        .iter()
        .flat_map(|edit| [&edit.path, &edit.find, &edit.replace]);
    // The diff adds the lines around each edit, of which an import says nothing about it.
    let lines = diff.lines().filter(|line| !UNCHANGED_IMPORT.is_match(line));
    let mut texts = of_finding
        .into_iter()
        .chain(of_edits)
        .map(String::as_str)
        .chain(lines);
    texts
        .find_map(|text| SENSITIVE.find(text))
        .map(|word| word.as_str().trim())
}
