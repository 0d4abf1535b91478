//! Dictionary columns, which hold a code for each row and each distinct value once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Column, Data, Storage};
use crate::buffer::{Block, Buffer};
use crate::error::Result;
use crate::schema::{Layout, Type};
use crate::{Bitmap, bits};

/// The storage of a dictionary column.
pub(super) struct Coded {
    /// Each is below the number of entries, but for a null, which has 0.
    pub codes: Buffer<u32>,
    /// A plain column with no nulls.
    pub entries: Column,
    /// The value of each row, made when it is first asked for.
    pub expanded: OnceLock<Data>,
}

impl Coded {
    #[inline]
    pub fn data(&self, validity: Option<&Bitmap>) -> &Data {
        self.expanded.get_or_init(|| self.expand(validity))
    }

    fn expand(&self, validity: Option<&Bitmap>) -> Data {
        let codes = Column::of_codes(self.codes.clone(), validity.cloned());
        let values = self.entries.take(&codes).expect("the codes were checked");
        values.into_parts().1
    }

    /// The bytes of text or binary that `rows` would hold.
    pub fn payload(&self, rows: Range<usize>, validity: Option<&Bitmap>) -> usize {
        let Data::Views(entries) = self.entries.data() else {
            return 0;
        };
        let entries = entries.views();
        let len = |code: &u32| {
            entries
                .get(*code as usize)
                .map_or(0, |&view| view as u32 as u64)
        };
        let nulls = validity.map_or(0, |bits| rows.len() - bits.slice(rows.clone()).count_ones());
        let sum = self.codes[rows].iter().map(len).sum::<u64>() - nulls as u64 * len(&0);
        sum.try_into().unwrap_or(usize::MAX)
    }
}

impl Column {
    /// A dictionary column, whose rows are the entries of `dictionary` that `codes` names. `codes` is
    /// a column of `u32`, and a row is null where its code or its entry is.
    ///
    /// Such a column has the type of its values, and works wherever any other does. Slicing,
    /// filtering, casting, joining and writing keep the codes. Asking for the values themselves, as
    /// [`data`](Column::data) and [`typed`](Column::typed) do, expands them once.
    ///
    /// ```
    /// use lath::Column;
    ///
    /// let levels = Column::from(vec!["low", "mid", "high"]);
    /// let column = Column::from_dictionary(&Column::from(vec![2u32, 0, 2]), &levels)?;
    /// assert_eq!(column.codes(), Some(&[2, 0, 2][..]));
    /// assert_eq!(column.to_vec::<&str>()?, ["high", "low", "high"]);
    /// # Ok::<(), lath::Error>(())
    /// ```
    pub fn from_dictionary(codes: &Column, dictionary: &Column) -> Result<Column> {
        let (ty, len) = (&dictionary.ty, dictionary.len);
        ensure!(
            ty.can_be_dictionary(),
            Usage,
            "a dictionary cannot hold {ty}"
        );
        let numbers = codes.typed::<u32>()?.values();
        if codes.null_count() < codes.len {
            bits::check_indices(numbers, len)
                .map_err(|code| error!(Value, "code {code} is past its {len} entries"))?;
        }
        if let Some(valid) = &dictionary.validity {
            let mut kept = 0..;
            let positions = valid
                .iter()
                .map(|valid| valid.then(|| kept.next()).flatten());
            let positions = Column::from(positions.collect::<Vec<Option<u32>>>());
            return Column::from_dictionary(&positions.take(codes)?, &dictionary.filter(valid));
        }
        let entries = Column::trusted(ty.clone(), len, None, dictionary.data().clone());
        Ok(Column {
            optional: codes.optional,
            ..Column::with_codes(codes.clone(), entries)
        })
    }

    /// A dictionary column whose maker has upheld what [`Coded`] says.
    pub(crate) fn with_codes(codes: Column, entries: Column) -> Column {
        let len = codes.len;
        let (validity, Data::Fixed(codes)) = codes.into_parts() else {
            unreachable!("codes are numbers")
        };
        Column {
            ty: entries.ty.clone(),
            len,
            validity,
            storage: Storage::Coded(Arc::new(Coded {
                codes: Buffer::from_bytes(codes),
                entries,
                expanded: OnceLock::new(),
            })),
            optional: false,
        }
    }

