//! An expression bound to a schema: tests of single columns under `and` and `or`, with no `not` left.

use std::collections::HashMap;
use std::sync::Arc;

use super::expr::{Comparison, Condition, DEEPEST, Expr, Node};
use super::kernel::Kernel;
use super::place::Place;
use super::set::Set;
use super::{Literal, Verdict};
use crate::value::key::{Domain, Key};
use crate::{Bitmap, Column, Layout, Result, Schema, Type, bits};

/// The rows of one of a predicate's columns.
pub(crate) struct Operand<'a> {
    /// The column, or with a dictionary a `UInt32` column of indices into it.
    pub values: &'a Column,
    pub dictionary: Option<&'a Column>,
}

#[derive(Clone)]
pub(crate) struct Predicate {
    bound: Arc<Bound>,
    /// For each test, the dictionary that it met last, and a byte for each entry that says whether it passes.
    dictionaries: Vec<Option<(Column, Vec<u8>)>>,
}

#[derive(Default)]
struct Bound {
    paths: Vec<Vec<usize>>,
    tests: Vec<Test>,
    root: Tree<usize>,
}

/// The values of one column that pass.
pub(crate) struct Test {
    /// The position of the column among the predicate's paths.
    pub column: usize,
    /// Whether the column has values of its own. A list, map or struct can only be tested for null.
    pub primitive: bool,
    pub domain: Domain,
    pub set: Set,
    pub passes_null: bool,
    kernel: Kernel,
}

enum Tree<T> {
    Test(T),
    Join { all: bool, terms: Vec<Tree<T>> },
}

impl<T> Tree<T> {
    fn constant(passes: bool) -> Tree<T> {
        Tree::Join {
            all: passes,
            terms: Vec::new(),
        }
    }
}

impl<T> Default for Tree<T> {
    fn default() -> Tree<T> {
        Tree::constant(true)
    }
}

/// A test that may still be merged with others of its column.
struct Draft {
    column: usize,
    set: Set,
    passes_null: bool,
}

struct Binder<'a> {
    schema: &'a Schema,
    positions: HashMap<Vec<usize>, usize>,
    types: Vec<&'a Type>,
    bound: Bound,
}

impl Binder<'_> {
    /// The rows for which `expr` is `wanted`. Those for which it is null are neither true nor false.
    fn bind(&mut self, expr: &Expr, wanted: bool) -> Result<Tree<Draft>> {
        match &expr.node {
            Node::Constant(value) => Ok(Tree::constant(*value == Some(wanted))),
            Node::Not(inner) => self.bind(inner, !wanted),
            Node::Test(path, condition) => self.bind_test(path, condition, wanted).map(Tree::Test),
            Node::Chain { all, terms } => {
                let mut bound = Vec::new();
                for term in terms {
                    bound.push(self.bind(term, wanted)?);
                }
                Ok(merge(*all == wanted, bound))
            }
            Node::TooDeep => Err(error!(
                Limit,
                "the filter nests `and`, `or` and `not` more than {DEEPEST} deep"
            )),
        }
    }

    fn bind_test(&mut self, path: &str, condition: &Condition, wanted: bool) -> Result<Draft> {
        let steps = self.schema.resolve(path)?;
        let mut ty = &self.schema.fields()[steps[0]].ty;
        for &step in &steps[1..] {
            if ty.layout() == Layout::List {
                return Err(error!(
                    Schema,
                    "it lies inside a {}, so it cannot be filtered on",
                    ty.name()
                )
                .in_column(path));
            }
            ty = &ty.children()[step].ty;
        }
        let column = *self.positions.entry(steps).or_insert_with_key(|steps| {
            self.bound.paths.push(steps.clone());
            self.types.push(ty);
            self.types.len() - 1
        });
        let (set, passes_null) =
            members(condition, ty, wanted).map_err(|error| error.in_column(path))?;
        Ok(Draft {
            column,
            set,
            passes_null,
        })
    }

    fn finish(&mut self, tree: Tree<Draft>) -> Tree<usize> {
        match tree {
            Tree::Test(Draft {
                column,
                set,
                passes_null,
            }) => {
                let (domain, primitive) = (
                    Domain::of(self.types[column]),
                    self.types[column].children().is_empty(),
                );
                self.bound.tests.push(Test {
                    column,
                    primitive,
                    domain,
                    kernel: Kernel::new(&set, domain),
                    set,
                    passes_null,
                });
                Tree::Test(self.bound.tests.len() - 1)
            }
            Tree::Join { all, terms: drafts } => {
                let mut terms = Vec::new();
                for draft in drafts {
                    terms.push(self.finish(draft));
                }
                Tree::Join { all, terms }
            }
        }
    }
}

