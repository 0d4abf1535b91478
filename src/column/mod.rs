//! Typed values in memory, laid out as Arrow lays them out.

mod batch;
mod builder;
pub(crate) mod cast;
mod categories;
mod collect;
mod convert;
mod dictionary;
mod numbers;
mod select;
mod typed;
pub(crate) mod views;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use batch::Batch;
pub(crate) use batch::count_rows;
pub use builder::ColumnBuilder;
use bytes::Bytes;
pub(crate) use cast::Brief;
pub use categories::CategoryOrder;
pub use collect::IntoColumn;
pub(crate) use convert::Categories;
use dictionary::Coded;
pub(crate) use dictionary::DictionaryBuilder;
pub use typed::{FromColumn, Typed};
pub use views::Views;

use crate::buffer::{self, Block};
use crate::limits::total;
use crate::{Bitmap, Buffer, Field, Layout, Native, Result, Type, Value, bits};

/// The values of one column, one slot a row. Clones share the memory.
///
/// A null slot holds zero, the empty string or the empty list, and every field of a null struct is null.
///
/// ```
/// use lath::{Column, Value};
///
/// let names = Column::from(vec![Some("Ada"), None]);
/// assert_eq!(names.value(0), Value::Str("Ada"));
/// assert_eq!(names.to_vec::<Option<&str>>()?, [Some("Ada"), None]);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone)]
pub struct Column {
    ty: Type,
    len: usize,
    validity: Option<Bitmap>,
    storage: Storage,
    /// Whether the column was made from `Option`s, which makes its field nullable even if it holds no null.
    optional: bool,
}

#[derive(Clone)]
enum Storage {
    Plain(Data),
    Coded(Arc<Coded>),
}

/// The buffers of a [`Column`]. [`Type::layout`] says which variant a type uses.
#[derive(Clone, Debug)]
pub enum Data {
    /// No memory: every value is null.
    Null,
    /// Booleans.
    Bits(Bitmap),
    /// Little-endian values of one width, aligned for their type.
    Fixed(Bytes),
    /// Text or bytes of any length.
    Views(Views),
    /// Lists or maps: row `i` holds `items[offsets[i]..offsets[i + 1]]`.
    List {
        /// One more than there are rows, rising from 0 to the number of items.
        offsets: Buffer<i64>,
        /// The elements, or a map's entries as a struct.
        items: Box<Column>,
    },
    /// One column a field, each as long as the struct.
    Struct(Vec<Column>),
}

impl Column {
    /// A column over existing buffers, which are checked: lengths, offsets, children's types and nulls, and UTF-8.
    ///
    /// They are shared, unless they are misaligned or hold something under a null. `validity` has a set bit for each
    /// row that is not null.
    #[inline]
    pub fn new(ty: Type, len: usize, validity: Option<Bitmap>, mut data: Data) -> Result<Column> {
        let fits = match (ty.layout(), &mut data) {
            (Layout::Null, Data::Null) => true,
            (Layout::Bits, Data::Bits(bits)) => bits.len() == len,
            (Layout::Fixed(width), Data::Fixed(bytes)) => {
                *bytes = buffer::aligned(bytes.clone(), alignment(&ty));
                width > 0 && len.checked_mul(width) == Some(bytes.len())
            }
            (Layout::Views, Data::Views(views)) => views.len() == len,
            (Layout::List, Data::List { offsets, items }) => {
                let spans =
                    offsets.first() == Some(&0) && offsets.last() == Some(&(items.len as i64));
                spans
                    && offsets.len() - 1 == len
                    && offsets.is_sorted()
                    && ty.item().as_ref() == Some(&items.ty)
            }
            (Layout::Struct, Data::Struct(columns)) => {
                let same =
                    |(column, field): (&Column, &Field)| column.len == len && column.ty == field.ty;
                columns.len() == ty.children().len() && columns.iter().zip(ty.children()).all(same)
            }
            _ => false,
        };
        ensure!(
            fits && validity.iter().all(|bits| bits.len() == len),
            Usage,
            "the buffers are not {len} rows of {ty}"
        );
        let mut column = Column::trusted(ty, len, None, data);
        if let Some(validity) = validity {
            column = column.with_nulls(&validity);
        }
        column.check_text()?;
        column.check_children()?;
        Ok(column)
    }

    /// A column whose maker has upheld what [`Column::new`] checks. Unchecked `&str`s rest on this.
    pub(crate) fn trusted(ty: Type, len: usize, validity: Option<Bitmap>, data: Data) -> Column {
        let validity = if matches!(data, Data::Null) {
            Some(Bitmap::filled(false, len))
        } else {
            validity
        };
        Column {
            ty,
            len,
            validity: validity.filter(|bits| bits.count_ones() < len),
            storage: Storage::Plain(data),
            optional: false,
        }
    }

