//! Gives arrays that one exporter made in the layouts of another, sharing what is the same in both.

use lath::{Buffer, Bytes, Crew, Result, Views};

use super::{Exporter, strings};
use crate::Array;
use crate::node::{Form, Node};

impl Exporter {
    /// Converts `arrays`, which `source` made of the same columns, on `crew`.
    pub fn again(&self, source: &Exporter, arrays: &[Array], crew: &Crew) -> Result<Vec<Array>> {
        let start = |array: &Array| {
            let (exporter, source, array) = (self.clone(), source.clone(), array.clone());
            crew.spawn(move || exporter.one_again(&source, array))
        };
        let tasks: Vec<_> = arrays.iter().map(start).collect();
        tasks.into_iter().map(|task| task.join()).collect()
    }

    fn one_again(&self, source: &Exporter, array: Array) -> Result<Array> {
        match relaid(&array, &source.root, &self.root)? {
            Some(array) => Ok(array),
            None => self.array(source.batch(array)?),
        }
    }
}

/// `None` if the layouts differ in more than those of text and lists.
fn relaid(array: &Array, from: &Node, to: &Node) -> Result<Option<Array>> {
    let mut buffers = array.buffers.clone();
    match (from.form, to.form) {
        _ if from.field.ty.is_text() != to.field.ty.is_text() => return Ok(None),
        _ if from.description.format == to.description.format => {}
        (Form::Offsets(width), Form::Views) => {
            let views = views_between(&buffers[1], width, &buffers[2])?;
            buffers.splice(1.., strings::view_buffers(&views));
        }
        (Form::List(4), Form::List(8)) => {
            buffers[1] = super::numbers::widen::<i32, i64>(&buffers[1], i64::from)?;
        }
        _ => return Ok(None),
    }
    let children = array
        .children
        .iter()
        .zip(from.children())
        .zip(to.children());
    let children = children.map(|((array, from), to)| relaid(array, from, to));
    let dictionary = match (&array.dictionary, &to.description.dictionary) {
        (None, None) => Some(None),
        (Some(entries), Some(to)) => {
            relaid(entries, from.values(), to)?.map(|new| Some(new.into()))
        }
        _ => None,
    };
    let children = children.collect::<Result<Option<_>>>()?;
    Ok(children
        .zip(dictionary)
        .map(|(children, dictionary)| Array {
            buffers,
            children,
            dictionary,
            ..*array
        }))
}

fn views_between(offsets: &Bytes, width: usize, values: &Bytes) -> Result<Views> {
    fn of<T: lath::Native + Into<i64>>(offsets: &Bytes, values: &Bytes) -> Result<Views> {
        let offsets = Buffer::<T>::from_bytes(offsets.clone());
        Views::from_offsets(offsets.iter().map(|&at| at.into() as usize), values)
    }
    match width {
        4 => of::<i32>(offsets, values),
        _ => of::<i64>(offsets, values),
    }
}
