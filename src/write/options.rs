//! The settings of a writer, and what they come to for each leaf.

use std::sync::Arc;

use super::sorted::SortKey;
use super::statistics::{Order, Rules};
use super::store::Store;
use crate::{Codec, Encoding, Field, KeyValue, Leaf, Physical, Result, Schema};

/// The two layouts of a data page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PageVersion {
    /// Levels and values are compressed together. Every reader has it.
    #[default]
    V1,
    /// Levels stay uncompressed, and the header counts rows and nulls.
    V2,
}

/// The settings of a [`Writer`](crate::Writer). A setting that makes no sense is an error when the file is opened.
///
/// A `column_*` setting wins over the one for all columns. Its path is as for [`Schema::field`], and covers every
/// primitive column below it.
///
/// ```
/// use lath::{Codec, Encoding, Field, Schema, Type, Writer};
///
/// let schema = Schema::new([Field::required("id", Type::Int64), Field::optional("name", Type::String)]);
/// let writer = Writer::builder(schema)
///     .codec(Codec::Uncompressed)
///     .column_encoding("id", Encoding::DeltaBinaryPacked)
///     .bloom_filter("name", 0.01)
///     .sorted_by(["id"])
///     .from_writer(Vec::new())?;
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct WriterBuilder {
    schema: Schema,
    fields: Vec<Field>,
    all: ColumnSettings,
    columns: Vec<(String, Setting)>,
    compact: bool,
    row_group_rows: usize,
    pub(super) row_group_bytes: usize,
    page_rows: Option<usize>,
    page_bytes: Option<usize>,
    version: PageVersion,
    page_index: bool,
    checksums: bool,
    max_bound_bytes: usize,
    pub(super) threads: usize,
    /// Each entry, with the schema that it may describe.
    metadata: Vec<(KeyValue, Option<Schema>)>,
    pub(super) sorted_by: Vec<SortKey>,
}

#[derive(Clone, Copy, Debug)]
enum Setting {
    Codec(Codec),
    Encoding(Encoding),
    Dictionary(bool),
    Statistics(bool),
    BloomFilter(f64),
}

#[derive(Clone, Copy, Debug)]
struct ColumnSettings {
    codec: Codec,
    encoding: Option<Encoding>,
    dictionary: Option<bool>,
    statistics: bool,
    bloom_filter: Option<f64>,
}

/// How one leaf is written.
pub(super) struct Plan {
    pub leaf: Leaf,
    /// How many leaves the file has.
    pub leaves: usize,
    pub codec: Codec,
    /// The encodings to choose from, beside the dictionary.
    pub encodings: Vec<Encoding>,
    /// `None` leaves it to a sample.
    pub dictionary: Option<bool>,
    pub compact: bool,
    pub statistics: Option<Rules>,
    pub bloom_filter: Option<f64>,
    pub row_group_rows: usize,
    pub page_rows: usize,
    pub page_bytes: usize,
    pub version: PageVersion,
    pub page_index: bool,
    pub checksums: bool,
    pub store: Arc<Store>,
}

impl WriterBuilder {
    pub(super) fn new(schema: Schema) -> WriterBuilder {
        let codec = if cfg!(feature = "snappy") {
            Codec::Snappy
        } else {
            Codec::Uncompressed
        };
        WriterBuilder {
            schema,
            fields: Vec::new(),
            all: ColumnSettings {
                codec,
                encoding: None,
                dictionary: None,
                statistics: true,
                bloom_filter: None,
            },
            columns: Vec::new(),
            compact: false,
            row_group_rows: 1 << 20,
            row_group_bytes: 256 << 20,
            page_rows: None,
            page_bytes: None,
            version: PageVersion::V1,
            page_index: true,
            checksums: true,
            max_bound_bytes: 64,
            threads: 0,
            metadata: Vec::new(),
            sorted_by: Vec::new(),
        }
    }

