//! Where findings and secrets must not end up.

use crate::support::embargo::{APP, BLOCKS, KEY};
use crate::support::{CONFIG, ERROR, FAIL, PASS, Repo};

#[test]
fn sarif_and_html_hold_no_finding_in_actions() {
    let repo = Repo::new();
    let summary = "anyone reads a note";
    let file = "app.py";
    for format in ["sarif", "html"] {
        for call in [repo.audit(BLOCKS), repo.failif("report latest")] {
            call.args(["--format", format])
                .in_actions()
                .exits(FAIL)
                .says("FAIL")
                .hides(summary)
                .hides(file)
                .hides(KEY);
        }
        repo.failif("report latest --format")
            .args([format])
            .exits(FAIL)
            .says(summary)
            .says(file);
    }
}

#[test]
fn the_json_of_waive_names_nothing_of_a_run_in_actions() {
    let repo = Repo::new();
    repo.audit("read(); result('S1', 'FAIL'); finding(); pass_all()")
        .exits(FAIL);
    let config = repo.read(CONFIG);
    let waive = || {
        repo.write(CONFIG, &config)
            .failif("waive --all --run latest")
            .json()
    };
    let in_private = waive().exits(PASS).says(KEY).json();
    assert_eq!(
        waive()
            .in_actions()
            .exits(PASS)
            .hides(KEY)
            .hides(APP)
            .json()["added"],
        in_private["added"]
    );
    assert!(repo.read(CONFIG).contains(KEY));
}

#[test]
fn an_internal_repository_is_no_ledger() {
    use std::io::{BufRead, BufReader, Write};

    // GitHub calls an internal repository private too. The stand-in has no such repositories.
    let serve = |visibility: &'static str| {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let about = serde_json::json!({ "private": true, "visibility": visibility, "has_issues": true });
                let body = if head[0].contains("/issues") {
                    "[]".to_owned()
                } else {
                    about.to_string()
                };
                let date = jiff::Timestamp::now().strftime("%a, %d %b %Y %T GMT");
                let headers = format!(
                    "Date: {date}\r\nContent-Length: {}\r\nConnection: close",
                    body.len()
                );
                write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}").unwrap();
            }
        });
        url
    };
    let repo = Repo::new();
    repo.audit(BLOCKS).exits(FAIL);
    let ledger = |action: &str, url: &str| {
        let call = repo
            .failif("ledger")
            .with(action)
            .env("FAILIF_LEDGER", "github:acme/notes-embargo");
        call.env("GITHUB_API_URL", url)
            .env("EMBARGO_TOKEN", "made-up-embargo-token")
    };
    ledger("list", &serve("private")).exits(PASS);
    let internal = serve("internal");
    for action in ["list", "file latest", "add x"] {
        ledger(action, &internal).exits(ERROR).says("not private");
    }
}

#[test]
fn an_archive_cannot_climb_out_from_the_middle_of_a_path() {
    let repo = Repo::new();
    let made = repo
        .failif("seal keygen --out ../key")
        .json()
        .exits(PASS)
        .json();
    #[allow(deprecated)]
    let recipient: age::x25519::Recipient = made["recipient"].as_str().unwrap().parse().unwrap();
    for name in ["./../escaped", "a/../../escaped"] {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(0);
        header.set_cksum();
        let mut archive = tar::Builder::new(Vec::new());
        archive.append(&header, &b""[..]).unwrap();
        repo.write(
            "../run.age",
            age::encrypt(&recipient, &archive.into_inner().unwrap()).unwrap(),
        );
        repo.failif("seal open ../run.age --identity ../key --out ../opened")
            .exits(ERROR)
            .says("leaves its folder");
        assert!(
            !repo.scratch.join("escaped").exists() && !repo.scratch.join("opened").exists(),
            "{name}"
        );
    }
}

#[test]
fn a_damaged_run_is_redacted_as_it_is_sealed() {
    let repo = Repo::new();
    let secret = "made-up-Zq8vR2mT";
    let journal = "journals/main.rules-1.jsonl";
    let script = format!("read(); result('S1', summary='the key is {secret}'); pass_all()");
    repo.audit(&script)
        .with("--rule S1 --out ../run")
        .exits(PASS);
    assert!(repo.read(format!("../run/{journal}")).contains(secret));
    repo.write("../run/plan.json", "{")
        .failif("report ../run")
        .exits(ERROR)
        .says("damaged");
    let made = repo
        .failif("seal keygen --out ../key")
        .json()
        .exits(PASS)
        .json();
    let close = repo.failif("seal close ../run --redact OURS --out ../run.age --recipient");
    close
        .args(made["recipient"].as_str())
        .env("OURS", secret)
        .exits(PASS);
    repo.failif("seal open ../run.age --identity ../key --out ../opened")
        .exits(PASS);
    let opened = repo.read(format!("../opened/{journal}"));
    assert!(
        opened.contains("the key is ") && !opened.contains(secret),
        "{opened}"
    );
}

#[test]
fn waiving_a_finding_in_actions_names_it_only_in_the_configuration() {
    let repo = Repo::new();
    repo.audit(BLOCKS).exits(FAIL);
    let waive = |flags: &str| {
        repo.failif("waive --run latest --reason later")
            .with(flags)
            .in_actions()
    };
    waive("--finding 000000000000")
        .exits(ERROR)
        .hides(KEY)
        .hides(APP);
    waive("--all")
        .exits(PASS)
        .says("Added 1 waiver")
        .hides(KEY)
        .hides(APP);
    assert!(repo.read(CONFIG).contains(KEY));
}
