//! Walks the pages of one chunk from header to header, and has them loaded, ahead of time too.
//!
//! The footer's offsets and sizes are only hints: the first header says whether there is a dictionary, and the walk may
//! run a little past the stated end.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::Reader;
pub(crate) use super::fetch::Fetcher;
use super::fetch::LARGEST_REQUEST;
use super::load::{Body, Loaded, Loader};
use crate::page::{Header, Kind, Page};
use crate::source::Storage;
use crate::tasks::Crew;
use crate::thrift::Decoder;
use crate::{Chunk, Compression, Error, PageLocation, Result, limits};

/// From this size, a page of a file on disk is read by itself, by whichever thread decompresses it.
const LARGE_PAGE: usize = 64 << 10;
/// How much of a file is read at once where pages are smaller, and where they are not.
pub(super) const WINDOW: u64 = 128 << 10;
const HEADER_WINDOW: u64 = 512;
/// No further page is loaded ahead once this much is.
const READ_AHEAD: usize = 24 << 20;

/// A page whose header has been read.
pub(crate) struct Stored {
    pub header: Header,
    pub place: PagePlace,
    body: Body,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct PagePlace {
    /// Its position among the chunk's data pages. A dictionary page has none.
    pub ordinal: Option<usize>,
    /// Where its header starts.
    pub offset: u64,
}

impl PagePlace {
    #[cold]
    pub fn blame(self, error: Error) -> Error {
        // An error that has a byte already comes from another page.
        if error.place().byte.is_some() {
            error
        } else {
            self.ordinal
                .into_iter()
                .fold(error.at_byte(self.offset), Error::in_page)
        }
    }
}

/// What a walk needs of a [`Chunk`], which is too large to keep for thousands of columns.
#[derive(Clone)]
pub(crate) struct Outline {
    pub bytes: Range<u64>,
    pub compression: Compression,
    pub num_values: u64,
}

impl From<&Chunk> for Outline {
    fn from(chunk: &Chunk) -> Outline {
        Outline {
            bytes: chunk.byte_range(),
            compression: chunk.compression,
            num_values: chunk.num_values,
        }
    }
}

pub(crate) struct Pages {
    loader: Loader,
    /// The chunk's stated bytes, and how far past them a page may start.
    bytes: Range<u64>,
    slack: u64,
    locations: Vec<PageLocation>,
    /// Where the next header lies, the fetched bytes from there, and how many to fetch next.
    at: u64,
    window: Bytes,
    window_size: u64,
    ordinal: usize,
    /// The values that the footer promises beyond `at`. A jump makes that unknown.
    values_left: Option<u64>,
    dictionary: Option<Stored>,
    queue: VecDeque<Stored>,
    /// Loads pages ahead, unless pages are being skipped.
    crew: Option<Crew>,
    skipping: bool,
}

impl Pages {
    #[inline]
    pub fn new(
        fetcher: Arc<Fetcher>,
        leaf: usize,
        chunk: impl Into<Outline>,
        locations: Vec<PageLocation>,
        crew: Option<Crew>,
    ) -> Pages {
        let Outline {
            bytes,
            compression,
            num_values,
        } = chunk.into();
        Pages {
            window_size: if bytes.end - bytes.start <= WINDOW {
                WINDOW
            } else {
                HEADER_WINDOW
            },
            loader: Loader {
                fetcher,
                leaf,
                compression,
            },
            at: bytes.start,
            bytes,
            slack: 0,
            locations,
            window: Bytes::new(),

            ordinal: 0,
            values_left: Some(num_values),
            dictionary: None,
            queue: VecDeque::new(),
            crew,
            skipping: false,
        }
    }

    pub fn file(&self) -> &Reader {
        &self.loader.fetcher.file
    }

    /// The header of the next data page, or `None` at the chunk's end. `needed` says that rows are still missing, which
    /// outweighs the footer's count of values.
    pub fn peek(&mut self, needed: bool) -> Result<Option<&Header>> {
        if self.queue.is_empty()
            && let Some(stored) = self.advance(needed)?
        {
            self.queue.push_back(stored);
        }
        Ok(self.queue.front().map(|stored| &stored.header))
    }

    /// Where the last page whose header has been read ends.
    pub fn position(&self) -> u64 {
        self.at
    }

    /// Whether a dictionary page has been passed, and not loaded yet.
    pub fn has_dictionary(&self) -> bool {
        self.dictionary.is_some()
    }

    /// Passes over the page that was peeked at.
    pub fn discard(&mut self) {
        self.queue.pop_front();
        self.skipping = true;
    }

