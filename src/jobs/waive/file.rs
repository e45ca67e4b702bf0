//! Edits the waivers of `.github/failif.yml` as lines of text, so that its comments and layout stay.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::civil::Date;

use crate::base::problem::{ProblemKind, Problems};
use crate::base::state_dir;
use crate::base::text::{self, Editable};
use crate::repo::config::{Config, Waiver};
use crate::repo::document;
use crate::repo::tree::{CONFIG_PATH, LARGEST_SETUP_FILE, Tree};

#[derive(Default)]
pub struct Edit {
    pub added: Vec<Waiver>,
    pub removed: Vec<Waiver>,
    /// Each with its new last day.
    pub renewed: Vec<(Waiver, Date)>,
}

pub fn write(tree: &Tree, edit: &Edit, today: Date) -> Result<()> {
    let root = tree.root();
    let path = root.join(CONFIG_PATH);
    let is_ignored =
        tree.file(CONFIG_PATH).is_none() && tree.git().is_some_and(|git| git.ignores(&path));
    ensure!(
        !is_ignored,
        "git ignores {CONFIG_PATH}, so failif would refuse to read it; take it out of .gitignore"
    );
    // The lock keeps another `waive` from overwriting these. Not every system can lock a folder.
    let _lock = std::fs::File::open(root).and_then(|folder| folder.lock().map(|()| folder));
    let before = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let lines: Vec<_> = edit.added.iter().map(Waiver::to_yaml).collect();
    let by_hand = || {
        anyhow!(
            "{CONFIG_PATH} is laid out in a way that `waive` cannot edit; {}",
            edit.in_words()
        )
    };
    let written = read_waivers(&before, today).ok_or_else(by_hand)?;
    let mut after = change(&before, edit).ok_or_else(by_hand)?;
    if !lines.is_empty() {
        after = insert(&after, &lines).ok_or_else(by_hand)?;
    }
    ensure!(
        after.len() as u64 <= LARGEST_SETUP_FILE,
        too_large(&edit.added)
    );
    // The edit is made only if the file still parses, and has exactly the waivers that it should.
    let sorted = |waivers: Vec<Waiver>| {
        let mut lines: Vec<_> = waivers.iter().map(Waiver::to_yaml).collect();
        lines.sort();
        lines
    };
    if read_waivers(&after, today).map(sorted) != Some(sorted(edit.applied_to(written))) {
        return Err(by_hand());
    }
    state_dir::rewrite(&path, &after)
}

impl Edit {
    fn applied_to(&self, mut waivers: Vec<Waiver>) -> Vec<Waiver> {
        let removed: HashSet<_> = self.removed.iter().map(identity).collect();
        let days: HashMap<_, _> = self
            .renewed
            .iter()
            .map(|(old, day)| (identity(old), *day))
            .collect();
        waivers.retain(|waiver| !removed.contains(&identity(waiver)));
        for waiver in &mut waivers {
            waiver.expires = days
                .get(&identity(waiver))
                .copied()
                .unwrap_or(waiver.expires);
        }
        waivers.extend(self.added.iter().cloned());
        waivers
    }

    fn in_words(&self) -> String {
        let mut steps = Vec::new();
        steps.extend(
            self.removed
                .iter()
                .map(|old| format!("remove the waiver on line {}", old.line)),
        );
        steps.extend(
            self.renewed
                .iter()
                .map(|(old, day)| format!("let the waiver on line {} expire on {day}", old.line)),
        );
        if !self.added.is_empty() {
            let lines: Vec<_> = self.added.iter().map(Waiver::to_yaml).collect();
            steps.push(format!(
                "add to its `waivers`:\n  - {}",
                lines.join("\n  - ")
            ));
        }
        steps.join("; ")
    }
}

fn identity(waiver: &Waiver) -> (usize, String) {
    (waiver.line, waiver.to_yaml())
}

/// Returns `None` if the configuration is malformed.
fn read_waivers(bytes: &[u8], today: Date) -> Option<Vec<Waiver>> {
    let mut problems = Problems::default();
    let config = Config::parse(&text::decode(bytes), today, &mut problems);
    (problems.worst() < Some(ProblemKind::Malformed)).then_some(config.waivers)
}

/// Renews and removes waivers, each of which must have its lines to itself.
fn change(bytes: &[u8], edit: &Edit) -> Option<Vec<u8>> {
    let mut file = Editable::open(bytes)?;
    for (waiver, day) in &edit.renewed {
        let own = lines_of(waiver, &file.lines)?;
        let old = waiver.expires.to_string();
        let line = file.lines[own]
            .iter_mut()
            .rfind(|line| line.contains("expires") && line.contains(&old))?;
        let key = line.rfind("expires")?;
        let at = key + line[key..].find(&old)?;
        line.replace_range(at..at + old.len(), &day.to_string());
    }
    let removed: Option<Vec<_>> = edit
        .removed
        .iter()
        .map(|it| lines_of(it, &file.lines))
        .collect();
    for own in removed? {
        file.lines[own].fill(String::new());
    }
    Some(file.bytes())
}

/// The lines of an item of a list: that of its dash, and those below that are indented further.
fn lines_of(waiver: &Waiver, lines: &[String]) -> Option<Range<usize>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_dash = |line: &String| line.trim_start().starts_with('-');
    let first = lines.get(..waiver.line)?.iter().rposition(is_dash)?;
    let is_within = |line: &&String| line.trim().is_empty() || indent(line) > indent(&lines[first]);
    let below: Vec<_> = lines[first + 1..].iter().take_while(is_within).collect();
    let last = below.iter().rposition(|line| !line.trim().is_empty());
    Some(first..first + 1 + last.map_or(0, |last| last + 1))
}

/// The message names no rule and no path, since the log may be public.
fn too_large(waivers: &[Waiver]) -> String {
    format!(
        "{} would take {CONFIG_PATH} past its limit of {} MiB, so it is unchanged; \
         waive a part with --rule and --path, remove waivers that are no longer used, \
         or cover a whole folder with one entry under `waivers`:\n  \
         - {{ rule: ID, paths: ['FOLDER/**'], reason: WHY, expires: YYYY-MM-DD }}",
        text::count(waivers.len(), "more waiver"),
        LARGEST_SETUP_FILE >> 20
    )
}

fn insert(bytes: &[u8], lines: &[String]) -> Option<Vec<u8>> {
    let mut file = Editable::open(bytes)?;
    let settings = document::settings(
        &text::decode(bytes),
        0,
        &mut Problems::default().of(CONFIG_PATH),
    )?;
    let mut at = file.lines.len();
    let mut indent = "  ".to_owned();
    match settings.get("waivers") {
        None => {
            file.insert(at, "waivers:");
            at += 1;
        }
        Some(list) => {
            let opening = file.lines.get_mut(list.line - 1)?;
            at = list.key_line;
            if list.items().is_empty() {
                for empty in [" []", " [ ]", " null", " ~"] {
                    *opening = opening.replacen(empty, "", 1);
                }
            } else if opening.trim_start().starts_with('-') {
                indent = opening[..opening.len() - opening.trim_start().len()].to_owned();
            } else {
                opening.insert_str(opening.find('[')? + 1, &format!("{}, ", lines.join(", ")));
                return Some(file.bytes());
            }
        }
    }
    let below = file.lines.split_off(at);
    for line in lines {
        file.insert(file.lines.len(), &format!("{indent}- {line}"));
    }
    file.lines.extend(below);
    Some(file.bytes())
}
