//! A null list of a fixed size takes all its items in Arrow, and no room in a file. So a small file could ask for any
//! amount.

use lath::{Column, Data, Layout, Result};

use crate::node::{Form, Node};

/// The most bytes that such lists may take in one batch.
const MOST: usize = 64 << 20;

/// Fails if `columns`, which are to be exported as `nodes`, need too much.
pub(super) fn check(columns: &[Column], nodes: &[Node]) -> Result<()> {
    let bytes = of_all(columns, nodes);
    ensure!(
        bytes <= MOST,
        Limit,
        "its null lists of a fixed size take {bytes} bytes in one batch; lower batch_rows, or read the stored types"
    );
    Ok(())
}

fn of_all(columns: &[Column], nodes: &[Node]) -> usize {
    let each = columns
        .iter()
        .zip(nodes)
        .map(|(column, node)| of_column(column, node));
    each.fold(0, usize::saturating_add)
}

fn of_column(column: &Column, node: &Node) -> usize {
    if node.children().is_empty() {
        return 0;
    }
    let own = match node.form {
        Form::FixedList(_) => column.null_count().saturating_mul(of_null(node)),
        _ => 0,
    };
    own.saturating_add(match column.data() {
        Data::List { items, .. } => of_column(items, &node.children()[0]),
        Data::Struct(fields) => of_all(fields, node.children()),
        _ => 0,
    })
}

/// The bytes of one null of this type.
fn of_null(node: &Node) -> usize {
    let children = || {
        node.children()
            .iter()
            .map(of_null)
            .fold(1, usize::saturating_add)
    };
    match (node.form, node.field.ty.layout()) {
        (Form::FixedList(size), _) => size.saturating_mul(children()),
        (Form::Struct, _) => children(),
        (_, Layout::Fixed(width)) => width.max(4),
        _ => 16,
    }
}
