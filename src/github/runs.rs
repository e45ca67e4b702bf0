//! The runs of one workflow. Those of a fork or a pull request are left out.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::{Api, segment};

pub struct WorkflowRun {
    pub id: u64,
    pub attempt: u64,
    pub created: Timestamp,
    pub commit: String,
    /// The branch or the tag.
    pub reference: String,
    pub event: String,
    pub title: String,
    /// `None` until it has completed.
    pub conclusion: Option<String>,
}

pub struct Workflow<'w> {
    pub api: &'w Api,
    /// Such as `security-audit.yml`.
    pub file: &'w str,
}

impl Workflow<'_> {
    pub fn route(&self, rest: &str) -> String {
        format!("/actions/workflows/{}{rest}", segment(self.file))
    }

    /// All that match a query such as `head_sha=…`, oldest first.
    pub fn runs(&self, query: &str) -> Result<Vec<WorkflowRun>> {
        Ok(self.own(&self.api.list(&self.route(&format!("/runs?{query}")), Some("workflow_runs"))?))
    }

    /// The last hundred, oldest first.
    pub fn recent(&self) -> Result<Vec<WorkflowRun>> {
        let page = self.api.get(&self.route("/runs?per_page=100"))?;
        Ok(self.own(page["workflow_runs"].as_array().context("GitHub did not list the workflow's runs")?))
    }

    pub fn run(&self, id: u64) -> Result<WorkflowRun> {
        let found = self.read(&self.api.get(&format!("/actions/runs/{id}"))?);
        found.with_context(|| {
            format!("run {id} is not one that {} scheduled or dispatched in {}", self.file, self.api.repository)
        })
    }

    fn own(&self, listed: &[Value]) -> Vec<WorkflowRun> {
        let mut runs: Vec<_> = listed.iter().filter_map(|run| self.read(run)).collect();
        runs.sort_by_key(|run| (run.created, run.id));
        runs
    }

    /// `None` for a run of another workflow, of a fork, or of a pull request.
    fn read(&self, run: &Value) -> Option<WorkflowRun> {
        let text = |pointer: &str| run.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let here = self.api.repository.to_string();
        let is_own = text("/path").split('@').next() == Some(&format!(".github/workflows/{}", self.file))
            && ["/repository/full_name", "/head_repository/full_name"]
                .iter()
                .all(|name| text(name).eq_ignore_ascii_case(&here))
            && matches!(text("/event").as_str(), "schedule" | "workflow_dispatch");
        is_own.then_some(WorkflowRun {
            id: run["id"].as_u64()?,
            attempt: run["run_attempt"].as_u64().unwrap_or(1),
            created: text("/created_at").parse().ok()?,
            commit: text("/head_sha"),
            reference: text("/head_branch"),
            event: text("/event"),
            title: text("/display_title"),
            conclusion: (run["status"] == "completed").then(|| text("/conclusion")),
        })
    }
}

impl WorkflowRun {
    pub fn succeeded(&self) -> bool {
        self.conclusion.as_deref() == Some("success")
    }
}

pub struct Branch {
    pub name: String,
    pub commit: String,
    pub protected: bool,
}

impl Api {
    pub fn default_branch(&self) -> Result<Branch> {
        let name =
            self.get("")?["default_branch"].as_str().context("GitHub did not name the default branch")?.to_owned();
        let branch = self.get(&format!("/branches/{}", segment(&name)))?;
        let commit =
            branch["commit"]["sha"].as_str().context("GitHub did not give the default branch's commit")?.to_owned();
        Ok(Branch { name, commit, protected: branch["protected"] == true })
    }
}
