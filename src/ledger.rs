//! The ledger of findings that are still open, which an audit reads before it may gate a release.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail};

use crate::record::{Doubt, DoubtCode};
use crate::{console, state_dir};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ledger {
    /// One for each root, under the state directory.
    Local,
    None,
}

impl Ledger {
    pub fn chosen(name: Option<&str>) -> Result<Self> {
        match name {
            // A runner would forget a local ledger with the job.
            None if console::in_actions() => Ok(Self::None),
            None | Some("local") => Ok(Self::Local),
            Some("none") => Ok(Self::None),
            Some(other) => bail!("this version of failif has no ledger `{other}`; use --ledger local or --ledger none"),
        }
    }

    /// This version re-verifies no entry, so only an empty ledger leaves nothing in doubt.
    pub fn read(self, root: &Path) -> Result<(), Doubt> {
        let doubt = |message| {
            Doubt::new(
                DoubtCode::UnreadableLedger,
                "",
                message,
                "make it readable, upgrade failif, or pass --ledger none",
            )
        };
        if self == Self::None {
            return Ok(());
        }
        let state = state_dir::path().map_err(|error| doubt(error.to_string()))?;
        let path = state.join("ledgers").join(format!("{}.jsonl", state_dir::name_for(&root.to_string_lossy())));
        match std::fs::read(&path) {
            Ok(entries) if entries.is_empty() => Ok(()),
            Ok(_) => {
                Err(doubt(format!("the ledger {} has entries that this version of failif cannot read", path.display())))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(doubt(format!("the ledger {} cannot be read: {error}", path.display()))),
        }
    }
}
