//! Kinds of weakness, by their numbers in MITRE's Common Weakness Enumeration.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Models give one fault any of several numbers, so those that they confuse form a family.
struct Family {
    /// It is part of a finding's key, so it never changes.
    id: &'static str,
    title: &'static str,
    members: &'static [u32],
}

const fn family(id: &'static str, title: &'static str, members: &'static [u32]) -> Family {
    Family { id, title, members }
}

const SECRET: &str = "secret";

const FAMILIES: &[Family] = &[
    family(
        "access",
        "a missing or wrong access check",
        &[266, 269, 283, 284, 285, 425, 566, 639, 862, 863, 1220],
    ),
    family(
        "authentication",
        "missing or weak authentication",
        &[287, 288, 290, 294, 303, 304, 305, 306, 620, 640, 1390],
    ),
    family("csrf", "cross-site request forgery", &[352, 1275, 1385]),
    family("guessing", "unlimited guessing", &[307, 799]),
    family("session", "a session that lasts too long", &[384, 613]),
    family("sql", "query injection", &[89, 90, 564, 643, 943]),
    family("command", "command injection", &[77, 78, 88]),
    family("code", "code injection", &[94, 95, 96, 917, 1336]),
    family("xss", "cross-site scripting", &[79, 80, 83, 87, 116]),
    family("path", "path traversal", &[22, 23, 35, 36, 59, 73]),
    family("ssrf", "server-side request forgery", &[441, 918]),
    family("redirect", "an open redirect", &[601]),
    family("deserialization", "unsafe deserialization", &[502]),
    family("xml", "XML external entities", &[611, 776]),
    family("assignment", "mass assignment", &[915, 1321]),
    family("upload", "an unrestricted upload", &[434]),
    family("header", "header or log injection", &[93, 113, 117, 644]),
    family(SECRET, "a secret in the code", &[259, 321, 798, 1392, 1393]),
    family(
        "exposure",
        "exposed data",
        &[200, 201, 209, 213, 215, 359, 497, 532, 598],
    ),
    family("enumeration", "a telling difference", &[203, 204, 208]),
    family("storage", "unprotected credentials", &[256, 312, 522]),
    family(
        "cryptography",
        "weak cryptography",
        &[326, 327, 328, 759, 760, 916],
    ),
    family("randomness", "guessable values", &[330, 331, 338, 340]),
    family("signature", "an unchecked signature", &[345, 347, 353]),
    family("transport", "an unprotected connection", &[295, 297, 319]),
    family("origin", "a wrong origin check", &[346, 942]),
    family("race", "a race", &[362, 367]),
    family("crash", "an unhandled error", &[248, 252, 703, 754, 755]),
    family(
        "exhaustion",
        "unbounded use of resources",
        &[400, 405, 407, 409, 674, 770, 789, 835, 1333],
    ),
    family(
        "memory",
        "a memory error",
        &[119, 120, 121, 122, 125, 415, 416, 787],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cwe(u32);

impl Cwe {
    /// Reads `89`, `CWE-89` or `CWE-89: SQL Injection`.
    pub fn parse(written: &str) -> Option<Self> {
        let written = written.trim().to_ascii_uppercase();
        let rest = written.trim_start_matches("CWE");
        let rest = rest.trim_start_matches(['-', '_', ' ', ':']);
        let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next()?;
        let number = digits.parse().ok()?;
        (1..10_000).contains(&number).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    /// A number that is in no family is one of its own.
    pub fn family(self) -> String {
        self.listed()
            .map_or_else(|| self.to_string(), |family| family.id.to_owned())
    }

    pub fn title(self) -> String {
        self.listed()
            .map_or_else(|| self.to_string(), |family| family.title.to_owned())
    }

    /// The number, and its family's title if it has one.
    pub fn described(self) -> String {
        self.listed().map_or_else(
            || self.to_string(),
            |family| format!("{self}, {}", family.title),
        )
    }

    pub fn is_about_a_secret(self) -> bool {
        self.listed().is_some_and(|family| family.id == SECRET)
    }

    fn listed(self) -> Option<&'static Family> {
        let mut families = FAMILIES.iter();
        families.find(|family| family.members.contains(&self.0))
    }
}

impl std::fmt::Display for Cwe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "CWE-{}", self.0)
    }
}

impl Serialize for Cwe {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cwe {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        Self::parse(&written).ok_or_else(|| serde::de::Error::custom("not a CWE"))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::{Cwe, FAMILIES};

    #[test]
    fn a_number_is_read_however_it_is_written() {
        for written in ["89", "CWE-89", " cwe 89", "CWE-089: SQL Injection", "CWE89"] {
            assert_eq!(Cwe::parse(written), Some(Cwe(89)), "{written}");
        }
        for written in ["", "CWE-", "0", "injection", "CVE-2024-1", "99999999999"] {
            assert_eq!(Cwe::parse(written), None, "{written}");
        }
    }

    #[test]
    fn no_number_is_in_two_families() {
        let mut seen = HashSet::new();
        for number in FAMILIES.iter().flat_map(|family| family.members) {
            assert!(seen.insert(number), "{number}");
        }
    }
}
