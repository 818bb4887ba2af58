//! Reading what a server sends, in one pass and without building a `Value`.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

use super::{
    ErrorClass, Failure,
    json::{MAX_DEPTH, Raw, Scan, Scanner},
    rules::Rule,
};

/// One JSON-RPC message from a server.
#[derive(Debug)]
pub enum Message<'a> {
    Result { id: Raw<'a>, result: Outcome<'a> },
    Error { id: Option<Raw<'a>>, error: RpcError<'a> },
    Request { id: Raw<'a>, method: Cow<'a, str>, params: Option<&'a RawValue> },
    Notification { method: Cow<'a, str>, params: Option<&'a RawValue> },
}

/// The members of a result that decide what happens next.
#[derive(Debug, Default)]
pub struct Outcome<'a> {
    pub result_type: Option<ResultType>,
    pub is_error: Option<bool>,
    pub content: Option<Raw<'a>>,
    pub input_requests: Option<Raw<'a>>,
    pub request_state: Option<Raw<'a>>,
    json: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    Complete,
    InputRequired,
    Task,
}

#[derive(Debug, Deserialize)]
pub struct RpcError<'a> {
    pub code: i64,
    #[serde(borrow)]
    pub message: Cow<'a, str>,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
}

/// How a call ended, before a scenario's expectations judge it.
#[derive(Debug)]
pub enum Ending<'a> {
    /// A complete result, which may have `isError`.
    Result(Outcome<'a>),
    Error(RpcError<'a>),
    /// An HTTP status outside 2xx with no JSON-RPC error, and what came with it.
    Status(u16, Cow<'a, str>),
}

impl<'a> Message<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let text = str::from_utf8(bytes)
            .map_err(|error| invalid(error, &String::from_utf8_lossy(bytes)))?;
        let (mut reader, mut outcome) = (Reader::default(), Outcome::default());
        let [mut version, mut id, mut method, mut params, mut result, mut error] = [None; 6];
        scan(text, |scanner| {
            scanner.object(|scanner, key| {
                let (slot, value) = match key {
                    "jsonrpc" => (&mut version, scanner.value()?),
                    "id" => (&mut id, scanner.value()?),
                    "result" => (&mut result, reader.result(scanner, &mut outcome)?),
                    "error" => (&mut error, scanner.value()?),
                    "method" => (&mut method, scanner.value()?),
                    "params" => (&mut params, scanner.value()?),
                    _ => return scanner.value().map(drop),
                };
                reader.keep(slot, value);
                Ok(())
            })
        })?;
        if !version.is_some_and(|version| is_text(version, "2.0")) {
            return Err(invalid("it is not JSON-RPC 2.0", text));
        }
        reader.finish(text)?;
        match (id, method.map(Raw::as_str), result, error) {
            (Some(id), None, Some(_), None) => Ok(Self::Result { id, result: outcome }),
            (id, None, None, Some(error)) => {
                Ok(Self::Error { id, error: read_object(error.text())? })
            }
            (id, Some(Some(method)), None, None) => {
                let params = params.and_then(|params| serde_json::from_str(params.text()).ok());
                Ok(match id {
                    Some(id) => Self::Request { id, method, params },
                    None => Self::Notification { method, params },
                })
            }
            _ => Err(invalid(
                "it needs a method, an error, or a result with an id, and only one of them",
                text,
            )),
        }
    }
}

impl<'a> Outcome<'a> {
    /// Reads a result that stands alone, such as that of a finished task.
    pub fn parse(result: &'a str) -> Result<Self, Failure> {
        let (mut reader, mut outcome) = (Reader::default(), Self::default());
        scan(result, |scanner| reader.result(scanner, &mut outcome))?;
        reader.finish(result).map(|()| outcome)
    }

    /// The whole result object.
    pub fn json(&self) -> &'a str {
        self.json
    }

    /// Further members of the result, as `T` describes them.
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        read_object(self.json)
    }

    /// The text blocks of `content`, joined by newlines.
    pub fn text(&self) -> Cow<'a, str> {
        #[derive(Deserialize)]
        struct Block<'a> {
            #[serde(borrow)]
            text: Option<Text<'a>>,
        }
        let blocks = self
            .content
            .and_then(|content| serde_json::from_str::<Vec<Block>>(content.text()).ok());
        let texts =
            blocks.into_iter().flatten().filter_map(|block| block.text).map(|Text(text)| text);
        texts
            .reduce(|joined, text| Cow::Owned(joined.into_owned() + "\n" + &text))
            .unwrap_or_default()
    }
}

impl Ending<'_> {
    /// The failure that this is to a caller who expects success.
    pub fn failure(&self) -> Option<Failure> {
        match self {
            Self::Result(result) if result.is_error == Some(true) => {
                Some(Failure::new(ErrorClass::ToolError, result.text()))
            }
            Self::Result(_) => None,
            Self::Error(error) => Some(Failure::new(ErrorClass::RpcError, error.to_string())),
            Self::Status(status, detail) => Some(Failure::new(
                ErrorClass::HttpStatus,
                format!("HTTP {status} {detail}").trim_end(),
            )),
        }
    }
}

impl fmt::Display for RpcError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.code, self.message)
    }
}

