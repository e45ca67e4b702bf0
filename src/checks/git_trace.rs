//! Tells whether a command wanted more of git's history than a shallow clone has.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::repo::tree::{Git, Tree};

/// In a shallow clone these succeed, and answer for a part of the history as if it were all.
const WALKS: [&str; 8] = [
    "annotate",
    "blame",
    "cherry",
    "fast-export",
    "log",
    "rev-list",
    "shortlog",
    "whatchanged",
];

/// A log of what each git that a command starts has done.
pub struct Trace(io::Result<NamedTempFile>);

impl Trace {
    /// Only a shallow clone needs one.
    pub fn start(tree: &Tree, command: &mut tokio::process::Command) -> Option<Self> {
        if !tree.git().is_some_and(Git::is_shallow) {
            return None;
        }
        let log = NamedTempFile::new();
        if let Ok(log) = &log {
            command.env("GIT_TRACE2_EVENT", log.path());
        }
        Some(Self(log))
    }

    /// A test suite may walk repositories of its own making, so only shallow ones count.
    pub fn saw_a_walk(self) -> bool {
        let Ok(log) = self.0 else {
            return true;
        };
        let mut processes = HashMap::<_, Process>::new();
        for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
            let event: Value = serde_json::from_slice(&line).unwrap_or_default();
            let process = processes.entry(event["sid"].to_string()).or_default();
            let text = |key: &str| event[key].as_str().unwrap_or_default();
            match text("event") {
                "start" => process.wants_one_commit = wants_one_commit(&event["argv"]),
                "def_repo" => process.work_tree = Some(text("worktree").into()),
                "cmd_name" => {
                    process.walks =
                        WALKS.contains(&text("name")) && is_outermost(text("hierarchy"));
                }
                _ => {}
            }
        }
        let walking = processes
            .into_values()
            .filter(|it| it.walks && !it.wants_one_commit);
        let walked: HashSet<_> = walking.filter_map(|process| process.work_tree).collect();
        let remaining = walked.iter().filter(|folder| folder.join(".git").exists());
        remaining
            .filter_map(|folder| Git::open(folder))
            .any(|git| git.is_shallow())
    }
}

#[derive(Default)]
struct Process {
    walks: bool,
    wants_one_commit: bool,
    work_tree: Option<PathBuf>,
}

/// git starts others for its own ends, as a fetch starts `rev-list`. An alias is the user's call.
fn is_outermost(hierarchy: &str) -> bool {
    let mut callers = hierarchy.rsplit('/').skip(1);
    callers.all(|caller| caller.starts_with("_run_"))
}

/// Builds often stamp themselves with `git log -1`, which any clone can answer.
fn wants_one_commit(arguments: &Value) -> bool {
    let arguments = arguments.as_array().into_iter().flatten();
    let arguments: Vec<_> = arguments.filter_map(Value::as_str).collect();
    let is_one = |argument: &&str| matches!(*argument, "-1" | "-n1" | "--max-count=1");
    let is_search = |argument: &&str| {
        let searches = ["-S", "-G", "--grep", "--author", "--diff-filter"];
        *argument == "--" || searches.iter().any(|start| argument.starts_with(start))
    };
    let has_one = arguments.iter().any(is_one) || arguments.windows(2).any(|it| it == ["-n", "1"]);
    has_one && !arguments.iter().any(is_search)
}
