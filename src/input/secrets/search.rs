//! The set of secrets, and the places in a text where one of them stands.

use std::{cmp::Reverse, ops::Range};

use memchr::memmem::Finder;
use percent_encoding::percent_decode_str;

use super::{
    context::{Context, ends_with_cut, is_too_short, stands_out, starts_with_cut},
    encodings::{Escaping, base64_runs},
    fingerprints::Fingerprints,
    names::{self, DISTINCTIVE, is_plain},
};

/// Each secret that is kept whole costs a pass over every text, so any more become fingerprints.
const MAX_WHOLE: usize = 256;
/// The most names of fingerprints. A data file's own keys can be names, so they have no end.
const MAX_NAMES: usize = 64;
/// JSON may be quoted inside JSON, and a URL inside a URL.
const ESCAPINGS: [Escaping; 6] = {
    use Escaping::{Backslash, Html, Percent};
    [Backslash, Backslash, Backslash, Html, Percent, Percent]
};

pub struct Found {
    pub place: Range<usize>,
    pub variable: String,
}

#[derive(Default)]
pub struct Set {
    whole: Vec<Secret>,
    hashed: Vec<Fingerprints>,
    /// The name that was last added to, as it was given, and its place in `hashed`.
    last_name: Option<(String, usize)>,
    longest: usize,
}

struct Secret {
    name: String,
    variable: String,
    value: String,
    least: Context,
    /// The value in lower case, since servers and the fuzzer change the case of headers and hosts.
    folded: Vec<u8>,
    /// These find the first and the last bytes of `folded`.
    ends: [Finder<'static>; 2],
}

impl Set {
    /// Adds a secret that is looked for in `least` and in every greater context.
    pub fn add(&mut self, name: &str, value: &str, least: Context) {
        self.insert(name, |set| set.variable_for(name, value), value, least);
    }

    /// Adds a secret that takes the place of the last one of its name, and shares its variable.
    pub fn add_renewed(&mut self, name: &str, value: &str) {
        self.insert(name, |_| names::variable(name), value, Context::Name);
    }

    /// Two secrets of one name become `$NAME` and `$NAME_2`, so that each can be exported.
    fn variable_for(&self, name: &str, value: &str) -> String {
        let is_encoding = |known: &&Secret| percent_decode_str(&known.value).eq(value.bytes());
        if let Some(encoded) = self.whole.iter().find(is_encoding) {
            return encoded.variable.clone();
        }
        let (taken, first) = (self.variables(), names::variable(name));
        let mut candidates =
            [first.clone()].into_iter().chain((2..).map(|n| format!("{first}_{n}")));
        candidates
            .find(|variable| !taken.contains(variable))
            .expect("the numbers outlast the names")
    }

    fn insert(
        &mut self,
        name: &str,
        variable: impl FnOnce(&Self) -> String,
        value: &str,
        least: Context,
    ) {
        if names::is_harmless(value) {
            return;
        }
        if let Some(known) = self.whole.iter_mut().find(|secret| secret.value == value) {
            known.least = known.least.min(least);
            return;
        }
        if self.whole.len() == MAX_WHOLE {
            return self.add_issued(name, value);
        }
        self.longest = self.longest.max(value.len());
        let (folded, edge) = (value.as_bytes().to_ascii_lowercase(), value.len().min(DISTINCTIVE));
        let ends = [&folded[..edge], &folded[folded.len() - edge..]];
        let ends = ends.map(|end| Finder::new(end).into_owned());
        let variable = variable(self);
        self.whole.push(Secret {
            name: name.into(),
            variable,
            value: value.into(),
            least,
            folded,
            ends,
        });
    }

    pub fn add_row(&mut self, name: &str, value: &str) {
        if let Some(set) = self.fingerprints_for(name, value) {
            set.add_row(value.as_bytes());
        }
    }

    pub fn add_issued(&mut self, name: &str, value: &str) {
        if let Some(set) = self.fingerprints_for(name, value) {
            set.add_issued(value.as_bytes());
        }
    }

    fn fingerprints_for(&mut self, name: &str, value: &str) -> Option<&mut Fingerprints> {
        if names::is_harmless(value) {
            return None;
        }
        self.longest = self.longest.max(value.len());
        if let Some((_, place)) = self.last_name.as_ref().filter(|(last, _)| last == name) {
            return self.hashed.get_mut(*place);
        }
        let variable = names::variable(name);
        let place = self.hashed.iter().position(|set| set.variable == variable);
        let place = place.unwrap_or(self.hashed.len().min(MAX_NAMES - 1));
        if place == self.hashed.len() {
            self.hashed.push(Fingerprints::new(variable));
        }
        self.last_name = Some((name.to_owned(), place));
        self.hashed.get_mut(place)
    }

    /// The length of the longest secret.
    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn variables(&self) -> Vec<String> {
        let whole = self.whole.iter().map(|secret| secret.variable.clone());
        whole.chain(self.hashed.iter().map(|set| set.variable.clone())).collect()
    }

    /// The variable of the secret that is exactly `value`.
    pub fn variable_of(&self, value: &str) -> Option<String> {
        let whole = self.whole.iter().find(|secret| secret.value == value);
        let hashed = || self.hashed.iter().find(|set| set.contains(value.as_bytes()));
        whole.map(|secret| &secret.variable).or_else(|| Some(&hashed()?.variable)).cloned()
    }

