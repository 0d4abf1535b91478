//! Parses a filter's SQL-like text. It is all `#[inline]`, so only a program that parses one compiles it.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::expr::{Comparison, Expr, col};
use super::literal::{Constant, Literal, TYPE_NAMES};
use super::place;
use crate::schema::path::unquote;
use crate::{Error, Limits, Result, limits};

/// Words that cannot start a bare column name.
const RESERVED: [&str; 9] = [
    "and", "or", "not", "in", "is", "between", "null", "true", "false",
];

/// Each sign, longest first, and what it means with the column on its left and on its right.
const SIGNS: [(&str, Comparison, Comparison); 8] = [
    ("<=", Comparison::AtMost, Comparison::AtLeast),
    (">=", Comparison::AtLeast, Comparison::AtMost),
    ("<>", Comparison::NotEqual, Comparison::NotEqual),
    ("!=", Comparison::NotEqual, Comparison::NotEqual),
    ("==", Comparison::Equal, Comparison::Equal),
    ("=", Comparison::Equal, Comparison::Equal),
    ("<", Comparison::Less, Comparison::Greater),
    (">", Comparison::Greater, Comparison::Less),
];

impl Expr {
    /// Parses text such as `fare > 50 and city in ('Oslo', 'Lima') and tip is not null`, with parentheses nested up to
    /// [`Limits::depth`], and 255 at most. `str::parse` does the same with the default limits.
    ///
    /// A test is a comparison of a column with a literal, `[not] in`, `[not] between`, `is [not] null`, or a boolean
    /// column alone. Text goes in single quotes, unusual names in double quotes, and bytes are written `x'00ff'`. An
    /// error counts characters from 1 to say where.
    #[inline]
    pub fn parse(text: &str, limits: &Limits) -> Result<Expr> {
        let mut parser = Parser {
            text,
            rest: text.trim_start(),
            deepest: limits.depth.min(limits::DEEPEST),
        };
        let expr = parser.alternatives(0)?;
        if parser.rest.is_empty() {
            Ok(expr)
        } else {
            Err(parser.expected("`and`, `or` or the end"))
        }
    }
}

impl FromStr for Expr {
    type Err = Error;

    #[inline]
    fn from_str(text: &str) -> Result<Expr> {
        Expr::parse(text, &Limits::default())
    }
}

/// Parses a literal as a filter's text has it, such as `12.30`, `'Oslo'`, `x'00ff'` or `date '2024-02-29'`.
impl FromStr for Literal {
    type Err = Error;

