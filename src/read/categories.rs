//! Finds the categories of a file's ordered dictionaries, which only its pages hold.

use super::{Reader, narrow};
use crate::error::Result;
use crate::schema::{DictionaryType, Schema};

impl Reader {
    /// The [`schema`](Reader::schema), with the [`categories`](DictionaryType::categories) of each
    /// ordered dictionary. That takes a scan of those columns. A file with no rows shows none.
    pub fn schema_with_categories(&self) -> Result<Schema> {
        let schema = self.schema();
        if self.num_rows() == 0 || !schema.any(&|field| field.meaning.is_ordered()) {
            return Ok(schema.clone());
        }
        let mut is_ordered = Vec::new();
        for column in schema.fields() {
            column.for_each_leaf(&mut |leaf| is_ordered.push(leaf.meaning.is_ordered()));
        }
        let leaves = (0..is_ordered.len()).filter(|&leaf| is_ordered[leaf]);
        let ordered = narrow(schema, &|leaf| is_ordered[leaf]);
        let mut scan = self
            .scan()
            .select_leaves(ordered, leaves.collect())
            .batch_rows(1 << 16)
            .build()?;
        scan.by_ref().try_for_each(|batch| batch.map(drop))?;
        let mut categories = scan.into_categories();
        Ok(
            schema.map_leaves(&mut |leaf| match leaf.meaning.dictionary() {
                Some(kind) if kind.ordered => {
                    let categories = categories.next();
                    leaf.meaning.clone().with_dictionary(Some(DictionaryType {
                        categories,
                        ..kind.clone()
                    }))
                }
                _ => leaf.meaning.clone(),
            }),
        )
    }
}
