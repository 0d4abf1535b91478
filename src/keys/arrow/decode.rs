//! Lays an Arrow schema over a file's columns, one column at a time.
//!
//! The walk follows the file's own schema, so its depth and its number of steps are bounded already.

use super::{CONTINUATION, INTEGERS, field, tag};
use crate::keys::base64::Decoded;
use crate::keys::flatbuffer::{Table, Tables};
use crate::schema::{
    ArrowType, DictionaryType, DurationUnit, Field, KeyValue, Layout, Meaning, Type,
};

/// What an entry of metadata costs beside its bytes.
const ENTRY_COST: usize = 128;

pub(in crate::keys) struct ArrowSchema<'a> {
    schema: Table<'a>,
    fields: Tables<'a>,
    /// The bytes that may still be copied out. Many fields can point to one long string.
    budget: usize,
    /// Whether a dictionary of anything but text or binary counts as one.
    pub has_any_dictionary: bool,
    scratch: Vec<u8>,
}

impl<'a> ArrowSchema<'a> {
    /// `None` if `text` is not a schema.
    pub fn new(text: &'a [u8]) -> Option<ArrowSchema<'a>> {
        let bytes = Decoded::new(text);
        let start = if bytes.array(0)? == CONTINUATION {
            8
        } else {
            4
        };
        let message = Table::behind(bytes, start)?;
        let is_schema = message.number::<1>(1, 0)? == 1;
        let schema = message.table(2)?.filter(|_| is_schema)?;
        Some(ArrowSchema {
            schema,
            fields: schema.tables(1)?,
            budget: bytes.len().saturating_mul(8).saturating_add(64 << 20),
            has_any_dictionary: true,
            scratch: Vec::new(),
        })
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.fields.len
    }

    /// The metadata of the whole schema.
    pub fn entries(&mut self) -> Option<Vec<KeyValue>> {
        self.key_values(self.schema.tables(2)?)
    }

    /// The column `stored`, which is at `position`, with its meaning. The inner `None` says that it
    /// has none, and the outer that its entry is damaged or describes another column.
    pub fn column(&mut self, position: usize, stored: &Field) -> Option<Option<Field>> {
        self.named(self.fields.get(position)?, stored)
    }

    fn named(&mut self, table: Table<'a>, stored: &Field) -> Option<Option<Field>> {
        table.string(field::NAME, &mut self.budget, &mut self.scratch)?;
        (self.scratch == stored.name.as_bytes()).then_some(())?;
        self.field(table, stored)
    }

    fn field(&mut self, table: Table<'a>, stored: &Field) -> Option<Option<Field>> {
        let kind = table.number::<1>(field::TYPE_TAG, 0)?;
        if kind == tag::RUN_ENDS {
            let values = table.tables(field::CHILDREN)?.get(1)?;
            let is_nested = values.number::<1>(field::TYPE_TAG, 0)? == tag::RUN_ENDS;
            return self.field(Some(values).filter(|_| !is_nested)?, stored);
        }
        let mut meaning = self.meaning_of_type(kind, table, &stored.ty)?;
        if let Some(encoding) = table.table(field::DICTIONARY)?
            && (self.has_any_dictionary || stored.ty.layout() == Layout::Views)
        {
            meaning = meaning.with_dictionary(Some(dictionary(encoding)?));
        }
        let metadata = self.key_values(table.tables(field::METADATA)?)?;
        let ty = match stored.ty.children() {
            [] => None,
            _ => self.children(table, &stored.ty)?,
        };
        if meaning.is_empty() && metadata.is_empty() && ty.is_none() {
            return Some(None);
        }
        let field = stored.relabelled(ty.as_ref().unwrap_or(&stored.ty));
        Some(Some(field.with_arrow_metadata(meaning, metadata)))
    }

    /// The type with the meanings of its children, if they have any.
    fn children(&mut self, table: Table<'a>, ty: &Type) -> Option<Option<Type>> {
        let (mut tables, stored) = (table.tables(field::CHILDREN)?, ty.children());
        if let Type::Map(_) = ty {
            tables = tables.get(0)?.tables(field::CHILDREN)?;
        }
        (tables.len == stored.len()).then_some(())?;
        let mut changed: Option<Vec<Field>> = None;
        for (position, child) in stored.iter().enumerate() {
            // Each library has its own names for the parts of a list or map.
            let described = match ty.layout() {
                Layout::List => self.field(tables.get(position)?, child)?,
                _ => self.named(tables.get(position)?, child)?,
            };
            if let Some(described) = described {
                changed.get_or_insert_with(|| stored.to_vec())[position] = described;
            }
        }
        Some(changed.map(|children| ty.with_children(children)))
    }

    /// What the Arrow type of this `kind` adds to `ty`, or `None` if no writer stores it so.
    fn meaning_of_type(&mut self, kind: u32, field: Table<'a>, ty: &Type) -> Option<Meaning> {
        let parameters = || field.table(field::TYPE)?;
        let unit = |default| parameters()?.number::<2>(0, default);
        let is_integer = || INTEGERS.iter().any(|(integer, ..)| integer == ty);
        let (is_bytes, is_list) = (ty.layout() == Layout::Views, matches!(ty, Type::List(_)));
        let arrow_type = match (kind, ty) {
            (tag::INT, _) if is_integer() => None,
            (tag::FLOAT, Type::Float16 | Type::Float32 | Type::Float64 | Type::FixedBinary(2)) => {
                None
            }
            (tag::NULL, Type::Null | Type::Int32) | (tag::BOOL, Type::Bool) => None,
            (tag::BINARY | tag::UTF8, _) if is_bytes => None,
            (tag::FIXED_BINARY, Type::FixedBinary(_) | Type::Uuid | Type::Interval) => None,
            (tag::DATE, Type::Date) | (tag::TIME, Type::Time { .. }) => None,
            (tag::TIMESTAMP, Type::Int96) | (tag::LIST, Type::List(_)) => None,
            (tag::STRUCT, _) if ty.layout() == Layout::Struct => None,
            (tag::LARGE_BINARY | tag::LARGE_UTF8, _) if is_bytes => Some(ArrowType::Large),
            (tag::BINARY_VIEW | tag::UTF8_VIEW, _) if is_bytes => Some(ArrowType::View),
            (tag::LARGE_LIST, _) if is_list => Some(ArrowType::Large),
            (tag::LIST_VIEW, _) if is_list => Some(ArrowType::View),
            (tag::LARGE_LIST_VIEW, _) if is_list => Some(ArrowType::LargeView),
            (tag::FIXED_LIST, _) if is_list => {
                let size = i32::try_from(parameters()?.number::<4>(0, 0)?).ok()?;
                Some(ArrowType::FixedList(size as usize))
            }
            (tag::MAP, Type::Map(_)) => parameters()?.flag(0)?.then_some(ArrowType::SortedMap),
            (tag::DECIMAL, Type::Decimal { .. }) => match parameters()?.number::<4>(2, 128)? {
                128 => None,
                bits => Some(ArrowType::Decimal(bits.try_into().ok()?)),
            },
            (tag::DURATION, Type::Int64) => Some(ArrowType::Duration(
                *DurationUnit::ALL.get(unit(1)? as usize)?,
            )),
            (tag::DATE, Type::Int64) if unit(1)? == 1 => Some(ArrowType::DateMillis),
            (tag::TIME, Type::Int32) if unit(1)? == 0 => Some(ArrowType::TimeSeconds),
            (tag::INTERVAL, Type::Interval) => (unit(0)? == 0).then_some(ArrowType::Months),
            (tag::INT, Type::FixedBinary(16)) if parameters()?.number::<4>(0, 0)? == 128 => {
                Some(if parameters()?.flag(1)? {
                    ArrowType::Int128
                } else {
                    ArrowType::UInt128
                })
            }
            (tag::TIMESTAMP, Type::Timestamp { .. }) => return self.zone(parameters()?),
            (tag::TIMESTAMP, Type::Int64) if unit(0)? == 0 => {
                let zoned = self.zone(parameters()?)?;
                return Some(zoned.with_arrow_type(Some(ArrowType::TimestampSeconds)));
            }
            _ => return None,
        };
        Some(match arrow_type {
            Some(_) => Meaning::new().with_arrow_type(arrow_type),
            None => Meaning::new(),
        })
    }

    fn zone(&mut self, timestamp: Table<'a>) -> Option<Meaning> {
        timestamp.string(1, &mut self.budget, &mut self.scratch)?;
        let zone = str::from_utf8(&self.scratch).ok()?;
        // The C interface could not carry a NUL.
        (!zone.contains('\0'))
            .then(|| Meaning::new().with_zone(Some(zone).filter(|zone| !zone.is_empty())))
    }

    fn key_values(&mut self, tables: Tables<'a>) -> Option<Vec<KeyValue>> {
        self.budget = self
            .budget
            .checked_sub(tables.len.checked_mul(ENTRY_COST)?)?;
        let entry = |index| {
            let (table, mut key, mut value) = (tables.get(index)?, Vec::new(), Vec::new());
            table.string(0, &mut self.budget, &mut key)?;
            table.string(1, &mut self.budget, &mut value)?;
            let (key, value) = (key.into(), Some(value.into()));
            Some(KeyValue { key, value })
        };
        (0..tables.len).map(entry).collect()
    }
}

/// Reads a `DictionaryEncoding`.
fn dictionary(encoding: Table<'_>) -> Option<DictionaryType> {
    let mut kind = DictionaryType::new(encoding.flag(2)?);
    if let Some(index) = encoding.table(1)? {
        let wanted = (index.number::<4>(0, 0)?, index.flag(1)?);
        let is_wanted = |(_, bits, signed): &(Type, u32, bool)| (*bits, *signed) == wanted;
        kind.index = INTEGERS.into_iter().find(is_wanted)?.0;
    }
    Some(kind)
}