    /// Loads the next data page.
    #[inline]
    pub fn next(&mut self, needed: bool) -> Result<Option<(Loaded, PagePlace)>> {
        let stored = if self.queue.is_empty() {
            self.advance(needed)?
        } else {
            self.queue.pop_front()
        };
        let Some(Stored {
            header,
            place,
            body,
        }) = stored
        else {
            return Ok(None);
        };
        if !std::mem::take(&mut self.skipping) && self.crew.is_some() {
            self.load_ahead();
        }
        let loaded = self
            .loader
            .load(&header, body)
            .map_err(|error| place.blame(error))?;
        Ok(Some((loaded, place)))
    }

    fn load_ahead(&mut self) {
        let Some(crew) = self.crew.clone() else {
            return;
        };
        let mut bytes: usize = self
            .queue
            .iter()
            .map(|stored| stored.header.uncompressed_size)
            .sum();
        let most = crew.threads()
            * if self.loader.compression == Compression::Uncompressed {
                1
            } else {
                2
            };
        // A fault ahead is met again, and reported, when the walk gets there.
        while self.queue.len() < most
            && bytes < READ_AHEAD
            && self.loader.fetcher.planned(self.at).is_some()
        {
            let Ok(Some(mut stored)) = self.advance(false) else {
                break;
            };
            bytes = bytes.saturating_add(stored.header.uncompressed_size);
            if (LARGE_PAGE / 2..8 * READ_AHEAD).contains(&stored.header.uncompressed_size) {
                let (loader, header) = (self.loader.clone(), stored.header.clone());
                let body = std::mem::replace(&mut stored.body, Body::At(0..0));
                stored.body = Body::Loading(crew.spawn(move || loader.load(&header, body)));
            }
            self.queue.push_back(stored);
        }
    }

    /// Jumps to the page that holds `row`, if the offset index shows that to lie beyond the row `now`. Returns the
    /// page's first row.
    pub fn seek(&mut self, now: u64, row: u64) -> Option<u64> {
        let ordinal = self.locations.partition_point(|page| page.rows.end <= row);
        let page = self
            .locations
            .get(ordinal)
            .filter(|page| page.rows.start > now)?
            .clone();
        self.queue
            .retain(|stored| stored.place.offset >= page.bytes.start);
        if self.queue.is_empty() {
            self.move_to(page.bytes.start);
            (self.ordinal, self.window_size) = (ordinal, page.bytes.end - page.bytes.start);
        }
        (self.values_left, self.skipping) = (None, true);
        Some(page.rows.start)
    }

    /// The rows that the offset index gives the page at `place`.
    pub fn indexed_rows(&self, place: PagePlace) -> Option<u64> {
        let page = self
            .locations
            .get(place.ordinal?)
            .filter(|page| page.bytes.start == place.offset)?;
        Some(page.rows.end - page.rows.start)
    }

    /// Loads the dictionary page. That is done only when a page needs it.
    pub fn dictionary(&mut self) -> Result<Option<(Page, PagePlace)>> {
        if self.dictionary.is_none() && (self.values_left.is_none() || self.slack > 0) {
            let walk = (self.at, std::mem::take(&mut self.window), self.window_size);
            let len = self
                .locations
                .first()
                .map_or(HEADER_WINDOW, |first| first.bytes.start - self.bytes.start);
            (self.at, self.window_size) = (self.bytes.start, len);
            self.dictionary =
                Some(self.read_stored()?).filter(|first| first.header.kind == Kind::Dictionary);
            (self.at, self.window, self.window_size) = walk;
        }
        let Some(Stored {
            header,
            place,
            body,
        }) = self.dictionary.take()
        else {
            return Ok(None);
        };
        let loaded = self
            .loader
            .load(&header, body)
            .map_err(|error| place.blame(error))?;
        Ok(Some((loaded.page, place)))
    }

    /// Gives up the walk, so that the dictionary can be loaded without a look at any data page.
    pub fn seek_nowhere(&mut self) {
        self.values_left = None;
    }

    /// Whether the walk has another header to read.
    fn goes_on(&self, needed: bool) -> bool {
        let promised = self.values_left.map(|left| left > 0);
        if self.at < self.bytes.end {
            return needed || promised != Some(false);
        }
        promised == Some(true)
            && self.at - self.bytes.end < self.slack
            && self.at < self.file().metadata().footer_offset
    }

    /// Whether a data page may be left.
    pub fn may_have_more(&self, needed: bool) -> bool {
        !self.queue.is_empty() || self.goes_on(needed)
    }

