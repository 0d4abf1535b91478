//! `lath.Writer`: Arrow data to one Parquet file.

use std::collections::BTreeMap;
use std::sync::Arc;

use lath::{
    Batch, Codec, Description, Encoding, Error, ErrorKind, KeyValue, PageVersion, SortKey,
    WriterBuilder,
};
use lath_dataset::Upload;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::blocking::InProgress;

use crate::consume::{Consumer, consume};
use crate::error::{Result, usage};
use crate::schema::description_of;
use crate::settings::Settings;
use crate::storage::{ObjectSink, Storage};

type Step = Box<dyn Fn(WriterBuilder) -> WriterBuilder + Send + Sync>;

/// The settings of a Parquet file, which wait for its schema.
#[derive(Clone)]
pub struct Parquet {
    steps: Arc<Vec<Step>>,
    metadata: Vec<KeyValue>,
}

#[derive(FromPyObject)]
enum Text {
    Str(String),
    Bytes(PyBackedBytes),
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        match self {
            Text::Str(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }
}

fn step<T: Clone + Send + Sync + 'static>(
    given: Option<T>,
    set: fn(WriterBuilder, T) -> WriterBuilder,
) -> Step {
    Box::new(move |builder| given.iter().cloned().fold(builder, set))
}

/// A step that is taken for each entry of a dictionary by column.
fn each<T: Clone + Send + Sync + 'static>(
    given: Vec<(String, T)>,
    set: fn(WriterBuilder, String, T) -> WriterBuilder,
) -> Step {
    Box::new(move |builder| {
        given
            .iter()
            .cloned()
            .fold(builder, |builder, (column, value)| {
                set(builder, column, value)
            })
    })
}

impl Parquet {
    pub fn new(settings: &Settings<'_>) -> Result<Parquet> {
        let is_given = settings.has("codec")? || settings.has("level")?;
        let codec = Some(settings.codec("snappy")?).filter(|_| is_given);
        let by_column = |name| {
            Ok::<BTreeMap<String, String>, crate::error::Failure>(
                settings.take(name)?.unwrap_or_default(),
            )
        };
        let codecs = by_column("column_codecs")?
            .into_iter()
            .map(|(column, name)| Ok((column, Codec::named(&name, None)?)));
        let encodings = by_column("column_encodings")?
            .into_iter()
            .map(|(column, name)| Ok((column, name.parse::<Encoding>()?)));
        let rate = settings.take("bloom_filter_rate")?.unwrap_or(0.01);
        let blooms = settings
            .names("bloom_filters")?
            .into_iter()
            .flatten()
            .map(|column| (column, rate));
        let keys = settings.names("sorted_by")?.map(|keys| {
            keys.iter()
                .map(|key| SortKey::parse(key))
                .collect::<Vec<_>>()
        });
        let version = settings
            .take("v2_pages")?
            .map(|v2| if v2 { PageVersion::V2 } else { PageVersion::V1 });
        let steps = vec![
            step(codec, WriterBuilder::codec),
            step(settings.take("compact")?, WriterBuilder::compact),
            step(settings.take("dictionary")?, WriterBuilder::dictionary),
            step(settings.take("statistics")?, WriterBuilder::statistics),
            step(settings.take("page_index")?, WriterBuilder::page_index),
            step(settings.take("checksums")?, WriterBuilder::checksums),
            step(
                settings.take("row_group_rows")?,
                WriterBuilder::row_group_rows,
            ),
            step(
                settings.size("row_group_bytes")?,
                WriterBuilder::row_group_bytes,
            ),
            step(settings.take("page_rows")?, WriterBuilder::page_rows),
            step(settings.size("page_bytes")?, WriterBuilder::page_bytes),
            step(settings.take("threads")?, WriterBuilder::threads),
            step(version, WriterBuilder::page_version),
            step(keys, WriterBuilder::sorted_by),
            each(
                codecs.collect::<lath::Result<_>>()?,
                WriterBuilder::column_codec,
            ),
            each(
                encodings.collect::<lath::Result<_>>()?,
                WriterBuilder::column_encoding,
            ),
            each(blooms.collect(), WriterBuilder::bloom_filter),
        ];
        Ok(Parquet {
            steps: Arc::new(steps),
            metadata: metadata(settings)?.unwrap_or_default(),
        })
    }

    pub fn apply(&self, builder: WriterBuilder) -> WriterBuilder {
        self.steps
            .iter()
            .fold(builder.metadata(self.metadata.clone()), |builder, step| {
                step(builder)
            })
    }
}

fn metadata(settings: &Settings<'_>) -> Result<Option<Vec<KeyValue>>> {
    let Some(given) = settings.take::<Bound<'_, PyDict>>("metadata")? else {
        return Ok(None);
    };
    Ok(Some(
        given
            .items()
            .extract::<Vec<(Text, Text)>>()?
            .iter()
            .map(|(key, value)| KeyValue::new(key, value))
            .collect(),
    ))
}

struct Output {
    state: State,
    /// The schema that the caller has given, to which each table is cast.
    given: Option<Description>,
}

enum State {
    /// No table has come yet, so the file's metadata is not known.
    Waiting {
        storage: Option<Storage>,
        append: bool,
        settings: Parquet,
    },
    Path(lath::Writer),
    Upload(lath::Writer<Box<dyn Upload>>),
    /// It has been finished or aborted.
    Closed,
}

