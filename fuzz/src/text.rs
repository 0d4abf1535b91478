//! The targets that read text: filters, and JSON Lines.

use std::sync::LazyLock;

use lath::{Batch, Expr, Reader, Table, Type};
use lath_json::{Input, ReadOptions};

use crate::check::{assert_sound, print, read};

/// A column of each type that pyarrow writes.
pub static TYPES: LazyLock<(Reader, Batch)> = LazyLock::new(|| {
    let file =
        Reader::from_bytes(&include_bytes!("../../testdata/types.pyarrow.parquet")[..]).unwrap();
    let whole = read(file.scan()).unwrap();
    (file, whole)
});

/// The filter parser. A filter prints as text that means the same, and a scan with it gives the rows that pass.
pub fn filter(input: &[u8]) {
    let (text, (file, whole)) = (String::from_utf8_lossy(input), &*TYPES);
    let _ = text.parse::<Type>().inspect(|ty| print(ty));
    let Ok(filter) = text.parse::<Expr>() else {
        return;
    };
    let Ok(passes) = filter.evaluate(whole) else {
        return print(filter);
    };
    match filter.to_string().parse::<Expr>() {
        Ok(again) => assert_eq!(again.evaluate(whole).unwrap(), passes, "{filter}"),
        Err(error) => assert_eq!(error.kind(), lath::ErrorKind::Limit, "{filter}: {error}"),
    }
    let first = &whole.schema().fields()[0].name;
    let scanned = read(file.scan().select([first]).filter(filter)).unwrap();
    assert_eq!(scanned.columns()[0], whole.filter(&passes).columns()[0]);
}

/// JSON Lines. One pass and two give the same table, and so does reading what that table is written as.
pub fn json(text: &[u8]) {
    let (input, options) = (
        Input::from_bytes(text.to_vec()),
        ReadOptions::new().threads(1).max_zstd_window(1 << 20),
    );
    let lenient = options
        .clone()
        .skip_bad_lines(print)
        .ignore_unknown_keys(true);
    lenient
        .batches(&input, TYPES.1.schema())
        .into_iter()
        .flatten()
        .flatten()
        .for_each(|batch| assert_sound(&batch));

    let Ok(table) = options.read(&input) else {
        return drop(lenient.read(&input));
    };
    table.batches().iter().for_each(assert_sound);
    let (whole, in_pieces) = (
        table.to_batch().unwrap(),
        options.batch_bytes(1 + text.len() / 3),
    );
    assert_eq!(
        in_pieces.schema(&in_pieces.infer(&input).unwrap()).unwrap(),
        *whole.schema()
    );
    let read = |input: &Input| {
        let batches = in_pieces
            .batches(input, whole.schema())?
            .collect::<lath::Result<_>>()?;
        Table::new(whole.schema().clone(), batches)?.to_batch()
    };
    assert_eq!(read(&input).unwrap(), whole);
    let mut written = Vec::new();
    lath_json::encode(&whole, &mut written);
    assert_eq!(read(&Input::from_bytes(written)).unwrap(), whole);
}
