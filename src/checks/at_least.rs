//! `at_least`: a version, or all that a range allows, is no lower than a given one.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;
use crate::repo::dependencies::version::{self, Scheme};

pub struct Minimum(String);

impl Minimum {
    /// The error is a hint.
    pub fn parse(written: &str) -> Result<Self, String> {
        if Scheme::Semantic.accepts(written) || Scheme::Python.accepts(written) {
            Ok(Self(written.to_owned()))
        } else {
            Err("write one version with no operator, such as 1.2.3".into())
        }
    }

    /// What is wrong with a selected value, if anything.
    pub fn objection(&self, value: Option<&str>) -> Option<String> {
        let Self(minimum) = self;
        match value.and_then(|value| self.is_met_by(value)) {
            Some(true) => None,
            Some(false) => Some(format!("this allows a version below {minimum}")),
            None => Some(format!(
                "this cannot be compared with the version {minimum}"
            )),
        }
    }

    fn is_met_by(&self, range: &str) -> Option<bool> {
        let mut is_met = true;
        for alternative in range.split("||") {
            is_met &= self.is_met_by_bounds(alternative)?;
        }
        Some(is_met)
    }

    /// The bounds all hold together, so one lower bound that is high enough will do.
    fn is_met_by_bounds(&self, bounds: &str) -> Option<bool> {
        static BOUND: LazyLock<Regex> = pattern!(r"(\s-\s|[<>=!~^]*)\s*([^\s,<>=~^!][^\s,<>=~^]*)");
        let mut is_met = false;
        for (_, [operator, bound]) in BOUND.captures_iter(bounds).map(|found| found.extract()) {
            let is_upper = matches!(operator.trim(), "<" | "<=" | "!=" | "-");
            if !is_upper && !matches!(bound, "*" | "x" | "X") {
                let lowest = bound.trim_end_matches(['.', '*']);
                let lowest = lowest.trim_end_matches(".x").trim_end_matches(".X");
                is_met |= version::compare(lowest, &self.0)?.is_ge();
            }
        }
        Some(is_met)
    }
}

#[cfg(test)]
mod tests {
    use super::Minimum;

    #[test]
    fn a_range_counts_as_the_lowest_version_that_it_allows() {
        let minimum = Minimum::parse("1.10").unwrap();
        let cases = [
            (
                Some(true),
                "1.10; 1.10.0; v1.11; 2; 1.10.post1; 1.10.0+build; 1.11.0-rc.1; 1!0.1",
            ),
            (
                Some(true),
                "^1.10.0; ~> 1.12; >=1.10, <2; <2 >= 1.10; ==1.10.*; 2.x.x; ^1.10 || ^2",
            ),
            (Some(true), "1.10 - 2; >=1, >=1.10, !=1.11"),
            (
                Some(false),
                "1.9; 1.9.99; 1.1; 1.10.0-rc.1; 1.10rc1; 1.10.dev0; ^1.9; 1.x; *; ",
            ),
            (
                Some(false),
                "<2; <=1.11; !=1.11; 1.9 - 2; ^2 || ^1; ^2 ||; >=1.9,<2; >=1.9<2",
            ),
            (
                None,
                "latest; main; npm:other@2; 1.10.0_x; ${{ matrix.node }}; 2f3a9c1; 2 or 1",
            ),
        ];
        for (expected, values) in cases {
            for value in values.split("; ") {
                assert_eq!(minimum.is_met_by(value), expected, "{value}");
            }
        }
    }
}
