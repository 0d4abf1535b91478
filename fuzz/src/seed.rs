//! Fills the corpus of each target from `testdata/` and from files that lath writes.

use std::fs;
use std::path::{Path, PathBuf};

use lath::{Batch, Compression, Physical, Reader, col};

struct Corpus(PathBuf);

impl Corpus {
    fn add(&self, target: &str, parts: &[&[u8]]) {
        let (folder, input) = (self.0.join(target), parts.concat());
        let hash = std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
            &input,
        );
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("seed-{hash:016x}")), input))
            .unwrap();
    }

    fn add_file(&self, file: &[u8]) {
        ["file", "indexes", "validator"]
            .into_iter()
            .for_each(|target| self.add(target, &[file]));
        let Ok(reader) = Reader::from_bytes(file.to_vec()) else {
            return;
        };
        let metadata = reader.metadata();
        self.add(
            "footer",
            &[&file[file.len() - 8 - metadata.footer_size()..file.len() - 8]],
        );
        for (index, leaf) in metadata.leaves().iter().enumerate().take(3) {
            let Some(chunk) = metadata
                .chunk(0, index)
                .ok()
                .filter(|chunk| chunk.compressed_size < 1024)
            else {
                continue;
            };
            use Compression::*;
            let codecs = [
                Uncompressed,
                Snappy,
                Gzip,
                Lzo,
                Brotli,
                Lz4Legacy,
                Zstd,
                Lz4Raw,
            ];
            let codec = codecs
                .iter()
                .take_while(|&&codec| codec != chunk.compression)
                .count() as u8;
            let pages = &file
                [chunk.data_page_offset.unwrap_or(0) as usize..chunk.byte_range().end as usize];
            self.add(
                "page",
                &[
                    &[codec, leaf.max_repetition_level, leaf.max_definition_level],
                    pages,
                ],
            );
        }
    }

    /// One uncompressed page of a required column ends in nothing but its values.
    fn add_values(
        &self,
        column: lath::Column,
        encoding: lath::Encoding,
        code: u8,
    ) -> lath::Result<()> {
        let batch = Batch::new([("c", column)])?;
        let builder =
            lath::Writer::builder(batch.schema().clone()).codec(lath::Codec::Uncompressed);
        let mut writer = builder
            .statistics(false)
            .column_encoding("c", encoding)
            .from_writer(Vec::new())?;
        writer.write(&batch)?;
        let file = writer.finish()?;
        let reader = Reader::from_bytes(file.clone())?;
        use Physical::*;
        let types = [Boolean, Int32, Int64, Int96, Float, Double, ByteArray];
        let physical = types
            .iter()
            .take_while(|&&ty| ty != reader.metadata().leaves()[0].physical)
            .count() as u8;
        let chunk = reader.metadata().chunk(0, 0)?;
        let page =
            &file[chunk.data_page_offset.unwrap_or(0) as usize..chunk.byte_range().end as usize];
        // A header ends with the stop bytes of two structs.
        let header = page
            .windows(2)
            .skip(4)
            .position(|pair| pair == [0, 0])
            .map_or(0, |at| at + 6);
        self.add(
            "decoders",
            &[
                &[code, physical, 1, batch.num_rows() as u8, 0, 9],
                &page[header..],
            ],
        );
        Ok(())
    }

    fn add_every_encoding(&self) {
        use lath::Encoding::*;
        let numbers = || (0..150i32).map(|row| row * row % 37);
        let columns: [lath::Column; 6] = [
            numbers().map(|number| number > 9).collect(),
            numbers().collect(),
            numbers().map(|number| i64::from(number) << 50).collect(),
            numbers().map(|number| number as f32 / 8.0).collect(),
            numbers().map(|number| f64::from(number) / 7.0).collect(),
            numbers()
                .take(30)
                .map(|number| "aé".repeat(number as usize / 3))
                .collect(),
        ];
        let by_number = [
            Plain,
            Plain,
            PlainDictionary,
            Rle,
            BitPacked,
            DeltaBinaryPacked,
            DeltaLengthByteArray,
        ];
        for (code, encoding) in by_number
            .into_iter()
            .chain([DeltaByteArray, RleDictionary, ByteStreamSplit, Alp])
            .enumerate()
        {
            // The writer refuses an encoding that the type does not allow.
            columns
                .iter()
                .for_each(|column| drop(self.add_values(column.clone(), encoding, code as u8)));
        }
    }

    /// Tests of each column of a table, and its rows.
    fn add_text(&self, batch: &Batch) {
        let tests = batch
            .schema()
            .fields()
            .iter()
            .zip(batch.columns())
            .map(|(field, values)| {
                let (column, value) = (col(&field.name), |row: usize| {
                    values.value(row % values.len())
                });
                self.add("filter", &[field.ty.to_string().as_bytes()]);
                let range = column
                    .clone()
                    .between(value(1), value(2))
                    .and(column.clone().is_not_null());
                range.or(!column.is_in([value(3), value(4)]))
            });
        tests.for_each(|filter| self.add("filter", &[filter.to_string().as_bytes()]));
        self.add_json(batch);
    }

    fn add_json(&self, batch: &Batch) {
        let mut lines = Vec::new();
        lath_json::encode(&batch.slice(0..batch.num_rows().min(4)), &mut lines);
        self.add("json", &[&lines]);
    }
}

/// `home` is the folder of this crate.
pub fn fill_corpus(home: &Path) {
    let corpus = Corpus(home.join("corpus"));
    let paths = home
        .join("../testdata")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for file in paths
        .filter(|path| path.is_file())
        .map(|path| fs::read(path).unwrap())
    {
        if file.starts_with(b"PAR") && file.len() <= 32768 {
            corpus.add_file(&file);
        }
    }
    let mut noise = lath::fuzzing::noise();
    for len in 40..340 {
        let choices: Vec<u8> = noise.by_ref().take(len).collect();
        let (batch, file) = crate::generate::file(&choices, 9).unwrap();
        corpus.add("write_read", &[&choices]);
        corpus.add("kernels", &[&choices]);
        corpus.add_file(&file);
        corpus.add_json(&batch);
    }
    crate::keys::seeds()
        .iter()
        .for_each(|seed| corpus.add("keys", &[seed]));
    corpus.add_every_encoding();
    corpus.add_text(&crate::text::TYPES.1);
}
