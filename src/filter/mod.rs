//! Filters: expressions, the rows that they pass, and the verdict on rows that have not been read.
//!
//! An [`Expr`] is bound to a schema as a [`Predicate`]. That moves each `not` down to the tests, and turns each test
//! into a set of keys of its column's type. Rows, bounds, bloom filters and dictionaries all meet that one set.

mod expr;
mod kernel;
mod literal;
mod parse;
mod place;
mod predicate;
mod set;

pub use expr::{Col, Expr, col};
pub use literal::Literal;
pub(crate) use predicate::{Operand, Predicate, Test, equal_key};
pub(crate) use set::Set;

/// Which of some rows pass a filter, as far as can be told without reading them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// None does.
    Never,
    /// Only reading them will tell.
    Maybe,
    /// All do.
    Always,
}

impl Verdict {
    pub(crate) fn certain(passes: bool) -> Verdict {
        if passes {
            Verdict::Always
        } else {
            Verdict::Never
        }
    }

    /// The verdict on passing `all` of some tests, or else any of them.
    pub(crate) fn join(all: bool, verdicts: &mut dyn Iterator<Item = Verdict>) -> Verdict {
        if all { verdicts.min() } else { verdicts.max() }.unwrap_or(Verdict::certain(all))
    }
}
