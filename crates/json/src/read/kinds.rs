//! Sorts JSON values into the kinds that decide a column's type.

use std::ops::BitOr;

use lath::Type;

use crate::number::Number;

/// A set of kinds of value. `null` is none of them, so it goes with any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kinds(pub u16);

impl BitOr for Kinds {
    type Output = Kinds;

    #[inline(always)]
    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const BOOL: Kinds = Kinds(1);
    pub const STRING: Kinds = Kinds(1 << 1);
    /// The strings that stand for non-finite floats. They are floats among numbers, and otherwise strings.
    pub const FLOAT_NAME: Kinds = Kinds(1 << 2);
    pub const ARRAY: Kinds = Kinds(1 << 3);
    pub const OBJECT: Kinds = Kinds(1 << 4);
    pub const FLOAT: Kinds = Kinds(1 << 5);
    pub const INT: Kinds = Kinds(1 << 6);
    /// An integer that no `u64` holds.
    pub const NEGATIVE: Kinds = Kinds(1 << 7);
    /// An integer that no `i64` holds.
    pub const UNSIGNED: Kinds = Kinds(1 << 8);
    /// An integer that no `f64` holds.
    pub const INEXACT: Kinds = Kinds(1 << 9);
    /// A number that no 64-bit type holds.
    pub const WIDE: Kinds = Kinds(1 << 10);
    /// Objects with too many distinct keys for a struct.
    pub const CROWDED: Kinds = Kinds(1 << 11);
    /// Arrays or objects that lie too deep for a column.
    pub const DEEP: Kinds = Kinds(1 << 12);

    const NUMBER: Kinds = Kinds(0b111111 << 5);
    const TEXT: Kinds = Kinds(Kinds::STRING.0 | Kinds::FLOAT_NAME.0);

    /// JSON's own types, each with its name.
    const FAMILIES: [(Kinds, &str); 5] = [
        (Kinds::BOOL, "booleans"),
        (Kinds(Kinds::NUMBER.0 | Kinds::FLOAT_NAME.0), "numbers"),
        (Kinds::TEXT, "strings"),
        (Kinds(Kinds::ARRAY.0 | Kinds::DEEP.0), "arrays"),
        (
            Kinds(Kinds::OBJECT.0 | Kinds::CROWDED.0 | Kinds::DEEP.0),
            "objects",
        ),
    ];

    #[inline(always)]
    pub fn has_any(self, of: Kinds) -> bool {
        self.0 & of.0 != 0
    }

    #[inline(always)]
    pub fn has_all(self, of: Kinds) -> bool {
        self.0 & of.0 == of.0
    }

    #[inline(always)]
    fn when(self, condition: bool) -> Kinds {
        Kinds(self.0 * u16::from(condition))
    }

    #[inline(always)]
    pub fn of_string(text: &str) -> Kinds {
        if matches!(text, "NaN" | "Infinity" | "-Infinity") {
            Kinds::FLOAT_NAME
        } else {
            Kinds::STRING
        }
    }

    #[inline(always)]
    pub fn of_number(number: &Number<'_>) -> Kinds {
        match *number {
            Number::Int(value) => {
                Kinds::INT
                    | Kinds::NEGATIVE.when(value < 0)
                    | Kinds::INEXACT.when(!is_exact(value.unsigned_abs()))
            }
            Number::Float(_) => Kinds::FLOAT,
            Number::Text(text) => Kinds::of_number_text(text),
        }
    }

