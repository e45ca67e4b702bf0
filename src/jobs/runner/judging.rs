//! Runs the judges of the findings that some units have recorded.

use anyhow::Result;

use crate::agent::Scheduler;
use crate::run::{Run, Unit};
use crate::verdict::adjudicate::{self, Bench, Case, Seat};
use crate::verdict::cases_for_judges;

/// Judges run after all other units, so that they spend no time or money that the verdict needs.
pub fn judge(run: &Run, units: &[&Unit], scheduler: &Scheduler) -> Result<()> {
    let tallies: Vec<_> = units
        .iter()
        .filter_map(|unit| Some((*unit, run.tally(unit)?)))
        .collect();
    let tallies = tallies.iter().map(|(unit, tally)| (*unit, tally));
    let cases = cases_for_judges(&run.plan, tallies, &Bench::of(&run.judges()));
    // The verifiers go first, since a finding that one raises to a BLOCKER is owed refuters.
    for are_verifiers in [true, false] {
        let empty_seats = || empty_seats(run, &cases, are_verifiers);
        let alone = empty_seats()
            .into_iter()
            .map(|(case, seat)| adjudicate::judge(&[case], seat));
        scheduler.recall(alone)?;
        scheduler.run(adjudicate::judges(empty_seats()).iter().collect())?;
    }
    Ok(())
}

fn empty_seats<'c>(
    run: &Run,
    cases: &'c [Case<'c>],
    are_verifiers: bool,
) -> Vec<(&'c Case<'c>, Seat)> {
    let bench = Bench::of(&run.judges());
    let mut empty = Vec::new();
    for case in cases {
        let seats = bench
            .seats(&run.plan, case)
            .into_iter()
            .filter(|seat| (*seat == Seat::Verifier) == are_verifiers);
        empty.extend(
            seats
                .filter(|seat| !bench.has_finished(case, *seat))
                .map(|seat| (case, seat)),
        );
    }
    empty
}
