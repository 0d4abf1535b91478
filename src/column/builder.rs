//! Builds a column of any type, a row at a time.

use std::ops::Range;

use super::views::{self, ViewsBuilder};
use super::{Column, Data, span};
use crate::buffer::Block;
use crate::{BitmapBuilder, Error, Field, Layout, Native, Result, Type};

/// Builds a [`Column`] whose type is known only at run time. For Rust values, `Column::from` is shorter.
///
/// A list's items, or a struct's fields, are pushed to the [`children`](ColumnBuilder::children) first; then
/// [`end_row`](ColumnBuilder::end_row) makes them a row.
///
/// ```
/// use lath::{ColumnBuilder, Type, Value};
///
/// let mut tags = ColumnBuilder::new(&Type::list(Type::Int16, false));
/// tags.children()[0].push_value(Value::Int(7))?;
/// tags.end_row()?;
/// tags.push_null();
/// assert_eq!(tags.finish().to_vec::<Option<Vec<i16>>>()?, [Some(vec![7]), None]);
/// # Ok::<(), lath::Error>(())
/// ```
pub struct ColumnBuilder {
    ty: Type,
    layout: Layout,
    len: usize,
    /// The nulls at the end that `len` counts but nothing else holds yet. A field that is seldom there costs little.
    owed: usize,
    /// Covers the rows up to the last stored null, so that a push of a value need not touch it.
    validity: BitmapBuilder,
    bits: BitmapBuilder,
    /// Fixed-width values, or the offset at which each list ends.
    fixed: Block,
    views: ViewsBuilder,
    children: Vec<ColumnBuilder>,
}

impl ColumnBuilder {
    /// An empty builder.
    pub fn new(ty: &Type) -> ColumnBuilder {
        let children = match ty.item() {
            Some(item) => vec![ColumnBuilder::new(&item)],
            None => ty
                .children()
                .iter()
                .map(|field| ColumnBuilder::new(&field.ty))
                .collect(),
        };
        let (validity, bits, fixed, views) = Default::default();
        ColumnBuilder {
            ty: ty.clone(),
            layout: ty.layout(),
            len: 0,
            owed: 0,
            validity,
            bits,
            fixed,
            views,
            children,
        }
    }

    /// The type of the column.
    #[inline]
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The number of rows so far.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows yet.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[cold]
    pub(crate) fn refuse(&self, what: impl std::fmt::Display) -> Error {
        error!(Value, "{what} does not fit the type {}", self.ty)
    }

    /// The fixed-width values so far.
    #[cfg(feature = "serde")]
    pub(crate) fn stored(&self) -> &[u8] {
        &self.fixed
    }

    /// An empty builder with room for as many values as this one has.
    #[cfg(feature = "serde")]
    pub(crate) fn successor(&self) -> ColumnBuilder {
        let mut next = ColumnBuilder::new(&self.ty);
        next.fixed = Block::with_capacity(self.fixed.len());
        next.views.views = Block::with_capacity(self.views.views.len());
        next.children = self.children.iter().map(ColumnBuilder::successor).collect();
        next
    }

    /// The bytes that the values so far take up.
    #[cfg(feature = "serde")]
    pub(crate) fn memory_size(&mut self) -> usize {
        self.settle();
        let children: usize = self
            .children
            .iter_mut()
            .map(ColumnBuilder::memory_size)
            .sum();
        self.bits.len() / 8 + self.fixed.len() + self.views.memory_size() + children
    }

    /// Appends a null.
    pub fn push_null(&mut self) {
        match self.layout {
            _ if self.owed > 0 => return self.push_nulls(1),
            Layout::Bits => self.bits.push(false),
            Layout::Fixed(4) => self.fixed.extend(&[0; 4]),
            Layout::Fixed(8) => self.fixed.extend(&[0; 8]),
            Layout::Views => self.views.push_view(0),
            _ => return self.push_nulls(1),
        }
        self.len += 1;
        self.mark_nulls(1);
    }

    /// Appends `count` nulls, dropping whatever was pushed to the children since the last row.
    #[inline]
    pub fn push_nulls(&mut self, count: usize) {
        if !self.children.is_empty() && self.owed == 0 {
            self.truncate(self.len);
        }
        self.owed += count;
        self.len += count;
    }

    /// Stores the nulls that are owed. It must come before any other use of the buffers or the children.
    #[inline(always)]
    fn settle(&mut self) {
        if self.owed > 0 {
            self.store_owed();
        }
    }

