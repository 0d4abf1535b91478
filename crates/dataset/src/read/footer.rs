//! What a survey keeps of the footers of Parquet files, and how that travels to another process.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use lath::{Batch, Column, Description, Field, RangeIndex, Reader, Result, Schema, Writer};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use twox_hash::XxHash64;

use super::survey::First;

/// What some files that have the same columns say together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Footer {
    /// With the categories of its ordered dictionaries, and with no range as its index.
    #[serde(serialize_with = "print", deserialize_with = "parse")]
    pub description: Description,
    pub first: First,
}

impl Footer {
    pub fn schema(&self) -> &Schema {
        self.description.schema()
    }

    /// What footers must share to be [merged](Footer::merge).
    pub fn key(&self) -> String {
        format!("{}{:x}", self.schema(), kind_of(&self.description))
    }

    pub fn merge(&mut self, mut other: Footer) -> Result<()> {
        if other.first < self.first {
            std::mem::swap(self, &mut other);
        }
        let both = [&*self, &other].map(|footer| (&footer.description, &*footer.first.1));
        self.description = Description::join(&both, self.schema())?;
        Ok(())
    }
}

/// A hash of all that could keep a description from being joined with another.
pub fn kind_of(description: &Description) -> u64 {
    let details = format!("{:?} {:?}", description.schema(), description.labels());
    XxHash64::oneshot(0, details.as_bytes())
}

pub fn has_order(fields: &[Field]) -> bool {
    fields
        .iter()
        .any(|field| field.meaning.is_ordered() || has_order(field.ty.children()))
}

/// The files' pandas indexes, as far as those are ranges.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ranges {
    /// By rank, for each range that does more than count its rows: its name, start, stop and step, and
    /// the rows of its file.
    special: BTreeMap<u64, (Option<String>, [i64; 3], u64)>,
    /// The rows of the other files.
    other_rows: u64,
}

impl Ranges {
    pub fn add(&mut self, rank: u64, range: Option<&RangeIndex>, rows: u64) {
        match range.filter(|range| !range.is_default()) {
            Some(range) => drop(self.special.insert(
                rank,
                (
                    range.name.clone(),
                    [range.start, range.stop, range.step],
                    rows,
                ),
            )),
            None => self.other_rows = self.other_rows.saturating_add(rows),
        }
    }

    pub fn merge(&mut self, other: Ranges) {
        self.special.extend(other.special);
        self.other_rows = self.other_rows.saturating_add(other.other_rows);
    }

    /// Whether `next` goes on counting the files' rows, as pandas does where there is no index.
    pub fn is_continued_by(&self, next: &RangeIndex) -> bool {
        let is_next = u64::try_from(next.start) == Ok(self.other_rows);
        self.special.is_empty() && next.name.is_none() && next.step == 1 && is_next
    }

    /// Fails if a column of `schema` is only a range in some file, where it would be read as nulls.
    pub fn check_apart_from(
        &self,
        schema: &Schema,
        all_store: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let names = self
            .special
            .values()
            .filter_map(|(name, ..)| name.as_deref());
        let mut names = names.filter_map(|json| serde_json::from_str::<String>(json).ok());
        let Some(name) = names.find(|name| schema.position(name).is_some() && !all_store(name))
        else {
            return Ok(());
        };
        let remedy = "leave it out, or have pandas write every file with index=True";
        Err(error!(
            Schema,
            "it is pandas' index, which some files store and others have only as a range; {remedy}"
        )
        .in_column(name))
    }

    /// The range of all the files together.
    pub fn join(&self) -> Option<RangeIndex> {
        let ranges = self.special.values().cloned();
        let ranges: Vec<_> = ranges
            .map(|(name, [start, stop, step], rows)| {
                (
                    RangeIndex {
                        name,
                        start,
                        stop,
                        step,
                    },
                    rows,
                )
            })
            .collect();
        let inputs = ranges.iter().map(|(range, rows)| (Some(range), *rows));
        RangeIndex::join(
            &inputs
                .chain((self.other_rows > 0).then_some((None, 1)))
                .collect::<Vec<_>>(),
        )
    }
}

/// The same field, with the categories that `give` has for each ordered dictionary in turn.
fn map_categories(field: &Field, give: &mut dyn FnMut(Option<&Column>) -> Option<Column>) -> Field {
    let children = field
        .ty
        .children()
        .iter()
        .map(|child| map_categories(child, give));
    let mapped = Field {
        ty: field.ty.with_children(children.collect()),
        ..field.clone()
    };
    let Some(mut kind) = field
        .meaning
        .dictionary()
        .filter(|kind| kind.ordered)
        .cloned()
    else {
        return mapped;
    };
    kind.categories = give(kind.categories.as_ref());
    mapped.with_meaning(field.meaning.clone().with_dictionary(Some(kind)))
}

/// A Parquet file with no rows, and one for each list of categories. That is their one exact form.
type Files = (String, Vec<Option<String>>);

fn to_files(description: &Description) -> Result<Files> {
    let file = |description: &Description, batch: Option<Batch>| {
        let builder = Writer::builder(description.schema().clone()).inherit(description);
        let mut writer = builder.threads(1).from_writer(Vec::new())?;
        batch.iter().try_for_each(|batch| writer.write(batch))?;
        Ok::<_, lath::Error>(BASE64_STANDARD.encode(writer.finish()?))
    };
    let mut lists = Vec::new();
    for field in description.schema().fields() {
        map_categories(field, &mut |categories| {
            lists.push(categories.cloned());
            None
        });
    }
    let list = |categories: Column| {
        let batch = Batch::new([("category", categories)])?;
        file(&Description::new(batch.schema(), &[]), Some(batch))
    };
    let lists = lists
        .into_iter()
        .map(|categories| categories.map(list).transpose());
    Ok((file(description, None)?, lists.collect::<Result<_>>()?))
}

fn from_files((file, lists): Files) -> Result<Description> {
    let open = |text: String| {
        let bytes = BASE64_STANDARD
            .decode(text)
            .map_err(|cause| error!(Corrupt, "{cause}"))?;
        Reader::from_bytes(bytes)
    };
    let list = |text: String| {
        Ok(open(text)?
            .scan()
            .read()?
            .to_batch()?
            .get("category")?
            .clone())
    };
    let lists = lists.into_iter().map(|text| text.map(list).transpose());
    let (mut lists, file) = (lists.collect::<Result<Vec<_>>>()?.into_iter(), open(file)?);
    let fields = file.schema().fields().iter();
    let schema =
        Schema::new(fields.map(|field| map_categories(field, &mut |_| lists.next().flatten())));
    Ok(Description::new(&schema, file.metadata().key_values()))
}

/// A schema that a writer refuses, because it is empty or repeats a name, travels as the reason.
fn print<S: Serializer>(description: &Description, out: S) -> Result<S::Ok, S::Error> {
    to_files(description)
        .map_err(|error| error.to_string())
        .serialize(out)
}

fn parse<'de, D: Deserializer<'de>>(text: D) -> Result<Description, D::Error> {
    let files = Result::<Files, String>::deserialize(text)?.map_err(de::Error::custom)?;
    from_files(files).map_err(de::Error::custom)
}
