//! The method and params that a `[[call]]` stands for.

use serde_json::{Value, json};

use crate::{
    input::{
        Error,
        error::{At, Result, refuse},
    },
    json_schema::Generator,
    protocol::Tool,
    workload::{
        parse_template,
        syntax::{Call, List},
        template::{Kind, Node, Salt, Scope, Slot},
    },
};

/// How many different sets of arguments are generated for a tool.
const VARIANTS: u64 = 16;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub tool: Option<String>,
    /// The members of `params` other than the arguments.
    members: Vec<(String, Node)>,
    arguments: Option<Node>,
    salt: Salt,
}

impl Request {
    pub fn new(call: &Call, scope: &mut Scope) -> Result<Self> {
        let mut arguments =
            call.args.as_ref().map(|a| arguments(a, scope)).transpose().at("args")?;
        let member = |key: &str, node| vec![(key.to_owned(), node)];
        let named = |name: &str| member("name", Node::string(name));
        let kinds = (&call.tool, &call.prompt, &call.resource, call.list, &call.method);
        let (method, members) = match (kinds, &call.complete) {
            ((Some(tool), None, None, None, None), None) => ("tools/call", named(tool)),
            ((None, Some(prompt), None, None, None), None) => ("prompts/get", named(prompt)),
            ((None, None, Some(uri), None, None), None) => {
                ("resources/read", member("uri", scope.text(uri).at("resource")?))
            }
            ((None, prompt, resource, None, None), Some(complete)) => {
                let reference = match (prompt, resource) {
                    (Some(name), None) => json!({"type": "ref/prompt", "name": name}),
                    (None, Some(uri)) => json!({"type": "ref/resource", "uri": uri}),
                    _ => refuse!(at "complete", "a completion needs one prompt or resource"),
                };
                let value = scope.text(&complete.value).at("complete")?;
                let argument =
                    Node::object([("name", Node::string(&complete.argument)), ("value", value)]);
                let context =
                    arguments.take().map(|all| Node::object([("arguments", strings(all))]));
                let members = [
                    member("ref", Node::Fixed(reference)),
                    member("argument", argument),
                    context.map(|context| member("context", context)).unwrap_or_default(),
                ];
                ("completion/complete", members.concat())
            }
            ((None, None, None, Some(list), None), None) => (list.method(), Vec::new()),
            ((None, None, None, None, Some(method)), None) => {
                (method.as_str(), params(method, arguments.take())?)
            }
            _ => refuse!("a call needs exactly one of tool, resource, prompt, list and method"),
        };
        match method {
            "tools/call" => {}
            "prompts/get" => arguments = arguments.map(strings),
            _ if arguments.is_some() => refuse!(at "args", "{method} takes no args"),
            _ => {}
        }
        let (method, tool) = (method.to_owned(), call.tool.clone());
        Ok(Self { method, tool, members, arguments, salt: scope.salt() })
    }

    /// The members of `params`, and the arguments among them.
    pub fn bind(&self, tool: Option<&Tool>, seed: u64) -> Result<(Vec<(String, Node)>, Node)> {
        let arguments = match (self.arguments.clone(), tool) {
            (Some(written), Some(Tool { input_schema: schema, .. })) => {
                Some(written.typed(schema, schema).at("args")?)
            }
            (None, Some(tool)) => Some(self.generate(tool, seed)?),
            (written, None) => written,
        };
        let mut members = self.members.clone();
        members.extend(arguments.clone().map(|arguments| ("arguments".to_owned(), arguments)));
        Ok((members, arguments.unwrap_or_else(|| Node::Object(self.members.clone()))))
    }

    fn generate(&self, tool: &Tool, seed: u64) -> Result<Node> {
        let generator = Generator::for_tool(tool);
        let first = generator.value(seed).map_err(|error| {
            let tool = &tool.name;
            Error::new(format!(
                "give the tool {tool:?} its arguments with --args or `args`: {error}"
            ))
        })?;
        let others = (1..VARIANTS).filter_map(|n| generator.value(seed.wrapping_add(n << 32)).ok());
        let mut variants: Vec<_> =
            [first].into_iter().chain(others).filter(Value::is_object).collect();
        variants.dedup();
        Ok(match variants.len() {
            0 => Node::Fixed(json!({})),
            1 => Node::Fixed(variants.remove(0)),
            _ => Node::OneOf(self.salt, variants.into_iter().map(Node::Fixed).collect()),
        })
    }
}

impl List {
    fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::ResourceTemplates => "resources/templates/list",
        }
    }
}

/// A table, its JSON text, or one placeholder that stands for an object.
fn arguments(written: &Value, scope: &mut Scope) -> Result<Node> {
    match written {
        Value::Object(_) => return scope.value(written),
        Value::String(text) if text.trim_start().starts_with("{{") => match scope.value(written)? {
            Node::Slot(Slot::Cell(column, salt)) => {
                column.check("a JSON object", |text| text.starts_with('{'))?;
                return Node::Slot(Slot::Cell(column, salt)).cast(Kind::Json);
            }
            node @ (Node::Object(_) | Node::Cast(Kind::Json, _)) => return Ok(node),
            node @ Node::Slot(Slot::Captured(_)) => return node.cast(Kind::Json),
            _ => {}
        },
        Value::String(text) => match parse_template(text) {
            Ok(Value::Object(members)) => return scope.members(&members).map(Node::Object),
            Ok(_) => {}
            Err(error) => refuse!(
                "the arguments are not valid JSON: {error}; keys, strings and placeholders need \
                 double quotes, as in '{{\"n\": \"{{{{seq}}}}\"}}'"
            ),
        },
        _ => {}
    }
    refuse!("the arguments must be an object, as in '{{\"message\": \"hello\"}}'")
}

/// The arguments of a prompt are all strings.
fn strings(arguments: Node) -> Node {
    let Node::Object(members) = arguments else { return arguments };
    Node::Object(members.into_iter().map(|(key, node)| (key, Node::Text(vec![node]))).collect())
}

fn params(method: &str, arguments: Option<Node>) -> Result<Vec<(String, Node)>> {
    if method.is_empty() || !method.bytes().all(|byte| byte.is_ascii_graphic()) {
        refuse!(at "method", "a method's name is visible ASCII, with no spaces");
    }
    if ["tools/call", "initialize", "subscriptions/listen"].contains(&method)
        || method.starts_with("notifications/")
    {
        refuse!(at "method", "{method} cannot be sent with `method`; see `tool` and [listen]");
    }
    match arguments {
        None => Ok(Vec::new()),
        Some(Node::Object(members)) if members.iter().all(|(key, _)| key != "_meta") => Ok(members),
        Some(_) => refuse!(at "args", "a method's args must be a table, with no _meta"),
    }
}
