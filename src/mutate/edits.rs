//! The ways in which a header that mirrors the body can go wrong, each applied to any of them.

use super::{
    DECOY, Edit, Header,
    draft::{Draft, VALID},
    headers::is_plain_header,
    tree::Node,
    version_header::VersionHeader,
};
use crate::protocol::{
    mirror,
    rules::{Level, Rule},
};

/// What an edit does to the meaning of a header.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Same,
    Missing,
    Differs,
    InvalidByte,
    InvalidBase64,
    Unpadded,
    Repeated,
}

impl Draft<'_> {
    /// Returns the name of the header.
    pub(super) fn edit(&mut self, header: &Header, edit: &Edit) -> Option<String> {
        let name = self.header_name(header)?;
        let good = String::from_utf8(self.take(&name)?).ok()?;
        let meaning = mirror::decode(good.as_bytes()).ok()?;
        let wrapped = mirror::sentinel(&meaning);
        let bad = if *header == Header::Version { "1900-01-01" } else { DECOY };
        let one = |value: &str, effect| (vec![value.as_bytes().to_vec()], effect);
        let two = |first: &str, second: &str| (vec![first.into(), second.into()], Effect::Repeated);
        let (values, effect) = match edit {
            Edit::Missing => (Vec::new(), Effect::Missing),
            Edit::Empty => one("", Effect::Differs),
            Edit::UpperCase if good == meaning => one(&good.to_ascii_uppercase(), Effect::Differs),
            Edit::Text(text) if is_plain_header(text) => one(text, Effect::Differs),
            Edit::UpperCase | Edit::Text(_) => return None,
            Edit::Sentinel => one(&wrapped, Effect::Same),
            Edit::UpperSentinel => one(&wrapped.replacen("base", "BASE", 1), Effect::Differs),
            Edit::BadBase64 => one("=?base64?!!!!?=", Effect::InvalidBase64),
            Edit::BinarySentinel => one("=?base64?/w==?=", Effect::InvalidBase64),
            Edit::Unpadded => {
                let unpadded = wrapped.strip_suffix("=?=")?.trim_end_matches('=');
                one(&format!("{unpadded}?="), Effect::Unpadded)
            }
            Edit::Utf8 | Edit::Latin1 => {
                let text = self.accented(header, &meaning)?;
                let latin1 = text.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>();
                (vec![if *edit == Edit::Utf8 { text.into() } else { latin1? }], Effect::InvalidByte)
            }
            Edit::Control => {
                self.out.breaks_http = true;
                one(&format!("{good}\x01"), Effect::InvalidByte)
            }
            Edit::Twice => two(&good, &good),
            Edit::GoodThenBad => two(&good, bad),
            Edit::BadThenGood => two(bad, &good),
            Edit::Padded => one(&format!(" \t{good}\t "), Effect::Same),
            Edit::OddCase => one(&good, Effect::Same),
        };
        if effect == Effect::Differs && !self.is_safe_change(header, &meaning, &values[0]) {
            return None;
        }
        // Only names and arguments may use the sentinel; elsewhere it is just other text.
        let effect = match (header, edit, effect) {
            (Header::Version | Header::Method, Edit::Sentinel, _)
            | (Header::Version | Header::Method, _, Effect::InvalidBase64 | Effect::Unpadded) => {
                Effect::Differs
            }
            _ => effect,
        };
        self.record(header, effect, values.first());
        let sent_name = if *edit == Edit::OddCase { alternate_case(&name) } else { name.clone() };
        self.out.headers.extend(values.into_iter().map(|value| (sent_name.clone(), value)));
        Some(name)
    }

    /// The value with a non-ASCII letter, which a mirrored argument takes on too: a server that
    /// reads the header leniently then finds a match.
    fn accented(&mut self, header: &Header, meaning: &str) -> Option<String> {
        let text = format!("{}ü", Some(meaning).filter(|text| is_plain_header(text))?);
        if let Header::Param(index) = header {
            let path = self.mirrored(*index)?;
            if self.root.text_at(&path).is_some() {
                self.root.put(&path, Node::text(text.clone()), VALID)?;
            }
        }
        Some(text)
    }

    /// Whether `value` means something else than before, and names no other tool or method.
    fn is_safe_change(&self, header: &Header, meaning: &str, value: &[u8]) -> bool {
        let text = String::from_utf8_lossy(value);
        let is_other = |name: &String| name != meaning && name.eq_ignore_ascii_case(&text);
        let policy = &self.subject.policy;
        text != meaning
            && match header {
                Header::Version => true,
                Header::Method => meaning != "tools/list" || text != "tools/call",
                Header::Name => !policy.tools.iter().map(|tool| &tool.name).any(is_other),
                Header::Param(_) => {
                    text.parse::<f64>().ok().is_none_or(|n| meaning.parse() != Ok(n))
                }
            }
    }

    fn record(&mut self, header: &Header, effect: Effect, value: Option<&Vec<u8>>) {
        use Effect::{Differs, InvalidBase64, InvalidByte, Missing, Repeated, Same, Unpadded};
        let rule = match (header, effect) {
            (_, Same) => return,
            (Header::Version, _) => return self.record_version(effect, value),
            (_, Repeated) => Rule::HeaderRepeated,
            (_, Unpadded) => Rule::Base64Padding,
            (Header::Method, Missing) => Rule::MethodHeaderMissing,
            (Header::Method, _) => Rule::MethodHeaderMismatch,
            (Header::Name, Missing) => Rule::NameHeaderMissing,
            (Header::Name, Differs) => Rule::NameHeaderMismatch,
            (Header::Name, InvalidByte | InvalidBase64) => Rule::NameHeaderMalformed,
            (Header::Param(_), Missing) => Rule::ParamHeaderMissing,
            (Header::Param(_), Differs) => Rule::ParamHeaderMismatch,
            (Header::Param(_), InvalidByte | InvalidBase64) => Rule::ParamHeaderMalformed,
        };
        self.header_faults.insert(rule);
    }

    fn record_version(&mut self, effect: Effect, value: Option<&Vec<u8>>) {
        self.version_header = match (effect, value) {
            (_, None) => VersionHeader::Absent,
            (Effect::Repeated, _) => VersionHeader::Repeated,
            (Effect::Differs, Some(date)) if !date.is_empty() => VersionHeader::One(date.clone()),
            (_, Some(date)) => VersionHeader::Malformed(date.clone()),
        };
        // A legacy client must send the negotiated version, and a server may hold it to that. It
        // may also take an empty header for none.
        let is_supported = |date: &Vec<u8>| self.subject.policy.find(date).is_some();
        if !self.is_modern() && value.is_none_or(|date| date.is_empty() || is_supported(date)) {
            self.cap(Level::Note);
        }
        // So may a dual-era server, for which a request without the header is one of 2025-03-26.
        if value.is_some_and(Vec::is_empty) && self.subject.policy.headerless().is_some() {
            self.cap(Level::Should);
        }
    }
}

fn alternate_case(name: &str) -> String {
    let flip = |(index, c): (usize, char)| match index % 2 {
        0 => c.to_ascii_lowercase(),
        _ => c.to_ascii_uppercase(),
    };
    name.chars().enumerate().map(flip).collect()
}
