//! The headers that repeat parts of a request's body.

use std::borrow::Cow;

use crate::{
    protocol::mirror::{self, Mirror, PARAM_PREFIX},
    workload::{
        Vars, pointer,
        template::{Form, Node, Template},
    },
};

#[derive(Clone, Debug, Default)]
pub struct MirroredHeaders {
    /// The lines that are the same for every call.
    fixed: Vec<u8>,
    varying: Vec<Header>,
}

#[derive(Clone, Debug)]
struct Header {
    name: String,
    json: Template,
    /// Where the value is within `json`.
    path: Vec<String>,
}

impl MirroredHeaders {
    pub fn new(method: &str, params: &Node, mirrors: &[Mirror]) -> Self {
        let fixed = format!("Mcp-Method: {method}\r\n").into_bytes();
        let mut headers = Self { fixed, varying: Vec::new() };
        if let Some(member) = mirror::name_source(method) {
            headers.add("Mcp-Name".into(), params, &[member.into()]);
        }
        for Mirror { name, path } in mirrors {
            let path = [&["arguments".into()], &path[..]].concat();
            headers.add(format!("{PARAM_PREFIX}{name}"), params, &path);
        }
        headers
    }

    fn add(&mut self, name: String, params: &Node, path: &[String]) {
        let (node, rest) = params.descend(path);
        let header = Header { name, json: Template::new(&node, Form::Json), path: rest.into() };
        match header.json.constant() {
            Some(_) => header.render(&Vars::default(), &mut self.fixed),
            None => self.varying.push(header),
        }
    }

    pub fn render(&self, vars: &Vars, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.fixed);
        self.varying.iter().for_each(|header| header.render(vars, out));
    }
}

impl Header {
    /// The value is read back from the same JSON that the body holds, so the two cannot differ.
    fn render(&self, vars: &Vars, out: &mut Vec<u8>) {
        super::reading::with_rendered(&self.json, vars, |json| {
            let value = pointer::find(json.trim(), &self.path).unwrap_or(Cow::Borrowed("null"));
            if !value.starts_with(['n', '{', '[']) {
                let text = crate::protocol::unquote(&value);
                for part in [&self.name, ": ", &mirror::encode(&text), "\r\n"] {
                    out.extend_from_slice(part.as_bytes());
                }
            }
        });
    }
}
