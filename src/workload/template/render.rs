//! A template as literal bytes and slots, which renders without allocating.

use serde_json::Value;

use super::{
    Kind, Node, Salt, Slot, Vars,
    form::{Form, write_json, write_text},
};

#[derive(Clone, Debug, Default)]
pub struct Template(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Bytes(Vec<u8>),
    Slot(Slot, Form),
    OneOf(Salt, Vec<Template>),
    /// Plain text that stands as JSON if it is of this kind, and else becomes a string.
    Cast(Kind, Template),
    /// JSON inside a string.
    Escape(Template),
}

impl Template {
    pub fn new(node: &Node, form: Form) -> Self {
        let mut template = Self::default();
        template.push(node, form);
        template
    }

    pub fn render(&self, vars: &Vars, out: &mut Vec<u8>) {
        for piece in &self.0 {
            let start = out.len();
            match piece {
                Piece::Bytes(bytes) => out.extend_from_slice(bytes),
                Piece::Slot(slot, form) => slot.write(vars, *form, out),
                Piece::OneOf(salt, options) => {
                    options[vars.rng(*salt).usize(..options.len())].render(vars, out);
                }
                Piece::Cast(kind, text) => {
                    text.render(vars, out);
                    if !kind.adopt(&mut out[start..]) {
                        rewrite(start, Form::Json, out);
                    }
                }
                Piece::Escape(json) => {
                    json.render(vars, out);
                    rewrite(start, Form::Escaped, out);
                }
            }
        }
    }

    /// The bytes, if they are the same every time.
    pub fn constant(&self) -> Option<&[u8]> {
        match &self.0[..] {
            [] => Some(&[]),
            [Piece::Bytes(bytes)] => Some(bytes),
            _ => None,
        }
    }

    /// Appends an object's members, without its braces.
    pub fn push_members(&mut self, members: &[(String, Node)]) {
        for (i, (key, node)) in members.iter().enumerate() {
            self.bytes().extend((i > 0).then_some(b','));
            write_text(key, Form::Json, self.bytes());
            self.bytes().push(b':');
            self.push(node, Form::Json);
        }
    }

    fn push(&mut self, node: &Node, form: Form) {
        match (node, form) {
            (Node::Fixed(Value::String(text)), _) => write_text(text, form, self.bytes()),
            (Node::Fixed(value), _) => write_json(&value.to_string(), form, self.bytes()),
            (Node::Number(number), _) => self.bytes().extend_from_slice(number.as_bytes()),
            (Node::Slot(slot), _) => self.0.push(Piece::Slot(slot.clone(), form)),
            (Node::OneOf(salt, options), _) => {
                let options = options.iter().map(|option| Self::new(option, form));
                self.0.push(Piece::OneOf(*salt, options.collect()));
            }
            (Node::Text(_), Form::Json) => {
                self.bytes().push(b'"');
                self.push(node, Form::Escaped);
                self.bytes().push(b'"');
            }
            (Node::Text(parts), _) => parts.iter().for_each(|part| self.push(part, form)),
            (Node::Cast(kind, node), Form::Json) => {
                self.0.push(Piece::Cast(*kind, Self::new(node, Form::Plain)));
            }
            (Node::Cast(_, node), _) => self.push(node, form),
            (Node::Array(_) | Node::Object(_), Form::Escaped) => {
                self.0.push(Piece::Escape(Self::new(node, Form::Json)));
            }
            (Node::Array(items), _) => {
                self.bytes().push(b'[');
                for (i, item) in items.iter().enumerate() {
                    self.bytes().extend((i > 0).then_some(b','));
                    self.push(item, Form::Json);
                }
                self.bytes().push(b']');
            }
            (Node::Object(members), _) => {
                self.bytes().push(b'{');
                self.push_members(members);
                self.bytes().push(b'}');
            }
            (Node::Argument(_), _) => unreachable!("arguments are put in place before compiling"),
        }
    }

    /// The literal bytes at the end.
    fn bytes(&mut self) -> &mut Vec<u8> {
        if !matches!(self.0.last(), Some(Piece::Bytes(_))) {
            self.0.push(Piece::Bytes(Vec::new()));
        }
        let Some(Piece::Bytes(bytes)) = self.0.last_mut() else { unreachable!("just pushed") };
        bytes
    }
}

/// Writes the text from `start` on again, in another form.
fn rewrite(start: usize, form: Form, out: &mut Vec<u8>) {
    let text = out.split_off(start);
    write_text(&String::from_utf8_lossy(&text), form, out);
}
