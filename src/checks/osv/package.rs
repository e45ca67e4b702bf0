//! A package as OSV knows it. This is all that a database is told.

use crate::repo::dependencies::version::Scheme;
use crate::repo::dependencies::{Ecosystem, Locked};

/// OSV's name for each ecosystem whose advisories are matched.
pub const ECOSYSTEMS: [(&str, Ecosystem); 4] = [
    ("crates.io", Ecosystem::Cargo),
    ("Go", Ecosystem::Go),
    ("npm", Ecosystem::Npm),
    ("PyPI", Ecosystem::Python),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Package {
    pub name: Name,
    /// Without one, every advisory of the package may apply.
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub ecosystem: &'static str,
    pub text: String,
}

pub fn osv_name(ecosystem: Ecosystem) -> Option<&'static str> {
    let (name, _) = ECOSYSTEMS.iter().find(|(_, known)| *known == ecosystem)?;
    Some(name)
}

impl Name {
    pub fn new(ecosystem: &str, name: &str) -> Option<Self> {
        let (ecosystem, kind) = ECOSYSTEMS.iter().find(|(known, _)| *known == ecosystem)?;
        // OSV spells only Python's names in their canonical form.
        let text = match kind {
            Ecosystem::Python => kind.canonical(name),
            _ => name.to_owned(),
        };
        Some(Self { ecosystem, text })
    }

    pub fn scheme(&self) -> Scheme {
        if Some(self.ecosystem) == osv_name(Ecosystem::Python) {
            Scheme::Python
        } else {
            Scheme::Semantic
        }
    }
}

impl Package {
    pub fn of(locked: &Locked) -> Option<Self> {
        let name = Name::new(osv_name(locked.ecosystem)?, &locked.name)?;
        let version = locked.version().filter(|it| name.scheme().accepts(it));
        let version = version.map(|version| match locked.ecosystem {
            Ecosystem::Python => version.split('+').next().unwrap_or(version),
            _ => version.trim_start_matches('v'),
        });
        let version = version.map(str::to_owned);
        Some(Self { name, version })
    }
}
