//! JSON that can be wrong. Each member carries the faults planted in it, so that replacing or
//! removing a member takes its faults, and those inside it, away too.

use std::borrow::Cow;

use serde_json::Value;

use super::Style;
use crate::protocol::rules::Faults;

#[derive(Clone, Debug)]
pub(super) enum Node<'a> {
    Absent,
    Text(Cow<'a, str>),
    /// Written as it is, whether or not it is JSON.
    Raw(Cow<'a, [u8]>),
    Object(Vec<Entry<'a>>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    pub node: Node<'a>,
    pub faults: Faults,
}

impl<'a> From<&'a Value> for Node<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::String(text) => Self::text(text.as_str()),
            Value::Object(members) => {
                Self::object(members.iter().map(|(key, value)| (key.as_str(), value.into())))
            }
            other => Self::json(other),
        }
    }
}

impl<'a> Node<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn raw(json: &'a str) -> Self {
        Self::Raw(json.as_bytes().into())
    }

    pub fn json(json: impl ToString) -> Self {
        Self::Raw(json.to_string().into_bytes().into())
    }

    pub fn object(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let entry = |(key, node)| Entry { key, node, faults: Faults::default() };
        Self::Object(members.into_iter().map(entry).collect())
    }

    /// The node at `path`, unless it is absent.
    pub fn get(&self, path: &[&str]) -> Option<&Self> {
        let node = path.iter().try_fold(self, |node, key| match node {
            Self::Object(entries) => Some(&entries.iter().find(|entry| entry.key == *key)?.node),
            _ => None,
        });
        node.filter(|node| !matches!(node, Self::Absent))
    }

    pub fn text_at(&self, path: &[&str]) -> Option<&str> {
        match self.get(path)? {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The members of the object at `path`.
    pub fn entries(&mut self, path: &[&str]) -> Option<&mut Vec<Entry<'a>>> {
        let Self::Object(entries) = self else { return None };
        let [key, rest @ ..] = path else { return Some(entries) };
        entries.iter_mut().find(|entry| entry.key == *key)?.node.entries(rest)
    }

    /// Sets a member, provided that its parent is an object.
    pub fn put(&mut self, path: &[&'a str], node: Self, faults: impl Into<Faults>) -> Option<()> {
        let (&key, parent) = path.split_last()?;
        let entries = self.entries(parent)?;
        let entry = Entry { key, node, faults: faults.into() };
        match entries.iter_mut().find(|entry| entry.key == key) {
            Some(old) => *old = entry,
            None => entries.push(entry),
        }
        Some(())
    }

    pub fn faults(&self) -> Faults {
        let Self::Object(entries) = self else { return Faults::default() };
        entries
            .iter()
            .fold(Faults::default(), |all, entry| all | entry.faults | entry.node.faults())
    }

    pub fn write(&self, styles: &[&Style], out: &mut Vec<u8>) {
        let gap: &[u8] = if styles.contains(&&Style::Spaced) { b" \t" } else { b"" };
        out.extend_from_slice(gap);
        match self {
            Self::Absent => {}
            Self::Text(text) => write_text(text, styles, out),
            Self::Raw(bytes) => out.extend_from_slice(bytes),
            Self::Object(entries) => {
                let mut present = entries.iter().filter(|entry| entry.node.get(&[]).is_some());
                let reversed = styles.contains(&&Style::Reversed);
                let mut separator: &[u8] = b"";
                out.push(b'{');
                while let Some(entry) = if reversed { present.next_back() } else { present.next() }
                {
                    out.extend_from_slice(std::mem::replace(&mut separator, b","));
                    out.extend_from_slice(gap);
                    write_text(entry.key, styles, out);
                    out.extend_from_slice(gap);
                    out.push(b':');
                    entry.node.write(styles, out);
                }
                out.push(b'}');
            }
        }
        out.extend_from_slice(gap);
    }
}

fn write_text(text: &str, styles: &[&Style], out: &mut Vec<u8>) {
    if !styles.contains(&&Style::Escaped) {
        return serde_json::to_writer(out, text).expect("a Vec takes any string");
    }
    out.push(b'"');
    for unit in text.encode_utf16() {
        let digit = |shift: u16| b"0123456789abcDEF"[usize::from(unit >> shift & 0xf)];
        out.extend_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
    }
    out.push(b'"');
}
