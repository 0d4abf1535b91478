//! A Parquet file as its data and an editable footer.

use std::collections::BTreeSet;
use std::ops::Range;

use super::format::{DICTIONARY_PAGE, RLE, UNCOMPRESSED};
use super::schema::{self, Leaf};
use super::{Page, Thrift, testdata};

/// A file under construction, or a real one taken apart.
#[derive(Clone)]
pub struct File {
    /// Everything before the footer, the leading magic included.
    pub data: Vec<u8>,
    pub footer: Thrift,
    leaves: Vec<Leaf>,
}

/// A page found in a file.
pub struct StoredPage {
    /// Where the header starts.
    pub offset: usize,
    pub header: Thrift,
    pub body: Range<usize>,
}

impl File {
    /// A file with no row groups. The schema is in the spec's notation, without the root.
    pub fn new(schema: &str) -> File {
        let (elements, leaves) = schema::parse(schema);
        let footer = Thrift::new("FileMetaData")
            .with("version", 1)
            .with("schema", Thrift::list(elements))
            .with("num_rows", 0i64)
            .with("row_groups", Thrift::list::<Thrift>([]));
        File {
            data: b"PAR1".into(),
            footer,
            leaves,
        }
    }

    /// A file of one leaf column in one row group.
    pub fn column(schema: &str, pages: impl Into<Vec<Page>>) -> File {
        File::new(schema).row_group([pages.into()])
    }

    pub fn parse(bytes: &[u8]) -> File {
        let (rest, tail) = bytes.split_at(bytes.len() - 8);
        let (data, footer) =
            rest.split_at(rest.len() - u32::from_le_bytes(tail[..4].try_into().unwrap()) as usize);
        File {
            data: data.into(),
            footer: Thrift::parse("FileMetaData", footer).0,
            leaves: Vec::new(),
        }
    }

    /// Takes apart a file of `testdata/`.
    pub fn testdata(name: &str) -> File {
        File::parse(&testdata::bytes(name))
    }

    /// Adds a row group, from the pages of each leaf column. The first column gives the row count.
    pub fn row_group(mut self, chunks: impl IntoIterator<Item = Vec<Page>>) -> File {
        let chunks: Vec<Vec<Page>> = chunks.into_iter().collect();
        assert_eq!(chunks.len(), self.leaves.len(), "one chunk for each leaf");
        let rows = chunks
            .first()
            .into_iter()
            .flatten()
            .map(|page| page.num_rows() as i64)
            .sum::<i64>();
        let start = self.data.len();
        let columns = chunks
            .iter()
            .zip(&self.leaves)
            .map(|(pages, leaf)| write_chunk(&mut self.data, pages, leaf));
        let group = Thrift::new("RowGroup")
            .with("columns", Thrift::list(columns))
            .with("num_rows", rows);
        self.footer.push(
            "row_groups",
            group.with("total_byte_size", (self.data.len() - start) as i64),
        );
        let total = self.footer.int("num_rows") + rows;
        self.with("num_rows", total)
    }

    /// Sets a field of the footer.
    pub fn with(mut self, path: &str, value: impl Into<Thrift>) -> File {
        self.footer.set(path, value);
        self
    }

    /// Removes a field of the footer.
    pub fn without(mut self, path: &str) -> File {
        self.footer.remove(path);
        self
    }

    /// Sets a field in the `ColumnMetaData` of every chunk.
    pub fn with_chunks(self, path: &str, value: impl Into<Thrift>) -> File {
        self.with(&format!("row_groups.*.columns.*.meta_data.{path}"), value)
    }

    /// Declares the codec of every chunk. See also `Page::compressed`.
    pub fn codec(self, codec: i32) -> File {
        self.with_chunks("codec", codec)
    }

    /// A chunk's `ColumnChunk`.
    pub fn chunk(&self, group: usize, column: usize) -> &Thrift {
        self.footer
            .get(&format!("row_groups.{group}.columns.{column}"))
            .expect("a chunk")
    }

