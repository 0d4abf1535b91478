//! Decodes every value of a file and prints a count, with whichever library the features choose.

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: footprint FILE")?;
    println!("{}", count(&path)?);
    Ok(())
}

#[cfg(feature = "lath")]
fn count(path: &str) -> Result<usize> {
    lath::Reader::open(path)?
        .scan()
        .build()?
        .map(|batch| Ok(batch?.num_rows()))
        .sum()
}

#[cfg(feature = "arrow")]
fn count(path: &str) -> Result<usize> {
    let builder = parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder::try_new(
        std::fs::File::open(path)?,
    )?;
    builder.build()?.map(|batch| Ok(batch?.num_rows())).sum()
}

#[cfg(all(feature = "parquet", not(feature = "arrow")))]
fn count(path: &str) -> Result<usize> {
    let rows =
        parquet::file::reader::SerializedFileReader::new(std::fs::File::open(path)?)?.into_iter();
    rows.map(|row| Ok(row?.len().min(1))).sum()
}

/// The floor: only the four decompressors.
#[cfg(feature = "codecs")]
fn count(path: &str) -> Result<usize> {
    let (input, mut output) = (std::fs::read(path)?, vec![0; 1 << 20]);
    Ok(match path.rsplit('.').next() {
        Some("gz") => std::io::Read::read(
            &mut flate2::bufread::GzDecoder::new(&input[..]),
            &mut output,
        )?,
        Some("lz4") => lz4_flex::block::decompress_into(&input, &mut output)?,
        Some("zst") => {
            zstd_safe::decompress(&mut output[..], &input).map_err(zstd_safe::get_error_name)?
        }
        _ => snap::raw::Decoder::new().decompress(&input, &mut output)?,
    })
}

/// The program whose size is taken from the others'.
#[cfg(not(any(feature = "lath", feature = "parquet", feature = "codecs")))]
fn count(path: &str) -> Result<usize> {
    Ok(std::fs::read(path)?.len())
}
