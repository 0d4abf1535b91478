//! Some leaves of a row group, whose decoding is one job at a time.

use std::sync::Arc;

use super::builder::Request;
use super::leaf::{LeafReader, Scratch};
use super::stripe::{Piece, Stripe};
use crate::Result;

/// The stripes that a lane decodes in one job, unless they turn out large.
pub(super) type Round = Arc<[Stripe]>;

/// The readers of a lane, which travel to the thread that does its job.
#[derive(Default)]
pub(super) struct Readers {
    pub list: Vec<Member>,
    round: Round,
    scratch: Scratch,
    /// What the job decoded, each with its leaf's position in the projection.
    pub pieces: Vec<(usize, Result<Piece>)>,
}

pub(super) struct Member {
    reader: LeafReader,
    /// Its leaf's position in the projection.
    pub output: usize,
    /// The stripe of the round that it is at.
    stripe: usize,
    /// Whether it is so far ahead of the others that it sits out the next job.
    pub paused: bool,
}

impl Readers {
    pub fn add(&mut self, reader: LeafReader, output: usize) {
        self.list.push(Member { reader, output, stripe: 0, paused: false });
    }

    pub fn has_finished_round(&self) -> bool {
        self.list.iter().all(|member| member.stripe == self.round.len())
    }

    pub fn start_round(&mut self, round: Round) {
        self.round = round;
        self.list.iter_mut().for_each(|member| member.stripe = 0);
    }

    /// Lets each reader go on to the end of the round, or until it has filled a batch's budget.
    pub fn work(&mut self, request: &Request) {
        let mut earlier = 0;
        for Member { reader, output, stripe, .. } in self.list.iter_mut().filter(|member| !member.paused) {
            let mut memory = 0;
            while let Some(rows) = self.round.get(*stripe).filter(|_| memory < request.batch_bytes) {
                let within_limit =
                    |bytes: usize| request.file.check_decoded("a batch's size in memory", earlier + bytes as u64);
                let piece = within_limit(0).and_then(|()| reader.next_piece(rows, false, &mut self.scratch));
                memory += piece.as_ref().map_or(0, |piece| piece.memory);
                let piece = piece.and_then(|piece| within_limit(memory.max(reader.held())).map(|()| piece));
                *stripe =
                    if piece.is_ok() { *stripe + usize::from(reader.has_finished(rows)) } else { self.round.len() };
                self.pieces.push((*output, piece));
            }
            earlier += memory.max(reader.held()) as u64;
        }
    }
}
