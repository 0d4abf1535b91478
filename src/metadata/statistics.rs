//! The bounds and counts that a writer gives for a chunk or page, and whether the bounds can be relied on.

use std::fmt::{self, Display};

use bytes::Bytes;

use super::writers::Extent;
use super::{Chunk, Metadata};
use crate::column::views::view_of;
use crate::encoding::convert::Conversion;
use crate::thrift::{BINARY, BOOL, Decoder, I64, STRUCT, read_struct};
use crate::value::key::{Domain, Key};
use crate::{Leaf, Physical, Result, Type, Value, value};

/// What a writer says about the values of a chunk or page. Whatever is `None` is unknown, which is not the same as 0.
///
/// ```no_run
/// let file = lath::Reader::open("trips.parquet")?;
/// let fares = file.metadata().statistics(0, file.metadata().leaf("fare")?)?;
/// if let (Some(max), None) = (fares.max.as_ref().and_then(lath::Bound::value), fares.distrust) {
///     println!("no fare of the first row group is above {max}");
/// }
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// A bound from below on the values other than NaN.
    pub min: Option<Bound>,
    /// A bound from above.
    pub max: Option<Bound>,
    /// Why the bounds prove nothing, if they do not. Filters then ignore them.
    pub distrust: Option<Distrust>,
    /// The number of nulls. Inside a list, writers differ on whether null and empty lists count.
    pub null_count: Option<u64>,
    /// The number of NaNs.
    pub nan_count: Option<u64>,
    /// The number of distinct values.
    pub distinct_count: Option<u64>,
    /// Whether it is certain that every value is null.
    pub all_null: bool,
    /// Whether it is certain that every value is NaN or null.
    pub(crate) all_nan: bool,
}

/// The least or greatest value of a chunk or page, or a shorter value that lies beyond it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    ty: Type,
    stored: Bytes,
    /// The value as it would lie in a column.
    cell: Option<Bytes>,
    exact: Option<bool>,
}

/// Why the bounds of some [`Statistics`] prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Distrust {
    /// The writer's order is unknown, undefined, or not that of the column's type.
    Order,
    /// A bound has the wrong length, or is no value of the column's type.
    Malformed,
    /// The minimum lies above the maximum.
    Inverted,
    /// The writer is known to leave values of this type outside their bounds.
    Writer,
}

/// The order in which a writer says that it chose a leaf's bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColumnOrder {
    /// The order of the leaf's type.
    TypeDefined,
    /// The total order of IEEE 754, for floats.
    Ieee754Total,
    /// The order of time, for [`Int96`](crate::Int96).
    Int96Timestamp,
    /// One that this version does not know.
    Unknown,
}

impl Display for Distrust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            [
                "unknown order",
                "malformed",
                "min above max",
                "faulty writer",
            ][*self as usize],
        )
    }
}

impl Bound {
    pub(super) fn new(leaf: &Leaf, stored: Bytes, exact: Option<bool>) -> Bound {
        Bound {
            ty: leaf.ty.clone(),
            cell: cell_of(leaf, &stored),
            stored,
            exact,
        }
    }

    /// The bound as a value of the column's type, unless it is malformed. Text that was cut in the middle of a
    /// character comes as bytes.
    pub fn value(&self) -> Option<Value<'_>> {
        let cell = &self.cell.as_ref()?[..];
        Some(match Domain::of(&self.ty) {
            Domain::Bool => Value::Bool(cell == [1]),
            Domain::Bytes if self.ty.is_text() => {
                str::from_utf8(cell).map_or(Value::Bytes(cell), Value::Str)
            }
            Domain::Bytes if self.ty != Type::Uuid || cell.len() != 16 => Value::Bytes(cell),
            _ => value::fixed(&self.ty, cell, 0),
        })
    }

    /// The bytes in the file.
    pub fn stored(&self) -> &[u8] {
        &self.stored
    }

    /// Whether some row has this very value, if the writer says.
    pub fn is_exact(&self) -> Option<bool> {
        self.exact
    }

    pub(crate) fn key(&self) -> Option<Key<'_>> {
        self.cell
            .as_ref()
            .map(|cell| Domain::of(&self.ty).key(cell))
    }

    fn is_nan(&self) -> bool {
        Domain::of(&self.ty)
            .nan()
            .is_some_and(|nan| self.key() == Some(nan))
    }
}

