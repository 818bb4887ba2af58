//! The cases for one subject: every single mutation, and then combinations without end.

use arbitrary::{Result, Unstructured};

use super::{Base, Case, Subject, mutation::*};
use crate::protocol::{
    Revision,
    classify::{MAX_BATCH, MAX_BODY, MAX_DEPTH, METHODS},
};

/// The most mutations in a combination.
const MAX_COMBINED: usize = 4;
const ODD_DATES: [&str; 9] = [
    "1900-01-01",
    "2099-01-01",
    "banana",
    "2026-07-29",
    "2026-7-28",
    "2026-07-28T00:00:00Z",
    "2026-07-28, 2025-11-25",
    "2026-07-28 ",
    "",
];
const ODD_TEXTS: [&str; 7] =
    ["", "Zürich", "a b", " padded ", "two\nlines", "=?base64?bGl0ZXJhbA==?=", "\"\\\0😀"];

/// The mutations that apply to each base request of a subject.
#[derive(Clone, Debug)]
pub struct Catalogue {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    base: Base,
    /// Those that are cheap to send, and so take part in combinations.
    light: Vec<Mutation>,
    heavy: Vec<Mutation>,
}

impl Catalogue {
    /// No case names a tool other than those that `bases` call.
    pub fn new(subject: &Subject, bases: Vec<Base>) -> Self {
        let mirrors = subject.policy.tools.iter().map(|tool| tool.mirrors.len()).max();
        let candidates = light_mutations(mirrors.unwrap_or(0));
        let entry = |base: Base| {
            let applies = |mutation: &&Mutation| {
                super::draft::build(subject, &base, std::slice::from_ref(mutation), 1).is_some()
            };
            let light = candidates.iter().filter(applies).cloned().collect();
            Entry { light, heavy: heavy_mutations(), base }
        };
        let mut entries: Vec<_> = bases.into_iter().map(entry).collect();
        // Size and depth do not depend on the request, so one base is enough for them.
        entries.iter_mut().skip(1).for_each(|entry| entry.heavy.clear());
        Self { entries }
    }

    /// Each base as it is, then each base with each mutation alone, then the very large requests.
    pub fn singles(&self) -> impl Iterator<Item = Case> {
        let with = |pick: fn(&Entry) -> &[Mutation]| {
            self.entries
                .iter()
                .flat_map(move |entry| pick(entry).iter().map(|one| entry.case(vec![one.clone()])))
        };
        let plain = self.entries.iter().map(|entry| entry.case(Vec::new()));
        plain.chain(with(|entry| &entry.light)).chain(with(|entry| &entry.heavy))
    }

    /// A combination of mutations, some with free text, of which the first is in `area` if the base
    /// has one there. Not every combination builds.
    pub fn combine(&self, source: &mut Unstructured<'_>, area: Option<Area>) -> Result<Case> {
        let entry = source.choose(&self.entries)?;
        let mut mutations = Vec::new();
        for place in 0..source.int_in_range(1..=MAX_COMBINED)? {
            let start = source.choose_index(entry.light.len())?;
            let fits = |one: &&Mutation| place > 0 || area.is_none_or(|area| one.area() == area);
            let (before, after) = entry.light.split_at(start);
            let mut mutation = after.iter().chain(before).find(fits).unwrap_or(&after[0]).clone();
            if let Some(text) = mutation.free_text()
                && source.ratio(1, 3)?
            {
                vary(text, source)?;
            }
            mutations.push(mutation);
        }
        Ok(entry.case(mutations))
    }
}

impl Entry {
    fn case(&self, mutations: Vec<Mutation>) -> Case {
        Case { base: self.base.clone(), mutations }
    }
}

/// Replaces a stretch of `text`, so that the result is often a near miss.
fn vary(text: &mut String, source: &mut Unstructured<'_>) -> Result<()> {
    let start = text.floor_char_boundary(source.int_in_range(0..=text.len())?);
    let end = text.floor_char_boundary(source.int_in_range(start..=text.len())?);
    let mut stretch = String::new();
    for _ in 0..source.int_in_range(0..=8)? {
        let is_ascii = source.ratio(7, 8)?;
        stretch.push(if is_ascii {
            source.int_in_range(b' '..=b'~')?.into()
        } else {
            source.arbitrary()?
        });
    }
    text.replace_range(start..end, &stretch);
    Ok(())
}

