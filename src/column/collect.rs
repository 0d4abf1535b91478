//! Makes columns from Rust values. The column's type follows from the Rust type, never from the values.

use std::collections::{BTreeMap, HashMap};

use super::{Column, ColumnBuilder, Data};
use crate::{Buffer, Date, Int96, Interval, Result, Type, Uuid, Value};

/// A Rust type that a column can be made from, with `Column::from` or `collect`.
///
/// Numbers, `bool`, text, bytes, [`Date`], [`Int96`], [`Interval`] and [`Uuid`] give the type of that name. `Option`
/// makes a column nullable, `Vec`, slices and arrays give a list (binary, for `u8`), and maps give a map. A decimal or
/// timestamp has parameters that no Rust type states, so [`cast`](Column::cast) one from integers or text.
///
/// `Column::from` panics on a single text or binary value of 2 GiB or more, which Parquet cannot store.
///
/// ```
/// use lath::{Column, Type};
///
/// let tags = Column::from(vec![vec!["a", "b"], vec![]]);
/// assert_eq!(*tags.ty(), Type::list(Type::String, false));
/// ```
pub trait IntoColumn {
    /// Whether a value can be null.
    const NULLABLE: bool = false;

    /// The type of the column.
    fn ty() -> Type;

    /// Appends the value to a builder of that type.
    fn push_to(&self, builder: &mut ColumnBuilder) -> Result<()>;

    /// Lets a `Vec` of numbers become a column without a copy.
    #[doc(hidden)]
    fn vec_into_column(values: Vec<Self>) -> Column
    where
        Self: Sized,
    {
        values.into_iter().collect()
    }

    /// Lets a slice of `u8` be binary, not a list.
    #[doc(hidden)]
    fn slice_as_bytes(_values: &[Self]) -> Option<&[u8]>
    where
        Self: Sized,
    {
        None
    }
}

impl<T: IntoColumn> FromIterator<T> for Column {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Column {
        let mut builder = ColumnBuilder::new(&T::ty());
        values.into_iter().for_each(|value| {
            value
                .push_to(&mut builder)
                .expect("a value fits its own type")
        });
        Column {
            optional: T::NULLABLE,
            ..builder.finish()
        }
    }
}

impl<T: IntoColumn> From<Vec<T>> for Column {
    fn from(values: Vec<T>) -> Column {
        T::vec_into_column(values)
    }
}

impl<T: IntoColumn> From<&[T]> for Column {
    fn from(values: &[T]) -> Column {
        values.iter().collect()
    }
}

impl<T: IntoColumn, const N: usize> From<[T; N]> for Column {
    fn from(values: [T; N]) -> Column {
        values.into_iter().collect()
    }
}

macro_rules! scalars {
    ($($rust:ty: $ty:ident, |$value:ident, $builder:ident| $push:expr $(, { $($extra:item)+ })?;)+) => {$(
        impl IntoColumn for $rust {
            fn ty() -> Type {
                Type::$ty
            }

            #[inline]
            fn push_to(&self, $builder: &mut ColumnBuilder) -> Result<()> {
                let $value = self;
                $push
            }

            $($($extra)+)?
        }
    )+};
}

macro_rules! numbers {
    ($($rust:ty: $ty:ident $({ $extra:item })?,)+) => {$(
        scalars!($rust: $ty, |value, builder| builder.push(*value), {
            fn vec_into_column(values: Vec<$rust>) -> Column {
                Column::trusted(Type::$ty, values.len(), None, Data::Fixed(Buffer::from(values).into_bytes()))
            }
            $($extra)?
        };);
    )+};
}

numbers! {
    i8: Int8, i16: Int16, i32: Int32, i64: Int64, u16: UInt16, u32: UInt32, u64: UInt64, f32: Float32, f64: Float64,
    u8: UInt8 { fn slice_as_bytes(values: &[u8]) -> Option<&[u8]> { Some(values) } },
}

scalars! {
    bool: Bool, |value, builder| builder.push_bool(*value);
    str: String, |value, builder| builder.push_str(value);
    String: String, |value, builder| builder.push_str(value);
    bytes::Bytes: Binary, |value, builder| builder.push_bytes(value);
    Date: Date, |value, builder| builder.push(value.0);
    Uuid: Uuid, |value, builder| builder.push_bytes(&value.0);
    Int96: Int96, |value, builder| builder.push_value(Value::Int96(*value));
    Interval: Interval, |value, builder| builder.push_value(Value::Interval(*value));
}

impl<T: IntoColumn> IntoColumn for Option<T> {
    const NULLABLE: bool = true;

    fn ty() -> Type {
        T::ty()
    }

    #[inline]
    fn push_to(&self, builder: &mut ColumnBuilder) -> Result<()> {
        match self {
            Some(value) => value.push_to(builder)?,
            None => builder.push_null(),
        }
        Ok(())
    }
}

impl<T: IntoColumn + ?Sized> IntoColumn for &T {
    const NULLABLE: bool = T::NULLABLE;

    fn ty() -> Type {
        T::ty()
    }

    #[inline]
    fn push_to(&self, builder: &mut ColumnBuilder) -> Result<()> {
        T::push_to(self, builder)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $rust:ty,)+) => {$(
        impl<T: IntoColumn, $($generics)*> IntoColumn for $rust {
            fn ty() -> Type {
                if T::slice_as_bytes(&[]).is_some() { Type::Binary } else { Type::list(T::ty(), T::NULLABLE) }
            }

            fn push_to(&self, builder: &mut ColumnBuilder) -> Result<()> {
                if let Some(bytes) = T::slice_as_bytes(self) {
                    return builder.push_bytes(bytes);
                }
                self.iter().try_for_each(|item| item.push_to(&mut builder.children()[0]))?;
                builder.end_row()
            }
        }
    )+};
}

lists!([] [T], [] Vec<T>, [const N: usize] [T; N],);

macro_rules! maps {
    ($($map:ident $(<$hasher:ident>)?,)+) => {$(
        impl<K: IntoColumn, V: IntoColumn, $($hasher)?> IntoColumn for $map<K, V, $($hasher)?> {
            fn ty() -> Type {
                const { assert!(!K::NULLABLE, "the key of a map cannot be an Option") };
                Type::map(K::ty(), V::ty(), V::NULLABLE)
            }

            fn push_to(&self, builder: &mut ColumnBuilder) -> Result<()> {
                let entries = &mut builder.children()[0];
                for (key, value) in self {
                    key.push_to(&mut entries.children()[0])?;
                    value.push_to(&mut entries.children()[1])?;
                    entries.end_row()?;
                }
                builder.end_row()
            }
        }
    )+};
}

maps!(BTreeMap, HashMap<S>,);
