//! Builds findings that have identities, and decisions about them.

use proptest::prelude::*;
use proptest::sample::subsequence;

use super::fixture::*;
use crate::repo::code::Anchor;
use crate::run::{Answer, Citation, Disposition, Fault, Finding, Gravity, Part, Triage, Triaged};

pub fn at(definition: &str, statement: &str) -> Anchor {
    Anchor {
        path: FILE.into(),
        line: 1,
        definition: definition.into(),
        statement: statement.into(),
        body: format!("the body of {definition}"),
        values: String::new(),
        position: statement.replace("head", "").bytes().map(usize::from).sum(),
    }
}

/// Each place is written `definition:statement`. The first is blamed, and any others are the source
/// and the sink.
pub fn fault(kind: &str, places: &str) -> Fault {
    let anchors = places.split(' ').map(|place| {
        let (definition, statement) = place.split_once(':').unwrap();
        at(definition, statement)
    });
    let parts = [Part::Fault, Part::Source, Part::Sink];
    Fault {
        kind: kind.into(),
        places: parts.into_iter().zip(anchors).collect(),
    }
}

pub fn with_fault(severity: Severity, fault: &Fault) -> Finding {
    Finding {
        fault: Some(fault.clone()),
        ..finding(severity, 1, "cause")
    }
}

pub fn reported(severity: Severity, fault: &Fault) -> Event {
    Event::Finding(with_fault(severity, fault))
}

/// An agent's FAIL of S1, with this rating.
pub fn failed(rating: Severity, fault: &Fault) -> Event {
    let finding = Finding {
        about: Some("S1".into()),
        ..with_fault(rating, fault)
    };
    Event::Result(Answer {
        finding: Some(finding.into()),
        ..answer("S1", Status::Fail, [cite(FILE, QUOTE)])
    })
}

pub fn triaged(severity: Severity, fault: &Fault) -> Triaged {
    Triaged {
        key: fault.key(),
        triage: Triage {
            disposition: Disposition::Accepted,
            until: Some(TODAY),
        },
        seen: 1,
        gravity: Gravity::of(severity),
        faults: vec![fault.clone()],
        violations: Default::default(),
    }
}

/// Faults that each need a fix of their own, and are as alike as such faults can be: they share
/// kinds, functions, statements, sources and sinks.
pub fn distinct_faults() -> impl Strategy<Value = Vec<Fault>> {
    let all = vec![
        fault("sql", "read:a read:input db:run"),
        fault("sql", "read:b read:input db:run"),
        fault("sql", "list:a list:input db:run"),
        fault("xss", "read:a read:input db:run"),
        fault("access", "read:head read:input db:run"),
        fault("access", "list:head list:input db:run"),
        fault("access", "drop:head"),
        fault("", "read:a"),
        fault("", "read:b"),
    ];
    subsequence(all, 2..=9).prop_shuffle()
}

/// One agent's report of a fault. All but its fault may differ from any other report of it.
#[derive(Clone, Debug)]
pub struct Telling {
    is_failure: bool,
    has_path: bool,
    line: usize,
    cause: &'static str,
}

pub fn tellings() -> impl Strategy<Value = Vec<Telling>> {
    let causes = prop::sample::select(vec!["read", "list", "a missing check"]);
    let telling = (any::<bool>(), any::<bool>(), 1..6usize, causes);
    let telling = telling.prop_map(|(is_failure, has_path, line, cause)| Telling {
        is_failure,
        has_path,
        line,
        cause,
    });
    prop::collection::vec(telling, 27)
}

impl Telling {
    /// A BLOCKER or a FAIL, with this summary.
    pub fn of(&self, fault: &Fault, summary: &str) -> Event {
        let mut fault = fault.clone();
        fault.places.truncate(if self.has_path { 3 } else { 1 });
        for (_, anchor) in &mut fault.places {
            anchor.line = self.line;
        }
        let finding = Finding {
            at: Some(Citation::seen_by_code(FILE, self.line, QUOTE.into())),
            fault: Some(fault),
            ..Finding::bare(Blocker, self.cause, summary)
        };
        if !self.is_failure {
            return Event::Finding(finding);
        }
        let evidence = vec![cite(FILE, QUOTE)];
        Event::Result(Answer {
            finding: Some(finding.into()),
            ..Answer::new(item("S1"), Status::Fail, summary.into(), evidence)
        })
    }
}

/// Three units each report every fault, with its place in the list as the summary.
pub fn told_thrice(faults: &[Fault], tellings: &[Telling]) -> Fixture {
    let mut fixture = Fixture::empty().rule("S1", "app");
    for (unit, tellings) in tellings.chunks(9).enumerate() {
        let told = faults.iter().zip(tellings).enumerate();
        let told = told.map(|(place, (fault, telling))| telling.of(fault, &place.to_string()));
        let events: Vec<_> = [pass("S1")].into_iter().chain(told).collect();
        fixture = fixture.unit(agent(&format!("unit{unit}"), "app", &["S1"]), events);
    }
    fixture
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
