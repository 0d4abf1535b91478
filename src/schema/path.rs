//! Finds the field that a dotted path names.

use std::fmt::{self, Display};

use super::{Field, Schema, Type};
use crate::{Error, Result};

impl Schema {
    /// The field at a dotted `path`, such as `fare` or `driver.name`.
    ///
    /// A path goes straight through a list to its element's fields, and takes `key` or `value` in a map; the spelling
    /// in the file (`tags.list.element`, `scores.key_value.key`) works too. A name may itself hold dots. Where that
    /// makes a path ambiguous, quote its parts as in SQL: `"a.b"` or `"a"."b"`.
    pub fn field(&self, path: &str) -> Result<&Field> {
        let steps = self.resolve(path)?;
        Ok(steps[1..]
            .iter()
            .fold(&self.fields()[steps[0]], |field, &step| {
                &field.ty.children()[step]
            }))
    }

    /// The position of the top-level field that `path` leads through, then of each [child](Type::children) below it.
    /// Paths are as for [`field`](Schema::field).
    pub fn resolve(&self, path: &str) -> Result<Vec<usize>> {
        let mut found = self.matches(path);
        ensure!(
            found.len() < 2,
            Schema,
            "more than one column is called {path:?}; quote each part of its path"
        );
        found.pop().ok_or_else(|| self.unknown(&[path]))
    }

    /// The positions of the leaves that store the field to which `steps` lead.
    pub(crate) fn leaves_at(&self, steps: &[usize]) -> std::ops::Range<usize> {
        let (mut fields, mut leaves) = (self.fields(), 0..0);
        for &step in steps {
            let start = leaves.start
                + fields[..step]
                    .iter()
                    .map(|field| field.ty.leaf_count())
                    .sum::<usize>();
            (fields, leaves) = (
                fields[step].ty.children(),
                start..start + fields[step].ty.leaf_count(),
            );
        }
        leaves
    }

    /// Every reading of `path`, though no more than it takes to show an ambiguity.
    pub(crate) fn matches(&self, path: &str) -> Vec<Vec<usize>> {
        let mut found = Vec::new();
        search(self, path, &mut Vec::new(), &mut found);
        found
    }

    /// The error for paths that name nothing, which lists what is there.
    pub(crate) fn unknown(&self, paths: &[&str]) -> Error {
        let parent = paths[0]
            .rsplit_once('.')
            .and_then(|(parent, _)| Some((parent, self.matches(parent).pop()?)));
        let (owner, fields) = match parent {
            Some((parent, steps)) if paths.len() == 1 => {
                let fields = steps
                    .iter()
                    .fold(self.fields(), |fields, &step| fields[step].ty.children());
                (format!("the fields of {parent:?}"), fields)
            }
            _ => ("the columns".to_owned(), self.fields()),
        };
        let mut names: Vec<String> = fields
            .iter()
            .take(40)
            .map(|field| format!("{:?}", field.name))
            .collect();
        match fields.len() - names.len() {
            0 if names.is_empty() => names.push("none".to_owned()),
            0 => {}
            more => names.push(format!("and {more} more")),
        }
        let paths: Vec<String> = paths.iter().map(|path| format!("{path:?}")).collect();
        error!(
            Schema,
            "there is no column {}; {owner} are {}",
            paths.join(" or "),
            names.join(", ")
        )
    }
}

fn search(schema: &Schema, path: &str, steps: &mut Vec<usize>, found: &mut Vec<Vec<usize>>) {
    let quoted = unquote(path, '"');
    let ends = path
        .match_indices('.')
        .map(|(at, _)| at)
        .chain([path.len()]);
    let readings = ends
        .map(|end| path.split_at(end))
        .chain(quoted.iter().map(|(name, rest)| (name.as_str(), *rest)));
    for (name, rest) in readings {
        let Some((first, last)) = schema.first_and_last(name) else {
            continue;
        };
        for position in [first, last].into_iter().skip(usize::from(first == last)) {
            steps.push(position);
            search_below(&schema.fields()[position].ty, rest, steps, found);
            steps.pop();
        }
    }
}

/// Goes on from a field of type `ty`. `rest` is empty, or starts with a dot.
fn search_below(ty: &Type, rest: &str, steps: &mut Vec<usize>, found: &mut Vec<Vec<usize>>) {
    if rest.is_empty() {
        return found.push(steps.clone());
    }
    let Some(path) = rest.strip_prefix('.').filter(|_| found.len() < 2) else {
        return;
    };
    match ty {
        Type::List(element) => {
            let whole_part = |rest: &&str| rest.is_empty() || rest.starts_with('.');
            let own_field = |name: &str| {
                element
                    .ty
                    .fields()
                    .is_some_and(|fields| fields.position(name).is_some())
            };
            let short = path
                .strip_prefix("element")
                .filter(|_| !own_field("element"));
            let spelled = path
                .strip_prefix("list.element")
                .or(short)
                .filter(whole_part);
            steps.push(0);
            search_below(&element.ty, spelled.unwrap_or(rest), steps, found);
            steps.pop();
        }
        Type::Map(entry) => search(
            entry,
            path.strip_prefix("key_value.").unwrap_or(path),
            steps,
            found,
        ),
        _ => ty
            .fields()
            .into_iter()
            .for_each(|fields| search(fields, path, steps, found)),
    }
}

/// Splits what stands between two `quote`s, in which a doubled quote is one, from what follows it.
pub(crate) fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut name, mut rest) = (String::new(), text.strip_prefix(quote)?);
    loop {
        let (part, after) = rest.split_once(quote)?;
        name += part;
        let Some(more) = after.strip_prefix(quote) else {
            return Some((name, after));
        };
        name.push(quote);
        rest = more;
    }
}

/// Shows a name bare if it is a plain word, and otherwise quoted and escaped.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = !self.0.is_empty() && self.0.chars().all(|c| c.is_alphanumeric() || c == '_');
        if plain {
            f.write_str(self.0)
        } else {
            write!(f, "{:?}", self.0)
        }
    }
}
