//! `advisories`, matched against a folder of OSV records.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::osv::record;
use crate::support::{CONFIG, Call, ERROR, FAIL, INCONCLUSIVE, PASS, Repo, in_days};

const CRITICAL: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

/// A tree with these requirements, beside a fresh database in which nothing affects it.
fn requiring(requirements: &str, options: &str) -> Repo {
    let repo = Repo::with_check(&format!("advisories: requirements.txt\n{options}"));
    repo.write("requirements.txt", requirements);
    publish(&repo, &record("X-0", "PyPI", "unrelated", "9"));
    repo
}

fn publish(repo: &Repo, record: &Value) {
    let id = record["id"].as_str().unwrap();
    repo.write(format!("../osv/{id}.json"), record.to_string());
}

fn with(mut record: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        record[key] = value.clone();
    }
    record
}

fn check(repo: &Repo) -> Call {
    repo.failif("check --osv ../osv")
}

#[test]
fn each_ecosystem_fails_at_the_package_s_line_until_it_is_updated() {
    let repo = Repo::with_check("advisories: 'app/*'");
    let lockfiles = [
        (
            "crates.io",
            "Cargo.lock",
            "version = 4\n[[package]]\nname = 'a-b'\nversion = '%'\nsource = 'registry+x'\n",
        ),
        ("Go", "go.mod", "module m\ngo 1.22\nrequire a-b v%\n"),
        (
            "npm",
            "package-lock.json",
            "{\"lockfileVersion\": 3,\n\"packages\": {\n\"node_modules/a-b\": {\"version\": \"%\"}}}",
        ),
        (
            "PyPI",
            "requirements.txt",
            "\u{feff}# pinned\r\n\r\nA_B==%\r\n",
        ),
    ];
    let lock = |version: &str| {
        for (_, name, text) in lockfiles {
            repo.write(format!("app/{name}"), text.replace('%', version));
        }
    };
    for (ecosystem, ..) in lockfiles {
        publish(
            &repo,
            &record(&format!("X-{ecosystem}"), ecosystem, "a-b", "1.10.0"),
        );
    }
    lock("1.9.0");
    let failed = check(&repo).json().exits(FAIL);
    failed.says("a-b 1.9.0 has X-npm (unrated; fixed in 1.10.0)");
    let expected = [
        "app/Cargo.lock 3 X-crates.io (a-b)",
        "app/go.mod 3 X-Go (a-b)",
        "app/package-lock.json 3 X-npm (a-b)",
        "app/requirements.txt 3 X-PyPI (a-b)",
    ];
    assert_eq!(
        failed.list("/rules/0/evidence", "path line quote"),
        expected
    );
    lock("1.10.0");
    check(&repo)
        .with("--explain S1")
        .exits(PASS)
        .says("4 packages looked up");
}

#[test]
fn min_severity_lets_through_only_what_is_rated_lower() {
    let moderate = json!({ "severity": "MODERATE" });
    let cases = [
        (json!({ "database_specific": moderate }), PASS),
        (json!({ "database_specific": { "severity": "HIGH" } }), FAIL),
        (
            json!({ "database_specific": moderate, "severity": [{ "score": CRITICAL }] }),
            FAIL,
        ),
        (json!({}), FAIL),
        (json!({ "withdrawn": "2020-01-01T00:00:00Z" }), PASS),
    ];
    let repo = requiring("a==1", "min_severity: high");
    for (more, code) in cases {
        publish(&repo, &with(record("X-1", "PyPI", "a", "2"), more));
        check(&repo).exits(code);
    }
    check(&requiring("a==1", "min_severity: hihg"))
        .exits(ERROR)
        .says("critical");
}

#[test]
fn an_unmaintained_package_only_warns() {
    let repo = requiring("a==1", "");
    let mut notice = record("X-1", "PyPI", "a", "2");
    notice["affected"][0]["database_specific"] = json!({ "informational": "unmaintained" });
    publish(&repo, &notice);
    let warned = check(&repo).json().exits(PASS);
    assert_eq!(
        warned.list("/findings", "severity path"),
        ["WARNING requirements.txt"]
    );
}

#[test]
fn a_waiver_covers_one_advisory_of_one_package_under_any_of_its_names() {
    let repo = requiring("a==1\na-b==1\n", "");
    let advisory = |id: &str, name: &str, year: u32| {
        let published = format!("{year}-01-01T00:00:00Z");
        let more = json!({ "aliases": ["CVE-1"], "published": published });
        with(record(id, "PyPI", name, "2"), more)
    };
    let mut first = advisory("PYSEC-1", "a", 2020);
    publish(&repo, &first);
    repo.failif("waive --all --osv ../osv").exits(PASS);
    assert!(repo.read(CONFIG).contains("PYSEC-1 (a)"));

    repo.write("requirements.txt", "\na==1.1\na-b==1\n");
    publish(&repo, &advisory("GHSA-1", "a", 2021));
    check(&repo).exits(PASS);

    publish(&repo, &advisory("PYSEC-10", "a", 2022));
    let other_package = advisory("", "a-b", 2020)["affected"][0].take();
    first["affected"]
        .as_array_mut()
        .unwrap()
        .push(other_package);
    publish(&repo, &first);
    let failed = check(&repo).exits(FAIL);
    failed
        .says("a 1.1 has PYSEC-10")
        .says("a-b 1 has PYSEC-1 ")
        .hides("a 1.1 has PYSEC-1 ");
}

