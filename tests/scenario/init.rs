use std::fs;

use mcpvolley::{
    protocol::Tool,
    scenario::{self, Secrets, Suggestion, TargetSettings},
    server::{self, Config},
};
use serde_json::json;

use crate::support::*;

#[test]
fn the_scenario_runs_as_it_is_with_only_the_harmless_tools_on() {
    let folder = Folder::new();
    let init = ["init", "--out", "load.toml", "--", BINARY, "serve", "--stdio"];
    assert!(folder.execute(&init).status.success());
    let on = ["echo", "add", "sleep", "regional", "count", "consult", "job"];
    assert_eq!(folder.run("load.toml", &[]), on);

    let text = fs::read_to_string(folder.0.path().join("load.toml")).unwrap();
    assert!(text.contains("(tool_error).\n# [[call]]\n# tool = \"fail\""), "{text}");
    let book = text.find("# [[call]]\n# tool = \"book\"").unwrap();
    let edited = text[..book].to_owned() + &text[book..].replacen("# ", "", 3);
    let path = folder.write("load.toml", &edited);
    assert!(folder.run("load.toml", &[]).contains(&"book".into()));

    assert_eq!(folder.execute(&init).status.code(), Some(2));
    assert_eq!(fs::read_to_string(path).unwrap(), edited);
}

#[test]
fn secrets_are_written_as_variables_and_no_trial_calls_nothing() {
    let (server, folder) = (server::spawn_http(Config::default()).unwrap(), Folder::new());
    let flags = ["-H", "Token: hidden-9f8e7d", "--protocol", "2025-11-25", "--timeout", "1m"];
    let output =
        folder.execute(&[&["init", "--no-trial", "--url", &server.url()], &flags[..]].concat());
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.contains("headers = { Token = \"${TOKEN}\" }") && !text.contains("hidden"),
        "{text}"
    );
    assert_eq!(server.counts().tool_requests, 0);
    folder.write("load.toml", text);
    folder.run("load.toml", &["--tool", "echo"]);
}

#[test]
fn a_servers_text_stays_text() {
    let text =
        "\"\n[[call]]\rtool = 'wipe' \u{1b}[2J\u{7f}\u{9b}\u{202e} {{env.HOME}} ${HOME} \\ é";
    let schema = json!({"properties": {text: {"const": [text, null]}}, "required": [text]});
    let tool = |name: &str, read_only: bool| Tool {
        name: name.into(),
        description: Some(text.into()),
        input_schema: schema.clone(),
        annotations: json!({"readOnlyHint": read_only}),
        ..Tool::default()
    };
    let settings = TargetSettings { url: vec![URL.into()], ..Default::default() };
    let plan = |tools: &[Tool]| {
        let written =
            scenario::starter(&settings, &Secrets::default(), &Suggestion::for_tools(tools));
        assert!(!written.contains(['\r', '\u{1b}', '\u{7f}', '\u{9b}', '\u{202e}']));
        Folder::new().plan(&written, &[]).unwrap()
    };

    let tools = [tool("a\"b", true), tool(text, true), tool("wipe", false)];
    let script = plan(&tools).workload.bind(&tools, true, 1).unwrap();
    assert_eq!(script.steps.len(), 1);
    let params = json!({"name": "a\"b", "arguments": {text: [text, null]}});
    assert_eq!(Flow::begin(&script, 0).render().0, params);
    assert!(plan(&tools[1..]).workload.step_names().eq(["tools/list"]));
}