impl Output {
    const CLOSED: Output = Output {
        state: State::Closed,
        given: None,
    };
}

impl Consumer for Output {
    fn start(&mut self, table: &Description) -> lath::Result<()> {
        let table = match &self.given {
            // The given schema's own metadata wins, where it is true of the rows.
            Some(given) => {
                let own = table.follow(given.schema());
                let both =
                    Description::new(given.schema(), &[own.entries(), given.entries()].concat());
                // Rows with no labels take the schema's.
                let plain = Description::new(given.schema(), &[]);
                let rows = if own.labels().is_empty() {
                    &plain
                } else {
                    &own
                };
                both.append(rows, ["the schema", "the rows"])?
                    .with_range_index(own.range_index().as_ref())
            }
            None => table.clone(),
        };
        let (storage, append, settings) = match &mut self.state {
            State::Waiting {
                storage,
                append,
                settings,
            } => (storage.take(), *append, settings),
            State::Path(writer) => return writer.admit(&table),
            State::Upload(writer) => return writer.admit(&table),
            State::Closed => return Ok(()),
        };
        let mut builder = lath::Writer::builder(table.schema().clone()).inherit(&table);
        // New row groups are to be like the file's own. If it cannot be opened, the append says why.
        if let (Some(Storage::Path(path)), true) = (&storage, append)
            && let Ok(file) = lath::Reader::open(path)
        {
            builder = builder.settings_of(file.metadata());
        }
        let builder = settings.apply(builder);
        self.state = match storage {
            Some(Storage::Path(path)) if append => State::Path(builder.append(path)?),
            Some(Storage::Path(path)) => State::Path(builder.create(path)?),
            Some(Storage::Url(location)) => State::Upload(builder.from_writer(location.create()?)?),
            Some(Storage::Object(file)) => {
                State::Upload(builder.from_writer(Box::new(ObjectSink(file)) as _)?)
            }
            _ => unreachable!(
                "a writer waits with a place to write to, and is dropped if that fails"
            ),
        };
        Ok(())
    }

    fn write(&mut self, batch: &Batch) -> lath::Result<()> {
        match &mut self.state {
            State::Waiting { .. } => unreachable!("a table is announced before its rows"),
            State::Closed => Err(Error::new(ErrorKind::Usage, "the writer has been closed")),
            State::Path(writer) => writer.write(batch),
            State::Upload(writer) => writer.write(batch),
        }
    }
}

/// Its output is gone while it is in use, and for good after a failure, which may leave a part of a table.
#[pyclass(module = "lath", frozen)]
pub struct Writer(InProgress<Output>);

impl Writer {
    fn take(&self) -> Result<Output> {
        self.0
            .lock()?
            .take()
            .ok_or_else(|| usage("the writer has failed, or another thread is using it"))
    }
}

#[pymethods]
impl Writer {
    #[new]
    #[pyo3(signature = (target, **options))]
    fn new(target: &Bound<'_, PyAny>, options: Option<&Bound<'_, PyDict>>) -> Result<Writer> {
        let given = Settings::new(target.py(), options)?;
        let (storage, append) = (
            Storage::of(target, "write", &given)?,
            given.take("append")?.unwrap_or(false),
        );
        match (&storage, append) {
            (Storage::Memory(_), _) => return Err(usage("to write to memory, pass an io.BytesIO")),
            (Storage::Url(_) | Storage::Object(_), true) => {
                return Err(usage("append needs a local path"));
            }
            _ => {}
        }
        let (settings, schema) = (Parquet::new(&given)?, given.object("schema")?);
        given.finish()?;
        let output = Output {
            state: State::Waiting {
                storage: Some(storage),
                append,
                settings,
            },
            given: schema.as_ref().map(description_of).transpose()?,
        };
        Ok(Writer(InProgress::new(output)))
    }

    fn write(&self, data: &Bound<'_, PyAny>) -> Result<()> {
        let mut output = self.take()?;
        consume(data, &mut output)?;
        *self.0.lock()? = Some(output);
        Ok(())
    }

    fn finish(&self, py: Python<'_>) -> Result<()> {
        let mut output = self.take()?;
        if let (State::Waiting { .. }, Some(given)) = (&output.state, output.given.clone()) {
            py.detach(|| output.start(&given))?;
        }
        match output.state {
            State::Waiting { .. } => {
                return Err(usage("nothing was written, so the file needs a schema"));
            }
            State::Path(writer) => py.detach(|| writer.finish().map(drop))?,
            State::Upload(writer) => py.detach(|| writer.finish()?.commit())?,
            State::Closed => {}
        }
        *self.0.lock()? = Some(Output::CLOSED);
        Ok(())
    }

    fn abort(&self, py: Python<'_>) {
        let output = self
            .0
            .lock()
            .ok()
            .map(|mut output| output.replace(Output::CLOSED));
        py.detach(|| drop(output));
    }

    fn __enter__(this: Py<Writer>) -> Py<Writer> {
        this
    }

    fn __exit__(
        &self,
        class: &Bound<'_, PyAny>,
        _value: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> Result<()> {
        if class.is_none() {
            return self.finish(class.py());
        }
        self.abort(class.py());
        Ok(())
    }
}
