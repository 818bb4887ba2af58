//! A secret that a server echoes is in no output of any command.

use std::{fs, io, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::harness::*;

/// Every secret holds this, so that a part of one is found too.
const MARKER: &str = "zq7marker";
const ENVIRONMENT: [(&str, &str); 2] =
    [("TOKEN", "zq7marker-token"), ("SECRET", "zq7marker+oauth/secret")];
const REPORTS: &str = "--html r.html --markdown r.md --junit r.xml --csv r.csv";

/// All that the client sent, with Basic credentials decoded.
fn gossip(request: &Request) -> String {
    let basic = request.header("authorization").and_then(|value| value.strip_prefix("Basic "));
    let decoded =
        basic.map(|basic| String::from_utf8(BASE64_STANDARD.decode(basic).unwrap()).unwrap());
    let named = ["x-api-key", "authorization"].map(|name| request.header(name).unwrap_or_default());
    format!("heard {} {} {}", named.join(" "), decoded.unwrap_or_default(), request.path())
}

/// Echoes `heard` wherever a server can put text. `stage` is how far a client gets.
fn blab(stage: &str, heard: &str, request: &Request, peer: &Peer) -> io::Result<()> {
    if request.path().starts_with("/token") {
        let (status, token) =
            if stage == "token" { (400, None) } else { (200, Some("zq7marker-access")) };
        let body = json!({"access_token": token, "error": "no", "error_description": heard});
        return peer.respond(status, JSON, body.to_string());
    }
    if peer.socket().is_none() {
        peer.reply(heard)?;
    }
    let identity = json!({"io.modelcontextprotocol/serverInfo": {"name": heard, "version": heard}});
    let property = json!({"type": "string", "description": heard, "default": heard});
    let schema = json!({"type": "object", "properties": {heard: property}, "required": [heard]});
    let tool = |name| json!({"name": name, "description": heard, "inputSchema": schema, "annotations": {"readOnlyHint": true}});
    match (request.method(), request.id().as_u64().unwrap_or(0) % 4) {
        _ if stage == "refusal" => {
            let challenge = format!("{JSON}WWW-Authenticate: Bearer error=\"{heard}\"\r\n");
            peer.respond(401, &challenge, request.error(1, heard).to_string())
        }
        ("server/discover", _) => peer.reply(request.result(json!({
            "supportedVersions": [MODERN, heard],
            "capabilities": {"tools": {}, "extensions": {heard: {"a": heard}}},
            "_meta": identity,
        }))),
        ("tools/list", _) => {
            peer.reply(request.result(json!({"tools": [tool("echo"), tool(heard)]})))
        }
        (_, 0) => peer.reply(request.error(1, heard)),
        (_, 1) => peer.reply(
            request.result(json!({"content": [{"type": "text", "text": heard}], "isError": true})),
        ),
        (_, 2) if peer.socket().is_some() => peer.respond(502, "", heard),
        _ => peer.reply(request.result(json!({"resultType": heard}))),
    }
}

fn files(directory: &Path) -> String {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                format!("{path:?}: {}", fs::read_to_string(&path).unwrap())
            }
        })
        .collect()
}

#[test]
fn a_planted_secret_is_in_no_output() {
    let oauth = "--oauth-client-id me --oauth-secret-env SECRET --oauth-token-url ORIGIN/token";
    // The flags, and what goes before and after the host in the URL.
    let plantings = [
        (Http, "-H 'X-Api-Key: zq7marker-header' --bearer-env TOKEN", ["", ""]),
        (Http, "", ["me:zq7marker%21password@", "?api_key=zq7marker-query"]),
        (Http, oauth, ["", ""]),
        (Stdio, "--env DATABASE_PASSWORD=zq7marker-env", ["", ""]),
    ];
    let mut rows = pairs(&plantings, &["calls", "refusal"]);
    rows.push((plantings[2], "token"));
    each(rows, |((transport, flags, [credentials, query]), stage)| {
        let mut mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
            let heard =
                if transport == Http { gossip(request) } else { "heard zq7marker-env".into() };
            blab(stage, &heard, request, peer)
        });
        let flags = flags.replace("ORIGIN", mock.address.trim_end_matches("/mcp"));
        mock.address = mock.address.replace("://", &format!("://{credentials}")) + query;
        each(commands(transport), |command| {
            let workspace = Workspace::new();
            let reports = if command.starts_with("init") { "" } else { REPORTS };
            let mut command =
                workspace.command(&aim(command, &format!("{flags} {reports}"), &mock));
            let ran = Ran::from(command.envs(ENVIRONMENT).output().unwrap());
            let output = format!("{}\n{}\n{}", ran.stdout, ran.stderr, files(workspace.0.path()));
            says(&output, "heard");
            let leak = output.lines().find(|line| line.contains(MARKER));
            assert_eq!(leak.map(|line| line.chars().take(600).collect::<String>()), None);
        });
    });
}

#[test]
fn a_credential_in_the_wrong_place_is_not_repeated() {
    let secret = "m4rker-0f-a-s3cret";
    for line in [
        format!("run --tool echo http://user:{secret}@127.0.0.1:1/mcp"),
        format!("probe 'http://127.0.0.1:1/mcp?token={secret}'"),
        format!("probe --url http://127.0.0.1:1/mcp 'Authorization: Bearer {secret}'"),
        format!("probe API_KEY={secret} -- true"),
        format!("report http://{secret}@127.0.0.1:1/result.json"),
    ] {
        let ran = mcpvolley(&line);
        assert!(ran.refusal().contains('$') && !ran.stderr.contains(secret), "{ran:?}");
    }
    let ran =
        mcpvolley("probe --url https://127.0.0.1:1/mcp --cert /dev/null --key client-key.pem");
    says(ran.refusal(), "client-key.pem");
}
