//! Encodes, compresses and frames one page.

use super::dictionary::{self, Dictionary};
use super::levels::{self, LevelSizes};
use super::options::Plan;
use super::physical::Values;
use super::scratch::Scratch;
use super::statistics::{Order, Summary};
use super::store::Held;
use super::strand::Piece;
use super::{PageVersion, bloom};
use crate::buffer::{Block, cast};
use crate::encoding::{alp, delta, delta_bytes, hybrid, plain, split};
use crate::thrift::Encoder;
use crate::{Codec, Encoding, Result};

/// The rows of a page.
#[derive(Default)]
pub(super) struct Input {
    pub pieces: Vec<Piece>,
    pub rows: usize,
    /// The sum of the pieces' sizes.
    pub size: usize,
    /// The number of the first row, among all that the writer was given.
    pub first_row: u64,
    /// For a chunk's first page: the rows of the chunk, if it ends within the pages that are looked ahead.
    pub chunk_rows: Option<usize>,
}

/// A page that is encoded, but not compressed.
pub(super) struct Draft {
    body: Scratch,
    /// Where the values start in the body.
    values_at: usize,
    levels: LevelSizes,
    first_row: u64,
    page: Page,
}

/// A page as the file holds it.
#[derive(Default)]
pub(super) struct Framed {
    /// Empty once they are written.
    pub bytes: Held,
    /// Both sizes count the header.
    pub size: usize,
    pub uncompressed_size: usize,
}

/// A data page, and what its chunk needs to know of it.
pub(super) struct Page {
    pub framed: Framed,
    pub encoding: Encoding,
    pub rows: usize,
    pub levels: usize,
    pub summary: Summary,
    /// For the bloom filter, unless the values are in the dictionary.
    pub hashes: Vec<u64>,
}

impl Draft {
    /// Starts a page with its levels. `size` is about what its `values` values will take.
    fn new(input: &Input, values: usize, encoding: Encoding, size: usize, plan: &Plan) -> Draft {
        let mut body = Scratch::with_capacity(size + input.rows / 4 + 128);
        let levels = levels::encode(
            &input.pieces,
            &plan.leaf,
            plan.version == PageVersion::V1,
            &mut body,
        );
        let summary = Summary::counts(levels.count, values);
        let (framed, hashes) = Default::default();
        let page = Page {
            framed,
            encoding,
            rows: input.rows,
            levels: levels.count,
            summary,
            hashes,
        };
        Draft {
            values_at: body.len(),
            body,
            levels,
            first_row: input.first_row,
            page,
        }
    }

    /// A page that holds its values itself.
    pub fn direct(input: &Input, values: &Values<'_>, encoding: Encoding, plan: &Plan) -> Draft {
        let mut draft = Draft::new(input, values.len(), encoding, input.size, plan);
        plan.statistics
            .iter()
            .for_each(|&rules| draft.page.summary.bound(values, None, &plan.leaf, rules));
        encode_values(values, encoding, &mut draft.body);
        if plan.bloom_filter.is_some() {
            draft.page.hashes.reserve_exact(values.len());
            values.for_each(|value| draft.page.hashes.push(bloom::hash(value)));
            draft.page.hashes.dedup();
        }
        draft
    }

    /// A page of `indices` into `dictionary`, of `width` bits each. Without their `values`, those are
    /// gathered only if the statistics need them.
    pub fn indexed(
        input: &Input,
        values: Option<&Values<'_>>,
        dictionary: &Dictionary,
        indices: &[u8],
        width: usize,
        plan: &Plan,
    ) -> Draft {
        let indices: &[u32] = cast(indices);
        let size = indices.len() * width / 8;
        let mut draft = Draft::new(input, indices.len(), Encoding::RleDictionary, size, plan);
        if let Some(rules) = plan.statistics {
            let is_short = plan.leaf.physical.width().is_some_and(|width| width <= 16);
            let known = if rules.order == Order::Bytes && !is_short {
                dictionary.range(indices)
            } else {
                None
            };
            let gathered;
            let values = match values {
                Some(values) => values,
                None => {
                    let pieces = if known.is_some() {
                        &[]
                    } else {
                        &input.pieces[..]
                    };
                    gathered = Values::of(pieces, &plan.leaf);
                    &gathered
                }
            };
            draft.page.summary.bound(values, known, &plan.leaf, rules);
        }
        dictionary::encode_indices(indices, width, &mut draft.body);
        draft
    }

