//! The type tree that users see, and the leaves that store it.

pub(crate) mod element;
mod field;
mod leaf;
pub(crate) mod meaning;
pub(crate) mod path;
mod polars;
mod text;
pub(crate) mod tree;
mod types;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
pub use field::Field;
pub use leaf::{Leaf, Physical, Repetition};
pub use meaning::{ArrowType, Calendar, DictionaryType, DurationUnit, Meaning};
pub use types::{Edges, Layout, TimeUnit, Type};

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

    /// The same columns with no [`Meaning`] on any field.
    pub fn without_meaning(&self) -> Schema {
        Schema::new(self.fields().iter().map(Field::without_meaning))
    }

    /// Whether any field, at any depth, passes `test`.
    pub(crate) fn any(&self, test: &dyn Fn(&Field) -> bool) -> bool {
        self.fields().iter().any(|field| field.any(test))
    }

    /// The same columns, with the meaning that `give` has for each leaf in turn.
    pub(crate) fn map_leaves(&self, give: &mut dyn FnMut(&Field) -> Meaning) -> Schema {
        Schema::new(self.fields().iter().map(|field| field.map_leaves(give)))
    }

    /// The same columns, where those that have no meaning take that of their namesake in `source`,
    /// if it is stored alike.
    pub(crate) fn with_meaning_of(&self, source: &Schema) -> Schema {
        if self == source || !source.any(&|field| !field.meaning.is_empty()) {
            return self.clone();
        }
        let fill = |field: &Field| match source.position(&field.name) {
            Some(position) if !field.has_meaning() => {
                field.with_meaning_of(&source.fields()[position])
            }
            _ => field.clone(),
        };
        Schema::new(self.fields().iter().map(fill))
    }

    /// The same columns, ready for `rows` to be added. Known categories are the only ones allowed, and
    /// that stays so unless the rows have an order of their own that gives a new one its place. It
    /// always stays so for a Polars `Enum`.
    pub fn open_to(&self, rows: &Schema) -> Schema {
        let mut open = |leaf: &Field| {
            let kind = leaf.meaning.dictionary().map(|kind| DictionaryType {
                categories: None,
                ..kind.clone()
            });
            leaf.meaning.clone().with_dictionary(kind)
        };
        let column = |field: &Field| match rows.position(&field.name) {
            Some(at) if rows.fields()[at].any(&|field| field.meaning.is_ordered()) => {
                field.map_leaves(&mut open)
            }
            _ => field.clone(),
        };
        Schema::new(self.fields().iter().map(column))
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
            let meaning = field.meaning.to_string();
            if !meaning.is_empty() {
                write!(f, " [{meaning}]")?;
            }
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

/// An indented tree, one field a line, with its meaning in square brackets. Unusual names are quoted, with control characters escaped.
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

    /// The value of the last of `entries` that has this key. One with no value gives no bytes.
    pub(crate) fn find<'a>(entries: &'a [KeyValue], key: &str) -> Option<&'a [u8]> {
        let entry = entries.iter().rfind(|entry| entry.key == key)?;
        Some(entry.value.as_deref().unwrap_or_default())
    }
}
