//! GitHub's expression language: what stands in `${{ }}` and in an `if`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::text::pattern;

/// GitHub refuses an expression that is nested half as deep.
const DEEPEST: usize = 100;

/// Names are in lower case, since GitHub reads them in any.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Literal(Value),
    Context(String),
    /// A value and the keys that lead into it. `.*` is the key `*`.
    Access(Box<Expression>, Vec<Expression>),
    Call(String, Vec<Expression>),
    Not(Box<Expression>),
    Equal(Box<Expression>, Box<Expression>),
    /// `<`, `<=`, `>` or `>=`.
    Order(Box<Expression>, Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
}

/// One `${{ }}` in a text.
pub struct Embedded<'t> {
    pub span: Range<usize>,
    /// What stands between the braces.
    pub source: &'t str,
}

pub enum Condition {
    Expression(Expression),
    /// Text beside `${{ }}` makes the condition a string, which is never empty.
    AlwaysTrue,
}

pub fn embedded(text: &str) -> impl Iterator<Item = Embedded<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find("${{")?;
        let found = embedded_at(text, start);
        from = found.span.end;
        Some(found)
    })
}

/// The expression that opens at `start`. One that is never closed takes the rest of the text.
pub fn embedded_at(text: &str, start: usize) -> Embedded<'_> {
    let inside = start + "${{".len();
    let mut is_quoted = false;
    let close = text.as_bytes()[inside..].windows(2).position(|pair| {
        is_quoted ^= pair[0] == b'\'';
        !is_quoted && pair == b"}}"
    });
    let end = close.map_or(text.len(), |length| inside + length);
    Embedded {
        span: start..text.len().min(end + "}}".len()),
        source: text[inside..end].trim(),
    }
}

impl Condition {
    pub fn parse(text: &str) -> Option<Self> {
        match embedded(text).next() {
            None => Expression::parse(text).map(Self::Expression),
            Some(only) if only.span == (0..text.len()) => {
                Expression::parse(only.source).map(Self::Expression)
            }
            Some(_) => Some(Self::AlwaysTrue),
        }
    }
}

impl Expression {
    pub fn parse(source: &str) -> Option<Self> {
        static TOKEN: LazyLock<Regex> = pattern!(
            r"(?x) '(?:[^']|'')*' | [A-Za-z_][A-Za-z0-9_-]*
            | [-+]?[0-9][A-Za-z0-9_-]*(?:\.[0-9][0-9eE+-]*)? | [=!<>]= | && | \|\| | \S"
        );
        let tokens: Vec<_> = TOKEN.find_iter(source).map(|one| one.as_str()).collect();
        let mut parser = Parser { tokens: &tokens };
        let expression = parser.or(0)?;
        parser.tokens.is_empty().then_some(expression)
    }

    /// Such as `github.event.commits.*.message`, if it only looks into a context.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Context(name) => Some(name.clone()),
            Self::Access(base, keys) => {
                let keys: Vec<_> = keys.iter().map(Self::as_key).collect();
                Some(format!("{}.{}", base.path()?, keys.join(".")))
            }
            _ => None,
        }
    }

    /// The name that it spells as a key. An index, or a key that is computed, may be any: `*`.
    pub fn as_key(&self) -> String {
        self.string().map_or_else(|| "*".into(), str::to_lowercase)
    }

    pub fn string(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// This expression and all within it. A path counts as one.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            match next {
                Self::Literal(_) | Self::Context(_) => {}
                Self::Access(base, keys) => {
                    pending.extend(base.path().is_none().then_some(&**base));
                    pending.extend(keys);
                }
                Self::Not(inner) => pending.push(inner),
                Self::Equal(left, right) | Self::Order(left, right) => {
                    pending.extend([&**left, &**right]);
                }
                Self::Call(_, parts) | Self::And(parts) | Self::Or(parts) => pending.extend(parts),
            }
            Some(next)
        })
    }
}

struct Parser<'p> {
    tokens: &'p [&'p str],
}

