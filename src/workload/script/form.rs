//! The fields of an elicitation form, each with a valid value.

use std::{cell::RefCell, rc::Rc};

use fastrand::Rng;
use serde_json::Value;

use crate::{json_schema::Draft, protocol::Failure};

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_FIELDS: usize = 1000;
const MAX_CACHED: usize = 32;

pub struct Form {
    /// The `requestedSchema`, as the server wrote it.
    schema: String,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    /// `"name":`
    pub key: String,
    /// The JSON to send when none is scripted.
    pub value: String,
}

impl Form {
    /// A server asks the same few forms again and again, so each thread keeps the latest.
    pub fn cached(schema: &str) -> Result<Rc<Self>, Failure> {
        thread_local!(static FORMS: RefCell<Vec<Rc<Form>>> = const { RefCell::new(Vec::new()) });
        FORMS.with_borrow_mut(|forms| {
            if let Some(form) = forms.iter().find(|form| form.schema == schema) {
                return Ok(form.clone());
            }
            let form = Rc::new(Self::read(schema)?);
            forms.truncate(MAX_CACHED - 1);
            forms.insert(0, form.clone());
            Ok(form)
        })
    }

    fn read(text: &str) -> Result<Self, Failure> {
        let too_large = || Failure::protocol("a form is past the limit of 256 KiB or 1,000 fields");
        if text.len() > MAX_SCHEMA_BYTES {
            return Err(too_large());
        }
        let schema = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
        let schema = schema.ok_or_else(|| Failure::protocol("requestedSchema is not an object"))?;
        let properties = || schema["properties"].as_object().into_iter().flatten();
        if properties().count() > MAX_FIELDS {
            return Err(too_large());
        }
        let mut draft = Draft::new(&schema, Rng::with_seed(0), 0);
        let fields = properties().map(|(name, property)| Field {
            name: name.clone(),
            key: format!("{}:", Value::from(name.as_str())),
            value: draft.value(property, 0).to_string(),
        });
        let fields = fields.collect();
        if draft.is_spent() {
            return Err(Failure::protocol("a form asks for values that are too large or endless"));
        }
        Ok(Self { schema: text.into(), fields })
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name)
    }
}
