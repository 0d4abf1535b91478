//! Turns any bytes into a valid batch of any types, and into settings to write it with.

use lath::{
    Batch, Codec, ColumnBuilder, Encoding, Field, Layout, PageVersion, Schema, TimeUnit, Type,
    Writer,
};
use libfuzzer_sys::arbitrary::{Arbitrary, Unstructured};

/// A source of choices. Once the bytes run out, every choice is the first.
struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    fn any<T: Arbitrary<'a> + Default>(&mut self) -> T {
        self.0.arbitrary().unwrap_or_default()
    }

    fn below(&mut self, limit: usize) -> usize {
        usize::from(self.any::<u8>()) % limit
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn fields(&mut self, depth: usize) -> Schema {
        Schema::new(
            (0..=self.below(3))
                .map(|index| Field::new(format!("c{index}"), self.ty(depth), self.any())),
        )
    }

    fn ty(&mut self, depth: usize) -> Type {
        use Type::*;
        let (unit, utc) = (
            self.pick(&[TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos]),
            self.any(),
        );
        match self.below(if depth < 3 { 10 } else { 6 }) {
            0 => self.pick(&[Int32, Int64, UInt32, UInt64, Int8, Int16, UInt8, UInt16]),
            1 => self.pick(&[String, Binary]),
            2 => self.pick(&[Bool, Float64, Float32, Float16]),
            3 => self.pick(&[
                Date,
                Timestamp { unit, utc },
                Time { unit, utc },
                Interval,
                Uuid,
                Enum,
            ]),
            4 => Decimal {
                precision: self.pick(&[9, 18, 20, 38, 50]),
                scale: 2,
            },
            5 => FixedBinary(1 + self.below(20)),
            6 | 7 => Type::list(self.ty(depth + 1), self.any()),
            8 => Struct(self.fields(depth + 1)),
            _ => Type::map(self.pick(&[String, Int32]), self.ty(depth + 1), self.any()),
        }
    }

    fn push(&mut self, field: &Field, out: &mut ColumnBuilder) -> lath::Result<()> {
        if field.nullable && self.below(4) == 3 {
            out.push_null();
            return Ok(());
        }
        match (&field.ty, field.ty.layout()) {
            (Type::Bool, _) => out.push_bool(self.any()),
            (ty, _) if ty.is_text() => out.push_str(
                &self
                    .pick(&["a", "é", "\u{10ffff}", "\0"])
                    .repeat(self.below(20)),
            ),
            (Type::Binary, _) => out.push_bytes(&[self.any::<u8>(), 0xff].repeat(self.below(20))),
            (ty, Layout::Fixed(width)) => {
                // Decimals and times must stay in range; anything else may use all its bits.
                let room = if matches!(ty, Type::Decimal { .. } | Type::Time { .. }) {
                    3
                } else {
                    width
                };
                let fill = if matches!(ty, Type::Time { .. }) {
                    0
                } else {
                    self.pick(&[0, 0xff])
                };
                let mut bytes = vec![fill; width];
                bytes[..self.below(room + 1)].fill_with(|| self.any());
                out.push_bytes(&bytes)
            }
            (ty, _) => {
                let entry = ty
                    .item()
                    .filter(|_| matches!(ty, Type::Map(_)))
                    .map(|entry| Field::required("", entry));
                let children = if entry.is_some() {
                    entry.as_slice()
                } else {
                    ty.children()
                };
                for _ in 0..if matches!(ty, Type::Struct(_)) {
                    1
                } else {
                    self.below(4)
                } {
                    children
                        .iter()
                        .zip(out.children())
                        .try_for_each(|(field, out)| self.push(field, out))?;
                }
                out.end_row()
            }
        }
    }

    /// Rows come in stretches that repeat, which gives long runs from few bytes.
    fn batch(&mut self, most_repeats: usize) -> lath::Result<Batch> {
        let (schema, mut stretches, mut rows) = (self.fields(0), Vec::new(), 0);
        while !self.0.is_empty() && rows < 3000 {
            let (len, mut columns) = (1 + self.below(8), Vec::new());
            for field in schema.fields() {
                let mut out = ColumnBuilder::new(&field.ty);
                (0..len).try_for_each(|_| self.push(field, &mut out))?;
                columns.push(out.finish());
            }
            let repeats = self.pick(&[1, 1, 1, 1, 1, 2, 9, 130]).min(most_repeats);
            stretches.extend(std::iter::repeat_n(
                Batch::from_columns(schema.clone(), len, columns)?,
                repeats,
            ));
            rows += len * repeats;
        }
        Batch::concat(&schema, &stretches)
    }
}

/// A batch, and the file that lath makes of it. No stretch of rows comes more than `most_repeats` times.
pub fn file(input: &[u8], most_repeats: usize) -> lath::Result<(Batch, Vec<u8>)> {
    use Encoding::*;
    let (settings, values) = input.split_at(input.len().min(16));
    let batch = Choices(Unstructured::new(values)).batch(most_repeats)?;
    let mut choose = Choices(Unstructured::new(settings));
    let plain = Codec::Uncompressed;
    let mut builder = Writer::builder(batch.schema().clone())
        .threads(1)
        .codec(choose.pick(&[
            plain,
            plain,
            plain,
            plain,
            Codec::Snappy,
            Codec::Lz4,
            Codec::Zstd(1),
            Codec::Gzip(1),
        ]))
        .page_version(choose.pick(&[PageVersion::V1, PageVersion::V2]))
        .page_rows(choose.pick(&[20000, 100, 16, 7]))
        .page_bytes(choose.pick(&[1 << 20, 1 << 20, 200]))
        .row_group_rows(choose.pick(&[1 << 20, 1 << 20, 1000, 50]))
        .max_bound_bytes(choose.pick(&[64, 5]))
        .page_index(choose.any())
        .checksums(choose.any());
    if choose.any() {
        let encodings = [
            Plain,
            Rle,
            DeltaBinaryPacked,
            DeltaLengthByteArray,
            DeltaByteArray,
            ByteStreamSplit,
        ];
        builder = builder.dictionary(false).encoding(choose.pick(&encodings));
    }
    match batch.schema().fields()[0].ty {
        Type::Float32 | Type::Float64 if choose.any() => {
            builder = builder.column_encoding("c0", Alp)
        }
        Type::Bool => {}
        ref ty if ty.children().is_empty() && choose.any() => {
            builder = builder.bloom_filter("c0", 0.1)
        }
        _ => {}
    }
    let mut writer = builder.from_writer(Vec::new())?;
    let half = batch.num_rows() * choose.below(4) / 4;
    writer.write(&batch.slice(0..half))?;
    writer.write(&batch.slice(half..batch.num_rows()))?;
    Ok((batch, writer.finish()?))
}
