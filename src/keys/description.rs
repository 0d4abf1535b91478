//! A schema together with the keys that describe it.

use std::collections::HashSet;

use super::arrow::{self, ArrowSchema};
use super::calendar::{self, Calendars};
use super::dialect::{self, Input, Joining};
use super::{OPAQUE, RangeIndex, agree, last_values, set};
use crate::error::Result;
use crate::schema::{Field, KeyValue, Schema};

/// The columns of a table, with key-value metadata that is true of them.
///
/// Other programs keep much of what their data means in a file's metadata: pandas its index and
/// dtypes, Spark its intervals and calendar, Hugging Face its labels, GeoParquet its coordinate
/// system. A description keeps those keys right when the table changes. Give it to
/// [`WriterBuilder::inherit`](crate::WriterBuilder::inherit), and the program that made the data
/// reads the new file as it read the old.
///
/// ```
/// let file = lath::Reader::open("testdata/meaning/frame.pandas.parquet")?;
/// let scan = file.scan().select(["level", "count"]).build()?;
/// let selected = file.description().follow(scan.schema());
/// let renamed = selected.rename("count", "visits")?;
/// assert!(renamed.schema().field("level")?.meaning.is_ordered());
/// assert!(renamed.entries().iter().any(|entry| entry.key == "pandas"));
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    schema: Schema,
    entries: Vec<KeyValue>,
}

impl Description {
    /// The columns of `schema`, which `entries` describe. A key that repeats has its last value. If
    /// the entries name a calendar, the dates and timestamps of the schema get it.
    pub fn new(schema: &Schema, entries: &[KeyValue]) -> Description {
        let mut all = entries.to_vec();
        // arrow-rs keeps a table's metadata nowhere but inside its Arrow schema.
        if let Some(mut arrow) = KeyValue::find(entries, arrow::KEY).and_then(ArrowSchema::new) {
            let outside: HashSet<_> = entries.iter().map(|entry| &entry.key).collect();
            let inside = arrow.entries().into_iter().flatten();
            all.extend(inside.filter(|entry| !outside.contains(&entry.key)));
        }
        let mut entries = last_values(all.into_iter().filter(|entry| entry.key != arrow::KEY));
        let calendars = Calendars::of_keys(&entries).with_those_of(schema);
        calendars.record(&mut entries);
        let schema = calendars.label_all(schema);
        Description { schema, entries }
    }

    /// The columns, with their meanings.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The key-value metadata. `ARROW:schema` is not among it: the fields' meanings stand for that.
    pub fn entries(&self) -> &[KeyValue] {
        &self.entries
    }

    /// The description of the table once its columns have been selected, cast or added to, so that
    /// they are those of `schema`. Columns and the fields inside them are matched by name.
    pub fn follow(&self, schema: &Schema) -> Description {
        if *schema == self.schema {
            return self.clone();
        }
        self.edit(schema, &|_| false)
    }

    /// The same, with nothing that the keys said about the column or field at `path`. Give a column
    /// another type and then this, and it no longer conflicts with anything in a join.
    pub fn forget(&self, path: &str) -> Description {
        let Ok(steps) = self.schema.resolve(path) else {
            return self.clone();
        };
        let (mut fields, mut names) = (self.schema.fields(), Vec::new());
        for step in steps {
            names.push(fields[step].name.clone());
            fields = fields[step].ty.children();
        }
        self.edit(&self.schema, &|path| path.starts_with(&names))
    }

    fn edit(&self, schema: &Schema, forgets: &dyn Fn(&[String]) -> bool) -> Description {
        let mut entries = self.entries.clone();
        dialect::follow(&mut entries, &self.schema, schema, forgets);
        if !is_stored_alike(&self.schema, schema) {
            OPAQUE.iter().for_each(|key| set(&mut entries, key, None));
        }
        Description::new(schema, &entries)
    }

    /// The description of the table once the column `old` is called `new`.
    pub fn rename(&self, old: &str, new: &str) -> Result<Description> {
        let position = self
            .schema
            .position(old)
            .ok_or_else(|| self.schema.unknown(&[old]))?;
        let is_free = self
            .schema
            .position(new)
            .is_none_or(|taken| taken == position);
        ensure!(is_free, Schema, "there is already a column {new:?}");
        let (mut fields, mut entries) = (self.schema.fields().to_vec(), self.entries.clone());
        fields[position].name = new.to_owned();
        dialect::rename(&mut entries, &self.schema, old, new);
        OPAQUE.iter().for_each(|key| set(&mut entries, key, None));
        let schema = Schema::new(fields);
        Ok(Description { schema, entries })
    }

