//! A run of one unit, which owes the rule S1 of the tests' fixture.

use serde_json::json;

use crate::run::{Item, Journal, Plan, Record, Task, Unit};
use crate::verdict::{self, Report};

pub fn plan(task: Task) -> Plan {
    let unit = Unit {
        owes: vec![Item::whole("S1")],
        ..Unit::new("main".into(), task, Some("main"))
    };
    let rule = json!({
        "id": "S1", "domain": "main", "spec": "docs/specs/security.md", "heading": "Storage", "line": 5, "last_line": 5,
        "text": "a note is read without checking its owner.", "clauses": [], "excluded": [],
    });
    let plan = json!({
        "schema": 1, "version": "0.1.0", "nonce": "0".repeat(32), "job": "audit", "created": "2027-01-01T00:00:00Z",
        "root": "", "not_eligible": [], "baseline_only": false, "left_out": [], "rules": [rule], "units": [unit],
        "stages": ["checks", "agents", "verify", "refute"], "votes": 3, "shards": 0, "waivers": [], "doubts": [],
        "not_read": [], "files": {},
    });
    serde_json::from_value(plan).expect("a plan of schema 1 still opens")
}

pub fn judge(plan: &Plan, journal: Journal) -> Report {
    let record = Record {
        earlier: None,
        journals: vec![Some(journal)],
        judges: Default::default(),
        doubts: Vec::new(),
    };
    verdict::compute(plan, &record, jiff::civil::date(2027, 1, 1))
}
