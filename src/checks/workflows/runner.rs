//! What one step of a job leaves for the next.

use super::hazard::Site;
use super::value::Value;

#[derive(Default)]
pub struct Runner<'w> {
    /// The variables that were written to `GITHUB_ENV`.
    pub exported: Value,
    /// Whether a fork's code, or an artifact of its run, is on the disk.
    pub has_outsiders_files: bool,
    /// A `git fetch` of a fork's code that nothing has checked out yet.
    pub fetched: Option<Site<'w>>,
}

/// What a script does with the values that it is given.
#[derive(Default)]
pub struct Effects<'w> {
    pub outputs: Value,
    /// The statements that check a fork's code out.
    pub checkouts: Vec<Site<'w>>,
    /// The statements that run a variable's text as code.
    pub evaluations: Vec<(Site<'w>, Value)>,
    /// The statements that write to `GITHUB_ENV` or `GITHUB_PATH`, and what they write.
    pub exports: Vec<(Site<'w>, Value)>,
}
