//! One call of a flow: its request, and the judgement of its reply.

use std::time::Duration;

use super::{
    capture::{Capture, SecretCaptures},
    expect::{Expectations, Validator},
    mirrored::MirroredHeaders,
    request::Request,
};
use crate::{
    input::{
        Error,
        error::{At, Result, refuse},
        limits::within,
    },
    json_schema,
    protocol::{Failure, Tool, mirror, reply::Ending},
    workload::{
        Vars,
        listing::Listing,
        syntax::{Call, Cancel},
        template::{Node, Scope, Template},
    },
};

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub method: String,
    /// Whether to follow `nextCursor`.
    pub paginate: bool,
    /// Whether to send a `progressToken`.
    pub progress: bool,
    /// The pause before this step, when it is not the first.
    pub think: Duration,
    params: Template,
    headers: MirroredHeaders,
    cancel: Option<Cancel>,
    expectations: Expectations,
    captures: Vec<Capture>,
    secret_captures: Option<SecretCaptures>,
}

impl Step {
    pub(crate) fn with_secret_captures(self, secret_captures: Option<SecretCaptures>) -> Self {
        Self { secret_captures, ..self }
    }

    /// Appends the members of `params`, with no braces and no `_meta`, and any mirrored header lines.
    pub fn render(&self, vars: &mut Vars, params: &mut Vec<u8>, headers: &mut Vec<u8>) {
        self.params.render(vars, params);
        self.headers.render(vars, headers);
    }

    /// When to cancel this call, if it is among the share that is cancelled.
    pub fn cancel_after(&self, vars: &mut Vars) -> Option<Duration> {
        self.cancel.filter(|cancel| vars.draw().f64() < cancel.share).map(|cancel| cancel.after.0)
    }

    pub fn expects_error(&self) -> bool {
        self.expectations.error.is_some()
    }

    /// Checks how the call ended, and makes its captures.
    pub fn judge(&self, ending: &Ending<'_>, vars: &mut Vars) -> Result<(), Failure> {
        let judged = self
            .expectations
            .judge(ending, vars)
            .and_then(|()| self.captures.iter().try_for_each(|capture| capture.take(ending, vars)));
        // A failure may quote a value that was captured so long ago that it has been forgotten.
        if let Some(secret_captures) = &self.secret_captures
            && (!self.captures.is_empty() || judged.is_err())
        {
            secret_captures.register(vars);
        }
        judged
    }
}

/// A step that has been checked as far as it can be without the server's tools.
#[derive(Clone, Debug)]
pub struct UnboundStep {
    pub name: String,
    call: Call,
    request: Request,
    expectations: Expectations<Node>,
    captures: Vec<Capture>,
}

impl UnboundStep {
    /// `places` holds the name of every capture so far, and `scope` gains this step's.
    pub fn new(call: &Call, scope: &mut Scope, places: &mut Vec<String>) -> Result<Self> {
        let request = Request::new(call, scope)?;
        scope.has_arguments = true;
        let expectations = Expectations::new(&call.expect, scope).at("expect")?;
        scope.has_arguments = false;
        if let Some(cancel) = call.cancel {
            within("share", cancel.share, 0.0, 1.0).at("cancel")?;
        }
        let mut captures = Vec::new();
        for (name, written) in &call.capture {
            scope.check_new_name(name).at("capture")?;
            let place = places.iter().position(|other| other == name).unwrap_or_else(|| {
                places.push(name.clone());
                places.len() - 1
            });
            scope.captures.insert(name.clone(), place);
            let capture = Capture::new(name, place, written).at(name).at("capture")?;
            scope.secret_captures.extend(capture.is_secret().then(|| (place, name.clone())));
            captures.push(capture);
        }
        let prompt = call.prompt.as_ref().filter(|_| call.complete.is_none());
        let name = call.name.as_ref().or(call.tool.as_ref()).or(prompt).unwrap_or(&request.method);

        Ok(Self { name: name.clone(), call: call.clone(), request, expectations, captures })
    }

    pub fn bind(
        &self,
        tools: &Listing<'_>,
        mirror_headers: bool,
        seed: u64,
        unchecked: &mut Vec<String>,
    ) -> Result<Step> {
        let Self { call, request, .. } = self;
        let tool = request.tool.as_deref().map(|name| tools.find(name)).transpose().at("tool")?;
        let (members, arguments) = request.bind(tool, seed)?;
        let mut params = Template::default();
        params.push_members(&members);

        let mut headers = MirroredHeaders::default();
        if mirror_headers {
            let mirrors = tool.map_or(Ok(Vec::new()), |tool| {
                mirror::annotations(&tool.input_schema).map_err(|error| {
                    Error::new(format!(
                        "the tool {:?} cannot be called over HTTP: {error}",
                        tool.name
                    ))
                })
            });
            headers = MirroredHeaders::new(&request.method, &Node::Object(members), &mirrors?);
        }
        let output_schema = self.output_schema(tool, unchecked).at("output_schema").at("expect")?;
        Ok(Step {
            name: self.name.clone(),
            method: request.method.clone(),
            paginate: call.paginate.unwrap_or(call.list.is_some()),
            progress: call.progress,
            think: call.think.unwrap_or_default().0,
            params,
            headers,
            cancel: call.cancel,
            expectations: self.expectations.bind(&arguments, output_schema).at("expect")?,
            captures: self.captures.clone(),
            secret_captures: None,
        })
    }

    fn output_schema(
        &self,
        tool: Option<&Tool>,
        unchecked: &mut Vec<String>,
    ) -> Result<Option<Validator>> {
        let (schema, name) = (tool.and_then(|tool| tool.output_schema.as_ref()), &self.name);
        match (self.call.expect.output_schema, schema) {
            (Some(true), None) => refuse!("{name:?} has no outputSchema to check"),
            (Some(false), _) | (None, None) => Ok(None),
            (demanded, Some(schema)) => {
                json_schema::compile_for(schema, false).map(Some).or_else(|why| {
                    let sentence = format!("the outputSchema of {name:?} cannot be checked: {why}");
                    unchecked.push(sentence.clone());
                    demanded.map_or(Ok(None), |_| Err(Error::new(sentence)))
                })
            }
        }
    }
}