    /// The description of the rows of all `inputs` together, as `schema`. Each input comes with its
    /// name, for errors. [`Meaning::join`](crate::Meaning::join) gives the meanings for `schema`.
    ///
    /// Bounding boxes are widened, and other keys are kept if all inputs share them. It is an error if
    /// two inputs label a column of `schema` differently, such as with two coordinate systems. A
    /// [`RangeIndex`] needs the inputs' numbers of rows, so that is left to the caller.
    pub fn join(inputs: &[(&Description, &str)], schema: &Schema) -> Result<Description> {
        let Some((first, _)) = inputs.first() else {
            return Ok(Description::new(schema, &[]));
        };
        let (mut entries, is_same) = (first.entries.clone(), |(other, _): &(&Description, _)| {
            other == first
        });
        if inputs.iter().all(is_same) {
            return Ok(first.follow(schema));
        }
        for (other, _) in inputs {
            let shared: HashSet<_> = other
                .entries
                .iter()
                .map(|entry| (&entry.key, &entry.value))
                .collect();
            entries.retain(|entry| shared.contains(&(&entry.key, &entry.value)));
            if !is_stored_alike(&other.schema, schema) {
                OPAQUE.iter().for_each(|key| set(&mut entries, key, None));
            }
        }
        join_dialects(inputs, schema, Joining::Equals, &mut entries)?;
        calendar::join(
            inputs.iter().map(|(input, _)| input.entries()),
            schema,
            &mut entries,
        );
        Ok(Description::new(schema, &entries))
    }

    /// The description of this table once `rows` have been added to it. Its columns and its other keys
    /// stay, and bounding boxes are widened. `names` are what errors call the table and the rows.
    ///
    /// It is an error if the rows would mean something else there. Their values must still be
    /// [converted](crate::Batch::convert) to the schema, which checks units, calendars and categories.
    pub fn append(&self, rows: &Description, names: [&str; 2]) -> Result<Description> {
        if self == rows {
            return Ok(self.clone());
        }
        for new in rows.schema.fields() {
            if let Some(position) = self.schema.position(&new.name) {
                let old = &self.schema.fields()[position];
                agree::check_append((old, names[0]), (new, names[1]))
                    .map_err(|error| error.in_column(&new.name))?;
            }
        }
        let mut entries = self.entries.clone();
        let inputs = [(self, names[0]), (rows, names[1])];
        join_dialects(&inputs, &self.schema, Joining::Append, &mut entries)?;
        Ok(Description::new(&self.schema, &entries))
    }

    /// What the keys say that inputs must agree on to be joined, a line for each field. Descriptions
    /// with one schema and the same labels can always be joined.
    pub fn labels(&self) -> Vec<String> {
        dialect::labels(&self.entries, &self.schema)
    }

    /// The columns that their writer would read as another type if they held a null: pandas' plain integers and
    /// booleans.
    pub fn changed_by_nulls(&self) -> Vec<String> {
        dialect::changed_by_nulls(&self.entries, &self.schema)
    }

    /// The columns that are pandas' index.
    pub fn index_columns(&self) -> Vec<String> {
        super::pandas::index_columns(&self.entries)
    }

    /// pandas' index, if that is a range.
    pub fn range_index(&self) -> Option<RangeIndex> {
        RangeIndex::find(&self.entries)
    }

    /// The same with this range as pandas' index, or none. It stays as it is if it has no pandas
    /// metadata, or its index is made of columns.
    pub fn with_range_index(mut self, range: Option<&RangeIndex>) -> Description {
        RangeIndex::store(range, &mut self.entries);
        self
    }
}

/// What a writer needs to know beside the three questions.
#[cfg(feature = "write")]
impl Description {
    /// The same, for a table of `rows` rows to which those of `next` are added. In an append, it is an
    /// error for an index to be lost even if it has no name.
    pub(crate) fn continue_index(
        self,
        rows: u64,
        next: &Description,
        is_append: bool,
    ) -> Result<Description> {
        let (own, new) = (self.range_index(), next.range_index());
        // The batches of one table each have the range of the whole.
        if !is_append && own.as_ref().is_some_and(|own| own.rows() > rows) {
            return Ok(self);
        }
        let own = own
            .filter(|own| own.rows() == rows)
            .unwrap_or(RangeIndex::counting(rows));
        // A table that pandas did not make has no labels to go on from.
        let is_pandas = KeyValue::find(&self.entries, super::pandas::KEY).is_some();
        let is_nothing = |new: &RangeIndex| new.is_default() || new.name.is_none() && !is_pandas;
        if own.is_default() && new.as_ref().is_none_or(is_nothing) {
            return Ok(self.with_range_index(None));
        }
        let united = match &new {
            _ if rows == 0 => new.clone(),
            Some(new) => own.followed_by(new),
            None => None,
        };
        let is_named = own.name.is_some() || new.as_ref().is_some_and(|new| new.name.is_some());
        if united.is_none() && (is_append || is_named) {
            let new = new.map_or("none".to_owned(), |new| new.to_string());
            let message = format!("pandas' index is {own} so far, but the new rows have {new}");
            return Err(error!(Schema, "{message}; {STORE_THE_INDEX}"));
        }
        Ok(self.with_range_index(united.as_ref()))
    }