    /// The bytes of a chunk, as the footer states them.
    pub fn chunk_range(&self, group: usize, column: usize) -> Range<usize> {
        let chunk = self.chunk(group, column);
        let offsets = [
            "meta_data.dictionary_page_offset",
            "meta_data.data_page_offset",
        ];
        let start = chunk.int(
            offsets
                .iter()
                .find(|path| chunk.get(path).is_some())
                .unwrap(),
        ) as usize;
        start..start + chunk.int("meta_data.total_compressed_size") as usize
    }

    pub fn pages(&self, group: usize, column: usize) -> Vec<StoredPage> {
        let Range {
            start: mut offset,
            end,
        } = self.chunk_range(group, column);
        let mut pages = Vec::new();
        while offset < end {
            let (header, length) = Thrift::parse("PageHeader", &self.data[offset..]);
            let next = offset + length + header.int("compressed_page_size") as usize;
            pages.push(StoredPage {
                offset,
                header,
                body: offset + length..next,
            });
            offset = next;
        }
        pages
    }

    pub fn index(&self, group: usize, column: usize, index: Index) -> Thrift {
        let (kind, field) = index.names();
        Thrift::parse(
            kind,
            &self.data[self.chunk(group, column).int(&format!("{field}_offset")) as usize..],
        )
        .0
    }

    /// Stores a `ColumnIndex` or `OffsetIndex` after the data, and points a chunk at it.
    pub fn with_index(mut self, group: usize, column: usize, index: Index, tree: &Thrift) -> File {
        let (offset, bytes) = (self.data.len() as i64, tree.bytes());
        self.data.extend(&bytes);
        let field = format!("row_groups.{group}.columns.{column}.{}", index.names().1);
        self.with(&format!("{field}_offset"), offset)
            .with(&format!("{field}_length"), bytes.len() as i32)
    }

    /// Gives a chunk a true offset index, from the first row of each data page.
    pub fn with_offset_index(self, group: usize, column: usize, first_rows: &[i64]) -> File {
        let pages = self.pages(group, column);
        let data_pages = pages
            .iter()
            .filter(|page| page.header.int("type") != DICTIONARY_PAGE.into());
        let locations = data_pages.zip(first_rows).map(|(page, &row)| {
            Thrift::new("PageLocation")
                .with("offset", page.offset as i64)
                .with("compressed_page_size", (page.body.end - page.offset) as i32)
                .with("first_row_index", row)
        });
        let index = Thrift::new("OffsetIndex").with("page_locations", Thrift::list(locations));
        self.with_index(group, column, Index::Offset, &index)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let footer = self.footer.bytes();
        [
            &self.data[..],
            &footer,
            &(footer.len() as u32).to_le_bytes(),
            b"PAR1",
        ]
        .concat()
    }
}

/// One half of the page index.
#[derive(Clone, Copy)]
pub enum Index {
    Column,
    Offset,
}

impl Index {
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Index::Column => ("ColumnIndex", "column_index"),
            Index::Offset => ("OffsetIndex", "offset_index"),
        }
    }
}

/// Appends the pages to `data`, and gives their `ColumnChunk`.
fn write_chunk(data: &mut Vec<u8>, pages: &[Page], leaf: &Leaf) -> Thrift {
    let start = data.len() as i64;
    let encodings: BTreeSet<i32> = pages.iter().map(Page::encoding).chain([RLE]).collect();
    let mut meta = Thrift::new("ColumnMetaData")
        .with("type", leaf.physical_type)
        .with("encodings", Thrift::list(encodings))
        .with("path_in_schema", Thrift::list(leaf.path.clone()))
        .with("codec", UNCOMPRESSED)
        .with(
            "num_values",
            pages
                .iter()
                .map(|page| page.num_values() as i64)
                .sum::<i64>(),
        )
        .with("data_page_offset", start);
    for (position, page) in pages.iter().enumerate() {
        data.extend(page.bytes(leaf));
        if position == 0 && page.is_dictionary() {
            meta = meta
                .with("dictionary_page_offset", start)
                .with("data_page_offset", data.len() as i64);
        }
    }
    let size = data.len() as i64 - start;
    meta = meta
        .with("total_compressed_size", size)
        .with("total_uncompressed_size", size);
    Thrift::new("ColumnChunk")
        .with("file_offset", 0i64)
        .with("meta_data", meta)
}
