//! Opens a Parquet file that is stored with `Content-Encoding: gzip`.
//!
//! Servers give ranges of the stored bytes. JSON Lines is unpacked by its reader, but Parquet is read out of order.

use std::fs::File;
use std::io::{Read, Write};

use flate2::write::MultiGzDecoder;
use lath::Result;

use super::{Fault, Remote, engine};

/// Gzip can grow a thousandfold. An object may unpack to this many bytes, or [`MOST_GROWTH`] times its stored size.
const ANY_UNPACKED_SIZE: u64 = 64 << 20;
const MOST_GROWTH: u64 = 100;

impl Remote {
    /// The content in a temporary file, if the object is encoded. `tail` is the end of the stored bytes.
    pub(super) fn unpacked(&self, tail: &[u8]) -> Result<Option<File>> {
        // A file that ends as Parquet does is spared the request.
        if tail.is_empty() || tail.ends_with(b"PAR1") || tail.ends_with(b"PARE") {
            return Ok(None);
        }
        let remote = self.clone();
        if !engine::run(async move { remote.server.is_gzip_encoded(&remote.object).await })? {
            return Ok(None);
        }
        let cannot_unpack = |error| {
            Fault::new(format!(
                "the file's gzip encoding cannot be unpacked to a temporary file: {error}"
            ))
        };
        let mut decoder = MultiGzDecoder::new(tempfile::tempfile().map_err(cannot_unpack)?);
        let (mut stored, mut buffer) = (self.clone().stream(0), vec![0; 8 << 10]);
        let limit = ANY_UNPACKED_SIZE.max(self.object.size.saturating_mul(MOST_GROWTH));
        loop {
            match stored.read(&mut buffer)? {
                0 => return Ok(Some(decoder.finish().map_err(cannot_unpack)?)),
                len => decoder.write_all(&buffer[..len]).map_err(cannot_unpack)?,
            }
            if decoder.get_ref().metadata()?.len() > limit {
                return Err(error!(
                    Limit,
                    "the file's gzip encoding unpacks to more than {limit} bytes, the limit for an object of this size; \
                     download and unpack it"
                ));
            }
        }
    }
}
