//! Keeps one order of categories over a series of batches, each of which has its own dictionary.
//!
//! Parquet has no place for that order but the dictionaries themselves. Readers unite those in the
//! order in which they meet their entries, so a category can only ever be added at the end.

use super::convert::{Categories, in_list};
use super::dictionary::DictionaryBuilder;
use super::{Batch, Brief, Column, Data};
use crate::error::Result;
use crate::schema::{DictionaryType, Field, Schema};

/// The most entries that may be copied because ordered dictionaries have grown. Each batch that
/// adds a category gets a copy of them all.
const MOST_COPIED: u64 = 1 << 28;

/// The categories that the dictionary fields of a schema have had so far.
///
/// A [`Writer`](crate::Writer) has its own. One that outlives the writers keeps several files in
/// one order.
pub struct CategoryOrder {
    schema: Schema,
    /// The columns that hold a field of interest, each with the number of its first leaf.
    columns: Vec<(usize, usize)>,
    /// For each leaf up to the last of interest.
    leaves: Vec<Option<Seen>>,
    /// What adds a column to the categories so far.
    add: Add,
    copied: u64,
}

/// [`Seen::add_in_order`], or [`Seen::add_any`] for a file that is being read, which defines the order. As a
/// function and not a flag, it keeps the checks and their messages out of a program that only reads.
type Add = fn(&mut Seen, &Column) -> Result<Column>;

struct Seen {
    all: DictionaryBuilder,
    kind: DictionaryType,
    /// How many categories there were before the last batch.
    before: usize,
}

impl CategoryOrder {
    /// An order for batches of `schema` that are to be written.
    pub fn new(schema: &Schema) -> CategoryOrder {
        // Unordered categories are counted while they might outgrow their codes.
        let is_watched = |kind: &DictionaryType| kind.ordered || kind.capacity() < usize::MAX;
        CategoryOrder::watching(schema, &is_watched, Seen::add_in_order)
    }

    /// An order for the batches of a scan, if they have an ordered field.
    pub(crate) fn of_scan(schema: &Schema) -> Option<Box<CategoryOrder>> {
        let order = CategoryOrder::watching(schema, &|kind| kind.ordered, Seen::add_any);
        (!order.columns.is_empty()).then(|| Box::new(order))
    }

    /// An order for batches that are to be joined, if they have an ordered field.
    pub(crate) fn of_join(schema: &Schema) -> Option<Box<CategoryOrder>> {
        let mut order = CategoryOrder::of_scan(schema)?;
        order.add = Seen::add_in_order;
        Some(order)
    }

    fn watching(
        schema: &Schema,
        is_watched: &dyn Fn(&DictionaryType) -> bool,
        add: Add,
    ) -> CategoryOrder {
        let is_watched = |field: &Field| field.meaning.dictionary().is_some_and(is_watched);
        let (mut columns, mut leaves, mut first_leaf) = (Vec::new(), Vec::new(), 0);
        for (position, column) in schema.fields().iter().enumerate() {
            if column.any(&is_watched) {
                columns.push((position, first_leaf));
                leaves.resize_with(first_leaf, || None);
                column.for_each_leaf(&mut |leaf| {
                    leaves.push(is_watched(leaf).then(|| Seen::new(leaf)))
                });
            }
            column.for_each_leaf(&mut |_| first_leaf += 1);
        }
        CategoryOrder {
            schema: schema.clone(),
            columns,
            leaves,
            add,
            copied: 0,
        }
    }

    /// Starts from the categories that `earlier` knows, for each field that has its name and type
    /// there.
    pub fn continuing(mut self, earlier: &Schema) -> CategoryOrder {
        for &(position, first_leaf) in &self.columns {
            let column = &self.schema.fields()[position];
            let old = earlier
                .position(&column.name)
                .map(|at| &earlier.fields()[at]);
            let Some(old) = old.filter(|old| old.ty.is_stored_like(&column.ty)) else {
                continue;
            };
            let mut leaves = self.leaves[first_leaf..].iter_mut();
            old.for_each_leaf(&mut |leaf| {
                let known = leaf
                    .meaning
                    .dictionary()
                    .and_then(|kind| kind.categories.as_ref());
                if let (Some(Some(seen)), Some(known)) = (leaves.next(), known) {
                    seen.all.add(known);
                }
            });
        }
        self
    }

