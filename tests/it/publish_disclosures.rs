//! When an entry becomes public, as what, and whose words go with it.

use serde_json::json;

use crate::support::embargo::{APP, BLOCKS, FINDING_LABEL, KEY, LEDGER, PUBLIC, S1_KEY, WARNS};
use crate::support::{CONFIG, FAIL, GitHub, PASS, Repo, in_days};

/// The prelude's BLOCKER is entry 1, and the report is issue 2.
fn filed() -> (Repo, GitHub) {
    let repo = Repo::new();
    let github = GitHub::unpublished().at_noon();
    repo.audit_and_file(&github, BLOCKS, FAIL);
    (repo, github)
}

#[test]
fn a_closed_entry_is_disclosed_as_what_a_writer_and_the_api_say() {
    let (repo, github) = filed();
    github.patch(json!({ "repositories": { LEDGER: { "collaborators": { "tom": "triage", "wendy": "write" } } } }));
    let fixed = "**Fixed** in #12.";
    let rows = [
        ("completed", "alice", "Fixed in #12", fixed),
        (
            "completed",
            "wendy",
            "fixed by acme/notes#12, thanks",
            fixed,
        ),
        (
            "completed",
            "alice",
            "Fixed in https://github.com/acme/notes/pull/12",
            fixed,
        ),
        ("completed", "alice", "Fixed in #13", "**Closed**"),
        ("completed", "alice", "Fixed in #3", "**Closed**"),
        ("completed", "alice", "Fixed in #999", "**Closed**"),
        (
            "completed",
            "alice",
            "Fixed in other/notes#12",
            "**Closed**",
        ),
        (
            "completed",
            "alice",
            "It is not\nfixed in #12",
            "**Closed**",
        ),
        ("completed", "rita", "Fixed in #12", "**Closed**"),
        (
            "completed",
            "tom",
            "## Public summary\nPRIVATE",
            "**Closed**",
        ),
        (
            "completed",
            "helper[bot]",
            "## Public summary\nPRIVATE",
            "**Closed**",
        ),
        (
            "completed",
            "alice",
            "PRIVATE\n## Public summary\nPRIVATE",
            "**Closed**",
        ),
        (
            "completed",
            "wendy",
            "## Public summary\r\n\r\nFor *all*.",
            "## Public summary\n\nFor *all*.\n",
        ),
        ("not_planned", "alice", "PRIVATE", "**Dismissed**"),
    ];
    for (number, (reason, user, comment, _)) in (3..).zip(rows) {
        let comments = json!({ number.to_string(): { "user": user, "body": comment, "author_association": "MEMBER" } });
        github
            .edit(
                LEDGER,
                number,
                json!({ "title": "PRIVATE", "comments": comments }),
            )
            .close_entry(number, reason);
    }
    github.close_entry(1, "duplicate");
    repo.publish(&github).exits(PASS);
    let disclosures = github.disclosures();
    let status = github.status();
    assert_eq!(
        (disclosures.len(), status.comments().len()),
        (rows.len(), rows.len())
    );
    for (disclosure, (reason, .., said)) in disclosures.iter().zip(rows) {
        disclosure.says(said).hides("PRIVATE").hides(KEY);
        assert_eq!(
            (
                disclosure.state.as_str(),
                disclosure.state_reason.as_deref()
            ),
            ("closed", Some(reason))
        );
    }
    repo.publish(&github).exits(PASS);
    assert_eq!(
        (github.disclosures(), github.status()),
        (disclosures, status)
    );
}

#[test]
fn a_failed_rule_is_disclosed_by_its_heading_and_a_finding_by_its_file() {
    let repo = Repo::new();
    let github = GitHub::unpublished();
    repo.audit_and_file(
        &github,
        "read(); role == 'rules' and result('S1', 'FAIL'); finding(); pass_all()",
        FAIL,
    );
    repo.publish(github.wait_days(8)).exits(PASS);
    let [finding, rule] = &github.disclosures()[..] else {
        panic!("not two disclosures")
    };
    rule.says(S1_KEY).says("under “Storage”").hides(APP);
    finding
        .says(KEY)
        .says(APP)
        .hides("read_note")
        .hides("anyone reads");
}

