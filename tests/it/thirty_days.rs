//! One finding's whole life against the stand-in, and each of its commands again with a fault at each request.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::embargo::{APP, BLOCKS, CONFIRMS, KEY, LEDGER, PUBLIC, REFUTES};
use crate::support::{FAIL, GitHub, INCONCLUSIVE, PASS, Repo};

/// They mostly sleep, as failif waits before it looks for a write that went unanswered.
const WORKERS: usize = 24;

/// A command that was run without a fault, and what it found and left.
struct Step {
    day: u32,
    command: &'static str,
    /// A copy of its run as it was before, beside the tree.
    run: String,
    time: jiff::Timestamp,
    before: Value,
    requests: usize,
    after: String,
}

struct Walk {
    repo: Repo,
    github: GitHub,
    day: u32,
    steps: Vec<Step>,
}

/// Less the time of day of each sighting, which a fault delays.
fn all_issues(github: &GitHub) -> String {
    static TIME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"T\d\d:\d\d:\d\dZ").unwrap());
    let issues = [LEDGER, PUBLIC].map(|repository| github.issues(repository));
    TIME.replace_all(&format!("{issues:?}"), "").into_owned()
}

impl Walk {
    fn audit(&mut self, script: &str, code: i32) {
        self.repo.program("rm").with("-rf ../run").exits(0);
        self.repo
            .audit(script)
            .with("--out ../run")
            .embargoed(&self.github)
            .exits(code);
        self.record("ledger file");
        self.publish();
    }

    fn publish(&mut self) {
        self.record("publish status --run");
    }

    fn record(&mut self, command: &'static str) {
        let github = &self.github;
        let run = format!("../step{}", self.steps.len());
        self.repo
            .program("cp")
            .args(["-R", "../run", &run])
            .exits(0);
        let time = github.now();
        let before = github.control("GET", "state", Value::Null);
        github.control("DELETE", "log", Value::Null);
        self.repo
            .failif(command)
            .with("../run")
            .embargoed(github)
            .exits(PASS);
        let requests = github.requests().len();
        let after = all_issues(github);
        self.steps.push(Step {
            day: self.day,
            command,
            run,
            time,
            before,
            requests,
            after,
        });
    }

    /// Publishes on each day before that one, and expects nothing to change.
    fn idle_until(&mut self, day: u32) {
        let quiet = all_issues(&self.github);
        for idle in self.day + 1..day {
            self.repo.publish(self.github.wait_days(1)).exits(PASS);
            assert_eq!(all_issues(&self.github), quiet, "day {idle}");
        }
        self.github.wait_days(1);
        self.day = day;
    }

    /// The states of the disclosures, and how many comments the status has.
    #[track_caller]
    fn shows(&self, headline: &str, disclosures: &[&str], comments: usize) {
        let status = self.github.status();
        status
            .says(&format!("# Security audit: {headline}\n"))
            .hides(KEY);
        assert_eq!(
            self.github
                .disclosures()
                .iter()
                .map(|issue| &issue.state)
                .collect::<Vec<_>>(),
            disclosures
        );
        assert_eq!(status.comments().len(), comments, "{status:#?}");
    }
}

fn walk() -> Walk {
    let mut walk = Walk {
        repo: Repo::new(),
        github: GitHub::unpublished().at_noon(),
        day: 0,
        steps: Vec::new(),
    };
    let flawed = walk.repo.read(APP);
    walk.audit(BLOCKS, FAIL);
    walk.shows("FAIL, with 1 open finding", &[], 0);

    walk.idle_until(1);
    walk.audit(CONFIRMS, FAIL);
    walk.shows("FAIL, with 1 open finding", &[], 0);
    walk.github.issues(LEDGER)[0].says("Seen again");

    walk.idle_until(7);
    walk.github
        .control("PUT", "clock", json!({ "advance_seconds": 600 }));
    walk.publish();
    walk.shows("FAIL, with 1 open finding", &["open"], 1);
    walk.github.disclosures()[0]
        .says("**Not yet fixed.**")
        .says(KEY)
        .says(APP);

    walk.idle_until(12);
    walk.repo.mend().commit();
    walk.audit(REFUTES, PASS);
    walk.shows("PASS, with 1 open finding", &["open"], 2);

    walk.idle_until(13);
    walk.github
        .comment(LEDGER, 1, "alice", "Fixed in #12")
        .comment(LEDGER, 1, "alice", "## Public summary\nFor all.");
    walk.github.close_entry(1, "completed");
    walk.publish();
    walk.shows("PASS", &["closed"], 2);
    walk.github.disclosures()[0]
        .says("**Fixed** in #12.")
        .says("For all.")
        .hides("Not yet");

    walk.idle_until(25);
    walk.repo.write(APP, flawed).commit();
    walk.audit(BLOCKS, FAIL);
    walk.shows("FAIL, with 1 open finding", &["closed"], 3);

    walk.idle_until(30);
    walk.github.close_entry(4, "not_planned");
    walk.publish();
    walk.shows("FAIL", &["closed", "closed"], 4);
    walk.github.disclosures()[1]
        .says("**Dismissed**")
        .says(KEY)
        .hides("For all.");
    assert_eq!(
        walk.github.issues(LEDGER).len(),
        5,
        "two entries and three reports"
    );
    walk
}

/// Runs the step from where it started, with this fault. If it fails, it is run again without.
fn retrace(repo: &Repo, github: &GitHub, step: &Step, fault: &Value, run: &str) {
    github
        .reset()
        .change(json!({ "issues": null }))
        .patch(step.before.clone());
    github.control(
        "PUT",
        "clock",
        json!({ "advance_seconds": step.time.as_second() - github.now().as_second() }),
    );
    repo.program("cp").args(["-R", &step.run, run]).exits(0);
    let call = || repo.failif(step.command).args([run]).embargoed(github);
    github.fault(fault.clone());
    let faulted = call().run();
    let trial = format!("day {}, {}, {fault}", step.day, step.command);
    assert!(github.struck() > 0, "no fault struck: {trial}");
    if fault["times"] == 1 {
        assert_eq!(
            faulted.code,
            Some(PASS),
            "one fault is survived: {trial}\n{faulted}"
        );
        assert_eq!(all_issues(github), step.after, "{trial}");
    } else {
        assert_eq!(faulted.code, Some(INCONCLUSIVE), "{trial}\n{faulted}");
    }
    github.control("PUT", "faults", json!([]));
    call().exits(PASS);
    assert_eq!(all_issues(github), step.after, "after a rerun: {trial}");
}

#[test]
fn a_finding_lives_thirty_days_and_a_fault_at_any_request_changes_nothing() {
    let Walk { repo, steps, .. } = walk();
    let faults = |skip| {
        [
            json!({ "kind": "502-after", "skip": skip, "times": 1 }),
            json!({ "kind": "502", "skip": skip }),
        ]
    };
    let trials = steps.iter().flat_map(|step| {
        (0..step.requests)
            .flat_map(faults)
            .map(move |fault| (step, fault))
    });
    let trials = trials.collect::<Vec<_>>();
    let next = AtomicUsize::new(0);
    assert!(trials.len() > 100, "{}", trials.len());
    let work = || {
        let github = GitHub::start();
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in taken.take_while(|index| *index < trials.len()) {
            retrace(
                &repo,
                &github,
                trials[index].0,
                &trials[index].1,
                &format!("../trial{index}"),
            );
        }
    };
    std::thread::scope(|scope| (0..WORKERS).for_each(|_| drop(scope.spawn(work))));
}
