//! Walks lines to find which kinds of value lie where, building no values.

use lath::Result;

use super::ReadOptions;
use super::inference::Inference;
use super::keys::Keys;
use super::kinds::Kinds;
use super::pass::Lines;
use super::shape::{MAX_KEYS, MAX_NESTING, Shape, Spot};
use crate::cursor::Cursor;

/// What the lines of one chunk hold.
pub fn observe(lines: &mut Lines, options: &ReadOptions, rank: u64) -> Inference {
    let (mut keys, mut rows) = (Keys::default(), 0);
    lines.each(|cursor, offset| {
        let (mut line, mut step) = (
            Line {
                start: Spot { rank, byte: offset },
                checked: false,
            },
            0,
        );
        while let Some(member) = keys.next(cursor, &mut step, |name, cursor| {
            let mut member = Member::new(name, line.news(cursor)?);
            member.ignored = !options.selects(name) || options.override_of(name).is_some();
            Ok(member)
        })? {
            if member.ignored {
                cursor.skip(1)
            } else {
                member.node.value(cursor, 1, &mut line)
            }?;
        }
        cursor.finish()?;
        rows += 1;
        Ok(true)
    });
    let (selected, others) = keys
        .into_entries()
        .into_iter()
        .partition(|member: &Member| options.selects(&member.name));
    let root = Shape {
        fields: fields(selected),
        ..Shape::default()
    };
    Inference::new(
        rows,
        root,
        Vec::into_iter(others).map(|member| member.name).collect(),
    )
}

struct Line {
    /// Where the cursor's text starts.
    start: Spot,
    checked: bool,
}

impl Line {
    /// Where the cursor is. Call it before recording anything, since a bad line must leave no trace.
    fn news(&mut self, cursor: &Cursor<'_>) -> Result<Spot> {
        if !self.checked {
            cursor.check()?;
            self.checked = true;
        }
        Ok(Spot {
            byte: self.start.byte + cursor.at as u64,
            ..self.start
        })
    }
}

/// A [`Shape`] in the form that is quick to check a value against.
#[derive(Default)]
struct Node {
    kinds: Kinds,
    first: Option<(Spot, Kinds)>,
    item: Option<Box<Node>>,
    keys: Keys<Member>,
}

struct Member {
    name: String,
    seen: Spot,
    ignored: bool,
    node: Node,
}

impl Member {
    fn new(name: &str, seen: Spot) -> Member {
        Member {
            name: name.to_owned(),
            seen,
            ignored: false,
            node: Node::default(),
        }
    }
}

fn fields(members: Vec<Member>) -> std::collections::BTreeMap<String, (Spot, Shape)> {
    members
        .into_iter()
        .map(|member| (member.name, (member.seen, member.node.into_shape())))
        .collect()
}

impl Node {
    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor<'_>, depth: usize, line: &mut Line) -> Result<()> {
        let kinds = match cursor.peek() {
            // Once there is a plain string, no other changes the type.
            b'"' if self.kinds.has_any(Kinds::STRING) => return cursor.skip_string(),
            b'"' => cursor.string(Kinds::of_string)?,
            b'n' => return cursor.null(),
            b't' | b'f' => cursor.bool().map(|_| Kinds::BOOL)?,
            b'[' | b'{' => return self.nested(cursor, depth, line),
            _ => Kinds::of_number(&cursor.number()?),
        };
        self.note(kinds, cursor, line)
    }

    #[inline(always)]
    fn note(&mut self, kinds: Kinds, cursor: &Cursor<'_>, line: &mut Line) -> Result<()> {
        if !self.kinds.has_all(kinds) {
            self.first.get_or_insert((line.news(cursor)?, kinds));
            self.kinds = self.kinds | kinds;
        }
        Ok(())
    }

    fn nested(&mut self, cursor: &mut Cursor<'_>, depth: usize, line: &mut Line) -> Result<()> {
        let kind = if cursor.peek() == b'[' {
            Kinds::ARRAY
        } else {
            Kinds::OBJECT
        };
        self.note(
            kind | if depth > MAX_NESTING {
                Kinds::DEEP
            } else {
                Kinds::NONE
            },
            cursor,
            line,
        )?;
        if depth > MAX_NESTING || (kind == Kinds::OBJECT && self.keys.len() > MAX_KEYS) {
            return cursor.skip(depth);
        }
        if kind == Kinds::ARRAY {
            let (item, mut first) = (self.item.get_or_insert_default(), true);
            while cursor.item(std::mem::take(&mut first))? {
                item.value(cursor, depth + 1, line)?;
            }
            return Ok(());
        }
        let (start, mut step) = (cursor.at, 0);
        while let Some(member) = self.keys.next(cursor, &mut step, |name, at| {
            Ok(Member::new(name, line.news(at)?))
        })? {
            member.node.value(cursor, depth + 1, line)?;
            if self.keys.len() > MAX_KEYS {
                cursor.at = start;
                return cursor.skip(depth);
            }
        }
        Ok(())
    }

    fn into_shape(self) -> Shape {
        let Node {
            kinds,
            first,
            item,
            keys,
        } = self;
        let item = item.map(|item| Box::new(item.into_shape()));
        let mut shape = Shape {
            kinds,
            first,
            item,
            fields: fields(keys.into_entries()),
        };
        shape.forget_crowd();
        shape
    }
}
