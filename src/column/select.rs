//! New columns from the rows of existing ones.

use std::ops::Range;

use super::views::{Views, ViewsBuilder};
use super::{Column, ColumnBuilder, Data, DictionaryBuilder, Storage, span};
use crate::buffer::Block;
use crate::{Bitmap, BitmapBuilder, Result, Type, bits};

impl Column {
    /// The given `rows`, sharing their values' memory. Panics if they are out of range.
    pub fn slice(&self, rows: Range<usize>) -> Column {
        assert!(
            rows.start <= rows.end && rows.end <= self.len,
            "rows {rows:?} of {}",
            self.len
        );
        if rows.len() == self.len {
            return self.clone();
        }
        if let Some(column) = self.map_codes(|codes| codes.slice(rows.clone())) {
            return column;
        }
        let data = match self.data() {
            Data::Null => Data::Null,
            Data::Bits(bits) => Data::Bits(bits.slice(rows.clone())),
            Data::Fixed(bytes) => {
                let width = bytes.len() / self.len;
                Data::Fixed(bytes.slice(rows.start * width..rows.end * width))
            }
            Data::Views(views) => Data::Views(views.slice(rows.clone())),
            Data::List { offsets, items } => {
                let first = offsets[rows.start];
                let rebased: Vec<i64> = offsets[rows.start..=rows.end]
                    .iter()
                    .map(|offset| offset - first)
                    .collect();
                Data::List {
                    offsets: rebased.into(),
                    items: Box::new(items.slice(span(offsets, rows.clone()))),
                }
            }
            Data::Struct(columns) => Data::Struct(
                columns
                    .iter()
                    .map(|column| column.slice(rows.clone()))
                    .collect(),
            ),
        };
        self.with_data(
            rows.len(),
            self.validity.as_ref().map(|bits| bits.slice(rows)),
            data,
        )
    }

    /// The rows whose bit in `mask` is set. Panics unless the mask has one bit a row.
    pub fn filter(&self, mask: &Bitmap) -> Column {
        assert_eq!(mask.len(), self.len, "a mask needs one bit a row");
        let len = mask.count_ones();
        if len == self.len {
            return self.clone();
        }
        if let Some(column) = self.map_codes(|codes| codes.filter(mask)) {
            return column;
        }
        let select = |bytes: &[u8]| {
            let (mut out, width) = (Block::default(), bytes.len() / self.len);
            bits::select(bytes, width, mask.words(), out.grow(len * width));
            out.freeze()
        };
        let data = match self.data() {
            Data::Null => Data::Null,
            Data::Bits(bits) => Data::Bits(bits.filter(mask)),
            Data::Fixed(bytes) => Data::Fixed(select(bytes)),
            Data::Views(views) => Data::Views(views.with_views(select(views.as_bytes()))),
            Data::List { offsets, items } => lists(offsets, items, mask, false),
            Data::Struct(columns) => {
                Data::Struct(columns.iter().map(|column| column.filter(mask)).collect())
            }
        };
        self.with_data(
            len,
            self.validity.as_ref().map(|bits| bits.filter(mask)),
            data,
        )
    }