fn cell_of(leaf: &Leaf, stored: &Bytes) -> Option<Bytes> {
    let (conversion, domain) = (Conversion::of(leaf), Domain::of(&leaf.ty));
    let variable = leaf.physical == Physical::ByteArray;
    let sound = match domain {
        // A shortened bound on bytes of fixed length is still a bound.
        Domain::Bytes => {
            leaf.ty != Type::Null
                && leaf
                    .physical
                    .width()
                    .is_none_or(|width| stored.len() <= width)
        }
        Domain::Bool => matches!(stored[..], [0 | 1]),
        _ if variable => !stored.is_empty(),
        _ => stored.len() == conversion.from,
    };
    if !sound || conversion.is_identity() {
        return sound.then(|| stored.clone());
    }
    let (view, mut cell) = (view_of(stored, 0, 0).to_le_bytes(), vec![0; conversion.to]);
    conversion
        .apply(
            if variable { &view } else { stored },
            std::slice::from_ref(stored),
            &mut cell,
        )
        .ok()?;
    // A narrow integer keeps only its low bits, so a bound outside its range says nothing about those.
    (conversion.to > 2 || domain.key(&cell) == Domain::Signed(4).key(stored)).then(|| cell.into())
}

/// What decides whether a leaf's bounds can be relied on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trust {
    ordered: bool,
    /// Whether a bound is NaN only if every value is.
    total: bool,
    writer_errs: bool,
}

impl Statistics {
    /// Judges the bounds.
    pub(super) fn judged(mut self, trust: Trust) -> Statistics {
        let bounds = || self.min.iter().chain(&self.max);
        let malformed = bounds().any(|bound| bound.cell.is_none() && bound.ty != Type::Null);
        let distrust = match self.claimed_keys() {
            _ if malformed => Some(Distrust::Malformed),
            _ if !trust.ordered && bounds().next().is_some() => Some(Distrust::Order),
            (Some(min), Some(max)) if min > max => Some(Distrust::Inverted),
            _ if trust.writer_errs && bounds().next().is_some() => Some(Distrust::Writer),
            _ => None,
        };
        self.all_nan |= trust.total && bounds().filter(|bound| bound.is_nan()).count() == 2;
        Statistics { distrust, ..self }
    }

    /// The keys between which every value other than NaN lies, as far as that is proven.
    pub(crate) fn trusted_keys(&self) -> (Option<Key<'_>>, Option<Key<'_>>) {
        if self.distrust.is_none() {
            self.claimed_keys()
        } else {
            (None, None)
        }
    }

    /// The same for a reader that does not know the writer's faults.
    pub(crate) fn claimed_keys(&self) -> (Option<Key<'_>>, Option<Key<'_>>) {
        let usable = |bound: &&Bound| {
            matches!(self.distrust, None | Some(Distrust::Writer)) && !bound.is_nan()
        };
        [&self.min, &self.max]
            .map(|bound| bound.as_ref().filter(usable).and_then(Bound::key))
            .into()
    }
}

/// Reads the footer's `list<ColumnOrder>`.
pub(super) fn read_column_orders(thrift: &mut Decoder<'_>) -> Result<Vec<ColumnOrder>> {
    thrift.collect(STRUCT, |thrift| {
        let mut order = ColumnOrder::Unknown;
        read_struct!(thrift, {
            (id @ 1..=3, STRUCT) => {
                order = [ColumnOrder::TypeDefined, ColumnOrder::Ieee754Total, ColumnOrder::Int96Timestamp][id as usize - 1];
                thrift.skip(STRUCT)?;
            },
        });
        Ok(order)
    })
}