    fn of_codes(codes: Buffer<u32>, validity: Option<Bitmap>) -> Column {
        let len = codes.len();
        Column::trusted(Type::UInt32, len, validity, Data::Fixed(codes.into_bytes()))
    }

    /// The entries of a dictionary column, in order. No row needs to use them all.
    #[inline]
    pub fn dictionary(&self) -> Option<&Column> {
        self.coded().map(|coded| &coded.entries)
    }

    /// The position in the [`dictionary`](Column::dictionary) of each row's value. A null has 0.
    pub fn codes(&self) -> Option<&[u32]> {
        self.coded().map(|coded| &coded.codes[..])
    }

    /// The codes of a dictionary column as a column of `u32`, and its entries.
    #[inline]
    pub fn to_codes(&self) -> Option<(Column, &Column)> {
        let coded = self.coded()?;
        let codes = Column::of_codes(coded.codes.clone(), self.validity.clone());
        Some((codes, &coded.entries))
    }

    #[inline]
    pub(super) fn coded(&self) -> Option<&Coded> {
        match &self.storage {
            Storage::Plain(_) => None,
            Storage::Coded(coded) => Some(coded),
        }
    }

    /// For a dictionary column: the same dictionary with other rows.
    pub(super) fn map_codes(&self, change: impl FnOnce(Column) -> Column) -> Option<Column> {
        let (codes, entries) = self.to_codes()?;
        Some(Column {
            optional: self.optional,
            ..Column::with_codes(change(codes), entries.clone())
        })
    }

    /// Whether it is a dictionary column, or has one inside.
    pub(crate) fn has_dictionary(&self) -> bool {
        match &self.storage {
            Storage::Coded(_) => true,
            Storage::Plain(Data::List { items, .. }) => items.has_dictionary(),
            Storage::Plain(Data::Struct(fields)) => fields.iter().any(Column::has_dictionary),
            Storage::Plain(_) => false,
        }
    }

    /// The same values as a dictionary column that holds only those in use, in the order in which
    /// they first appear.
    pub fn encode_dictionary(&self) -> Result<Column> {
        let ty = &self.ty;
        ensure!(
            ty.can_be_dictionary(),
            Usage,
            "a dictionary cannot hold {ty}"
        );
        let mut builder = DictionaryBuilder::new(ty);
        let codes = builder.add_values(self);
        Ok(Column::with_codes(codes, builder.entries()))
    }

    /// Whether both columns are views of the same values in memory. The batches of a scan share
    /// their dictionary in this way, so work on it need be done only once.
    pub fn shares_values(&self, other: &Column) -> bool {
        match (self.data(), other.data()) {
            (Data::Views(ours), Data::Views(theirs)) => std::ptr::eq(ours.views(), theirs.views()),
            (Data::Fixed(ours), Data::Fixed(theirs)) => std::ptr::eq(&ours[..], &theirs[..]),
            _ => false,
        }
    }

    /// The bytes that identify the value at `row` of a column that could be a dictionary.
    pub(crate) fn bytes_at(&self, row: usize) -> &[u8] {
        match (self.data(), self.ty.layout()) {
            (Data::Views(views), _) => views.get(row),
            (Data::Fixed(bytes), Layout::Fixed(width)) => &bytes[row * width..][..width],
            (Data::Bits(bits), _) if bits.get(row) => &[1],
            _ => &[],
        }
    }
}

/// A dictionary that grows at its end, so that the codes which it has given stay right.
pub(crate) struct DictionaryBuilder {
    ty: Type,
    positions: HashMap<Box<[u8]>, u32>,
    /// The entries, in pieces that are joined when they are asked for.
    pieces: Vec<Column>,
    /// The dictionary that was added last, and the position here of each of its entries.
    last: Option<(Column, Column)>,
}

