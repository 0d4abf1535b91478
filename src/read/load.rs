//! Fetches, checks and decompresses one page, on whichever thread is free.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::fetch::Fetcher;
use crate::encoding::plain::Viewed;
use crate::page::{Header, Kind, Page};
use crate::tasks::Task;
use crate::{Compression, Encoding, Leaf, Physical, Result};

/// The bytes after a page's header.
pub(super) enum Body {
    Fetched(Bytes),
    At(Range<u64>),
    Loading(Task<Result<Loaded>>),
}

pub(crate) struct Loaded {
    pub page: Page,
    /// Its values, if they are long byte arrays.
    pub viewed: Option<Box<Viewed>>,
}

/// What it takes to load a page of a chunk.
#[derive(Clone)]
pub(super) struct Loader {
    pub fetcher: Arc<Fetcher>,
    pub leaf: usize,
    pub compression: Compression,
}

impl Loader {
    pub fn load(&self, header: &Header, body: Body) -> Result<Loaded> {
        let body = match body {
            Body::Fetched(bytes) => bytes,
            Body::At(range) => self.fetcher.file.input().read(range)?,
            Body::Loading(task) => return task.join(),
        };
        if self.fetcher.file.0.verify_checksums {
            header.verify(&body)?;
        }
        let leaf = &self.fetcher.file.metadata().leaves[self.leaf];
        let page = self.decode(header, body, leaf)?;
        // Long values are decoded here, so that the work is spread over threads and finds the page in the cache.
        let byte_arrays = header.kind != Kind::Dictionary
            && (page.encoding, leaf.physical) == (Encoding::Plain, Physical::ByteArray);
        let viewed = byte_arrays
            .then(|| Viewed::new(&page.values, page.count, leaf.ty.is_text()))
            .flatten();
        Ok(Loaded {
            page,
            viewed: viewed.map(Box::new),
        })
    }

    /// A V2 page may be compressed though its header denies it. Its sizes show that, unless they happen to be equal.
    fn decode(&self, header: &Header, body: Bytes, leaf: &Leaf) -> Result<Page> {
        if let Kind::V2 {
            compressed: false,
            repetition_bytes,
            definition_bytes,
            nulls,
            rows,
        } = header.kind
        {
            let kind = Kind::V2 {
                compressed: true,
                repetition_bytes,
                definition_bytes,
                nulls,
                rows,
            };
            let corrected = Header { kind, ..*header };
            let known_to_err = self.fetcher.file.metadata().is_by_parquet_cpp_1();
            let resized = header.compressed_size != header.uncompressed_size;
            if known_to_err || resized {
                let page = Page::decode(&corrected, body.clone(), self.compression, leaf);
                if page.is_ok() || known_to_err && resized {
                    return page;
                }
            }
        }
        Page::decode(header, body, self.compression, leaf)
    }
}
