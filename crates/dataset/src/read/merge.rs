//! Merges the schemas of files by name, into types that hold every file's values.
//!
//! All the types of a field are weighed at once, so the result does not depend on the order of the files.

use std::collections::HashMap;

use lath::{Error, Field, Layout, Meaning, Schema, TimeUnit, Type};

/// A field on whose type the files cannot agree. It matters only if the field is read, with no type given for it.
pub struct Conflict {
    /// The field's position, as [`Schema::resolve`] gives it.
    pub steps: Vec<usize>,
    /// The name at each step.
    pub names: Vec<String>,
    pub error: Error,
}

/// The union of `schemas`, each of which comes with a file that has it. A field in conflict has the null type.
pub fn merge(schemas: &[(&Schema, &str)]) -> (Schema, Vec<Conflict>) {
    let mut merger = Merger::default();
    let fields = merger.fields(
        &schemas
            .iter()
            .map(|(schema, file)| (schema.fields(), *file))
            .collect::<Vec<_>>(),
    );
    (Schema::new(fields), merger.conflicts)
}

/// Says what to do about two meanings of one column.
pub fn with_remedy(conflict: Error) -> Error {
    let mut error = error!(
        Schema,
        "{}; override its type, or leave it out",
        conflict.message()
    );
    *error.place_mut() = conflict.place().clone();
    error
}

#[derive(Default)]
struct Merger {
    steps: Vec<usize>,
    names: Vec<String>,
    conflicts: Vec<Conflict>,
}

impl Merger {
    fn fields(&mut self, lists: &[(&[Field], &str)]) -> Vec<Field> {
        let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<(&Field, &str)>>::new());
        for &(fields, file) in lists {
            for field in fields {
                let position = *positions.entry(&field.name).or_insert(groups.len());
                groups.resize_with(groups.len().max(position + 1), Vec::new);
                groups[position].push((field, file));
            }
        }
        groups
            .iter()
            .enumerate()
            .map(|(step, group)| self.field(step, group, lists.len()))
            .collect()
    }

    fn field(&mut self, step: usize, group: &[(&Field, &str)], lists: usize) -> Field {
        let first = group[0].0;
        self.steps.push(step);
        self.names.push(first.name.clone());
        let typed: Vec<_> = group
            .iter()
            .copied()
            .filter(|(field, _)| field.ty != Type::Null)
            .collect();
        let with_meaning = |ty: Type| Ok((Meaning::join(&typed, &ty).map_err(with_remedy)?, ty));
        let (meaning, ty) = self
            .ty(group)
            .and_then(with_meaning)
            .unwrap_or_else(|error| {
                let (steps, names) = (self.steps.clone(), self.names.clone());
                self.conflicts.push(Conflict {
                    steps,
                    error: error.in_column(names.join(".")),
                    names,
                });
                (Meaning::new(), Type::Null)
            });
        self.steps.pop();
        self.names.pop();
        let nullable = group.len() < lists
            || group
                .iter()
                .any(|(field, _)| field.nullable || field.ty == Type::Null);
        let id = first
            .id
            .filter(|_| group.iter().all(|(field, _)| field.id == first.id));
        Field {
            name: first.name.clone(),
            ty,
            nullable,
            id,
            meaning,
        }
    }

    fn ty(&mut self, group: &[(&Field, &str)]) -> Result<Type, Error> {
        if let Some(pair) = group
            .windows(2)
            .find(|pair| std::ptr::eq(pair[0].1, pair[1].1))
        {
            return Err(error!(Schema, "{} has two columns of that name", pair[0].1));
        }
        let mut typed = group
            .iter()
            .map(|(field, file)| (&field.ty, *file))
            .filter(|(ty, _)| **ty != Type::Null);
        let Some((first, first_file)) = typed.clone().next() else {
            return Ok(Type::Null);
        };
        let conflict = |(a, in_a): (&Type, &str), (b, in_b): (&Type, &str)| {
            error!(
                Schema,
                "it is {a} in {in_a} but {b} in {in_b}, and no type holds both; override its type"
            )
        };
        if matches!(first.layout(), Layout::List | Layout::Struct) {
            if let Some(other) = typed.clone().find(|(ty, _)| ty.name() != first.name()) {
                return Err(conflict((first, first_file), other));
            }
            let children: Vec<_> = typed.map(|(ty, file)| (ty.children(), file)).collect();
            return Ok(first.with_children(self.fields(&children)));
        }
        let mut distinct = vec![(first, first_file)];
        while let Some(next) = typed.find(|(ty, _)| distinct.iter().all(|(known, _)| known != ty)) {
            if let Some(&known) = distinct
                .iter()
                .find(|(known, _)| widen(&[known, next.0]).is_none())
            {
                return Err(conflict(known, next));
            }
            distinct.push(next);
        }
        let types: Vec<&Type> = distinct.iter().map(|(ty, _)| *ty).collect();
        widen(&types).ok_or_else(|| conflict(distinct[0], distinct[distinct.len() - 1]))
    }
}

