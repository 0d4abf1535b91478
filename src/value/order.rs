//! Checks that rows are sorted, for the writer that claims it and for the validator that tests the claim.

use std::cmp::Ordering;

use super::key::{Domain, Key};
use crate::{Column, SortingColumn, Type};

/// Whether the format gives the values of `ty` an order.
pub(crate) fn is_sortable(ty: &Type) -> bool {
    ty.children().is_empty()
        && !matches!(
            ty,
            Type::Interval | Type::Geometry { .. } | Type::Geography { .. }
        )
}

/// Follows the rows of one batch after another.
#[derive(Default)]
pub(crate) struct SortCheck {
    pub keys: Vec<SortingColumn>,
    /// Whether NaN may stand anywhere, and not only above every number.
    pub excuses_nan: bool,
    /// The keys of the last row so far. Without them, the next row may have any.
    pub last: Vec<Column>,
}

impl SortCheck {
    /// Takes more rows, at least one, as a column for each key. If one sorts before the one above it, nothing is taken,
    /// and the result is the position of the key that shows it, and the row.
    #[inline]
    pub fn first_out_of_order(&mut self, columns: &[&Column]) -> Option<(usize, usize)> {
        let rows = columns.first()?.len();
        let domains: Vec<Domain> = columns
            .iter()
            .map(|column| Domain::of(column.ty()))
            .collect();
        for row in usize::from(self.last.is_empty())..rows {
            for (position, (&column, &domain)) in columns.iter().zip(&domains).enumerate() {
                let before = match row {
                    0 => key_at(&self.last[position], 0, domain),
                    _ => key_at(column, row - 1, domain),
                };
                match self.compare(
                    self.keys[position],
                    before,
                    key_at(column, row, domain),
                    domain,
                ) {
                    Ordering::Less => break,
                    Ordering::Equal => {}
                    Ordering::Greater => return Some((position, row)),
                }
            }
        }
        self.last = columns
            .iter()
            .map(|column| column.slice(rows - 1..rows))
            .collect();
        None
    }

    #[inline]
    fn compare(
        &self,
        key: SortingColumn,
        first: Option<Key<'_>>,
        second: Option<Key<'_>>,
        domain: Domain,
    ) -> Ordering {
        let (order, reversed) = match (&first, &second) {
            (None, _) | (_, None) => (first.is_none().cmp(&second.is_none()), key.nulls_first),
            _ if self.excuses_nan && (first == domain.nan()) != (second == domain.nan()) => {
                (Ordering::Less, false)
            }
            _ => (first.cmp(&second), key.descending),
        };
        if reversed { order.reverse() } else { order }
    }
}

#[inline]
fn key_at(column: &Column, row: usize, domain: Domain) -> Option<Key<'_>> {
    (!column.is_null(row)).then(|| domain.key_at(column, row))
}
