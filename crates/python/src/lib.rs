//! The native part of the Python module. Its documentation for users is in `python/lath/_lath.pyi`.

mod blocking;
mod capsule;
mod column;
mod consume;
mod dataset;
mod error;
mod expr;
mod file;
mod folder;
mod infer;
mod inspect;
mod numpy;
mod objects;
mod rows;
mod scan;
mod schema;
mod settings;
mod storage;
mod value;
mod write;

#[pyo3::pymodule]
mod _lath {
    #[pymodule_export]
    use crate::{
        column::Column,
        consume::table_of,
        dataset::{Files, Reading, kept_as_text, merge_surveys},
        expr::{Col, Expr},
        file::{File, validate},
        folder::Folder,
        rows::{Batch, Table, unpickle_table},
        scan::Scan,
        schema::Schema,
        write::Writer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
