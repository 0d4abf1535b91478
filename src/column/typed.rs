//! Reads a column as Rust values, with one check of the type and none per row.

use super::views::{Text, resolve};
use super::{Column, Data, span};
use crate::value::fixed;
use crate::{
    Date, Decimal, Error, Int96, Interval, Native, Result, Time, Timestamp, Type, Uuid, Value,
};

/// A Rust type that a column's values can be read as.
///
/// | Column | Rust |
/// |---|---|
/// | bool, integers, floats | the same type; [`cast`](Column::cast) a `float16` to `f32` |
/// | string, enum, json | `&str`, `String`; these also read binary that is valid UTF-8 |
/// | any text, binary or UUID | `&[u8]`, `Vec<u8>` |
/// | decimal of up to 38 digits | [`Decimal`] |
/// | date, time, timestamp, int96, interval, uuid | [`Date`], [`Time`], [`Timestamp`], [`Int96`], [`Interval`], [`Uuid`] |
/// | list | `Vec<T>` |
/// | map; struct of two fields | `Vec<(K, V)>`; `(A, B)` |
/// | anything | [`Value`], `Option<T>` |
pub trait FromColumn<'a>: Sized {
    /// What [`get`](FromColumn::get) needs of a column.
    type Cells;

    /// Whether this type can stand for a null.
    const NULLABLE: bool = false;

    /// Checks the column's type.
    fn cells(column: &'a Column) -> Result<Self::Cells>;

    /// The value at `row`.
    fn get(cells: &Self::Cells, row: usize) -> Self;

    /// Lets `Vec<u8>` read binary as well as lists.
    #[doc(hidden)]
    const FROM_BYTES: Option<FromBytes<Self>> = None;
}

type FromBytes<T> = fn(&[u8]) -> Vec<T>;

/// A column whose type has been checked against `T`.
///
/// ```
/// let column = lath::Column::from(vec![Some(2.5), None, Some(4.0)]);
/// let fares = column.typed::<f64>()?;
/// assert_eq!(fares.values(), [2.5, 0.0, 4.0]);
/// assert_eq!(fares.iter().flatten().count(), 2);
/// # Ok::<(), lath::Error>(())
/// ```
pub struct Typed<'a, T: FromColumn<'a>> {
    column: &'a Column,
    cells: <Option<T> as FromColumn<'a>>::Cells,
}

impl<'a, T: FromColumn<'a>> Typed<'a, T> {
    /// The column itself.
    pub fn column(&self) -> &'a Column {
        self.column
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.column.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.column.is_empty()
    }

    /// The value at `row`, or `None` for a null. Panics if `row` is out of range.
    #[inline]
    pub fn get(&self, row: usize) -> Option<T> {
        Option::<T>::get(&self.cells, row)
    }

    /// Every value in order, with `None` for a null.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<T>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|row| self.get(row))
    }
}

impl<'a, T: Native + FromColumn<'a, Cells = Numbers<'a, T>>> Typed<'a, T> {
    /// Every value as a slice, with zero for a null.
    #[inline]
    pub fn values(&self) -> &'a [T] {
        self.cells.1.0
    }
}

impl<'a, T: FromColumn<'a>> std::fmt::Debug for Typed<'a, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.column.fmt(f)
    }
}

