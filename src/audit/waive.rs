//! Adds waivers to `.github/failif.yml` as lines of text, so that its comments and layout stay.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use jiff::civil::Date;

use crate::config::{Config, Waiver};
use crate::document;
use crate::problem::{Problems, Weight};
use crate::state_dir;
use crate::text::{self, Editable};
use crate::tree::CONFIG_PATH;

pub fn write(root: &Path, waivers: &[Waiver], today: Date) -> Result<()> {
    let path = root.join(CONFIG_PATH);
    // Another `waive` would otherwise write over these. Where a folder cannot be locked, that risk is taken.
    let _turn = std::fs::File::open(root).and_then(|folder| folder.lock().map(|()| folder));
    let before = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let entries: Vec<_> = waivers.iter().map(Waiver::to_yaml).collect();
    let count = |bytes: &[u8]| {
        let mut problems = Problems::default();
        let config = Config::parse(&text::decode(bytes), today, &mut problems);
        (problems.worst() < Some(Weight::Malformed)).then_some(config.waivers.len())
    };
    // The edit is made only if the file then reads as it did, with these waivers more.
    let after = insert(&before, &entries)
        .filter(|after| count(after).is_some() && count(after) == count(&before).map(|had| had + entries.len()));
    let by_hand = || {
        anyhow!(
            "{CONFIG_PATH} is laid out in a way that `waive` cannot edit; add to its `waivers`:\n  - {}",
            entries.join("\n  - ")
        )
    };
    state_dir::rewrite(&path, &after.ok_or_else(by_hand)?)
}

fn insert(bytes: &[u8], entries: &[String]) -> Option<Vec<u8>> {
    let mut file = Editable::open(bytes)?;
    let settings = document::settings(&text::decode(bytes), 0, &mut Problems::default().of(CONFIG_PATH))?;
    let (mut at, mut indent) = (file.lines.len(), "  ".to_owned());
    match settings.get("waivers") {
        None => {
            file.insert(at, "waivers:");
            at += 1;
        }
        Some(list) => {
            let opening = file.lines.get_mut(list.line - 1)?;
            at = list.key_line;
            if list.items().is_empty() {
                *opening = ["[]", "[ ]", "null", "~"]
                    .iter()
                    .fold(opening.clone(), |line, empty| line.replacen(&format!(" {empty}"), "", 1));
            } else if opening.trim_start().starts_with('-') {
                indent = opening[..opening.len() - opening.trim_start().len()].to_owned();
            } else {
                opening.insert_str(opening.find('[')? + 1, &format!("{}, ", entries.join(", ")));
                return Some(file.bytes());
            }
        }
    }
    for (offset, entry) in entries.iter().enumerate() {
        file.insert(at + offset, &format!("{indent}- {entry}"));
    }
    Some(file.bytes())
}
