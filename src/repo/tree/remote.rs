//! Fetches one file from another repository, and checks nothing out.

use anyhow::{Context, Result, ensure};

use super::git::Git;

/// Other transports let a URL name a program to run.
const PROTOCOLS: &str = "https:ssh:file";

/// The bytes at `path` in that commit. git itself verifies them against the commit's hash.
pub fn file_at(url: &str, commit: &str, path: &str) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let git = Git::at(scratch.path());
    let run = |args: &[&str]| {
        let mut command = git.command();
        command.env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
        let output = command.arg("--git-dir=fetched").args(args).output();
        let output = output.context("cannot run git; install it")?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", said.trim());
        Ok(output.stdout)
    };
    run(&["init", "--quiet", "--template="])?;
    run(&[
        "fetch",
        "--quiet",
        "--no-tags",
        "--depth=1",
        "--",
        url,
        commit,
    ])?;
    run(&["cat-file", "blob", &format!("{commit}^{{commit}}:{path}")])
}