    /// Whether the schema has no field that needs watching.
    pub(crate) fn is_idle(&self) -> bool {
        self.columns.is_empty()
    }

    /// Gives each ordered field of `batch`, which must have the schema, the dictionary of all its
    /// categories so far. It is an error if the batch has them in another order, or has a new value
    /// with no dictionary to give it a place. An error changes nothing.
    pub fn apply(&mut self, batch: &Batch) -> Result<Batch> {
        ensure!(
            *batch.schema() == self.schema,
            Usage,
            "the batch has another schema"
        );
        self.leaves
            .iter_mut()
            .flatten()
            .for_each(|seen| seen.before = seen.all.len());
        let mut columns = batch.columns().to_vec();
        for index in 0..self.columns.len() {
            let (position, mut leaf) = self.columns[index];
            match self.unite(&columns[position], &mut leaf) {
                Ok(united) => columns[position] = united,
                Err(error) => {
                    self.undo();
                    return Err(error.in_column(&self.schema.fields()[position].name));
                }
            }
        }
        Ok(Batch::trusted(
            self.schema.clone(),
            batch.num_rows(),
            columns,
        ))
    }

    /// Forgets the categories that the last batch added.
    pub(crate) fn undo(&mut self) {
        self.leaves
            .iter_mut()
            .flatten()
            .for_each(|seen| seen.all.truncate(seen.before));
    }

    /// Forgets the categories whose order does not matter.
    pub(crate) fn forget_unordered(&mut self) {
        let unordered = self
            .leaves
            .iter_mut()
            .flatten()
            .filter(|seen| !seen.kind.ordered);
        unordered.for_each(|seen| seen.all.truncate(0));
    }

    /// A column whose categories have outgrown its codes, and what kind of dictionary it is.
    pub(crate) fn overflow(&self) -> Option<(&Field, &DictionaryType)> {
        let is_full = |seen: &Seen| seen.all.len() > seen.kind.capacity();
        let leaf = self
            .leaves
            .iter()
            .position(|seen| seen.as_ref().is_some_and(is_full))?;
        let (position, _) = self.columns.iter().rfind(|(_, first)| *first <= leaf)?;
        Some((
            &self.schema.fields()[*position],
            &self.leaves[leaf].as_ref()?.kind,
        ))
    }

    /// The schema, with codes that are wide enough for all categories so far.
    pub(crate) fn widened_schema(&self) -> Schema {
        if self.overflow().is_none() {
            return self.schema.clone();
        }
        let mut leaves = self.leaves.iter();
        self.schema.map_leaves(&mut |leaf| match leaves.next() {
            Some(Some(seen)) => {
                let mut kind = seen.kind.clone();
                kind.make_room(seen.all.len());
                leaf.meaning.clone().with_dictionary(Some(kind))
            }
            _ => leaf.meaning.clone(),
        })
    }

    /// For each watched leaf in order, its categories so far.
    pub(crate) fn into_categories(self) -> impl Iterator<Item = Column> {
        self.leaves
            .into_iter()
            .flatten()
            .map(|mut seen| seen.all.entries())
    }

    /// `leaf` is the number of the column's first leaf, and is moved past its last.
    fn unite(&mut self, column: &Column, leaf: &mut usize) -> Result<Column> {
        if column.ty.children().is_empty() {
            *leaf += 1;
            return self.unite_leaf(column, *leaf - 1);
        }
        let data = match column.data() {
            Data::List { offsets, items } => {
                let items = self
                    .unite(items, leaf)
                    .map_err(|error| in_list(error, offsets))?;
                let (offsets, items) = (offsets.clone(), Box::new(items));
                Data::List { offsets, items }
            }
            Data::Struct(fields) => {
                let united = fields.iter().map(|field| self.unite(field, leaf));
                Data::Struct(united.collect::<Result<_>>()?)
            }
            other => other.clone(),
        };
        Ok(column.with_data(column.len, column.validity.clone(), data))
    }