    /// Every place of a secret in `text`, in any encoding. The places may overlap.
    pub fn search(&self, text: &[u8], context: Context) -> Vec<Found> {
        if self.longest == 0 { Vec::new() } else { self.search_decoded(text, context, &ESCAPINGS) }
    }

    fn search_decoded(&self, text: &[u8], context: Context, escapings: &[Escaping]) -> Vec<Found> {
        let mut found = self.search_as_written(text, context);
        for (start, decoded) in base64_runs(text) {
            // What is not base64 at all decodes to noise, in which a short word may turn up.
            let is_text = decoded.iter().all(|byte| (b' '..=b'~').contains(byte));
            let context = if is_text { context } else { Context::Name };
            for Found { place, variable } in self.search_as_written(&decoded, context) {
                let place = start + place.start * 4 / 3..start + (place.end * 4).div_ceil(3);
                found.push(Found { place, variable });
            }
        }
        let mut search_in = |escaping: Escaping, later: &[Escaping]| {
            let mut inner = self.search_decoded(&escaping.decode(text)?, context, later);
            escaping.locate(text, inner.iter_mut().map(|found| &mut found.place));
            found.append(&mut inner);
            Some(())
        };
        // A plus sign may or may not be a space, so the text is read both ways.
        if escapings.len() == ESCAPINGS.len() {
            search_in(Escaping::Form, &[]);
        }
        (0..escapings.len()).find_map(|i| search_in(escapings[i], &escapings[i + 1..]));
        found
    }

    fn search_as_written(&self, text: &[u8], context: Context) -> Vec<Found> {
        let (mut found, folded) = (Vec::new(), text.to_ascii_lowercase());
        for secret in self.whole.iter().filter(|secret| secret.least <= context) {
            let variable = &secret.variable;
            let report = |place| found.push(Found { place, variable: variable.clone() });
            secret.search(text, &folded, context, report);
        }
        // Among a million passwords is every common word, so plain ones count only in a server's words.
        let context = if context == Context::Quote { context } else { Context::Name };
        for set in &self.hashed {
            set.search(text, |place| {
                if stands_out(text, &place, context) {
                    found.push(Found { place, variable: set.variable.clone() });
                }
            });
        }
        found
    }
}

impl Secret {
    fn search(
        &self,
        text: &[u8],
        folded: &[u8],
        context: Context,
        mut report: impl FnMut(Range<usize>),
    ) {
        let (value, edge) = (self.value.as_bytes(), self.ends[0].needle().len());
        // The start of a URL or of a path is shared with many harmless ones.
        let hides_piece = |piece: &[u8]| {
            context == Context::Quote
                && !(self.value.contains("://") || self.value.starts_with('/'))
                && (piece.len() >= 12 || !is_plain(piece))
        };
        let mut from = 0;
        while let Some(start) = self.ends[0].find(&folded[from..]).map(|offset| from + offset) {
            let shared = folded[start..].iter().zip(&self.folded).take_while(|(a, b)| a == b);
            let place = start..start + shared.count();
            let is_hidden = match &text[place.clone()] {
                piece if piece.len() < value.len() => {
                    starts_with_cut(&text[place.end..]) && hides_piece(piece)
                }
                other if other != value && is_plain(value) => false,
                _ if is_too_short(value) && text == value => context == Context::Quote,
                _ if is_too_short(value) => {
                    context > Context::Name && self.is_named_at(text, &place)
                }
                _ => stands_out(text, &place, context),
            };
            from = if is_hidden { place.end } else { start + 1 };
            if is_hidden {
                report(place);
            }
        }
        if value.len() <= DISTINCTIVE || context != Context::Quote {
            return;
        }
        for end in self.ends[1].find_iter(folded).map(|start| start + edge) {
            let pairs = folded[..end].iter().rev().zip(self.folded.iter().rev());
            let place = end - pairs.take_while(|(a, b)| a == b).count()..end;
            let is_piece = place.len() < value.len() && ends_with_cut(&text[..place.start]);
            if is_piece && hides_piece(&text[place.clone()]) {
                report(place);
            }
        }
    }

    /// Whether the secret's own name comes before this place, as in `X-Api-Key: ab`.
    fn is_named_at(&self, text: &[u8], place: &Range<usize>) -> bool {
        let marks = text[..place.start].iter().rev().take_while(|byte| b"\"':= ".contains(byte));
        let before = &text[..place.start - marks.count()];
        let name = &before[before.len().saturating_sub(self.name.len())..];
        before.len() < place.start
            && name.eq_ignore_ascii_case(self.name.as_bytes())
            && !text.get(place.end).is_some_and(u8::is_ascii_alphanumeric)
    }
}

/// The places in order, with those that overlap joined under the variable of the first and longest.
pub fn merged(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|one| (one.place.start, Reverse(one.place.end)));
    found.dedup_by(|next, kept| {
        let overlaps = next.place.start < kept.place.end;
        if overlaps {
            kept.place.end = kept.place.end.max(next.place.end);
        }
        overlaps
    });
    found
}
