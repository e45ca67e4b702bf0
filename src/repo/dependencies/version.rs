//! The order of versions.

use std::cmp::Ordering;
use std::str::FromStr;

use semver::Prerelease;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// Semantic Versioning, with any number of parts and an optional `v`.
    Semantic,
    /// PEP 440.
    Python,
}

impl Scheme {
    pub fn accepts(self, version: &str) -> bool {
        self.compare_exactly(version, version).is_some()
    }

    /// A version that breaks the scheme is still ordered by its first numbers, if those differ.
    pub fn compare(self, left: &str, right: &str) -> Option<Ordering> {
        self.compare_exactly(left, right)
            .or_else(|| compare_releases(left, right))
    }

    fn compare_exactly(self, left: &str, right: &str) -> Option<Ordering> {
        match self {
            Self::Semantic => Some(semantic(left)?.cmp(&semantic(right)?)),
            Self::Python => Some(python(left)?.cmp(&python(right)?)),
        }
    }
}

/// Compares by the first scheme that accepts both.
pub fn compare(left: &str, right: &str) -> Option<Ordering> {
    let exact = Scheme::Semantic.compare_exactly(left, right);
    exact.or_else(|| Scheme::Python.compare(left, right))
}

fn compare_releases(left: &str, right: &str) -> Option<Ordering> {
    // Digits that run straight into letters may be the start of a hash.
    let numbers = |version: &str| {
        let (numbers, rest) = release(version)?;
        let is_dotted = version[..version.len() - rest.len()].contains('.');
        (is_dotted || rest.is_empty()).then_some(numbers)
    };
    Some(numbers(left)?.cmp(&numbers(right)?)).filter(|order| order.is_ne())
}

/// The first numbers, less the zeros at their end, and what follows them.
fn release(version: &str) -> Option<(Vec<u64>, &str)> {
    let version = version.strip_prefix(['v', 'V']).unwrap_or(version);
    let rest = version.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let dotted = version[..version.len() - rest.len()].trim_end_matches('.');
    let numbers = dotted.split('.').map(|number| number.parse().ok());
    let mut numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
    while numbers.last() == Some(&0) {
        numbers.pop();
    }
    Some((numbers, &version[dotted.len()..]))
}

/// An empty `Prerelease` sorts after every other.
fn semantic(version: &str) -> Option<(Vec<u64>, Prerelease)> {
    let (version, build) = version.split_once('+').unwrap_or((version, ""));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-".contains(&byte);
    if !build.bytes().all(is_plain) {
        return None;
    }
    let (numbers, rest) = release(version)?;
    let prerelease = match rest {
        "" => Prerelease::EMPTY,
        "-" => return None,
        _ => Prerelease::new(rest.strip_prefix('-')?).ok()?,
    };
    Some((numbers, prerelease))
}

/// A local build, such as `2.1.0+cpu`, has the faults of the release that it was made from.
fn python(version: &str) -> Option<pep440_rs::Version> {
    Some(pep440_rs::Version::from_str(version).ok()?.without_local())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first two lists have the examples of semver.org and of PEP 440.
    #[test]
    fn each_scheme_orders_its_versions() {
        let ascending = [
            (
                Scheme::Semantic,
                "1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-beta 1.0.0-beta.2 \
                 1.0.0-beta.11 1.0.0-rc.1 1.0.0 1.9 1.10 2",
            ),
            (
                Scheme::Python,
                "1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12 1.0b2 1.0b2.post345 1.0rc1 1.0 \
                 1.0.post456.dev34 1.0.post456 1.0.15 1.1.dev1 1!0.1",
            ),
            (
                Scheme::Semantic,
                "0.0.0-0 v0.0.0-20190101000000-abcdef123456 v0.0.0-20200101000000-123456abcdef \
                 v0.1.0 v0.1.1-0.20200101000000-123456abcdef 0.1.1 v2.0.0+incompatible",
            ),
        ];
        for (scheme, versions) in ascending {
            let versions: Vec<_> = versions.split(' ').enumerate().collect();
            for (rank, left) in &versions {
                for (other, right) in &versions {
                    let order = scheme.compare(left, right);
                    assert_eq!(order, Some(rank.cmp(other)), "{left} {right}");
                }
            }
        }
    }

    #[test]
    fn builds_are_equal_and_an_odd_version_is_ordered_only_by_its_numbers() {
        assert_eq!(compare("1.2.0+a", "v1.2"), Some(Ordering::Equal));
        let python = |left, right| Scheme::Python.compare(left, right);
        assert_eq!(python("2.1.0+cpu", "2.1"), Some(Ordering::Equal));
        assert_eq!(python("2.0-final", "2.1"), Some(Ordering::Less));
        assert_eq!(python("2.0-final", "2.0"), None);
        assert_eq!(compare("latest", "1"), None);
    }
}
