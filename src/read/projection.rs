//! Works out which leaves a selection needs, and where each sits in the columns that come out.

use crate::{DictionaryType, Field, Layout, Meaning, Result, Schema, Type};

/// Gives the column at a position its meaning, if it has any.
type Describe<'a> = &'a mut dyn FnMut(usize, &Field) -> Option<Field>;

/// The columns that a scan gives.
pub(super) struct Projection {
    pub schema: Schema,
    /// In the order in which a walk of `schema` meets them.
    pub leaves: Vec<Shape>,
}

/// One leaf, and the lists and structs around it.
#[derive(Clone)]
pub(super) struct Shape {
    /// Its position among the file's leaves.
    pub leaf: usize,
    pub ty: Type,
    /// Outermost first.
    pub layers: Vec<Layer>,
    /// If it is read as a dictionary column: whether the order of the dictionary matters.
    pub dictionary_is_ordered: Option<bool>,
}

impl Shape {
    /// The field at the end of `steps`, which pass through no list, as if it were a top-level column. Of a list, map or
    /// struct, the first leaf is enough to tell whether it is null.
    pub fn tested(schema: &Schema, steps: &[usize]) -> Shape {
        let (mut fields, mut ty, mut defined) = (schema.fields(), &Type::Null, 0);
        for &step in steps {
            (ty, defined) = (&fields[step].ty, defined + u8::from(fields[step].nullable));
            fields = ty.children();
        }
        let mut walk = Walk {
            chosen: schema.leaves_at(steps).collect(),
            ..Walk::default()
        };
        walk.shape(ty, &Meaning::new(), defined);
        walk.shapes.swap_remove(0)
    }
}

/// A list, map or struct on the way to a leaf.
#[derive(Clone)]
pub(super) struct Layer {
    pub ty: Type,
    /// The definition level from which it is not null. A list is not empty from the next.
    pub defined: u8,
}

impl Layer {
    pub fn is_list(&self) -> bool {
        self.ty.layout() == Layout::List
    }
}

/// The children that are wanted of a field, in the order asked for, or `None` for all.
#[derive(Default)]
struct Choice(Option<Vec<(usize, Choice)>>);

impl Projection {
    /// Every column.
    pub fn all(schema: Schema) -> Projection {
        let leaves = schema.fields().iter().map(|field| field.ty.leaf_count());
        Walk {
            chosen: (0..leaves.sum()).collect(),
            ..Walk::default()
        }
        .finish(schema)
    }

    /// `describe` is asked only about columns that `paths` name.
    pub fn new(schema: &Schema, paths: &[String], describe: Describe<'_>) -> Result<Projection> {
        let mut walk = Walk::default();
        let unknown: Vec<&str> = paths
            .iter()
            .map(String::as_str)
            .filter(|path| schema.matches(path).is_empty())
            .collect();
        if !unknown.is_empty() {
            return Err(schema.unknown(&unknown));
        }
        let (mut chosen, mut places) = (Vec::new(), vec![None; schema.fields().len()]);
        for path in paths {
            let steps = schema.resolve(path)?;
            let place = *places[steps[0]].get_or_insert(chosen.len());
            match chosen.get_mut(place..=place) {
                Some(known) => ensure!(
                    add(known, &steps).is_some(),
                    Usage,
                    "{path:?} is selected more than once"
                ),
                None => chosen.push(choice_of(&steps)),
            }
        }
        let fields = walk.choose(schema.fields(), &chosen, 0, describe);
        Ok(walk.finish(Schema::new(fields)))
    }

    /// `schema` is the file's, [narrowed](narrow) to `leaves`.
    pub fn of_leaves(schema: &Schema, leaves: &[usize]) -> Projection {
        Walk {
            chosen: leaves.to_vec(),
            ..Walk::default()
        }
        .finish(schema.clone())
    }
}

/// The part of `schema` that holds the leaves whose positions are `wanted`.
pub(crate) fn narrow(schema: &Schema, wanted: &dyn Fn(usize) -> bool) -> Schema {
    fn choices(
        fields: &[Field],
        next: &mut usize,
        wanted: &dyn Fn(usize) -> bool,
    ) -> Vec<(usize, Choice)> {
        let choose = |(step, field): (usize, &Field)| {
            if field.ty.children().is_empty() {
                *next += 1;
                return wanted(*next - 1).then_some((step, Choice(None)));
            }
            let children = choices(field.ty.children(), next, wanted);
            (!children.is_empty()).then_some((step, Choice(Some(children))))
        };
        fields.iter().enumerate().filter_map(choose).collect()
    }
    Schema::new(Walk::default().choose(
        schema.fields(),
        &choices(schema.fields(), &mut 0, wanted),
        0,
        &mut |_, _| None,
    ))
}

fn choice_of(steps: &[usize]) -> (usize, Choice) {
    (
        steps[0],
        Choice((steps.len() > 1).then(|| vec![choice_of(&steps[1..])])),
    )
}

