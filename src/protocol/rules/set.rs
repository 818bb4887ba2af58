//! A set of rules that is as large as their table, and never allocates.

use std::{fmt, marker::PhantomData};

/// A rule of a table whose rows are numbered from zero.
pub trait Numbered: Copy {
    /// The number of its row.
    fn index(self) -> usize;

    /// The rule in this row, which must exist.
    fn at(index: usize) -> Self;
}

/// The `WORDS` of a [`RuleSet`] for a table of this many rules.
pub const fn words_for(rules: usize) -> usize {
    rules.div_ceil(u64::BITS as usize)
}

/// One bit for each rule of a table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleSet<R, const WORDS: usize>([u64; WORDS], PhantomData<R>);

impl<R: Numbered, const WORDS: usize> RuleSet<R, WORDS> {
    /// The empty set.
    pub const NONE: Self = Self([0; WORDS], PhantomData);

    /// Adds a rule, unless it is there already.
    pub fn insert(&mut self, rule: R) {
        self.0[rule.index() / 64] |= 1 << (rule.index() % 64);
    }

    /// Whether the rule is in the set.
    pub fn contains(self, rule: R) -> bool {
        self.0[rule.index() / 64] & (1 << (rule.index() % 64)) != 0
    }

    /// Whether no rule is in the set.
    pub fn is_empty(self) -> bool {
        self.0 == [0; WORDS]
    }

    /// The rules, in the order of their table.
    pub fn iter(self) -> impl Iterator<Item = R> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (place, word) = rest.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros() as usize;
            *word &= *word - 1;
            Some(R::at(place * 64 + bit))
        })
    }
}

impl<R: Numbered, const WORDS: usize> Default for RuleSet<R, WORDS> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<R: Numbered, const WORDS: usize> From<R> for RuleSet<R, WORDS> {
    fn from(rule: R) -> Self {
        Self::from_iter([rule])
    }
}

impl<R, const WORDS: usize> std::ops::BitOr for RuleSet<R, WORDS> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place] | other.0[place]), PhantomData)
    }
}

impl<R: Numbered, const WORDS: usize> Extend<R> for RuleSet<R, WORDS> {
    fn extend<I: IntoIterator<Item = R>>(&mut self, rules: I) {
        rules.into_iter().for_each(|rule| self.insert(rule));
    }
}

impl<R: Numbered, const WORDS: usize> FromIterator<R> for RuleSet<R, WORDS> {
    fn from_iter<I: IntoIterator<Item = R>>(rules: I) -> Self {
        let mut set = Self::NONE;
        set.extend(rules);
        set
    }
}

impl<R: Numbered + fmt::Debug, const WORDS: usize> fmt::Debug for RuleSet<R, WORDS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Numbered for usize {
        fn index(self) -> usize {
            self
        }

        fn at(index: usize) -> Self {
            index
        }
    }

    #[test]
    fn a_table_may_have_more_rules_than_any_integer_has_bits() {
        type Set = RuleSet<usize, { words_for(193) }>;
        let set = Set::from_iter([192, 64, 0]) | Set::from_iter([63, 128, 64]);
        assert_eq!(Vec::from_iter(set.iter()), [0, 63, 64, 128, 192]);
        assert!(set.contains(128) && !set.contains(127) && !set.contains(1));
        assert!(Set::NONE.is_empty() && !Set::from(192).is_empty());
    }
}
