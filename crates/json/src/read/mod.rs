//! Reads JSON Lines: the settings, and the passes that infer types and build batches.

mod chunks;
mod decode;
mod inference;
mod input;
mod keys;
mod kinds;
mod limits;
mod observe;
mod other_formats;
mod pass;
mod scalar;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use inference::{Inference, KeptAsText};
pub use input::Input;
use lath::{Batch, Error, Field, Limits, Result, Schema, Table, Type};
use pass::Pass;
use scalar::Casts;

/// The settings of a read, and its steps.
///
/// ```
/// use lath::Type;
/// use lath_json::{Input, ReadOptions};
///
/// let input = Input::from_bytes(r#"{"text": "a", "day": "2024-02-29", "html": "<p>a</p>"}"#);
/// let options = ReadOptions::new().select(["day", "text"]).override_type("day", Type::Date);
/// let schema = options.schema(&options.infer(&input)?)?;
/// for batch in options.batches(&input, &schema)? {
///     assert_eq!(batch?.column::<lath::Date>("day")?.get(0), Some(lath::Date(19782)));
/// }
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone)]
pub struct ReadOptions {
    /// Only the names count.
    select: Option<Schema>,
    fill_missing: bool,
    overrides: Arc<BTreeMap<String, Type>>,
    strict: bool,
    ignore_unknown_keys: bool,
    on_bad_line: Option<Arc<dyn Fn(Error) + Send + Sync>>,
    limit: Option<u64>,
    threads: usize,
    batch_bytes: usize,
    max_zstd_window: u64,
    limits: Limits,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            select: None,
            fill_missing: false,
            overrides: Arc::default(),
            strict: false,
            ignore_unknown_keys: false,
            on_bad_line: None,
            limit: None,
            threads: 0,
            batch_bytes: 1 << 20,
            max_zstd_window: crate::compression::LARGEST_WINDOW,
            limits: Limits::default(),
        }
    }
}

impl ReadOptions {
    /// Every key and every row, on all cores, failing at the first bad line.
    pub fn new() -> ReadOptions {
        ReadOptions::default()
    }

    /// Reads only these top-level keys, in this order. The other values are checked, but not built.
    pub fn select(self, keys: impl IntoIterator<Item = impl Into<String>>) -> ReadOptions {
        let mut seen = std::collections::HashSet::new();
        let distinct = keys
            .into_iter()
            .map(Into::into)
            .filter(|key: &String| seen.insert(key.clone()));
        ReadOptions {
            select: Some(Schema::new(
                distinct.map(|key| Field::optional(key, Type::Null)),
            )),
            ..self
        }
    }

    /// Makes a selected or overridden key that no row has a column of nulls. By default it is an error.
    pub fn fill_missing(self, fill_missing: bool) -> ReadOptions {
        ReadOptions {
            fill_missing,
            ..self
        }
    }

    /// Gives a top-level key this type instead of the inferred one. A value that does not fit makes its line bad.
    pub fn override_type(mut self, key: impl Into<String>, ty: Type) -> ReadOptions {
        Arc::make_mut(&mut self.overrides).insert(key.into(), ty);
        self
    }

    /// Makes a line bad if a value is of another kind than the first in its field, where by default the field would be
    /// kept as JSON text. With a given schema, it also refuses casts such as that of `"7"` to `int64`.
    pub fn strict(self, strict: bool) -> ReadOptions {
        ReadOptions { strict, ..self }
    }

    /// Passes over keys that a given schema lacks, at any depth. By default they make their line bad.
    pub fn ignore_unknown_keys(self, ignore_unknown_keys: bool) -> ReadOptions {
        ReadOptions {
            ignore_unknown_keys,
            ..self
        }
    }

    /// Leaves out bad lines, and gives each one's error to `report`, once and in order, as batches are read. Damage to
    /// the stream, such as a compressed file that is cut short, still ends the read.
    ///
    /// In a [range](Input::range) that starts inside a file, these errors have a byte offset but no line number.
    pub fn skip_bad_lines(self, report: impl Fn(Error) + Send + Sync + 'static) -> ReadOptions {
        ReadOptions {
            on_bad_line: Some(Arc::new(report)),
            ..self
        }
    }

    /// Stops after this many rows. Later lines have no part in the types, and cannot fail the read.
    pub fn limit(self, rows: u64) -> ReadOptions {
        ReadOptions {
            limit: Some(rows),
            ..self
        }
    }

    /// The most threads to use, counting the caller. The default, 0, is one for each core.
    pub fn threads(self, threads: usize) -> ReadOptions {
        ReadOptions { threads, ..self }
    }

    /// Makes each batch from the lines that start in this much text. Default: 1 MiB.
    pub fn batch_bytes(self, bytes: usize) -> ReadOptions {
        ReadOptions {
            batch_bytes: bytes.clamp(1, 1 << 30),
            ..self
        }
    }

