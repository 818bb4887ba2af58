//! What a reply must be like for its call to count as ok.

use std::sync::Arc;

use jsonschema::json::JsonText;
use regex::Regex;

use super::{
    capture,
    equality::same_json,
    reading::{self, unmet, with_rendered},
};
use crate::{
    input::error::{At, Result},
    protocol::{Failure, FailureReason, reply::Ending, tree},
    workload::{
        Vars, pointer,
        syntax::{self, ExpectedError, Refusal},
        template::{Form, Node, Scope, Template},
    },
};

/// It reads a reply's text in place, at a fraction of the cost of building a `Value`.
pub type Validator = jsonschema::Validator<JsonText>;

/// Expectations whose templates are `Node`s until they are bound, and `Template`s after.
#[derive(Clone, Debug)]
pub struct Expectations<T = Template> {
    pub error: Option<ExpectedError>,
    values: Vec<(Test, T)>,
    regex: Option<Regex>,
    output_schema: Option<Arc<Validator>>,
}

#[derive(Clone, Debug)]
enum Test {
    Equals,
    Contains,
    Json(String, Vec<String>),
}

impl Expectations<Node> {
    pub fn new(written: &syntax::Expect, scope: &mut Scope) -> Result<Self> {
        let mut values = Vec::new();
        if let Some(text) = &written.text {
            values.push((Test::Equals, scope.text(text).at("text")?));
        }
        for text in &written.contains {
            values.push((Test::Contains, scope.text(text).at("contains")?));
        }
        for (text, value) in &written.json {
            let path = pointer::parse(text).at(text).at("json")?;
            values.push((Test::Json(text.clone(), path), scope.value(value).at(text).at("json")?));
        }
        Ok(Self {
            error: written.error.filter(|error| !matches!(error, ExpectedError::Any(false))),
            values,
            regex: written.regex.as_deref().map(capture::compile).transpose().at("regex")?,
            output_schema: None,
        })
    }

    pub fn bind(&self, arguments: &Node, output_schema: Option<Validator>) -> Result<Expectations> {
        let values = self.values.iter().map(|(test, node)| {
            let form = if matches!(test, Test::Json(..)) { Form::Json } else { Form::Plain };
            Ok((test.clone(), Template::new(&node.with_arguments(arguments)?, form)))
        });
        Ok(Expectations {
            error: self.error,
            values: values.collect::<Result<_>>()?,
            regex: self.regex.clone(),
            output_schema: output_schema.filter(|_| self.error.is_none()).map(Arc::new),
        })
    }
}

impl Expectations {
    pub fn judge(&self, ending: &Ending<'_>, vars: &Vars) -> Result<(), Failure> {
        let Some(expected) = self.error else {
            ending.failure().map_or(Ok(()), Err)?;
            return self.judge_contents(ending, vars);
        };
        expected.judge(ending)?;
        let contents = self.judge_contents(ending, vars);
        // A limit turns a call away unread, so it shows no denial, unless it is the very error that is described.
        let is_described = matches!(expected, ExpectedError::Code(_))
            || !self.values.is_empty()
            || self.regex.is_some();
        if is_described && contents.is_ok() {
            return Ok(());
        }
        match ending.failure() {
            Some(limit) if limit.reason == Some(FailureReason::RateLimited) => {
                let detail = format!("expected the call's own error, got a rate limit: {limit}");
                Err(Failure { reason: limit.reason, ..unmet(detail) })
            }
            _ => contents,
        }
    }

    #[inline]
    fn judge_contents(&self, ending: &Ending<'_>, vars: &Vars) -> Result<(), Failure> {
        if let Some(schema) = &self.output_schema {
            check_output(schema, ending)?;
        }
        let cell = std::cell::OnceCell::new();
        let text = || &**cell.get_or_init(|| reading::text(ending));
        for (test, template) in &self.values {
            with_rendered(template, vars, |wanted| match test {
                Test::Equals if text() == wanted => Ok(()),
                Test::Contains if text().contains(wanted) => Ok(()),
                Test::Equals => Err(differs("the text", wanted, text())),
                Test::Contains => Err(differs("text that contains", wanted, text())),
                Test::Json(pointer, path) => match reading::json(ending, path) {
                    Some(found) if same_json(&found, wanted) => Ok(()),
                    found => {
                        let found = found.as_deref().unwrap_or("nothing");
                        Err(differs(&format!("{pointer} to be"), wanted, found))
                    }
                },
            })?;
        }
        match &self.regex {
            Some(regex) if !regex.is_match(text()) => {
                Err(differs("text that matches", regex.as_str(), text()))
            }
            _ => Ok(()),
        }
    }
}

impl ExpectedError {
    fn judge(self, ending: &Ending<'_>) -> Result<(), Failure> {
        let is_tool_error =
            matches!(ending, Ending::Result(result) if result.is_error == Some(true));
        let (met, wanted) = match (self, ending) {
            (Self::Any(_), Ending::Result(_)) => (is_tool_error, "an error"),
            (Self::Any(_), _) => return Ok(()),
            (Self::Code(code), Ending::Error(error)) if error.code == code => return Ok(()),
            (Self::Code(code), Ending::Status(status, _)) if code == i64::from(*status) => {
                return Ok(());
            }
            (Self::Code(code), _) => (false, &*format!("the error {code}")),
            (Self::Class(Refusal::ToolError), _) => (is_tool_error, "a tool error"),
            (Self::Class(Refusal::RpcError), _) => {
                (matches!(ending, Ending::Error(_)), "a JSON-RPC error")
            }
            (Self::Class(Refusal::HttpStatus), _) => {
                (matches!(ending, Ending::Status(..)), "an HTTP error")
            }
        };
        if met {
            return Ok(());
        }
        let (got, reason) = match ending.failure() {
            Some(other) => (format!("{}: {other}", other.class), other.reason),
            None => (
                format!("a result: {}", reading::text(ending)),
                Some(FailureReason::UnexpectedSuccess),
            ),
        };
        Err(Failure { reason, ..unmet(format!("expected {wanted}, got {got}")) })
    }
}

/// A tool that has an `outputSchema` must return structured content that conforms to it.
fn check_output(schema: &Validator, ending: &Ending<'_>) -> Result<(), Failure> {
    let Ending::Result(result) = ending else { return Ok(()) };
    let Some(json) = result.structured_content else {
        return Err(Failure::protocol(
            "the tool has an outputSchema, but no structuredContent came",
        ));
    };
    let unreadable = |why| Failure::protocol(format!("unreadable structuredContent: {why}"));
    tree::check_size(json.text()).map_err(unreadable)?;
    let content =
        JsonText::parse(json.text().as_bytes()).map_err(|error| unreadable(error.to_string()))?;
    if schema.is_valid(content.root()) {
        return Ok(());
    }
    schema.validate(content.root()).map_err(|error| {
        let place = error.instance_path();
        Failure::protocol(format!("structuredContent{place} breaks the outputSchema: {error}"))
    })
}

/// Both texts stay whole and unescaped, so that secrets in them can be found and redacted.
#[cold]
fn differs(what: &str, wanted: &str, found: &str) -> Failure {
    unmet(format!("expected {what} `{wanted}`, got `{found}`"))
}