    fn unite_leaf(&mut self, column: &Column, leaf: usize) -> Result<Column> {
        let Some(Some(seen)) = self.leaves.get_mut(leaf) else {
            return Ok(column.clone());
        };
        let known = seen.all.len();
        if !seen.kind.ordered {
            // Past this many, only 32 bits will do.
            if known <= 1 << 16 {
                match column.dictionary() {
                    Some(dictionary) => drop(seen.all.add_dictionary(dictionary)),
                    None => drop(seen.all.add_values(column)),
                }
            }
            return Ok(column.clone());
        }
        let united = (self.add)(seen, column)?;
        if seen.all.len() > known {
            self.copied += known as u64;
            ensure!(
                self.copied <= MOST_COPIED,
                Limit,
                "its ordered categories keep growing, and are now {known}; read it as stored types"
            );
        }
        Ok(united)
    }
}

impl Seen {
    fn new(leaf: &Field) -> Seen {
        let kind = leaf
            .meaning
            .dictionary()
            .expect("only a dictionary is watched");
        let mut all = DictionaryBuilder::new(&leaf.ty);
        if let Some(categories) = &kind.categories {
            all.add(categories);
        }
        let kind = kind.clone();
        Seen {
            all,
            kind,
            before: 0,
        }
    }

    fn add_any(&mut self, column: &Column) -> Result<Column> {
        Ok(self.all.encode(column))
    }

    /// Fails if the column has the categories in another order, or has a new one and no dictionary.
    fn add_in_order(&mut self, column: &Column) -> Result<Column> {
        let known = self.all.len();
        column
            .dictionary()
            .map_or(Ok(()), |dictionary| self.check_order(dictionary))?;
        let united = self.all.encode(column);
        match self.all.len() > known && column.dictionary().is_none() {
            true => Err(unplaced(&united, known)),
            false => Ok(united),
        }
    }

    /// Adds `dictionary`, and fails unless its entries are then in their own order.
    fn check_order(&mut self, dictionary: &Column) -> Result<()> {
        if self.all.has_just_added(dictionary) {
            return Ok(());
        }
        let known = self.all.len();
        let positions = self
            .all
            .add_dictionary(dictionary)
            .values::<u32>()
            .unwrap_or_default();
        // A cast can make two entries one, and then the first has the place.
        let mut met = std::collections::HashSet::new();
        if positions.is_sorted() || positions.iter().filter(|&&at| met.insert(at)).is_sorted() {
            return Ok(());
        }
        let earlier = self.all.entries().slice(0..known);
        let (new, old) = Categories::apart(dictionary, &earlier);
        Err(error!(
            Schema,
            "its categories are in the order {new}, but earlier rows have {old}, \
             and more can only be added at the end"
        ))
    }
}

/// The error for the first row of `united` whose value is not among the first `known` entries.
fn unplaced(united: &Column, known: usize) -> crate::Error {
    let is_new = |row: &usize| {
        !united.is_null(*row)
            && united
                .codes()
                .is_some_and(|codes| codes[*row] as usize >= known)
    };
    let row = (0..united.len).find(is_new).unwrap_or(0);
    let earlier = united.dictionary().unwrap_or(united).slice(0..known);
    let (value, earlier) = (Brief(united.value(row)), Categories::all(&earlier));
    let error = error!(
        Value,
        "{value} has no place among the ordered categories {earlier}; \
         give the column as a dictionary that has it"
    );
    error.at_row(row as u64)
}

impl std::fmt::Debug for CategoryOrder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CategoryOrder")
            .field("schema", &self.schema)
            .finish_non_exhaustive()
    }
}
