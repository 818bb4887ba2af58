//! The secrets that placeholders stand for.

use std::sync::Arc;

use serde_json::Value;

use super::{Node, Scope, Slot};
use crate::input::secrets::{each_secret_in, is_secret_field};

impl Scope {
    /// What a placeholder puts under a secret key is secret, whatever its own name is.
    pub(super) fn note_member(&mut self, key: &str, written: &Value, node: &Node) {
        if !is_secret_field(key) {
            return;
        }
        match (written, node) {
            (Value::String(written), Node::Fixed(Value::String(value))) if written != value => {
                self.secrets.add_credential(key, value);
            }
            _ => self.note_slots(key, node),
        }
    }

    fn note_slots(&mut self, key: &str, node: &Node) {
        match node {
            Node::Slot(Slot::Cell(column, _)) => {
                self.secret_columns.push((Arc::clone(column), key.to_owned()));
            }
            Node::Slot(Slot::Captured(place)) => {
                self.secret_captures.entry(*place).or_insert_with(|| key.to_owned());
            }
            Node::Text(parts) | Node::Array(parts) => {
                parts.iter().for_each(|part| self.note_slots(key, part));
            }
            Node::Cast(_, inner) => self.note_slots(key, inner),
            _ => {}
        }
    }

    /// Registers the secrets in every column that a template uses, once all are parsed.
    pub fn register_columns(&mut self) {
        // The files' own text is freed first, so that the hashes add nothing to the peak of memory.
        let files = std::mem::take(&mut self.data);
        let columns: Vec<_> = files.values().flat_map(|file| file.columns()).cloned().collect();
        drop(files);
        for column in &columns {
            let sent_as = self.secret_columns.iter().find(|(other, _)| Arc::ptr_eq(other, column));
            let name = column.secret_name().or(sent_as.map(|(_, key)| key.as_str()));
            if name.is_none() && !column.may_hold_pairs() {
                continue;
            }
            for row in 0..column.rows() {
                each_secret_in(name, &column.plain(row), |name, value| {
                    self.secrets.add_row(name, value);
                });
            }
        }
    }
}
