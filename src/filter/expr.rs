//! Filter expressions, as users build and print them. They are `#[inline]`, so a program compiles only what it uses.

use std::collections::{HashSet, VecDeque};
use std::fmt::{self, Display};

use super::parse::ColumnName;
use super::{Literal, Operand, Predicate, Verdict};
use crate::{Batch, Bitmap, Result, Schema};

/// A condition on rows, built from [`col`] or parsed from SQL-like text.
///
/// It means what it means in SQL. A comparison with null is neither true nor false, and a row passes only if the whole
/// expression is true. NaN equals itself and lies above every number, and -0.0 equals 0.0.
///
/// ```
/// use lath::{Batch, Expr, col};
///
/// let built = col("fare").gt(50).and(!col("city").is_in(["Oslo", "Lima"]));
/// assert_eq!(built, "fare > 50 and city not in ('Oslo', 'Lima')".parse::<Expr>()?);
///
/// let batch = Batch::new([("fare", vec![Some(70.5), None, Some(3.0)])])?;
/// assert_eq!(col("fare").gt(50).evaluate(&batch)?.ones().collect::<Vec<_>>(), [0]);
/// assert_eq!((!col("fare").gt(50)).evaluate(&batch)?.ones().collect::<Vec<_>>(), [2]);
/// # Ok::<(), lath::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Expr {
    pub(super) node: Node,
    depth: usize,
}

/// Every walk over an expression recurses, dropping it included, so no tree may grow deeper than this.
pub(super) const DEEPEST: usize = 800;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Node {
    /// True, false or null.
    Constant(Option<bool>),
    Test(String, Condition),
    Not(Box<Expr>),
    /// `and` if `all`, and otherwise `or`. No term is a chain of the same kind.
    Chain {
        all: bool,
        terms: VecDeque<Expr>,
    },
    /// Stands for a tree that passed [`DEEPEST`]. Using it is an error.
    TooDeep,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Condition {
    Compare(Comparison, Literal),
    In(Vec<Literal>),
    IsNull,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// The column or struct field at `path` (see [`Schema::field`]), to be tested.
pub fn col(path: impl Into<String>) -> Col {
    Col(path.into())
}

/// A column that is about to be tested: see [`col`]. Each [`Literal`] is compared by value, whatever the column's
/// width, sign, scale or unit.
#[derive(Clone, Debug)]
pub struct Col(String);

impl Col {
    #[inline]
    fn test(self, condition: Condition) -> Expr {
        Expr::new(Node::Test(self.0, condition), 1)
    }

    #[inline]
    pub(super) fn compare(self, comparison: Comparison, value: Literal) -> Expr {
        self.test(Condition::Compare(comparison, value))
    }

    /// `column = value`.
    pub fn eq(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::Equal, value.into())
    }

    /// `column != value`.
    pub fn ne(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::NotEqual, value.into())
    }

    /// `column < value`.
    pub fn lt(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::Less, value.into())
    }

    /// `column <= value`.
    pub fn le(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::AtMost, value.into())
    }

    /// `column > value`.
    pub fn gt(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::Greater, value.into())
    }

    /// `column >= value`.
    pub fn ge(self, value: impl Into<Literal>) -> Expr {
        self.compare(Comparison::AtLeast, value.into())
    }

    /// `column between low and high`, both ends included.
    pub fn between(self, low: impl Into<Literal>, high: impl Into<Literal>) -> Expr {
        self.clone().ge(low).and(self.le(high))
    }

    /// `column in (values)`. With no values it is false.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Literal>>) -> Expr {
        self.test(Condition::In(values.into_iter().map(Into::into).collect()))
    }

    /// `column is null`. A field of a null struct is null. Lists, maps and structs can have this test too.
    #[inline]
    pub fn is_null(self) -> Expr {
        self.test(Condition::IsNull)
    }

    /// `column is not null`.
    #[inline]
    pub fn is_not_null(self) -> Expr {
        !self.is_null()
    }
}

