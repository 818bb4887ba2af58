//! A column of a JSON Lines file: one member of each line's object, or the whole line.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::Column;
use crate::{
    input::error::{Result, refuse, suggest},
    workload::pointer,
};

pub fn read(text: &str, column: &mut Column) -> Result<()> {
    let (file, name) = (column.file.clone(), column.name.clone());
    let path: Vec<&str> = name.split_terminator('.').collect();
    let mut rows = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut line, mut counted, mut end) = (1, 0, 0);
    while let Some(row) = rows.next() {
        if let Err(error) = row {
            refuse!("{file}:{}: each line must be JSON: {error}", error.line());
        }
        let row = text[end..rows.byte_offset()].trim_ascii_start();
        end = rows.byte_offset();
        let start = end - row.len();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
        counted = start;

        // A member's own name may hold a dot.
        let Some(cell) = pointer::find(row, &path).or_else(|| pointer::find(row, &[&name])) else {
            let Ok(members) = serde_json::from_str::<Map<String, Value>>(row) else {
                refuse!(
                    "{file}:{line}: expected one object on each line, with no list around them"
                );
            };
            refuse!("{file}:{line}: this row has no {name:?}; {}", suggest(&name, members.keys()));
        };
        column.push(&cell, line);
    }
    Ok(())
}
