//! Dictionary columns, which hold a code for each row and each distinct value once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::views::ViewsBuilder;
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
        look_up(&self.entries, &self.codes, validity)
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
            self.pieces = vec![end_to_end(&self.ty, &self.pieces)];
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
        let numbers = look_up(
            positions,
            codes.values().unwrap_or_default(),
            codes.validity(),
        );
        Column::trusted(Type::UInt32, codes.len, codes.validity.clone(), numbers)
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
        let (mut codes, mut new_rows) = (Block::default(), Vec::new());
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
            new_rows.extend((self.len() as u32 > next).then_some(row as u32));
        }
        if !new_rows.is_empty() {
            let values = look_up(column, &new_rows, None);
            self.pieces
                .push(Column::trusted(self.ty.clone(), new_rows.len(), None, values).compact());
        }
        Column::of_codes(Buffer::from_bytes(codes.freeze()), column.validity.clone())
    }
}

/// The values of the primitive column `entries` at `codes`, which have been checked, and zero where `validity`
/// has a clear bit. Every reader links this, so it does without the nested types of [`Column::take`].
fn look_up(entries: &Column, codes: &[u32], validity: Option<&Bitmap>) -> Data {
    let is_valid = |row: usize| validity.is_none_or(|valid| valid.get(row));
    let gather = |table: &[u8], width: usize| {
        let mut out = Block::default();
        let slots = out.grow(codes.len() * width);
        if !table.is_empty() {
            bits::gather(table, width, codes, slots).expect("the codes were checked");
        }
        for (index, &word) in validity.map_or(&[][..], Bitmap::words).iter().enumerate() {
            let nulls = bits::ones(!word).map(|bit| 64 * index + bit);
            nulls
                .take_while(|&row| row < codes.len())
                .for_each(|row| slots[row * width..][..width].fill(0));
        }
        out.freeze()
    };
    match (entries.data(), entries.ty.layout()) {
        (Data::Fixed(bytes), Layout::Fixed(width)) => Data::Fixed(gather(bytes, width)),
        (Data::Views(views), _) => Data::Views(views.with_views(gather(views.as_bytes(), 16))),
        (Data::Bits(bits), _) => {
            let bit = |(row, &code): (usize, &u32)| is_valid(row) && bits.get(code as usize);
            Data::Bits(codes.iter().enumerate().map(bit).collect())
        }
        _ => Data::Null,
    }
}

/// Primitive columns with no nulls, joined. As with [`look_up`], [`Column::concat`] would bring in much more.
#[cold]
fn end_to_end(ty: &Type, pieces: &[Column]) -> Column {
    let (mut fixed, mut views, mut flags) = (Block::default(), ViewsBuilder::default(), Vec::new());
    for piece in pieces {
        match piece.data() {
            Data::Fixed(bytes) => fixed.extend(bytes),
            Data::Views(own) => views.append(own, 0..piece.len),
            Data::Bits(bits) => flags.extend(bits.iter()),
            _ => {}
        }
    }
    let data = match ty.layout() {
        Layout::Views => Data::Views(views.finish()),
        Layout::Bits => Data::Bits(flags.into_iter().collect()),
        Layout::Fixed(_) => Data::Fixed(fixed.freeze()),
        _ => Data::Null,
    };
    Column::trusted(ty.clone(), pieces.iter().map(Column::len).sum(), None, data)
}

/// A quick hash, for a cache in which a collision costs only a look-up.
fn scramble(view: u128) -> usize {
    let product =
        u128::from(view as u64 ^ ((view >> 64) as u64).rotate_left(21)) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 64) ^ (product >> 32)) as usize
}
