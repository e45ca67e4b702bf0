//! What `waive` writes covers today's violation, and not another that merely starts like it.

use crate::support::{CONFIG, ERROR, FAIL, PASS, Repo};

#[track_caller]
fn covers_only(repo: &Repo, path: &str, waived: &str, other: &str) {
    repo.write(path, waived).failif("waive --all").exits(PASS);
    repo.failif("check").exits(PASS).says("waived");
    repo.write(path, other).failif("check").exits(FAIL);
}

#[test]
fn a_part_that_the_quote_does_not_show_still_counts() {
    let long = |length: usize, rest: &str| format!("eval('{}'{rest})\n", "a".repeat(length));
    let rows = [
        (r"exec\([^)]*\)", "exec(\n  'ls')\n".to_owned(), "exec(\n  given)\n".to_owned()),
        (r"exec\(\s*'", "exec(\n  'ls')\n".into(), "exec(\n  'ls' + given)\n".into()),
        (r"eval\(", long(900, ""), long(900, " + given")),
        (r"eval\(", long(9000, ""), long(9000, " + given")),
    ];
    for (pattern, waived, other) in rows {
        let repo = Repo::with_check(&format!("files: src/**\nforbid: |-\n  {pattern}"));
        covers_only(&repo, "src/new.py", &waived, &other);
        repo.write("src/new.py", format!("# It has only moved.\n{waived}# More.\n")).failif("check").exits(PASS);
    }
    let repo = Repo::with_check("files: job.yml\nquery: $.permissions\nabsent: true");
    covers_only(&repo, "job.yml", "permissions:\n  contents: read\n", "permissions:\n  contents: write\n");
}

#[test]
fn one_private_key_is_not_the_next() {
    let key = |last: &str| {
        let fence = |word: &str| format!("-----{word} OPENSSH PRIVATE KEY-----\n");
        format!("{}{}\n{last}\n{}", fence("BEGIN"), "b3BlbnNzaC1rZXktdjE7".repeat(3), fence("END"))
    };
    let repo = Repo::new();
    repo.write(CONFIG, "baseline: true\n");
    covers_only(&repo, "deploy.pem", &key("Zmlyc3Qga2V5IGhlcmU"), &key("c2Vjb25kIGtleSBoZXJl"));
    assert!(!repo.read(CONFIG).contains("Zmlyc3Q"));
}

#[test]
fn the_violations_that_are_too_many_to_list_are_not_waived_for_good() {
    let many: String = (0..1005).map(|number| format!("eval({number})\n")).collect();
    let repo = Repo::with_check("files: src/**\nforbid: eval");
    covers_only(&repo, "src/new.py", &many, &many.replace("eval(1004)", "eval(given)"));
}

#[test]
fn a_waiver_without_the_hash_still_names_its_quote() {
    let repo = Repo::with_check("files: src/**\nforbid: 'exec\\([^)]*\\)'");
    repo.write("src/new.py", "exec(\n  'ls')\n").failif("waive --all").exits(PASS).says("[whole:");
    let without = regex::Regex::new(r" \[whole:\w+\]").unwrap().replace(&repo.read(CONFIG), "").into_owned();
    repo.write(CONFIG, without).failif("check").exits(PASS);
    repo.failif("waive --rule S1 --reason again").exits(ERROR).says("waived already");
}
