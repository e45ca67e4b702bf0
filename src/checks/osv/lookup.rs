//! What a database answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::package::Package;
use super::record::{Affects, Record};
use crate::run::Obstacle;

#[derive(Default)]
pub struct Lookup {
    pub hits: BTreeMap<Package, Vec<Hit>>,
    /// Why there may be more advisories than these.
    pub doubts: Vec<Obstacle>,
}

pub struct Hit {
    pub record: Arc<Record>,
    pub affects: Affects,
}

impl Lookup {
    pub fn failed(obstacle: Obstacle) -> Self {
        Self {
            doubts: vec![obstacle],
            ..Self::default()
        }
    }

    pub fn add(&mut self, package: &Package, record: &Arc<Record>, affects: Affects) {
        if affects != Affects::No && record.withdrawn.is_none() {
            let record = Arc::clone(record);
            let hits = self.hits.entry(package.clone()).or_default();
            hits.push(Hit { record, affects });
        }
    }
}
