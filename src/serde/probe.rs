//! Asks a type's `Deserialize` what it wants at one place inside it.
//!
//! Each question is a fresh call that goes straight to the place and stops there, so a field that would refuse a
//! made-up value, as a date or a URL does, never hides its neighbours.

use std::fmt::{self, Display};

use serde_core::de::value::BorrowedStrDeserializer as Name;
use serde_core::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use crate::Type;

/// What a type asks for.
pub(super) enum Shape {
    Scalar(Type),
    Unit,
    UnitVariant,
    Option,
    Newtype,
    List,
    Map,
    /// A tuple or an array: serde does not tell them apart.
    Tuple(usize),
    TupleStruct(usize),
    /// The type's name, and its fields' names and aliases.
    Struct(&'static str, &'static [&'static str]),
    Enum(&'static str, &'static [&'static str]),
    /// The answer to [`Step::OwnName`].
    Name(&'static str),
    /// A field's name, which as a map's key betrays `flatten`.
    Identifier,
    /// The type takes whatever comes, or could not be reached.
    Hidden,
}

/// A move from a type to one of its parts.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Into an option or a newtype.
    Inner,
    Item,
    Key,
    Value,
    Element(usize),
    /// To a struct's field or an enum's variant.
    Member(&'static str),
    /// Asks for the name of the field that has this name or alias. Serde tells it only when a field comes twice.
    OwnName(&'static str),
}

/// A type that can be asked.
#[derive(Clone, Copy)]
pub(super) struct Subject(fn(Probe<'_>));

impl Subject {
    pub fn of<'de, T: Deserialize<'de>>() -> Subject {
        Subject(|probe| drop(T::deserialize(probe)))
    }

    /// What the type asks for at the end of `path`.
    pub fn look(self, path: &[Step]) -> Shape {
        let mut trial = Trial::default();
        for _ in 0..MOST_TRIALS {
            self.0(Probe {
                goal: Goal::Reach(path),
                trial: &mut trial,
            });
            // Without an answer, the last stand-in was refused: try the next one in its place.
            trial.choices.truncate(std::mem::take(&mut trial.made));
            match trial.choices.last_mut() {
                Some(choice) if trial.found.is_none() => *choice += 1,
                _ => break,
            }
        }
        trial.found.unwrap_or(Shape::Hidden)
    }
}

const MOST_TRIALS: usize = 1000;
const DEEPEST_STAND_IN: usize = 16;

/// Stand-ins for text on the way to a place, such as a tuple's first element. They have no bearing on the type found.
const TEXTS: [&str; 10] = [
    "1",
    "2000-01-01T00:00:00Z",
    "2000-01-01T00:00:00",
    "2000-01-01",
    "00:00:00",
    "00000000-0000-4000-8000-000000000000",
    "2000-01-01T00:00:00+00:00[+00:00]",
    "PT1S",
    "127.0.0.1",
    "file:///",
];

#[derive(Default)]
struct Trial {
    /// Kept here and not in the error, which a `deserialize_with` function may swallow.
    found: Option<Shape>,
    /// Which stand-in to offer at each place that needs one, in order, and how many this trial has offered.
    choices: Vec<usize>,
    made: usize,
}

#[derive(Clone, Copy)]
enum Goal<'a> {
    Reach(&'a [Step]),
    /// Make any value that the type accepts, at this depth.
    StandIn(usize),
}

struct Probe<'a> {
    goal: Goal<'a>,
    trial: &'a mut Trial,
}

/// Ends a trial. It holds the name of a field that came twice.
#[derive(Debug)]
struct Stop(Option<&'static str>);

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the type is only being examined")
    }
}

impl std::error::Error for Stop {}

impl de::Error for Stop {
    fn custom<T: Display>(_: T) -> Stop {
        Stop(None)
    }

    fn duplicate_field(field: &'static str) -> Stop {
        Stop(Some(field))
    }
}

impl Probe<'_> {
    /// Stops if this is the place. Otherwise returns the step to take, which a stand-in does not have.
    fn meet(&mut self, shape: Shape) -> Result<Option<Step>, Stop> {
        match &mut self.goal {
            Goal::Reach([]) => {
                self.trial.found.get_or_insert(shape);
                Err(Stop(None))
            }
            Goal::Reach(path) => Ok(path.split_off_first().copied()),
            Goal::StandIn(DEEPEST_STAND_IN) => Err(Stop(None)),
            Goal::StandIn(depth) => {
                *depth += 1;
                Ok(None)
            }
        }
    }

    fn choose<T: Copy>(&mut self, among: &[T]) -> Result<T, Stop> {
        let Trial { choices, made, .. } = &mut *self.trial;
        choices.resize(choices.len().max(*made + 1), 0);
        let chosen = among.get(choices[*made]).copied();
        *made = if chosen.is_some() { *made + 1 } else { 0 };
        chosen.ok_or(Stop(None))
    }

    fn onward(&mut self) -> Probe<'_> {
        Probe {
            goal: self.goal,
            trial: self.trial,
        }
    }

    fn stand_in(&mut self) -> Probe<'_> {
        let goal = if let Goal::Reach(_) = self.goal {
            Goal::StandIn(0)
        } else {
            self.goal
        };
        Probe {
            goal,
            trial: self.trial,
        }
    }

    fn text<'de, V: Visitor<'de>>(mut self, shape: Shape, visitor: V) -> Result<V::Value, Stop> {
        self.meet(shape)?;
        visitor.visit_borrowed_str(self.choose(&TEXTS)?)
    }

    fn parts<'de, V: Visitor<'de>>(
        mut self,
        shape: Shape,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let step = self.meet(shape)?;
        visitor.visit_seq(Parts {
            probe: self,
            step,
            given: 0,
            len,
        })
    }
}

macro_rules! scalars {
    ($($method:ident: $ty:expr, $visit:ident($samples:expr);)+) => {$(
        fn $method<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Stop> {
            self.meet(Shape::Scalar($ty))?;
            visitor.$visit(self.choose(&$samples)?)
        }
    )+};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Stop;

    scalars! {
        deserialize_bool: Type::Bool, visit_bool([false]);
        deserialize_i8: Type::Int8, visit_i8([1, 0]);
        deserialize_i16: Type::Int16, visit_i16([1, 0]);
        deserialize_i32: Type::Int32, visit_i32([1, 0]);
        deserialize_i64: Type::Int64, visit_i64([1, 0]);
        deserialize_i128: Type::Decimal { precision: 38, scale: 0 }, visit_i128([1, 0]);
        deserialize_u8: Type::UInt8, visit_u8([1, 0]);
        deserialize_u16: Type::UInt16, visit_u16([1, 0]);
        deserialize_u32: Type::UInt32, visit_u32([1, 0]);
        deserialize_u64: Type::UInt64, visit_u64([1, 0]);
        deserialize_u128: Type::Decimal { precision: 38, scale: 0 }, visit_u128([1, 0]);
        deserialize_f32: Type::Float32, visit_f32([1.0, 0.0]);
        deserialize_f64: Type::Float64, visit_f64([1.0, 0.0]);
        deserialize_char: Type::String, visit_char(['a']);
        deserialize_str: Type::String, visit_borrowed_str(TEXTS);
        deserialize_string: Type::String, visit_borrowed_str(TEXTS);
        deserialize_bytes: Type::Binary, visit_borrowed_bytes([&[1; 16][..], &[1; 32]]);
        deserialize_byte_buf: Type::Binary, visit_borrowed_bytes([&[1; 16][..], &[1; 32]]);
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.text(Shape::Hidden, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.text(Shape::Hidden, visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.text(Shape::Identifier, visitor)
    }

    fn deserialize_unit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Stop> {
        self.meet(Shape::Unit)?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Stop> {
        if self.meet(Shape::Option)?.is_some() {
            visitor.visit_some(self)
        } else {
            visitor.visit_none()
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.meet(Shape::Newtype)?;
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.parts(Shape::List, 0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.parts(Shape::Tuple(len), len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.parts(Shape::TupleStruct(len), len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Stop> {
        let step = self.meet(Shape::Map)?;
        visitor.visit_map(Parts {
            probe: self,
            step,
            given: 0,
            len: 0,
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let step = self.meet(Shape::Struct(name, fields))?;
        let parts = Parts {
            probe: self.onward(),
            step,
            given: 0,
            len: fields.len(),
        };
        let outcome = if step.is_some() {
            visitor.visit_map(parts)
        } else {
            visitor.visit_seq(parts)
        };
        if let (Some(Step::OwnName(_)), Err(Stop(Some(name)))) = (step, &outcome) {
            self.trial.found = Some(Shape::Name(name));
        }
        outcome
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        let step = self.meet(Shape::Enum(name, variants))?;
        let name = if let Some(Step::Member(name)) = step {
            name
        } else {
            self.choose(variants)?
        };
        visitor.visit_enum(Variant(name, self))
    }
}

/// The parts of a sequence, map or struct: the one that `step` names, after stand-ins for any that must come first.
struct Parts<'a> {
    probe: Probe<'a>,
    step: Option<Step>,
    given: usize,
    len: usize,
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.given += 1;
        let probe = match self.step {
            Some(Step::Item) if self.given == 1 => self.probe.onward(),
            Some(Step::Element(index)) if self.given == index + 1 => self.probe.onward(),
            _ if self.given <= self.len => self.probe.stand_in(),
            _ => return Ok(None),
        };
        seed.deserialize(probe).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.given += 1;
        let probe = match (self.step, self.given) {
            (Some(Step::Member(name)), 1) | (Some(Step::OwnName(name)), 1 | 2) => {
                return seed.deserialize(Name::new(name)).map(Some);
            }
            (Some(Step::Key), 1) => self.probe.onward(),
            (Some(Step::Value), 1) => self.probe.stand_in(),
            _ => return Ok(None),
        };
        seed.deserialize(probe).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(if let Some(Step::OwnName(_)) = self.step {
            self.probe.stand_in()
        } else {
            self.probe.onward()
        })
    }

    /// The usual maps ask for whole entries, so their values can be reached without a key.
    fn next_entry_seed<K, S>(
        &mut self,
        key: K,
        value: S,
    ) -> Result<Option<(K::Value, S::Value)>, Stop>
    where
        K: DeserializeSeed<'de>,
        S: DeserializeSeed<'de>,
    {
        if let Some(Step::Value) = self.step {
            return self.next_value_seed(value).and(Err(Stop(None)));
        }
        self.next_key_seed(key)?
            .map(|key| Ok((key, self.next_value_seed(value)?)))
            .transpose()
    }
}

struct Variant<'a>(&'static str, Probe<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Stop;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Probe<'a>), Stop> {
        Ok((seed.deserialize(Name::new(self.0))?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Stop;

    fn unit_variant(mut self) -> Result<(), Stop> {
        self.meet(Shape::UnitVariant).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_tuple_struct("", len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        self.deserialize_struct("", fields, visitor)
    }
}
