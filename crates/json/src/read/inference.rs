//! What some lines have shown about their types, in a form that merges and travels.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use jiter::JsonValue;
use lath::{Error, Field, Result, Schema, Type};

use super::ReadOptions;
use super::kinds::Kinds;
use super::shape::{MAX_NESTING, Shape, Spot};
use crate::write_string;

/// The most fields in a schema, at any depth. Each costs a slot in every row, whether the row has its key or not.
const MAX_FIELDS: usize = 20_000;
/// The most fields to keep track of. Some may yet turn out to lie in objects that are kept as text.
const MAX_TRACKED: usize = 1_000_000;
/// How many names a message lists.
const LISTED: usize = 40;

/// What some lines have shown about their types. [`ReadOptions::schema`] turns it into a schema.
///
/// Those of different inputs merge in any order to the same result. To send one to another process, print and parse it.
///
/// ```
/// use lath::Type;
/// use lath_json::{Inference, Input, ReadOptions};
///
/// let options = ReadOptions::new();
/// let mut all = options.infer(&Input::from_bytes(r#"{"x": 1, "tags": []}"#))?;
/// let sent = options.infer(&Input::from_bytes(r#"{"x": 0.5, "tags": ["a"]}"#).rank(1))?.to_string();
/// all.merge(sent.parse::<Inference>()?)?;
/// assert_eq!(options.schema(&all)?.field("x")?.ty, Type::Float64);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inference {
    rows: u64,
    pub(super) root: Shape,
    /// Some of the keys that were not selected, to list if a selected one is missing.
    others: BTreeSet<String>,
}

/// A field that has the type [`Type::Json`], because no other holds all its values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptAsText {
    /// The field's dotted path.
    pub path: String,
    /// Why, such as `it mixes numbers and strings`.
    pub reason: String,
}

impl Display for KeptAsText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is kept as JSON text: {}", self.path, self.reason)
    }
}

impl Inference {
    pub(super) fn new(rows: u64, root: Shape, others: BTreeSet<String>) -> Inference {
        Inference {
            rows,
            root,
            others: others.into_iter().take(LISTED).collect(),
        }
    }

    /// The number of rows seen, without blank and bad lines.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Adds what other lines have shown. More distinct keys than a schema can have are an error.
    pub fn merge(&mut self, mut other: Inference) -> Result<()> {
        self.root.merge_fields(other.root.fields);
        other.others.append(&mut self.others);
        *self = Inference::new(
            self.rows.saturating_add(other.rows),
            std::mem::take(&mut self.root),
            other.others,
        );
        if self.root.fields.len() > MAX_FIELDS || self.root.size() > MAX_TRACKED {
            Err(too_many_fields())
        } else {
            Ok(())
        }
    }

    /// The fields that stay JSON text, unless the read is [strict](ReadOptions::strict). Users will want to be told.
    pub fn kept_as_text(&self) -> Vec<KeptAsText> {
        let mut kept = Vec::new();
        self.root
            .ordered()
            .into_iter()
            .for_each(|(name, shape)| drop(shape.ty(name, false, &mut kept)));
        kept
    }

    pub(super) fn schema(&self, options: &ReadOptions) -> Result<Schema> {
        let is_absent = |name: &&str| !self.root.fields.contains_key(*name);
        let names: Vec<&str> = match &options.select {
            Some(selected) => selected
                .fields()
                .iter()
                .map(|field| field.name.as_str())
                .collect(),
            None => {
                let overridden = options
                    .overrides
                    .keys()
                    .map(String::as_str)
                    .filter(is_absent);
                self.root
                    .ordered()
                    .into_iter()
                    .map(|(name, _)| name)
                    .chain(overridden)
                    .collect()
            }
        };
        if let Some(name) = names
            .iter()
            .copied()
            .find(is_absent)
            .filter(|_| !options.fill_missing && self.rows > 0)
        {
            return Err(self.unknown(name));
        }
        let field = |name: &str| {
            let inferred = || {
                self.root
                    .fields
                    .get(name)
                    .map(|(_, shape)| shape.ty(name, options.strict, &mut Vec::new()))
            };
            Field::optional(
                name,
                options
                    .override_of(name)
                    .cloned()
                    .or_else(inferred)
                    .unwrap_or(Type::Null),
            )
        };
        let schema = Schema::new(names.into_iter().map(field));
        if count(schema.fields()) > MAX_FIELDS {
            Err(too_many_fields())
        } else {
            Ok(schema)
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let all: BTreeSet<&String> = self.root.fields.keys().chain(&self.others).collect();
        let mut listed: Vec<String> = all
            .iter()
            .take(LISTED)
            .map(|name| format!("{name:?}"))
            .collect();
        listed.extend(
            (all.len() >= LISTED)
                .then(|| "...".to_owned())
                .or(all.is_empty().then(|| "none".to_owned())),
        );
        error!(
            Schema,
            "no row has the key {name:?}; the keys are {}",
            listed.join(", ")
        )
    }
}

fn count(fields: &[Field]) -> usize {
    let own = |field: &Field| usize::from(!matches!(field.ty, Type::List(_)));
    fields
        .iter()
        .map(|field| own(field) + count(field.ty.children()))
        .sum()
}

fn too_many_fields() -> Error {
    error!(
        Limit,
        "the rows have more than {MAX_FIELDS} distinct keys; select some, or read some as JSON text"
    )
}

/// One line of JSON, which only the same version of this crate is sure to parse.
impl Display for Inference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[\"{}\",[", self.rows)?;
        self.others
            .iter()
            .enumerate()
            .try_for_each(|(index, name)| write_name(index, name, f))?;
        f.write_str("],")?;
        write_shape(&self.root, f)?;
        f.write_str("]")
    }
}

