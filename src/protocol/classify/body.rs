//! One pass over a body, keeping the members that the rules read.

use super::json::{Raw, Scan, Scanner};
use crate::protocol::{meta, rules::Rule};

/// The largest message, in bytes.
pub const MAX_BODY: usize = 4 << 20;
/// The most messages in a 2025-03-26 batch.
pub const MAX_BATCH: usize = 100;

type Slot<'a> = Option<Raw<'a>>;

/// The members of one message, of its `params` and of their `_meta`.
#[derive(Default)]
pub(super) struct Fields<'a> {
    pub jsonrpc: Slot<'a>,
    pub id: Slot<'a>,
    pub method: Slot<'a>,
    pub params: Slot<'a>,
    pub result: Slot<'a>,
    pub error: Slot<'a>,

    pub meta: Slot<'a>,
    pub name: Slot<'a>,
    pub uri: Slot<'a>,
    pub task_id: Slot<'a>,
    pub arguments: Slot<'a>,
    pub request_state: Slot<'a>,
    pub input_responses: Slot<'a>,

    pub version: Slot<'a>,
    pub capabilities: Slot<'a>,
    pub client_info: Slot<'a>,
    pub log_level: Slot<'a>,
    pub progress_token: Slot<'a>,

    /// One of the members above occurs twice.
    pub repeated: bool,
    pub misnamed_meta_key: bool,
}

/// Reads a single message into `fields`, or returns the messages of a batch. Past the limit, one
/// more than `MAX_BATCH` are kept.
pub(super) fn read<'a>(
    body: &'a [u8],
    fields: &mut Fields<'a>,
) -> Result<Option<Vec<Fields<'a>>>, Rule> {
    if body.len() > MAX_BODY {
        return Err(Rule::BodySize);
    }
    let text = simdutf8::basic::from_utf8(body).ok().filter(|text| !text.starts_with('\u{feff}'));
    Scanner::whole(text.ok_or(Rule::JsonEncoding)?, |scanner| {
        if scanner.peek() != Some(b'[') {
            return fields.read_message(scanner).map(|_| None);
        }
        let mut messages = Vec::new();
        scanner.array(|scanner| {
            let mut fields = Fields::default();
            fields.read_message(scanner)?;
            if messages.len() <= MAX_BATCH {
                messages.push(fields);
            }
            Ok(())
        })?;
        Ok(Some(messages))
    })
}

impl<'a> Fields<'a> {
    /// Whether the message carries the per-request metadata of the modern era.
    pub fn has_modern_meta(&self) -> bool {
        self.version.is_some() || self.capabilities.is_some()
    }

    fn read_message(&mut self, scanner: &mut Scanner<'a>) -> Scan<Raw<'a>> {
        scanner.object(|scanner, key| {
            let value = if key == "params" { self.read_params(scanner) } else { scanner.value() }?;
            let slot = match key {
                "jsonrpc" => &mut self.jsonrpc,
                "id" => &mut self.id,
                "method" => &mut self.method,
                "params" => &mut self.params,
                "result" => &mut self.result,
                "error" => &mut self.error,
                _ => return Ok(()),
            };
            self.repeated |= slot.replace(value).is_some();
            Ok(())
        })
    }

    fn read_params(&mut self, scanner: &mut Scanner<'a>) -> Scan<Raw<'a>> {
        scanner.object(|scanner, key| {
            let value = if key == "_meta" { self.read_meta(scanner) } else { scanner.value() }?;
            let slot = match key {
                "_meta" => &mut self.meta,
                "name" => &mut self.name,
                "uri" => &mut self.uri,
                "taskId" => &mut self.task_id,
                "arguments" => &mut self.arguments,
                "requestState" => &mut self.request_state,
                "inputResponses" => &mut self.input_responses,
                _ => return Ok(()),
            };
            self.repeated |= slot.replace(value).is_some();
            Ok(())
        })
    }

    fn read_meta(&mut self, scanner: &mut Scanner<'a>) -> Scan<Raw<'a>> {
        scanner.object(|scanner, key| {
            let value = scanner.value()?;
            let slot = match key {
                meta::PROTOCOL_VERSION => &mut self.version,
                meta::CLIENT_CAPABILITIES => &mut self.capabilities,
                meta::CLIENT_INFO => &mut self.client_info,
                meta::LOG_LEVEL => &mut self.log_level,
                "progressToken" => &mut self.progress_token,
                _ => {
                    self.misnamed_meta_key |= !meta::is_valid_key(key);
                    return Ok(());
                }
            };
            self.repeated |= slot.replace(value).is_some();
            Ok(())
        })
    }
}
