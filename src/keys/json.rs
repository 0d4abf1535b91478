//! The JSON of footer keys, as a tree that can be edited and printed again.
//!
//! Numbers keep their spelling, and Python's `NaN` and `Infinity` are accepted.

use std::fmt::{self, Display, Write};

/// A longer key is not looked into. The tree takes up to 30 times the text.
const LONGEST: usize = 32 << 20;
/// Spark spends three levels on each of a schema's.
const DEEPEST: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Json {
    Null,
    /// A number, `true` or `false`, as it is spelled.
    Word(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(text: &[u8]) -> Option<Json> {
        let mut rest = str::from_utf8(text)
            .ok()
            .filter(|text| text.len() <= LONGEST)?;
        let json = value(&mut rest, 0)?;
        rest.trim_ascii_start().is_empty().then_some(json)
    }

    pub fn text(text: &str) -> Json {
        Json::Text(text.to_owned())
    }

    pub fn word(word: impl Display) -> Json {
        Json::Word(word.to_string())
    }

    pub fn object<const N: usize>(members: [(&str, Json); N]) -> Json {
        Json::Object(members.map(|(key, value)| (key.to_owned(), value)).into())
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Json::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_number<T: std::str::FromStr>(&self) -> Option<T> {
        match self {
            Json::Word(word) => word.parse().ok(),
            _ => None,
        }
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> &[Json] {
        match self {
            Json::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Json] {
        match self {
            Json::List(items) => items,
            _ => &mut [],
        }
    }

    /// The members of an object. Anything else has none.
    pub fn members(&self) -> &[(String, Json)] {
        match self {
            Json::Object(members) => members,
            _ => &[],
        }
    }

    pub fn members_mut(&mut self) -> &mut [(String, Json)] {
        match self {
            Json::Object(members) => members,
            _ => &mut [],
        }
    }

    pub fn find(&self, key: &str) -> Option<&Json> {
        let member = self.members().iter().find(|(name, _)| name == key);
        member.map(|(_, value)| value)
    }

    /// A member, or null if there is none.
    pub fn get(&self, key: &str) -> &Json {
        self.find(key).unwrap_or(&Json::Null)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        let member = self.members_mut().iter_mut().find(|(name, _)| name == key);
        member.map(|(_, value)| value)
    }

    /// The same object with this member. Anything else stays as it is.
    pub fn with(mut self, key: &str, value: Json) -> Json {
        match (self.get_mut(key).is_some(), &mut self) {
            (false, Json::Object(members)) => members.push((key.to_owned(), value)),
            (_, object) => object
                .get_mut(key)
                .into_iter()
                .for_each(|old| *old = value.clone()),
        }
        self
    }

    pub fn without(mut self, key: &str) -> Json {
        if let Json::Object(members) = &mut self {
            members.retain(|(name, _)| name != key);
        }
        self
    }

    /// Replaces the text `old`, if this is it.
    pub fn replace_text(&mut self, old: &str, new: &str) {
        if self.as_text() == Some(old) {
            *self = Json::text(new);
        }
    }

    /// Gives a member another key.
    pub fn rename_member(&mut self, old: &str, new: &str) {
        let members = self.members_mut().iter_mut().filter(|(key, _)| key == old);
        members.for_each(|(key, _)| *key = new.to_owned());
    }
}

fn eat(rest: &mut &str, token: char) -> Option<()> {
    *rest = rest.trim_ascii_start().strip_prefix(token)?;
    Some(())
}

/// Items with commas between them, up to `close`.
fn sequence<T>(
    rest: &mut &str,
    close: char,
    mut item: impl FnMut(&mut &str) -> Option<T>,
) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while eat(rest, close).is_none() {
        if !items.is_empty() {
            eat(rest, ',')?;
        }
        items.push(item(rest)?);
    }
    Some(items)
}

#[cold]
fn value(rest: &mut &str, depth: usize) -> Option<Json> {
    let depth = Some(depth + 1).filter(|&depth| depth <= DEEPEST)?;
    if eat(rest, '[').is_some() {
        return sequence(rest, ']', |rest| value(rest, depth)).map(Json::List);
    }
    if eat(rest, '{').is_some() {
        let member = |rest: &mut &str| {
            let key = string(rest)?;
            eat(rest, ':')?;
            Some((key, value(rest, depth)?))
        };
        return sequence(rest, '}', member).map(Json::Object);
    }
    let text = rest.trim_ascii_start();
    if text.starts_with('"') {
        return string(rest).map(Json::Text);
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c));
    let word;
    (word, *rest) = text.split_at(end.unwrap_or(text.len()));
    match word {
        "null" => Some(Json::Null),
        "true" | "false" => Some(Json::word(word)),
        _ => is_number(word).then(|| Json::word(word)),
    }
}

/// Whether it looks like a number. Python also writes `NaN` and `Infinity`. Only whoever asks for its value parses it.
fn is_number(word: &str) -> bool {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let is_part = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
    unsigned.starts_with(|c: char| c.is_ascii_digit()) && unsigned.bytes().all(is_part)
        || ["NaN", "Infinity"].contains(&unsigned)
}

#[cold]
fn string(rest: &mut &str) -> Option<String> {
    eat(rest, '"')?;
    let mut text = String::new();
    loop {
        let end = rest
            .bytes()
            .position(|byte| byte == b'"' || byte == b'\\')?;
        text += &rest[..end];
        let is_last = rest.as_bytes()[end] == b'"';
        *rest = &rest[end + 1..];
        if is_last {
            return Some(text);
        }
        text.push(escape(rest)?);
    }
}

/// The character that a backslash has started.
fn escape(rest: &mut &str) -> Option<char> {
    let unit = |rest: &mut &str| {
        let digits;
        (digits, *rest) = rest.strip_prefix('u')?.split_at_checked(4)?;
        u16::from_str_radix(digits, 16).ok()
    };
    if let Some(position) = "\"\\/bfnrt".find(rest.chars().next()?) {
        *rest = &rest[1..];
        return Some(b"\"\\/\x08\x0c\n\r\t"[position].into());
    }
    let first = unit(rest)?;
    char::from_u32(first.into()).or_else(|| {
        *rest = rest.strip_prefix('\\')?;
        char::decode_utf16([first, unit(rest)?]).next()?.ok()
    })
}

fn write_string(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            _ if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('"')
}

impl Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index > 0 { "," } else { "" };
        match self {
            Json::Null => f.write_str("null"),
            Json::Word(word) => f.write_str(word),
            Json::Text(text) => write_string(text, f),
            Json::List(items) => {
                f.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_char(']')
            }
            Json::Object(members) => {
                f.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    f.write_str(comma(index))?;
                    write_string(key, f)?;
                    write!(f, ":{value}")?;
                }
                f.write_char('}')
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Json;

    #[test]
    fn what_python_writes_prints_again_with_the_same_values() {
        let text = r#" {"a": [1.50, -2e+3, NaN, -Infinity, true, null], "\u00e9\ud83d\ude00": "\"\\\/\n", "": {}} "#;
        let printed = r#"{"a":[1.50,-2e+3,NaN,-Infinity,true,null],"é😀":"\"\\/\u000a","":{}}"#;
        assert_eq!(Json::parse(text.as_bytes()).unwrap().to_string(), printed);
    }

    #[test]
    fn other_text_is_not_json() {
        let deep = "[".repeat(100_000);
        for text in [
            "",
            "[1,]",
            "[1 2]",
            "{1:2}",
            "\"a",
            r#""\ud83d""#,
            r#""\é""#,
            "nil",
            "1 1",
            &deep,
        ] {
            assert_eq!(Json::parse(text.as_bytes()), None, "{text}");
        }
    }
}