    /// Replaces the top-level field of the same name, to give it another type, nullability or id.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    /// The compression. Default: Snappy, or none in a build without that feature.
    pub fn codec(mut self, codec: Codec) -> Self {
        self.all.codec = codec;
        self
    }

    /// The encoding of every column whose type allows it. ALP can only be [named for a column](Self::column_encoding).
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.all.encoding = Some(encoding);
        self
    }

    /// Whether to use dictionaries. By default a chunk gets one if its first page says that it will be smaller so, and
    /// if no encoding is named. Once a dictionary reaches 2 MiB, the rest of its chunk does without.
    pub fn dictionary(mut self, dictionary: bool) -> Self {
        self.all.dictionary = Some(dictionary);
        self
    }

    /// Tries the delta and byte-stream-split encodings on each chunk too, and keeps the smallest. Pages get larger.
    /// It does best with [`Codec::Zstd`]. Older readers lack these encodings.
    pub fn compact(self, compact: bool) -> Self {
        Self { compact, ..self }
    }

    /// Whether to record bounds and counts of nulls, with which readers skip data. Default: true.
    pub fn statistics(mut self, statistics: bool) -> Self {
        self.all.statistics = statistics;
        self
    }

    fn column(mut self, path: String, setting: Setting) -> Self {
        self.columns.push((path, setting));
        self
    }

    /// The [`codec`](Self::codec) of one column.
    pub fn column_codec(self, path: impl Into<String>, codec: Codec) -> Self {
        self.column(path.into(), Setting::Codec(codec))
    }

    /// The encoding of one column, whose type must allow it.
    pub fn column_encoding(self, path: impl Into<String>, encoding: Encoding) -> Self {
        self.column(path.into(), Setting::Encoding(encoding))
    }

    /// Whether one column has a [`dictionary`](Self::dictionary).
    pub fn column_dictionary(self, path: impl Into<String>, dictionary: bool) -> Self {
        self.column(path.into(), Setting::Dictionary(dictionary))
    }

    /// Whether one column has [`statistics`](Self::statistics).
    pub fn column_statistics(self, path: impl Into<String>, statistics: bool) -> Self {
        self.column(path.into(), Setting::Statistics(statistics))
    }

    /// Gives each chunk of a column the smallest bloom filter that lets through no more than this share of absent
    /// values, such as 0.01. Booleans get none.
    pub fn bloom_filter(self, path: impl Into<String>, false_positive_rate: f64) -> Self {
        self.column(path.into(), Setting::BloomFilter(false_positive_rate))
    }

    /// The most rows in a row group. Default: 1,048,576.
    pub fn row_group_rows(self, row_group_rows: usize) -> Self {
        Self {
            row_group_rows,
            ..self
        }
    }

    /// The most bytes of values in a row group, before encoding and compression. It bounds the writer's memory. A row
    /// that is larger gets a row group to itself. Default: 256 MiB.
    pub fn row_group_bytes(self, row_group_bytes: usize) -> Self {
        Self {
            row_group_bytes,
            ..self
        }
    }

    /// The most rows in a page. Default: 16,384, or 131,072 if [`compact`](Self::compact).
    pub fn page_rows(self, page_rows: usize) -> Self {
        Self {
            page_rows: Some(page_rows),
            ..self
        }
    }

    /// The most bytes of values in a page, before encoding and compression, up to 1 GiB. A row that is larger gets a
    /// page to itself. Default: 1 MiB, or 8 MiB if [`compact`](Self::compact).
    pub fn page_bytes(self, page_bytes: usize) -> Self {
        Self {
            page_bytes: Some(page_bytes),
            ..self
        }
    }

    /// The layout of data pages. Default: V1.
    pub fn page_version(self, version: PageVersion) -> Self {
        Self { version, ..self }
    }

    /// Whether to record each page's place and bounds, with which readers skip pages. Default: true.
    pub fn page_index(self, page_index: bool) -> Self {
        Self { page_index, ..self }
    }

    /// Whether each page has a CRC-32. Default: true.
    pub fn checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// The longest bound in statistics. Longer text and binary is cut and rounded outward; JSON, BSON, enums and
    /// fixed-length binary cannot be cut, and then have no bounds. Default: 64.
    pub fn max_bound_bytes(self, max_bound_bytes: usize) -> Self {
        Self {
            max_bound_bytes,
            ..self
        }
    }

    /// How many threads encode and compress, counting the caller's. The default, 0, is one for each core. The bytes
    /// written do not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Adds key-value metadata, in order and with any repeated keys.
    pub fn metadata(mut self, entries: impl IntoIterator<Item = KeyValue>) -> Self {
        self.metadata
            .extend(entries.into_iter().map(|entry| (entry, None)));
        self
    }

    /// Adds the metadata of a file whose schema is `source`. Entries that [describe the
    /// schema](KeyValue::describes_schema) are left out if another schema is written, and in an append.
    pub fn inherit_metadata(mut self, source: &Schema, entries: &[KeyValue]) -> Self {
        let described = |entry: &KeyValue| {
            (
                entry.clone(),
                entry.describes_schema().then(|| source.clone()),
            )
        };
        self.metadata.extend(entries.iter().map(described));
        self
    }

    /// Records that each row group is sorted by these keys. It does not sort, but checks: a row that sorts before the
    /// one above it is an error, unless [`end_row_group`](crate::Writer::end_row_group) was called between them.
    pub fn sorted_by(self, keys: impl IntoIterator<Item = impl Into<SortKey>>) -> Self {
        Self {
            sorted_by: keys.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// The schema with its replaced fields.
    pub(super) fn schema(&self) -> Result<Schema> {
        if self.fields.is_empty() {
            return Ok(self.schema.clone());
        }
        let mut fields = self.schema.fields().to_vec();
        for field in &self.fields {
            let position = self
                .schema
                .position(&field.name)
                .ok_or_else(|| self.schema.unknown(&[&field.name]))?;
            fields[position] = field.clone();
        }
        Ok(Schema::new(fields))
    }

    /// The metadata to write with `schema`, or for `None` to add to a file that describes its own.
    pub(super) fn key_values(&self, schema: Option<&Schema>) -> impl Iterator<Item = KeyValue> {
        let holds = move |(_, source): &&(KeyValue, Option<Schema>)| {
            source.is_none() || source.as_ref() == schema
        };
        self.metadata
            .iter()
            .filter(holds)
            .map(|(entry, _)| entry.clone())
    }

    pub(super) fn plans(&self, schema: &Schema, leaves: &[Leaf]) -> Result<Vec<Plan>> {
        let page_rows = self
            .page_rows
            .unwrap_or(if self.compact { 1 << 17 } else { 1 << 14 })
            .min(1 << 30);
        let page_bytes = self
            .page_bytes
            .unwrap_or(if self.compact { 8 << 20 } else { 1 << 20 })
            .min(1 << 30);
        let sizes = [
            self.row_group_rows,
            self.row_group_bytes,
            page_rows,
            page_bytes,
        ];
        ensure!(
            !sizes.contains(&0),
            Usage,
            "the size of a row group or page cannot be 0"
        );
        let store = Arc::<Store>::default();
        let plan = |(leaf, settings): (&Leaf, ColumnSettings)| Plan {
            leaf: leaf.clone(),
            leaves: leaves.len(),
            codec: settings.codec,
            encodings: match settings
                .encoding
                .filter(|encoding| !encoding.is_dictionary())
            {
                Some(named) => vec![named],
                None if self.compact => compact_encodings(leaf.physical).to_vec(),
                None => vec![Encoding::Plain],
            },
            dictionary: match leaf.physical {
                Physical::Boolean => Some(false),
                _ => settings
                    .dictionary
                    .or(settings.encoding.map(Encoding::is_dictionary)),
            },
            compact: self.compact,
            statistics: settings.statistics.then(|| Rules {
                order: Order::of(leaf),
                max_len: self.max_bound_bytes,
                legacy: false,
            }),
            bloom_filter: settings
                .bloom_filter
                .filter(|_| leaf.physical != Physical::Boolean),
            row_group_rows: self.row_group_rows,
            page_rows,
            page_bytes,
            version: self.version,
            page_index: self.page_index,
            checksums: self.checksums,
            store: store.clone(),
        };
        Ok(leaves
            .iter()
            .zip(self.column_settings(schema, leaves)?)
            .map(plan)
            .collect())
    }

    fn column_settings(&self, schema: &Schema, leaves: &[Leaf]) -> Result<Vec<ColumnSettings>> {
        self.all.codec.check()?;
        if let Some(encoding) = self.all.encoding {
            ensure!(
                encoding != Encoding::Alp,
                Usage,
                "few readers have ALP, so it must be named for a column"
            );
            let written = [Physical::Boolean, Physical::Int32, Physical::ByteArray]
                .iter()
                .any(|&ty| allows(ty, encoding));
            ensure!(
                written,
                Usage,
                "lath does not write the encoding {encoding}"
            );
        }
        let general = |leaf: &Leaf| {
            self.all
                .encoding
                .filter(|&encoding| allows(leaf.physical, encoding))
        };
        let mut all: Vec<_> = leaves
            .iter()
            .map(|leaf| ColumnSettings {
                encoding: general(leaf),
                ..self.all
            })
            .collect();
        for (path, setting) in &self.columns {
            for index in schema.leaves_at(&schema.resolve(path)?) {
                all[index]
                    .set(*setting, &leaves[index])
                    .map_err(|error| error.in_column(leaves[index].name()))?;
            }
        }
        Ok(all)
    }
}

impl ColumnSettings {
    fn set(&mut self, setting: Setting, leaf: &Leaf) -> Result<()> {
        match setting {
            Setting::Codec(codec) => self.codec = codec.check().map(|()| codec)?,
            Setting::Encoding(encoding) => {
                let physical = leaf.physical;
                ensure!(
                    allows(physical, encoding),
                    Usage,
                    "lath does not write {physical} in the encoding {encoding}"
                );
                self.encoding = Some(encoding);
            }
            Setting::Dictionary(dictionary) => self.dictionary = Some(dictionary),
            Setting::Statistics(statistics) => self.statistics = statistics,
            Setting::BloomFilter(rate) => {
                ensure!(
                    rate > 0.0 && rate < 1.0,
                    Usage,
                    "a false-positive rate lies between 0 and 1, not at {rate}"
                );
                self.bloom_filter = Some(rate);
            }
        }
        Ok(())
    }
}

fn allows(physical: Physical, encoding: Encoding) -> bool {
    use Physical::*;
    match encoding {
        Encoding::Plain => true,
        Encoding::RleDictionary => physical != Boolean,
        Encoding::Rle => physical == Boolean,
        Encoding::DeltaBinaryPacked => matches!(physical, Int32 | Int64),
        Encoding::DeltaLengthByteArray => physical == ByteArray,
        Encoding::DeltaByteArray => matches!(physical, ByteArray | FixedLenByteArray(_)),
        Encoding::ByteStreamSplit => matches!(
            physical,
            Int32 | Int64 | Float | Double | FixedLenByteArray(_)
        ),
        Encoding::Alp => matches!(physical, Float | Double),
        _ => false,
    }
}

/// The encodings that `compact` tries: those that the current major readers all have for the type.
fn compact_encodings(physical: Physical) -> &'static [Encoding] {
    use Encoding::*;
    match physical {
        Physical::Boolean => &[Plain, Rle],
        Physical::Int32 | Physical::Int64 => &[Plain, DeltaBinaryPacked],
        Physical::Float | Physical::Double => &[Plain, ByteStreamSplit],
        Physical::ByteArray => &[Plain, DeltaLengthByteArray, DeltaByteArray],
        Physical::Int96 | Physical::FixedLenByteArray(_) => &[Plain],
    }
}
