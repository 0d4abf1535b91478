//! Decodes a filter's columns, and turns stripes into the masks by which the other columns are read.

use std::collections::VecDeque;

use super::builder::Request;
use super::leaf::{LeafReader, Scratch};
use super::plan::Planned;
use super::projection::{Projection, Shape};
use super::stripe::{Piece, Stripe};
use crate::filter::{Operand, Predicate};
use crate::{Bitmap, Column, Expr, Result, Schema};

/// [`Filter::new`].
pub(super) type Bind = fn(&Expr, &Schema, &Projection) -> Result<Filter>;

/// A filter that is bound to a file's leaves. A scan reaches all code for filters through pointers, so that a program
/// that never filters links none of it.
pub(super) struct Filter {
    pub plan: fn(&Request, &Filter, usize) -> Result<Planned>,
    pub sift: fn(&mut Sieve, &Request) -> Result<()>,
    pub predicate: Predicate,
    /// For each of the predicate's paths: its leaf, read without the structs around it, and its position in the
    /// projection if what is read for the filter can be the output too.
    pub leaves: Vec<(Shape, Option<usize>)>,
}

impl Filter {
    pub fn new(expr: &Expr, schema: &Schema, projection: &Projection) -> Result<Filter> {
        let predicate = Predicate::new(expr, schema)?;
        let leaf = |steps: &Vec<usize>| {
            let shape = Shape::tested(schema, steps);
            let output = projection.leaves.iter().position(|other| {
                other.leaf == shape.leaf
                    && other.layers.is_empty()
                    && other.dictionary_is_ordered.is_none()
            });
            (shape, output)
        };
        let leaves = predicate.paths().iter().map(leaf).collect();
        Ok(Filter {
            plan: Request::prune_group,
            sift: Sieve::work,
            leaves,
            predicate,
        })
    }
}

pub(super) struct Sieve {
    predicate: Predicate,
    /// Each with its position in the projection, if it has one.
    readers: Vec<(LeafReader, Option<usize>)>,
    current: Vec<Option<Piece>>,
    scratch: Scratch,
    /// The rows to look at.
    pub todo: VecDeque<Stripe>,
    /// The stripes that have rows that pass.
    pub passed: Vec<Stripe>,
    /// Those rows of the filter's own columns, each with its position in the projection.
    pub pieces: Vec<(usize, Piece)>,
}

impl Sieve {
    pub fn new(predicate: Predicate, readers: Vec<(LeafReader, Option<usize>)>) -> Sieve {
        let (current, scratch) = (readers.iter().map(|_| None).collect(), Scratch::default());
        Sieve {
            predicate,
            readers,
            current,
            scratch,
            todo: VecDeque::new(),
            passed: Vec::new(),
            pieces: Vec::new(),
        }
    }

    /// Goes through `todo`, or as much of it as fills a batch's budget.
    fn work(&mut self, request: &Request) -> Result<()> {
        let mut memory = 0;
        while memory < request.batch_bytes
            && let Some(stripe) = self.todo.pop_front()
        {
            let (mut rows, mut held) = (stripe.len(), 0);
            for ((reader, _), slot) in self.readers.iter_mut().zip(&mut self.current) {
                let piece = match slot {
                    Some(piece) => piece,
                    None => slot.insert(reader.next_piece(
                        &stripe,
                        reader.is_bare(),
                        &mut self.scratch,
                    )?),
                };
                (rows, held) = (
                    rows.min(piece.rows_left()),
                    held + piece.memory.max(reader.held()) as u64,
                );
                request
                    .file
                    .check_decoded("a batch's size in memory", held)?;
            }
            let (start, end) = (stripe.rows.start, stripe.rows.start + rows as u64);
            if end < stripe.rows.end {
                self.todo.push_front(Stripe {
                    rows: end..stripe.rows.end,
                    mask: None,
                });
            }
            let first = self.pieces.len();
            let mask = self.evaluate(rows)?;
            memory += self.pieces[first..]
                .iter()
                .map(|(_, piece)| piece.memory)
                .sum::<usize>();
            if mask.count_ones() > 0 {
                self.passed.push(Stripe {
                    rows: start..end,
                    mask: (mask.count_ones() < rows).then_some(mask),
                });
            }
        }
        Ok(())
    }

    /// Tests the next `rows` of the current pieces, and keeps the rows that pass of those that are output.
    fn evaluate(&mut self, rows: usize) -> Result<Bitmap> {
        let take = |slot: &mut Option<Piece>| {
            Some((slot.as_ref()?.dictionary.clone(), Piece::take(slot, rows)?))
        };
        let columns: Vec<(Option<Box<Column>>, Column)> =
            self.current.iter_mut().filter_map(take).collect();
        let operands: Vec<Operand<'_>> = columns
            .iter()
            .map(|(dictionary, values)| Operand {
                values,
                dictionary: dictionary.as_deref(),
            })
            .collect();
        let mask = self.predicate.evaluate(&operands, rows)?;
        for ((_, output), (dictionary, values)) in self.readers.iter().zip(&columns) {
            let Some(output) = output.filter(|_| mask.count_ones() > 0) else {
                continue;
            };
            let mut column = values.filter(&mask);
            if let Some(dictionary) = dictionary {
                column = dictionary.take(&column)?;
            }
            if super::stripe::is_sparse(mask.count_ones(), rows) {
                column = column.compact();
            }
            let size = column.byte_size(0..column.len());
            self.pieces.push((
                output,
                Piece {
                    column,
                    dictionary: None,
                    size_bound: size,
                    memory: size,
                    taken: 0,
                },
            ));
        }
        Ok(mask)
    }
}