#[test]
fn a_database_that_is_absent_stale_or_damaged_is_a_doubt() {
    let repo = requiring("a==1", "");
    check(&repo).exits(PASS);
    repo.failif("check").exits(INCONCLUSIVE).says("no database");
    repo.failif("check --osv ../typo")
        .exits(INCONCLUSIVE)
        .says("no such folder");

    let dated = |days| json!({ "modified": format!("{}T00:00:00Z", in_days(days)) });
    let unrelated = || record("X-0", "PyPI", "unrelated", "9");
    let mut shared = record("X-0", "npm", "a", "9");
    let in_pypi = unrelated()["affected"][0].take();
    shared["affected"].as_array_mut().unwrap().push(in_pypi);
    let cases = [
        (with(unrelated(), dated(-13)), PASS, "PASS"),
        (with(unrelated(), dated(-20)), INCONCLUSIVE, "is stale"),
        (
            with(unrelated(), dated(400)),
            INCONCLUSIVE,
            "no advisory of PyPI",
        ),
        (
            record("X-0", "npm", "a", "9"),
            INCONCLUSIVE,
            "no advisory of PyPI",
        ),
        (shared, INCONCLUSIVE, "no advisory of PyPI"),
    ];
    for (only, code, says) in cases {
        publish(&repo, &only);
        check(&repo).exits(code).says(says);
    }
    publish(&repo, &unrelated());
    let listed = json!([record("X-1", "PyPI", "a", "2")]).to_string();
    for (text, code) in [
        ("{\"id\":", INCONCLUSIVE),
        (&listed, INCONCLUSIVE),
        ("[1]", PASS),
    ] {
        check(repo.write("../osv/other.json", text)).exits(code);
    }
}

#[test]
fn an_export_is_read_from_its_zip_and_the_later_copy_of_a_record_counts() {
    let repo = requiring("a==1", "");
    let old = json!({ "modified": "2020-01-01T00:00:00Z" });
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("X-1.json", zip::write::SimpleFileOptions::default())
        .unwrap();
    write!(zip, "{}", with(record("X-1", "PyPI", "a", "2"), old)).unwrap();
    repo.write("../osv/PyPI/all.zip", zip.finish().unwrap().into_inner());
    check(&repo).exits(FAIL);
    publish(
        &repo,
        &with(
            record("X-1", "PyPI", "a", "2"),
            json!({ "withdrawn": "then" }),
        ),
    );
    check(&repo).exits(PASS);
    check(repo.write("../osv/PyPI/all.zip", "PK"))
        .exits(INCONCLUSIVE)
        .says("all.zip");
}

#[test]
fn what_a_lockfile_leaves_open_is_a_doubt_that_names_the_cause() {
    let repo = Repo::with_check("advisories: 'app/*'");
    publish(&repo, &record("X-1", "PyPI", "a", "2"));
    check(&repo).exits(INCONCLUSIVE).says("matches no file");
    let cases = [
        (
            "uv.lock",
            "version = 7\npackage = []",
            INCONCLUSIVE,
            "a lockfile of version 7",
        ),
        (
            "uv.lock",
            "version = 1\n<<<<<<< HEAD",
            INCONCLUSIVE,
            "uv.lock:2 does not parse",
        ),
        ("dev.txt", "", INCONCLUSIVE, "lists no package"),
        ("Gemfile.lock", "", INCONCLUSIVE, "and not app/Gemfile.lock"),
        (
            "package.json",
            "{}",
            INCONCLUSIVE,
            "and not app/package.json",
        ),
        (
            "dev.txt",
            "b==1\nc>=1",
            INCONCLUSIVE,
            "dev.txt:2 does not pin c",
        ),
        (
            "dev.txt",
            "a @ git+https://x.example/a",
            INCONCLUSIVE,
            "may have X-1",
        ),
        ("dev.txt", "b @ git+https://x.example/b", PASS, "PASS"),
    ];
    for (name, text, code, says) in cases {
        let path = format!("app/{name}");
        check(repo.write(&path, text)).exits(code).says(says);
        std::fs::remove_file(repo.root.join(path)).unwrap();
    }
}

#[test]
fn the_tree_cannot_choose_the_database() {
    let repo = requiring("a==1", "");
    repo.write(CONFIG, "osv: ../osv\n");
    repo.failif("check")
        .exits(ERROR)
        .says("cannot choose `osv`");
}
