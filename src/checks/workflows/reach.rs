//! Who can make a job or a step run, by its triggers and the conditions on the way to it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::expression::Expression;
use super::model::Workflow;
use crate::repo::document::Node;

/// An outsider can cause these, and the run has the repository's secrets and token.
const PRIVILEGED: [&str; 6] = [
    "pull_request_target",
    "workflow_run",
    "issue_comment",
    "issues",
    "discussion",
    "discussion_comment",
];

/// A fork can cause these, and the run has no secrets.
const UNPRIVILEGED: [&str; 3] = [
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Closed,
    /// It runs on an outsider's work, but only when a maintainer says so.
    Approved,
    Open,
}

/// The reach of each event that an outsider can cause.
#[derive(Clone, Default)]
pub struct Exposure {
    events: BTreeMap<&'static str, Reach>,
    /// An action or a reusable workflow may be called from another repository, on any event.
    pub has_unknown_caller: bool,
}

impl Exposure {
    /// A `workflow_run` is open whatever it follows, since a fork can add a workflow of that name.
    pub fn of(workflow: &Workflow) -> Self {
        let triggers = workflow.triggers();
        let mut events = BTreeMap::new();
        let known = PRIVILEGED.into_iter().chain(UNPRIVILEGED);
        for event in known.filter(|event| triggers.contains(event)) {
            let types = workflow
                .root
                .get("on")
                .and_then(|on| on.get(event)?.get("types"));
            let reach = match types.map(Node::items) {
                Some([only]) if only.text() == Some("labeled") => Reach::Approved,
                _ => Reach::Open,
            };
            events.insert(event, reach);
        }
        Self {
            events,
            has_unknown_caller: workflow.is_action() || triggers.contains(&"workflow_call"),
        }
    }

    /// How far outsiders can start it with the repository's secrets.
    pub fn privileged(&self) -> Reach {
        self.widest(&PRIVILEGED)
    }

    pub fn of_pull_requests(&self) -> Reach {
        self.widest(&UNPRIVILEGED)
    }

    pub fn of_comments(&self) -> Reach {
        self.widest(&[
            "issue_comment",
            "discussion_comment",
            "pull_request_review_comment",
        ])
    }

    /// Whether a fork's run may have started it, and so made the artifacts that it fetches.
    pub fn follows_a_fork(&self) -> bool {
        self.widest(&["workflow_run"]) > Reach::Closed
    }

    pub fn widest(&self, events: &[&str]) -> Reach {
        let each = events.iter().filter_map(|event| self.events.get(event));
        each.max().copied().unwrap_or(Reach::Closed)
    }

    /// Keeps what this condition lets through.
    pub fn narrow(&mut self, condition: &Expression) {
        for (event, reach) in &mut self.events {
            let admits = |by_outsider| Run { event, by_outsider }.truth(condition) != Some(false);
            if !admits(true) {
                let allowed = if admits(false) {
                    Reach::Approved
                } else {
                    Reach::Closed
                };
                *reach = allowed.min(*reach);
            }
        }
    }

    /// Keeps what also reaches a job that this one waits for.
    pub fn follow(&mut self, needed: &Self) {
        for (event, reach) in &mut self.events {
            *reach = needed.widest(&[event]).min(*reach);
        }
    }

    pub fn require_approval(&mut self) {
        for reach in self.events.values_mut() {
            *reach = Reach::Approved.min(*reach);
        }
    }
}

/// A run about an outsider's issue, or about a pull request from their fork.
struct Run<'r> {
    event: &'r str,
    /// Otherwise a maintainer started it, as with a label or a comment.
    by_outsider: bool,
}