/// The number that an id holds. Every id that we send is a small integer, which JSON may also spell `7.0`.
#[inline]
pub fn numeric_id(id: &str) -> Option<u64> {
    id.parse().ok().or_else(|| {
        id.parse::<f64>().ok().filter(|n| n.fract() == 0.0 && *n > 0.0).map(|n| n as u64)
    })
}

/// The first flaw in a message that is valid JSON.
#[derive(Default)]
struct Reader(Option<&'static str>);

impl Reader {
    #[inline]
    fn result<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        outcome: &mut Outcome<'a>,
    ) -> Scan<Raw<'a>> {
        let (mut result_type, mut is_error) = (None, None);
        let whole = scanner.object(|scanner, key| {
            let value = scanner.value()?;
            match key {
                "resultType" => self.keep(&mut result_type, value),
                "isError" => self.keep(&mut is_error, value),
                "content" => self.keep(&mut outcome.content, value),
                "inputRequests" => self.keep(&mut outcome.input_requests, value),
                "requestState" => self.keep(&mut outcome.request_state, value),
                _ => {}
            }
            Ok(())
        })?;
        let types = [
            ("complete", ResultType::Complete),
            ("input_required", ResultType::InputRequired),
            ("task", ResultType::Task),
        ];
        outcome.result_type = result_type
            .and_then(|given| types.into_iter().find(|(name, _)| is_text(given, name)))
            .map(|(_, known)| known);
        outcome.is_error = is_error.and_then(|given| given.text().parse().ok());
        outcome.json = whole.text();
        self.require(whole.is_object() || whole.text() == "null", "the result is not an object");
        self.require(
            outcome.result_type.is_some() == result_type.is_some(),
            "its resultType is unknown",
        );
        self.require(outcome.is_error.is_some() == is_error.is_some(), "isError is not a boolean");
        self.require(
            outcome.content.is_none_or(|content| content.text().starts_with('[')),
            "content is not an array",
        );
        Ok(whole)
    }

    /// A null member is as good as none.
    #[inline]
    fn keep<'a>(&mut self, slot: &mut Option<Raw<'a>>, value: Raw<'a>) {
        self.require(slot.is_none(), "a member is given twice");
        *slot = Some(value).filter(|value| value.text() != "null");
    }

    #[inline]
    fn require(&mut self, holds: bool, flaw: &'static str) {
        if !holds {
            self.0.get_or_insert(flaw);
        }
    }

    #[inline]
    fn finish(self, text: &str) -> Result<(), Failure> {
        self.0.map_or(Ok(()), |flaw| Err(invalid(flaw, text)))
    }
}

/// Reads all of `text` as one value.
#[inline]
fn scan<'a>(
    text: &'a str,
    read: impl FnOnce(&mut Scanner<'a>) -> Scan<Raw<'a>>,
) -> Result<(), Failure> {
    let mut scanner = Scanner::new(text);
    match read(&mut scanner).and_then(|_| scanner.finish()) {
        // A lone surrogate in a tool's text is the tool's business.
        Ok(()) | Err(Rule::JsonValue) => Ok(()),
        Err(Rule::JsonDepth) => {
            Err(invalid(format_args!("it nests past the limit of {MAX_DEPTH} levels"), text))
        }
        Err(_) => Err(invalid("it is not JSON", text)),
    }
}

#[inline]
fn is_text(value: Raw<'_>, text: &str) -> bool {
    value.text().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) == Some(text)
        || value.as_str().is_some_and(|unescaped| unescaped == text)
}

fn read_object<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map(|Object(value)| value).map_err(|error| invalid(error, json))
}

#[cold]
fn invalid(why: impl fmt::Display, text: &str) -> Failure {
    Failure::protocol(format!("invalid reply ({why}): {text}"))
}

/// A string that is borrowed unless it has escapes, even inside an `Option`.
#[derive(Debug, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// A `T` that must be written as an object: serde alone would also fill a struct from an array.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }
        deserializer.deserialize_map(Members(PhantomData)).map(Object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_read_in_any_member_order() {
        let reply = br#"{"result":{"content":[{"type":"text","text":"a\"b"},{"type":"image"},{"text":"c"}]},"id":7.0,"jsonrpc":"2.0"}"#;
        let Ok(Message::Result { id, result }) = Message::parse(reply) else {
            panic!("expected a result")
        };
        assert_eq!(numeric_id(id.text()), Some(7));
        assert_eq!(result.text(), "a\"b\nc");
        assert!(result.json().starts_with(r#"{"content""#) && result.json().ends_with("]}"));
    }

    #[test]
    fn what_is_not_a_message_is_a_protocol_failure() {
        let replies: [&[u8]; 10] = [
            br#"{"id":1,"result":{}}"#,
            br#"{"jsonrpc":"1.0","id":1,"result":{}}"#,
            br#"{"jsonrpc":"2.0","result":{}}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":["complete",false,[],{},""]}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":{"resultType":"pending"}}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":{"isError":"true"}}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":{"content":"text"}}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":{},"error":{"code":1,"message":""}}"#,
            br#"{"jsonrpc":"2.0","id":1,"result":{}} trailing"#,
            b"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"x\":\"\xff\"}}",
        ];
        for reply in replies {
            let failure = Message::parse(reply).expect_err(&String::from_utf8_lossy(reply));
            assert_eq!(failure.class, ErrorClass::Protocol);
        }
    }
}
