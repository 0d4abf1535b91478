//! What the values at one place have been, how two such records merge, and the type that follows.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use lath::{Field, Schema, Type};

use super::KeptAsText;
use super::kinds::Kinds;

/// The most distinct keys that a nested object may have and still become a struct.
pub const MAX_KEYS: usize = 1_000;
/// The most lists and structs around a value. With two groups to a list, a Parquet reader's usual limits hold.
pub const MAX_NESTING: usize = 32;

/// A position in a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub rank: u64,
    pub byte: u64,
}

/// Every part merges by union or by minimum, so the order of merging cannot matter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub kinds: Kinds,
    /// The earliest value that is not null.
    pub first: Option<(Spot, Kinds)>,
    pub item: Option<Box<Shape>>,
    /// Each key of the objects, with its first appearance.
    pub fields: BTreeMap<String, (Spot, Shape)>,
}

impl Shape {
    fn merge(&mut self, other: Shape) {
        self.kinds = self.kinds | other.kinds;
        self.first = self.first.into_iter().chain(other.first).min();
        if let Some(item) = other.item {
            self.item.get_or_insert_default().merge(*item);
        }
        self.merge_fields(other.fields);
        self.forget_crowd();
    }

    pub fn merge_fields(&mut self, fields: BTreeMap<String, (Spot, Shape)>) {
        for (name, (seen, shape)) in fields {
            match self.fields.entry(name) {
                Entry::Vacant(entry) => drop(entry.insert((seen, shape))),
                Entry::Occupied(entry) => {
                    let ours = entry.into_mut();
                    ours.0 = seen.min(ours.0);
                    ours.1.merge(shape);
                }
            }
        }
    }

    /// Drops the keys once there are too many: they are data, such as ids, and would grow with the input.
    pub fn forget_crowd(&mut self) {
        if self.fields.len() > MAX_KEYS || self.kinds.has_any(Kinds::CROWDED) {
            self.kinds = self.kinds | Kinds::CROWDED;
            self.fields.clear();
        }
    }

    /// The number of fields at any depth.
    pub fn size(&self) -> usize {
        self.fields
            .values()
            .map(|(_, shape)| 1 + shape.size())
            .sum::<usize>()
            + self.item.as_deref().map_or(0, Shape::size)
    }

    /// The fields in the order of their first appearance.
    pub fn ordered(&self) -> Vec<(&str, &Shape)> {
        let mut fields: Vec<_> = self.fields.iter().collect();
        fields.sort_by_key(|(_, (seen, _))| seen);
        fields
            .into_iter()
            .map(|(name, (_, shape))| (name.as_str(), shape))
            .collect()
    }

    /// The type of the field at `path`. If `strict`, the first value decides between kinds that do not mix, so that
    /// reading fails at the first line that differs.
    pub fn ty(&self, path: &str, strict: bool, kept: &mut Vec<KeptAsText>) -> Type {
        let like_first = || {
            self.first
                .filter(|_| strict)
                .and_then(|(_, first)| self.kinds.like(first).ty().ok())
        };
        let reason = match self.kinds.ty().or_else(|reason| like_first().ok_or(reason)) {
            Ok(Type::List(_)) => {
                return Type::list(
                    self.item
                        .as_ref()
                        .map_or(Type::Null, |item| item.ty(path, strict, kept)),
                    true,
                );
            }
            Ok(Type::Struct(_)) if self.fields.is_empty() && self.kinds == Kinds::OBJECT => {
                "its objects are all empty".to_owned()
            }
            Ok(Type::Struct(_)) => {
                let field = |(name, shape): (&str, &Shape)| {
                    Field::optional(name, shape.ty(&format!("{path}.{name}"), strict, kept))
                };
                return Type::Struct(Schema::new(self.ordered().into_iter().map(field)));
            }
            Ok(ty) => return ty,
            Err(reason) => reason,
        };
        kept.push(KeptAsText {
            path: path.to_owned(),
            reason,
        });
        Type::Json
    }

    /// Whether any place has held nothing but empty objects. Its type is JSON text, yet a later value may change that.
    pub fn has_empty_object(&self) -> bool {
        (self.kinds == Kinds::OBJECT && self.fields.is_empty())
            || self.item.iter().any(|item| item.has_empty_object())
            || self
                .fields
                .values()
                .any(|(_, shape)| shape.has_empty_object())
    }
}
