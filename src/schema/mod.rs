//! The type tree that users see, and the leaves that store it.

pub(crate) mod element;
mod leaf;
pub(crate) mod path;
mod text;
pub(crate) mod tree;
mod types;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
pub use leaf::{Leaf, Physical, Repetition};
pub use types::{Edges, Layout, TimeUnit, Type};

/// A named column, or a named part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name.
    pub name: String,
    /// The type of the values.
    pub ty: Type,
    /// Whether a value may be null.
    pub nullable: bool,
    /// The id by which table formats such as Iceberg know the field.
    pub id: Option<i32>,
}

impl Field {
    /// A field with no id.
    pub fn new(name: impl Into<String>, ty: Type, nullable: bool) -> Field {
        Field {
            name: name.into(),
            ty,
            nullable,
            id: None,
        }
    }

    /// A field that is never null.
    pub fn required(name: impl Into<String>, ty: Type) -> Field {
        Field::new(name, ty, false)
    }

    /// A field that may be null.
    pub fn optional(name: impl Into<String>, ty: Type) -> Field {
        Field::new(name, ty, true)
    }

    /// The same field with another type.
    pub fn with_type(&self, ty: Type) -> Field {
        Field {
            name: self.name.clone(),
            ty,
            nullable: self.nullable,
            id: self.id,
        }
    }
}

/// The fields of a file, a batch or a struct, in order. Clones share the memory.
///
/// ```
/// use lath::{Field, Schema, Type};
///
/// let point = Schema::new([Field::required("x", Type::Float64), Field::required("y", Type::Float64)]);
/// let schema = Schema::new([Field::required("id", Type::Int64), Field::optional("at", Type::Struct(point))]);
/// assert_eq!(schema.field("at.y")?.ty, Type::Float64);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Schema(Arc<Fields>);

#[derive(Default)]
struct Fields {
    list: Vec<Field>,
    /// The first and last position of each name, made once a wide schema has been searched a few times.
    positions: OnceLock<HashMap<String, (usize, usize)>>,
    searches: AtomicU8,
}

impl Schema {
    /// A schema of these fields.
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Schema {
        Schema(Arc::new(Fields {
            list: fields.into_iter().collect(),
            ..Fields::default()
        }))
    }

    /// The fields, in order.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.0.list
    }

    /// The position of the first field with exactly this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.first_and_last(name).map(|(first, _)| first)
    }

    fn first_and_last(&self, name: &str) -> Option<(usize, usize)> {
        let fields = self.fields();
        if fields.len() <= 32
            || self.0.positions.get().is_none() && self.0.searches.fetch_add(1, Relaxed) < 16
        {
            let named = |field: &Field| field.name == name;
            return fields
                .iter()
                .position(named)
                .zip(fields.iter().rposition(named));
        }
        let positions = self.0.positions.get_or_init(|| {
            let mut positions = HashMap::with_capacity(fields.len());
            for (index, field) in fields.iter().enumerate() {
                positions
                    .entry(field.name.clone())
                    .or_insert((index, index))
                    .1 = index;
            }
            positions
        });
        positions.get(name).copied()
    }

    fn write_tree(fields: &[Field], depth: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for field in fields {
            write!(
                f,
                "{:indent$}{}: ",
                "",
                path::Quoted(&field.name),
                indent = 2 * depth
            )?;
            match field.ty.children() {
                [] => field.ty.fmt(f)?,
                _ => f.write_str(field.ty.name())?,
            }
            f.write_str(if field.nullable { "" } else { " not null" })?;
            field.id.iter().try_for_each(|id| write!(f, " (id {id})"))?;
            f.write_str("\n")?;
            Schema::write_tree(field.ty.children(), depth + 1, f)?;
        }
        Ok(())
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Schema) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.fields() == other.fields()
    }
}

impl Eq for Schema {}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.fields()).finish()
    }
}

/// An indented tree, one field a line. Unusual names are quoted, with control characters escaped.
impl Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Schema::write_tree(self.fields(), 0, f)
    }
}

/// One entry of a file's free-form metadata. Both halves are bytes, because real writers store more than UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyValue {
    /// The key. It may repeat.
    pub key: Bytes,
    /// The value, if the entry has one.
    pub value: Option<Bytes>,
}

impl KeyValue {
    /// An entry with a value.
    pub fn new(key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> KeyValue {
        KeyValue {
            key: Bytes::copy_from_slice(key.as_ref()),
            value: Some(Bytes::copy_from_slice(value.as_ref())),
        }
    }

    /// Whether the entry is another program's account of the schema, which is wrong once the schema changes.
    pub fn describes_schema(&self) -> bool {
        const KEYS: [&str; 9] = [
            "ARROW:schema",
            "pandas",
            "org.apache.spark.sql.parquet.row.metadata",
            "parquet.avro.schema",
            "avro.schema",
            "parquet.proto.descriptor",
            "thrift.descriptor",
            "iceberg.schema",
            "huggingface",
        ];
        KEYS.iter().any(|key| self.key == key.as_bytes())
    }
}