impl Column {
    /// Checks that the values can be read as `T`. The error says what the column holds.
    pub fn typed<'a, T: FromColumn<'a>>(&'a self) -> Result<Typed<'a, T>> {
        Ok(Typed {
            column: self,
            cells: Option::<T>::cells(self)?,
        })
    }

    /// Every value as a `T`. A null is an error, unless `T` is an `Option`.
    pub fn to_vec<'a, T: FromColumn<'a>>(&'a self) -> Result<Vec<T>> {
        let cells = cells_without_nulls::<T>(self, None)?;
        Ok((0..self.len).map(|row| T::get(&cells, row)).collect())
    }

    /// Appends every value to the `values` of earlier batches. An error counts rows from the first of those.
    pub(crate) fn append_to<'a, T: FromColumn<'a>>(
        &'a self,
        values: &mut Vec<T>,
        name: &str,
    ) -> Result<()> {
        let cells = cells_without_nulls::<T>(self, None).map_err(|mut error| {
            error
                .place_mut()
                .row
                .iter_mut()
                .for_each(|row| *row += values.len() as u64);
            error.in_column(name)
        })?;
        values.extend((0..self.len).map(|row| T::get(&cells, row)));
        Ok(())
    }
}

/// The cells of a column in which `T` must stand for each row, except where the `parent` struct is null.
fn cells_without_nulls<'a, T: FromColumn<'a>>(
    column: &'a Column,
    parent: Option<&Column>,
) -> Result<T::Cells> {
    let cells = T::cells(column)?;
    if T::NULLABLE || column.null_count() == parent.map_or(0, Column::null_count) {
        return Ok(cells);
    }
    let row = (0..column.len)
        .position(|row| column.is_null(row) && !parent.is_some_and(|parent| parent.is_null(row)));
    Err(error!(Value, "the value is null; read it as an Option").at_row(row.unwrap_or(0) as u64))
}

#[cold]
fn mismatch(column: &Column, wanted: &str) -> Error {
    error!(
        Schema,
        "its type is {}, which cannot be read as {wanted}", column.ty
    )
}

impl<'a, T: FromColumn<'a>> FromColumn<'a> for Option<T> {
    type Cells = (Option<&'a [u64]>, T::Cells);
    const NULLABLE: bool = true;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        Ok((
            column.validity().map(|bits| bits.words()),
            T::cells(column)?,
        ))
    }

    #[inline]
    fn get((validity, cells): &Self::Cells, row: usize) -> Self {
        validity
            .is_none_or(|words| bool::get(&words, row))
            .then(|| T::get(cells, row))
    }
}

impl<'a> FromColumn<'a> for bool {
    type Cells = &'a [u64];

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        if let Data::Bits(bits) = column.data() {
            Ok(bits.words())
        } else {
            Err(mismatch(column, "bool"))
        }
    }

    #[inline]
    fn get(words: &Self::Cells, row: usize) -> bool {
        words[row / 64] >> (row % 64) & 1 == 1
    }
}

pub struct Numbers<'a, T>(&'a [T]);

macro_rules! numbers {
    ($($rust:ident: $ty:ident $(, $extra:item)?;)+) => {$(
        impl<'a> FromColumn<'a> for $rust {
            type Cells = Numbers<'a, $rust>;
            $($extra)?

            fn cells(column: &'a Column) -> Result<Self::Cells> {
                let values = column.values().filter(|_| column.ty == Type::$ty);
                values.map(Numbers).ok_or_else(|| mismatch(column, stringify!($rust)))
            }

            #[inline]
            fn get(values: &Self::Cells, row: usize) -> $rust {
                values.0[row]
            }
        }
    )+};
}

numbers! {
    i8: Int8; i16: Int16; i32: Int32; i64: Int64; u16: UInt16; u32: UInt32; u64: UInt64; f32: Float32; f64: Float64;
    u8: UInt8, const FROM_BYTES: Option<FromBytes<u8>> = Some(<[u8]>::to_vec);;
}

macro_rules! values {
    ($($rust:ident: $ty:pat,)+) => {$(
        impl<'a> FromColumn<'a> for $rust {
            type Cells = &'a Column;

            fn cells(column: &'a Column) -> Result<Self::Cells> {
                if matches!(column.ty, $ty) { Ok(column) } else { Err(mismatch(column, stringify!($rust))) }
            }

            #[inline]
            fn get(column: &Self::Cells, row: usize) -> $rust {
                let ($ty, Data::Fixed(bytes)) = (&column.ty, column.data()) else { unreachable!("the type was checked") };
                let Value::$rust(value) = fixed(&column.ty, bytes, row) else { unreachable!("it has that type") };
                value
            }
        }
    )+};
}

