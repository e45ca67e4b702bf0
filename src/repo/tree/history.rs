//! Every version of every file that the commits before this one hold.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Git;
use super::git::records;
use super::kind::Form;
use super::paths::{name_of, path_of};
use super::search::{self, Window};
use crate::base::text::Pieces;

/// The content that a commit gave to a path.
pub struct Version {
    pub commit: String,
    pub path: String,
    blob: String,
}

impl Git {
    /// If git cannot say, the history is not known to be whole.
    pub fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"])
            .is_none_or(|answer| answer != "false")
    }

    /// Each version under the root that `HEAD` descends from, oldest first.
    pub fn versions(&self) -> Result<Vec<Version>> {
        let mut list = self.original();
        // A repository without a commit has no `HEAD`, and no history.
        list.args(["rev-list", "--reverse", "--topo-order", "--parents"]);
        list.args(["--ignore-missing", "HEAD", "--"]);
        let commits = String::from_utf8(self.output(list)?.stdout)?;
        // What a merge takes from its other parents is listed where they brought it in.
        let pairs = commits.lines().map(|line| {
            let with_first_parent: Vec<_> = line.split(' ').take(2).collect();
            with_first_parent.join(" ")
        });
        let mut diff = self.original();
        diff.args([
            "diff-tree",
            "--stdin",
            "--root",
            "-r",
            "-z",
            "--no-renames",
            "--relative",
        ]);
        diff.stdin(as_input(pairs)?);
        Ok(parse_changes(&self.output(diff)?.stdout))
    }

    /// Shows the text of each version in windows, until `visit` breaks off.
    pub fn search_versions(
        &self,
        versions: &[Version],
        mut visit: impl FnMut(&Version, &Window) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut command = self.original();
        command.args(["cat-file", "--batch", "--buffer"]);
        command.stdin(as_input(
            versions.iter().map(|version| version.blob.clone()),
        )?);
        let mut git = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut blobs = BufReader::new(git.stdout.take().context("git has no output")?);
        let mut search = || {
            for version in versions {
                let mut flow = ControlFlow::Continue(());
                read_blob(&mut blobs, &mut |window| flow = visit(version, window)).with_context(
                    || format!("git cannot read {} in {}", version.path, version.commit),
                )?;
                if flow.is_break() {
                    break;
                }
            }
            Ok(())
        };
        let searched = search();
        // Closing the pipe ends git, if it has more to say.
        drop(blobs);
        git.wait()?;
        searched
    }

    /// A git command that sees the commits as they are, whatever `git replace` says.
    fn original(&self) -> Command {
        let mut command = self.command();
        command.env("GIT_NO_REPLACE_OBJECTS", "1");
        command
    }
}

/// A file needs no thread to feed it, as a pipe would.
fn as_input(lines: impl Iterator<Item = String>) -> io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    let text: String = lines.map(|line| line + "\n").collect();
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// A commit is followed by its changes. Each is `:MODE MODE BLOB BLOB STATUS`, and then its path.
fn parse_changes(listing: &[u8]) -> Vec<Version> {
    let mut records = records(listing);
    let mut commit = String::new();
    let mut seen = HashSet::new();
    let mut versions = Vec::new();
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let [_, mode, _, blob, _] = record.split(' ').collect::<Vec<_>>()[..] else {
            commit = record.into_owned();
            continue;
        };
        let path = name_of(&path_of(records.next().unwrap_or_default()));
        let is_file = mode.starts_with("100");
        if is_file && seen.insert((blob.to_owned(), path.clone())) {
            versions.push(Version {
                commit: commit.clone(),
                path,
                blob: blob.to_owned(),
            });
        }
    }
    versions
}

/// Reads one answer of `cat-file --batch`: a line that ends in the size, the bytes, and a line break.
fn read_blob(blobs: &mut impl BufRead, visit: &mut dyn FnMut(&Window)) -> Result<()> {
    let mut header = String::new();
    blobs.read_line(&mut header)?;
    let size = header
        .split_whitespace()
        .nth(2)
        .context("this clone does not have it")?;
    let mut blob = blobs.by_ref().take(size.parse()?);
    search::stream(Pieces::new(&mut blob), Form::Text, visit)?;
    ensure!(blob.limit() == 0, "it ends early");
    Ok(blobs.read_exact(&mut [0])?)
}
