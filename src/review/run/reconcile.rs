//! Gives a review's findings the IDs that they had before, and keeps the severe ones that it did
//! not mention.

use super::{Earlier, Review};
use crate::review::statement::Finding;

const LONGEST_ID: usize = 48;

/// A new finding, with the ID of the earlier one that its reviewer says it repeats.
pub struct Reported<'r> {
    pub same_as: Option<&'r str>,
    /// Its fingerprint has its kind of weakness, and so tells it from another on the same line.
    pub has_identity: bool,
    pub finding: Finding,
}

impl Reported<'_> {
    fn names(&self, old: &Finding) -> bool {
        self.same_as == Some(&old.id)
    }
}

/// Brings an earlier finding's locations up to date.
type Carry<'c> = &'c dyn Fn(&Finding) -> Finding;

pub fn reconcile(
    mut found: Vec<Reported>,
    review: &Review,
    resolved: &[String],
    carry: Carry,
) -> Vec<Finding> {
    let mut unmatched = inherit_ids(&mut found, &review.earlier, carry);
    unmatched.retain(|old| {
        old.is_binding() && !(old.is_resolvable && resolved.contains(&old.finding.id))
    });
    // If a finding comes back at a lower severity, the earlier one is kept in its place.
    found.retain(|new| {
        !new.finding.id.is_empty() || !unmatched.iter().any(|old| new.names(&old.finding))
    });

    let mut findings: Vec<_> = unmatched.iter().map(|old| carry(&old.finding)).collect();
    for Reported {
        finding: mut new, ..
    } in found
    {
        if new.id.is_empty() {
            new.id = unused_id(&new.title, &findings, review);
        }
        findings.push(new);
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

/// Gives each new finding the ID of the earlier one that it repeats. Returns the earlier ones that
/// are left.
fn inherit_ids<'e>(
    found: &mut [Reported],
    earlier: &'e [Earlier],
    carry: Carry,
) -> Vec<&'e Earlier> {
    let from_the_surest: [fn(&Reported, &Finding) -> bool; 4] = [
        |new, old| new.names(old),
        |new, old| new.finding.fingerprint == old.fingerprint && is_titled_alike(&new.finding, old),
        |new, old| {
            let is_told_alike = new.finding.description == old.description;
            new.finding.fingerprint == old.fingerprint && (new.has_identity || is_told_alike)
        },
        |new, old| is_titled_alike(&new.finding, old),
    ];
    let mut unmatched: Vec<_> = earlier.iter().collect();
    for is_same in from_the_surest {
        for new in found.iter_mut().filter(|new| new.finding.id.is_empty()) {
            let repeats =
                |old: &&Earlier| is_same(new, &old.finding) && may_replace(new, old, carry);
            if let Some(index) = unmatched.iter().position(repeats) {
                new.finding
                    .id
                    .clone_from(&unmatched.remove(index).finding.id);
            }
        }
    }
    unmatched
}

/// Neither a lesser finding nor a look-alike somewhere else may stand in for a severe one.
fn may_replace(new: &Reported, old: &Earlier, carry: Carry) -> bool {
    let is_that_one = || new.names(&old.finding) || is_where(&new.finding, &carry(&old.finding));
    !old.is_binding() || (new.finding.severity >= old.finding.severity && is_that_one())
}

fn unused_id(title: &str, findings: &[Finding], review: &Review) -> String {
    // A waiver may outlive the finding that it names, so a resolved one keeps its ID to itself.
    let is_taken = |id: &String| {
        let earlier = review.earlier.iter().map(|old| &old.finding);
        let gone = review.resolved.iter().map(|old| &old.finding);
        findings
            .iter()
            .chain(earlier)
            .chain(gone)
            .any(|known| known.id == *id)
    };
    let name = slug(title);
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    std::iter::once(name.clone())
        .chain(numbered)
        .find(|id| !is_taken(id))
        .unwrap_or_default()
}

fn is_titled_alike(new: &Finding, old: &Finding) -> bool {
    let path = |finding: &Finding| {
        finding
            .locations
            .first()
            .map(|location| location.path.clone())
    };
    new.title.eq_ignore_ascii_case(&old.title) && path(new) == path(old)
}

/// Whether their main locations share a line. An old one that quotes nothing could be anywhere.
fn is_where(new: &Finding, old: &Finding) -> bool {
    let place = |finding: &Finding| {
        finding
            .locations
            .first()
            .and_then(|at| Some((at.path.clone(), at.range?)))
    };
    let share_a_line = place(new)
        .zip(place(old))
        .is_some_and(|((path, new), (old_path, old))| {
            path == old_path && new.start.line <= old.end.line && old.start.line <= new.end.line
        });
    share_a_line || old.anchors.is_empty()
}

fn slug(title: &str) -> String {
    // An ID cannot be masked later, so it takes only words of prose: any other might turn out to be
    // a secret.
    let is_prose = |word: &&str| {
        let word = word.trim_matches(|letter: char| letter.is_ascii_punctuation());
        word.len() <= 6
            || (word.len() <= 20
                && word
                    .bytes()
                    .skip(1)
                    .all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'\'')))
    };
    let prose = title
        .split_whitespace()
        .filter(is_prose)
        .collect::<Vec<_>>()
        .join(" ")
        .to_ascii_lowercase();
    let mut slug = String::new();
    for word in prose
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if slug.len() + word.len() >= LONGEST_ID {
            break;
        }
        if !slug.is_empty() {
            slug.push('-');
        }
        slug.push_str(word);
    }
    if slug.len() >= 3 && slug.starts_with(char::is_alphabetic) {
        return slug;
    }
    format!("finding-{slug}").trim_end_matches('-').to_owned()
}
