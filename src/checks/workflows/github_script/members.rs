//! Objects and their members.

use std::mem::take;

use tree_sitter::Node;

use super::Flow;
use crate::checks::workflows::value::{ANY, Danger, Value};

/// Each statement can multiply the parts of the event that a variable may be.
const MOST_PATHS: usize = 64;
const LONGEST_PATH: usize = 200;
const MOST_FIELDS: usize = 256;

pub fn at_path(path: &str) -> Value {
    Value {
        paths: [path.to_owned()].into(),
        ..Value::default()
    }
}

pub fn object(key: &str, value: Value) -> Value {
    let mut object = Value::default();
    object.set(key, value);
    object
}

/// What a method of GitHub's client fetches, where outsiders write some of it.
pub fn reply_of(group: &str, method: &str) -> Option<Value> {
    let path = match (group, method) {
        ("pulls", "get") => return Some(Value::pull_request()),
        ("pulls", "list") | (_, "listPullRequestsAssociatedWithCommit") => "api.pull_request",
        ("issues", "get" | "listForRepo") | (_, "issuesAndPullRequests") => "api.issue",
        ("issues", "getComment" | "listComments") => "api.comment",
        ("pulls", "getReview" | "listReviews") => "api.review",
        ("pulls", "getReviewComment" | "listReviewComments") => "api.review_comment",
        ("pulls", "listFiles") => "api.files",
        ("pulls" | "repos" | "git", "listCommits" | "getCommit") => "api.commits",
        (_, "graphql") => "api",
        _ => return None,
    };
    Some(at_path(path))
}

impl<'f> Flow<'f> {
    /// The key that a node spells out. One that is computed may be any.
    pub(super) fn key(&self, node: Node) -> &'f str {
        let text = self.text(node);
        match node.kind() {
            "string" | "template_string" if !text.contains("${") => {
                text.trim_matches(['"', '\'', '`'])
            }
            "property_identifier" => text,
            _ => ANY,
        }
    }

    pub(super) fn key_in(&self, node: Node, field: &str) -> &'f str {
        let key = node.child_by_field_name(field);
        key.map_or(ANY, |key| self.key(key))
    }

    /// The key of `object.key` or of `object[key]`.
    pub(super) fn accessed_key(&self, access: Node) -> &'f str {
        match access.kind() {
            "member_expression" => self.key_in(access, "property"),
            _ => self.key_in(access, "index"),
        }
    }

    /// The key before the accessed one.
    pub(super) fn outer_key(&self, access: Node) -> &'f str {
        let object = access.child_by_field_name("object");
        object.map_or(ANY, |object| self.accessed_key(object))
    }

    pub(super) fn access(&mut self, node: Node<'f>) -> Value {
        let object = self.field(node, "object");
        match (self.outer_key(node), self.accessed_key(node)) {
            (_, "length") => Value::default(),
            (_, "headRefName") => Value::text(Danger::Line, "a fetched pull request's branch"),
            // Whatever has a `head` is a pull request that the script has asked for.
            ("head", key) => {
                let head = object.or(&at_path("github.event.pull_request.head"));
                self.member(&head, key)
            }
            // A method that is handed to `paginate` stands for its reply.
            (group, key) => reply_of(group, key).unwrap_or_else(|| self.member(&object, key)),
        }
    }

    /// It keeps its place in the event, so that its own members can be told apart.
    pub(super) fn member(&self, object: &Value, key: &str) -> Value {
        let mut member = object.member(key);
        let fields = take(&mut member.fields);
        let member = self.without_fields(member);
        self.bounded(Value { fields, ..member })
    }

    /// An object with one field. Objects do not nest, or `a = { a }` would grow without end.
    pub(super) fn holding(&self, key: &str, value: Value) -> Value {
        object(key, self.without_fields(value))
    }

    fn without_fields(&self, mut value: Value) -> Value {
        for field in take(&mut value.fields).values() {
            value = value.or(field);
        }
        let paths = value.paths.clone();
        // Until it is used, an item of a list may yet be taken apart.
        value.paths.retain(|path| !path.ends_with(ANY));
        let text = self.scope.flatten(&value, false);
        Value {
            paths,
            encodes: None,
            ..text
        }
    }

    pub(super) fn bounded(&self, mut value: Value) -> Value {
        if value.fields.len() > MOST_FIELDS || value.paths.len() > MOST_PATHS {
            value = self.without_fields(value);
        }
        let paths = value.paths.into_iter();
        let short = paths.filter(|path| path.len() <= LONGEST_PATH);
        value.paths = short.take(MOST_PATHS).collect();
        value
    }
}
