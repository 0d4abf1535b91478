//! An order-sensitive digest of each column, whatever its layout and batches. `harness/digest.py` defines it.

/// The digests of a table's columns.
#[derive(Default)]
pub struct Digest(Node);

impl Digest {
    pub fn column(&mut self, index: usize) -> &mut Node {
        self.0.child(index)
    }

    pub(super) fn finish(&self) -> Vec<u32> {
        self.0.children.iter().map(Node::finish).collect()
    }
}

/// A column, the items of a list, or a field of a struct. Each method but `child` adds one slot.
#[derive(Default)]
pub struct Node {
    shape: Stream,
    values: Stream,
    children: Vec<Node>,
}

impl Node {
    pub fn null(&mut self) {
        self.shape.add(&(-1i32).to_le_bytes());
    }

    /// A list of `length` items, which go to child 0, or with `length` 0 a struct, whose fields go to the children.
    pub fn group(&mut self, length: usize) {
        self.shape.add(&(length as i32).to_le_bytes());
    }

    /// An integer, boolean, date or timestamp.
    pub fn integer(&mut self, value: i64) {
        self.group(0);
        self.values.add(&value.to_le_bytes());
    }

    pub fn float(&mut self, value: f64) {
        self.integer(value.to_bits() as i64);
    }

    pub fn decimal(&mut self, unscaled: i128) {
        self.group(0);
        self.values.add(&unscaled.to_le_bytes());
    }

    pub fn bytes(&mut self, value: &[u8]) {
        self.group(value.len());
        self.values.add(value);
    }

    pub fn child(&mut self, index: usize) -> &mut Node {
        if self.children.len() <= index {
            self.children.resize_with(index + 1, Node::default);
        }
        &mut self.children[index]
    }

    fn finish(&self) -> u32 {
        let parts = [self.shape.finish(), self.values.finish()]
            .into_iter()
            .chain(self.children.iter().map(Node::finish));
        parts.zip((1..).step_by(2)).fold(0, |sum, (part, weight)| {
            sum.wrapping_add(part.wrapping_mul(weight))
        })
    }
}

/// A CRC-32 that is cheap to feed a few bytes at a time.
#[derive(Default)]
struct Stream {
    hasher: crc32fast::Hasher,
    pending: Vec<u8>,
}

impl Stream {
    #[inline]
    fn add(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 4096 {
            self.hasher.update(&self.pending);
            self.pending.clear();
        }
    }

    fn finish(&self) -> u32 {
        let mut hasher = self.hasher.clone();
        hasher.update(&self.pending);
        hasher.finalize()
    }
}
