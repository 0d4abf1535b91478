//! Compressed pages in the forms that writers have produced, and codecs that are unknown or left out of the build.

use crate::check::{fails, mentions, open, reads, rows};
use crate::support::format::*;
use crate::support::{File, Page};

type Compress = fn(&[u8]) -> Vec<u8>;

/// The codecs in this build that the tests can also compress with.
const CODECS: &[(i32, Compress)] = &[
    #[cfg(feature = "snappy")]
    (SNAPPY, |bytes| {
        snap::raw::Encoder::new().compress_vec(bytes).unwrap()
    }),
    #[cfg(feature = "gzip")]
    (GZIP, gzip),
    #[cfg(feature = "zstd")]
    (ZSTD, zstd),
    #[cfg(feature = "lz4")]
    (LZ4_RAW, lz4_flex::block::compress),
    #[cfg(feature = "lz4")]
    (LZ4, hadoop),
];

#[cfg(feature = "gzip")]
fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

#[cfg(feature = "zstd")]
fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    zstd_safe::compress(&mut frame, bytes, 1).unwrap();
    frame
}

/// Hadoop's framing: the block's size before and after compression, both big-endian, then the block.
#[cfg(feature = "lz4")]
fn hadoop(bytes: &[u8]) -> Vec<u8> {
    let block = lz4_flex::block::compress(bytes);
    [
        &(bytes.len() as u32).to_be_bytes()[..],
        &(block.len() as u32).to_be_bytes(),
        &block,
    ]
    .concat()
}

fn counting(compress: Compress) -> Page {
    Page::plain(&[1i64, 2, 3, 4, 5]).compressed(compress)
}

fn reads_in_both_versions(codec: i32, compress: Compress) {
    let pages = [counting(compress), counting(compress).v2()];
    reads(
        &File::column("optional int64 a", pages).codec(codec),
        "1 | 2 | 3 | 4 | 5 | 1 | 2 | 3 | 4 | 5",
    );
}

#[test]
fn v2_levels_stay_uncompressed_and_v1_levels_do_not() {
    CODECS
        .iter()
        .for_each(|&(codec, compress)| reads_in_both_versions(codec, compress));
}

#[test]
fn an_empty_v2_value_section_need_not_be_a_valid_stream() {
    for &(codec, compress) in CODECS {
        let nulls = Page::plain::<i64>(&[]).definitions(&[0, 0]).v2();
        let file = File::column(
            "optional int64 a",
            [nulls.clone(), nulls.compressed(compress)],
        );
        reads(&file.codec(codec), "null | null | null | null");
    }
}

#[test]
fn each_v2_page_says_whether_it_is_compressed() {
    for &(codec, compress) in CODECS {
        let pages = [
            Page::plain(&[1i64]).v2().compressed(compress),
            Page::plain(&[2i64])
                .definitions(&[0, 1])
                .v2()
                .with("data_page_header_v2.is_compressed", false),
            Page::plain(&[3i64])
                .v2()
                .compressed(compress)
                .with("data_page_header_v2.is_compressed", true),
        ];
        reads(
            &File::column("optional int64 a", pages).codec(codec),
            "1 | null | 2 | 3",
        );
    }
}

#[test]
fn a_v2_page_whose_sizes_differ_may_be_compressed_though_it_denies_it() {
    let denying = |page: Page| page.v2().with("data_page_header_v2.is_compressed", false);
    for &(codec, compress) in CODECS {
        let misstated = denying(Page::plain(&[6i64])).with("uncompressed_page_size", 30);
        let file =
            File::column("optional int64 a", [denying(counting(compress)), misstated]).codec(codec);
        reads(&file, "1 | 2 | 3 | 4 | 5 | 6");
        fails(
            &file.with("created_by", "parquet-cpp version 1.5.1-SNAPSHOT"),
            &["page 1"],
        );
    }
}

