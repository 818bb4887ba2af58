//! Reading a message in one pass, and without building a `Value`.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{Message, ResultFields, ResultType, RpcError};
use crate::protocol::{
    Failure,
    json::{MAX_DEPTH, Raw, Scan, Scanner},
    rules::Rule,
};

impl<'a> Message<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_err(|_| invalid("it is not UTF-8", &String::from_utf8_lossy(bytes)))?;
        let (mut reader, mut outcome) = (Reader::default(), ResultFields::default());
        let [mut version, mut id, mut method, mut params, mut result, mut error] = [None; 6];
        scan(text, |scanner| {
            scanner.object(
                #[inline(always)]
                |scanner, key| {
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
                },
            )
        })?;
        if !version.is_some_and(|version| is_text(version, "2.0")) {
            return Err(invalid("it is not JSON-RPC 2.0", text));
        }
        reader.finish(text)?;
        match (id, method.map(Raw::as_str), result, error) {
            (Some(id), None, Some(_), None) => Ok(Self::Result { id, result: outcome }),
            (id, None, None, Some(error)) => Ok(Self::Error { id, error: RpcError::read(error)? }),
            (id, Some(Some(method)), None, None) => Ok(match id {
                Some(id) => Self::Request { id, method, params },
                None => Self::Notification { method, params },
            }),
            _ => Err(invalid(
                "it needs a method, an error, or a result with an id, and only one of them",
                text,
            )),
        }
    }
}

impl<'a> ResultFields<'a> {
    /// Reads a result that stands alone, such as that of a finished task.
    pub fn parse(result: &'a str) -> Result<Self, Failure> {
        let (mut reader, mut outcome) = (Reader::default(), Self::default());
        scan(result, |scanner| reader.result(scanner, &mut outcome))?;
        reader.finish(result).map(|()| outcome)
    }
}

impl<'a> RpcError<'a> {
    pub fn read(error: Raw<'a>) -> Result<Self, Failure> {
        let [data] = Raw::pick(error.text(), ["data"]).unwrap_or_default();
        Ok(Self { data, ..read_object(error.text())? })
    }
}

/// The first flaw in a message that is valid JSON.
#[derive(Default)]
struct Reader(Option<&'static str>);

impl Reader {
    #[inline]
    fn result<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        outcome: &mut ResultFields<'a>,
    ) -> Scan<Raw<'a>> {
        let (mut result_type, mut is_error) = (None, None);
        let whole = scanner.object(
            #[inline(always)]
            |scanner, key| {
                let value = scanner.value()?;
                match key {
                    "resultType" => self.keep(&mut result_type, value),
                    "isError" => self.keep(&mut is_error, value),
                    "content" => self.keep(&mut outcome.content, value),
                    "structuredContent" => outcome.structured_content = Some(value),
                    "inputRequests" => self.keep(&mut outcome.input_requests, value),
                    "requestState" => self.keep(&mut outcome.request_state, value),
                    _ => {}
                }
                Ok(())
            },
        )?;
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
    match Scanner::whole(text, read) {
        // A lone surrogate in a tool's text is the tool's business.
        Ok(_) | Err(Rule::JsonValue) => Ok(()),
        Err(Rule::JsonDepth) => {
            Err(invalid(format_args!("it nests past the limit of {MAX_DEPTH} levels"), text))
        }
        Err(_) => Err(invalid("it is not JSON", text)),
    }
}

#[inline(always)]
fn is_text(value: Raw<'_>, text: &str) -> bool {
    value.text().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) == Some(text)
        || value.as_str().is_some_and(|unescaped| unescaped == text)
}

pub fn read_object<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map(|Object(value)| value).map_err(|error| invalid(error, json))
}

#[cold]
fn invalid(why: impl fmt::Display, text: &str) -> Failure {
    Failure::protocol(format!("invalid reply ({why}): {text}"))
}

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
    use crate::protocol::{ErrorClass, reply::numeric_id};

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
    fn half_an_emoji_does_not_cost_the_text_around_it() {
        let result =
            ResultFields::parse(r#"{"content":[{"text":"cut \ud83d\n\ud83d\ude00 \ud83d"}]}"#)
                .unwrap();
        assert_eq!(result.text().replace('\u{fffd}', ""), "cut \n😀 ");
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
