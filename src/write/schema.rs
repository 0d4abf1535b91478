//! Spells a schema as the footer's flat list of nodes.

use crate::schema::element::MAX_PRECISION;
use crate::schema::tree;
use crate::thrift::{BYTE, Decoder, Encoder, STRUCT};
use crate::{Field, Layout, Leaf, Physical, Repetition, Result, Schema, TimeUnit, Type};

/// A file's schema in all three of its forms.
pub(super) struct FileSchema {
    /// What a reader of the file will see.
    pub fields: Schema,
    pub leaves: Vec<Leaf>,
    /// The `list<SchemaElement>`.
    pub encoded: Vec<u8>,
}

impl FileSchema {
    pub fn new(schema: &Schema) -> Result<FileSchema> {
        ensure!(
            !schema.fields().is_empty(),
            Schema,
            "a file needs at least one column"
        );
        let nodes = 1 + count_nodes(schema)?;
        let mut encoded = Vec::with_capacity(24 * nodes);
        Encoder::write_list(&mut encoded, STRUCT, nodes, |list| {
            list.struct_element(|root| {
                root.binary(4, b"schema");
                root.i32(5, schema.fields().len() as i32);
            });
            schema
                .fields()
                .iter()
                .for_each(|field| write_field(list, field, &field.name, field.nullable));
        });
        // Reading it back gives the leaves by the reader's own rules.
        let (fields, leaves) = tree::read(
            &mut Decoder::new(&encoded, usize::MAX),
            usize::MAX,
            usize::MAX,
            true,
        )?;
        Ok(FileSchema {
            fields: if fields == *schema {
                schema.clone()
            } else {
                fields.with_meaning_of(schema)
            },
            leaves,
            encoded,
        })
    }
}

/// Counts the nodes that store `fields`, and checks that the format can hold them.
fn count_nodes(fields: &Schema) -> Result<usize> {
    let mut nodes = 0;
    for (position, Field { name, ty, .. }) in fields.fields().iter().enumerate() {
        ensure!(
            fields.position(name) == Some(position),
            Schema,
            "two fields are called {name:?}"
        );
        nodes += count_nodes_of(ty).map_err(|error| error.in_column(name))?;
    }
    Ok(nodes)
}

fn count_nodes_of(ty: &Type) -> Result<usize> {
    let storable = match *ty {
        Type::Decimal { precision, scale } => {
            (1..=MAX_PRECISION).contains(&precision) && scale <= precision
        }
        Type::FixedBinary(len) => (1..=i32::MAX as usize).contains(&len),
        Type::Map(_) => ty.children().len() == 2,
        _ => ty.layout() != Layout::Struct || !ty.children().is_empty(),
    };
    ensure!(storable, Schema, "Parquet cannot store the type {ty}");
    Ok(match ty {
        Type::List(element) => 2 + count_nodes_of(&element.ty)?,
        Type::Map(entry) => 2 + count_nodes(entry)?,
        _ => 1 + ty.fields().map_or(Ok(0), count_nodes)?,
    })
}

fn write_field(list: &mut Encoder<'_>, field: &Field, name: &str, nullable: bool) {
    let (ty, children) = (&field.ty, field.ty.children());
    let repetition = if nullable || *ty == Type::Null {
        Repetition::Optional
    } else {
        Repetition::Required
    };
    list.struct_element(|node| {
        if children.is_empty() {
            let physical = physical(ty);
            node.i32(1, physical.code());
            if let Physical::FixedLenByteArray(len) = physical {
                node.i32(2, len as i32);
            }
        }
        node.i32(3, repetition as i32);
        node.binary(4, name.as_bytes());
        if !children.is_empty() {
            node.i32(
                5,
                if ty.layout() == Layout::List {
                    1
                } else {
                    children.len() as i32
                },
            );
        }
        write_annotations(node, field);
    });
    if ty.layout() == Layout::List {
        list.struct_element(|node| {
            node.i32(3, Repetition::Repeated as i32);
            node.binary(
                4,
                if matches!(ty, Type::Map(_)) {
                    b"key_value"
                } else {
                    b"list"
                },
            );
            node.i32(5, children.len() as i32);
        });
    }
    for (position, child) in children.iter().enumerate() {
        match ty {
            Type::List(_) => write_field(list, child, "element", child.nullable),
            Type::Map(_) => write_field(
                list,
                child,
                ["key", "value"][position],
                position == 1 && child.nullable,
            ),
            _ => write_field(list, child, &child.name, child.nullable),
        }
    }
}