    fn of_number_text(text: &str) -> Kinds {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        if !unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            return if spells_a_float(unsigned) {
                Kinds::FLOAT
            } else {
                Kinds::FLOAT | Kinds::WIDE
            };
        }
        match (text.parse::<i64>(), text.parse::<u64>()) {
            (Ok(value), _) => Kinds::of_number(&Number::Int(value)),
            (_, Ok(value)) => Kinds::INT | Kinds::UNSIGNED | Kinds::INEXACT.when(!is_exact(value)),
            _ => Kinds::INT | Kinds::WIDE | Kinds::INEXACT,
        }
    }

    /// Only the kinds that can share a column with `first`.
    pub fn like(self, first: Kinds) -> Kinds {
        let family = Kinds::FAMILIES
            .iter()
            .rfind(|(family, _)| family.has_all(first));
        let mut like = Kinds(self.0 & family.map_or(0, |(family, _)| family.0));
        if like.has_any(Kinds::FLOAT) {
            like.0 &= !Kinds::INEXACT.0;
        }
        like
    }

    /// The one type that holds all these kinds, with no children yet, or why there is none.
    pub fn ty(self) -> Result<Type, String> {
        let only = |family: Kinds| family.has_all(self);
        Ok(match self {
            Kinds::NONE => Type::Null,
            Kinds::BOOL => Type::Bool,
            Kinds::ARRAY => Type::list(Type::Null, true),
            Kinds::OBJECT => Type::Struct(lath::Schema::default()),
            _ if only(Kinds::TEXT) => Type::String,
            _ if self.has_any(Kinds::DEEP) => {
                return Err("it is nested too deeply for a column".into());
            }
            _ if only(Kinds::OBJECT | Kinds::CROWDED) => {
                return Err("its objects have too many distinct keys".into());
            }
            _ if !only(Kinds::NUMBER | Kinds::FLOAT_NAME) => {
                return Err(format!("it mixes {}", self.names()));
            }
            _ if self.has_any(Kinds::WIDE) || self.has_all(Kinds::NEGATIVE | Kinds::UNSIGNED) => {
                return Err("no 64-bit type holds all its numbers".into());
            }
            _ if !self.has_any(Kinds::FLOAT | Kinds::FLOAT_NAME) => {
                if self.has_any(Kinds::UNSIGNED) {
                    Type::UInt64
                } else {
                    Type::Int64
                }
            }
            _ if self.has_any(Kinds::INEXACT) => {
                return Err("it mixes floats and integers that no float holds".into());
            }
            _ => Type::Float64,
        })
    }

    fn names(self) -> String {
        let present = |(family, name): (Kinds, &'static str)| {
            self.has_any(if name == "numbers" {
                Kinds::NUMBER
            } else {
                family
            })
            .then_some(name)
        };
        Kinds::FAMILIES
            .into_iter()
            .filter_map(present)
            .collect::<Vec<_>>()
            .join(" and ")
    }
}

#[inline(always)]
fn is_exact(magnitude: u64) -> bool {
    magnitude.leading_zeros() + magnitude.trailing_zeros() >= 64 - f64::MANTISSA_DIGITS
}

/// Whether `text`, which has no sign, is how some program prints an `f64`: in range, and with no more than the 17 digits
/// that tell floats apart, or else with the float's own further digits. A whole number with a point, as an id may be
/// spelled, must have the float's own digits throughout.
fn spells_a_float(text: &str) -> bool {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    let significant = mantissa.trim_matches(['0', '.']);
    let digits = significant.len() - usize::from(significant.contains('.'));
    let in_range = mantissa.len() < 100 && exponent.trim_start_matches(['+', '-']).len() <= 2;
    let is_whole = exponent.is_empty() && mantissa.trim_end_matches('0').ends_with('.');
    let is_short = digits <= if is_whole { 15 } else { 17 };
    if digits == 0 || (is_short && in_range) {
        return true;
    }
    let Some(value) = text
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite() && *value != 0.0)
    else {
        return false;
    };
    // No float has more than 767 significant digits.
    let printed = format!("{value:.*e}", digits.min(800) - 1);
    let is_digit = |c: &char| *c != '.';
    let same = printed
        .chars()
        .take_while(|&c| c != 'e')
        .filter(is_digit)
        .eq(significant.chars().filter(is_digit));
    same || (is_short && value.is_normal())
}
