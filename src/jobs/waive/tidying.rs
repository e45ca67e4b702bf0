//! Decides which waivers to renew, and which to remove.

use std::collections::HashSet;

use jiff::civil::Date;
use serde::Serialize;

use super::file::Edit;
use crate::repo::config::Waiver;
use crate::verdict::{WaiverReport, WaiverState};

#[derive(Clone, Copy)]
pub struct Tidying {
    pub renew: bool,
    pub prune: bool,
}

#[derive(Default, Serialize)]
pub struct Tidied {
    pub renewed: usize,
    pub removed: usize,
    /// These were left, since what they are about did not run.
    pub unknown: usize,
}

impl Tidying {
    /// `reports` say how each of the `written` would stand if it had not expired.
    pub(super) fn edit(
        self,
        written: &[Waiver],
        reports: &[WaiverReport],
        today: Date,
        days: i32,
    ) -> (Edit, Tidied) {
        let mut edit = Edit::default();
        let mut tidied = Tidied::default();
        let mut known: HashSet<_> = written.iter().map(|it| it.covers.to_yaml()).collect();
        for (waiver, report) in written.iter().zip(reports) {
            let renewal = |covers| Waiver::new(covers, &waiver.reason, today, days);
            let has_expired = waiver.expires < today;
            match report.state {
                WaiverState::Used if self.renew && report.narrowed.is_empty() => {
                    let expires = renewal(waiver.covers.clone()).expires;
                    edit.renewed
                        .push((waiver.clone(), expires.max(waiver.expires)));
                    tidied.renewed += 1;
                }
                WaiverState::Used if self.renew => {
                    let new = report
                        .narrowed
                        .iter()
                        .filter(|it| known.insert(it.to_yaml()));
                    edit.added.extend(new.cloned().map(renewal));
                    edit.removed.push(waiver.clone());
                    tidied.renewed += 1;
                }
                WaiverState::Used if !has_expired => {}
                WaiverState::OutOfScope if self.renew || !has_expired => tidied.unknown += 1,
                _ if self.prune => {
                    edit.removed.push(waiver.clone());
                    tidied.removed += 1;
                }
                _ => {}
            }
        }
        (edit, tidied)
    }
}
