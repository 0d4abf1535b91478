//! Reads one node of the footer's flat schema list, and works out what its annotations mean.

use super::{Edges, Physical, Repetition, TimeUnit, Type};
use crate::Result;
use crate::thrift::{ABSENT, BINARY, BOOL, BYTE, Decoder, I32, OTHER, STRUCT, read_struct};

/// The most digits in a decimal. Printing one takes time in the square of this; PostgreSQL allows 1,000.
pub(crate) const MAX_PRECISION: u16 = 4096;

/// A `SchemaElement`.
#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    pub physical: Option<Physical>,
    pub repetition: Repetition,
    pub children: usize,
    pub id: Option<i32>,
    pub annotation: Option<Annotation>,
}

/// What a logical or converted type says of a node.
#[derive(Clone, PartialEq)]
pub(crate) enum Annotation {
    Primitive(Type),
    List,
    Map,
    Variant,
    File,
    Unknown,
}

impl Element {
    pub fn read(thrift: &mut Decoder<'_>) -> Result<Element> {
        let mut element = Element::default();
        let (mut numbers, mut logical) = ([0, ABSENT, 0, 0, 0, 0, ABSENT, 0, 0, ABSENT], None);
        read_struct!(thrift, [OTHER, I32, I32, I32, OTHER, I32, I32, I32, I32, I32] => numbers, {
            (4, BINARY) => element.name = thrift.string()?,
            (10, STRUCT) => logical = read_logical(thrift)?,
        });
        let [_, _, len, repetition, _, children, _, scale, precision, _] =
            numbers.map(|number| number as i32);
        let [physical, converted, id] = [1, 6, 9].map(|id| i32::try_from(numbers[id]).ok());
        element.id = id;
        let name = &element.name;
        ensure!(
            children >= 0,
            Corrupt,
            "the field {name:?} has {children} children"
        );
        element.children = children as usize;
        element.repetition = match repetition {
            0 => Repetition::Required,
            1 => Repetition::Optional,
            2 => Repetition::Repeated,
            _ => {
                return Err(error!(
                    Corrupt,
                    "the field {name:?} has the unknown repetition {repetition}"
                ));
            }
        };
        if let Some(code) = physical.filter(|_| children == 0) {
            ensure!(
                code != 7 || len > 0,
                Corrupt,
                "the field {name:?} has a fixed length of {len}"
            );
            element.physical = Physical::from_code(code, len as usize);
            ensure!(
                element.physical.is_some(),
                Corrupt,
                "the field {name:?} has the unknown physical type {code}"
            );
        }
        // A converted type is there for readers that do not know the logical one.
        let converted = converted.map(|code| from_converted(code, precision, scale));
        element.annotation = match logical {
            None | Some(Annotation::Unknown) => converted.or(logical),
            known => known,
        };
        Ok(element)
    }
}

/// Whether values of `ty` can be stored as `physical`.
pub(crate) fn fits(ty: &Type, physical: Physical) -> bool {
    use {Physical as P, Type::*};
    match ty {
        Null => true,
        Int8
        | Int16
        | Int32
        | UInt8
        | UInt16
        | UInt32
        | Date
        | Time {
            unit: TimeUnit::Millis,
            ..
        } => physical == P::Int32,
        Int64 | UInt64 | Time { .. } | Timestamp { .. } => physical == P::Int64,
        Decimal { .. } => matches!(
            physical,
            P::Int32 | P::Int64 | P::ByteArray | P::FixedLenByteArray(_)
        ),
        Float16 => physical == P::FixedLenByteArray(2),
        Interval => physical == P::FixedLenByteArray(12),
        Uuid => physical == P::FixedLenByteArray(16),
        String | Enum | Json | Bson | Geometry { .. } | Geography { .. } => {
            physical == P::ByteArray
        }
        _ => *ty == physical.plain_type(),
    }
}