impl Expr {
    #[inline]
    fn new(node: Node, depth: usize) -> Expr {
        if depth > DEEPEST {
            Expr {
                node: Node::TooDeep,
                depth: DEEPEST,
            }
        } else {
            Expr { node, depth }
        }
    }

    #[inline]
    pub(super) fn constant(value: Option<bool>) -> Expr {
        Expr::new(Node::Constant(value), 1)
    }

    /// True where both are. A chain may have any length.
    #[inline]
    pub fn and(self, other: Expr) -> Expr {
        self.chain(true, other)
    }

    /// True where either is. A chain may have any length.
    #[inline]
    pub fn or(self, other: Expr) -> Expr {
        self.chain(false, other)
    }

    /// True where this is false, and null where it is null. The same as `!`.
    #[expect(
        clippy::should_implement_trait,
        reason = "it does, and this spares the import"
    )]
    #[inline]
    pub fn not(self) -> Expr {
        match self.node {
            Node::Not(inner) => *inner,
            Node::Constant(value) => Expr::constant(value.map(|value| !value)),
            _ => {
                let depth = self.depth + 1;
                Expr::new(Node::Not(Box::new(self)), depth)
            }
        }
    }

    #[inline]
    fn chain(self, all: bool, other: Expr) -> Expr {
        let terms_of = |expr: Expr| match expr.node {
            Node::Chain { all: same, terms } if same == all => (expr.depth, terms),
            _ => (expr.depth + 1, VecDeque::from([expr])),
        };
        let ((left_depth, mut terms), (right_depth, mut right)) = (terms_of(self), terms_of(other));
        // Moving the shorter side keeps a fold linear, from whichever end it grows.
        if terms.len() >= right.len() {
            terms.append(&mut right);
        } else {
            std::mem::replace(&mut terms, right)
                .into_iter()
                .rev()
                .for_each(|term| terms.push_front(term));
        }
        Expr::new(Node::Chain { all, terms }, left_depth.max(right_depth))
    }

    /// The paths of the columns that it tests, each once, in the order of their first use.
    #[inline]
    pub fn columns(&self) -> Vec<&str> {
        let (mut pending, mut seen, mut paths) = (vec![self], HashSet::new(), Vec::new());
        while let Some(expr) = pending.pop() {
            match &expr.node {
                Node::Test(path, _) if seen.insert(path) => paths.push(&**path),
                Node::Not(inner) => pending.push(inner),
                Node::Chain { terms, .. } => pending.extend(terms.iter().rev()),
                _ => {}
            }
        }
        paths
    }

    /// Fails unless `schema` has every column that is tested, with a type that its literals can be compared with.
    #[inline]
    pub fn check(&self, schema: &Schema) -> Result<()> {
        Predicate::new(self, schema).map(drop)
    }

    /// A set bit for each row of `batch` that passes, ready for [`Batch::filter`].
    #[inline]
    pub fn evaluate(&self, batch: &Batch) -> Result<Bitmap> {
        let mut predicate = Predicate::new(self, batch.schema())?;
        let columns: Vec<_> = predicate
            .paths()
            .iter()
            .map(|steps| batch.follow(steps).0)
            .collect();
        let coded: Vec<_> = columns.iter().map(|column| column.to_codes()).collect();
        let operands = columns.iter().zip(&coded).map(|(column, coded)| Operand {
            values: coded.as_ref().map_or(column, |(codes, _)| codes),
            dictionary: column.dictionary(),
        });
        let operands: Vec<Operand<'_>> = operands.collect();
        predicate.evaluate(&operands, batch.num_rows())
    }

    /// What is left to test in rows whose columns in `known`, a batch of one row, have those values: the values of a
    /// partition's folders, say, or nulls for columns that a file lacks. The result names none of those columns.
    ///
    /// ```
    /// use lath::{Batch, Expr, Verdict};
    ///
    /// let filter: Expr = "year = 2024 and fare > 50".parse()?;
    /// assert_eq!(filter.given(&Batch::new([("year", vec![2024])])?)?.to_string(), "fare > 50");
    /// assert_eq!(filter.given(&Batch::new([("year", vec![2023])])?)?.verdict(), Verdict::Never);
    /// # Ok::<(), lath::Error>(())
    /// ```
    #[inline]
    pub fn given(&self, known: &Batch) -> Result<Expr> {
        ensure!(
            known.num_rows() == 1,
            Usage,
            "the known values must be one row, not {}",
            known.num_rows()
        );
        Ok(match &self.node {
            Node::Test(path, _) if !known.schema().matches(path).is_empty() => {
                let holds = |expr: &Expr| expr.evaluate(known).map(|rows| rows.get(0));
                let (is_true, is_false) = (holds(self)?, holds(&!self.clone())?);
                Expr::constant((is_true || is_false).then_some(is_true))
            }
            Node::Not(inner) => !inner.given(known)?,
            Node::Chain { all, terms } => {
                let mut rest: Option<Expr> = None;
                for term in terms {
                    let term = term.given(known)?;
                    match term.node {
                        Node::Constant(Some(value)) if value == *all => {}
                        Node::Constant(Some(_)) => return Ok(term),
                        _ => {
                            rest = rest
                                .into_iter()
                                .chain([term])
                                .reduce(|rest, term| rest.chain(*all, term))
                        }
                    }
                }
                rest.unwrap_or(Expr::constant(Some(*all)))
            }
            _ => self.clone(),
        })
    }

    /// Whether rows pass, going by the constants alone, such as those that [`given`](Expr::given) leaves.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        self.verdict_on(true)
    }

    #[inline]
    fn verdict_on(&self, wanted: bool) -> Verdict {
        match &self.node {
            Node::Constant(value) => Verdict::certain(*value == Some(wanted)),
            Node::Not(inner) => inner.verdict_on(!wanted),
            Node::Chain { all, terms } => Verdict::join(
                *all == wanted,
                &mut terms.iter().map(|term| term.verdict_on(wanted)),
            ),
            Node::Test(..) | Node::TooDeep => Verdict::Maybe,
        }
    }
}