    /// A column of `len` nulls.
    pub fn nulls(ty: &Type, len: usize) -> Column {
        let mut builder = ColumnBuilder::new(ty);
        builder.push_nulls(len);
        builder.finish()
    }

    fn check_text(&self) -> Result<()> {
        match self.data() {
            Data::Views(views) if self.ty.is_text() => views.check_utf8(),
            _ => Ok(()),
        }
    }

    /// Checks that no required child is null, except under a null struct.
    fn check_children(&self) -> Result<()> {
        let (children, excused) = match self.data() {
            Data::List { items, .. } if matches!(self.ty, Type::Map(_)) => {
                ensure!(items.validity.is_none(), Value, "an entry of a map is null");
                return Ok(());
            }
            Data::List { items, .. } => (std::slice::from_ref(&**items), 0),
            Data::Struct(columns) => (&columns[..], self.null_count()),
            _ => return Ok(()),
        };
        for (child, field) in children.iter().zip(self.ty.children()) {
            ensure!(
                field.nullable || child.null_count() == excused,
                Value,
                "the required {:?} is null",
                field.name
            );
        }
        Ok(())
    }

    /// Makes null, and empties, each row whose bit in `valid` is clear.
    fn with_nulls(self, valid: &Bitmap) -> Column {
        let validity = self
            .validity
            .as_ref()
            .map_or_else(|| valid.clone(), |own| own.and(valid));
        if validity.count_ones() == self.len - self.null_count() {
            return self;
        }
        if let Some(column) = self.map_codes(|codes| codes.with_nulls(valid)) {
            return column;
        }
        let (ty, len) = (self.ty.clone(), self.len);
        let clear = |bytes: &[u8], width: usize| {
            let (mut dense, mut out) = (Block::default(), Block::default());
            bits::select(bytes, width, validity.words(), dense.grow(bytes.len()));
            bits::spread(&dense, width, validity.words(), out.grow(bytes.len()));
            out.freeze()
        };
        let data = match self.into_parts().1 {
            Data::Null => Data::Null,
            Data::Bits(bits) => Data::Bits(bits.and(&validity)),
            Data::Fixed(bytes) => Data::Fixed(clear(&bytes, bytes.len() / len)),
            Data::Views(views) => Data::Views(views.with_views(clear(views.as_bytes(), 16))),
            Data::List { offsets, items } if select::drops_items(&offsets, &validity) => {
                select::lists(&offsets, &items, &validity, true)
            }
            lists @ Data::List { .. } => lists,
            Data::Struct(columns) => Data::Struct(
                columns
                    .into_iter()
                    .map(|child| child.with_nulls(valid))
                    .collect(),
            ),
        };
        Column::trusted(ty, len, Some(validity), data)
    }

    /// The type of the values.
    #[inline]
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A set bit for each row that is not null. Absent when nothing is null.
    #[inline]
    pub fn validity(&self) -> Option<&Bitmap> {
        self.validity.as_ref()
    }

    /// The number of null rows.
    pub fn null_count(&self) -> usize {
        self.validity
            .as_ref()
            .map_or(0, |bits| self.len - bits.count_ones())
    }

