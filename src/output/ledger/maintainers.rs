//! Who may write to a ledger.

use std::collections::HashMap;

use anyhow::Result;

use super::LedgerBackend;

/// Asks the ledger at most once whether a login is a maintainer's.
pub(super) struct Maintainers<'m> {
    backend: &'m dyn LedgerBackend,
    known: HashMap<String, bool>,
}

impl<'m> Maintainers<'m> {
    pub fn of(backend: &'m dyn LedgerBackend) -> Self {
        Self {
            backend,
            known: HashMap::new(),
        }
    }

    pub fn includes(&mut self, login: &str) -> Result<bool> {
        if let Some(known) = self.known.get(login) {
            return Ok(*known);
        }
        let is_maintainer = self.backend.is_maintainer(login)?;
        self.known.insert(login.to_owned(), is_maintainer);
        Ok(is_maintainer)
    }
}
