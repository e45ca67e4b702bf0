//! `failif seal`: what goes into an archive, and what an archive may do to whoever opens it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use age::secrecy::ExposeSecret;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{ERROR, FAIL, INCONCLUSIVE, PASS, Repo, SPEC, entries_under};

const OPEN: &str = "seal open ../run.age --identity ../key --out ../opened";
const SECRET: &str = "made+up/\"secret\"_Zq8vR2mT";

/// Returns the recipient of `../key`.
fn keygen(repo: &Repo) -> String {
    let made = repo.failif("seal keygen --out ../key").json().exits(PASS);
    made.json()["recipient"].as_str().unwrap().to_owned()
}

fn close(repo: &Repo, recipient: &str) {
    let call = repo
        .failif("seal close latest --redact OURS --out ../run.age --recipient")
        .args([recipient]);
    call.env("OURS", SECRET).exits(PASS);
}

fn holds(path: &Path, text: &str) -> bool {
    memchr::memmem::find(&fs::read(path).unwrap_or_default(), text.as_bytes()).is_some()
}

fn beside(repo: &Repo) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(&repo.scratch)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    entries
}

#[test]
fn an_opened_run_is_private_and_serves_report_and_failed() {
    let repo = Repo::new();
    repo.audit("read(); result('S1', 'FAIL', summary='EMBARGOED'); pass_all()")
        .exits(FAIL);
    close(&repo, &keygen(&repo));
    assert!(!holds(&repo.scratch.join("run.age"), "EMBARGOED"));
    repo.failif(OPEN).exits(PASS);
    for path in entries_under(&repo.scratch.join("opened"))
        .into_iter()
        .chain(["opened", "key"].map(|name| repo.scratch.join(name)))
    {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{path:?}"
        );
    }
    repo.failif("report ../opened")
        .exits(FAIL)
        .says("EMBARGOED");
    let rerun = repo
        .audit("pass_all()")
        .with("--failed ../opened")
        .forgotten()
        .json()
        .exits(PASS);
    assert_eq!(rerun.list("/rules", "id"), ["S1"]);
}

#[test]
fn a_secret_is_redacted_in_each_spelling_and_across_chunks_without_changing_the_verdict() {
    let repo = Repo::new();
    repo.write(SPEC, format!("- FAIL IF `S1` the key is `{SECRET}`.\n"));
    let script = format!(
        "read(); [result(rule['id'], 'PASS', summary='{SECRET}') for rule in task['rules']]; pass_all()"
    );
    let run = repo.audit(&script).json().exits(PASS).run_dir();
    let hex: String = SECRET.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut spellings = vec![
        SECRET.to_owned(),
        hex,
        "made%2Bup%2F%22secret%22_Zq8vR2mT".into(),
    ];
    spellings.extend(
        ["", "a", "ab"].map(|before| BASE64_STANDARD.encode(format!("{before}{SECRET} and more"))),
    );
    // Back to back for megabytes, so that some copy lies across every boundary.
    fs::write(run.join("log"), spellings.join(" ").repeat(10_000)).unwrap();
    assert!(
        holds(&run.join("plan.json"), "Zq8vR2mT")
            && holds(&run.join("journals/main.rules-1.jsonl"), "Zq8vR2mT")
    );

    close(&repo, &keygen(&repo));
    repo.failif(OPEN).exits(PASS);
    let opened = repo.scratch.join("opened");
    for path in entries_under(&opened) {
        assert!(
            !holds(&path, "Zq8vR2mT")
                && !spellings
                    .iter()
                    .any(|spelling| holds(&path, &spelling[10..20])),
            "{path:?}"
        );
    }
    assert_eq!(
        opened.join("log").metadata().unwrap().len(),
        run.join("log").metadata().unwrap().len()
    );
    repo.failif("report ../opened").exits(PASS);
}

#[test]
fn sealing_does_not_mend_a_journal_that_lost_its_failure() {
    let repo = Repo::new();
    let run = repo
        .audit("read(); finding('BLOCKER'); pass_all()")
        .with("--rule S1")
        .json()
        .exits(FAIL)
        .run_dir();
    let journal = run.join("journals/main.rules-1.jsonl");
    let text = fs::read_to_string(&journal).unwrap();
    fs::write(
        &journal,
        text.split_inclusive('\n')
            .filter(|line| !line.contains("BLOCKER"))
            .collect::<String>(),
    )
    .unwrap();
    close(&repo, &keygen(&repo));
    repo.failif(OPEN).exits(PASS);
    repo.failif("report ../opened")
        .exits(INCONCLUSIVE)
        .says("damaged-journal");
}