impl<'p> Parser<'p> {
    fn next(&mut self) -> Option<&'p str> {
        self.tokens.split_off_first().copied()
    }

    fn take(&mut self, token: &str) -> bool {
        self.tokens.first() == Some(&token) && self.next().is_some()
    }

    fn or(&mut self, depth: usize) -> Option<Expression> {
        let parts = self.separated("||", |parser| parser.and(depth))?;
        Some(joined(parts, Expression::Or))
    }

    fn and(&mut self, depth: usize) -> Option<Expression> {
        let parts = self.separated("&&", |parser| parser.comparison(depth))?;
        Some(joined(parts, Expression::And))
    }

    fn separated(
        &mut self,
        separator: &str,
        part: impl Fn(&mut Self) -> Option<Expression>,
    ) -> Option<Vec<Expression>> {
        let mut parts = vec![part(self)?];
        while self.take(separator) {
            parts.push(part(self)?);
        }
        Some(parts)
    }

    fn comparison(&mut self, mut depth: usize) -> Option<Expression> {
        let mut left = self.unary(depth)?;
        while let Some(&("==" | "!=" | "<" | "<=" | ">" | ">=")) = self.tokens.first() {
            depth += 1;
            let operator = self.next()?;
            let right = Box::new(self.unary(depth)?);
            left = match operator {
                "==" => Expression::Equal(left.into(), right),
                "!=" => Expression::Not(Expression::Equal(left.into(), right).into()),
                _ => Expression::Order(left.into(), right),
            };
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<Expression> {
        if depth > DEEPEST {
            return None;
        }
        if self.take("!") {
            return Some(Expression::Not(self.unary(depth + 1)?.into()));
        }
        let base = self.primary(depth + 1)?;
        let mut keys = Vec::new();
        loop {
            if self.take(".") {
                keys.push(Expression::Literal(self.next()?.into()));
            } else if self.take("[") {
                let key = if self.take("*") {
                    Expression::Literal("*".into())
                } else {
                    self.or(depth + 1)?
                };
                keys.push(key);
                self.take("]").then_some(())?;
            } else if keys.is_empty() {
                return Some(base);
            } else {
                return Some(Expression::Access(base.into(), keys));
            }
        }
    }

    fn primary(&mut self, depth: usize) -> Option<Expression> {
        let token = self.next()?;
        if token == "(" {
            let inner = self.or(depth)?;
            return self.take(")").then_some(inner);
        }
        if let Some(quoted) = token.strip_prefix('\'') {
            let text = quoted.strip_suffix('\'')?.replace("''", "'");
            return Some(Expression::Literal(text.into()));
        }
        let digits = token.trim_start_matches(['-', '+']);
        if digits.starts_with(|first: char| first.is_ascii_digit()) {
            return Some(Expression::Literal(token.parse().unwrap_or(1.into())));
        }
        if !token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            return None;
        }
        let name = token.to_lowercase();
        if !self.take("(") {
            return Some(match name.as_str() {
                "true" | "false" | "null" => Expression::Literal(name.parse().ok()?),
                _ => Expression::Context(name),
            });
        }
        if self.take(")") {
            return Some(Expression::Call(name, Vec::new()));
        }
        let arguments = self.separated(",", |parser| parser.or(depth))?;
        self.take(")").then_some(Expression::Call(name, arguments))
    }
}

fn joined(mut parts: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 {
        parts.remove(0)
    } else {
        join(parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_expression_parse_alike() {
        for (one, other) in [
            ("a || b && c", "a || (b && c)"),
            ("!a == b", "(!a) == b"),
            ("a != 'it''s'", "!(a == 'it''s')"),
            ("A['b'][*].c-d", "a.b.*.c-d"),
            ("toJSON( a\n)", "tojson(a)"),
        ] {
            assert!(Expression::parse(one).is_some(), "{one}");
            assert_eq!(Expression::parse(one), Expression::parse(other), "{one}");
        }
    }

    #[test]
    fn what_github_refuses_does_not_parse() {
        let deep = format!("{}a{}", "(".repeat(5000), ")".repeat(5000));
        let long = format!("a{}", " == a".repeat(5000));
        for source in [
            "", "a b", "a +", "'open", "\"a\"", "f(a,", "a[1", &deep, &long,
        ] {
            assert_eq!(Expression::parse(source), None, "{source}");
        }
    }

    #[test]
    fn braces_in_a_string_do_not_close_an_expression() {
        let found = embedded("${{ format('{0}}}', a) }} and ${{b}} ${{ c");
        let sources: Vec<_> = found.map(|one| one.source).collect();
        assert_eq!(sources, ["format('{0}}}', a)", "b", "c"]);
    }
}