fn physical(ty: &Type) -> Physical {
    match (ty, ty.layout()) {
        (Type::Bool, _) => Physical::Boolean,
        (Type::Float32, _) => Physical::Float,
        (Type::Float64, _) => Physical::Double,
        (Type::Int96, _) => Physical::Int96,
        // The fewest bytes that hold every value of that many digits, and a sign.
        (
            &Type::Decimal {
                precision: precision @ 19..,
                ..
            },
            _,
        ) => Physical::FixedLenByteArray(
            ((f64::from(precision) * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil() as usize,
        ),
        (
            Type::Float16 | Type::Interval | Type::Uuid | Type::FixedBinary(_),
            Layout::Fixed(len),
        ) => Physical::FixedLenByteArray(len),
        (_, Layout::Views) => Physical::ByteArray,
        (_, Layout::Fixed(8)) => Physical::Int64,
        _ => Physical::Int32,
    }
}

/// The converted type's number, and the member of the `LogicalType` union.
fn annotations(ty: &Type) -> (Option<i32>, Option<i16>) {
    let by_unit = |unit, millis| (unit != TimeUnit::Nanos).then_some(millis + unit as i32);
    match *ty {
        Type::String => (Some(0), Some(1)),
        Type::Map(_) => (Some(1), Some(2)),
        Type::List(_) => (Some(3), Some(3)),
        Type::Enum => (Some(4), Some(4)),
        Type::Decimal { .. } => (Some(5), Some(5)),
        Type::Date => (Some(6), Some(6)),
        Type::Time { unit, .. } => (by_unit(unit, 7), Some(7)),
        Type::Timestamp { unit, .. } => (by_unit(unit, 9), Some(8)),
        Type::UInt8 => (Some(11), Some(10)),
        Type::UInt16 => (Some(12), Some(10)),
        Type::UInt32 => (Some(13), Some(10)),
        Type::UInt64 => (Some(14), Some(10)),
        Type::Int8 => (Some(15), Some(10)),
        Type::Int16 => (Some(16), Some(10)),
        Type::Null => (None, Some(11)),
        Type::Json => (Some(19), Some(12)),
        Type::Bson => (Some(20), Some(13)),
        Type::Interval => (Some(21), None),
        Type::Uuid => (None, Some(14)),
        Type::Float16 => (None, Some(15)),
        Type::Variant(_) => (None, Some(16)),
        Type::Geometry { .. } => (None, Some(17)),
        Type::Geography { .. } => (None, Some(18)),
        Type::File(_) => (None, Some(19)),
        _ => (None, None),
    }
}

fn write_annotations(node: &mut Encoder<'_>, field: &Field) {
    let (converted, logical) = annotations(&field.ty);
    converted.into_iter().for_each(|code| node.i32(6, code));
    if let Type::Decimal { precision, scale } = field.ty {
        node.i32(7, scale.into());
        node.i32(8, precision.into());
    }
    field.id.into_iter().for_each(|id| node.i32(9, id));
    if let Some(member) = logical {
        node.structure(10, |union| {
            union.structure(member, |member| write_parameters(member, &field.ty))
        });
    }
}

fn write_parameters(member: &mut Encoder<'_>, ty: &Type) {
    match (ty, ty.layout()) {
        (&Type::Decimal { precision, scale }, _) => {
            member.i32(1, scale.into());
            member.i32(2, precision.into());
        }
        (&(Type::Time { unit, utc } | Type::Timestamp { unit, utc }), _) => {
            member.bool(1, utc);
            member.tag(2, unit as i16 + 1);
        }
        (
            Type::Int8 | Type::Int16 | Type::UInt8 | Type::UInt16 | Type::UInt32 | Type::UInt64,
            Layout::Fixed(width),
        ) => {
            member.field(1, BYTE).raw(&[8 * width as u8]);
            member.bool(2, matches!(ty, Type::Int8 | Type::Int16));
        }
        (Type::Variant(_), _) => member.field(1, BYTE).raw(&[1]),
        (Type::Geometry { crs } | Type::Geography { crs, .. }, _) => {
            crs.iter().for_each(|crs| member.binary(1, crs.as_bytes()));
            if let Type::Geography { edges, .. } = ty {
                member.i32(2, *edges as i32);
            }
        }
        _ => {}
    }
}
