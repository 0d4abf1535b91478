//! The structs that both sides read and write in the `structs` suite.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::worker::{Digest, Node, Report, Request, Result};

pub trait Row: Serialize + DeserializeOwned {
    fn add_to(&self, digest: &mut Digest);
}

/// Times a `job` that hands each row to a [`Sink`].
pub fn time_rows<T: Row>(
    request: &Request,
    job: impl Fn(&mut Sink<T>) -> Result<()>,
) -> Result<Report> {
    let keep = request.get("keep", false)?;
    request.time_read(|digest| {
        let mut sink = Sink {
            digest,
            keep,
            kept: Vec::new(),
        };
        job(&mut sink)?;
        Ok(sink.kept)
    })
}

/// Drops each row as it comes or, with `--keep true`, gathers them all.
pub struct Sink<'a, T> {
    digest: Option<&'a mut Digest>,
    keep: bool,
    kept: Vec<T>,
}

impl<T: Row> Sink<'_, T> {
    #[inline]
    pub fn take(&mut self, row: T) {
        if let Some(digest) = &mut self.digest {
            row.add_to(digest);
        }
        std::hint::black_box(&row);
        if self.keep {
            self.kept.push(row);
        }
    }

    /// Rows that are already gathered need not move.
    #[allow(dead_code, reason = "only the peers make whole vectors")]
    pub fn take_all(&mut self, rows: Vec<T>) {
        if self.keep && self.kept.is_empty() && self.digest.is_none() {
            self.kept = rows;
        } else {
            rows.into_iter().for_each(|row| self.take(row));
        }
    }
}

pub trait Value {
    fn add_to(&self, node: &mut Node);
}

impl Value for i64 {
    fn add_to(&self, node: &mut Node) {
        node.integer(*self);
    }
}

impl Value for f64 {
    fn add_to(&self, node: &mut Node) {
        node.float(*self);
    }
}

impl Value for f32 {
    fn add_to(&self, node: &mut Node) {
        node.float((*self).into());
    }
}

impl Value for String {
    fn add_to(&self, node: &mut Node) {
        node.bytes(self.as_bytes());
    }
}

impl<T: Value> Value for Option<T> {
    fn add_to(&self, node: &mut Node) {
        match self {
            Some(value) => value.add_to(node),
            None => node.null(),
        }
    }
}

impl<T: Value> Value for Vec<T> {
    fn add_to(&self, node: &mut Node) {
        node.group(self.len());
        self.iter().for_each(|item| item.add_to(node.child(0)));
    }
}

#[derive(Serialize, Deserialize)]
pub struct Item {
    product: String,
    quantity: i32,
    price: Option<f64>,
}

impl Value for Item {
    fn add_to(&self, node: &mut Node) {
        node.group(0);
        self.product.add_to(node.child(0));
        node.child(1).integer(self.quantity.into());
        self.price.add_to(node.child(2));
    }
}

/// Declares a [`Row`]. The fields pass through as plain tokens, which is how `parquet_derive` needs to see their types.
macro_rules! row {
    ($(#[$extra:meta])* $name:ident { $($field:ident: $ty:ident $(<$inner:ident>)?),+ }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$extra])*
        pub struct $name {
            $($field: $ty $(<$inner>)?,)+
        }

        impl $crate::rows::Row for $name {
            fn add_to(&self, digest: &mut $crate::worker::Digest) {
                let values: &[&dyn $crate::rows::Value] = &[$(&self.$field),+];
                values.iter().enumerate().for_each(|(index, value)| value.add_to(digest.column(index)));
            }
        }
    };
}

type Items = Vec<Item>;
row!(Order { id: i64, items: Option<Items>, embedding: Vec<f32> });

/// Declares a row of `flights`, given the types of the numbers and the text that have nulls. Each side calls it, so
/// that the peers can add their derives.
macro_rules! flight {
    ($(#[$extra:meta])* $name:ident, [$($number:tt)+], [$($text:tt)+]) => {
        row!($(#[$extra])* $name {
            year: i64, month: i64, day: i64, dep_time: $($number)+, sched_dep_time: i64, dep_delay: $($number)+,
            arr_time: $($number)+, sched_arr_time: i64, arr_delay: $($number)+, carrier: String, flight: i64,
            tailnum: $($text)+, origin: String, dest: String, air_time: $($number)+, distance: i64, hour: i64,
            minute: i64, time_hour: i64
        });
    };
}
