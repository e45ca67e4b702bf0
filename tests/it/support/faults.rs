//! A repository with faults, and an agent that finds whichever of them are still in it.

use super::repo::Call;
use super::{Outcome, Repo, SPEC};

pub const VIEWS: &str = "src/views.py";
pub const INJECTION: &str = "db.execute('SELECT ' + name)";

const CODE: &str = "import os


def search(db, request):
    name = request.args['name']
    rows = db.execute('SELECT ' + name)
    os.system('log ' + name)
    return rows


def about():
    return 'notes'
";

/// It takes the severity of each kind from `rated`, and rules on entries as `ruling` says.
const FINDER: &str = "
note('known', task['known'])
rule_on_all(ruling)
def place(path, number, line, **more):
    return dict(path=path, line=number, quote=line.strip(), **more)
for path in task['files'] if role != 'rules' else []:
    read(path)
    lines = list(enumerate((ROOT / path).read_text().splitlines(), 1))
    for number, line in lines:
        for sign, cwe, summary in ((\"SELECT ' +\", 89, 'SQLI'), ('os.system(', 78, 'SHELL')):
            if sign in line and rated.get(cwe):
                taken = [place(path, *at, role='source') for at in lines[:number] if 'request.args' in at[1]]
                path_of_it = [*taken[-1:], place(path, number, line, role='sink')]
                more = dict(cwe=f'CWE-{cwe}', cause='search', summary=summary + wording, locations=path_of_it)
                reply = finding(rated[cwe], **place(path, number, line), **more)
                assert 'error' not in reply, reply
pass_all()
";

/// `settings` are lines of Python that may change `rated`, `ruling` and `wording`.
pub fn finder(settings: &str) -> String {
    let usual =
        "rated, ruling, wording = {89: 'BLOCKER', 78: 'BLOCKER'}, 'CONFIRMED', ' through name'";
    format!("{usual}\n{settings}\n{FINDER}")
}

/// A module with this many functions, each with an injection of its own.
pub fn many_faults(number: usize) -> String {
    let function = |number| format!("def view_{number}(db, name):\n    return {INJECTION}\n\n\n");
    (0..number).map(function).collect()
}

impl Repo {
    /// `search` has a query injection, and a command injection on the next line.
    pub fn with_faults() -> Self {
        let repo = Self::new();
        repo.write(
            SPEC,
            "- **FAIL IF** `S1` a note is read without checking its owner.\n",
        );
        repo.write(VIEWS, CODE).commit();
        repo
    }

    pub fn find(&self, settings: &str) -> Call {
        self.audit(&finder(settings))
    }

    pub fn triage(&self, args: &str) -> Call {
        self.failif("triage").with(args)
    }
}

impl Outcome {
    /// The key of the first finding whose summary starts so.
    #[track_caller]
    pub fn key_of(&self, summary: &str) -> String {
        let rows = self.list("/findings", "key summary");
        let mut rows = rows.iter().filter_map(|row| row.split_once(' '));
        let found = rows.find(|(_, own)| own.starts_with(summary));
        found
            .unwrap_or_else(|| panic!("no finding says {summary:?}\n{self}"))
            .0
            .to_owned()
    }

    /// The first word of each finding that no decision covers, sorted.
    #[track_caller]
    pub fn open_findings(&self) -> Vec<String> {
        let rows = self.list("/findings", "waived summary");
        let open = rows
            .iter()
            .filter_map(|row| row.strip_prefix("false ")?.split(' ').next());
        let mut open: Vec<_> = open.map(str::to_owned).collect();
        open.sort();
        open
    }
}