    #[inline(never)]
    fn store_owed(&mut self) {
        let count = std::mem::take(&mut self.owed);
        match self.layout {
            Layout::Null => {}
            Layout::Bits => self.bits.push_run(false, count),
            Layout::Fixed(width) => self.fixed.grow(count * width).fill(0),
            Layout::Views => self.views.views.grow(count * 16).fill(0),
            Layout::List => {
                crate::bits::fill(&self.items_end().to_le_bytes(), self.fixed.grow(count * 8))
            }
            Layout::Struct => self
                .children
                .iter_mut()
                .for_each(|child| child.push_nulls(count)),
        }
        self.mark_nulls(count);
    }

    /// Records that the last `count` rows are null.
    #[inline(always)]
    fn mark_nulls(&mut self, count: usize) {
        let values = self.len - count - self.validity.len();
        if values + count < 64 {
            return self.validity.push_word((1 << values) - 1, values + count);
        }
        self.validity.push_run(true, values);
        self.validity.push_run(false, count);
    }

    /// Whether `row`, or any after it, is null.
    #[inline(always)]
    fn has_null_from(&self, row: usize) -> bool {
        ((self.owed > 0) & (self.len > row)) | (self.validity.len() > row)
    }

    /// Appends to a column of booleans.
    #[inline]
    pub fn push_bool(&mut self, value: bool) -> Result<()> {
        if self.layout != Layout::Bits {
            return Err(self.refuse("a boolean"));
        }
        self.settle();
        self.bits.push(value);
        self.len += 1;
        Ok(())
    }

    /// Appends a number as it is stored, such as a timestamp's ticks. Only its width is checked; for a conversion, use
    /// [`push_value`](ColumnBuilder::push_value).
    #[inline(always)]
    pub fn push<T: Native>(&mut self, value: T) -> Result<()> {
        if self.layout != Layout::Fixed(size_of::<T>()) {
            return Err(self.refuse(std::any::type_name::<T>()));
        }
        self.settle();
        self.fixed.extend(bytemuck::bytes_of(&value));
        self.len += 1;
        Ok(())
    }

    /// Appends to a column of text or binary.
    #[inline]
    pub fn push_str(&mut self, value: &str) -> Result<()> {
        self.push_view(value.as_bytes())
    }

    /// Appends to a column of binary, of text (checking the UTF-8), or of fixed-width values (as they are stored).
    #[inline]
    pub fn push_bytes(&mut self, value: &[u8]) -> Result<()> {
        if self.layout == Layout::Fixed(value.len()) {
            self.settle();
            self.fixed.extend(value);
            self.len += 1;
            return Ok(());
        }
        ensure!(
            !self.ty.is_text() || views::is_utf8(value),
            Value,
            "the text is not valid UTF-8"
        );
        self.push_view(value)
    }

    #[inline]
    fn push_view(&mut self, value: &[u8]) -> Result<()> {
        if self.layout != Layout::Views || value.len() > views::LONGEST {
            return Err(self.refuse(format_args!("a value of {} bytes", value.len())));
        }
        self.settle();
        self.views.push(value);
        self.len += 1;
        Ok(())
    }

    /// The builder of a list's items (a struct of key and value, for a map), or those of a struct's fields.
    #[inline]
    pub fn children(&mut self) -> &mut [ColumnBuilder] {
        self.settle();
        &mut self.children
    }

    /// Makes a list of the items pushed since the last row, or a struct of the one value pushed to each field. A field
    /// that got none is null. After an error, what was pushed since the last row is gone.
    pub fn end_row(&mut self) -> Result<()> {
        self.settle();
        let (row, fields) = (self.len, self.ty.children());
        let unfit = match self.layout {
            Layout::List => {
                let (items, from) = (&self.children[0], self.items_end() as usize);
                self.fixed.extend(&(items.len as i64).to_le_bytes());
                let required = |item: &&Field| !item.nullable || matches!(self.ty, Type::Map(_));
                fields
                    .first()
                    .filter(|_| items.has_null_from(from))
                    .filter(required)
            }
            Layout::Struct => self
                .children
                .iter_mut()
                .zip(fields)
                .find_map(|(child, field)| {
                    if child.len == row {
                        child.push_nulls(1);
                    }
                    ((child.len != row + 1) | (!field.nullable & child.has_null_from(row)))
                        .then_some(field)
                }),
            _ => return Err(self.refuse("a list or struct")),
        };
        if let Some(field) = unfit {
            let error = error!(Value, "{:?} needs one value that is not null", field.name);
            self.truncate(row);
            return Err(error);
        }
        self.len += 1;
        Ok(())
    }

