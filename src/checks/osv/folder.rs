//! Reads a folder of OSV records, each a `.json` file by itself or in a `.zip`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::lookup::Lookup;
use super::package::{ECOSYSTEMS, Name, Package};
use super::record::Record;
use crate::base::process::Clock;
use crate::base::text;
use crate::run::Obstacle;

/// The dates of files say nothing, since copying renews them, so those in the records count.
const FRESH_DAYS: i64 = 14;
const LARGEST_RECORD: u64 = 64 << 20;
const DAY: SignedDuration = SignedDuration::from_hours(24);

struct Reading<'r> {
    clock: &'r Clock,
    now: Timestamp,
    wanted: HashMap<&'r Name, Vec<&'r Package>>,
    /// When each wanted ecosystem last had a record changed.
    newest: BTreeMap<&'static str, Option<Timestamp>>,
    /// The latest copy of each record that is withdrawn, or is about a wanted package.
    records: BTreeMap<String, Record>,
    /// What is wrong with each file that may hold a record and could not be read.
    unread: Vec<String>,
}

/// It stops early at a cutoff, which the caller reports.
pub fn look_up(folder: &Path, packages: &BTreeSet<Package>, clock: &Clock) -> Result<Lookup> {
    ensure!(folder.exists(), "there is no such folder");
    let mut reading = Reading::new(packages, clock);
    let is_wanted = |(name, _): &(&str, _)| reading.newest.contains_key(name);
    let unwanted: Vec<_> = ECOSYSTEMS.into_iter().filter(|it| !is_wanted(it)).collect();
    // OSV's export has a folder for each ecosystem, and npm's is slow to read.
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            entry.depth() > 1 || !unwanted.iter().any(|(name, _)| entry.file_name() == *name)
        })
        .build();
    for entry in walk.take_while(|_| clock.cutoff().is_none()) {
        match entry {
            Ok(entry) if entry.path().is_file() => reading.file(entry.path()),
            Ok(_) => {}
            Err(error) => reading.unread.push(error.to_string()),
        }
    }
    Ok(reading.finish(folder))
}

impl<'r> Reading<'r> {
    fn new(packages: &'r BTreeSet<Package>, clock: &'r Clock) -> Self {
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for package in packages {
            wanted.entry(&package.name).or_default().push(package);
        }
        Self {
            clock,
            now: Timestamp::now(),
            newest: wanted.keys().map(|name| (name.ecosystem, None)).collect(),
            wanted,
            records: BTreeMap::new(),
            unread: Vec::new(),
        }
    }

    fn file(&mut self, path: &Path) {
        let read = match path.extension().and_then(OsStr::to_str) {
            Some("json") => open(path).and_then(|file| self.record(file)),
            Some("zip") => self.archive(path),
            _ => Ok(()),
        };
        if let Err(error) = read {
            self.unread.push(format!("{}: {error:#}", path.display()));
        }
    }

    fn archive(&mut self, path: &Path) -> Result<()> {
        let mut archive = zip::ZipArchive::new(open(path)?)?;
        let clock = self.clock;
        for index in (0..archive.len()).take_while(|_| clock.cutoff().is_none()) {
            let member = archive.by_index(index)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            let is_hidden = name.split('/').any(|part| part.starts_with("._"));
            if name.ends_with(".json")
                && !is_hidden
                && let Err(error) = self.record(member)
            {
                let place = path.display();
                self.unread.push(format!("{name} in {place}: {error:#}"));
            }
        }
        Ok(())
    }

    fn record(&mut self, source: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        source.take(LARGEST_RECORD).read_to_end(&mut bytes)?;
        let source = text::decode(&bytes);
        match serde_json::from_str(&source) {
            Ok(record) => self.keep(record),
            // A database may have other JSON beside its records, such as an index.
            Err(_) if is_other_json(&source) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn keep(&mut self, record: Record) {
        // A record about several ecosystems is in the export of each, so it vouches for none.
        if let Some(newest) = record
            .only_ecosystem()
            .and_then(|it| self.newest.get_mut(it))
            && record.modified.duration_since(self.now) < DAY
        {
            *newest = (*newest).max(Some(record.modified));
        }
        let matters = record.withdrawn.is_some()
            || record.names().any(|name| self.wanted.contains_key(&name));
        let known = self.records.get(&record.id);
        if matters && known.is_none_or(|known| known.modified < record.modified) {
            self.records.insert(record.id.clone(), record);
        }
    }

    fn finish(self, folder: &Path) -> Lookup {
        let mut lookup = Lookup {
            doubts: self.doubts(folder),
            ..Lookup::default()
        };
        for record in self.records.into_values().map(Arc::new) {
            let names: BTreeSet<_> = record.names().collect();
            for package in names.iter().filter_map(|it| self.wanted.get(it)).flatten() {
                lookup.add(package, &record, record.affects(package));
            }
        }
        lookup
    }

    fn doubts(&self, folder: &Path) -> Vec<Obstacle> {
        let folder = folder.display();
        let mut doubts = Vec::new();
        for (ecosystem, newest) in &self.newest {
            let hint = format!("put OSV's current {ecosystem}/all.zip there, or use --osv api");
            let age = |newest: Timestamp| self.now.duration_since(newest).as_hours() / 24;
            match newest.map(age) {
                None => {
                    let cause = format!("{folder} has no advisory of {ecosystem}");
                    doubts.push(Obstacle::new("no-advisories", ecosystem, cause, hint));
                }
                Some(days) if days > FRESH_DAYS => {
                    let cause = format!(
                        "{folder} is stale: its newest advisory of {ecosystem} is {days} days old, \
                         and the limit is {FRESH_DAYS}"
                    );
                    doubts.push(Obstacle::new("stale-advisories", ecosystem, cause, hint));
                }
                Some(_) => {}
            }
        }
        if !self.unread.is_empty() {
            let cause = format!("cannot read {}", text::some_of(&self.unread, 3));
            let hint = "download the database again";
            doubts.push(Obstacle::new("unreadable-advisory", "", cause, hint));
        }
        doubts
    }
}

fn open(path: &Path) -> Result<BufReader<File>> {
    Ok(BufReader::new(File::open(path).context("cannot open it")?))
}

/// A list of records is not other JSON, or their advisories would be passed over in silence.
fn is_other_json(source: &str) -> bool {
    fn has_record(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_record),
            Value::Object(keys) => keys.contains_key("affected") || keys.values().any(has_record),
            _ => false,
        }
    }
    serde_json::from_str(source).is_ok_and(|value| !has_record(&value))
}