    /// The most memory that a zstd file may ask for as its window, rounded down to a power of two. Default: 2 GiB.
    pub fn max_zstd_window(self, bytes: u64) -> ReadOptions {
        ReadOptions {
            max_zstd_window: bytes,
            ..self
        }
    }

    /// Bounds what a file may ask for. [`Limits::decoded_bytes`] applies to the text of a line, to its values, to a
    /// batch, to a zstd window above 8 MiB, and to the whole of a [`read`](ReadOptions::read). Unless it is set, a
    /// line may have 2 GiB, but in a compressed file only 32 MiB or 100 times the stored bytes up to there.
    pub fn limits(self, limits: Limits) -> ReadOptions {
        ReadOptions { limits, ..self }
    }

    fn selects(&self, key: &str) -> bool {
        self.select
            .as_ref()
            .is_none_or(|selected| selected.position(key).is_some())
    }

    fn override_of(&self, key: &str) -> Option<&Type> {
        self.overrides.get(key)
    }

    /// Goes through `input` to see what its fields hold.
    pub fn infer(&self, input: &Input) -> Result<Inference> {
        let quiet = if self.on_bad_line.is_some() {
            self.clone().skip_bad_lines(drop)
        } else {
            self.clone()
        };
        let (options, rank) = (self.clone(), input.rank);
        let mut all = Inference::default();
        for part in Pass::new(input, quiet, move |lines| {
            observe::observe(lines, &options, rank)
        })? {
            all.merge(part?).map_err(|error| input.blame(error))?;
        }
        Ok(all)
    }

    /// The schema that holds every value seen, with the selection and the overrides applied. All fields are nullable.
    pub fn schema(&self, inference: &Inference) -> Result<Schema> {
        inference.schema(self)
    }

    /// Reads `input` as batches of `schema`, which may be inferred or the caller's own. An absent key is null.
    pub fn batches(&self, input: &Input, schema: &Schema) -> Result<Batches> {
        self.batches_with(
            input,
            schema,
            if self.strict {
                Casts::None
            } else {
                Casts::Checked
            },
        )
    }

    fn batches_with(&self, input: &Input, schema: &Schema, casts: Casts) -> Result<Batches> {
        let (options, own) = (self.clone(), schema.clone());
        let pass = Pass::new(input, self.clone(), move |lines| {
            decode::decode(lines, &own, &options, casts)
        })?;
        Ok(Batches {
            pass,
            schema: schema.clone(),
        })
    }

    /// Infers the types of `input`, and reads all of it into memory.
    pub fn read(&self, input: &Input) -> Result<Table> {
        let input = input.replayable()?;
        if let Some(table) = self
            .presume(&input)
            .and_then(|(batches, _)| self.collect(batches, &input).ok())
        {
            return Ok(table);
        }
        self.collect(
            self.batches(&input, &self.schema(&self.infer(&input)?)?)?,
            &input,
        )
    }

    fn collect(&self, mut batches: Batches, input: &Input) -> Result<Table> {
        let (mut all, mut filled) = (Vec::new(), 0);
        while let Some(batch) = batches.next().transpose()? {
            filled += batch.memory_size() as u64;
            let limit = self.limits.decoded_bytes_for(batches.pass.stored_bytes());
            if filled > limit {
                return Err(input.blame(error!(
                    Limit,
                    "the rows fill more than the limit of {limit} (Limits::decoded_bytes); read them in batches"
                )));
            }
            all.push(batch);
        }
        Table::new(batches.schema, all)
    }

    /// Reads `input` in one pass, with the types of its first rows, if those look settled, and says which fields stay
    /// JSON text.
    ///
    /// If the batches end with no error, they and their schema are just what inferring from all rows would give. An
    /// error may only mean that a later row needs another type: drop the batches, and [`infer`](ReadOptions::infer).
    /// Bad lines are never skipped.
    pub fn presume(&self, input: &Input) -> Option<(Batches, Vec<KeptAsText>)> {
        const SAMPLE_ROWS: u64 = 500;
        let exact = ReadOptions {
            on_bad_line: None,
            ignore_unknown_keys: false,
            strict: false,
            ..self.clone()
        };
        let sample = exact
            .clone()
            .limit(self.limit.map_or(SAMPLE_ROWS, |rows| rows.min(SAMPLE_ROWS)))
            .infer(input)
            .ok()?;
        let schema = exact.clone().fill_missing(false).schema(&sample).ok()?;
        let kept = sample.kept_as_text();
        let settled = !sample.root.has_empty_object() && (!self.strict || kept.is_empty());
        settled
            .then(|| exact.batches_with(input, &schema, Casts::None).ok())
            .flatten()
            .zip(Some(kept))
    }
}

/// The batches of an input, in order and none empty. The rows before an error come first, and nothing follows it.
pub struct Batches {
    pass: Pass<Result<Batch>>,
    schema: Schema,
}

impl Batches {
    /// The schema of every batch.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.pass
            .by_ref()
            .map(|made| made?)
            .find(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0))
    }
}
