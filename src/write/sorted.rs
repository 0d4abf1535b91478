//! States how rows are sorted, and checks that they are.

use std::cmp::Ordering;

use crate::{Batch, Column, Data, Result, Schema, Type, Value};

/// A column that rows are sorted by. A plain path means ascending, with nulls last.
///
/// Text and bytes sort by their bytes. NaN sorts above every number, and the two zeros are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortKey {
    path: String,
    descending: bool,
    nulls_first: bool,
}

impl SortKey {
    /// The column or struct field at `path`, least value first and nulls last.
    pub fn ascending(path: impl Into<String>) -> SortKey {
        SortKey { path: path.into(), descending: false, nulls_first: false }
    }

    /// The column or struct field at `path`, greatest value first and nulls last.
    pub fn descending(path: impl Into<String>) -> SortKey {
        SortKey { descending: true, ..SortKey::ascending(path) }
    }

    /// A key as SQL's `order by` has it, such as `fare desc nulls first`.
    pub fn parse(text: &str) -> SortKey {
        fn without<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
            let (rest, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
            end.eq_ignore_ascii_case(ending).then(|| rest.trim_end())
        }
        let text = text.trim();
        let nulls_first = without(text, " nulls first");
        let rest = nulls_first.or(without(text, " nulls last")).unwrap_or(text);
        let ascending = || SortKey::ascending(without(rest, " asc").unwrap_or(rest));
        let key = without(rest, " desc").map_or_else(ascending, SortKey::descending);
        if nulls_first.is_some() { key.nulls_first() } else { key }
    }

    /// The same key, with nulls before all values.
    pub fn nulls_first(self) -> SortKey {
        SortKey { nulls_first: true, ..self }
    }
}

impl From<&str> for SortKey {
    fn from(path: &str) -> SortKey {
        SortKey::ascending(path)
    }
}

impl From<String> for SortKey {
    fn from(path: String) -> SortKey {
        SortKey::ascending(path)
    }
}

/// The claim of one writer.
#[derive(Default)]
pub(super) struct Sorting {
    /// Each key, with the steps to its field and the index of its leaf.
    keys: Vec<(SortKey, Vec<usize>, usize)>,
    /// The keys of the last row so far.
    last: Option<Vec<Column>>,
}

impl Sorting {
    pub fn new(keys: &[SortKey], schema: &Schema) -> Result<Sorting> {
        let mut sorting = Sorting::default();
        for key in keys {
            let (path, steps) = (&key.path, schema.resolve(&key.path)?);
            let mut fields = schema.fields();
            for &step in &steps[..steps.len() - 1] {
                ensure!(
                    fields[step].ty.item().is_none(),
                    Usage,
                    "rows cannot be sorted by {path:?}, which is in a list"
                );
                fields = fields[step].ty.children();
            }
            let ty = &fields[steps[steps.len() - 1]].ty;
            let unordered = matches!(ty, Type::Interval | Type::Geometry { .. } | Type::Geography { .. });
            ensure!(ty.children().is_empty() && !unordered, Usage, "rows cannot be sorted by {path:?}, of type {ty}");
            ensure!(sorting.keys.iter().all(|known| known.1 != steps), Usage, "{path:?} is a sort key twice");
            let leaf = schema.leaves_at(&steps).start;
            sorting.keys.push((key.clone(), steps, leaf));
        }
        Ok(sorting)
    }

    /// Each key's leaf, whether it descends, and whether its nulls come first.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (usize, bool, bool)> {
        self.keys.iter().map(|(key, _, leaf)| (*leaf, key.descending, key.nulls_first))
    }

    /// Lets the next row have any keys.
    pub fn restart(&mut self) {
        self.last = None;
    }

    /// Checks that `batch`, which has rows, is in order and follows the one before. An error changes nothing.
    pub fn check(&mut self, batch: &Batch) -> Result<()> {
        let column = |steps: &[usize]| {
            steps[1..].iter().fold(&batch.columns()[steps[0]], |column, &step| match column.data() {
                Data::Struct(fields) => &fields[step],
                _ => column,
            })
        };
        let columns: Vec<&Column> = self.keys.iter().map(|(_, steps, _)| column(steps)).collect();
        let rows = if columns.is_empty() { return Ok(()) } else { batch.num_rows() };
        for row in usize::from(self.last.is_none())..rows {
            for (index, ((key, ..), column)) in self.keys.iter().zip(&columns).enumerate() {
                let before = match &self.last {
                    Some(last) if row == 0 => last[index].value(0),
                    _ => column.value(row - 1),
                };
                match key.compare(before, column.value(row)) {
                    Ordering::Less => break,
                    Ordering::Equal => {}
                    Ordering::Greater => {
                        let error = error!(Value, "the row sorts before the one above it, against `sorted_by`");
                        return Err(error.in_column(&key.path).at_row(row as u64));
                    }
                }
            }
        }
        self.last = Some(columns.iter().map(|column| column.slice(rows - 1..rows)).collect());
        Ok(())
    }
}

impl SortKey {
    /// Compares two values of one column.
    fn compare(&self, first: Value<'_>, second: Value<'_>) -> Ordering {
        use Value::*;
        let floats = |a: f64, b: f64| a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
        let order = match (first, second) {
            (Null, _) | (_, Null) => {
                let order = matches!(first, Null).cmp(&matches!(second, Null));
                return if self.nulls_first { order.reverse() } else { order };
            }
            (Bool(a), Bool(b)) => a.cmp(&b),
            (Int(a), Int(b)) => a.cmp(&b),
            (UInt(a), UInt(b)) => a.cmp(&b),
            (Float32(a), Float32(b)) => floats(a.into(), b.into()),
            (Float64(a), Float64(b)) => floats(a, b),
            (Decimal(a), Decimal(b)) => a.unscaled.cmp(&b.unscaled),
            (BigDecimal(a), BigDecimal(b)) => {
                let top = |bytes: &[u8]| bytes.last().map(|&byte| byte as i8);
                top(a.unscaled).cmp(&top(b.unscaled)).then_with(|| a.unscaled.iter().rev().cmp(b.unscaled.iter().rev()))
            }
            (Date(a), Date(b)) => a.0.cmp(&b.0),
            (Time(a), Time(b)) => a.ticks.cmp(&b.ticks),
            (Timestamp(a), Timestamp(b)) => a.ticks.cmp(&b.ticks),
            (Int96(a), Int96(b)) => a.nanos().cmp(&b.nanos()),
            (Uuid(a), Uuid(b)) => a.0.cmp(&b.0),
            (Str(a), Str(b)) => a.cmp(b),
            (Bytes(a), Bytes(b)) => a.cmp(b),
            _ => Ordering::Equal,
        };
        if self.descending { order.reverse() } else { order }
    }
}