impl std::ops::Not for Expr {
    type Output = Expr;

    #[inline]
    fn not(self) -> Expr {
        Expr::not(self)
    }
}

/// The filter that passes every row, or none.
impl From<bool> for Expr {
    #[inline]
    fn from(passes: bool) -> Expr {
        Expr::constant(Some(passes))
    }
}

#[inline]
fn write_test(
    f: &mut fmt::Formatter<'_>,
    path: &str,
    condition: &Condition,
    not: &str,
) -> fmt::Result {
    let name = ColumnName(path);
    match condition {
        Condition::IsNull => write!(f, "{name} is {not}null"),
        Condition::Compare(comparison, value) => {
            write!(
                f,
                "{not}{name} {} {value}",
                ["=", "!=", "<", "<=", ">", ">="][*comparison as usize]
            )
        }
        Condition::In(values) => {
            write!(f, "{name} {not}in (")?;
            for (index, value) in values.iter().enumerate() {
                write!(f, "{}{value}", if index > 0 { ", " } else { "" })?;
            }
            f.write_str(")")
        }
    }
}

/// Text that parses back to the same expression.
impl Display for Expr {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Constant(value) => Literal::from(*value).fmt(f),
            Node::Test(path, condition) => write_test(f, path, condition, ""),
            Node::Not(inner) => match &inner.node {
                Node::Test(path, condition) => write_test(f, path, condition, "not "),
                _ => write!(f, "not ({inner})"),
            },
            Node::Chain { all, terms } => terms.iter().enumerate().try_for_each(|(index, term)| {
                f.write_str(if index == 0 {
                    ""
                } else {
                    [" or ", " and "][usize::from(*all)]
                })?;
                if matches!(term.node, Node::Chain { all: false, .. }) {
                    write!(f, "({term})")
                } else {
                    term.fmt(f)
                }
            }),
            Node::TooDeep => f.write_str("<nested too deeply>"),
        }
    }
}

impl fmt::Debug for Expr {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self})")
    }
}
