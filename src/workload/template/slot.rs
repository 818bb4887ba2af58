//! The values that placeholders stand for.

use std::sync::Arc;

use super::{
    Form, Salt, Vars,
    form::{write_json, write_text},
};
use crate::workload::data::Column;

#[derive(Clone, Debug)]
pub enum Slot {
    Sequence {
        start: u64,
    },
    Integer {
        salt: Salt,
        min: i64,
        max: i64,
    },
    Float {
        salt: Salt,
        min: f64,
        max: f64,
    },
    Uuid(Salt),
    Letters {
        salt: Salt,
        min: usize,
        max: usize,
    },
    /// The flow's own row of a column, or with a salt a random one.
    Cell(Arc<Column>, Option<Salt>),
    Captured(usize),
}

impl Slot {
    pub fn write(&self, vars: &Vars, form: Form, out: &mut Vec<u8>) {
        let quote = |out: &mut Vec<u8>| out.extend((form == Form::Json).then_some(b'"'));
        match *self {
            Self::Sequence { start } => write_integer(start.wrapping_add(vars.index()), out),
            Self::Integer { salt, min, max } => write_integer(vars.rng(salt).i64(min..=max), out),
            Self::Float { salt, min, max } => {
                let value = min + vars.rng(salt).f64() * (max - min);
                serde_json::to_writer(out, &value).expect("a Vec takes any number");
            }
            Self::Uuid(salt) => {
                let bytes = vars.rng(salt).u128(..).to_le_bytes();
                let uuid = uuid::Builder::from_random_bytes(bytes).into_uuid().hyphenated();
                quote(out);
                out.extend_from_slice(uuid.encode_lower(&mut [0; 36]).as_bytes());
                quote(out);
            }
            Self::Letters { salt, min, max } => {
                let mut rng = vars.rng(salt);
                quote(out);
                let start = out.len();
                out.resize(start + rng.usize(min..=max), 0);
                rng.fill(&mut out[start..]);
                out[start..].iter_mut().for_each(|byte| *byte = base32_digit(*byte));
                quote(out);
            }
            Self::Cell(ref column, salt) => {
                let rows = column.rows() as u64;
                let row = salt.map_or(vars.index() % rows, |salt| vars.rng(salt).u64(..rows));
                let write = if column.is_json() { write_json } else { write_text };
                write(column.cell(row as usize), form, out);
            }
            Self::Captured(place) => write_json(vars.captured(place), form, out),
        }
    }
}

/// By arithmetic, which the compiler turns into vector code, as it cannot a table.
fn base32_digit(random: u8) -> u8 {
    let digit = random % 32;
    digit + if digit < 26 { b'a' } else { b'2' - 26 }
}

fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}