impl Run<'_> {
    /// `None` if it could go either way.
    fn truth(&self, expression: &Expression) -> Option<bool> {
        let each = |parts: &[Expression]| -> Vec<_> {
            parts.iter().map(|part| self.truth(part)).collect()
        };
        match expression {
            Expression::Literal(Value::Bool(value)) => Some(*value),
            Expression::Not(inner) => self.truth(inner).map(|truth| !truth),
            Expression::And(parts) => settled_by(false, &each(parts)),
            Expression::Or(parts) => settled_by(true, &each(parts)),
            Expression::Equal(left, right) => self.equal(left, right).or(self.equal(right, left)),
            Expression::Call(name, arguments) if name == "contains" => self.contains(arguments),
            _ => self.flag(&expression.path()?),
        }
    }

    fn flag(&self, path: &str) -> Option<bool> {
        match path.strip_prefix("github.event.")? {
            "pull_request.merged" => Some(false),
            "pull_request.head.repo.fork" => Some(self.event.starts_with("pull_request")),
            "workflow_run.head_repository.fork" => Some(self.event == "workflow_run"),
            _ => None,
        }
    }

    fn equal(&self, subject: &Expression, other: &Expression) -> Option<bool> {
        let path = subject.path()?;
        if let Expression::Literal(Value::Bool(wanted)) = other {
            return Some(self.flag(&path)? == *wanted);
        }
        let word = match other {
            Expression::Literal(Value::Number(number)) => number.to_string(),
            Expression::Literal(Value::String(word)) => word.to_lowercase(),
            _ if is_this_repository(&other.path()?) => "this repository".into(),
            _ => return None,
        };
        if path == "github.event_name" {
            return Some(word == self.event);
        }
        let is_ruled_out = !word.is_empty() && self.rules_out(&path, &word);
        is_ruled_out.then_some(false)
    }

    fn rules_out(&self, path: &str, word: &str) -> bool {
        let is_member = matches!(word, "owner" | "member" | "collaborator");
        let Some(field) = path.strip_prefix("github.") else {
            return false;
        };
        match field.strip_prefix("event.").unwrap_or(field) {
            "workflow_run.event" => !PRIVILEGED.contains(&word) && !UNPRIVILEGED.contains(&word),
            "pull_request.head.repo.full_name"
            | "pull_request.head.repo.id"
            | "pull_request.head.repo.owner.login"
            | "pull_request.user.login"
            | "pull_request.user.id"
            | "workflow_run.head_repository.full_name"
            | "workflow_run.head_repository.id"
            | "workflow_run.head_repository.owner.login" => true,
            "pull_request.author_association" => is_member,
            _ if !self.by_outsider => false,
            "comment.author_association" | "review.author_association" => is_member,
            "issue.author_association" => is_member && self.event == "issues",
            "comment.user.login" | "label.name" => true,
            "action" => word == "labeled",
            _ => is_actor(path) && !is_bot(word),
        }
    }

    /// `contains(LIST, x)` holds if `x` equals one of the list.
    fn contains(&self, arguments: &[Expression]) -> Option<bool> {
        let items: Vec<Value> = match arguments {
            [Expression::Call(name, list), _] if name == "fromjson" => {
                serde_json::from_str(list.first()?.string()?).ok()?
            }
            // No association is a part of another's name, so a plain string is a sound list of them.
            [list, sought] if sought.path()?.ends_with(".author_association") => {
                let words = list.string()?.split(|letter: char| !letter.is_alphabetic());
                words
                    .filter(|word| !word.is_empty())
                    .map(Value::from)
                    .collect()
            }
            _ => return None,
        };
        let equals = |item| self.equal(&arguments[1], &Expression::Literal(item));
        settled_by(true, &Vec::from_iter(items.into_iter().map(equals)))
    }
}

/// One operand that is `decisive` settles it, as a true one does an `||`.
fn settled_by(decisive: bool, operands: &[Option<bool>]) -> Option<bool> {
    if operands.contains(&Some(decisive)) {
        Some(decisive)
    } else {
        (!operands.contains(&None)).then_some(!decisive)
    }
}

fn is_this_repository(path: &str) -> bool {
    let starts = [
        "github.repository",
        "github.event.repository.",
        "github.event.pull_request.base.",
    ];
    starts.iter().any(|start| path.starts_with(start))
        || path.starts_with("github.event.workflow_run.repository.")
}

/// Whether the path names who caused the event last, who need not be the author of the code.
pub fn is_actor(path: &str) -> bool {
    matches!(
        path,
        "github.actor"
            | "github.actor_id"
            | "github.triggering_actor"
            | "github.event.sender.login"
            | "github.event.sender.id"
            | "github.event.workflow_run.actor.login"
            | "github.event.workflow_run.triggering_actor.login"
    )
}

/// An outsider can have a bot act on their pull request. The numbers are Dependabot's and Renovate's.
pub fn is_bot(name: &str) -> bool {
    name.ends_with("[bot]") || matches!(name, "49699333" | "29139614")
}
