//! Describes one page, and turns it into a header and a body.

use super::Thrift;
use super::encode::{self, Plain, bit_width, packed_run, repeated_run, with_length};
use super::format::*;
use super::schema::Leaf;

/// A page. Unless told otherwise it is V1 and uncompressed, every value is present, and each starts a row.
#[derive(Clone)]
pub struct Page {
    kind: i32,
    encoding: i32,
    count: usize,
    definitions: Levels,
    repetitions: Levels,
    values: Vec<u8>,
    compress: fn(&[u8]) -> Vec<u8>,
    edits: Vec<(&'static str, Thrift)>,
}

#[derive(Clone)]
enum Levels {
    Usual,
    Given(Vec<u64>),
    Encoded(Vec<u8>),
}

impl Page {
    /// A data page of `count` values that are already encoded.
    pub fn encoded(encoding: i32, count: usize, values: impl Into<Vec<u8>>) -> Page {
        Page {
            kind: DATA_PAGE,
            encoding,
            count,
            definitions: Levels::Usual,
            repetitions: Levels::Usual,
            values: values.into(),
            compress: <[u8]>::to_vec,
            edits: Vec::new(),
        }
    }

    pub fn plain<T: Plain>(values: &[T]) -> Page {
        Page::encoded(PLAIN, values.len(), encode::plain(values))
    }

    pub fn dictionary<T: Plain>(entries: &[T]) -> Page {
        Page {
            kind: DICTIONARY_PAGE,
            ..Page::plain(entries)
        }
    }

    /// A data page of dictionary indices in one bit-packed run.
    pub fn indices(width: usize, indices: &[u64]) -> Page {
        Page::encoded(
            RLE_DICTIONARY,
            indices.len(),
            [vec![width as u8], packed_run(width, indices)].concat(),
        )
    }

    /// Makes a data page V2. A dictionary page stays as it is.
    pub fn v2(self) -> Page {
        Page {
            kind: if self.kind == DATA_PAGE {
                DATA_PAGE_V2
            } else {
                self.kind
            },
            ..self
        }
    }

    /// Sets the definition levels, and the value count to their number.
    pub fn definitions(self, levels: &[u64]) -> Page {
        Page {
            count: levels.len(),
            definitions: Levels::Given(levels.into()),
            ..self
        }
    }

    pub fn repetitions(self, levels: &[u64]) -> Page {
        Page {
            repetitions: Levels::Given(levels.into()),
            ..self
        }
    }

    /// Sets the stored bytes of the definition levels. In a V1 page they must include any length prefix.
    pub fn encoded_definitions(self, count: usize, bytes: impl Into<Vec<u8>>) -> Page {
        Page {
            count,
            definitions: Levels::Encoded(bytes.into()),
            ..self
        }
    }

    /// Sets the stored bytes of the repetition levels. In a V1 page they must include any length prefix.
    pub fn encoded_repetitions(self, bytes: impl Into<Vec<u8>>) -> Page {
        Page {
            repetitions: Levels::Encoded(bytes.into()),
            ..self
        }
    }

    /// Passes the part of the page that a codec covers through `compress`. See also `File::codec`.
    pub fn compressed(self, compress: fn(&[u8]) -> Vec<u8>) -> Page {
        Page { compress, ..self }
    }

    /// Overrides a field of the page header.
    pub fn with(mut self, path: &'static str, value: impl Into<Thrift>) -> Page {
        self.edits.push((path, value.into()));
        self
    }

    pub(super) fn is_dictionary(&self) -> bool {
        self.kind == DICTIONARY_PAGE
    }

    pub(super) fn num_values(&self) -> usize {
        if self.is_dictionary() { 0 } else { self.count }
    }

    pub(super) fn num_rows(&self) -> usize {
        match &self.repetitions {
            Levels::Given(levels) => levels.iter().filter(|&&level| level == 0).count(),
            _ => self.num_values(),
        }
    }

    pub(super) fn encoding(&self) -> i32 {
        self.encoding
    }

    /// The header, then the body.
    pub(super) fn bytes(&self, leaf: &Leaf) -> Vec<u8> {
        let repetitions = self.levels(&self.repetitions, leaf.max_repetition, 0);
        let definitions = self.levels(&self.definitions, leaf.max_definition, leaf.max_definition);
        let mut header = self.header(leaf, repetitions.len(), definitions.len());
        let levels = [repetitions, definitions].concat();
        header.set(
            "uncompressed_page_size",
            (levels.len() + self.values.len()) as i32,
        );
        let body = match self.kind {
            DATA_PAGE_V2 => [levels, (self.compress)(&self.values)].concat(),
            _ => (self.compress)(&[&levels[..], &self.values].concat()),
        };
        header.set("compressed_page_size", body.len() as i32);
        self.edits
            .iter()
            .for_each(|(path, value)| header.set(path, value.clone()));
        [header.bytes(), body].concat()
    }

    fn levels(&self, levels: &Levels, max: u64, usual: u64) -> Vec<u8> {
        let runs = match levels {
            Levels::Encoded(bytes) => return bytes.clone(),
            _ if max == 0 || self.is_dictionary() => return Vec::new(),
            Levels::Given(levels) => packed_run(bit_width(max), levels),
            Levels::Usual if self.count == 0 => Vec::new(),
            Levels::Usual => repeated_run(bit_width(max), usual, self.count),
        };
        if self.kind == DATA_PAGE {
            with_length(&runs)
        } else {
            runs
        }
    }

    fn header(&self, leaf: &Leaf, repetition_bytes: usize, definition_bytes: usize) -> Thrift {
        let part = |kind| {
            Thrift::new(kind)
                .with("num_values", self.count as i32)
                .with("encoding", self.encoding)
        };
        let nulls = match &self.definitions {
            Levels::Given(levels) => levels
                .iter()
                .filter(|&&level| level < leaf.max_definition)
                .count(),
            _ => 0,
        };
        let header = Thrift::new("PageHeader").with("type", self.kind);
        match self.kind {
            DICTIONARY_PAGE => header.with("dictionary_page_header", part("DictionaryPageHeader")),
            DATA_PAGE => header.with(
                "data_page_header",
                part("DataPageHeader")
                    .with("definition_level_encoding", RLE)
                    .with("repetition_level_encoding", RLE),
            ),
            _ => header.with(
                "data_page_header_v2",
                part("DataPageHeaderV2")
                    .with("num_nulls", nulls as i32)
                    .with("num_rows", self.num_rows() as i32)
                    .with("definition_levels_byte_length", definition_bytes as i32)
                    .with("repetition_levels_byte_length", repetition_bytes as i32),
            ),
        }
    }
}