fn decimal(precision: i32, scale: i32) -> Annotation {
    if (1..=MAX_PRECISION.into()).contains(&precision) && (0..=precision).contains(&scale) {
        Annotation::Primitive(Type::Decimal {
            precision: precision as u16,
            scale: scale as u16,
        })
    } else {
        Annotation::Unknown
    }
}

pub(crate) fn from_converted(code: i32, precision: i32, scale: i32) -> Annotation {
    Annotation::Primitive(match code {
        0 => Type::String,
        1 | 2 => return Annotation::Map,
        3 => return Annotation::List,
        4 => Type::Enum,
        5 => return decimal(precision, scale),
        6 => Type::Date,
        7 => Type::Time {
            unit: TimeUnit::Millis,
            utc: true,
        },
        8 => Type::Time {
            unit: TimeUnit::Micros,
            utc: true,
        },
        9 => Type::Timestamp {
            unit: TimeUnit::Millis,
            utc: true,
        },
        10 => Type::Timestamp {
            unit: TimeUnit::Micros,
            utc: true,
        },
        11 => Type::UInt8,
        12 => Type::UInt16,
        13 => Type::UInt32,
        14 => Type::UInt64,
        15 => Type::Int8,
        16 => Type::Int16,
        17 => Type::Int32,
        18 => Type::Int64,
        19 => Type::Json,
        20 => Type::Bson,
        21 => Type::Interval,
        // Not in the format, but pyarrow gave it to columns of nulls up to version 0.13.
        24 => Type::Null,
        _ => return Annotation::Unknown,
    })
}

/// Reads the `LogicalType` union.
fn read_logical(thrift: &mut Decoder<'_>) -> Result<Option<Annotation>> {
    let (mut id, mut annotation) = (0, None);
    while let Some(wire) = thrift.field(&mut id)? {
        annotation = Some(match wire {
            STRUCT => read_member(thrift, id)?,
            _ => thrift.skip(wire).map(|()| Annotation::Unknown)?,
        });
    }
    Ok(annotation)
}

fn read_member(thrift: &mut Decoder<'_>, member: i16) -> Result<Annotation> {
    // No member has more than two parameters, and their wire types tell them apart.
    let (mut first, mut second, mut flag, mut unit, mut crs) = (0, 0, false, None, None);
    read_struct!(thrift, {
        (1, I32) => first = thrift.i32()?,
        (1, BYTE) => first = thrift.byte()?.into(),
        (1, BINARY) => crs = Some(thrift.string()?.into()),
        (2, I32) => second = thrift.i32()?,
        (1 | 2, BOOL) => flag = thrift.flag(),
        (2, STRUCT) => read_struct!(thrift, {
            (id @ 1..=3, STRUCT) => {
                unit = Some([TimeUnit::Millis, TimeUnit::Micros, TimeUnit::Nanos][id as usize - 1]);
                thrift.skip(STRUCT)?;
            }
        }),
    });
    Ok(Annotation::Primitive(match (member, unit) {
        (1, _) => Type::String,
        (2, _) => return Ok(Annotation::Map),
        (3, _) => return Ok(Annotation::List),
        (4, _) => Type::Enum,
        (5, _) => return Ok(decimal(second, first)),
        (6, _) => Type::Date,
        (7, Some(unit)) => Type::Time { unit, utc: flag },
        (8, Some(unit)) => Type::Timestamp { unit, utc: flag },
        (10, _) if matches!(first, 8 | 16 | 32 | 64) => {
            return Ok(from_converted(
                if flag { 15 } else { 11 } + (first / 8).ilog2() as i32,
                0,
                0,
            ));
        }
        (11, _) => Type::Null,
        (12, _) => Type::Json,
        (13, _) => Type::Bson,
        (14, _) => Type::Uuid,
        (15, _) => Type::Float16,
        (16, _) => return Ok(Annotation::Variant),
        (17, _) => Type::Geometry { crs },
        (18, _) if (0..5).contains(&second) => Type::Geography {
            crs,
            edges: Edges::ALL[second as usize],
        },
        (19, _) => return Ok(Annotation::File),
        _ => return Ok(Annotation::Unknown),
    }))
}
