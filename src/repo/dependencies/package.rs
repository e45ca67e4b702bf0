//! A package as a lockfile lists it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    Cargo,
    Composer,
    Go,
    Npm,
    Python,
    Ruby,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pin {
    Version(String),
    /// A commit or an archive, whose version the file does not give.
    Source,
    /// The installer will choose the version.
    Range,
}

#[derive(Clone, Debug)]
pub struct Locked {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub pin: Pin,
    /// The file that lists it, from the root.
    pub path: String,
    pub line: usize,
}

impl Ecosystem {
    /// The spelling that all names of one package share.
    pub fn canonical(self, name: &str) -> String {
        match self {
            // Both ignore case, and take any separator for another.
            Self::Cargo | Self::Python => {
                let name = name.to_lowercase();
                let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
                words.collect::<Vec<_>>().join("-")
            }
            Self::Composer | Self::Go | Self::Npm | Self::Ruby => name.to_owned(),
        }
    }
}

impl Locked {
    pub fn is_named(&self, name: &str) -> bool {
        self.ecosystem.canonical(&self.name) == self.ecosystem.canonical(name)
    }

    pub fn version(&self) -> Option<&str> {
        match &self.pin {
            Pin::Version(version) => Some(version),
            Pin::Source | Pin::Range => None,
        }
    }
}
