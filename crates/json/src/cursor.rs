//! Steps through one JSON text.
//!
//! `jiter` does the parsing, and so decides what is well formed. The cursor keeps the position itself, so that the
//! commonest tokens, when they are well formed, are taken without it.

use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType, Peek};
use lath::{Error, Result};

use crate::number::{Number, short_number};
use crate::text::{plain_len, unescape};

/// The deepest nesting of arrays and objects that is parsed at all.
pub(crate) const MAX_DEPTH: usize = 256;

/// A position in one JSON text. An error's byte counts from the start of `text`.
pub(crate) struct Cursor<'a> {
    /// It may go on past `end`, after a newline. That stops every token, so vector loads need not mind `end`.
    text: &'a str,
    start: usize,
    end: usize,
    pub at: usize,
    /// Where escaped strings are decoded.
    tape: Vec<u8>,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor {
            text,
            start: 0,
            end: text.len(),
            at: 0,
            tape: Vec::new(),
        }
    }

    /// Moves to the line `text[start..end]`.
    #[inline]
    pub fn reset(&mut self, text: &'a str, start: usize, end: usize) {
        (self.text, self.start, self.end, self.at) = (text, start, end, start);
    }

    /// The length of the whole JSON text.
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    /// The bytes from the position on.
    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The text from `start` to the position.
    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    /// Moves past white space, and returns the next byte, or a space at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        match self.text.as_bytes().get(self.at) {
            Some(&byte) if byte > b' ' => byte,
            _ => self.peek_past_space(),
        }
    }

    fn peek_past_space(&mut self) -> u8 {
        let rest = &self.text.as_bytes()[self.at..self.end];
        let spaces = rest
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))
            .count();
        self.at += spaces;
        rest.get(spaces).map_or(b' ', |&byte| byte)
    }

    #[inline(never)]
    fn parse<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> JiterResult<T>) -> Result<T> {
        let rest = &self.text.as_bytes()[self.at..self.end];
        let mut parser =
            Jiter::with_tape(rest, std::mem::take(&mut self.tape)).with_allow_inf_nan();
        let value = step(&mut parser).map_err(|error| self.malformed(&error))?;
        self.at += parser.current_index();
        self.tape = parser.into_tape();
        Ok(value)
    }

    #[cold]
    fn malformed(&self, error: &JiterError) -> Error {
        use JsonErrorType::*;
        let error_at = (self.at + error.index).min(self.end) as u64;
        let JiterErrorType::JsonError(cause) = &error.error_type else {
            return error!(Corrupt, "the JSON is malformed: {}", error.error_type)
                .at_byte(error_at);
        };
        match cause {
            EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue => error!(
                Corrupt,
                "the line ends inside its object: it is cut short, or the JSON is not written one object a line"
            ),
            TrailingCharacters if self.text.as_bytes()[..error_at as usize].ends_with(b"\r") => {
                error!(Corrupt, "the lines end in a carriage return alone; JSON Lines needs LF or CRLF")
            }
            TrailingCharacters => error!(Corrupt, "more follows the object; JSON Lines has one object a line"),
            LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape => {
                error!(Corrupt, "a \\u escape is half of a surrogate pair, which no text can hold")
            }
            _ => error!(Corrupt, "the JSON is malformed: {cause}"),
        }
        .at_byte(error_at)
    }

    /// Takes the `null` that [`peek`](Cursor::peek) saw the start of.
    #[inline(always)]
    pub fn null(&mut self) -> Result<()> {
        if self.rest().starts_with(b"null") {
            self.at += 4;
            return Ok(());
        }
        self.parse(Jiter::known_null)
    }

    #[inline]
    pub fn bool(&mut self) -> Result<bool> {
        let (is_true, is_false) = (
            self.rest().starts_with(b"true"),
            self.rest().starts_with(b"false"),
        );
        if is_true | is_false {
            self.at += 4 + usize::from(is_false);
            return Ok(is_true);
        }
        self.parse(Jiter::next_bool)
    }

    /// Takes the number that [`peek`](Cursor::peek) saw the start of. Anything else is an error.
    #[inline(always)]
    pub fn number(&mut self) -> Result<Number<'a>> {
        match self.rest().first_chunk().and_then(short_number) {
            Some((number, len)) => {
                self.at += len;
                Ok(number)
            }
            None => self.number_text().map(Number::Text),
        }
    }

    fn number_text(&mut self) -> Result<&'a str> {
        let start = self.at;
        if !Peek::new(self.peek()).is_num() {
            self.parse(Jiter::next_skip)?;
        }
        self.at = start;
        self.parse(|parser| parser.next_number_bytes().map(drop))?;
        Ok(self.since(start))
    }

    /// Takes the string that [`peek`](Cursor::peek) saw the start of, and gives its value to `take`.
    #[inline(always)]
    pub fn string<T>(&mut self, take: impl FnOnce(&str) -> T) -> Result<T> {
        let start = self.at + 1;
        let end = start + plain_len(&self.text.as_bytes()[start..]);
        if self.text.as_bytes().get(end) == Some(&b'"') {
            self.at = end + 1;
            return Ok(take(&self.text[start..end]));
        }
        match self.unescape() {
            Some(len) => Ok(take(
                simdutf8::basic::from_utf8(&self.tape[..len])
                    .expect("escapes give whole characters"),
            )),
            None => self.parse(|parser| parser.known_str().map(take)),
        }
    }

    /// Takes a well-formed string, unless it lies near the end of `text`, and returns its length on the tape.
    #[inline(never)]
    fn unescape(&mut self) -> Option<usize> {
        let (taken, len) = unescape(&self.text.as_bytes()[self.at + 1..], &mut self.tape)?;
        self.at += 1 + taken;
        Some(len)
    }

    /// Takes the `[` if `first`, and otherwise the comma or `]`. Returns whether an item follows.
    #[inline(always)]
    pub fn item(&mut self, first: bool) -> Result<bool> {
        let (separator, opens) = (self.peek(), if first { b'[' } else { b',' });
        if separator == opens || (separator == b']' && !first) {
            self.at += 1;
            if separator == opens && first && self.peek() == b']' {
                self.at += 1;
                return Ok(false);
            }
            return Ok(separator == opens);
        }
        self.parse(if first {
            Jiter::next_array
        } else {
            Jiter::array_step
        })
        .map(|next| next.is_some())
    }

    /// Takes the `{` if `first`, and otherwise the comma or `}`. If a key follows, takes it and its colon too.
    pub fn key<T>(&mut self, first: bool, take: impl FnOnce(&str) -> T) -> Result<Option<T>> {
        self.parse(|parser| {
            Ok(if first {
                parser.next_object()
            } else {
                parser.next_key()
            }?
            .map(take))
        })
    }

    /// Checks and passes over a value that lies inside `depth` arrays and objects.
    pub fn skip(&mut self, depth: usize) -> Result<()> {
        let first_byte = self.peek();
        let mut first = true;
        match first_byte {
            b'[' | b'{' if depth >= MAX_DEPTH => return Err(self.too_deep()),
            b'[' => {
                while self.item(std::mem::take(&mut first))? {
                    self.skip(depth + 1)?;
                }
            }
            b'{' => {
                while self.key(std::mem::take(&mut first), |_| ())?.is_some() {
                    self.skip(depth + 1)?;
                }
            }
            b'"' => self.skip_string()?,
            b't' | b'f' => _ = self.bool()?,
            b'n' => self.null()?,
            b'-' | b'0'..=b'9' => _ = self.number()?,
            _ => self.parse(Jiter::next_skip)?,
        }
        Ok(())
    }

    /// Passes over the string that [`peek`](Cursor::peek) saw the start of.
    #[inline(always)]
    pub fn skip_string(&mut self) -> Result<()> {
        let len = 1 + plain_len(&self.rest()[1..]);
        if self.rest().get(len) == Some(&b'"') {
            self.at += len + 1;
            return Ok(());
        }
        if self.unescape().is_some() {
            Ok(())
        } else {
            self.parse(|parser| parser.known_bytes().map(drop))
        }
    }

    #[cold]
    fn too_deep(&self) -> Error {
        error!(
            Limit,
            "arrays and objects are nested more than {MAX_DEPTH} deep"
        )
        .at_byte(self.at as u64)
    }

    /// Checks that nothing but white space is left.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.at == self.end {
            Ok(())
        } else {
            self.parse(Jiter::finish)
        }
    }

    /// Checks the whole JSON text, wherever the position is.
    pub fn check(&self) -> Result<()> {
        let mut whole = Cursor {
            at: self.start,
            tape: Vec::new(),
            ..*self
        };
        whole.skip(0).and_then(|()| whole.finish())
    }
}