    /// Fails if the index is what a [join](RangeIndex::join) leaves of one that it could not keep.
    pub(crate) fn check_index_is_kept(&self) -> Result<()> {
        match self
            .range_index()
            .filter(|range| *range == range.lost())
            .and_then(|range| range.name)
        {
            Some(name) => {
                let message = format!(
                    "pandas' index {name} is a range in each input, and no one range joins them"
                );
                Err(error!(Schema, "{message}; {STORE_THE_INDEX}"))
            }
            None => Ok(()),
        }
    }

    /// The same, for a file that turns out to have `rows` rows. It is an error for the index not to fit
    /// them if it has a name, or in an append.
    pub(crate) fn settle_index(self, rows: u64, is_append: bool) -> Result<Description> {
        match self.range_index().filter(|range| range.rows() != rows) {
            None => Ok(self),
            Some(range) if rows > 0 && range.name.is_some() || is_append && !range.is_default() => {
                Err(error!(
                    Schema,
                    "pandas' index would be {range} for {rows} rows; {STORE_THE_INDEX}"
                ))
            }
            Some(_) => Ok(self.with_range_index(None)),
        }
    }

    /// The same, once the columns that `has_nulls` picks hold nulls. pandas would otherwise read their integers
    /// as floats.
    pub(crate) fn allow_nulls(mut self, has_nulls: &dyn Fn(&str) -> bool) -> Description {
        dialect::allow_nulls(&mut self.entries, &self.schema, has_nulls);
        self
    }

    /// Fails if setting `entries` would put the table's dates in another calendar.
    pub(crate) fn check_calendar_stays(&self, entries: &[KeyValue]) -> Result<()> {
        let all = last_values(self.entries.iter().chain(entries).cloned());
        let bare = self.schema.without_meaning();
        let [old, new] =
            [&self.entries, &all].map(|entries| Calendars::of_keys(entries).label_all(&bare));
        match old
            .fields()
            .iter()
            .zip(new.fields())
            .find(|(old, new)| old != new)
        {
            Some((old, new)) => {
                let message = format!(
                    "the new metadata would turn {} into {}",
                    old.describe(),
                    new.describe()
                );
                Err(error!(Schema, "{message} in the file's own rows").in_column(&old.name))
            }
            None => Ok(()),
        }
    }

    /// All entries of a footer, for a file that has `schema`. Those in `given` win over any other.
    pub(crate) fn to_footer(&self, schema: &Schema, given: &[KeyValue]) -> Vec<KeyValue> {
        // Even for the same schema, this drops what the keys say about columns that are not there.
        let edited = self.edit(schema, &|_| false).entries;
        let given = given
            .iter()
            .filter(|entry| entry.key != arrow::KEY)
            .cloned();
        let mut entries = last_values(edited.into_iter().chain(given));
        let encoded = arrow::encode(schema, &entries);
        set(&mut entries, arrow::KEY, encoded.as_deref());
        entries
    }
}

#[cfg(feature = "write")]
const STORE_THE_INDEX: &str = RangeIndex::REMEDY;

fn is_stored_alike(a: &Schema, b: &Schema) -> bool {
    let bare = |schema: &Schema| {
        schema
            .fields()
            .iter()
            .map(Field::without_meaning)
            .collect::<Vec<_>>()
    };
    a == b || a.fields().len() == b.fields().len() && bare(a) == bare(b)
}

fn join_dialects(
    inputs: &[(&Description, &str)],
    schema: &Schema,
    joining: Joining,
    entries: &mut Vec<KeyValue>,
) -> Result<()> {
    for dialect in dialect::ALL {
        let inputs = inputs
            .iter()
            .map(|(input, name)| Input::new(dialect, &input.schema, &input.entries, name));
        dialect::join(
            dialect,
            &inputs.collect::<Vec<_>>(),
            schema,
            joining,
            entries,
        )?;
    }
    Ok(())
}
