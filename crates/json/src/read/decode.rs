//! Parses lines straight into the columns of a schema.

use lath::{Batch, Column, ColumnBuilder, Data, Error, Field, Layout, Result, Schema, Type, Value};

use super::ReadOptions;
use super::keys::Keys;
use super::kinds::Kinds;
use super::pass::Lines;
use super::scalar::{self, Casts};
use crate::cursor::{Cursor, MAX_DEPTH};
use crate::number::{Fraction, Number};
use crate::text::compact;

/// A batch ends early once its slots take this many times its share of text. Absent keys take slots but no text.
const SLOTS_PER_BATCH: usize = 16;

/// Makes a batch of the lines, or of as many as the bound on memory allows.
pub fn decode(
    lines: &mut Lines,
    schema: &Schema,
    options: &ReadOptions,
    casts: Casts,
) -> Result<Batch> {
    let ty = Type::Struct(schema.clone());
    let own_casts = |field: &Field| {
        if options.override_of(&field.name).is_some() {
            Casts::Checked
        } else {
            casts
        }
    };
    let mut root = Object::new(
        schema,
        schema
            .fields()
            .iter()
            .map(|field| Node::new(&field.ty, own_casts(field))),
    );
    let (mut rows, row_slots) = (ColumnBuilder::new(&ty), slot_bytes(&ty));
    let mut state = State {
        options,
        slots: 0,
        max_slots: 0,
        line_limit: 0,
        scratch: Vec::new(),
    };
    let limits = lines.limits;
    let batch_slots = options
        .batch_bytes
        .saturating_mul(SLOTS_PER_BATCH)
        .min(limits.slots(options.batch_bytes));
    lines.each(|cursor, _| {
        let before = rows.len();
        state.slots += row_slots;
        state.line_limit = limits.slots(cursor.len());
        state.max_slots = state.slots.saturating_add(state.line_limit);
        if let Err(error) = root
            .push(cursor, &mut rows, 0, &mut state)
            .and_then(|()| cursor.finish())
        {
            rows.truncate(before);
            // That the line is not even JSON says more than that one of its values does not fit.
            return Err(cursor.check().err().unwrap_or(error));
        }
        Ok(state.slots < batch_slots)
    });
    let len = rows.len();
    let (_, Data::Struct(mut columns)) = rows.finish().into_parts() else {
        unreachable!("the builder is of structs")
    };
    share_nulls(&mut columns);
    Batch::from_columns(schema.clone(), len, columns)
}

/// Lets the columns of one type that are all null share their memory. Most columns of a sparse file are, and whoever
/// collects batches, as a writer does for a page, would hold the slots of each.
fn share_nulls(columns: &mut [Column]) {
    const MOST_TYPES: usize = 16;
    let mut shared: Vec<Column> = Vec::new();
    for column in columns
        .iter_mut()
        .filter(|column| column.null_count() == column.len())
    {
        match shared.iter().find(|nulls| nulls.ty() == column.ty()) {
            Some(nulls) => *column = nulls.clone(),
            None if shared.len() < MOST_TYPES => shared.push(column.clone()),
            None => {}
        }
    }
}

/// The memory that a value takes even if it is null.
fn slot_bytes(ty: &Type) -> usize {
    match ty.layout() {
        Layout::Null | Layout::Bits => 1,
        Layout::Fixed(width) => width,
        Layout::Views | Layout::List => 16,
        Layout::Struct => ty
            .children()
            .iter()
            .map(|field| slot_bytes(&field.ty))
            .sum(),
    }
}

struct State<'a> {
    options: &'a ReadOptions,
    slots: usize,
    max_slots: usize,
    /// What the current line may add to the slots.
    line_limit: usize,
    scratch: Vec<u8>,
}

/// How the values at one place get into their column.
enum Node {
    Bool(Casts),
    Int64(Casts),
    Float64(Casts),
    Text(Casts),
    Scalar(Casts),
    Json,
    /// Its items, and the slot bytes of one.
    List(Box<Node>, usize),
    /// Its entries, and the slot bytes of one.
    Map(Box<Object>, usize),
    Struct(Box<Object>),
}

impl Node {
    fn new(ty: &Type, casts: Casts) -> Node {
        let object = |fields: &Schema| {
            Box::new(Object::new(
                fields,
                fields
                    .fields()
                    .iter()
                    .map(|field| Node::new(&field.ty, casts)),
            ))
        };
        match ty {
            Type::Bool => Node::Bool(casts),
            Type::Int64 => Node::Int64(casts),
            Type::Float64 => Node::Float64(casts),
            Type::String => Node::Text(casts),
            Type::Json => Node::Json,
            Type::List(item) => {
                Node::List(Box::new(Node::new(&item.ty, casts)), slot_bytes(&item.ty))
            }
            Type::Map(entry) => Node::Map(object(entry), slot_bytes(&Type::Struct(entry.clone()))),
            _ => ty
                .fields()
                .map_or(Node::Scalar(casts), |fields| Node::Struct(object(fields))),
        }
    }

