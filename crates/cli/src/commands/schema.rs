//! `lath schema`: prints the type tree.

use lath::{Field, Leaf};

use crate::failure::{Failure, Result};
use crate::input::{self, Inputs};
use crate::report::{Cell, Report, Style, Table};
use crate::rows::schema_of;
use crate::stores::Stores;
use crate::terminal;

/// Print the names and types of the columns, as a tree
#[derive(clap::Args)]
#[command(
    after_help = "For JSON Lines, these are the types that all the values call for. Many files give the schema that they merge to."
)]
pub struct Schema {
    #[command(flatten)]
    inputs: Inputs,
    /// List instead the primitive columns that a Parquet file stores, with their physical types and levels
    #[arg(long)]
    leaves: bool,
    #[command(flatten)]
    style: Style,
}

impl Schema {
    pub fn run(self, stores: &Stores) -> Result {
        if self.leaves {
            let name = self
                .inputs
                .only()
                .ok_or_else(|| Failure::usage("--leaves takes one Parquet file"))?;
            let file = input::parquet(name, stores)?;
            let all = file.metadata().leaves();
            return Report::new()
                .with("leaves", leaves(all, 0..all.len(), |_| None))
                .print(self.style);
        }
        let schema = schema_of(&self.inputs, stores)?;
        if self.style.json {
            return Report::new()
                .with("fields", fields(schema.fields()))
                .print(self.style);
        }
        terminal::print(tree(&schema))
    }
}

/// The lines of the type tree, safe for a terminal.
pub fn tree(schema: &lath::Schema) -> String {
    schema
        .to_string()
        .lines()
        .map(|line| terminal::escaped(line) + "\n")
        .collect()
}

/// The type tree, for JSON.
pub fn fields(list: &[Field]) -> Cell {
    let describe = |field: &Field| {
        let (name, children) = (
            Report::new().with("name", field.name.as_str()),
            field.ty.children(),
        );
        let typed = name.with(
            "type",
            if children.is_empty() {
                Cell::of(&field.ty)
            } else {
                field.ty.name().into()
            },
        );
        let report = typed.with("nullable", field.nullable).with("id", field.id);
        let meaning = field.meaning.to_string();
        let report = if meaning.is_empty() {
            report
        } else {
            report.with("meaning", meaning)
        };
        if children.is_empty() {
            report
        } else {
            report.with("fields", fields(children))
        }
    };
    list.iter().map(describe).collect()
}

/// Describes the `chosen` leaves.
pub fn leaves(
    leaves: &[Leaf],
    chosen: impl IntoIterator<Item = usize>,
    note: impl Fn(usize) -> Option<String>,
) -> Table {
    let mut table = Table::new([
        "leaf",
        "column",
        "type",
        "physical",
        "repetition",
        "max_definition",
        "max_repetition",
        "note",
    ]);
    for (index, leaf) in chosen.into_iter().map(|index| (index, &leaves[index])) {
        let ignored = || {
            leaf.annotation_ignored
                .then(|| "its annotation is unknown or does not fit".to_owned())
        };
        table.push([
            index.into(),
            leaf.name().into(),
            Cell::of(&leaf.ty),
            Cell::of(leaf.physical),
            format!("{:?}", leaf.repetition).to_lowercase().into(),
            usize::from(leaf.max_definition_level).into(),
            usize::from(leaf.max_repetition_level).into(),
            note(index).or_else(ignored).into(),
        ]);
    }
    table
}