impl DictionaryBuilder {
    pub fn new(ty: &Type) -> DictionaryBuilder {
        DictionaryBuilder {
            ty: ty.clone(),
            positions: HashMap::new(),
            pieces: Vec::new(),
            last: None,
        }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// All entries. Until more are added, each call gives the same memory.
    pub fn entries(&mut self) -> Column {
        if self.pieces.len() != 1 {
            let all = Column::concat(&self.ty, &self.pieces).expect("the pieces have one type");
            self.pieces = vec![all];
        }
        self.pieces[0].clone()
    }

    /// Forgets the entries after the first `len`.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.pieces = vec![self.entries().slice(0..len)];
            self.positions.retain(|_, code| (*code as usize) < len);
        }
        self.last = None;
    }

    /// Whether `dictionary` is the one that was added last.
    pub fn has_just_added(&self, dictionary: &Column) -> bool {
        let is_same = |(last, _): &(Column, _)| last.shares_values(dictionary);
        self.last.as_ref().is_some_and(is_same)
    }

    /// Adds the entries of `dictionary` that are new, in order. Returns the position of each.
    pub fn add_dictionary(&mut self, dictionary: &Column) -> &Column {
        if !self.has_just_added(dictionary) {
            self.last = Some((dictionary.clone(), self.add_values(dictionary)));
        }
        &self.last.as_ref().expect("it has just been set").1
    }

    /// Adds the dictionary of `column`, or its values if it has none. Returns the code of each row.
    pub fn add(&mut self, column: &Column) -> Column {
        let Some((codes, dictionary)) = column.to_codes() else {
            return self.add_values(column);
        };
        let positions = self.add_dictionary(dictionary);
        let numbers = positions.values::<u32>().unwrap_or_default();
        if numbers
            .iter()
            .zip(0..)
            .all(|(&position, code)| position == code)
        {
            return codes;
        }
        positions.take(&codes).expect("the codes were checked")
    }

    /// The values of `column` as a dictionary column over all the entries.
    pub fn encode(&mut self, column: &Column) -> Column {
        let codes = self.add(column);
        Column {
            optional: column.optional,
            ..Column::with_codes(codes, self.entries())
        }
    }

    /// Adds the values that the rows of `column` hold. Returns the code of each row.
    pub fn add_values(&mut self, column: &Column) -> Column {
        // Equal views are equal values, and those that come from a file's dictionary repeat. No view
        // is all ones.
        let views = match column.data() {
            Data::Views(views) => views.views(),
            _ => &[],
        };
        let mut recent = vec![(u128::MAX, 0); views.len().min(4096).next_power_of_two()];
        let (mut codes, mut is_new) = (Block::default(), Vec::with_capacity(column.len));
        let slots: &mut [u32] = bytemuck::cast_slice_mut(codes.grow(4 * column.len));
        for (row, slot) in slots.iter_mut().enumerate() {
            let next = self.len() as u32;
            let view = views.get(row).copied();
            let place = view.map_or(0, scramble) & (recent.len() - 1);
            if !column.is_null(row) && view != Some(recent[place].0) {
                let value = column.bytes_at(row);
                let code = self.positions.get(value).copied().unwrap_or_else(|| {
                    self.positions.insert(value.into(), next);
                    next
                });
                recent[place] = (view.unwrap_or(0), code);
            }
            *slot = if column.is_null(row) {
                0
            } else {
                recent[place].1
            };
            is_new.push(self.len() as u32 > next);
        }
        if is_new.contains(&true) {
            let plain = Column::trusted(self.ty.clone(), column.len, None, column.data().clone());
            self.pieces
                .push(plain.filter(&is_new.into_iter().collect()).compact());
        }
        Column::of_codes(Buffer::from_bytes(codes.freeze()), column.validity.clone())
    }
}

/// A quick hash, for a cache in which a collision costs only a look-up.
fn scramble(view: u128) -> usize {
    let product =
        u128::from(view as u64 ^ ((view >> 64) as u64).rotate_left(21)) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) ^ (product >> 32)) as usize
}
