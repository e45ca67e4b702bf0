//! An issue of the ledger, which may have been edited by hand, and its comments.

use std::collections::HashMap;

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::base::text::Marked;
use crate::output::ledger::snapshot::Snapshot;
use crate::output::ledger::{Comment, Issue, LedgerBackend, Reading, Sighting};
use crate::repo::config::Severity;

/// Parts the issue from each comment.
const BREAK: &str = "\n====\n";

struct OneIssue {
    issue: Issue,
    comments: Vec<Comment>,
}

/// The input is a title, a body and comments. Only a run's report is no entry, no comment makes an entry milder,
/// a stranger supplies nothing that is published, and no text breaks out of a mark.
pub fn ledger(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut parts = text.split(BREAK);
    let (title, body) = parts
        .next()
        .and_then(|issue| issue.split_once('\n'))
        .unwrap_or((&text, ""));
    let comments: Vec<_> = parts
        .map(|body| Comment {
            author: "stranger".into(),
            body: body.into(),
            at: Timestamp::UNIX_EPOCH,
        })
        .collect();
    let title = title.to_owned();
    let body = body.to_owned();
    let opened = Timestamp::UNIX_EPOCH;
    let issue = Issue {
        number: 1,
        title,
        body,
        opened,
        closed: None,
        comments: comments.len(),
        author: "filer".into(),
        labels: Vec::new(),
    };
    let read = |backend: &OneIssue| {
        Reading::of(backend, "ledger")
            .expect("any issue can be read")
            .open
            .pop()
    };
    let bare = read(&OneIssue {
        issue: issue.clone(),
        comments: Vec::new(),
    });
    let backend = OneIssue { issue, comments };
    match read(&backend).zip(bare) {
        None => {
            assert!(
                backend
                    .issue
                    .body
                    .lines()
                    .take(1)
                    .any(|line| line.contains("<!-- audit-report")),
                "it is lost"
            )
        }
        Some((entry, bare)) => {
            assert!(
                entry.severity >= bare.severity && entry.key == bare.key,
                "a comment weakened the entry"
            );
            let is_rated = !entry.undated
                || ["INFO", "WARNING"]
                    .iter()
                    .any(|word| backend.issue.title.to_uppercase().contains(word));
            assert!(
                is_rated || entry.severity == Severity::Blocker,
                "an entry without a severity is no BLOCKER"
            );
            assert!(entry.last_decision.is_none(), "a stranger triaged it");
            assert!(entry.text().starts_with(&backend.issue.title));
        }
    }
    for kept in Snapshot::take(&backend, &[])
        .expect("any issue can be kept")
        .entries
    {
        assert!(
            kept.summary.is_none() && kept.fixes.is_empty(),
            "a stranger's words would be published"
        );
        assert!(
            kept.key
                .is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_hexdigit())),
            "a key holds words"
        );
    }
    survives_a_mark(&text);
}

fn survives_a_mark(text: &str) {
    let seen = Sighting {
        summary: text.to_owned(),
        ..Sighting::new(Severity::Blocker, Vec::new())
    };
    let marked = seen.over(text);
    let inside = marked
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("<!--")?.strip_suffix("-->"));
    assert!(inside.is_some_and(
        |inside| !inside.contains("--") && !inside.contains(['<', '>', '@', '#', '\r'])
    ));
    assert_eq!(
        Sighting::read(&marked).map(|read| read.summary).as_deref(),
        Some(text)
    );
}

impl LedgerBackend for OneIssue {
    fn issues(&self) -> Result<(Vec<Issue>, Timestamp)> {
        Ok((vec![self.issue.clone()], self.issue.opened))
    }

    fn comments(&self, _: &[&Issue]) -> Result<HashMap<u64, Vec<Comment>>> {
        Ok([(self.issue.number, self.comments.clone())].into())
    }

    fn open(&self, _: &str, _: &str) -> Result<u64> {
        bail!("reading opened an issue")
    }

    fn comment(&self, _: u64, _: &str) -> Result<()> {
        bail!("reading wrote a comment")
    }

    fn is_maintainer(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn retry_if_unsure(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }
}
