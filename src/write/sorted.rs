//! States how rows are sorted, and checks that they are.

use std::ops::Range;

use crate::value::order::{SortCheck, is_sortable};
use crate::{Batch, Column, Result, Schema, SortingColumn};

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
        SortKey {
            path: path.into(),
            descending: false,
            nulls_first: false,
        }
    }

    /// The column or struct field at `path`, greatest value first and nulls last.
    pub fn descending(path: impl Into<String>) -> SortKey {
        SortKey {
            descending: true,
            ..SortKey::ascending(path)
        }
    }

    /// A key as SQL's `order by` has it, such as `fare desc nulls first`.
    #[inline]
    pub fn parse(text: &str) -> SortKey {
        #[inline]
        fn without<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
            let (rest, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
            end.eq_ignore_ascii_case(ending).then(|| rest.trim_end())
        }
        let text = text.trim();
        let nulls_first = without(text, " nulls first");
        let rest = nulls_first.or(without(text, " nulls last")).unwrap_or(text);
        let ascending = || SortKey::ascending(without(rest, " asc").unwrap_or(rest));
        let key = without(rest, " desc").map_or_else(ascending, SortKey::descending);
        if nulls_first.is_some() {
            key.nulls_first()
        } else {
            key
        }
    }

    /// The key at `path`, in the direction that a file records.
    pub(super) fn of(path: &str, recorded: SortingColumn) -> SortKey {
        SortKey {
            path: path.to_owned(),
            descending: recorded.descending,
            nulls_first: recorded.nulls_first,
        }
    }

    /// The same key, with nulls before all values.
    pub fn nulls_first(self) -> SortKey {
        SortKey {
            nulls_first: true,
            ..self
        }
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
    /// Each key's path, and the steps to its field.
    paths: Vec<(String, Vec<usize>)>,
    check: SortCheck,
    /// For an order that is only recorded where it holds: the rows that sort before the one above.
    breaks: Option<Vec<u64>>,
}

/// After so many rows out of order, no later row group is taken to be sorted.
const MOST_BREAKS: usize = 1 << 16;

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
            ensure!(
                is_sortable(ty),
                Usage,
                "rows cannot be sorted by {path:?}, of type {ty}"
            );
            ensure!(
                sorting.paths.iter().all(|known| known.1 != steps),
                Usage,
                "{path:?} is a sort key twice"
            );
            let leaf = schema.leaves_at(&steps).start;
            sorting.check.keys.push(SortingColumn {
                leaf,
                descending: key.descending,
                nulls_first: key.nulls_first,
            });
            sorting.paths.push((path.clone(), steps));
        }
        Ok(sorting)
    }

    /// An order that is recorded for the row groups that turn out to have it. It has as many of `keys`,
    /// from the first, as `schema` can be sorted by.
    pub fn where_it_holds(keys: &[SortKey], schema: &Schema) -> Sorting {
        let usable = |key: &&SortKey| Sorting::new(std::slice::from_ref(key), schema).is_ok();
        let keys = &keys[..keys.iter().take_while(usable).count()];
        Sorting {
            breaks: Some(Vec::new()),
            ..Sorting::new(keys, schema).unwrap_or_default()
        }
    }

    /// The order to record for a row group, whose `rows` are counted among those that were checked.
    pub fn claim_for(&self, rows: Range<u64>) -> &[SortingColumn] {
        let breaks = self.breaks.as_deref().unwrap_or_default();
        let holds = match breaks.get(breaks.partition_point(|&row| row <= rows.start)) {
            Some(&next) => next >= rows.end,
            None => breaks.len() < MOST_BREAKS,
        };
        if holds { &self.check.keys } else { &[] }
    }

    /// Lets the next row have any keys.
    pub fn restart(&mut self) {
        self.check.last.clear();
    }

    /// Checks that `batch`, which has rows, is in order and follows the one before. An error changes nothing.
    /// Its first row has this number.
    pub fn check(&mut self, batch: &Batch, first_row: u64) -> Result<()> {
        let columns: Vec<&Column> = self
            .paths
            .iter()
            .map(|(_, steps)| batch.follow(steps).0)
            .collect();
        if let Some(breaks) = &mut self.breaks {
            let mut start = 0;
            while breaks.len() < MOST_BREAKS {
                let rest: Vec<Column> = columns
                    .iter()
                    .map(|column| column.slice(start..column.len()))
                    .collect();
                let Some((_, row)) = self
                    .check
                    .first_out_of_order(&rest.iter().collect::<Vec<_>>())
                else {
                    break;
                };
                start += row;
                breaks.push(first_row + start as u64);
                self.check.last.clear();
            }
            return Ok(());
        }
        let Some((position, row)) = self.check.first_out_of_order(&columns) else {
            return Ok(());
        };
        let error = error!(
            Value,
            "the row sorts before the one above it, against `sorted_by`"
        );
        Err(error.in_column(&self.paths[position].0).at_row(row as u64))
    }
}
