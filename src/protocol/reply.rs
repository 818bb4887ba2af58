//! Reading what a server sends, in one pass and without building a `Value`.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::value::RawValue;

use super::{ErrorClass, Failure};

/// One JSON-RPC message from a server.
#[derive(Debug)]
pub enum Message<'a> {
    Result { id: &'a RawValue, result: Outcome<'a> },
    Error { id: Option<&'a RawValue>, error: RpcError<'a> },
    Request { id: &'a RawValue, method: Cow<'a, str>, params: Option<&'a RawValue> },
    Notification { method: Cow<'a, str>, params: Option<&'a RawValue> },
}

/// The members of a result that decide what happens next.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome<'a> {
    pub result_type: Option<ResultType>,
    pub is_error: Option<bool>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(borrow)]
    pub input_requests: Option<&'a RawValue>,
    #[serde(borrow)]
    pub request_state: Option<&'a RawValue>,
    /// The JSON that this was read from, and whether that is a whole message or the result alone.
    #[serde(skip)]
    source: (&'a str, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", field_identifier)]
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
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let text = str::from_utf8(bytes)
            .map_err(|error| invalid(error, &String::from_utf8_lossy(bytes)))?;
        let Object::<Envelope>(envelope) =
            serde_json::from_str(text).map_err(|error| invalid(error, text))?;
        let Envelope { jsonrpc: Version::Two, id, method, params, result, error } = envelope;
        match (id, method, result, error) {
            (Some(id), None, Some(Object(result)), None) => Ok(Self::Result {
                id,
                result: Outcome { source: (text, true), ..result }.checked()?,
            }),
            (id, None, None, Some(Object(error))) => Ok(Self::Error { id, error }),
            (Some(id), Some(Text(method)), None, None) => Ok(Self::Request { id, method, params }),
            (None, Some(Text(method)), None, None) => Ok(Self::Notification { method, params }),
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
        let Object::<Self>(outcome) =
            serde_json::from_str(result).map_err(|error| invalid(error, result))?;
        Self { source: (result, false), ..outcome }.checked()
    }

    fn checked(self) -> Result<Self, Failure> {
        match self.content {
            Some(content) if !content.get().starts_with('[') => {
                Err(invalid("content is not an array", self.source.0))
            }
            _ => Ok(self),
        }
    }

    /// The whole result object. This reads the message again, so plain calls do without it.
    pub fn json(&self) -> &'a str {
        #[derive(Deserialize)]
        struct Whole<'a> {
            #[serde(borrow)]
            result: &'a RawValue,
        }
        match self.source {
            (message, true) => {
                serde_json::from_str::<Whole>(message).map_or(message, |whole| whole.result.get())
            }
            (result, false) => result,
        }
    }

    /// Further members of the result, as `T` describes them.
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        let json = self.json();
        serde_json::from_str(json).map(|Object(value)| value).map_err(|error| invalid(error, json))
    }

    /// The text blocks of `content`, joined by newlines.
    pub fn text(&self) -> Cow<'a, str> {
        #[derive(Deserialize)]
        struct Block<'a> {
            #[serde(borrow)]
            text: Option<Text<'a>>,
        }
        let blocks =
            self.content.and_then(|content| serde_json::from_str::<Vec<Block>>(content.get()).ok());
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
pub fn numeric_id(id: &RawValue) -> Option<u64> {
    id.get().parse().ok().or_else(|| {
        id.get().parse::<f64>().ok().filter(|n| n.fract() == 0.0 && *n > 0.0).map(|n| n as u64)
    })
}

#[cold]
fn invalid(why: impl fmt::Display, text: &str) -> Failure {
    Failure::protocol(format!("invalid reply ({why}): {text}"))
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Version,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<Text<'a>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<Object<Outcome<'a>>>,
    #[serde(borrow)]
    error: Option<Object<RpcError<'a>>>,
}

#[derive(Deserialize)]
#[serde(field_identifier)]
enum Version {
    #[serde(rename = "2.0")]
    Two,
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
        assert_eq!(numeric_id(id), Some(7));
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