#[test]
fn a_wrong_identity_or_a_cut_or_altered_archive_leaves_nothing() {
    let repo = Repo::new();
    let run = repo.audit("pass_all()").json().exits(PASS).run_dir();
    fs::write(run.join("padding"), vec![0; 200_000]).unwrap();
    close(&repo, &keygen(&repo));
    repo.failif("seal keygen --out ../other").exits(PASS);
    let path = repo.scratch.join("run.age");
    let before = beside(&repo);
    repo.failif(&OPEN.replace("key", "other"))
        .exits(ERROR)
        .says("not sealed to this identity");
    let whole = fs::read(&path).unwrap();
    for at in [
        0,
        10,
        150,
        1000,
        whole.len() / 2,
        whole.len() - 17,
        whole.len() - 1,
    ] {
        let mut altered = whole.clone();
        altered[at] ^= 1;
        for damaged in [&whole[..at], &altered] {
            fs::write(&path, damaged).unwrap();
            repo.failif(OPEN).exits(ERROR).says("run.age");
            assert_eq!(beside(&repo), before, "at {at}");
        }
    }
}

#[test]
fn an_archive_cannot_write_outside_its_folder() {
    let repo = Repo::new();
    #[allow(deprecated)]
    let recipient: age::x25519::Recipient = keygen(&repo).parse().unwrap();
    let absolute = repo.scratch.join("escaped").display().to_string();
    let file = tar::EntryType::Regular;
    let link = tar::EntryType::Symlink;
    let hard = tar::EntryType::Link;
    for (name, kind, says) in [
        ("../escaped", file, "leaves"),
        (&absolute, file, "leaves"),
        ("a", link, "link"),
        ("a", hard, "link"),
    ] {
        let mut header = tar::Header::new_old();
        header
            .as_old_mut()
            .name
            .as_mut_slice()
            .write_all(name.as_bytes())
            .unwrap();
        header.set_entry_type(kind);
        header.set_link_name("..").unwrap();
        header.set_size(0);
        header.set_cksum();
        let mut archive = tar::Builder::new(Vec::new());
        archive.append(&header, &b""[..]).unwrap();
        fs::write(
            repo.scratch.join("run.age"),
            age::encrypt(&recipient, &archive.into_inner().unwrap()).unwrap(),
        )
        .unwrap();
        let before = beside(&repo);
        repo.failif(OPEN).exits(ERROR).says(says);
        assert_eq!(beside(&repo), before, "{name}");
    }
}

#[test]
fn a_failed_close_leaves_nothing_and_repeats_no_identity() {
    let repo = Repo::new();
    let run = repo.audit("pass_all()").json().exits(PASS).run_dir();
    let recipient = keygen(&repo);
    let identity = fs::read_to_string(repo.scratch.join("key"))
        .unwrap()
        .lines()
        .last()
        .unwrap()
        .to_owned();
    std::os::unix::fs::symlink(repo.scratch.join("key"), run.join("zz")).unwrap();
    let before = beside(&repo);
    for (to, says) in [
        (identity.as_str(), "secret identity"),
        ("age1nonsense", "not an age recipient"),
        (&recipient, "link"),
    ] {
        repo.failif("seal close latest --out ../run.age --recipient")
            .args([to])
            .exits(ERROR)
            .says(says)
            .hides(&identity);
        assert_eq!(beside(&repo), before);
    }
    fs::remove_file(run.join("zz")).unwrap();
    let close = |out: &str| {
        repo.failif("seal close latest --redact UNSET --recipient")
            .args([&recipient, "--out", out])
    };
    close("../key").exits(ERROR).says("is not an archive");
    for _again in 0..2 {
        close("../run.age").exits(PASS).says("UNSET is unset");
    }
    repo.failif("seal keygen --out ../key")
        .exits(ERROR)
        .says("does not exist yet");
    repo.failif("seal keygen --out key")
        .exits(ERROR)
        .says("work tree");
}

#[test]
fn each_of_several_post_quantum_recipients_can_open_it() {
    let repo = Repo::new();
    repo.audit("pass_all()").exits(PASS);
    let identities = [(); 2].map(|()| age::pq::Identity::generate());
    let listed: String = identities
        .iter()
        .map(|identity| format!("# a maintainer\r\n{}\r\n", identity.to_public()))
        .collect();
    repo.write("../recipients", listed)
        .failif("seal close latest --recipients-file ../recipients --out ../run.age")
        .exits(PASS);
    for (index, identity) in identities.iter().enumerate() {
        repo.write("../key", identity.to_string().expose_secret())
            .failif(&format!("{OPEN}{index}"))
            .exits(PASS);
        repo.failif(&format!("report ../opened{index}")).exits(PASS);
    }
}