/// The values of `ty` for which `condition` is `wanted`, and whether it is so for null.
fn members(condition: &Condition, ty: &Type, wanted: bool) -> Result<(Set, bool)> {
    let domain = Domain::of(ty);
    let (comparison, literals) = match condition {
        Condition::IsNull => {
            return Ok((
                if wanted {
                    Set::default()
                } else {
                    Set::whole(domain)
                },
                wanted,
            ));
        }
        Condition::In(literals) if literals.is_empty() && !wanted => {
            return Ok((Set::whole(domain), true));
        }
        Condition::In(literals) => (Comparison::Equal, &literals[..]),
        Condition::Compare(comparison, literal) => (*comparison, std::slice::from_ref(literal)),
    };
    let wanted = wanted
        != matches!(
            comparison,
            Comparison::NotEqual | Comparison::Less | Comparison::AtMost
        );
    let mut runs = Vec::new();
    for literal in literals {
        runs.extend(
            Place::of(literal, ty)?.map(|Place { at_least, greater }| match comparison {
                Comparison::Equal | Comparison::NotEqual => Set::run(at_least, Some(greater)),
                Comparison::AtLeast | Comparison::Less => Set::run(at_least, None),
                Comparison::Greater | Comparison::AtMost => Set::run(greater, None),
            }),
        );
    }
    // Nothing is known to differ from null.
    if !wanted && runs.len() < literals.len() {
        return Ok((Set::default(), false));
    }
    let set = Set::join(true, vec![Set::join(false, runs), Set::whole(domain)]);
    Ok((if wanted { set } else { set.complement(domain) }, false))
}

/// Joins `terms`, making one test of all that share a column: a range then takes one pass, and prunes as a whole.
fn merge(all: bool, mut pending: Vec<Tree<Draft>>) -> Tree<Draft> {
    let (mut terms, mut columns) = (Vec::new(), Vec::<(Vec<Set>, bool)>::new());
    while let Some(term) = pending.pop() {
        match term {
            Tree::Join { all: same, terms } if same == all => pending.extend(terms),
            Tree::Join { .. } => terms.push(term),
            Tree::Test(Draft {
                column,
                set,
                passes_null,
            }) => {
                columns.resize(columns.len().max(column + 1), (Vec::new(), all));
                columns[column].0.push(set);
                columns[column].1 = if passes_null == all {
                    columns[column].1
                } else {
                    passes_null
                };
            }
        }
    }
    for (column, (sets, passes_null)) in columns
        .into_iter()
        .enumerate()
        .filter(|(_, (sets, _))| !sets.is_empty())
    {
        terms.push(Tree::Test(Draft {
            column,
            set: Set::join(all, sets),
            passes_null,
        }));
    }
    if terms.len() == 1 {
        terms.remove(0)
    } else {
        Tree::Join { all, terms }
    }
}

impl Predicate {
    pub fn new(expr: &Expr, schema: &Schema) -> Result<Predicate> {
        let mut binder = Binder {
            schema,
            positions: HashMap::new(),
            types: Vec::new(),
            bound: Bound::default(),
        };
        let tree = binder.bind(expr, true)?;
        binder.bound.root = binder.finish(tree);
        Ok(Predicate {
            dictionaries: vec![None; binder.bound.tests.len()],
            bound: Arc::new(binder.bound),
        })
    }

    /// The distinct columns that it reads, as [`Schema::resolve`] steps. A constant has none.
    pub fn paths(&self) -> &[Vec<usize>] {
        &self.bound.paths
    }

    pub fn tests(&self) -> &[Test] {
        &self.bound.tests
    }

    /// Folds the outcomes of the tests, given by position. `join` is told whether all of its terms must pass.
    pub fn fold<T>(&self, test: &mut dyn FnMut(usize) -> T, join: &dyn Fn(bool, Vec<T>) -> T) -> T {
        fn walk<T>(
            tree: &Tree<usize>,
            test: &mut dyn FnMut(usize) -> T,
            join: &dyn Fn(bool, Vec<T>) -> T,
        ) -> T {
            match tree {
                Tree::Test(index) => test(*index),
                Tree::Join { all, terms } => {
                    let mut outcomes = Vec::new();
                    for term in terms {
                        outcomes.push(walk(term, test, join));
                    }
                    join(*all, outcomes)
                }
            }
        }
        walk(&self.bound.root, test, join)
    }

    /// The verdict that follows from one on each test.
    pub fn verdict(&self, verdict_on: &dyn Fn(usize) -> Verdict) -> Verdict {
        self.fold(&mut |test| verdict_on(test), &|all, terms| {
            Verdict::join(all, &mut terms.into_iter())
        })
    }

