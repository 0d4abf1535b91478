//! The options that say how to write, and the writer settings that they give.

use lath::{Codec, Encoding, KeyValue, PageVersion, SortKey, WriterBuilder};
use lath_json::{Compression, Escape};

use crate::failure::{Failure, Result};
use crate::rows::{Source, split_list};

/// How to write either format.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Writing")]
pub struct Settings {
    /// The compression [default: for Parquet the input's, or else snappy; for JSON Lines what the suffix says]
    #[arg(long, value_parser = ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])]
    codec: Option<String>,
    /// The codec's level: 1 to 22 for zstd [default: 3], 0 to 9 for gzip [6], 0 to 11 for brotli [4]
    #[arg(long, allow_negative_numbers = true)]
    level: Option<i32>,
    /// In JSON Lines, escape every character outside ASCII
    #[arg(long)]
    ascii: bool,
    #[command(flatten)]
    parquet: ParquetSettings,
}

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Writing Parquet")]
struct ParquetSettings {
    /// Do not keep the input's codec, row groups, bloom filters and sort order
    #[arg(long)]
    default_settings: bool,
    /// Give each chunk the smallest of the modern encodings, which older readers lack. Best with zstd
    #[arg(long)]
    compact: bool,
    /// Use this encoding wherever the type allows, or for one column: delta_binary_packed, fare=alp. May be repeated
    #[arg(long, value_name = "[COLUMN=]NAME", value_parser = encoding)]
    encoding: Vec<(Option<String>, Encoding)>,
    /// The most rows in a row group [default: as in a lone Parquet input, or else 1048576]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    row_group_rows: Option<u32>,
    /// The most bytes of values in a row group, before encoding [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    row_group_bytes: Option<usize>,
    /// The most rows in a page [default: 16384]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    page_rows: Option<u32>,
    /// Write version 2 data pages
    #[arg(long)]
    v2_pages: bool,
    /// Add bloom filters to these columns
    #[arg(long, value_name = "A,B")]
    bloom: Vec<String>,
    /// The share of absent values that a bloom filter may let through [default: 0.01]
    #[arg(long, value_name = "RATE", requires = "bloom")]
    bloom_rate: Option<f64>,
    /// Record that the rows are in this order, and fail if they are not: 'city, fare desc nulls first'. It does not sort
    #[arg(long, value_name = "KEYS")]
    sorted_by: Vec<String>,
    /// Set key-value metadata. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
    metadata: Vec<KeyValue>,
}

fn key_value(text: &str) -> Result<KeyValue, &'static str> {
    text.split_once('=')
        .map(|(key, value)| KeyValue::new(key, value))
        .ok_or("write it as KEY=VALUE")
}

fn encoding(text: &str) -> lath::Result<(Option<String>, Encoding)> {
    let (column, name) = text
        .rsplit_once('=')
        .map_or((None, text), |(column, name)| {
            (Some(column.to_owned()), name)
        });
    Ok((column, name.parse()?))
}

fn size(text: &str) -> lath::Result<usize> {
    Ok(lath_dataset::parse_size(text)?
        .try_into()
        .unwrap_or(usize::MAX))
}

impl Settings {
    fn codec(&self, default: &str) -> Result<Codec> {
        Ok(Codec::named(
            self.codec.as_deref().unwrap_or(default),
            self.level,
        )?)
    }

    /// What gives a Parquet file these settings, and those of `source` where they say nothing.
    pub fn parquet(
        &self,
        source: &Source,
    ) -> Result<impl Fn(WriterBuilder) -> WriterBuilder + use<>> {
        if self.ascii {
            return Err(Failure::usage(
                "--ascii is for JSON Lines output, not Parquet",
            ));
        }
        let (given, is_lone) = (self.parquet.clone(), source.is_lone);
        let file = source.file.clone().filter(|_| !given.default_settings);
        // A level alone is for the input's codec.
        let chunk = file
            .as_ref()
            .and_then(|file| file.metadata().chunk(0, 0).ok());
        let usual = chunk.map_or("snappy".to_owned(), |chunk| {
            chunk.compression.to_string().replace("_RAW", "")
        });
        let is_given = self.codec.is_some() || self.level.is_some();
        let codec = is_given.then(|| self.codec(&usual)).transpose()?;
        Ok(move |mut builder: WriterBuilder| {
            if let Some(file) = &file {
                builder = builder.settings_of(file.metadata());
                if is_lone && given.row_group_rows.is_none() && given.row_group_bytes.is_none() {
                    builder = builder.row_groups_of(file.metadata());
                }
            }
            given.apply(codec.into_iter().fold(builder, WriterBuilder::codec))
        })
    }

    /// The settings of JSON Lines. If it goes to a file, `by_suffix` is what its name says, and the codec must agree.
    pub fn json_lines(&self, by_suffix: Option<Compression>) -> Result<(Compression, Escape)> {
        if self.parquet != ParquetSettings::default() {
            return Err(Failure::usage(
                "the options under \"Writing Parquet\" do not apply to JSON Lines output",
            ));
        }
        let default = match by_suffix.unwrap_or_default() {
            Compression::None => "none",
            Compression::Gzip(_) => "gzip",
            Compression::Zstd(_) => "zstd",
        };
        let compression = match self.codec(default)? {
            Codec::Uncompressed => Compression::None,
            Codec::Gzip(level) => Compression::Gzip(level),
            Codec::Zstd(level) => Compression::Zstd(level),
            _ => {
                return Err(Failure::usage(
                    "JSON Lines can be compressed only with gzip or zstd",
                ));
            }
        };
        if by_suffix.is_some_and(|named| named.suffix() != compression.suffix()) {
            return Err(Failure::usage(format!(
                "for that codec, end the output's name in .jsonl{}",
                compression.suffix()
            )));
        }
        Ok((
            compression,
            if self.ascii {
                Escape::Ascii
            } else {
                Escape::Minimal
            },
        ))
    }
}

impl ParquetSettings {
    fn apply(&self, builder: WriterBuilder) -> WriterBuilder {
        let mut builder = builder
            .compact(self.compact)
            .page_version(if self.v2_pages {
                PageVersion::V2
            } else {
                PageVersion::V1
            })
            .sorted_by(split_list(&self.sorted_by).map(SortKey::parse));
        builder = builder.metadata(self.metadata.iter().cloned());
        builder = self
            .encoding
            .iter()
            .fold(builder, |builder, (column, encoding)| match column {
                Some(column) => builder.column_encoding(column, *encoding),
                None => builder.encoding(*encoding),
            });
        builder = self.row_group_rows.iter().fold(builder, |builder, &rows| {
            builder.row_group_rows(rows as usize)
        });
        builder = self
            .row_group_bytes
            .into_iter()
            .fold(builder, WriterBuilder::row_group_bytes);
        builder = self
            .page_rows
            .iter()
            .fold(builder, |builder, &rows| builder.page_rows(rows as usize));
        let rate = self.bloom_rate.unwrap_or(0.01);
        split_list(&self.bloom).fold(builder, |builder, path| builder.bloom_filter(path, rate))
    }
}
