//! A git repository with its own home and state directory, and calls of failif in it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::{FAILIF, Outcome, entries_under, python};

pub const SPEC: &str = "docs/specs/security.md";
pub const CONFIG: &str = ".github/failif.yml";

pub struct Repo {
    pub root: PathBuf,
    /// Holds the root, `home`, `state` and `bin`, which comes first on the PATH.
    pub scratch: PathBuf,
    _cleanup: tempfile::TempDir,
}

impl Repo {
    /// `tests/cases/fixture`, committed. S1 and S2 (a, b) go to an agent, and S3 is a check.
    pub fn new() -> Self {
        let repo = Self::without_git();
        repo.git(&["init", "-q", "-b", "main", "--template="]);
        repo.commit();
        repo
    }

    pub fn without_git() -> Self {
        let cleanup = tempfile::Builder::new()
            .prefix("failif-test-")
            .tempdir()
            .unwrap();
        let scratch = cleanup.path().canonicalize().unwrap();
        fs::create_dir(scratch.join("home")).unwrap();
        let repo = Self {
            root: scratch.join("repo"),
            scratch,
            _cleanup: cleanup,
        };
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/fixture");
        for file in entries_under(&fixture).iter().filter(|path| path.is_file()) {
            repo.write(
                file.strip_prefix(&fixture).unwrap(),
                fs::read(file).unwrap(),
            );
        }
        repo
    }

    /// The fixture with one rule, S1, which this `check` block decides.
    pub fn with_check(block: &str) -> Self {
        let repo = Self::new();
        let block: String = block.lines().map(|line| format!("  {line}\n")).collect();
        repo.write(
            SPEC,
            format!(
                "# Security\n\n- **FAIL IF** `S1` the check fails.\n  ```check\n{block}  ```\n"
            ),
        );
        repo
    }

    /// The fixture in two domains: `app` has S1 to S3 and `src`; `ops` has the agent's rule O1 and the remainder.
    pub fn with_domains() -> Self {
        let repo = Self::new();
        repo.write(
            "docs/specs/security-ops.md",
            "# Ops\n\n- **FAIL IF** `O1` a release is unsigned.\n",
        )
        .write(
            "audit-prompts/app.md",
            format!("---\nspecs: [{SPEC}]\npaths: [src/**]\n---\n"),
        )
        .write(
            "audit-prompts/ops.md",
            "---\nspecs: [docs/specs/security-ops.md]\npaths: remainder\n---\n",
        )
        .commit();
        repo
    }

    /// Paths start from the root, so `../name` lies outside the tree.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Puts a script on the PATH.
    pub fn install(&self, name: &str, script: &str) -> &Self {
        self.write(format!("../bin/{name}"), script);
        fs::set_permissions(
            self.scratch.join("bin").join(name),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        self
    }

    pub fn git(&self, args: &[&str]) -> String {
        let who = [
            "-c",
            "user.name=tests",
            "-c",
            "user.email=tests@example.invalid",
        ];
        self.program("git")
            .args(who)
            .args(args)
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    pub fn commit(&self) -> &Self {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "test"]);
        self
    }