/// One type for the values of these distinct primitive types.
fn widen(types: &[&Type]) -> Option<Type> {
    use Type::*;
    let all = |test: &dyn Fn(&Type) -> bool| types.iter().all(|ty| test(ty));
    if let [only] = types {
        Some((*only).clone())
    } else if all(&|ty| integer(ty).is_some()) {
        Some(widen_integers(types))
    } else if all(&|ty| digits(ty).is_some()) {
        let (whole, scale) = types
            .iter()
            .filter_map(|ty| digits(ty))
            .fold((0, 0), |a, b| (b.0.max(a.0), b.1.max(a.1)));
        Some(Decimal {
            precision: u16::checked_add(whole, scale)?,
            scale,
        })
    } else if all(&|ty| {
        matches!(ty, Float16 | Float32) || integer(ty).is_some_and(|(bits, _)| bits <= 16)
    }) {
        Some(Float32)
    } else if all(&|ty| matches!(ty, Float16 | Float32 | Float64) || integer(ty).is_some()) {
        // pandas saves integers as floats in the shards where one is null. The cast refuses any that would be rounded.
        Some(Float64)
    } else if all(&|ty| matches!(ty, String | Enum)) {
        Some(String)
    } else if all(&|ty| matches!(ty, String | Enum | Binary | FixedBinary(_))) {
        Some(Binary)
    } else {
        widen_times(types)
    }
}

/// The bits, and whether it is signed.
pub fn integer(ty: &Type) -> Option<(u32, bool)> {
    use Type::*;
    let position = [UInt8, UInt16, UInt32, UInt64, Int8, Int16, Int32, Int64]
        .iter()
        .position(|known| known == ty)?;
    Some((8 << (position % 4), position >= 4))
}

fn widen_integers(types: &[&Type]) -> Type {
    let kinds = || types.iter().filter_map(|ty| integer(ty));
    let signed = kinds().any(|(_, signed)| signed);
    match (
        kinds()
            .map(|(bits, own)| if own == signed { bits } else { 2 * bits })
            .max(),
        signed,
    ) {
        (Some(16), false) => Type::UInt16,
        (Some(32), false) => Type::UInt32,
        (_, false) => Type::UInt64,
        (Some(16), true) => Type::Int16,
        (Some(32), true) => Type::Int32,
        (Some(64), true) => Type::Int64,
        (_, true) => Type::Decimal {
            precision: 20,
            scale: 0,
        },
    }
}

/// The most digits before and after the point.
fn digits(ty: &Type) -> Option<(u16, u16)> {
    if let Type::Decimal { precision, scale } = *ty {
        return Some((precision.checked_sub(scale)?, scale));
    }
    let (bits, signed) = integer(ty)?;
    Some((
        (u64::MAX >> (64 - bits + u32::from(signed))).ilog10() as u16 + 1,
        0,
    ))
}

/// The finest unit. The cast refuses a time that is too far out for it.
fn widen_times(types: &[&Type]) -> Option<Type> {
    let mut stated = types.iter().filter(|ty| ***ty != Type::Int96);
    let mut wide = (*stated.clone().next()?).clone();
    if types.contains(&&Type::Int96) {
        let Type::Timestamp { unit, .. } = &mut wide else {
            return None;
        };
        *unit = TimeUnit::Nanos;
    }
    stated.try_fold(wide, |mut wide, ty| {
        match (&mut wide, ty) {
            (
                Type::Time { unit, utc },
                Type::Time {
                    unit: other,
                    utc: same,
                },
            )
            | (
                Type::Timestamp { unit, utc },
                Type::Timestamp {
                    unit: other,
                    utc: same,
                },
            ) if utc == same => {
                *unit = (*unit).max(*other);
            }
            _ => return None,
        }
        Some(wide)
    })
}
