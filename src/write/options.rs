//! The settings of a writer, and what they come to for each leaf.

use std::sync::Arc;

use super::keys::Role;
use super::sorted::{SortKey, Sorting};
use super::statistics::{Order, Rules};
use super::store::Store;
use super::template::{self, Template};
use crate::keys::StoredKeys;
use crate::{
    Codec, Description, Encoding, Field, KeyValue, Leaf, Metadata, Physical, Result, Schema,
};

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
    pub(super) row_group_rows: usize,
    /// The rows of the first row groups, if each has been given its own.
    pub(super) row_group_sizes: Vec<usize>,
    pub(super) row_group_bytes: usize,
    page_rows: Option<usize>,
    page_bytes: Option<usize>,
    version: PageVersion,
    page_index: bool,
    checksums: bool,
    max_bound_bytes: usize,
    pub(super) threads: usize,
    pub(super) metadata: Vec<KeyValue>,
    inherited: Vec<Description>,
    pub(super) role: Role,
    sorted_by: Vec<SortKey>,
    template: Arc<Template>,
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
    codec: Option<Codec>,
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
    /// Whether the dictionary is part of the data, so that it holds all the entries that it is given,
    /// in their order, however large it gets.
    pub keeps_dictionary: bool,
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
        WriterBuilder {
            schema,
            fields: Vec::new(),
            all: ColumnSettings {
                codec: None,
                encoding: None,
                dictionary: None,
                statistics: true,
                bloom_filter: None,
            },
            columns: Vec::new(),
            compact: false,
            row_group_rows: 1 << 20,
            row_group_sizes: Vec::new(),
            row_group_bytes: 256 << 20,
            page_rows: None,
            page_bytes: None,
            version: PageVersion::V1,
            page_index: true,
            checksums: true,
            max_bound_bytes: 64,
            threads: 0,
            metadata: Vec::new(),
            inherited: Vec::new(),
            role: Role::Whole,
            sorted_by: Vec::new(),
            template: Arc::default(),
        }
    }

    /// Replaces the top-level field of the same name, to give it another type, nullability or id.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    /// The compression. Default: Snappy, or none in a build without that feature.
    pub fn codec(mut self, codec: Codec) -> Self {
        self.all.codec = Some(codec);
        self
    }

    /// The encoding of every column whose type allows it. ALP can only be [named for a column](Self::column_encoding).
    pub fn encoding(mut self, encoding: Encoding) -> Self {
        self.all.encoding = Some(encoding);
        self
    }

    /// Whether to use dictionaries. By default a chunk gets one if its first page says that it will be smaller so, and
    /// if no encoding is named. Once a dictionary reaches 2 MiB, the rest of its chunk does without.
    ///
    /// A field that [is a dictionary](crate::Meaning::dictionary) always has one, unless a setting for that
    /// column says otherwise.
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
            row_group_sizes: Vec::new(),
            ..self
        }
    }

    /// The most bytes of values in a row group, before encoding and compression. It bounds the writer's memory. A row
    /// that is larger gets a row group to itself. Default: 256 MiB.
    pub fn row_group_bytes(self, row_group_bytes: usize) -> Self {
        Self {
            row_group_bytes,
            row_group_sizes: Vec::new(),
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

    /// Sets entries of key-value metadata. A key that is set again is replaced.
    ///
    /// They are written as they are. For those of the file that the rows come from, use
    /// [`inherit`](Self::inherit).
    pub fn metadata(mut self, entries: impl IntoIterator<Item = KeyValue>) -> Self {
        self.metadata.extend(entries);
        self
    }

    /// Says which table the rows come from. Its metadata is kept, and the keys that describe its
    /// columns are [made to fit](Description::follow) the file's. A field that has no meaning takes
    /// that of its namesake there. In an append, the file keeps its own metadata, and this is checked
    /// against it.
    pub fn inherit(mut self, source: &Description) -> Self {
        self.inherited.push(source.clone());
        self
    }

    /// [Inherits](Self::inherit) from a table with the schema `source` and these `entries`.
    pub fn inherit_metadata(self, source: &Schema, entries: &[KeyValue]) -> Self {
        self.inherit(&Description::new(source, entries))
    }

    /// Says that the file is one of several that are read together as the inherited table. It then
    /// keeps the index of the whole table, and the codes of its dictionaries keep their width: a row
    /// group ends before they would overflow.
    pub fn part(self, is_part: bool) -> Self {
        let role = if is_part { Role::Part } else { Role::Whole };
        Self { role, ..self }
    }

    /// Takes from `file` what no other setting says: each column's codec, at its usual level, and its
    /// bloom filters. The file's sort order is recorded for each row group that still has it.
    pub fn settings_of(self, file: &Metadata) -> Self {
        let template = Arc::new(Template::of(file));
        Self { template, ..self }
    }

    /// Makes row groups of the same numbers of rows as `file` has, up to 67,108,864 and however many
    /// bytes those are.
    pub fn row_groups_of(self, file: &Metadata) -> Self {
        let row_group_sizes = template::row_group_sizes(file);
        let Some(&row_group_rows) = row_group_sizes.iter().max() else {
            return self;
        };
        Self {
            row_group_rows,
            row_group_sizes,
            row_group_bytes: usize::MAX,
            ..self
        }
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
    fn schema(&self) -> Result<Schema> {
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

    /// The rows that will be written, with the keys that they inherit.
    pub(super) fn description(&self) -> Result<Description> {
        let mut schema = self.schema()?;
        for source in &self.inherited {
            schema = schema.with_meaning_of(source.schema());
        }
        // The footer gets an Arrow schema made from the fields, so one that is given goes into those.
        if let Some(given) = self
            .metadata
            .iter()
            .rfind(|entry| entry.key == "ARROW:schema")
        {
            let (stored, entries) = (schema.without_meaning(), vec![given.clone()]);
            schema = schema.with_meaning_of(
                &StoredKeys {
                    schema: stored,
                    entries,
                    ..StoredKeys::default()
                }
                .schema(),
            );
        }
        let followed = self.inherited.iter().map(|source| source.follow(&schema));
        let entries: Vec<KeyValue> = followed
            .flat_map(|source| source.entries().to_vec())
            .collect();
        Ok(Description::new(&schema, &entries))
    }

    pub(super) fn sorting(&self, schema: &Schema) -> Result<Sorting> {
        match (&self.sorted_by[..], &self.template.sorted_by[..]) {
            ([], inherited @ [_, ..]) => Ok(Sorting::where_it_holds(inherited, schema)),
            (given, _) => Sorting::new(given, schema),
        }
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
        let usual_codec = if cfg!(feature = "snappy") {
            Codec::Snappy
        } else {
            Codec::Uncompressed
        };
        let plan = |(leaf, (settings, keeps_dictionary)): (&Leaf, (ColumnSettings, bool))| Plan {
            keeps_dictionary,
            leaf: leaf.clone(),
            leaves: leaves.len(),
            codec: settings
                .codec
                .or(self.template.codec)
                .unwrap_or(usual_codec),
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

    /// For each leaf: its settings, and whether it keeps the dictionary that it is given.
    fn column_settings(
        &self,
        schema: &Schema,
        leaves: &[Leaf],
    ) -> Result<Vec<(ColumnSettings, bool)>> {
        self.all.codec.iter().try_for_each(|codec| codec.check())?;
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
        if !self.template.leaves.is_empty() {
            for (settings, path) in all.iter_mut().zip(template::leaf_paths(schema)) {
                if let Some(old) = self.template.leaves.get(&path) {
                    settings.codec = settings.codec.or(old.codec);
                    settings.bloom_filter = old.has_bloom_filter.then_some(0.01);
                }
            }
        }
        // For each leaf that is a dictionary: whether it is ordered.
        let mut dictionaries = Vec::with_capacity(leaves.len());
        for column in schema.fields() {
            column.for_each_leaf(&mut |leaf| {
                dictionaries.push(leaf.meaning.dictionary().map(|kind| kind.ordered))
            });
        }
        for (settings, _) in all
            .iter_mut()
            .zip(&dictionaries)
            .filter(|(_, kind)| kind.is_some())
        {
            (settings.encoding, settings.dictionary) = (None, None);
        }
        for (path, setting) in &self.columns {
            for index in schema.leaves_at(&schema.resolve(path)?) {
                all[index]
                    .set(*setting, &leaves[index])
                    .map_err(|error| error.in_column(leaves[index].name()))?;
            }
        }
        let settle = |((settings, is_ordered), leaf): ((ColumnSettings, Option<bool>), &Leaf)| {
            let is_wanted = settings
                .dictionary
                .or(settings.encoding.map(Encoding::is_dictionary));
            if is_ordered == Some(true) && is_wanted == Some(false) {
                let error = error!(
                    Usage,
                    "only a dictionary can keep the order of its categories"
                );
                return Err(error.in_column(leaf.name()));
            }
            let is_possible = is_wanted != Some(false) && leaf.physical != Physical::Boolean;
            Ok((settings, is_ordered.is_some() && is_possible))
        };
        all.into_iter()
            .zip(dictionaries)
            .zip(leaves)
            .map(settle)
            .collect()
    }
}

impl ColumnSettings {
    fn set(&mut self, setting: Setting, leaf: &Leaf) -> Result<()> {
        match setting {
            Setting::Codec(codec) => self.codec = codec.check().map(|()| Some(codec))?,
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
