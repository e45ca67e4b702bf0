//! A ledger in the issues of a private GitHub repository.

use std::collections::HashMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Closed, Comment, Issue, Labelling, LedgerBackend, Reason};
use crate::github::{Api, DEFAULT_DEADLINE, Repository, Token};

pub struct Remote(Api);

/// A repository that others can read. Findings filed there would be published, and strangers could
/// file their own.
#[derive(Debug)]
pub struct NotPrivate(Repository);

impl Remote {
    pub fn open(repository: &Repository) -> Result<Self> {
        let token = Token::from_variable("EMBARGO_TOKEN").with_context(|| {
            format!("EMBARGO_TOKEN is not set; give it Issues (write) on {repository}")
        })?;
        Ok(Self(Api::new(repository, Some(&token), DEFAULT_DEADLINE)?))
    }

    /// The items of one of each issue's lists that `read` takes, by the issue's number.
    fn list_of_each<T>(
        &self,
        issues: &[&Issue],
        list: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<HashMap<u64, Vec<T>>> {
        let numbers = issues.iter().map(|issue| issue.number);
        let routes: Vec<_> = numbers
            .clone()
            .map(|number| format!("/issues/{number}/{list}"))
            .collect();
        let lists = self.0.lists(&routes, None)?;
        let lists = lists
            .iter()
            .map(|list| list.iter().filter_map(&read).collect());
        Ok(numbers.zip(lists).collect())
    }
}

impl LedgerBackend for Remote {
    fn issues(&self) -> Result<(Vec<Issue>, Timestamp)> {
        let repository = &self.0.repository;
        let (about, now) = self
            .0
            .about()
            .with_context(|| format!("EMBARGO_TOKEN cannot see {repository}"))?;
        if about["private"] != true || about["visibility"] == "internal" {
            return Err(NotPrivate(repository.clone()).into());
        }
        // The oldest comes first, so that an issue opened meanwhile moves none between pages.
        let listed = self
            .0
            .list("/issues?state=all&sort=created&direction=asc", None)?;
        let issues: Option<Vec<_>> = listed
            .iter()
            .filter(|item| item["pull_request"].is_null())
            .map(issue)
            .collect();
        let mut issues = issues.with_context(|| {
            format!("{repository} lists an issue without a number, state or date")
        })?;
        issues.sort_by_key(|issue| issue.number);
        Ok((issues, now))
    }

    fn comments(&self, of: &[&Issue]) -> Result<HashMap<u64, Vec<Comment>>> {
        let comment = |item: &Value| {
            Some(Comment {
                author: text(&item["user"]["login"]),
                body: text(&item["body"]),
                at: date(&item["created_at"]).unwrap_or_default(),
            })
        };
        let commented = of.iter().filter(|issue| issue.comments > 0);
        self.list_of_each(&Vec::from_iter(commented.copied()), "comments", comment)
    }

    fn labellings(&self, of: &[&Issue]) -> Result<HashMap<u64, Vec<Labelling>>> {
        let labelling = |item: &Value| {
            (item["event"] == "labeled").then_some(Labelling {
                label: text(&item["label"]["name"]),
                by: text(&item["actor"]["login"]),
                at: date(&item["created_at"])?,
            })
        };
        self.list_of_each(of, "events", labelling)
    }

    fn withdraw(&self, number: u64) -> Result<()> {
        let closing = json!({ "state": "closed", "state_reason": "duplicate" });
        self.0.patch(&format!("/issues/{number}"), &closing)?;
        Ok(())
    }

    fn open(&self, title: &str, body: &str) -> Result<u64> {
        let opened = self
            .0
            .post("/issues", &json!({ "title": title, "body": body }))?;
        opened["number"]
            .as_u64()
            .context("GitHub did not number the new issue; run this again")
    }

    fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.0.post(
            &format!("/issues/{number}/comments"),
            &json!({ "body": body }),
        )?;
        Ok(())
    }

    fn is_maintainer(&self, login: &str) -> Result<bool> {
        Ok(self.0.can_write(login)?)
    }

    fn retry_if_unsure(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.0.retry_if_unsure(work)
    }
}

fn issue(item: &Value) -> Option<Issue> {
    let labels = item["labels"].as_array().into_iter().flatten();
    let reason = match item["state_reason"].as_str() {
        Some("not_planned") => Reason::NotPlanned,
        Some("duplicate") => Reason::Duplicate,
        _ => Reason::Completed,
    };
    Some(Issue {
        number: item["number"].as_u64()?,
        title: text(&item["title"]),
        body: text(&item["body"]),
        opened: date(&item["created_at"])?,
        closed: if item["state"].as_str()? == "closed" {
            Some(Closed {
                at: date(&item["closed_at"])?,
                reason,
            })
        } else {
            None
        },
        comments: item["comments"]
            .as_u64()
            .map_or(usize::MAX, |count| count as usize),
        author: text(&item["user"]["login"]),
        labels: labels.map(|label| text(&label["name"])).collect(),
    })
}

fn date(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// The web editor saves CRLF.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().replace("\r\n", "\n")
}

impl std::fmt::Display for NotPrivate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{} is not private, so it cannot be the ledger; name a private repository",
            self.0
        )
    }
}

impl std::error::Error for NotPrivate {}
