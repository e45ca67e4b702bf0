//! What a file is for, going by its path alone.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// Only what is surely a test, since a scan looks at tests less closely.
pub fn is_test(path: &str) -> bool {
    static TEST: LazyLock<Regex> = pattern!(
        r"(?x)(?:^|/)(?i:tests?|__tests__|spec|testdata)/ | (?:^|/)(?:test_[^/]*|conftest|tests)\.\w+$
            | [._](?i:test|spec)\.\w+$ | Tests?\.(?:java|kt|cs)$"
    );
    TEST.is_match(path)
}

/// A test, or what is likely to be one or to serve one.
pub fn goes_with_tests(path: &str) -> bool {
    static LIKELY: LazyLock<Regex> =
        pattern!(r"(?i)(?:^|/)(?:(?:specs|fixtures)/|test_[^/]*$)|(?:^|[/._-])tests?\.\w+$|-spec\.\w+$");
    is_test(path) || LIKELY.is_match(path)
}

pub fn is_source(path: &str) -> bool {
    static SOURCE: LazyLock<Regex> = pattern!(
        r"(?i)\.(?:rs|py|go|[cm]?[jt]sx?|java|kts?|scala|cs|fs|swift|m|mm|c|cc|cpp|cxx|h|hpp|rb|php|pl|exs?|erl|hs|ml|clj|lua|dart|zig|sol|vue|svelte)$"
    );
    SOURCE.is_match(path)
}

/// A program's source, other than its tests and examples.
pub fn is_code(path: &str) -> bool {
    static ASIDE: LazyLock<Regex> = pattern!(r"(?i)(?:^|/)(?:docs?|examples?|benches|fixtures)/");
    is_source(path) && !is_test(path) && !ASIDE.is_match(path)
}