    /// A set bit for each row that passes. There is one operand for each path.
    pub fn evaluate(&mut self, operands: &[Operand<'_>], rows: usize) -> Result<Bitmap> {
        let bound = self.bound.clone();
        self.passes(&bound.root, operands, rows)
            .map(|words| Bitmap::from_words(words, rows))
    }

    fn passes(
        &mut self,
        tree: &Tree<usize>,
        operands: &[Operand<'_>],
        rows: usize,
    ) -> Result<Vec<u64>> {
        let (all, terms) = match tree {
            Tree::Test(index) => {
                let test = &self.bound.tests[*index];
                return test.apply(&operands[test.column], &mut self.dictionaries[*index]);
            }
            Tree::Join { all, terms } => (*all, terms),
        };
        let undecided = if all { u64::MAX } else { 0 };
        let mut words = vec![undecided; rows.div_ceil(64)];
        for term in terms {
            let more = self.passes(term, operands, rows)?;
            words
                .iter_mut()
                .zip(more)
                .for_each(|(word, more)| *word = if all { *word & more } else { *word | more });
            if words.iter().all(|&word| word == !undecided) {
                break;
            }
        }
        Ok(words)
    }
}

impl Test {
    /// A set bit for each slot of `column`, null or not, whose value passes.
    pub fn members(&self, column: &Column) -> Bitmap {
        Bitmap::from_words(self.kernel.apply(&self.set, column), column.len())
    }

    fn apply(
        &self,
        operand: &Operand<'_>,
        cache: &mut Option<(Column, Vec<u8>)>,
    ) -> Result<Vec<u64>> {
        let (values, words) = (operand.values, operand.values.len().div_ceil(64));
        let mut out = match (self.verdict_on_values(None, None), operand.dictionary) {
            (Verdict::Never, _) => vec![0; words],
            (Verdict::Always, _) => vec![u64::MAX; words],
            _ if values.null_count() == values.len() => vec![0; words],
            (_, None) => self.kernel.apply(&self.set, values),
            (_, Some(dictionary)) => {
                // The cache holds a clone of `known`, so its address cannot have been reused.
                cache.take_if(|(known, _)| !known.shares_values(dictionary));
                let passing = || {
                    let mut bytes = vec![0; dictionary.len()];
                    bits::unpack8(self.members(dictionary).as_bytes(), 1, &mut bytes);
                    (dictionary.clone(), bytes)
                };
                look_up(
                    &cache.get_or_insert_with(passing).1,
                    values.typed::<u32>()?.values(),
                )?
            }
        };
        let nulls = u64::from(self.passes_null).wrapping_neg();
        for (word, valid) in out
            .iter_mut()
            .zip(values.validity().map_or(&[][..], Bitmap::words))
        {
            *word = *word & valid | nulls & !valid;
        }
        Ok(out)
    }

    /// The verdict on values from `min` to `max`. A bound that is missing is the type's own.
    pub fn verdict_on_values(&self, min: Option<Key<'_>>, max: Option<Key<'_>>) -> Verdict {
        let ends = self
            .domain
            .numbers()
            .map(|keys| (Key::Number(*keys.start()), Key::Number(*keys.end())));
        let (least, most) = ends.unzip();
        self.set.verdict(
            &min.or(least).unwrap_or(Key::Bytes(Vec::new().into())),
            max.or(most).as_ref(),
        )
    }
}

/// The key of the value of `ty` that equals `literal`, which must exist. `None` for null.
pub(crate) fn equal_key(literal: &Literal, ty: &Type) -> Result<Option<Key<'static>>> {
    let Some(Place {
        at_least: key,
        greater,
    }) = Place::of(literal, ty)?
    else {
        return Ok(None);
    };
    let fits = match (&key, ty.layout()) {
        (Key::Bytes(bytes), Layout::Fixed(width)) => bytes.len() == width,
        _ => Set::whole(Domain::of(ty)).contains(&key),
    };
    ensure!(
        fits && key < greater,
        Value,
        "{} does not fit the type {ty}",
        literal.brief()
    );
    Ok(Some(key))
}

fn look_up(passing: &[u8], indices: &[u32]) -> Result<Vec<u64>> {
    let (mut out, mut bytes) = (vec![0; indices.len().div_ceil(64)], [0; 2048]);
    for (words, indices) in out
        .chunks_mut(bytes.len() / 64)
        .zip(indices.chunks(bytes.len()))
    {
        let bytes = &mut bytes[..indices.len()];
        let past = |index| {
            error!(
                Corrupt,
                "dictionary index {index} is past its {} entries",
                passing.len()
            )
        };
        bits::gather(passing, 1, indices, bytes).map_err(past)?;
        bits::at_least(bytes, 1, words);
    }
    Ok(out)
}
