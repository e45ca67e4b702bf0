//! Who can write each part of the `github` context.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{ANY, Danger, Value};
use crate::base::text::pattern;

/// What the `github` context holds at this path. `is_whole` takes in all that is below it.
pub fn github(path: &str, is_whole: bool) -> Value {
    static TEXT: LazyLock<Regex> = pattern!(
        r"(?x) ^github\.event\.(?:.*\.)? (?:
                (?:issue|pull_request|discussion|comment|review|review_comment|answer)
                \.(?:title|body|diff_hunk|path)
              | (?:title|body)\.from | display_title
              | (?:head\.repo|head_repository|forkee)\.(?:description|homepage)
              | (?:head_commit|commits)\.(?:message|(?:author|committer)\.(?:name|email))
              | files\.(?:filename|patch) | pages\.(?:page_name|title|summary) )$
            | ^github\.event\.(?:title|body)$"
    );
    static BRANCH: LazyLock<Regex> = pattern!(
        r"(?x) ^github\.head_ref$
            | \.(?:head\.(?:ref|label)|head_branch|(?:head\.repo|head_repository|forkee)\.default_branch)$"
    );
    static HOLDS_TEXT: LazyLock<Regex> = pattern!(
        r"(?x) (?:^github|^github\.event|\.(?:issue|pull_requests?|discussion|comment|review|answer
              |commits|files|head_commit|workflow_run|pages|head|head\.repo|head_repository|forkee|changes))$"
    );
    static WRITERS: LazyLock<Regex> = pattern!(
        r"(?x) ^github\.(?:ref|ref_name|base_ref|workflow_ref|event\.(?:ref|base_ref|client_payload.*))$
            | \.(?:release\.(?:name|body|tag_name|target_commitish)|(?:labels?|milestone)\.(?:name|title|description)
              |deployment\.(?:ref|environment|description|payload.*)|repository\.(?:description|homepage)
              |head_ref|inputs)$"
    );
    static FORK: LazyLock<Regex> = pattern!(
        r"(?x) ^github\.head_ref$ | \.pull_requests?\.(?:head\.(?:sha|ref|repo\..*)|merge_commit_sha)$
            | \.workflow_run\.(?:head_sha|head_commit\.id|head_repository\..*)$"
    );
    // A computed key may be any of those below.
    let is_whole = is_whole || path.ends_with(ANY);
    if let Some(within) = path.strip_prefix("api.") {
        return fetched(within, is_whole);
    }
    let named = path.replace(".*", "");
    let value = if TEXT.is_match(&named) || (is_whole && HOLDS_TEXT.is_match(&named)) {
        Value::text(Danger::Text, path)
    } else if BRANCH.is_match(&named) {
        Value::text(Danger::Line, path)
    } else if WRITERS.is_match(&named) {
        Value::text(Danger::Writer, path)
    } else {
        Value::default()
    };
    Value {
        is_fork: FORK.is_match(&named),
        ..value
    }
}

/// A reply of GitHub's API holds what an event does, in other wrapping.
fn fetched(path: &str, is_whole: bool) -> Value {
    let keys = path.split('.').filter_map(|key| match key {
        ANY | "data" | "items" | "edges" | "node" | "nodes" | "commit" | "repository" => None,
        "pullrequest" | "pullrequests" => Some("pull_request"),
        "issues" => Some("issue"),
        "comments" => Some("comment"),
        _ => Some(key),
    });
    let named = Vec::from_iter(keys).join(".");
    if named.is_empty() {
        return Value::default();
    }
    let mut value = github(&format!("github.event.{named}"), is_whole);
    if let Some(source) = &mut value.source {
        source.name = format!("the fetched {named}").into();
    }
    value
}
