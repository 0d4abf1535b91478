//! `ArrowSchema`, to and from a tree of nodes.

use std::ffi::{CStr, CString, c_char, c_void};

use lath::{KeyValue, Result};

use super::{Children, c_string, listed};
use crate::node::{Description, Node};

/// The deepest nesting that Parquet can store.
const DEPTH: usize = 255;

/// The C struct that describes a type. Dropping it releases it.
#[repr(C)]
#[derive(Debug)]
pub struct ArrowSchema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut ArrowSchema,
    dictionary: *mut ArrowSchema,
    pub(super) release: Option<unsafe extern "C" fn(*mut ArrowSchema)>,
    private_data: *mut c_void,
}

struct Owned {
    format: CString,
    name: CString,
    metadata: Vec<u8>,
    children: Children<ArrowSchema>,
    dictionary: Children<ArrowSchema>,
}

unsafe extern "C" fn release(schema: *mut ArrowSchema) {
    // SAFETY: this is the callback only of structs that `ArrowSchema::of` made, and it runs once.
    unsafe {
        drop(Box::from_raw((*schema).private_data.cast::<Owned>()));
        (*schema).release = None;
    }
}

impl ArrowSchema {
    pub(crate) fn of(node: &Node) -> ArrowSchema {
        let Description {
            format,
            name,
            flags,
            metadata,
            children,
            dictionary,
        } = &node.description;
        let owned = Box::leak(Box::new(Owned {
            format: c_string(format),
            name: c_string(name),
            metadata: encode(metadata),
            children: children.iter().map(ArrowSchema::of).collect(),
            dictionary: dictionary
                .as_deref()
                .into_iter()
                .map(ArrowSchema::of)
                .collect(),
        }));
        ArrowSchema {
            format: owned.format.as_ptr(),
            name: owned.name.as_ptr(),
            metadata: if metadata.is_empty() {
                std::ptr::null()
            } else {
                owned.metadata.as_ptr().cast()
            },
            flags: *flags,
            n_children: children.len() as i64,
            children: owned.children.0.as_mut_ptr(),
            dictionary: owned.dictionary.first_or_null(),
            release: Some(release),
            private_data: std::ptr::from_mut(owned).cast(),
        }
    }

    /// The field that holds values of this type.
    pub fn field(&self) -> Result<lath::Field> {
        Ok(self.node(0)?.field)
    }

    /// The struct of columns that this describes.
    pub(crate) fn root(&self) -> Result<Node> {
        let root = self.node(0)?;
        let ty = &root.field.ty;
        ensure!(
            root.description.format == "+s",
            Schema,
            "the Arrow data is one column of {ty}, not a table"
        );
        Ok(root)
    }

    pub(crate) fn node(&self, depth: usize) -> Result<Node> {
        ensure!(
            self.release.is_some(),
            Usage,
            "the Arrow schema has been released"
        );
        ensure!(
            depth <= DEPTH,
            Limit,
            "the Arrow schema nests deeper than {DEPTH}"
        );
        // SAFETY: each pointer of a live struct is null or as Arrow describes it.
        let (format, name, metadata, children, dictionary) = unsafe {
            let children = listed(self.children, self.n_children)?;
            (
                text(self.format)?,
                text(self.name)?,
                decode(self.metadata.cast())?,
                children,
                self.dictionary.as_ref(),
            )
        };
        let build = || {
            Node::new(Description {
                format,
                name: name.clone(),
                flags: self.flags,
                metadata,
                children: children
                    .iter()
                    .map(|child| child.node(depth + 1))
                    .collect::<Result<_>>()?,
                dictionary: dictionary
                    .map(|values| values.node(depth + 1).map(Box::new))
                    .transpose()?,
            })
        };
        build().map_err(|error| crate::node::below(error, if depth == 0 { "" } else { &name }))
    }
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn text(text: *const c_char) -> Result<String> {
    let text = if text.is_null() {
        c""
    } else {
        // SAFETY: by the contract.
        unsafe { CStr::from_ptr(text) }
    };
    text.to_str()
        .map(str::to_owned)
        .map_err(|_| error!(Schema, "{text:?} in the Arrow schema is not UTF-8"))
}

fn encode(entries: &[KeyValue]) -> Vec<u8> {
    let mut out = (entries.len() as i32).to_ne_bytes().to_vec();
    for part in entries
        .iter()
        .flat_map(|entry| [&entry.key[..], entry.value.as_deref().unwrap_or_default()])
    {
        out.extend((part.len() as i32).to_ne_bytes());
        out.extend(part);
    }
    out
}

/// # Safety
/// `at` is null, or holds a count and that many pairs of sized strings.
unsafe fn decode(at: *const u8) -> Result<Vec<KeyValue>> {
    if at.is_null() {
        return Ok(Vec::new());
    }
    let at = std::cell::Cell::new(at);
    // SAFETY: by the contract, the bytes that the lengths announce are there.
    let take =
        |len: usize| unsafe { std::slice::from_raw_parts(at.replace(at.get().add(len)), len) };
    let length = || {
        let length = bytemuck::pod_read_unaligned::<i32>(take(4));
        usize::try_from(length)
            .map_err(|_| error!(Schema, "the Arrow metadata has a length of {length}"))
    };
    (0..length()?)
        .map(|_| Ok(KeyValue::new(take(length()?), take(length()?))))
        .collect()
}