    /// Any program, started in the root with a cleared environment.
    pub fn program(&self, program: &str) -> Call {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        Call(command)
            .env(
                "PATH",
                format!(
                    "{}/bin:{}",
                    self.scratch.display(),
                    std::env::var("PATH").unwrap()
                ),
            )
            .env("HOME", self.scratch.join("home"))
            .env("XDG_STATE_HOME", self.scratch.join("state"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("LANG", "C.UTF-8")
            // No test may reach OSV's own API.
            .env("FAILIF_OSV", "none")
            // Most tests count the attempts that they script. `judged` brings the judges back.
            .env("FAILIF_NO_JUDGES", "1")
    }

    pub fn failif(&self, args: &str) -> Call {
        self.program(FAILIF).with(args)
    }

    pub fn report(&self, run: &Path) -> Call {
        self.failif("report").args([run])
    }

    /// `failif audit`, with these lines of Python as the engine. They run over `prelude.py`, once for each attempt.
    pub fn audit(&self, script: &str) -> Call {
        self.with_engine("audit", script)
    }

    /// Any command, with these lines of Python as its engine.
    pub fn with_engine(&self, subcommand: &str, script: &str) -> Call {
        let engine = self.script("engine.py", script);
        let command = shlex::try_join([python(), "-IS", engine.to_str().unwrap()]).unwrap();
        self.failif(subcommand)
            .with("--engine command --engine-command")
            .args([command])
    }

    /// Writes the prelude and these lines, less their common indent, beside the tree.
    pub fn script(&self, name: &str, lines: &str) -> PathBuf {
        let indent = |line: &str| line.find(|letter| letter != ' ');
        let common = lines.lines().filter_map(indent).min().unwrap_or(0);
        let lines: Vec<_> = lines
            .lines()
            .map(|line| line.get(common..).unwrap_or(""))
            .collect();
        let lines = lines.join("\n");
        let import = if lines.contains("subprocess") {
            "import subprocess"
        } else {
            ""
        };
        let prelude = include_str!("prelude.py");
        self.write(
            format!("../{name}"),
            format!("{prelude}\n{import}\n{lines}\n"),
        );
        self.scratch.join(name)
    }

    /// What the engine gave to `note(name, …)`, in order.
    /// There must be some, or a loop over them would pass although the engine never ran.
    #[track_caller]
    pub fn notes(&self, name: &str) -> Vec<Value> {
        let notes = self.notes_so_far(name);
        assert!(!notes.is_empty(), "the engine made no note named `{name}`");
        notes
    }

    /// The same notes, for a test that waits for the first or expects none.
    pub fn notes_so_far(&self, name: &str) -> Vec<Value> {
        let lines =
            fs::read_to_string(self.scratch.join(format!("{name}.jsonl"))).unwrap_or_default();
        lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

#[must_use = "nothing runs until `exits`, `run` or `spawn`"]
pub struct Call(Command);

impl Call {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(args);
        self
    }

    /// More arguments, split as a shell would split them.
    pub fn with(self, args: &str) -> Self {
        self.args(shlex::split(args).unwrap())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn within(mut self, directory: impl AsRef<Path>) -> Self {
        let directory = self.0.get_current_dir().unwrap().join(directory);
        self.0.current_dir(directory);
        self
    }

    pub fn json(self) -> Self {
        self.args(["--format", "json"])
    }

    /// No later audit is bound by what this one finds.
    pub fn forgotten(self) -> Self {
        self.args(["--ledger", "none"])
    }

    pub fn judged(self) -> Self {
        self.env("FAILIF_NO_JUDGES", "0")
    }

    pub fn in_actions(self) -> Self {
        self.env("GITHUB_ACTIONS", "true")
    }

    /// The same call, made by this line of shell, in which it is `"$@"`.
    pub fn by_shell(self, line: &str) -> Self {
        self.under(&["sh", "-c", line, "sh"])
    }

    /// The same call, as the last arguments of another program.
    pub fn under(self, program: &[&str]) -> Self {
        let mut outer = Command::new(program[0]);
        outer
            .args(&program[1..])
            .arg(self.0.get_program())
            .args(self.0.get_args());
        outer
            .current_dir(self.0.get_current_dir().unwrap())
            .env_clear();
        outer.envs(
            self.0
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        Self(outer)
    }

    pub fn run(self) -> Outcome {
        assert_cmd::Command::from_std(self.0)
            .timeout(Duration::from_secs(120))
            .output()
            .unwrap()
            .into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        let outcome = self.run();
        assert_eq!(outcome.code, Some(code), "the wrong exit status\n{outcome}");
        outcome
    }

    pub fn spawn(mut self) -> Child {
        self.0
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }
}
