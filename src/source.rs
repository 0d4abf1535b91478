//! Bytes by range: from a file, from memory, or from the caller's own storage.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::buffer::Block;
use crate::{Error, Result};

/// Storage that a [`Reader`](crate::Reader) can take byte ranges from. Several threads may call it at once.
///
/// ```
/// use std::{io, ops::Range};
///
/// struct Blob(lath::Bytes);
///
/// impl lath::Source for Blob {
///     fn size(&self) -> u64 {
///         self.0.len() as u64
///     }
///
///     fn read(&self, range: Range<u64>) -> io::Result<lath::Bytes> {
///         Ok(self.0.slice(range.start as usize..range.end as usize))
///     }
/// }
/// ```
pub trait Source: Send + Sync + 'static {
    /// The size of the file in bytes.
    fn size(&self) -> u64;

    /// Exactly the bytes in `range`, which is never empty and never passes the end.
    fn read(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// What errors call the file.
    fn name(&self) -> Option<String> {
        None
    }

    /// A hint that a scan is about to read within these ranges, which belong to one row group. Slow storage can start
    /// fetching them all at once.
    fn will_read(&self, ranges: &[Range<u64>]) {
        let _ = ranges;
    }
}

impl<S: Source + ?Sized> Source for Arc<S> {
    fn size(&self) -> u64 {
        S::size(self)
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        S::read(self, range)
    }

    fn name(&self) -> Option<String> {
        S::name(self)
    }

    fn will_read(&self, ranges: &[Range<u64>]) {
        S::will_read(self, ranges);
    }
}

/// An open file, wherever it lies.
pub(crate) struct Input {
    pub storage: Storage,
    pub size: u64,
    pub name: Option<String>,
}

pub(crate) enum Storage {
    Memory(Bytes),
    File(File),
    Custom(Box<dyn Source>),
}

/// A file of up to this size is read in one call, which is quicker than the three that it would take at least.
const SMALL_FILE: u64 = 64 << 10;

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        let name = path.display().to_string();
        Input::from_file(
            File::open(path).map_err(|error| Error::from(error).in_file(&name))?,
            name,
        )
    }

    pub fn from_file(mut file: File, name: String) -> Result<Input> {
        let open = || -> io::Result<(Storage, u64)> {
            let metadata = file.metadata()?;
            if metadata.is_file() && metadata.len() > SMALL_FILE {
                return Ok((Storage::File(file), metadata.len()));
            }
            let mut bytes = Vec::new();
            if metadata.is_file() {
                bytes.resize(metadata.len() as usize, 0);
                io::Read::read_exact(&mut file, &mut bytes)?;
            } else {
                // A pipe cannot seek, so it is taken whole, but only if it starts as Parquet does.
                io::Read::read_to_end(&mut io::Read::take(&file, 4), &mut bytes)?;
                if bytes.starts_with(b"PAR") {
                    io::Read::read_to_end(&mut file, &mut bytes)?;
                }
            }
            let size = bytes.len() as u64;
            Ok((Storage::Memory(bytes.into()), size))
        };
        let (storage, size) = open().map_err(|error| Error::from(error).in_file(&name))?;
        Ok(Input {
            storage,
            size,
            name: Some(name),
        })
    }

    pub fn from_bytes(bytes: Bytes) -> Input {
        Input {
            size: bytes.len() as u64,
            storage: Storage::Memory(bytes),
            name: None,
        }
    }

    pub fn from_source(source: Box<dyn Source>) -> Input {
        Input {
            size: source.size(),
            name: source.name(),
            storage: Storage::Custom(source),
        }
    }

    /// Adds the file's name to `error`.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        self.name.iter().fold(error, Error::in_file)
    }

    /// The bytes in `range`, which is checked against the file's size.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.read_rest(&[], range)
    }

    /// The same, when the caller already has the first bytes. Bytes that have to be copied end on a multiple of 16,
    /// which aligns the values at the end of a page.
    pub fn read_rest(&self, known: &[u8], range: Range<u64>) -> Result<Bytes> {
        let (start, end) = (range.start, range.end);
        let len = end
            .checked_sub(start)
            .filter(|_| end <= self.size)
            .and_then(|len| usize::try_from(len).ok());
        let len = len.ok_or_else(|| {
            error!(
                Corrupt,
                "bytes {start}..{end} are not within the file's {}", self.size
            )
        })?;
        let from = start + known.len() as u64;
        let failed = |error: io::Error| Error::from(error).at_byte(from);
        let after_known = |fill: &dyn Fn(&mut [u8]) -> io::Result<()>| {
            end_aligned(len, &mut |out| {
                let (head, rest) = out.split_at_mut(known.len());
                head.copy_from_slice(known);
                fill(rest).map_err(failed)
            })
        };
        match &self.storage {
            Storage::Memory(bytes) => Ok(bytes.slice(start as usize..end as usize)),
            Storage::File(file) => after_known(&|out| read_at(file, out, from)),
            Storage::Custom(source) => {
                let rest = if from < end {
                    source.read(from..end).map_err(failed)?
                } else {
                    Bytes::new()
                };
                let got = rest.len();
                ensure!(
                    got as u64 == end - from,
                    Io,
                    "the source gave {got} bytes for the range {from}..{end}"
                );
                if known.is_empty() {
                    Ok(rest)
                } else {
                    after_known(&|out| io::Read::read_exact(&mut &*rest, out))
                }
            }
        }
    }
}

/// `len` bytes that `fill` writes, placed so that they end on a multiple of 16.
pub(crate) fn end_aligned(
    len: usize,
    fill: &mut dyn FnMut(&mut [u8]) -> Result<()>,
) -> Result<Bytes> {
    let padding = len.wrapping_neg() % 16;
    let mut block = Block::try_with_capacity(len.saturating_add(padding))?;
    fill(&mut block.grow(padding + len)[padding..])?;
    let mut bytes = block.freeze();
    bytes::Buf::advance(&mut bytes, padding);
    Ok(bytes)
}

#[cfg(unix)]
fn read_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(windows)]
fn read_at(file: &File, mut out: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !out.is_empty() {
        let read = std::os::windows::fs::FileExt::seek_read(file, out, offset)?;
        if read == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        (out, offset) = (&mut out[read..], offset + read as u64);
    }
    Ok(())
}

/// Such targets run lath on one thread, so the file's own position will do.
#[cfg(not(any(unix, windows)))]
fn read_at(mut file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, out)
}
