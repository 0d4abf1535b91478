//! A named column, or a named part of one.

use super::{Meaning, Type};

/// A named column, or a named part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name.
    pub name: String,
    /// The type of the values, as Parquet stores them.
    pub ty: Type,
    /// Whether a value may be null.
    pub nullable: bool,
    /// The id by which table formats such as Iceberg know the field.
    pub id: Option<i32>,
    /// What the writer meant beyond the type. Set it with [`with_meaning`](Field::with_meaning).
    pub meaning: Meaning,
}

impl Field {
    /// A field with no id and no meaning beyond its type.
    pub fn new(name: impl Into<String>, ty: Type, nullable: bool) -> Field {
        Field {
            name: name.into(),
            ty,
            nullable,
            id: None,
            meaning: Meaning::new(),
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

    /// The same field with another type, and as much of its meaning as still applies: a timestamp in
    /// another unit keeps its zone, but a duration that becomes text has no unit.
    pub fn with_type(&self, ty: Type) -> Field {
        let meaning = self.meaning.clone().with_categories_as(&ty);
        Field {
            meaning,
            ..self.clone()
        }
        .retyped(ty)
    }

    /// The same, but any categories must have that type already. A program that only reads then links no cast.
    pub(crate) fn retyped(&self, ty: Type) -> Field {
        let mut meaning = self.meaning.clone();
        if meaning.extension().is_some() && !self.ty.is_stored_like(&ty) {
            meaning = meaning.without_extension();
        }
        self.relabelled(&ty).fitted(meaning)
    }

    /// The same field with the parts of `meaning` that apply to its type.
    pub fn with_meaning(self, meaning: Meaning) -> Field {
        let meaning = meaning.with_categories_as(&self.ty);
        self.fitted(meaning)
    }

    /// The same, but any categories must have the field's type already.
    pub(crate) fn fitted(self, meaning: Meaning) -> Field {
        Field {
            meaning: meaning.fitted_to(&self.ty),
            ..self
        }
    }

    /// The same field with no meaning, at any depth.
    pub fn without_meaning(&self) -> Field {
        let children = self.ty.children().iter().map(Field::without_meaning);
        self.relabelled(&self.ty.with_children(children.collect()))
    }

    /// The same field with another type, and no meaning of its own.
    pub(crate) fn relabelled(&self, ty: &Type) -> Field {
        Field {
            id: self.id,
            ..Field::new(self.name.clone(), ty.clone(), self.nullable)
        }
    }

    /// The same field with the meanings of `source` at every depth, if that is stored alike.
    pub fn with_meaning_of(&self, source: &Field) -> Field {
        if !self.has_meaning() && !source.has_meaning() || !self.ty.is_stored_like(&source.ty) {
            return self.clone();
        }
        let children = self.ty.children().iter().zip(source.ty.children());
        let children = children.map(|(own, source)| own.with_meaning_of(source));
        let field = self.relabelled(&self.ty.with_children(children.collect()));
        field.with_meaning(source.meaning.clone())
    }

    /// Whether it is an ordered dictionary that does not list its categories.
    pub fn lacks_categories(&self) -> bool {
        self.meaning
            .dictionary()
            .is_some_and(|kind| kind.ordered && kind.categories.is_none())
    }

    /// Whether it, or any field inside, has a meaning.
    pub(crate) fn has_meaning(&self) -> bool {
        !self.meaning.is_empty() || self.ty.children().iter().any(Field::has_meaning)
    }

    /// Whether it, or any field inside, passes `test`.
    pub(crate) fn any(&self, test: &dyn Fn(&Field) -> bool) -> bool {
        test(self) || self.ty.children().iter().any(|child| child.any(test))
    }

    pub(crate) fn for_each_leaf(&self, visit: &mut dyn FnMut(&Field)) {
        match self.ty.children() {
            [] => visit(self),
            children => children.iter().for_each(|child| child.for_each_leaf(visit)),
        }
    }

    /// The same field, with the meaning that `give` has for each leaf in turn.
    pub(crate) fn map_leaves(&self, give: &mut dyn FnMut(&Field) -> Meaning) -> Field {
        if self.ty.children().is_empty() {
            return self.clone().fitted(give(self));
        }
        let children = self
            .ty
            .children()
            .iter()
            .map(|child| child.map_leaves(give));
        Field {
            meaning: self.meaning.clone(),
            ..self.relabelled(&self.ty.with_children(children.collect()))
        }
    }

    /// The type and the meaning, as an error message names them.
    pub(crate) fn describe(&self) -> String {
        let mut words = self.meaning.words();
        if let Some((_, metadata @ [_, ..])) = self.meaning.extension() {
            let text: String = String::from_utf8_lossy(metadata).chars().take(80).collect();
            words.push(text.escape_debug().to_string().replace("\\\"", "\""));
        }
        match words.is_empty() {
            true => format!("plain {}", self.ty),
            false => format!("{} [{}]", self.ty, words.join(", ")),
        }
    }
}