/// Adds a path whose first step is among `chosen`. `None` if it repeats, holds or lies in an earlier one.
fn add(chosen: &mut [(usize, Choice)], steps: &[usize]) -> Option<()> {
    let children = chosen
        .iter_mut()
        .find(|(step, _)| *step == steps[0])?
        .1
        .0
        .as_mut()?;
    let next = steps.get(1)?;
    if children.iter().any(|(step, _)| step == next) {
        return add(children, &steps[1..]);
    }
    children.push(choice_of(&steps[1..]));
    Some(())
}

#[derive(Default)]
struct Walk {
    /// The file's leaves that have been chosen, in output order.
    chosen: Vec<usize>,
    layers: Vec<Layer>,
    shapes: Vec<Shape>,
}

impl Walk {
    /// The `chosen` parts of `fields`, whose first leaf is `first_leaf`.
    fn choose(
        &mut self,
        fields: &[Field],
        chosen: &[(usize, Choice)],
        first_leaf: usize,
        describe: Describe<'_>,
    ) -> Vec<Field> {
        let mut starts = vec![first_leaf];
        fields
            .iter()
            .for_each(|field| starts.push(starts[starts.len() - 1] + field.ty.leaf_count()));
        let mut choose = |(step, choice): &(usize, Choice)| {
            let described = describe(*step, &fields[*step]);
            let field = described.as_ref().unwrap_or(&fields[*step]);
            let Some(children) = &choice.0 else {
                self.chosen.extend(starts[*step]..starts[step + 1]);
                return field.clone();
            };
            let kept = self.choose(field.ty.children(), children, starts[*step], &mut |_, _| {
                None
            });
            field.retyped(match field.ty {
                // Half a map is a list of structs, and part of a variant is no variant.
                Type::Map(_) if children.iter().map(|child| child.0).ne([0, 1]) => {
                    Type::list(Type::Struct(Schema::new(kept)), false)
                }
                Type::Variant(_) => Type::Struct(Schema::new(kept)),
                _ => field.ty.with_children(kept),
            })
        };
        chosen.iter().map(&mut choose).collect()
    }

    fn finish(mut self, schema: Schema) -> Projection {
        self.shapes.reserve(self.chosen.len());
        schema
            .fields()
            .iter()
            .for_each(|field| self.shape(&field.ty, &field.meaning, u8::from(field.nullable)));
        Projection {
            schema,
            leaves: self.shapes,
        }
    }

    /// Notes the shape of each leaf of `ty`, which is not null from the level `defined`.
    fn shape(&mut self, ty: &Type, meaning: &Meaning, defined: u8) {
        if ty.children().is_empty() {
            return self.shapes.push(Shape {
                leaf: self.chosen[self.shapes.len()],
                ty: ty.clone(),
                layers: self.layers.clone(),
                dictionary_is_ordered: meaning.dictionary().map(|kind| kind.ordered),
            });
        }
        self.layers.push(Layer {
            ty: ty.clone(),
            defined,
        });
        match ty {
            Type::Map(entry) => {
                self.shape(&Type::Struct(entry.clone()), &Meaning::new(), defined + 1)
            }
            _ => {
                let inside = defined + u8::from(ty.layout() == Layout::List);
                ty.children().iter().for_each(|child| {
                    self.shape(&child.ty, &child.meaning, inside + u8::from(child.nullable))
                });
            }
        }
        self.layers.pop();
    }
}

/// The same schema with binary in place of text.
pub(super) fn text_as_binary(schema: &Schema) -> Schema {
    fn convert(field: &Field) -> Field {
        let ty = &field.ty;
        field.retyped(if ty.is_text() {
            Type::Binary
        } else {
            ty.with_children(ty.children().iter().map(convert).collect())
        })
    }
    Schema::new(schema.fields().iter().map(convert))
}

impl Schema {
    /// The columns that [selecting](crate::ScanBuilder::select) these paths gives.
    pub fn select(&self, paths: &[String]) -> Result<Schema> {
        Ok(Projection::new(self, paths, &mut |_, _| None)?.schema)
    }

    /// The columns that [asking for dictionaries](crate::ScanBuilder::dictionary) at these paths gives.
    pub fn with_dictionaries(&self, paths: &[String]) -> Result<Schema> {
        let mut is_asked = vec![
            false;
            self.fields()
                .iter()
                .map(|field| field.ty.leaf_count())
                .sum()
        ];
        for path in paths {
            is_asked[self.leaves_at(&self.resolve(path)?)].fill(true);
        }
        let mut is_asked = is_asked.into_iter();
        Ok(
            self.map_leaves(&mut |leaf| match (is_asked.next(), leaf.meaning.clone()) {
                (Some(true), meaning) if meaning.dictionary().is_none() => {
                    meaning.with_dictionary(Some(DictionaryType::new(false)))
                }
                (_, meaning) => meaning,
            }),
        )
    }
}
