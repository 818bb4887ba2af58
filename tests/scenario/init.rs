use std::fs;

use mcpvolley::{
    input::Secrets,
    protocol::Tool,
    scenario,
    scenario::{Suggestion, Target, TargetSettings},
    server,
    server::Config,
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
    let init = ["init", "--no-trial", "--url", &server.url(), "--env", "API_KEY=hidden-unused"];
    let output = folder.execute(&[&init[..], &flags].concat());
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

#[test]
fn each_secret_of_the_settings_is_written_as_a_variable_of_its_own() {
    const TENANT: &str = "0a1b2c3d-1111-2222-3333-444455556666";
    let url = "http://127.0.0.1:1/zq7a1b2c3d4e5/zq7f6g7h8i9j0/mcp?api_key=zq7-first";
    let settings = TargetSettings {
        url: vec![url.into()],
        oauth_client_id: Some("me".into()),
        oauth_secret_env: Some("CARGO_MANIFEST_DIR".into()),
        oauth_issuer: Some(format!("https://me:zq7%2Fsecond@id.example/{TENANT}")),
        oauth_token_url: Some(format!("https://id.example/{TENANT}/token?api_key=zq7-third")),
        oauth_resource: Some(url.into()),
        ..Default::default()
    };
    let target = Target::new(settings.clone(), None).unwrap();
    let text = scenario::starter(&settings, &target.secrets, &[]);
    assert!(!text.contains("zq7"), "{text}");
    for part in [
        "/${URL_TOKEN}/${URL_TOKEN_2}/mcp?api_key=${API_KEY}\"".to_owned(),
        format!("https://me:${{URL_PASSWORD}}@id.example/{TENANT}\""),
        format!("/{TENANT}/token?api_key=${{API_KEY_2}}\""),
    ] {
        assert!(text.contains(&part), "{part} in {text}");
    }
    assert_eq!(target.secrets.redact("zq7/second"), "$URL_PASSWORD");
}