fn light_mutations(mirrors: usize) -> Vec<Mutation> {
    use Mutation as M;
    fn texts(list: &[&str]) -> impl Iterator<Item = String> {
        list.iter().map(|&text| text.to_owned())
    }
    fn each<T: Clone>(list: &[T]) -> impl Iterator<Item = T> {
        list.iter().cloned()
    }
    let dates = || texts(&ODD_DATES).chain(Revision::ALL.map(|revision| revision.to_string()));
    let mut all = Vec::new();

    all.extend(dates().map(M::Version));
    all.extend(dates().map(M::BodyVersion));
    all.extend(dates().map(|date| M::Header(Header::Version, Edit::Text(date))));
    for header in each(Header::ALL).chain((0..mirrors).map(Header::Param)) {
        let other = texts(&["mcpvolley/decoy", "tools/list"]).map(Edit::Text);
        all.extend(each(Edit::ALL).chain(other).map(|edit| M::Header(header.clone(), edit)));
    }
    for index in 0..mirrors {
        let arguments = each(Argument::ALL).chain(texts(&ODD_TEXTS).map(Argument::Text));
        all.extend(arguments.map(|argument| M::Argument(index, argument)));
    }
    let origins = [
        "http://evil.example",
        "http://localhost.evil.example",
        "https://127.0.0.1.example:443",
        "null",
    ];
    all.extend(texts(&origins).map(M::Origin));
    all.extend(texts(&["evil.example", "localhost.evil.example:80"]).map(M::Host));
    all.extend(
        each(Media::ALL).flat_map(|media| [M::ContentType(media.clone()), M::Accept(media)]),
    );
    all.extend(each(Session::ALL).map(M::Session));

    for field in Field::ALL {
        all.extend([M::Drop(field.clone()), M::Repeat(field.clone())]);
        all.extend(each(Junk::ALL).map(|junk| M::Retype(field.clone(), junk)));
    }
    let good_names = ["com.example/a", "a-1.B2/x_y-z.0", "com.example/"];
    let bad_names = ["1a/x", "a-/x", "a..b/x", "/x", "a/b/c", "a/_x", "a/x.", "a_b/x", "a/é"];
    for (names, valid) in [(&good_names[..], true), (&bad_names[..], false)] {
        all.extend(texts(names).map(|key| M::MetaKey { key, valid }));
        all.extend(texts(names).map(|id| M::Extension { id, valid }));
    }
    all.push(M::MetaKey { key: "plain".into(), valid: true });
    all.push(M::Extension { id: "plain".into(), valid: false });
    all.extend(each(Declared::ALL).map(M::Capabilities));
    all.extend(each(Extra::ALL).map(M::Extra));

    let published = METHODS.iter().map(|method| method.name.to_owned());
    all.extend(
        texts(&["mcpvolley/decoy", "Tools/List", "rpc.discover"]).chain(published).map(M::Method),
    );
    all.extend(texts(&["", " ü"]).map(M::Tool));
    all.extend(each(Id::ALL).chain(texts(&["id-", "é\"😀"]).map(Id::Text)).map(M::Id));
    all.extend(each(Retry::ALL).chain([Retry::State("garbage".into())]).map(M::Retry));
    let depths = [MAX_DEPTH, MAX_DEPTH + 1, 300].map(Payload::Depth);
    let payloads = each(Payload::ALL).chain(texts(&ODD_TEXTS).map(Payload::Text)).chain(depths);
    all.extend(payloads.map(M::Payload));
    all.extend(each(Style::ALL).map(M::Style));
    all.extend(each(Garble::ALL).map(M::Garble));
    all.extend(each(Form::ALL).chain([1, 2].map(Form::Batch)).map(M::Form));
    for (headers, meta) in [(false, false), (true, false), (true, true), (false, true)] {
        let asks = texts(&["2025-11-25", "2026-07-28", "1900-01-01"]);
        all.extend(asks.map(|asks| M::Form(Form::Handshake { asks, headers, meta })));
    }
    all
}

fn heavy_mutations() -> Vec<Mutation> {
    let payloads =
        [Payload::Depth(100_000), Payload::Size(1 << 20), Payload::Size(MAX_BODY + (1 << 20))];
    let batch = Mutation::Form(Form::Batch(MAX_BATCH + 1));
    payloads.into_iter().map(Mutation::Payload).chain([batch]).collect()
}