    /// Whether `row` is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.validity.as_ref().is_some_and(|bits| !bits.get(row))
    }

    /// The buffers, with one slot for each row. For a [dictionary column](Column::from_dictionary), the
    /// first call makes them.
    #[inline]
    pub fn data(&self) -> &Data {
        match &self.storage {
            Storage::Plain(data) => data,
            Storage::Coded(coded) => coded.data(self.validity.as_ref()),
        }
    }

    /// Takes the column apart into its validity and buffers.
    pub fn into_parts(self) -> (Option<Bitmap>, Data) {
        let data = match self.storage {
            Storage::Plain(data) => data,
            Storage::Coded(coded) => coded.data(self.validity.as_ref()).clone(),
        };
        (self.validity, data)
    }

    /// The stored numbers, whatever they mean: a timestamp's ticks, or a decimal's unscaled integers. `None` unless
    /// the values are numbers as wide as `T`. For a check of the type too, use [`typed`](Column::typed).
    #[inline]
    pub fn values<T: Native>(&self) -> Option<&[T]> {
        match self.data() {
            Data::Fixed(bytes)
                if alignment(&self.ty) == size_of::<T>()
                    && bytes.len() == self.len * size_of::<T>() =>
            {
                Some(buffer::cast(bytes))
            }
            _ => None,
        }
    }

    /// Every value, for a type that is known only at run time.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
        (0..self.len).map(|row| self.value(row))
    }

    /// The size of `rows`, however they lie in memory: each fixed width, a byte for a boolean, 4 bytes and the length
    /// for text or binary, and 8 bytes and the items for a list. Panics if `rows` is out of range.
    pub fn byte_size(&self, rows: Range<usize>) -> usize {
        assert!(rows.end <= self.len, "rows {rows:?} of {}", self.len);
        if let Some(coded) = self.coded() {
            return match self.ty.layout() {
                Layout::Fixed(width) => rows.len().saturating_mul(width),
                Layout::Views => total([4 * rows.len(), coded.payload(rows, self.validity())]),
                _ => rows.len(),
            };
        }
        match self.data() {
            Data::Null => 0,
            Data::Bits(_) => rows.len(),
            Data::Fixed(bytes) => rows.len() * (bytes.len() / self.len.max(1)),
            Data::Views(views) => total([4 * rows.len(), views.payload(rows)]),
            Data::List { offsets, items } => {
                total([8 * rows.len(), items.byte_size(span(offsets, rows))])
            }
            Data::Struct(columns) => {
                total(columns.iter().map(|column| column.byte_size(rows.clone())))
            }
        }
    }

    /// The bytes that the dictionary columns in it would add if they were expanded.
    pub(crate) fn expansion_size(&self) -> usize {
        match (&self.storage, self.ty.layout()) {
            (Storage::Coded(_), Layout::Fixed(width)) => self.len.saturating_mul(width),
            (Storage::Coded(_), Layout::Views) => 16 * self.len,
            (Storage::Plain(Data::List { items, .. }), _) => items.expansion_size(),
            (Storage::Plain(Data::Struct(fields)), _) => {
                total(fields.iter().map(Column::expansion_size))
            }
            _ => 0,
        }
    }

    /// The bytes of memory that the column keeps alive, counting shared buffers in full.
    pub fn memory_size(&self) -> usize {
        self.memory_with(&mut |buffer| buffer.len())
    }

    /// The same, where `weigh` says how much each buffer of text or binary counts. It also weighs
    /// the entries of a dictionary.
    pub(crate) fn memory_with(&self, weigh: &mut dyn FnMut(&Bytes) -> usize) -> usize {
        let data = match &self.storage {
            Storage::Coded(coded) => {
                let entries = match coded.entries.data() {
                    Data::Views(views) => {
                        let buffers = views.buffers().iter().chain([views.shared_bytes()]);
                        buffers.map(weigh).sum()
                    }
                    Data::Fixed(bytes) => weigh(bytes),
                    _ => 0,
                };
                let expanded = coded.expanded.get().map_or(0, |_| self.expansion_size());
                4 * self.len + entries + expanded
            }
            Storage::Plain(Data::Null) => 0,
            Storage::Plain(Data::Bits(bits)) => bits.as_bytes().len(),
            Storage::Plain(Data::Fixed(bytes)) => bytes.len(),
            Storage::Plain(Data::Views(views)) => {
                16 * views.len() + views.buffers().iter().map(weigh).sum::<usize>()
            }
            Storage::Plain(Data::List { offsets, items }) => {
                8 * offsets.len() + items.memory_with(weigh)
            }
            Storage::Plain(Data::Struct(columns)) => {
                columns.iter().map(|column| column.memory_with(weigh)).sum()
            }
        };
        data + self
            .validity
            .as_ref()
            .map_or(0, |bits| bits.as_bytes().len())
    }
}

/// The items that `rows` of a list hold.
#[inline]
pub(crate) fn span(offsets: &[i64], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start] as usize..offsets[rows.end] as usize
}

/// What the address of a type's fixed-width values is a multiple of.
#[inline]
pub(crate) fn alignment(ty: &Type) -> usize {
    match (ty, ty.layout()) {
        (Type::FixedBinary(_) | Type::Uuid, _) => 1,
        (_, Layout::Fixed(12)) => 4,
        (_, Layout::Fixed(width)) => width.min(16),
        _ => 16,
    }
}

/// Equal types and equal values. NaN equals NaN.
impl PartialEq for Column {
    #[inline]
    fn eq(&self, other: &Column) -> bool {
        let same_data = || match (self.data(), other.data()) {
            (Data::Bits(ours), Data::Bits(theirs)) => ours == theirs,
            (Data::Fixed(ours), Data::Fixed(theirs)) => ours == theirs,
            (Data::Views(ours), Data::Views(theirs)) => ours.iter().eq(theirs.iter()),
            (
                Data::List { offsets, items },
                Data::List {
                    offsets: their_offsets,
                    items: their_items,
                },
            ) => offsets[..] == their_offsets[..] && items == their_items,
            (Data::Struct(ours), Data::Struct(theirs)) => ours == theirs,
            _ => true,
        };
        self.ty == other.ty
            && self.len == other.len
            && self.validity == other.validity
            && same_data()
    }
}

impl fmt::Debug for Column {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.ty)?;
        f.debug_list().entries(self.iter()).finish()
    }
}