    #[inline]
    fn from_str(text: &str) -> Result<Literal> {
        let mut parser = Parser {
            text,
            rest: text.trim_start(),
            deepest: 0,
        };
        let value = parser.value()?;
        if parser.rest.is_empty() {
            Ok(value)
        } else {
            Err(parser.expected("the end"))
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// What is still to be parsed. It never starts with a space.
    rest: &'a str,
    deepest: usize,
}

impl<'a> Parser<'a> {
    #[inline]
    fn expected(&self, what: &str) -> Error {
        let position = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        let found: String = self.rest.chars().take(24).collect();
        let found = if found.is_empty() {
            "it ends".to_owned()
        } else {
            format!("it has {found:?}")
        };
        error!(
            Usage,
            "the filter needs {what} at character {position}, but {found}"
        )
    }

    #[inline]
    fn move_to(&mut self, rest: &'a str) {
        self.rest = rest.trim_start();
    }

    #[inline]
    fn sign(&mut self, sign: &str) -> bool {
        self.rest
            .strip_prefix(sign)
            .map(|rest| self.move_to(rest))
            .is_some()
    }

    #[inline]
    fn keyword(&mut self, keyword: &str) -> bool {
        let (word, rest) = split_word(self.rest);
        (word.eq_ignore_ascii_case(keyword) && !rest.starts_with('.'))
            .then(|| self.move_to(rest))
            .is_some()
    }

    #[inline]
    fn alternatives(&mut self, depth: usize) -> Result<Expr> {
        limits::check(
            "the depth of the filter's parentheses",
            depth as u64,
            "depth",
            self.deepest as u64,
        )?;
        let mut expr = self.conjunction(depth)?;
        while self.keyword("or") {
            expr = expr.or(self.conjunction(depth)?);
        }
        Ok(expr)
    }

    #[inline]
    fn conjunction(&mut self, depth: usize) -> Result<Expr> {
        let mut expr = self.term(depth)?;
        while self.keyword("and") {
            expr = expr.and(self.term(depth)?);
        }
        Ok(expr)
    }

    #[inline]
    fn term(&mut self, depth: usize) -> Result<Expr> {
        let mut negated = false;
        while self.keyword("not") {
            negated = !negated;
        }
        let grouped = self.sign("(");
        let expr = if grouped {
            self.alternatives(depth + 1)
        } else {
            self.test()
        }?;
        if grouped && !self.sign(")") {
            return Err(self.expected("`and`, `or` or `)`"));
        }
        Ok(if negated { !expr } else { expr })
    }

    #[inline]
    fn comparison(&mut self) -> Option<(Comparison, Comparison)> {
        SIGNS
            .into_iter()
            .find(|(sign, ..)| self.sign(sign))
            .map(|(_, forward, backward)| (forward, backward))
    }

    #[inline]
    fn test(&mut self) -> Result<Expr> {
        if let Some(value) = self.literal()? {
            return match (self.comparison(), &value.0) {
                (Some((_, backward)), _) => Ok(col(self.column()?).compare(backward, value)),
                (None, Constant::Bool(value)) => Ok(Expr::constant(Some(*value))),
                (None, Constant::Null) => Ok(Expr::constant(None)),
                _ => Err(self.expected("a comparison")),
            };
        }
        let column = col(self.column()?);
        if let Some((forward, _)) = self.comparison() {
            return Ok(column.compare(forward, self.value()?));
        }
        let (is, negated) = (self.keyword("is"), self.keyword("not"));
        let expr = if is {
            if self.keyword("null") {
                column.is_null()
            } else {
                return Err(self.expected("`null`"));
            }
        } else if self.keyword("in") {
            column.is_in(self.values()?)
        } else if self.keyword("between") {
            let low = self.value()?;
            if self.keyword("and") {
                column.between(low, self.value()?)
            } else {
                return Err(self.expected("`and`"));
            }
        } else if !negated && self.ends_test() {
            column.eq(true)
        } else {
            return Err(self.expected(if negated {
                "`in` or `between`"
            } else {
                "a comparison, `in`, `between` or `is`"
            }));
        };
        Ok(if negated { !expr } else { expr })
    }

    #[inline]
    fn ends_test(&self) -> bool {
        let word = split_word(self.rest).0.to_ascii_lowercase();
        self.rest.is_empty() || self.rest.starts_with(')') || word == "and" || word == "or"
    }

    #[inline]
    fn column(&mut self) -> Result<String> {
        let (path, rest) = split_path(self.rest).ok_or_else(|| self.expected("a column"))?;
        self.move_to(rest);
        Ok(path)
    }

    #[inline]
    fn values(&mut self) -> Result<Vec<Literal>> {
        if !self.sign("(") {
            return Err(self.expected("`(`"));
        }
        let mut values = Vec::new();
        while !self.sign(")") {
            values.push(self.value()?);
            if !self.sign(",") && !self.rest.starts_with(')') {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(values)
    }

    /// A literal where no column can stand, so that `nan` and `inf` need not be reserved.
    #[inline]
    fn value(&mut self) -> Result<Literal> {
        if let Some(word) = ["nan", "inf", "infinity"]
            .into_iter()
            .find(|word| self.keyword(word))
        {
            return Ok(Literal(Constant::Number(word.to_owned())));
        }
        self.literal()?
            .ok_or_else(|| self.expected("a value (text goes in single quotes)"))
    }

    #[inline]
    fn literal(&mut self) -> Result<Option<Literal>> {
        let (word, after) = split_word(self.rest);
        let (word, quote) = (word.to_ascii_lowercase(), after.trim_start());
        let (constant, rest) = if quote.starts_with('\'')
            && (word == "x" || word.is_empty() || TYPE_NAMES.contains(&&*word))
        {
            let (text, rest) =
                unquote(quote, '\'').ok_or_else(|| self.expected("text with a closing quote"))?;
            let constant = match TYPE_NAMES.into_iter().find(|name| *name == word) {
                Some(name) if place::is_valid(name, &text) => Constant::Typed(name, text),
                Some(name) => return Err(self.expected(&format!("a valid {name}"))),
                None if word.is_empty() => Constant::Text(text),
                None => Constant::Bytes(
                    hexadecimal(&text)
                        .ok_or_else(|| self.expected("pairs of hexadecimal digits"))?,
                ),
            };
            (constant, rest)
        } else if self
            .rest
            .starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c))
        {
            let len = self
                .rest
                .find(|c: char| !c.is_alphanumeric() && !"+-._".contains(c))
                .unwrap_or(self.rest.len());
            let (text, rest) = self.rest.split_at(len);
            text.parse::<f64>()
                .map_err(|_| self.expected("a number, a 'date' or a \"name\""))?;
            (Constant::Number(text.to_owned()), rest)
        } else {
            match &*word {
                _ if after.starts_with('.') => return Ok(None),
                "null" => (Constant::Null, after),
                "true" | "false" => (Constant::Bool(word == "true"), after),
                _ => return Ok(None),
            }
        };
        self.move_to(rest);
        Ok(Some(Literal(constant)))
    }
}

#[inline]
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len()),
    )
}

/// Splits off a path: words and names in double quotes joined by dots, or any path in backticks.
#[inline]
fn split_path(text: &str) -> Option<(String, &str)> {
    let simple =
        |(name, rest): &(String, &str)| !name.contains(['.', '"']) && !rest.starts_with('.');
    if let Some(whole) = unquote(text, '`').or_else(|| unquote(text, '"').filter(simple)) {
        return Some(whole);
    }
    let mut rest = text;
    loop {
        rest = match split_word(rest) {
            ("", _) => unquote(rest, '"')?.1,
            (_, after) => after,
        };
        let Some(more) = rest.strip_prefix('.') else {
            break;
        };
        rest = more;
    }
    let path = &text[..text.len() - rest.len()];
    let reserved = RESERVED.iter().any(|word| word.eq_ignore_ascii_case(path));
    (!reserved && !path.starts_with(|c: char| c.is_ascii_digit())).then(|| (path.to_owned(), rest))
}

#[inline]
fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    text.as_bytes()
        .chunks(2)
        .map(|pair| Some((digit(&pair[0])? << 4 | digit(pair.get(1)?)?) as u8))
        .collect()
}

/// Shows a path so that it parses back.
pub(super) struct ColumnName<'a>(pub &'a str);

impl Display for ColumnName<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            path if split_path(path).is_some_and(|(parsed, _)| parsed == path) => f.write_str(path),
            name if !name.contains(['.', '"']) => write!(f, "\"{name}\""),
            path => write!(f, "`{}`", path.replace('`', "``")),
        }
    }
}