    pub fn seal(self, plan: &Plan) -> Result<Page> {
        let Draft {
            body,
            values_at,
            levels,
            first_row,
            page,
        } = self;
        let too_many = |_| {
            error!(
                Limit,
                "a page of {} values is needed, and the format allows 2^31", levels.count
            )
            .at_row(first_row)
        };
        let (count, encoding) = (
            i32::try_from(levels.count).map_err(too_many)?,
            page.encoding.code(),
        );
        // Levels and values are unlike each other, so where levels are much of a page they compress better apart.
        let substantial = |bytes: usize| bytes >= (body.len() / 16).max(4 << 10);
        let ends = [
            (levels.repetition_bytes, 4 + levels.repetition_bytes),
            (levels.definition_bytes, values_at),
        ];
        let breaks: Vec<usize> = ends
            .iter()
            .filter(|(bytes, _)| substantial(*bytes))
            .map(|&(_, end)| end)
            .collect();
        let framed = match plan.version {
            PageVersion::V1 => frame(0, &[], &body, &breaks, plan.codec, plan, &|header| {
                header.structure(5, |data| {
                    data.i32(1, count);
                    data.i32(2, encoding);
                    (3..=4).for_each(|id| data.i32(id, Encoding::Rle.code()));
                });
            }),
            PageVersion::V2 => {
                // No bytes at all are not valid input for every codec.
                let codec = if body.len() == values_at {
                    Codec::Uncompressed
                } else {
                    plan.codec
                };
                frame(
                    3,
                    &body[..values_at],
                    &body[values_at..],
                    &[],
                    codec,
                    plan,
                    &|header| {
                        header.structure(8, |data| {
                            let lengths = [
                                levels.definition_bytes as i32,
                                levels.repetition_bytes as i32,
                            ];
                            let fields = [
                                count,
                                page.summary.nulls as i32,
                                page.rows as i32,
                                encoding,
                                lengths[0],
                                lengths[1],
                            ];
                            (0..6).for_each(|at| data.i32(at as i16 + 1, fields[at]));
                            data.bool(7, codec != Codec::Uncompressed);
                        });
                    },
                )
            }
        };
        Ok(Page {
            framed: framed.map_err(|error| error.at_row(first_row))?,
            ..page
        })
    }
}

pub(super) fn dictionary_page(dictionary: &Dictionary, plan: &Plan) -> Result<Framed> {
    frame(
        2,
        &[],
        &dictionary.page(),
        &[],
        plan.codec,
        plan,
        &|header| {
            header.structure(7, |page| {
                page.i32(1, dictionary.len() as i32);
                page.i32(2, Encoding::Plain.code());
            });
        },
    )
}

/// Joins a header, the bytes that stay `bare`, and the `rest` compressed with these `breaks`.
fn frame(
    kind: i32,
    bare: &[u8],
    rest: &[u8],
    breaks: &[usize],
    codec: Codec,
    plan: &Plan,
    details: &dyn Fn(&mut Encoder<'_>),
) -> Result<Framed> {
    let too_large = |len| {
        error!(
            Limit,
            "a page of {len} bytes is needed, and the format allows 2 GiB"
        )
    };
    // The offset index counts the header too.
    let size = |len: usize| {
        i32::try_from(len + 128)
            .map(|_| len as i32)
            .map_err(|_| too_large(len))
    };
    let (uncompressed_size, mut compressed) = (size(bare.len() + rest.len())?, Scratch::new());
    if codec != Codec::Uncompressed {
        codec.compress(rest, breaks, &mut compressed)?;
    }
    let stored = if codec == Codec::Uncompressed {
        rest
    } else {
        &compressed[..]
    };
    let stored_size = size(bare.len() + stored.len())?;
    let mut header = Vec::with_capacity(64);
    Encoder::write(&mut header, |header| {
        header.i32(1, kind);
        header.i32(2, uncompressed_size);
        header.i32(3, stored_size);
        if plan.checksums {
            let mut checksum = crc32fast::Hasher::new();
            checksum.update(bare);
            checksum.update(stored);
            header.i32(4, checksum.finalize() as i32);
        }
        details(header);
    });
    Ok(Framed {
        bytes: plan.store.hold([&header, bare, stored]),
        size: header.len() + stored_size as usize,
        uncompressed_size: header.len() + uncompressed_size as usize,
    })
}

/// Appends `values` in an `encoding` that their type allows.
pub(super) fn encode_values(values: &Values<'_>, encoding: Encoding, out: &mut Block) {
    match (values, encoding) {
        (Values::Bits(bits), Encoding::Rle) => {
            let start = out.len() + out.grow(4).len();
            hybrid::encode_bits(bits.words(), bits.len(), out);
            let len = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&len.to_le_bytes());
        }
        (Values::Bits(bits), _) => out.extend(&bits.as_bytes()[..bits.len().div_ceil(8)]),
        (_, Encoding::DeltaLengthByteArray | Encoding::DeltaByteArray) => {
            let mut slices = Vec::with_capacity(values.len());
            values.for_each(|value| slices.push(value));
            match encoding {
                Encoding::DeltaByteArray => delta_bytes::encode_prefixed(&mut slices, out),
                _ => delta_bytes::encode_lengths(&slices, out),
            }
        }
        (Values::Views(runs), _) => runs
            .iter()
            .for_each(|(views, buffers)| plain::encode_views(views, buffers, out)),
        (Values::Fixed(width, bytes), Encoding::DeltaBinaryPacked) => {
            delta::encode(bytes, *width, out)
        }
        (Values::Fixed(width, bytes), Encoding::ByteStreamSplit) => {
            split::encode(bytes, *width, out)
        }
        (Values::Fixed(width, bytes), Encoding::Alp) => alp::encode(bytes, *width, out),
        (Values::Fixed(_, bytes), _) => out.extend(bytes),
    }
}
