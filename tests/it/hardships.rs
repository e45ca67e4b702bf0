//! A full disk, a read-only state directory, a kill and a closed pipe: a clear error or the right answer.

use std::fs;

use crate::support::embargo::BLOCKS;
use crate::support::{CONFIG, Call, ERROR, FAIL, INCONCLUSIVE, PASS, Repo, SPEC, UNPINNED};

/// Its FAIL is long enough to need pages of the disk that its PASSes do not. It carries on whatever it is told.
const FAILS_AT_LENGTH: &str = "
    read()
    try:
        result('S1', 'FAIL', summary='no owner is checked ' * 90, evidence=[OWNER] * 40)
    except Exception:
        pass
    pass_all()";

fn state(repo: &Repo) -> String {
    fs::create_dir_all(repo.scratch.join("state")).unwrap();
    repo.scratch.join("state").display().to_string()
}

/// A mount binds root too, which permissions do not.
fn read_only(repo: &Repo, call: Call) -> Call {
    call.under(&[
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        &state(repo),
        &state(repo),
    ])
}

/// The state directory is a new disk of this size. What is on it at the end is copied to `../left`.
fn on_a_disk_of(pages: usize, repo: &Repo, call: Call) -> Call {
    let _ = fs::remove_dir_all(repo.scratch.join("left"));
    let call = call.by_shell(r#""$@"; status=$?; cp -R ../state ../left; exit $status"#);
    call.under(&[
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        &(pages * 4096).to_string(),
        "--tmpfs",
        &state(repo),
    ])
}

/// A write that would take any file past so many blocks of 512 bytes fails part of the way through.
fn refused_after(blocks: usize, call: Call) -> Call {
    call.by_shell(&format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#))
}

/// The same write ends the process on the spot, as SIGKILL would, but at a place that the test chooses.
fn killed_after(blocks: usize, call: Call) -> Call {
    call.by_shell(&format!(r#"ulimit -c 0; ulimit -f {blocks}; exec "$@""#))
}

#[test]
fn a_disk_that_fills_at_any_point_never_turns_a_fail_into_a_pass() {
    let repo = Repo::new();
    let mut pages = 0;
    loop {
        pages += 1;
        let audited =
            on_a_disk_of(pages, &repo, repo.audit(FAILS_AT_LENGTH).with("--rule S1")).run();
        for run in fs::read_dir(repo.scratch.join("left/failif/runs"))
            .into_iter()
            .flatten()
        {
            let reported = repo.report(&run.unwrap().path()).run();
            assert!(
                matches!(reported.code, Some(FAIL | ERROR | INCONCLUSIVE)),
                "{pages} pages\n{reported}"
            );
        }
        if audited.code == Some(FAIL) {
            break;
        }
        assert_eq!(audited.says("/state/").code, Some(ERROR), "{audited}");
        assert!(
            ["No space left", "free some disk space"]
                .iter()
                .any(|why| audited.stderr.contains(why)),
            "{audited}"
        );
        assert!(pages < 100, "the audit never had room");
    }
    assert!(pages > 5, "the disk never filled");
}

#[test]
fn a_read_only_state_directory_stops_only_what_needs_it() {
    let repo = Repo::new();
    read_only(&repo, repo.audit("note('asked', 1)"))
        .exits(ERROR)
        .says("XDG_STATE_HOME")
        .says("Read-only");
    assert!(
        repo.notes_so_far("asked").is_empty(),
        "it spent tokens on a run that it could not store"
    );
    read_only(&repo, repo.failif("check")).exits(PASS);
    read_only(&repo, repo.audit(BLOCKS).with("--out ../run")).exits(FAIL);
    read_only(&repo, repo.failif("ledger file ../run"))
        .exits(INCONCLUSIVE)
        .says("Read-only");
    repo.failif("ledger file ../run").exits(PASS);
    read_only(&repo, repo.audit("pass_all()").with("--out ../again"))
        .exits(INCONCLUSIVE)
        .says("open-entry");
}

#[test]
fn a_pass_that_cannot_be_evicted_stops_the_audit_that_could_contradict_it() {
    let repo = Repo::new();
    let passed = repo.audit("pass_all()").json().exits(PASS);
    let again = read_only(&repo, repo.audit(BLOCKS).with("--out ../run")).exits(ERROR);
    again
        .says("could outlive a failure")
        .says("`latest` still means an older run");
    read_only(&repo, repo.report(&passed.run_dir())).exits(PASS);
}

#[test]
fn an_older_pass_is_not_the_latest_run_when_the_disk_had_no_room_to_say_otherwise() {
    let repo = Repo::with_check("files: src/**\nforbid: BACKDOOR");
    repo.write(CONFIG, "qualitative: false\n");
    let both = r#""$@" --out ../first || exit 9; cat /dev/zero > ../state/filler; echo BACKDOOR > src/new.py
        "$@" --out ../second; [ $? = 1 ] || exit 9; "$1" report latest"#;
    on_a_disk_of(8, &repo, repo.failif("audit").by_shell(both))
        .exits(ERROR)
        .says("has no run yet");
}

#[test]
fn a_file_of_the_users_is_written_whole_or_not_at_all() {
    let repo = Repo::new();
    let padding = "<!-- notes -->\n".repeat(100);
    repo.write(SPEC, repo.read(SPEC).replace("`S1` ", "") + &padding)
        .write(".github/workflows/x.yml", UNPINNED);
    repo.write(CONFIG, "# notes\n".repeat(100)).commit();
    for command in ["lint --fix", "waive --all"] {
        refused_after(1, repo.failif(command))
            .exits(ERROR)
            .says("cannot write")
            .says("File too large");
        assert_eq!(repo.git(&["status", "--porcelain"]), "", "{command}");
    }

    // Half a spec would be kept by the next `init`, without its last rules.
    fs::remove_file(repo.root.join(SPEC)).unwrap();
    repo.write(CONFIG, "baseline: true\nqualitative: false\n")
        .commit();
    let init = || repo.failif("init --yes --checks-only --repository acme/notes");
    refused_after(1, init()).exits(ERROR).says("cannot write");
    let left = fs::read_to_string(repo.root.join(SPEC)).ok();
    let _ = fs::remove_file(repo.root.join(SPEC));
    repo.git(&["checkout", "-q", CONFIG]);
    init().exits(PASS).says(&format!("Wrote {SPEC}"));
    assert!(left.is_none_or(|left| left == repo.read(SPEC)));
}

#[test]
fn a_filing_that_runs_out_of_room_is_finished_by_the_next() {
    let repo = Repo::new();
    repo.audit(&format!(
        "read(); role == 'rules' and result('S1', 'FAIL'); {BLOCKS}"
    ))
    .forgotten()
    .exits(FAIL);
    let file = |blocks| refused_after(blocks, repo.failif("ledger file latest")).run();
    let refusals = (1..100)
        .map(file)
        .take_while(|filed| filed.code != Some(PASS))
        .inspect(|filed| {
            assert_eq!(filed.says("free some disk space").code, Some(INCONCLUSIVE));
            repo.failif("ledger list").exits(PASS);
        });
    assert!(refusals.count() > 3);
    assert_eq!(repo.entries("kind sightings"), ["finding 1", "failure 1"]);
}

#[test]
fn a_filing_that_is_killed_is_finished_by_the_next() {
    let repo = Repo::new();
    repo.audit(BLOCKS)
        .with("--out ../run")
        .forgotten()
        .exits(FAIL);
    assert_eq!(
        killed_after(2, repo.failif("ledger file ../run"))
            .run()
            .code,
        None
    );
    repo.failif("ledger file ../run").exits(PASS);
    assert_eq!(repo.entries("state"), ["open"]);
}

#[test]
fn an_archive_that_was_cut_short_never_gets_its_name() {
    let repo = Repo::new();
    repo.audit(BLOCKS).exits(FAIL);
    let recipient = repo.failif("seal keygen --out ../key").exits(PASS).stdout;
    let close = || {
        repo.failif("seal close latest --out ../run.age --recipient")
            .args([recipient.trim()])
    };
    refused_after(4, close())
        .exits(ERROR)
        .says("File too large");
    assert_eq!(killed_after(4, close()).run().code, None);
    assert!(!repo.scratch.join("run.age").exists());
    close().exits(PASS);
    let open = || repo.failif("seal open ../run.age --identity ../key --out ../opened");
    refused_after(1, open()).exits(ERROR);
    assert_eq!(killed_after(1, open()).run().code, None);
    assert!(!repo.scratch.join("opened").exists());
    open().exits(PASS);
    repo.failif("report ../opened").exits(FAIL);
}

#[test]
fn no_command_minds_that_nobody_is_reading() {
    let repo = Repo::new();
    repo.write(".github/workflows/x.yml", UNPINNED);
    // The command starts only once the reader has gone.
    let unread =
        r#"mkfifo ../pipe; true < ../pipe & exec 3> ../pipe; wait; rm ../pipe; exec "$@" >&3 2>&3"#;
    repo.audit("pass_all()").by_shell(unread).exits(FAIL);
    for (command, code) in [
        ("check", FAIL),
        ("report latest", FAIL),
        ("report latest --format sarif", FAIL),
        ("audit --rule S1", INCONCLUSIVE),
        ("report nonesuch", ERROR),
        ("nonesuch", ERROR),
        ("lint", PASS),
        ("rules", PASS),
        ("ledger list", PASS),
        ("generate completions bash", PASS),
        ("--help", PASS),
    ] {
        assert_eq!(
            repo.failif(command).by_shell(unread).run().code,
            Some(code),
            "{command}"
        );
    }
}

#[test]
fn a_report_that_could_not_be_written_is_an_error_even_for_a_pass() {
    let repo = Repo::new();
    for format in ["terminal", "json"] {
        let check = repo
            .failif("check --format")
            .args([format])
            .by_shell(r#"exec "$@" > /dev/full"#);
        check.exits(ERROR).says("cannot write to stdout");
    }
}