    /// Reads headers up to that of the next data page, if there is one.
    fn advance(&mut self, needed: bool) -> Result<Option<Stored>> {
        while self.goes_on(needed) {
            let stored = self.read_stored()?;
            match stored.header.kind {
                Kind::V1 { .. } | Kind::V2 { .. } => {
                    self.values_left = self
                        .values_left
                        .map(|left| left.saturating_sub(stored.header.count as u64));
                    self.ordinal += 1;
                    return Ok(Some(stored));
                }
                Kind::Dictionary if self.ordinal == 0 && self.slack == 0 => {
                    // Old parquet-mr leaves this page's header out of the chunk's size, and old fastparquet all of it.
                    self.slack = self.at - stored.place.offset;
                    self.dictionary = Some(stored);
                }
                Kind::Dictionary => {
                    self.move_to(stored.place.offset);
                    let at = self.at;
                    ensure!(
                        at >= self.bytes.end,
                        Corrupt,
                        "a dictionary page at byte {at} is not the chunk's first page"
                    );
                    break;
                }
                Kind::Other => {}
            }
        }
        Ok(None)
    }

    /// Reads the header at `at` and moves past its page. After an error, `at` has not moved.
    fn read_stored(&mut self) -> Result<Stored> {
        let mut place = PagePlace {
            ordinal: Some(self.ordinal),
            offset: self.at,
        };
        let (header, body) = self.read_page().map_err(|error| place.blame(error))?;
        place.ordinal = place.ordinal.filter(|_| header.kind != Kind::Dictionary);
        Ok(Stored {
            header,
            place,
            body,
        })
    }

    fn read_page(&mut self) -> Result<(Header, Body)> {
        let (header, header_len) = self.read_header()?;
        let (metadata, size) = (self.file().metadata(), header.compressed_size);
        let largest = size.max(header.uncompressed_size).max(header_len) as u64;
        limits::check(
            "the page's size",
            largest,
            "page_size",
            metadata.limits.page_size as u64,
        )?;
        self.file().check_decoded("the page's size", largest)?;
        let (start, len) = (self.at + header_len as u64, header_len.saturating_add(size));
        let end = start + size as u64;
        ensure!(
            end <= metadata.footer_offset,
            Corrupt,
            "the page's {size} bytes run past the file's data"
        );

        self.window_size = if size >= LARGE_PAGE {
            HEADER_WINDOW
        } else {
            WINDOW
        };
        let body = if len > self.window.len()
            && size >= LARGE_PAGE
            && matches!(self.file().input().storage, Storage::File(_))
        {
            Body::At(start..end)
        } else {
            self.fill_window(len as u64)?;
            Body::Fetched(self.window.slice(header_len..len))
        };
        self.move_to(end);
        Ok((header, body))
    }

    /// A header has no stated length, and one with whole values for its bounds can take megabytes.
    fn read_header(&mut self) -> Result<(Header, usize)> {
        let metadata = self.file().metadata();
        let (limits, room) = (
            metadata.limits,
            metadata.footer_offset.saturating_sub(self.at),
        );
        ensure!(room > 0, Corrupt, "the chunk runs past the file's data");
        let in_chunk = self.bytes.end.saturating_sub(self.at);
        let mut wanted = if in_chunk > 0 { 1 } else { HEADER_WINDOW };
        loop {
            self.fill_window(wanted.min(room))?;
            let mut thrift = Decoder::new(&self.window, limits.depth);
            let len = self.window.len() as u64;
            match Header::read(&mut thrift) {
                Ok(header) => return Ok((header, thrift.position())),
                Err(_)
                    if thrift.ran_out()
                        && len < room.min(in_chunk + self.slack.max(HEADER_WINDOW)) => {}
                Err(error) => return Err(error),
            }
            limits::check(
                "the page header's size",
                len + 1,
                "page_size",
                limits.page_size as u64,
            )?;
            wanted = if len < in_chunk {
                (2 * len).max(8 << 10).min(in_chunk)
            } else {
                2 * len
            };
        }
    }

    #[inline]
    fn fill_window(&mut self, len: u64) -> Result<()> {
        if self.window.len() as u64 >= len {
            Ok(())
        } else {
            self.extend_window(len)
        }
    }

    fn extend_window(&mut self, len: u64) -> Result<()> {
        if self.window.is_empty() && self.at == self.bytes.start {
            self.window = self
                .loader
                .fetcher
                .small_chunk(&self.bytes)?
                .unwrap_or_default();
        }
        if (self.window.len() as u64) < len {
            let ahead = (self.at
                + self
                    .window_size
                    .min(LARGEST_REQUEST)
                    .max(len + HEADER_WINDOW))
            .min(self.bytes.end);
            self.window = self
                .loader
                .fetcher
                .read(&self.window, self.at..self.at + len, ahead)?;
        }
        Ok(())
    }

    fn move_to(&mut self, offset: u64) {
        match offset
            .checked_sub(self.at)
            .filter(|&distance| distance < self.window.len() as u64)
        {
            Some(distance) => self.window.advance(distance as usize),
            None => self.window = Bytes::new(),
        }
        self.at = offset;
    }
}
