//! Whether two fields mean the same, and what the rows of several mean together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::geo::is_geoarrow;
use super::json::Json;
use crate::column::{Categories, Column, DictionaryBuilder};
use crate::error::{Error, Result};
use crate::schema::{ArrowType, DictionaryType, Field, KeyValue, Layout, Meaning, Type};

/// A field, and what errors call the input that has it.
type Named<'a> = (&'a Field, &'a str);

fn conflict((a, in_a): Named<'_>, (b, in_b): Named<'_>) -> Error {
    let (a, b) = (a.describe(), b.describe());
    error!(Schema, "it is {a} in {in_a}, but {b} in {in_b}")
}

/// What the field's numbers count, whatever the unit of a duration.
fn quantity(field: &Field) -> Option<std::mem::Discriminant<ArrowType>> {
    let arrow_type = field
        .meaning
        .arrow_type()
        .filter(|arrow| !arrow.is_layout());
    arrow_type.as_ref().map(std::mem::discriminant)
}

pub(super) fn is_utc(zone: &str) -> bool {
    ["UTC", "Etc/UTC", "+00:00", "Z"].contains(&zone)
}

fn zone(field: &Field) -> Option<&str> {
    field.meaning.zone().filter(|zone| !is_utc(zone))
}

pub(crate) fn same_extension(a: &Field, b: &Field) -> bool {
    // Writers space their JSON differently.
    let parse = |field: &Field| Json::parse(field.meaning.extension()?.1);
    let name = |field| Meaning::extension(field).map(|(name, _)| name);
    let is_geometry = |field| is_geoarrow(field) || field.meaning.extension().is_none();
    a.meaning.extension() == b.meaning.extension()
        || is_geometry(a) && is_geometry(b)
        || name(&a.meaning) == name(&b.meaning)
            && parse(a).is_some_and(|json| Some(json) == parse(b))
}

/// Checks that the rows of the field `rows` can be added to the field `file`, at every depth.
/// Whatever depends on their values is left to [`Column::convert`].
pub(super) fn check_append(file: Named<'_>, rows: Named<'_>) -> Result<()> {
    let (old, new) = (file.0, rows.0);
    if old.ty == Type::Null || new.ty == Type::Null || !old.has_meaning() && !new.has_meaning() {
        return Ok(());
    }
    // pyarrow stores no order for categories that are not text, so such a file is what it makes of these rows too.
    let order_is_not_stored = new.ty.layout() != Layout::Views;
    // Instants with no zone's name are the same instants in the file's zone.
    let agree = quantity(old) == quantity(new)
        && same_extension(old, new)
        && (zone(new).is_none() || zone(new) == zone(old))
        && (old.meaning.is_ordered() || !new.meaning.is_ordered() || order_is_not_stored);
    if !agree {
        return Err(conflict(file, rows));
    }
    if old.meaning.is_enum() && new.meaning.is_enum() {
        join_dictionaries(&[file, rows], &old.ty)?;
    }
    for (position, child) in new.ty.children().iter().enumerate() {
        let position = match (old.ty.layout(), old.ty.fields()) {
            (Layout::Struct, Some(fields)) => fields.position(&child.name),
            _ => Some(position),
        };
        if let Some(old) = position.and_then(|position| old.ty.children().get(position)) {
            check_append((old, file.1), (child, rows.1))?;
        }
    }
    Ok(())
}

impl Meaning {
    /// What the rows of all `fields` mean together, as values of `ty`. Each field comes with the name
    /// of its input, for errors. The fields inside them are not looked at.
    ///
    /// Durations get the finest unit, ordered categories are united, and what only some have is
    /// dropped if the values are the same without it. It is an error if they are not: for two zones,
    /// two extension types, two orders, or a duration beside a plain number.
    pub fn join(fields: &[(&Field, &str)], ty: &Type) -> Result<Meaning> {
        if fields.iter().all(|(field, _)| field.meaning.is_empty()) {
            return Ok(Meaning::new());
        }
        let (first, all) = (fields[0].0, fields.iter().map(|(field, _)| &field.meaning));
        for &(other, name) in fields {
            let agree = quantity(first) == quantity(other)
                && same_extension(first, other)
                && zone(first) == zone(other)
                && first.meaning.is_ordered() == other.meaning.is_ordered();
            if !agree {
                return Err(conflict(fields[0], (other, name)));
            }
        }
        let shared = first
            .meaning
            .arrow_type()
            .filter(|&own| all.clone().all(|other| other.arrow_type() == Some(own)));
        let finest = all
            .clone()
            .filter_map(Meaning::duration)
            .max()
            .map(ArrowType::Duration);
        // A calendar that only some have gives way, and their values are checked as they are read.
        let calendar = Some(first.meaning.calendar())
            .filter(|&own| all.clone().all(|other| other.calendar() == own));
        let mut meaning = Meaning::new()
            .with_arrow_type(finest.or(shared))
            .with_zone(first.meaning.zone())
            .with_calendar(calendar.cloned().unwrap_or_default())
            .with_dictionary(join_dictionaries(fields, ty)?)
            .with_metadata(shared_metadata(fields));
        if let Some(&(field, name)) = fields
            .iter()
            .find(|(field, _)| field.meaning.extension().is_some())
        {
            let kind = field.with_type(ty.clone()).meaning;
            if kind.extension().is_none() {
                let other = fields
                    .iter()
                    .find(|(other, _)| !other.ty.is_stored_like(&field.ty));
                return Err(conflict((field, name), *other.unwrap_or(&fields[0])));
            }
            let own = kind
                .metadata()
                .iter()
                .filter(|entry| entry.key.starts_with(b"ARROW:extension:"));
            let entries = meaning.metadata().iter().chain(own).cloned().collect();
            meaning = meaning.with_metadata(entries);
        }
        Ok(Field::required("", ty.clone())
            .with_meaning(meaning)
            .meaning)
    }
}