#[cfg(feature = "snappy")]
#[test]
fn v2_pages_of_parquet_cpp_1_are_compressed_even_if_their_sizes_are_equal() {
    // 16 bytes for 16: the length, 12 literal bytes, and a copy of 4.
    let no_smaller: Compress = |bytes| [&[16, 11 << 2], &bytes[..12], &[1, 8]].concat();
    let pages = [
        Page::plain(&[7i64, 7]).compressed(no_smaller),
        Page::plain(&[8i64]),
    ];
    let file = File::column(
        "required int64 a",
        pages.map(|page| page.v2().with("data_page_header_v2.is_compressed", false)),
    );
    reads(
        &file
            .codec(SNAPPY)
            .with("created_by", "parquet-cpp version 1.5.1-SNAPSHOT"),
        "7 | 7 | 8",
    );
}

#[cfg(feature = "lz4")]
#[test]
fn legacy_lz4_may_be_hadoop_blocks_a_bare_block_or_a_frame() {
    reads_in_both_versions(LZ4, |bytes| bytes.chunks(17).flat_map(hadoop).collect());
    reads_in_both_versions(LZ4, lz4_flex::block::compress);
    // The frame's magic, flags for independent blocks of up to 64 kB, their checksum, two blocks and the end mark.
    reads_in_both_versions(LZ4, |bytes| {
        let (first, second) = bytes.split_at(20);
        let compressed = crate::support::encode::with_length(&lz4_flex::block::compress(first));
        let stored = (second.len() as u32 | (1 << 31)).to_le_bytes();
        [
            &[0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82],
            &compressed[..],
            &stored,
            second,
            &[0; 4],
        ]
        .concat()
    });
}

#[cfg(feature = "lz4")]
#[test]
fn a_hadoop_block_may_be_compressed_in_several_pieces() {
    reads_in_both_versions(LZ4, |bytes| {
        let pieces = bytes
            .chunks(17)
            .flat_map(|piece| hadoop(piece).split_off(4));
        (bytes.len() as u32)
            .to_be_bytes()
            .into_iter()
            .chain(pieces)
            .collect()
    });
}

#[cfg(feature = "gzip")]
#[test]
fn a_page_may_hold_several_gzip_members() {
    reads_in_both_versions(GZIP, |bytes| bytes.chunks(17).flat_map(gzip).collect());
}

#[cfg(feature = "zstd")]
#[test]
fn a_page_may_hold_several_zstd_frames() {
    reads_in_both_versions(ZSTD, |bytes| bytes.chunks(17).flat_map(zstd).collect());
}

#[test]
fn a_page_that_decompresses_to_another_size_is_an_error() {
    for &(codec, compress) in CODECS {
        for claimed in [39, 41, 48] {
            let wrong = counting(compress).with("uncompressed_page_size", claimed);
            let file = File::column("required int64 a", [counting(compress)])
                .row_group([vec![counting(compress), wrong]]);
            fails(
                &file.codec(codec),
                &["row group 1", "column \"a\"", "page 1", "byte"],
            );
        }
    }
}

#[test]
fn an_unknown_codec_or_encoding_fails_only_the_column_that_needs_it() {
    let file = |page| {
        File::new("required int32 a; required int32 b")
            .row_group([vec![Page::plain(&[1])], vec![page]])
    };
    let with_codec =
        |codec: i32| file(Page::plain(&[2])).with("row_groups.0.columns.1.meta_data.codec", codec);
    for (file, name) in [
        (with_codec(LZO), "lzo"),
        (with_codec(77), "77"),
        (file(Page::encoded(88, 1, [0; 4])), "88"),
    ] {
        assert_eq!(rows(open(&file).scan().select(["a"])).unwrap(), ["1"]);
        let error = rows(open(&file).scan()).unwrap_err();
        mentions(&error, &["column \"b\"", name]);
        assert_eq!(error.kind(), lath::ErrorKind::Unsupported);
    }
}
