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
              | pages\.(?:page_name|title|summary) )$
            | ^github\.event\.(?:title|body)$"
    );
    static BRANCH: LazyLock<Regex> = pattern!(
        r"(?x) ^github\.head_ref$
            | \.(?:head\.(?:ref|label)|head_branch|(?:head\.repo|head_repository|forkee)\.default_branch)$"
    );
    static HOLDS_TEXT: LazyLock<Regex> = pattern!(
        r"(?x) (?:^github|^github\.event|\.(?:issue|pull_requests?|discussion|comment|review|answer
              |commits|head_commit|workflow_run|pages|head|head\.repo|head_repository|forkee|changes))$"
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
    let named = path.replace(".*", "");
    // A computed key may be any of those below.
    let is_whole = is_whole || path.ends_with(ANY);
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
