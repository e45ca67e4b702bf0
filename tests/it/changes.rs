//! What a report says has changed, and the screen that a long one ends with.

use crate::support::faults::{VIEWS, many_faults};
use crate::support::{FAIL, INCONCLUSIVE, PASS, Repo};

#[test]
fn a_report_says_what_is_new_worse_and_gone_and_since_picks_another_run() {
    let repo = Repo::with_faults();
    let find = |settings, code| repo.find(settings).forgotten().json().exits(code);
    let first = find("rated = {78: 'WARNING'}", PASS);
    let second = find("", FAIL);
    let changes = ["new SQLI through name", "worse SHELL through name"];
    assert_eq!(second.list("/findings", "change summary"), changes);
    repo.replace(VIEWS, "    os.system('log ' + name)\n", "");
    let third = find("", FAIL);
    assert_eq!(third.list("/findings", "change"), ["unchanged"]);
    assert_eq!(third.list("/gone", "key"), [first.key_of("SHELL")]);
    let since_first = || {
        repo.report(&third.run_dir())
            .with("--since")
            .args([first.run_dir()])
    };
    assert_eq!(
        since_first().json().exits(FAIL).list("/findings", "change"),
        ["new"]
    );
    for format in ["terminal", "markdown", "html"] {
        since_first()
            .args(["--format", format])
            .exits(FAIL)
            .says("1 new, 1 gone");
    }
}

#[test]
fn what_a_crashed_run_did_not_read_is_not_gone_nor_new_afterwards() {
    let repo = Repo::with_faults();
    repo.find("").forgotten().exits(FAIL);
    let crashed = repo
        .audit("sys.exit(1)")
        .forgotten()
        .json()
        .exits(INCONCLUSIVE);
    assert_eq!(crashed.list("/gone", "key").len(), 0);
    assert_eq!(crashed.list("/unsettled", "key").len(), 2);
    let again = repo.find("").forgotten().json().exits(FAIL);
    assert_eq!(again.list("/findings", "change"), ["unchanged"; 2]);
}

#[test]
fn a_hundred_findings_end_with_one_screen_that_leads_with_the_new_one() {
    let repo = Repo::with_faults();
    repo.write("src/old.py", many_faults(99)).commit();
    let find = |settings| repo.find(settings).forgotten().exits(FAIL);
    find("rated = {89: 'BLOCKER'}");
    let output = find("").stdout;
    assert!(output.lines().count() < 100, "{output}");
    let screen: Vec<_> = output
        .lines()
        .skip_while(|line| !line.starts_with("FAIL: "))
        .collect();
    assert!(screen[1].ends_with("1 new, 100 still open."), "{output}");
    assert!(
        screen[2].starts_with("new") && screen[2].contains("SHELL"),
        "{output}"
    );
    assert!(
        screen[3].contains("100 places") && screen[3].contains("query injection"),
        "{output}"
    );
    assert_eq!(screen.len(), 5, "{output}");

    let key = screen[2].split_whitespace().nth(2).unwrap();
    let shown = repo.failif("report latest --show").args([key]).exits(FAIL);
    shown.says("os.system('log ' + name)").hides("SQLI");
    let theme = repo
        .failif("report latest --show 'query injection'")
        .exits(FAIL);
    assert_eq!(theme.stdout.lines().count(), 100);
}

#[test]
fn doubts_with_one_cause_are_one() {
    let output = Repo::with_domains()
        .audit("sys.exit(1)")
        .exits(INCONCLUSIVE);
    output.says("1 doubt").says("--engine command");
    assert_eq!(output.stdout.matches("DOUBT").count(), 1, "{output}");
}

#[test]
fn a_diagnostic_marks_its_span_in_the_real_line_in_the_rules_words() {
    let repo = Repo::with_check("files: src/**\nforbid: 'hashlib\\.scrypt'");
    repo.failif("check")
        .exits(FAIL)
        .says("digest = hashlib.scrypt(password.encode()")
        .says(&format!(" {}\n", "^".repeat("hashlib.scrypt".len())))
        .says("the check fails")
        .hides("must not be here");
}
