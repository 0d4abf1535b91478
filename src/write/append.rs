//! Continues an existing file: checks its schema, copies its pages as they are, and takes over its footer.
//! It is `#[inline]`, so only a program that appends compiles it.

use std::fs::File;
use std::io::{self, Read, Seek};

use super::file::FileWriter;
use super::footer::Footer;
use super::keys::{Keys, Role};
use super::options::WriterBuilder;
use super::statistics::{Order, Rules};
use crate::source::{Input, Storage};
use crate::thrift::{Encoder, STRUCT};
use crate::{CategoryOrder, Field, Metadata, Physical, Reader, Result, Type};

/// Copies `original`, up to its footer, to `copy`, and returns the writer that goes on from there.
#[inline]
pub(super) fn resume(
    options: &WriterBuilder,
    mut original: &File,
    copy: &mut File,
) -> Result<FileWriter> {
    let input = Input {
        storage: Storage::File(original.try_clone()?),
        size: original.metadata()?.len(),
        name: None,
    };
    let file = Reader::builder().open_input(input)?;
    let (old, rows) = (file.metadata(), options.description()?);
    check_fields(rows.schema().fields(), old.schema().fields())?;
    ensure!(
        !old.leaves().is_empty(),
        Schema,
        "a file needs at least one column"
    );
    let mut plans = options.plans(old.schema(), old.leaves())?;
    let orders = column_orders(old)?;
    for (index, plan) in plans.iter_mut().enumerate() {
        let declared = orders
            .as_ref()
            .map(|orders| orders.get(index).copied().unwrap_or(0));
        plan.statistics
            .iter_mut()
            .for_each(|rules| follow_order(rules, declared, plan.leaf.physical));
    }
    let known = file.schema_with_categories(|_| true)?;
    let description = old.description().follow(&known.open_to(rows.schema()));
    description.check_calendar_stays(&options.metadata)?;
    let mut keys = Keys::new(description, options.metadata.clone(), Role::Continued);
    keys.admit(&rows, old.num_rows())?;
    let mut writer = FileWriter::new(options, keys, old.leaves().to_vec(), plans, inherit(old)?)?;
    writer.categories = CategoryOrder::new(&writer.schema).continuing(&known);
    original.rewind()?;
    let copied = io::copy(&mut original.take(old.footer_offset), copy)?;
    ensure!(
        copied == old.footer_offset,
        Truncated,
        "the file shrank while it was being copied"
    );
    writer.groups.output.position = copied;
    Ok(writer)
}

pub(super) fn check_names(given: &[Field], expected: &[Field]) -> Result<()> {
    let position = given
        .iter()
        .zip(expected)
        .take_while(|(given, expected)| given.name == expected.name)
        .count();
    Err(match (given.get(position), expected.get(position)) {
        (None, None) => return Ok(()),
        (Some(given), None) if given.name.starts_with("__index_level_") => {
            error!(
                Schema,
                "the file has no place for pandas' index; drop it with reset_index(drop=True)"
            )
        }
        (Some(given), None) => error!(Schema, "the file has no place for {:?}", given.name),
        (None, Some(expected)) => error!(Schema, "{:?} is missing", expected.name),
        (Some(given), Some(expected)) => {
            error!(
                Schema,
                "{:?} is given where the file has {:?}", given.name, expected.name
            )
        }
    })
}

/// Checks that all is the same but nullability, which is judged by the values, and ids that only one side has.
#[inline]
fn check_fields(given: &[Field], expected: &[Field]) -> Result<()> {
    check_names(given, expected)?;
    given
        .iter()
        .zip(expected)
        .try_for_each(|(given, expected)| {
            check_field(given, expected).map_err(|error| error.in_column(&given.name))
        })
}

#[inline]
fn check_field(given: &Field, expected: &Field) -> Result<()> {
    if let Some((id, expected)) = given.id.zip(expected.id) {
        ensure!(
            id == expected,
            Schema,
            "its field id is {id}, where the file has {expected}"
        );
    }
    let (ty, expected) = (&given.ty, &expected.ty);
    let same = if ty.children().is_empty() {
        ty == expected
    } else {
        ty.name() == expected.name()
    };
    ensure!(
        same,
        Schema,
        "it is {ty}, where the file has {expected}; give the rows the file's schema"
    );
    match ty {
        Type::List(_) | Type::Map(_) => ty
            .children()
            .iter()
            .zip(expected.children())
            .try_for_each(|(given, expected)| check_field(given, expected)),
        _ => check_fields(ty.children(), expected.children()),
    }
}

/// The member of each leaf's `ColumnOrder` union, if the file has them.
#[inline]
fn column_orders(old: &Metadata) -> Result<Option<Vec<i16>>> {
    let Some(span) = &old.column_orders_span else {
        return Ok(None);
    };
    let orders = old.thrift_at(span.start).collect(STRUCT, |thrift| {
        let mut member = 0;
        while let Some(wire) = thrift.field(&mut member)? {
            thrift.skip(wire)?;
        }
        Ok(member)
    });
    orders.map(Some)
}

/// Keeps to the bounds that are valid under the order that the file has `declared` for a leaf.
#[inline]
fn follow_order(rules: &mut Rules, declared: Option<i16>, physical: Physical) {
    let signed =
        rules.order == Order::Signed || matches!(physical, Physical::Float | Physical::Double);
    match declared {
        Some(1) => {}
        Some(2) if rules.order == Order::Float => rules.order = Order::TotalFloat,
        None if signed => rules.legacy = true,
        _ => rules.order = Order::Undefined,
    }
}

#[inline]
fn inherit(old: &Metadata) -> Result<Footer> {
    let mut footer = Footer::default();
    footer.version = old.version();
    footer.schema = old.footer[old.schema_span.clone()].to_vec();
    footer.rows = old.num_rows();

    footer.created_by = old.created_by().map(str::to_owned);
    footer.column_orders = old
        .column_orders_span
        .clone()
        .map_or_else(Vec::new, |span| old.footer[span].to_vec());
    footer.old_groups.0 = old.row_groups().len();
    for group in old.row_groups() {
        let mut copied = Ok(());
        Encoder::write(&mut footer.old_groups.1, |fields| {
            copied = copy_group(old, group.span.start, fields)
        });
        copied?;
    }
    Ok(footer)
}

/// Copies a `RowGroup` without its ordinal. Only encryption needs that, it stops at 32,767, and arrow-rs refuses a file
/// in which some row groups have one and others do not.
#[inline]
fn copy_group(old: &Metadata, start: usize, fields: &mut Encoder<'_>) -> Result<()> {
    let (mut thrift, mut id) = (old.thrift_at(start), 0);
    while let Some(wire) = thrift.field(&mut id)? {
        let (flag, start) = (thrift.flag(), thrift.position());
        thrift.skip(wire)?;
        match (id, wire) {
            (7, _) => {}
            (_, crate::thrift::BOOL) => fields.bool(id, flag),
            _ => fields
                .field(id, wire)
                .raw(&old.footer[start..thrift.position()]),
        }
    }
    Ok(())
}