/// The entries that all fields have. The lists of Polars' Enums may differ, since they are united.
fn shared_metadata(fields: &[Named<'_>]) -> Vec<KeyValue> {
    let has = |field: &Field, entry: &KeyValue| {
        let own = field.meaning.metadata();
        let found = own.binary_search_by(|other| other.key.cmp(&entry.key));
        found.is_ok_and(|at| own[at] == *entry)
            || entry.key.starts_with(b"_PL_ENUM") && field.meaning.is_enum()
    };
    let entries = fields[0].0.meaning.metadata().iter();
    entries
        .filter(|entry| fields.iter().all(|(field, _)| has(field, entry)))
        .cloned()
        .collect()
}

fn join_dictionaries(fields: &[Named<'_>], ty: &Type) -> Result<Option<DictionaryType>> {
    let kinds = fields.iter().map(|(field, _)| field.meaning.dictionary());
    let Some(kinds) = kinds.collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let widest = kinds.iter().rev().max_by_key(|kind| kind.capacity());
    let mut joined = widest.map_or(kinds[0], |widest| *widest).clone();
    let mut lists = Vec::new();
    for (kind, (_, name)) in kinds.iter().zip(fields) {
        if let Some(categories) = kind.categories.as_ref().filter(|_| kind.ordered) {
            lists.push((categories.cast(ty)?, *name));
        }
    }
    joined.categories = if lists.is_empty() {
        None
    } else {
        Some(unite(&lists, ty)?)
    };
    Ok(Some(joined))
}

/// All categories of `lists`, in an order that keeps that of each. Where that leaves a choice, the
/// one that appears first comes first.
fn unite(lists: &[(Column, &str)], ty: &Type) -> Result<Column> {
    let mut all = DictionaryBuilder::new(ty);
    let codes: Vec<Column> = lists.iter().map(|(list, _)| all.add(list)).collect();
    // For each category: those that directly follow it, each with the list that says so.
    let (mut followers, mut waiting) = (vec![Vec::new(); all.len()], vec![0; all.len()]);
    for (list, codes) in codes.iter().enumerate() {
        for pair in codes.values::<u32>().unwrap_or_default().windows(2) {
            followers[pair[0] as usize].push((pair[1], list));
            waiting[pair[1] as usize] += 1;
        }
    }
    let free = (0..all.len() as u32).filter(|&code| waiting[code as usize] == 0);
    let (mut free, mut order) = (free.map(Reverse).collect::<BinaryHeap<_>>(), Vec::new());
    while let Some(Reverse(code)) = free.pop() {
        order.push(code);
        for (follower, _) in std::mem::take(&mut followers[code as usize]) {
            waiting[follower as usize] -= 1;
            free.extend((waiting[follower as usize] == 0).then_some(Reverse(follower)));
        }
    }
    // Whatever is left waits for itself, through at least two lists.
    let mut culprits = followers.iter().flatten().map(|&(_, list)| list);
    let Some(one) = culprits.next() else {
        return all.entries().take(&order.into());
    };
    let other = culprits.find(|&list| list != one).unwrap_or(one);
    let ((a, in_a), (b, in_b)) = (&lists[one.min(other)], &lists[one.max(other)]);
    let (a, b) = Categories::apart(a, b);
    Err(error!(
        Schema,
        "its categories are in the order {a} in {in_a}, but {b} in {in_b}"
    ))
}
