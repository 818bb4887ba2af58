//! Pagination. A cursor names a list and an offset, so every replica honours it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::message::RpcError;

const PAGE_SIZE: usize = 5;

#[derive(Deserialize)]
pub struct Params {
    cursor: Option<String>,
}

impl Params {
    /// The page of `items` that the cursor asks for, under the member `list`.
    pub fn page<T>(
        &self,
        list: &str,
        items: &[T],
        describe: impl Fn(&T) -> Value,
    ) -> Result<Value, RpcError> {
        let cursor_to = |offset| format!("{list}-{offset}");
        let start = match &self.cursor {
            None => 0,
            Some(cursor) => (PAGE_SIZE..items.len())
                .step_by(PAGE_SIZE)
                .find(|offset| cursor_to(*offset) == *cursor)
                .ok_or_else(|| RpcError::invalid_params("invalid cursor"))?,
        };
        let mut page = json!({});
        page[list] = items.iter().skip(start).take(PAGE_SIZE).map(describe).collect();
        if start + PAGE_SIZE < items.len() {
            page["nextCursor"] = cursor_to(start + PAGE_SIZE).into();
        }
        Ok(page)
    }
}