    /// The rows that `indices`, a column of `u32`, names; null where it is null.
    #[inline]
    pub fn take(&self, indices: &Column) -> Result<Column> {
        let rows = indices.typed::<u32>()?.values();
        if let Some((codes, entries)) = self.to_codes() {
            return Ok(Column::with_codes(codes.take(indices)?, entries.clone()));
        }
        if indices.null_count() == rows.len() {
            return Ok(Column::nulls(&self.ty, rows.len()));
        }
        let out_of_range = |row: u32| error!(Value, "index {row} is past its {} entries", self.len);
        bits::check_indices(rows, self.len).map_err(out_of_range)?;
        let gather = |bytes: &[u8]| {
            let (mut out, width) = (Block::default(), bytes.len() / self.len);
            bits::gather(bytes, width, rows, out.grow(rows.len() * width))
                .map_err(out_of_range)
                .map(|()| out.freeze())
        };
        let take_bits = |bits: &Bitmap| rows.iter().map(|&row| bits.get(row as usize)).collect();
        let data = match self.data() {
            Data::Null => Data::Null,
            Data::Bits(bits) => Data::Bits(take_bits(bits)),
            Data::Fixed(bytes) => Data::Fixed(gather(bytes)?),
            Data::Views(views) => Data::Views(views.with_views(gather(views.as_bytes())?)),
            Data::List { offsets, items } => take_lists(offsets, items, indices)?,
            Data::Struct(fields) => {
                let taken = fields.iter().map(|field| field.take(indices));
                Data::Struct(taken.collect::<Result<_>>()?)
            }
        };
        let taken = self.with_data(rows.len(), self.validity.as_ref().map(take_bits), data);
        Ok(indices.validity.iter().fold(taken, Column::with_nulls))
    }

    /// The rows of `columns`, which must all have type `ty`, one after another. The dictionaries of
    /// dictionary columns are united, in the order in which their entries first appear.
    pub fn concat<'a>(ty: &Type, columns: impl IntoIterator<Item = &'a Column>) -> Result<Column> {
        Column::concat_all(ty, &columns.into_iter().collect::<Vec<_>>())
    }

    fn concat_all(ty: &Type, columns: &[&Column]) -> Result<Column> {
        if columns
            .iter()
            .any(|column| column.ty.differs_only_in_meaning(ty))
        {
            let convert = |column: &&Column| match column.ty.differs_only_in_meaning(ty) {
                true => column.cast(ty),
                false => Ok((*column).clone()),
            };
            return Column::concat(
                ty,
                &columns.iter().map(convert).collect::<Result<Vec<_>>>()?,
            );
        }
        if let Some(other) = columns.iter().find(|column| column.ty != *ty) {
            return Err(error!(
                Schema,
                "a column of {} cannot join one of {ty}", other.ty
            ));
        }
        if columns.iter().any(|column| column.has_dictionary()) {
            return Column::concat_dictionaries(ty, columns);
        }
        let views = columns.iter().map(|column| match column.data() {
            Data::Views(views) => Some(views),
            _ => None,
        });
        let parts = views
            .collect::<Option<Vec<_>>>()
            .filter(|parts| !parts.is_empty());
        if let Some(views) = parts.and_then(|parts| Views::joined(&parts)) {
            return Ok(joined(ty, columns, Data::Views(views)));
        }
        let mut out = ColumnBuilder::new(ty);
        columns
            .iter()
            .try_for_each(|column| out.append(column, 0..column.len))?;
        Ok(out.finish())
    }

    /// Joins columns of which some hold dictionaries, at any depth, without expanding those.
    fn concat_dictionaries(ty: &Type, columns: &[&Column]) -> Result<Column> {
        if ty.can_be_dictionary() {
            let mut all = DictionaryBuilder::new(ty);
            let codes: Vec<Column> = columns.iter().map(|column| all.add(column)).collect();
            return Ok(Column::with_codes(
                Column::concat(&Type::UInt32, &codes)?,
                all.entries(),
            ));
        }
        let child = |position: usize, ty: &Type| {
            let parts = columns.iter().filter_map(|column| match column.data() {
                Data::List { items, .. } => Some(&**items),
                Data::Struct(fields) => fields.get(position),
                _ => None,
            });
            Column::concat(ty, parts)
        };
        let data = match ty.item() {
            Some(item) => {
                let mut ends = vec![0];
                for column in columns {
                    if let Data::List { offsets, .. } = column.data() {
                        let start = ends[ends.len() - 1];
                        ends.extend(offsets[1..].iter().map(|end| start + end));
                    }
                }
                let (offsets, items) = (ends.into(), Box::new(child(0, &item)?));
                Data::List { offsets, items }
            }
            None => {
                let fields = ty.children().iter().enumerate();
                Data::Struct(
                    fields
                        .map(|(at, field)| child(at, &field.ty))
                        .collect::<Result<_>>()?,
                )
            }
        };
        Ok(joined(ty, columns, data))
    }

    /// The same values, with text and bytes copied out of buffers of which they use less than half.
    pub fn compact(self) -> Column {
        let Storage::Plain(data) = self.storage else {
            return self;
        };
        let data = match data {
            Data::Views(views) if views.payload(0..views.len()) < views.pinned().div_ceil(2) => {
                let mut out = ViewsBuilder::default();
                views.iter().for_each(|value| out.push(value));
                Data::Views(out.finish())
            }
            Data::List { offsets, items } => Data::List {
                offsets,
                items: Box::new(items.compact()),
            },
            Data::Struct(columns) => {
                Data::Struct(columns.into_iter().map(Column::compact).collect())
            }
            other => other,
        };
        Column {
            storage: Storage::Plain(data),
            ..self
        }
    }

    pub(super) fn with_data(&self, len: usize, validity: Option<Bitmap>, data: Data) -> Column {
        Column {
            optional: self.optional,
            ..Column::trusted(self.ty.clone(), len, validity, data)
        }
    }
}

