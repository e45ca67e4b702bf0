//! Runs that are filed and published, and the stand-in's issues as people read and write them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::repo::Call;
use super::{FAIL, GitHub, Outcome, PASS, Repo};

pub const PUBLIC: &str = "acme/notes";
pub const LEDGER: &str = "acme/notes-embargo";
pub const STATUS_LABEL: &str = "security-audit-status";
pub const FINDING_LABEL: &str = "security-audit-finding";
pub const APP: &str = "src/app.py";

/// The key of the prelude's `finding()`.
pub const KEY: &str = "c646b68b2f65";
/// The key of a failure of S1.
pub const S1_KEY: &str = "679acf7cba23";

pub const BLOCKS: &str = "rule_on_all('CONFIRMED'); finding(); pass_all()";
pub const WARNS: &str = "read(); finding('WARNING'); pass_all()";
pub const CONFIRMS: &str = "rule_on_all('CONFIRMED'); pass_all()";
pub const REFUTES: &str = "rule_on_all('REFUTED'); pass_all()";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Issue {
    pub number: u64,
    pub user: String,
    pub title: String,
    pub body: Option<String>,
    pub state: String,
    pub state_reason: Option<String>,
    pub labels: Vec<String>,
    comments: BTreeMap<String, Comment>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Comment {
    body: String,
}

impl Issue {
    pub fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub fn comments(&self) -> Vec<&str> {
        self.comments
            .values()
            .map(|comment| comment.body.as_str())
            .collect()
    }

    /// The title, the body and every comment.
    pub fn text(&self) -> String {
        [vec![self.title.as_str(), self.body()], self.comments()]
            .concat()
            .join("\n")
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.text().contains(text),
            "it does not say {text:?}\n{:.6000}",
            self.text()
        );
        self
    }

    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        assert!(
            !self.text().contains(text),
            "it shows {text:?}\n{:.6000}",
            self.text()
        );
        self
    }
}

impl GitHub {
    /// With no status issue yet. Pull request 12 is merged, and 13 is not.
    pub fn unpublished() -> Self {
        let github = Self::start();
        github.change(json!({ "issues": { "1": null, "2": null } }));
        github
    }

    /// Oldest first.
    pub fn issues(&self, repository: &str) -> Vec<Issue> {
        let all =
            self.control("GET", "state", Value::Null)["repositories"][repository]["issues"].take();
        let all: Option<BTreeMap<u64, Issue>> = serde_json::from_value(all).unwrap();
        all.into_iter()
            .flatten()
            .map(|(number, issue)| Issue { number, ..issue })
            .collect()
    }

    fn published(&self, label: &str) -> Vec<Issue> {
        let is_ours =
            |issue: &Issue| issue.user == "github-actions[bot]" && issue.labels == [label];
        self.issues(PUBLIC).into_iter().filter(is_ours).collect()
    }

    #[track_caller]
    pub fn status(&self) -> Issue {
        let mut all = self.published(STATUS_LABEL);
        assert_eq!(all.len(), 1, "{all:#?}");
        all.remove(0)
    }

    pub fn disclosures(&self) -> Vec<Issue> {
        self.published(FINDING_LABEL)
    }

    /// Opens or changes an issue, as a person would.
    pub fn edit(&self, repository: &str, number: u64, change: Value) -> &Self {
        self.patch(
            json!({ "repositories": { repository: { "issues": { number.to_string(): change } } } }),
        )
    }

    pub fn close_entry(&self, number: u64, reason: &str) -> &Self {
        self.edit(
            LEDGER,
            number,
            json!({ "state": "closed", "state_reason": reason }),
        )
    }

    pub fn comment(&self, repository: &str, number: u64, user: &str, body: &str) -> &Self {
        let taken = self
            .issues(repository)
            .into_iter()
            .flat_map(|issue| issue.comments.into_keys());
        let id = taken
            .map(|id| id.parse::<u64>().unwrap())
            .max()
            .unwrap_or(5_000_000_000)
            + 1;
        self.edit(
            repository,
            number,
            json!({ "comments": { id.to_string(): { "user": user, "body": body } } }),
        )
    }

    pub fn wait_days(&self, days: u32) -> &Self {
        self.control("PUT", "clock", json!({ "advance_days": days }));
        self
    }

    pub fn now(&self) -> jiff::Timestamp {
        self.control("GET", "clock", Value::Null)["now"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    }

    /// The day that is so many days ahead by the stand-in's clock.
    pub fn day(&self, ahead: i64) -> String {
        let then = self
            .now()
            .checked_add(jiff::SignedDuration::from_hours(24 * ahead))
            .unwrap();
        then.strftime("%Y-%m-%d").to_string()
    }

    /// Moves the clock to the next noon, so that no date changes under a test.
    pub fn at_noon(self) -> Self {
        let ahead = (43_200 - self.now().as_second()).rem_euclid(86_400);
        self.control("PUT", "clock", json!({ "advance_seconds": ahead }));
        self
    }
}

impl Call {
    /// With the stand-in's ledger, and a workflow's token for the public repository.
    pub fn embargoed(self, github: &GitHub) -> Self {
        let call = self
            .on(github)
            .env("FAILIF_LEDGER", format!("github:{LEDGER}"));
        call.env("GITHUB_TOKEN", "made-up-actions-token")
            .env("GITHUB_REPOSITORY", PUBLIC)
    }
}

impl Repo {
    /// The fixture, with the prelude's BLOCKER open in the local ledger.
    pub fn with_open_blocker() -> Self {
        let repo = Self::new();
        repo.audit(BLOCKS).exits(FAIL);
        repo.file();
        repo
    }

    /// Files the latest run in the local ledger.
    #[track_caller]
    pub fn file(&self) -> Outcome {
        self.failif("ledger file latest").exits(PASS)
    }

    /// Audits, and files the run in the stand-in's ledger.
    #[track_caller]
    pub fn audit_and_file(&self, github: &GitHub, script: &str, code: i32) -> Outcome {
        self.audit(script).embargoed(github).exits(code);
        self.failif("ledger file latest")
            .embargoed(github)
            .exits(PASS)
    }

    pub fn publish(&self, github: &GitHub) -> Call {
        self.failif("publish status --run latest").embargoed(github)
    }

    /// These fields of every entry of the local ledger.
    #[track_caller]
    pub fn entries(&self, fields: &str) -> Vec<String> {
        self.failif("ledger list --all")
            .json()
            .exits(PASS)
            .list("/entries", fields)
    }

    /// Adds a comment to a file, and leaves it uncommitted.
    pub fn edit(&self, path: &str) -> &Self {
        self.write(path, self.read(path) + "# edited\n")
    }

    /// Changes the code of `read_note` below the prelude's finding, and moves no line.
    pub fn mend(&self) -> &Self {
        self.replace(
            APP,
            "raise PermissionError(",
            "raise PermissionError(user, ",
        )
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replace(old, new))
    }
}
