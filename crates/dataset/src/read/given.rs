//! What the files still have to say about a field whose type the caller has given.

use std::collections::HashMap;

use lath::{Field, Result};

/// The `given` fields, where each that [lacks categories](Field::lacks_categories) has those of its name among `found`.
pub fn with_categories_of(given: &[Field], found: &[Field]) -> Vec<Field> {
    let by_name: HashMap<_, _> = found.iter().map(|field| (&field.name, field)).collect();
    let fill = |field: &Field| {
        let Some(found) = by_name.get(&field.name) else {
            return field.clone();
        };
        let ty = field
            .ty
            .with_children(with_categories_of(field.ty.children(), found.ty.children()));
        let mut kind = field.meaning.dictionary().cloned();
        if let (true, Some(kind), Some(known)) = (
            field.lacks_categories(),
            &mut kind,
            found.meaning.dictionary(),
        ) {
            kind.categories = known.categories.clone();
        }
        Field {
            ty,
            ..field.clone()
        }
        .with_meaning(field.meaning.clone().with_dictionary(kind))
    };
    given.iter().map(fill).collect()
}

/// Fails if durations in two units would become plain values, of which none could tell the unit.
pub fn check_units(files: &[(&[Field], &str)], wanted: &[Field]) -> Result<()> {
    fn has_duration(field: &Field) -> bool {
        field.meaning.duration().is_some() || field.ty.children().iter().any(has_duration)
    }
    let mut stored = HashMap::<&str, Vec<_>>::new();
    for &(fields, file) in files {
        for field in fields.iter().filter(|field| has_duration(field)) {
            stored.entry(&field.name).or_default().push((field, file));
        }
    }
    for field in wanted
        .iter()
        .filter(|field| field.meaning.duration().is_none())
    {
        let stored = stored.get(&*field.name).into_iter().flatten();
        let children: Vec<_> = stored
            .clone()
            .map(|(own, file)| (own.ty.children(), *file))
            .collect();
        check_units(&children, field.ty.children())
            .map_err(|error| error.in_column(&field.name))?;
        let mut units = stored.filter_map(|(own, file)| Some((own.meaning.duration()?, file)));
        if let Some((a, in_a)) = units.next()
            && let Some((b, in_b)) = units.find(|(b, _)| *b != a)
        {
            let error = error!(
                Schema,
                "it is a duration in {a} in {in_a}, but in {b} in {in_b}; join the files first, and then cast it"
            );
            return Err(error.in_column(&field.name));
        }
    }
    Ok(())
}