fn write_name(index: usize, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut quoted = Vec::new();
    write_string(name, &mut quoted);
    write!(
        f,
        "{}{}",
        if index > 0 { "," } else { "" },
        String::from_utf8_lossy(&quoted)
    )
}

/// `[kinds, first, item, name, spot, shape, name, spot, shape...]`, with numbers as strings to keep all 64 bits.
fn write_shape(shape: &Shape, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "[\"{}\",", shape.kinds.0)?;
    match shape.first {
        Some((Spot { rank, byte }, Kinds(kinds))) => write!(f, "\"{rank} {byte} {kinds}\",")?,
        None => f.write_str("null,")?,
    }
    match &shape.item {
        Some(item) => write_shape(item, f)?,
        None => f.write_str("null")?,
    }
    for (name, (Spot { rank, byte }, shape)) in &shape.fields {
        write_name(1, name, f)?;
        write!(f, ",\"{rank} {byte}\",")?;
        write_shape(shape, f)?;
    }
    f.write_str("]")
}

impl FromStr for Inference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Inference> {
        let parse = || {
            let whole = JsonValue::parse(text.as_bytes(), false).ok()?;
            let [rows, others, root] = items(&whole)? else {
                return None;
            };
            let others = items(others)?
                .iter()
                .map(|name| string(name).map(str::to_owned))
                .collect::<Option<_>>()?;
            Some(Inference::new(
                numbers::<1>(rows)?[0],
                parse_shape(root, 0)?,
                others,
            ))
        };
        parse().ok_or_else(|| {
            error!(
                Usage,
                "the text is not an inference from this version of lath"
            )
        })
    }
}

fn parse_shape(value: &JsonValue<'_>, depth: usize) -> Option<Shape> {
    let [kinds, first, item, fields @ ..] = items(value).filter(|_| depth <= MAX_NESTING + 1)?
    else {
        return None;
    };
    let mut shape = Shape {
        kinds: Kinds(numbers::<1>(kinds)?[0].try_into().ok()?),
        ..Shape::default()
    };
    if *first != JsonValue::Null {
        let [rank, byte, kinds] = numbers(first)?;
        shape.first = Some((Spot { rank, byte }, Kinds(kinds.try_into().ok()?)));
    }
    if *item != JsonValue::Null {
        shape.item = Some(Box::new(parse_shape(item, depth + 1)?));
    }
    for field in fields.chunks(3) {
        let [name, seen, child] = field else {
            return None;
        };
        let [rank, byte] = numbers(seen)?;
        shape.fields.insert(
            string(name)?.to_owned(),
            (Spot { rank, byte }, parse_shape(child, depth + 1)?),
        );
    }
    Some(shape)
}

fn items<'a, 'j>(value: &'a JsonValue<'j>) -> Option<&'a [JsonValue<'j>]> {
    if let JsonValue::Array(items) = value {
        Some(items)
    } else {
        None
    }
}

fn string<'a>(value: &'a JsonValue<'_>) -> Option<&'a str> {
    if let JsonValue::Str(text) = value {
        Some(text)
    } else {
        None
    }
}

fn numbers<const N: usize>(value: &JsonValue<'_>) -> Option<[u64; N]> {
    string(value)?
        .split(' ')
        .map(|number| number.parse().ok())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}
