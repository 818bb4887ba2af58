//! Plans from text, bound to a few tools with no server, and runs of the command.

use std::{
    path::PathBuf,
    process::{Command, Output},
};

use clap::Parser;
use mcpvolley::{
    cli::plan::PlanArgs,
    protocol::{
        Failure, Tool,
        reply::{Ending, Message},
    },
    scenario::Plan,
    workload::{Script, Vars},
};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Nothing connects to it.
pub const URL: &str = "http://127.0.0.1:1/mcp";
pub const BINARY: &str = env!("CARGO_BIN_EXE_mcpvolley");
pub const ECHO: &str = "[[call]]\ntool = 'echo'\n";

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Runs the command here, with `TOKEN` set.
    pub fn execute(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(&self.0).env("TOKEN", "hidden-9f8e7d").output().unwrap()
    }

    /// Runs a scenario briefly, and gives the name of each call, all of which must have gone well.
    pub fn run(&self, scenario: &str, flags: &[&str]) -> Vec<String> {
        let brief =
            ["--json", "--concurrency", "4", "--calls", "40", "--threshold", "error_rate<1%"];
        let output = self.execute(&[&["run", scenario], &brief[..], flags].concat());
        let errors = String::from_utf8_lossy(&output.stderr);
        let result: Value = serde_json::from_slice(&output.stdout).expect(&errors);
        let failed = (output.status.code(), &result["totals"]["failed"]);
        assert_eq!(failed, (Some(0), &json!(0)), "{scenario}: {} {errors}", result["samples"]);
        let calls = result["calls"].as_array().unwrap().iter();
        let calls = calls.inspect(|call| assert_ne!(call["totals"]["ok"], 0, "{}", call["name"]));
        calls.map(|call| call["name"].as_str().unwrap().into()).collect()
    }

    /// The plan of a scenario saved here as `s.toml`.
    pub fn plan(&self, scenario: &str, flags: &[&str]) -> Result<Plan, String> {
        let path = self.write("s.toml", scenario);
        from_flags(&[&[path.to_str().unwrap()], flags].concat())
    }

    pub fn script(&self, scenario: &str) -> Result<Script, String> {
        bind(&self.plan(scenario, &["--url", URL])?)
    }
}

pub fn from_flags(flags: &[&str]) -> Result<Plan, String> {
    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        plan: PlanArgs,
    }
    let command = Line::try_parse_from([&["mcpvolley"], flags].concat());
    command.map_err(|error| error.to_string())?.plan.plan().map_err(|error| error.to_string())
}

pub fn script(scenario: &str) -> Script {
    Folder::new().script(scenario).unwrap()
}

pub fn bind(plan: &Plan) -> Result<Script, String> {
    plan.workload.bind(&tools(), true, plan.load.seed).map_err(|error| error.to_string())
}

fn tools() -> Vec<Tool> {
    let mirrored = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    let tool = |name: &str, required: &[&str], properties: Value| {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "inputSchema": schema})
    };
    let returning = |name: &str, schema: Value| json!({"name": name, "inputSchema": {"type": "object"}, "outputSchema": schema});
    let tools = json!([
        tool("echo", &["message"], json!({"message": {"type": "string"}})),
        tool("any", &[], json!({})),
        tool(
            "typed",
            &[],
            json!({
                "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "price": {"type": "number"},
                "paid": {"type": "boolean"},
                "zip": {"type": "string"},
            })
        ),
        tool(
            "regional",
            &["region"],
            json!({
                "region": mirrored("string", "Region"),
                "page": {"type": "object", "properties": {"size": mirrored("integer", "Size")}},
            })
        ),
        tool("misannotated", &[], json!({"ratio": mirrored("number", "Ratio")})),
        returning("count", json!({"required": ["n"], "properties": {"n": {"type": "integer"}}})),
        returning("tree", json!({"properties": {"child": {"$ref": "#"}}})),
        returning("remote", json!({"$ref": format!("{URL}/schema.json")})),
    ]);
    serde_json::from_value(tools).unwrap()
}

/// One flow, whose steps are rendered and judged by hand.
pub struct Flow<'a> {
    script: &'a Script,
    pub step: usize,
    pub vars: Vars,
}

impl<'a> Flow<'a> {
    pub fn begin(script: &'a Script, index: u64) -> Self {
        let mut vars = Vars::default();
        Self { script, step: script.begin(index, &mut vars).start, vars }
    }

    /// The current step's params and header lines.
    pub fn render(&mut self) -> (Value, String) {
        let (mut params, mut headers) = (vec![b'{'], Vec::new());
        self.script.steps[self.step].render(&mut self.vars, &mut params, &mut headers);
        params.push(b'}');
        assert!(!params.contains(&b'\n'), "a line break would end a stdio message");
        (serde_json::from_slice(&params).unwrap(), String::from_utf8(headers).unwrap())
    }

    pub fn arguments(&mut self) -> Value {
        self.render().0["arguments"].take()
    }

    /// Judges a reply that has this `result` or `error` member, sent with indentation.
    pub fn judge(&mut self, member: &str, value: Value) -> Result<(), Failure> {
        let reply = format!("{:#}", json!({"jsonrpc": "2.0", "id": 1, member: value}));
        let ending = match Message::parse(reply.as_bytes()).unwrap() {
            Message::Result { result, .. } => Ending::Result(result),
            Message::Error { error, .. } => Ending::Error(error),
            other => panic!("{other:?} is not a reply"),
        };
        self.script.steps[self.step].judge(&ending, &mut self.vars)
    }

    pub fn judge_text(&mut self, text: &str) -> Result<(), Failure> {
        self.judge("result", json!({"content": [{"type": "text", "text": text}]}))
    }
}

/// The arguments of the first flows.
pub fn arguments(script: &Script, flows: u64) -> Vec<Value> {
    (0..flows).map(|index| Flow::begin(script, index).arguments()).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, String>, part: &str) {
    let Err(message) = result else { panic!("accepted, but expected: {part}") };
    assert!(message.contains(part), "expected {part:?} in: {message}");
}