#[test]
fn the_timer_follows_the_configuration_and_a_waived_entry_has_none() {
    let (repo, github) = filed();
    let waiver = format!(
        "waivers: [{{ finding: '{KEY}', severity: BLOCKER, reason: x, expires: {} }}]",
        in_days(5)
    );
    let waiver = format!("disclose_after: 7d\n{waiver}");
    github.wait_days(20);
    for (config, said) in [
        ("disclose_after: never", "| when closed |"),
        ("disclose_after: 21d", &format!("| {} |", github.day(1))),
        (&waiver, "| waived; when closed |"),
    ] {
        repo.write(CONFIG, config).publish(&github).exits(PASS);
        github.status().says(said);
        assert_eq!(github.disclosures(), []);
    }
    repo.write(CONFIG, "disclose_after: 19d")
        .publish(&github)
        .exits(PASS);
    github.disclosures()[0].says("**Not yet fixed.**");
}

#[test]
fn without_disclose_after_an_open_entry_stays_private_and_has_no_date() {
    let repo = Repo::new();
    let github = GitHub::unpublished();
    repo.write(CONFIG, "")
        .commit()
        .audit_and_file(&github, BLOCKS, FAIL);
    github.issues(LEDGER)[0].says("**Disclosure:** when this entry is closed as completed.");
    repo.publish(github.wait_days(400)).exits(PASS);
    assert_eq!(github.disclosures(), []);
    github
        .status()
        .says("| when closed |")
        .hides("date of disclosure")
        .hides(KEY);
    repo.publish(github.close_entry(1, "completed")).exits(PASS);
    github.disclosures()[0].says(KEY);
}

#[test]
fn a_public_summary_stops_at_quoted_mail() {
    let (repo, github) = filed();
    let said = "On Linux, a note could leak.\n\nFrom: 1.2\nTo: 1.4\n\n---\n\n| a | b |\n|---|---|\n\nUpgrade if 2 > 1.";
    let mails = [
        "",
        "> PRIVATE",
        "\nOn Tue, 5 Jan 2027 at 10:00, PRIVATE <bot@example.com> wrote:\nPRIVATE",
        "On Tue, 5 Jan 2027 at 10:00, PRIVATE <\r\nbot@example.com> wrote:\r\n\r\n> PRIVATE",
        "\nOn Tue, 5 Jan 2027 at 10:00, PRIVATE <bot@example.com>\nwrote:\n\nPRIVATE",
        "\nAm 05.01.2027 um 10:00 schrieb PRIVATE:\nPRIVATE",
        "\n-----Original Message-----\nPRIVATE",
        "\n---------- Forwarded message ---------\nPRIVATE",
        "\n________________________________\nFrom: PRIVATE\nPRIVATE",
        "\n**From:** PRIVATE\n**Sent:** Tuesday\n\nPRIVATE",
        "\n-- \nPRIVATE",
        "\nSent from my PRIVATE",
        "\n—\nReply to this email directly, view it on GitHub PRIVATE",
        "\nYou are receiving this because PRIVATE",
    ];
    for (number, mail) in (3..).zip(mails) {
        let comment =
            json!({ "user": "alice", "body": format!("## Public summary\n\n{said}\n{mail}") });
        let entry = json!({ "title": "PRIVATE", "comments": { number.to_string(): comment } });
        github
            .edit(LEDGER, number, entry)
            .close_entry(number, "completed");
    }
    repo.publish(&github).exits(PASS);
    let disclosures = github.disclosures();
    assert_eq!(disclosures.len(), mails.len());
    for (disclosure, mail) in disclosures.iter().zip(mails) {
        disclosure.hides("PRIVATE");
        assert!(
            disclosure.body().trim_end().ends_with(said),
            "{mail}: {}",
            disclosure.body()
        );
    }
}

#[test]
fn a_strangers_look_alike_suppresses_nothing() {
    let (repo, github) = filed();
    repo.publish(github.wait_days(8)).exits(PASS);
    let real = github.disclosures().remove(0);
    let status = github.status();
    github.edit(PUBLIC, real.number, json!({ "user": "mallory" }));
    github.edit(PUBLIC, status.number, json!({ "comments": null }));
    let next = status.number + 1;
    github.comment(
        PUBLIC,
        status.number,
        "mallory",
        &format!("<!-- audit-announced {{\"disclosure\":{next}}} -->\n"),
    );
    repo.publish(&github).exits(PASS);
    let [again] = &github.disclosures()[..] else {
        panic!("not one disclosure")
    };
    assert_eq!(
        (again.number, again.body(), &again.labels[..]),
        (next, real.body(), &[FINDING_LABEL.to_owned()][..])
    );
    github.status().says(&format!("Disclosed in #{next}"));
}

