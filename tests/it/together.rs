//! Two commands at once, in one repository.

use crate::support::{CONFIG, Call, ERROR, FAIL, Outcome, PASS, Repo, UNPINNED, wait_until};

/// With `SLOW` set it waits for `go` beside the tree, and then fails S1. Otherwise it passes everything.
const TWO_MINDS: &str = "
    if os.environ.get('SLOW'):
        note('waiting', True)
        while SCRATCH.exists() and not (SCRATCH / 'go').exists():
            time.sleep(0.01)
        read(); result('S1', 'FAIL')
    pass_all()";

fn at_once(calls: impl IntoIterator<Item = Call>) -> Vec<Outcome> {
    let started: Vec<_> = calls.into_iter().map(Call::spawn).collect();
    started
        .into_iter()
        .map(|child| child.wait_with_output().unwrap().into())
        .collect()
}

#[test]
fn each_audit_keeps_its_own_verdict_and_the_pass_does_not_outlive_the_fail() {
    let repo = Repo::new();
    let slow = repo.audit(TWO_MINDS);
    let quick = repo.audit(TWO_MINDS);
    let slow = slow.with("--rule S1").env("SLOW", "1").json().spawn();
    wait_until("the first audit has an agent at work", || {
        !repo.notes_so_far("waiting").is_empty()
    });
    let passed = quick.json().exits(PASS);
    repo.write("../go", "");
    let failed = Outcome::from(slow.wait_with_output().unwrap());
    assert_eq!(failed.code, Some(FAIL), "{failed}");
    repo.report(&passed.run_dir()).exits(PASS);
    repo.report(&failed.run_dir()).exits(FAIL);
    let reusing = repo
        .audit(TWO_MINDS)
        .with("--reuse")
        .forgotten()
        .json()
        .exits(PASS);
    assert_eq!(reusing.list("/rules", "id decided_by")[0], "S1 agent");
}

#[test]
fn only_one_audit_gets_a_directory_that_several_name() {
    let repo = Repo::new();
    repo.write(".github/workflows/x.yml", UNPINNED);
    let mut codes: Vec<_> = at_once([(); 6].map(|()| repo.failif("audit --rule S3 --out ../run")))
        .iter()
        .map(|each| each.code)
        .collect();
    codes.sort();
    assert_eq!(codes, [FAIL, ERROR, ERROR, ERROR, ERROR, ERROR].map(Some));
    assert!(
        repo.failif("report ../run")
            .json()
            .exits(FAIL)
            .list("/doubts", "code")
            .is_empty()
    );
}

#[test]
fn no_waiver_that_was_added_is_lost() {
    let repo = Repo::new();
    let paths = [1, 2, 3, 4, 5, 6].map(|number| format!(".github/workflows/{number}.yml"));
    paths.iter().for_each(|path| _ = repo.write(path, UNPINNED));
    let waived = at_once(paths.iter().map(|path| {
        repo.failif("waive --rule S3 --reason later --path")
            .args([path])
    }));
    assert!(waived.iter().any(|each| each.code == Some(PASS)));
    for (path, outcome) in paths.iter().zip(waived) {
        assert_eq!(
            repo.read(CONFIG).contains(path),
            outcome.code == Some(PASS),
            "{outcome}"
        );
    }
}