    #[inline]
    fn items_end(&self) -> i64 {
        self.fixed
            .last_chunk()
            .map_or(0, |&end| i64::from_le_bytes(end))
    }

    /// Appends `rows` of a column of the same type. Panics if they are out of range.
    pub fn append(&mut self, column: &Column, rows: Range<usize>) -> Result<()> {
        if column.ty.differs_only_in_meaning(&self.ty) {
            return self.append(&column.slice(rows.clone()).cast(&self.ty)?, 0..rows.len());
        }
        ensure!(
            column.ty == self.ty,
            Schema,
            "a column of {} cannot join one of {}",
            column.ty,
            self.ty
        );
        assert!(
            rows.start <= rows.end && rows.end <= column.len,
            "rows {rows:?} of {}",
            column.len
        );
        self.truncate(self.len);
        self.append_rows(column, rows);
        Ok(())
    }

    fn append_rows(&mut self, column: &Column, rows: Range<usize>) {
        self.settle();
        match column.data() {
            Data::Null => {}
            Data::Bits(bits) => self.bits.push_packed(bits.as_bytes(), rows.clone()),
            Data::Fixed(bytes) => {
                let width = bytes.len() / column.len.max(1);
                self.fixed
                    .extend(&bytes[rows.start * width..rows.end * width]);
            }
            Data::Views(views) => self.views.append(views, rows.clone()),
            Data::List { offsets, items } => {
                let shift = self.items_end() - offsets[rows.start];
                offsets[1..][rows.clone()]
                    .iter()
                    .for_each(|end| self.fixed.extend(&(end + shift).to_le_bytes()));
                self.children[0].append_rows(items, span(offsets, rows.clone()));
            }
            Data::Struct(columns) => {
                self.children
                    .iter_mut()
                    .zip(columns)
                    .for_each(|(child, from)| child.append_rows(from, rows.clone()));
            }
        }
        if let Some(validity) = &column.validity {
            self.validity.push_run(true, self.len - self.validity.len());
            self.validity.push_packed(validity.as_bytes(), rows.clone());
            self.validity.trim_ones();
        }
        self.len += rows.len();
    }

    /// Drops the rows after the first `len`, and whatever was pushed to the children after those.
    pub fn truncate(&mut self, len: usize) {
        let stored = self.len - self.owed;
        self.len = self.len.min(len);
        self.owed = self.len.saturating_sub(stored);
        if self.owed > 0 {
            return;
        }
        if self.validity.len() > len {
            self.validity.truncate(len);
            self.validity.trim_ones();
        }
        let mut children_len = self.len;
        match self.layout {
            Layout::Null | Layout::Struct => {}
            Layout::Bits => self.bits.truncate(len),
            Layout::Fixed(width) => self.fixed.truncate(self.len * width),
            Layout::Views => self.views.truncate(self.len),
            Layout::List => {
                self.fixed.truncate(self.len * 8);
                children_len = self.items_end() as usize;
            }
        }
        self.children
            .iter_mut()
            .for_each(|child| child.truncate(children_len));
    }

    /// The rows pushed so far.
    pub fn finish(mut self) -> Column {
        self.settle();
        self.truncate(self.len);
        // `children` hands out the builders themselves, so a caller could have put others in their place.
        let intact = match self.layout {
            Layout::List => self.children[0].len as i64 == self.items_end(),
            _ => self.children.iter().all(|child| child.len == self.len),
        };
        assert!(intact, "rows were taken from a child builder");
        let mut children = self.children.into_iter().map(ColumnBuilder::finish);
        let data = match self.layout {
            Layout::Null => Data::Null,
            Layout::Bits => Data::Bits(self.bits.finish()),
            Layout::Fixed(_) => Data::Fixed(self.fixed.freeze()),
            Layout::Views => Data::Views(self.views.finish()),
            Layout::List => {
                let offsets = [&[0], crate::buffer::cast::<i64>(&self.fixed)]
                    .concat()
                    .into();
                Data::List {
                    offsets,
                    items: Box::new(children.next().expect("a list has a builder of items")),
                }
            }
            Layout::Struct => Data::Struct(children.collect()),
        };
        let validity = (!self.validity.is_empty()).then(|| {
            self.validity.push_run(true, self.len - self.validity.len());
            self.validity.finish()
        });
        Column::trusted(self.ty, self.len, validity, data)
    }
}