#[test]
fn one_public_issue_follows_its_entry_through_edits_and_reopening() {
    let (repo, github) = filed();
    let only = || {
        repo.publish(&github).exits(PASS);
        let [only] = &github.disclosures()[..] else {
            panic!("not one disclosure")
        };
        only.clone()
    };
    github.wait_days(8);
    let first = only();
    github.edit(
        PUBLIC,
        first.number,
        json!({ "title": "Renamed", "body": format!("{}\nA NOTE", first.body()) }),
    );
    only().says("A NOTE");
    github.close_entry(1, "not_planned");
    assert_eq!(only().says("**Dismissed**").state, "closed");
    github
        .edit(PUBLIC, first.number, json!({ "body": "Rewritten." }))
        .edit(LEDGER, 1, json!({ "state": "open" }));
    assert_eq!(only().says("**Not yet fixed.**").state, "open");
    github.close_entry(1, "duplicate");
    assert_eq!(only().says("as a duplicate").state, "closed");
    assert_eq!(github.status().comments().len(), 1);
}

#[test]
fn a_disclosure_waits_for_its_pull_request_to_be_looked_up() {
    let (repo, github) = filed();
    github
        .comment(LEDGER, 1, "alice", "Fixed in #12")
        .close_entry(1, "completed");
    github.fault(
        json!({ "kind": "403", "match": { "path": "/repos/acme/notes/pulls/12" }, "times": 1 }),
    );
    repo.publish(&github).exits(PASS);
    github.status().says("A disclosure waits");
    assert_eq!(github.disclosures(), []);
    repo.publish(&github).exits(PASS);
    github.disclosures()[0].says("**Fixed** in #12.");
}

#[test]
fn a_configuration_that_is_not_understood_discloses_nothing() {
    let (repo, github) = filed();
    github.wait_days(30);
    for config in [
        "disclose_after: Never",
        "disclose-after: 90d",
        "disclose_after: 7d\nwaivers: [{ rule: S1",
    ] {
        repo.write(CONFIG, config).publish(&github).exits(PASS);
        assert_eq!(github.disclosures(), [], "{config}");
    }
    repo.write(CONFIG, "disclose_after: 7d")
        .publish(&github)
        .exits(PASS);
    assert_eq!(github.disclosures().len(), 1);
}

#[test]
fn a_warning_that_becomes_a_blocker_gets_its_embargo_anew_and_only_once() {
    let repo = Repo::new();
    let github = GitHub::unpublished().at_noon();
    repo.audit_and_file(&github, WARNS, PASS);
    for (days, disclosed) in [(6, 0), (6, 0), (2, 1)] {
        repo.edit(APP)
            .commit()
            .audit_and_file(github.wait_days(days), BLOCKS, FAIL)
            .says("1 seen again");
        repo.publish(&github).exits(PASS);
        assert_eq!(github.disclosures().len(), disclosed);
    }
}

#[test]
fn closing_a_twin_does_not_disclose_the_open_entry() {
    let (repo, github) = filed();
    let entry = github.issues(LEDGER).remove(0);
    github
        .edit(
            LEDGER,
            3,
            json!({ "title": entry.title, "body": entry.body }),
        )
        .wait_days(1)
        .close_entry(3, "completed");
    repo.publish(&github).exits(PASS);
    assert_eq!(github.disclosures(), []);
    repo.publish(github.close_entry(1, "completed")).exits(PASS);
    github.disclosures()[0].says(KEY);
}

#[test]
fn a_regression_does_not_hold_back_the_old_disclosure() {
    let (repo, github) = filed();
    github.close_entry(1, "completed").wait_days(1);
    repo.edit(APP)
        .commit()
        .audit_and_file(&github, BLOCKS, FAIL)
        .says("1 opened");
    repo.publish(&github).exits(PASS);
    let [old] = &github.disclosures()[..] else {
        panic!("not one disclosure")
    };
    old.says("**Closed**");
}
