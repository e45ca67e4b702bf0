//! How grave an advisory is said to be.

use cvss::{Cvss, Severity};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Rating {
    Low,
    #[strum(to_string = "medium", serialize = "moderate")]
    Medium,
    High,
    Critical,
}

impl Rating {
    /// Rates a vector of CVSS 2, 3 or 4.
    pub fn of_vector(vector: &str) -> Option<Self> {
        Some(match vector.parse::<Cvss>().ok()?.severity() {
            Severity::None | Severity::Low => Self::Low,
            Severity::Medium => Self::Medium,
            Severity::High => Self::High,
            Severity::Critical => Self::Critical,
        })
    }
}
