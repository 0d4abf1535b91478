//! Turns the footer's flat list of nodes into fields and leaves, applying the legacy rules for lists and maps.
//!
//! Every rule keeps the levels: a nullable field adds one definition level, and a list or map adds one of each kind.
//! So readers and writers take levels from the field tree alone.

use std::sync::Arc;

use super::element::{Annotation, Element, fits};
use super::{Field, Leaf, Repetition, Schema, Type};
use crate::thrift::{Decoder, STRUCT};
use crate::{Result, limits};

/// Reads a `list<SchemaElement>` from a footer of `footer_size` bytes. The leaves get their paths only `with_paths`.
pub(crate) fn read(
    thrift: &mut Decoder<'_>,
    footer_size: usize,
    max_depth: usize,
    with_paths: bool,
) -> Result<(Schema, Vec<Leaf>)> {
    let remaining = thrift.list(STRUCT)?;
    // Each chunk spells out its path, so the footer of any file with rows backs this much.
    let (room, max_depth) = (
        footer_size.saturating_mul(32).max(16 << 20),
        max_depth.min(limits::DEEPEST),
    );
    let mut walk = Walk {
        thrift,
        remaining,
        max_depth,
        room,
        with_paths,
        path: Vec::new(),
        leaves: Vec::with_capacity(remaining.min(1024)),
    };
    // The root's own repetition is ignored: arrow-go and early parquet-cpp mark it repeated.
    let root = walk.next_element()?;
    let fields = Schema::new(
        walk.children(root.children, (0, 0))?
            .into_iter()
            .map(Node::into_field),
    );
    ensure!(
        walk.remaining == 0,
        Corrupt,
        "the schema has {} nodes that belong to no group",
        walk.remaining
    );
    Ok((fields, walk.leaves))
}

struct Walk<'a, 'b> {
    thrift: &'a mut Decoder<'b>,
    remaining: usize,
    max_depth: usize,
    /// The memory that is left for the leaves' paths, each of which repeats the names of its groups.
    room: usize,
    with_paths: bool,
    path: Vec<String>,
    leaves: Vec<Leaf>,
}

/// A node as the file has it. `primitive` is a leaf's type.
struct Node {
    element: Element,
    primitive: Option<Type>,
    children: Vec<Node>,
}

impl Walk<'_, '_> {
    fn next_element(&mut self) -> Result<Element> {
        ensure!(
            self.remaining > 0,
            Corrupt,
            "the schema has fewer nodes than its groups declare"
        );
        self.remaining -= 1;
        Element::read(self.thrift)
    }

    /// Reads `count` nodes under a parent with these definition and repetition levels.
    fn children(&mut self, count: usize, levels: (u8, u8)) -> Result<Vec<Node>> {
        let mut nodes = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            limits::check(
                "the schema's depth",
                self.path.len() as u64 + 1,
                "depth",
                self.max_depth as u64,
            )?;
            let element = self.next_element()?;
            let definition = levels.0 + u8::from(element.repetition != Repetition::Required);
            let repetition = levels.1 + u8::from(element.repetition == Repetition::Repeated);
            let Some(physical) = element.physical else {
                self.path.push(element.name.clone());
                let children = self.children(element.children, (definition, repetition))?;
                self.path.pop();
                // A group with no leaf stores nothing, not even whether it is null.
                if !children.is_empty() {
                    nodes.push(Node {
                        element,
                        primitive: None,
                        children,
                    });
                }
                continue;
            };
            let (ty, annotation_ignored) = match &element.annotation {
                Some(Annotation::Primitive(ty)) if fits(ty, physical) => (ty.clone(), false),
                other => (physical.plain_type(), other.is_some()),
            };
            let size = limits::total(
                self.path
                    .iter()
                    .map(|name| size_of::<String>() + name.len()),
            );
            ensure!(
                size <= self.room,
                Corrupt,
                "its columns' paths are far longer than the footer that holds them"
            );
            self.room -= size;
            self.leaves.push(Leaf {
                path: if self.with_paths {
                    self.path.iter().chain([&element.name]).cloned().collect()
                } else {
                    Vec::new()
                },
                physical,
                ty: ty.clone(),
                repetition: element.repetition,
                max_definition_level: definition,
                max_repetition_level: repetition,
                annotation_ignored,
            });
            nodes.push(Node {
                element,
                primitive: Some(ty),
                children: Vec::new(),
            });
        }
        Ok(nodes)
    }
}

impl Node {
    fn is_repeated(&self) -> bool {
        self.element.repetition == Repetition::Repeated
    }

    fn into_field(mut self) -> Field {
        let (id, repetition) = (self.element.id, self.element.repetition);
        let ty = self.take_type();
        // A repeated field outside a list or map is a required list of required elements.
        let ty = if repetition == Repetition::Repeated {
            Type::list(ty, false)
        } else {
            ty
        };
        Field {
            id,
            ..Field::new(self.element.name, ty, repetition == Repetition::Optional)
        }
    }

    /// The type of one occurrence of this node.
    fn take_type(&mut self) -> Type {
        if let Some(ty) = self.primitive.take() {
            return ty;
        }
        let mut children = std::mem::take(&mut self.children);
        let wraps_repeated = matches!(&children[..], [child] if child.is_repeated());
        let group = match self.element.annotation {
            Some(Annotation::List) if wraps_repeated => {
                return children.remove(0).into_list(&self.element.name);
            }
            Some(Annotation::Map) if wraps_repeated => return children.remove(0).into_map(),
            Some(Annotation::Variant) => Type::Variant,
            Some(Annotation::File) => Type::File,
            _ => Type::Struct,
        };
        group(Schema::new(children.into_iter().map(Node::into_field)))
    }

    /// The list whose repeated node this is, by the five compatibility rules of the format.
    fn into_list(mut self, list_name: &str) -> Type {
        let name = &self.element.name;
        let named_as_element = name == "array" || name.strip_suffix("_tuple") == Some(list_name);
        let element = match &self.children[..] {
            [only] if !only.is_repeated() && !named_as_element => {
                self.children.remove(0).into_field()
            }
            _ => Field {
                id: self.element.id,
                ..Field::required("", self.take_type())
            },
        };
        Type::List(Arc::new(Field {
            name: "element".to_owned(),
            ..element
        }))
    }

    /// The map whose repeated node this is. One without values is the list of its keys.
    fn into_map(self) -> Type {
        if self.children.len() != 2 {
            return self.into_list("");
        }
        let named = |(node, name): (Node, &str)| Field {
            name: name.to_owned(),
            ..node.into_field()
        };
        Type::Map(Schema::new(
            self.children.into_iter().zip(["key", "value"]).map(named),
        ))
    }
}