/// A column of `data`, which holds the rows of `columns` one after another, with their nulls.
fn joined(ty: &Type, columns: &[&Column], data: Data) -> Column {
    let len = columns.iter().map(|column| column.len).sum();
    let mut valid = BitmapBuilder::with_capacity(len);
    for column in columns {
        match &column.validity {
            Some(bits) => valid.push_packed(bits.as_bytes(), 0..column.len),
            None => valid.push_run(true, column.len),
        }
    }
    Column::trusted(ty.clone(), len, Some(valid.finish()), data)
}

/// The lists at `indices`, which are in range. A null index gives an empty list.
fn take_lists(offsets: &[i64], items: &Column, indices: &Column) -> Result<Data> {
    ensure!(
        u32::try_from(items.len).is_ok(),
        Limit,
        "its lists hold more than 2^32 items"
    );
    let (mut ends, mut taken) = (vec![0], Vec::<u32>::new());
    for index in indices.typed::<u32>()?.iter() {
        if let Some(row) = index.map(|row| row as usize) {
            taken.extend(offsets[row] as u32..offsets[row + 1] as u32);
        }
        ends.push(taken.len() as i64);
    }
    let (offsets, items) = (ends.into(), Box::new(items.take(&taken.into())?));
    Ok(Data::List { offsets, items })
}

/// Whether any list whose bit in `mask` is clear has items.
pub(super) fn drops_items(offsets: &[i64], mask: &Bitmap) -> bool {
    mask.words().iter().enumerate().any(|(index, &word)| {
        let ends = &offsets[64 * index..offsets.len().min(64 * index + 65)];
        let has_items = |row: usize| ends.get(row + 1).is_some_and(|&end| end != ends[row]);
        ends.first() != ends.last() && bits::ones(!word).any(has_items)
    })
}

/// The lists whose bit in `mask` is set. The others are left out, or with `keep_slots` left empty.
pub(super) fn lists(offsets: &[i64], items: &Column, mask: &Bitmap, keep_slots: bool) -> Data {
    let mut kept_offsets = Vec::with_capacity(
        1 + if keep_slots {
            mask.len()
        } else {
            mask.count_ones()
        },
    );
    let (mut kept_items, mut end) = (BitmapBuilder::with_capacity(items.len), 0);
    kept_offsets.push(0);
    for (ends, keep) in offsets.windows(2).zip(mask.iter()) {
        let len = ends[1] - ends[0];
        kept_items.push_run(keep, len as usize);
        end += if keep { len } else { 0 };
        if keep || keep_slots {
            kept_offsets.push(end);
        }
    }
    Data::List {
        offsets: kept_offsets.into(),
        items: Box::new(items.filter(&kept_items.finish())),
    }
}
