//! Filters give exactly the rows that SQL would, whatever is pruned; and inspection gives what a file says.

#[path = "../support/mod.rs"]
mod support;

mod bloom;
mod inspection;
mod page_index;
mod property;
mod semantics;
mod statistics;
mod supplied;
mod text;

use lath::{Expr, Plan, Pruning, Reader, ScanBuilder};
use support::{File, Thrift};

fn open(file: &File) -> Reader {
    Reader::from_bytes(file.bytes()).unwrap()
}

fn testdata(name: &str) -> Reader {
    Reader::open(support::testdata::path(name)).unwrap()
}

fn expr(text: &str) -> Expr {
    text.parse()
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// A scan that prunes by `layers` alone.
fn only(file: &Reader, layers: &[Pruning]) -> ScanBuilder {
    Pruning::ALL.into_iter().fold(file.scan(), |scan, layer| {
        scan.prune(layer, layers.contains(&layer))
    })
}

/// No layer, each layer alone, and all of them.
fn layer_sets() -> impl Iterator<Item = &'static [Pruning]> {
    [&[], &Pruning::ALL[..]]
        .into_iter()
        .chain(Pruning::ALL.chunks(1))
}

fn plan(file: &Reader, filter: &str) -> Plan {
    file.scan().filter(expr(filter)).plan().unwrap()
}

/// The first column of the rows that pass, as text. Every set of layers must agree on it.
#[track_caller]
fn passing(file: &Reader, filter: &str) -> Vec<String> {
    let read = |layers| -> Vec<String> {
        let table = only(file, layers).filter(expr(filter)).read().unwrap();
        table.rows().map(|row| row.value(0).to_string()).collect()
    };
    let unpruned = read(&[]);
    for layers in layer_sets() {
        assert_eq!(read(layers), unpruned, "{filter}, pruned by {layers:?}");
    }
    unpruned
}

/// Whether every row group is ruled out, which must be right.
#[track_caller]
fn is_pruned(file: &Reader, filter: &str) -> bool {
    passing(file, filter).is_empty() && plan(file, filter).row_groups.is_empty()
}

/// States that each leaf's bounds are in `order`, a member of `ColumnOrder`.
fn ordered(file: File, order: &str) -> File {
    let leaves = file.footer.items("row_groups.0.columns").len();
    file.with(
        "column_orders",
        Thrift::list(vec![
            Thrift::new("ColumnOrder").with(order, Thrift::unit());
            leaves
        ]),
    )
}

/// Gives every chunk these bounds, in its type's order.
fn bounded(file: File, min: impl AsRef<[u8]>, max: impl AsRef<[u8]>) -> File {
    let file = file
        .with_chunks("statistics.min_value", min.as_ref())
        .with_chunks("statistics.max_value", max.as_ref());
    ordered(file, "TYPE_ORDER")
}