values! {
    Decimal: Type::Decimal { precision: ..=38, .. }, Date: Type::Date, Time: Type::Time { .. },
    Timestamp: Type::Timestamp { .. }, Int96: Type::Int96, Interval: Type::Interval, Uuid: Type::Uuid,
}

impl<'a> FromColumn<'a> for Value<'a> {
    type Cells = &'a Column;
    const NULLABLE: bool = true;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        Ok(column)
    }

    #[inline]
    fn get(column: &Self::Cells, row: usize) -> Self {
        column.value(row)
    }
}

impl<'a> FromColumn<'a> for &'a str {
    type Cells = Text<'a>;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        match (Text::of(column), column.data()) {
            (Some(text), _) => Ok(text),
            (None, Data::Views(views)) if column.ty == Type::Binary => Text::checked(views),
            _ => Err(mismatch(column, "text")),
        }
    }

    #[inline]
    fn get(text: &Self::Cells, row: usize) -> Self {
        text.get(row)
    }
}

impl<'a> FromColumn<'a> for String {
    type Cells = Text<'a>;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        <&str>::cells(column)
    }

    #[inline]
    fn get(text: &Self::Cells, row: usize) -> Self {
        text.get(row).to_owned()
    }
}

pub enum Binary<'a> {
    Views(&'a [u128], &'a [bytes::Bytes]),
    Fixed(&'a [u8], usize),
}

impl<'a> FromColumn<'a> for &'a [u8] {
    type Cells = Binary<'a>;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        match (column.data(), &column.ty) {
            (Data::Views(views), _) => Ok(Binary::Views(views.views(), views.buffers())),
            (Data::Fixed(bytes), &Type::FixedBinary(width)) => Ok(Binary::Fixed(bytes, width)),
            (Data::Fixed(bytes), Type::Uuid) => Ok(Binary::Fixed(bytes, 16)),
            _ => Err(mismatch(column, "bytes")),
        }
    }

    #[inline]
    fn get(cells: &Self::Cells, row: usize) -> Self {
        match *cells {
            Binary::Views(views, buffers) => resolve(&views[row], buffers),
            Binary::Fixed(bytes, width) => &bytes[row * width..][..width],
        }
    }
}

pub enum Lists<'a, T: FromColumn<'a>> {
    Items(&'a [i64], T::Cells),
    Bytes(Binary<'a>, FromBytes<T>),
}

impl<'a, T: FromColumn<'a>> FromColumn<'a> for Vec<T> {
    type Cells = Lists<'a, T>;

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        match (column.data(), T::FROM_BYTES) {
            (Data::List { offsets, items }, _) => {
                let cells = cells_without_nulls::<T>(items, None);
                let cells = cells.map_err(|error| super::convert::in_list(error, offsets));
                Ok(Lists::Items(offsets, cells?))
            }
            (_, Some(from_bytes)) => Ok(Lists::Bytes(<&[u8]>::cells(column)?, from_bytes)),
            _ => Err(mismatch(column, "a list")),
        }
    }

    fn get(cells: &Self::Cells, row: usize) -> Self {
        match cells {
            Lists::Items(offsets, cells) => span(offsets, row..row + 1)
                .map(|item| T::get(cells, item))
                .collect(),
            Lists::Bytes(cells, from_bytes) => from_bytes(<&[u8]>::get(cells, row)),
        }
    }
}

impl<'a, A: FromColumn<'a>, B: FromColumn<'a>> FromColumn<'a> for (A, B) {
    type Cells = (A::Cells, B::Cells);

    fn cells(column: &'a Column) -> Result<Self::Cells> {
        match column.data() {
            Data::Struct(fields) if fields.len() == 2 => {
                let first = cells_without_nulls::<A>(&fields[0], Some(column))?;
                Ok((first, cells_without_nulls::<B>(&fields[1], Some(column))?))
            }
            _ => Err(mismatch(column, "a pair")),
        }
    }

    fn get((first, second): &Self::Cells, row: usize) -> Self {
        (A::get(first, row), B::get(second, row))
    }
}
