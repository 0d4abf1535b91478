//! Finds the categories of a file's ordered dictionaries, which only its pages hold.

use super::{Reader, narrow};
use crate::error::Result;
use crate::schema::{DictionaryType, Field, Schema};

impl Reader {
    /// The [`schema`](Reader::schema), with the [`categories`](DictionaryType::categories) of each
    /// ordered dictionary in the columns that `is_wanted` picks. That takes a scan of those dictionaries'
    /// leaves. A file with no rows shows none.
    pub fn schema_with_categories(&self, is_wanted: impl Fn(&Field) -> bool) -> Result<Schema> {
        let schema = self.schema();
        if self.num_rows() == 0 || !schema.any(&Field::lacks_categories) {
            return Ok(schema.clone());
        }
        let mut is_ordered = Vec::new();
        for column in schema.fields() {
            let is_wanted = is_wanted(column);
            column.for_each_leaf(&mut |leaf| is_ordered.push(is_wanted && leaf.lacks_categories()));
        }
        if !is_ordered.contains(&true) {
            return Ok(schema.clone());
        }
        let leaves = (0..is_ordered.len()).filter(|&leaf| is_ordered[leaf]);
        let ordered = narrow(schema, &|leaf| is_ordered[leaf]);
        let mut scan = self
            .scan()
            .select_leaves(ordered, leaves.collect())
            .batch_rows(1 << 16)
            .build()?;
        scan.by_ref().try_for_each(|batch| batch.map(drop))?;
        let (mut categories, mut was_read) = (scan.into_categories(), is_ordered.into_iter());
        Ok(schema.map_leaves(
            &mut |leaf| match (was_read.next(), leaf.meaning.dictionary()) {
                (Some(true), Some(kind)) => {
                    let kind = DictionaryType {
                        categories: categories.next(),
                        ..kind.clone()
                    };
                    leaf.meaning.clone().with_dictionary(Some(kind))
                }
                _ => leaf.meaning.clone(),
            },
        ))
    }
}