    /// Appends the value at the cursor, which lies inside `depth` arrays and objects.
    #[inline(always)]
    fn push(
        &mut self,
        cursor: &mut Cursor<'_>,
        out: &mut ColumnBuilder,
        depth: usize,
        state: &mut State<'_>,
    ) -> Result<()> {
        let (first, start) = (cursor.peek(), cursor.at);
        match (&*self, first) {
            (_, b'n') => return cursor.null().map(|()| out.push_null()),
            (Node::Text(_), b'"') => return cursor.string(|text| out.push_str(text))?,
            (Node::Bool(_), b't' | b'f') => return out.push_bool(cursor.bool()?),
            (Node::Int64(_), b'-' | b'0'..=b'9') => {
                if let Number::Int(value) = cursor.number()? {
                    return out.push(value);
                }
            }
            (Node::Float64(_), b'-' | b'0'..=b'9') => match cursor.number()? {
                Number::Float(fraction) => {
                    if let Some(value) = fraction
                        .and_then(Fraction::value)
                        .or_else(|| cursor.since(start).parse().ok())
                    {
                        return out.push(value);
                    }
                }
                Number::Int(value) if value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
                    return out.push(value as f64);
                }
                Number::Text(text) if Kinds::of_number(&Number::Text(text)) == Kinds::FLOAT => {
                    return out.push_value(Value::Str(text));
                }
                _ => {}
            },
            _ => {}
        }
        cursor.at = start;
        self.push_other(cursor, out, depth, state)
            .map_err(|error| error.at_byte(start as u64))
    }

    fn push_other(
        &mut self,
        cursor: &mut Cursor<'_>,
        out: &mut ColumnBuilder,
        depth: usize,
        state: &mut State<'_>,
    ) -> Result<()> {
        let (first, start) = (cursor.peek(), cursor.at);
        match (self, first) {
            (Node::Json, _) => {
                cursor.skip(depth)?;
                state.scratch.clear();
                compact(cursor.since(start).as_bytes(), &mut state.scratch);
                out.push_bytes(&state.scratch)
            }
            (_, b'[' | b'{') if depth >= MAX_DEPTH => cursor.skip(depth),
            (Node::Struct(object), b'{') => object.push(cursor, out, depth, state),
            (Node::List(item, slots), b'[') => {
                let (items, mut first) = (&mut out.children()[0], true);
                while cursor.item(std::mem::take(&mut first))? {
                    state.spend(*slots)?;
                    item.push(cursor, items, depth + 1, state)?;
                }
                out.end_row()
            }
            (Node::Map(entry, slots), b'[' | b'{') => {
                entry.push_entries(cursor, &mut out.children()[0], *slots, depth, state)?;
                out.end_row()
            }
            (
                Node::Bool(casts)
                | Node::Int64(casts)
                | Node::Float64(casts)
                | Node::Text(casts)
                | Node::Scalar(casts),
                _,
            ) => scalar::push(cursor, out, *casts, &mut state.scratch),
            _ => Err(scalar::misfit(cursor, out.ty())),
        }
    }
}

impl State<'_> {
    #[inline(always)]
    fn spend(&mut self, slots: usize) -> Result<()> {
        self.slots += slots;
        if self.slots > self.max_slots {
            return Err(error!(
                Limit,
                "the values and absent keys of this line would fill more than the limit of {} (Limits::decoded_bytes); \
                 read the field as JSON text",
                self.line_limit
            ));
        }
        Ok(())
    }
}

/// The fields of a struct, and which key means which.
struct Object {
    schema: Schema,
    nodes: Vec<Node>,
    /// The position of each key's field, or `None` for one to pass over.
    keys: Keys<Option<usize>>,
}

impl Object {
    fn new(schema: &Schema, nodes: impl Iterator<Item = Node>) -> Object {
        Object {
            schema: schema.clone(),
            nodes: nodes.collect(),
            keys: Keys::default(),
        }
    }

    fn push(
        &mut self,
        cursor: &mut Cursor<'_>,
        out: &mut ColumnBuilder,
        depth: usize,
        state: &mut State<'_>,
    ) -> Result<()> {
        let Object {
            schema,
            nodes,
            keys,
        } = self;
        let (row, mut step, options) = (out.len(), 0, state.options);
        let find = |name: &str, _: &Cursor<'_>| match schema.position(name) {
            None if !options.ignore_unknown_keys && (depth > 0 || options.selects(name)) => {
                Err(error!(Schema, "the key is not in the schema").in_column(name))
            }
            position => Ok(position),
        };
        let columns = out.children();
        while let Some(&mut position) = keys.next(cursor, &mut step, find)? {
            let Some(position) = position else {
                cursor.skip(depth + 1)?;
                continue;
            };
            let column = &mut columns[position];
            if column.len() > row {
                // Of a repeated key, the last value counts.
                column.truncate(row);
            }
            let pushed = nodes[position].push(cursor, column, depth + 1, state);
            pushed.map_err(|error| inside(&schema.fields()[position], error))?;
        }
        out.end_row()
    }

    /// Appends the entries of a map, from an object or from an array of objects with a `key` and a `value`.
    fn push_entries(
        &mut self,
        cursor: &mut Cursor<'_>,
        entries: &mut ColumnBuilder,
        slots: usize,
        depth: usize,
        state: &mut State<'_>,
    ) -> Result<()> {
        let (is_array, mut first) = (cursor.peek() == b'[', true);
        while is_array && cursor.item(std::mem::take(&mut first))? {
            state.spend(slots)?;
            if cursor.peek() != b'{' {
                return Err(scalar::misfit(cursor, entries.ty()));
            }
            self.push(cursor, entries, depth + 1, state)?;
        }
        while !is_array
            && let ([key, value], [_, node]) = (entries.children(), &mut self.nodes[..])
            && let Some(pushed) = cursor.key(std::mem::take(&mut first), |name| {
                scalar::push_text(name, key, &mut state.scratch)
            })?
        {
            pushed.and_then(|()| state.spend(slots))?;
            node.push(cursor, value, depth + 1, state)?;
            entries.end_row()?;
        }
        Ok(())
    }
}

/// Puts the field's name in front of the error's path.
#[cold]
fn inside(field: &Field, mut error: Error) -> Error {
    let path = &mut error.place_mut().column;
    *path = Some(path.take().map_or_else(
        || field.name.clone(),
        |rest| format!("{}.{rest}", field.name),
    ));
    error
}