impl Metadata {
    /// The order of a leaf's bounds, if the file states one for each leaf.
    pub fn column_order(&self, leaf: usize) -> Option<ColumnOrder> {
        self.column_orders
            .get(leaf)
            .copied()
            .filter(|_| self.column_orders.len() == self.leaves.len())
    }

    /// The `deprecated` fields were always filled by signed comparison, and so may those of a file that states no order.
    pub(super) fn trust(&self, leaf: usize, extent: Extent, deprecated: bool) -> Trust {
        let Leaf {
            ty,
            physical,
            annotation_ignored,
            ..
        } = &self.leaves[leaf];
        let (domain, order) = (Domain::of(ty), self.column_order(leaf));
        let in_bytes = matches!(
            physical,
            Physical::ByteArray | Physical::FixedLenByteArray(_) | Physical::Int96
        );
        let signed = !in_bytes && !matches!(domain, Domain::Unsigned(_));
        let ordered = match (order, ty) {
            (Some(ColumnOrder::Unknown), _) => false,
            (_, Type::Null | Type::Interval | Type::Geometry { .. } | Type::Geography { .. }) => {
                false
            }
            _ if deprecated || order.is_none() => signed,
            (Some(ColumnOrder::Ieee754Total), _) => domain.nan().is_some(),
            (Some(ColumnOrder::Int96Timestamp), _) => domain == Domain::Int96,
            (_, Type::Decimal { .. }) if in_bytes => !self.is_by_parquet_cpp_1(),
            _ => domain != Domain::Int96,
        };
        let ordered = ordered && !annotation_ignored;
        let total = ordered && !deprecated && order == Some(ColumnOrder::Ieee754Total);
        Trust {
            ordered,
            total,
            writer_errs: self.writer_errs(&self.leaves[leaf], extent),
        }
    }

    /// The statistics of one leaf's chunk in one row group. They are empty if the writer left them out.
    pub fn statistics(&self, row_group: usize, leaf: usize) -> Result<Statistics> {
        self.statistics_of(&self.chunk(row_group, leaf)?, leaf)
            .map_err(|error| self.locate(error, row_group, leaf))
    }

    pub(crate) fn statistics_of(&self, chunk: &Chunk, leaf: usize) -> Result<Statistics> {
        let Some(start) = chunk.parts.statistics else {
            return Ok(Statistics::default());
        };
        let (mut thrift, mut out) = (self.thrift_at(start), Statistics::default());
        let (mut stored, mut exact) = ([None; 7], [None; 2]);
        let count = |count: i64| u64::try_from(count).ok();
        read_struct!(thrift, {
            (id @ (1 | 2 | 5 | 6), BINARY) => stored[id as usize] = Some(thrift.binary()?),
            (3, I64) => out.null_count = count(thrift.i64()?),
            (4, I64) => out.distinct_count = count(thrift.i64()?),
            (id @ (7 | 8), BOOL) => exact[id as usize - 7] = Some(thrift.flag()),
            (9, I64) => out.nan_count = count(thrift.i64()?),
        });
        let deprecated = stored[5].or(stored[6]).is_none();
        [out.max, out.min] = [0, 1].map(|end| {
            let bytes = stored[if deprecated { 1 } else { 5 } + end]?;
            Some(Bound::new(
                &self.leaves[leaf],
                self.footer.slice_ref(bytes),
                exact[end],
            ))
        });
        // Counts that leave no room for the values that the bounds speak of are wrong.
        let bounded = out
            .min
            .iter()
            .chain(&out.max)
            .any(|bound| !bound.stored.is_empty() && !bound.is_nan());
        let rest = out
            .null_count
            .and_then(|nulls| chunk.num_values.checked_sub(nulls));
        let rest =
            rest.filter(|_| !bounded && chunk.num_values > 0 && !self.writer_overcounts_nulls());
        out.all_null = rest == Some(0) && self.leaves[leaf].max_definition_level > 0;
        out.all_nan = rest.is_some_and(|rest| rest > 0 && Some(rest) == out.nan_count);
        Ok(out.judged(self.trust(leaf, Extent::Chunk, deprecated)))
    }
}
