//! A secret that a server echoes is in no output of any command.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::TcpStream,
    path::Path,
    process,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::harness::*;

/// Every secret holds this, so that a part of one is found too. Base64 never holds it by chance.
const MARKER: &str = "zq7~";
const ENVIRONMENT: [(&str, &str); 5] = [
    ("TOKEN", "zq7~bearer"),
    ("SECRET", "zq7~oauth+se/cret"),
    ("X", "zq7~variable"),
    ("DATABASE_URL", "postgres://app:zq7~inherited@db.example/app"),
    ("MYSQL_PWD", "zq7~mysql"),
];
const REPORTS: &str = "--html r.html --markdown r.md --junit r.xml --csv r.csv --hlog r.hlog";

/// Each secret that the client sent, with Basic credentials decoded. None has its name beside it,
/// so each is hidden only if it was registered.
fn gossip(request: &Request) -> String {
    let basic = request.header("authorization").and_then(|value| value.strip_prefix("Basic "));
    let decoded = basic.map(|basic| BASE64_STANDARD.decode(basic).unwrap()).unwrap_or_default();
    let sent = format!("{} {} {}", request.head, String::from_utf8(decoded).unwrap(), request.body);
    let rests = sent.split(MARKER).skip(1);
    let ends = |c: char| !c.is_ascii_alphanumeric() && !"%!".contains(c);
    rests.fold("heard".to_owned(), |heard, rest| {
        format!("{heard} {MARKER}{}", rest.split(ends).next().unwrap())
    })
}

/// Echoes `heard` wherever a server can put text. `stage` is how far a client gets.
fn blab(stage: &str, heard: &str, request: &Request, peer: &Peer) -> io::Result<()> {
    if request.path().starts_with("/token") {
        let (status, token) =
            if stage == "token" { (400, None) } else { (200, Some("zq7~access")) };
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

/// The name and the text of each file under `directory`.
fn files(directory: &Path) -> Vec<String> {
    let read = |path: &Path| match path.is_dir() {
        true => files(path),
        false => vec![format!("{path:?}: {}", fs::read_to_string(path).unwrap())],
    };
    directory.read_dir().unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

/// Runs a command with every report, and returns all that it printed and wrote. No secret may be
/// in that, and each of `variables` must be, which shows that its secret got as far as an output.
#[track_caller]
fn hides(variables: &str, workspace: &Workspace, line: &str) -> Ran {
    let line = match line.split_once(' ').unwrap() {
        ("init", _) => line.to_owned(),
        (command, rest) => format!("{command} {REPORTS} {rest}"),
    };
    let before = files(workspace.0.path());
    let ran = Ran::from(workspace.command(&line).envs(ENVIRONMENT).output().unwrap());
    let mut written = files(workspace.0.path());
    written.retain(|file| !before.contains(file));
    let output = format!("{}\n{}\n{}", ran.stdout, ran.stderr, written.join("\n"));
    let leak = output.lines().find(|line| line.to_lowercase().contains(MARKER));
    assert_eq!(leak.map(|line| line.chars().take(600).collect::<String>()), None);
    for variable in variables.split_whitespace() {
        let is_shown = [format!("${variable}"), format!("${{{variable}}}")];
        assert!(is_shown.iter().any(|shown| output.contains(shown)), "no ${variable}: {ran:?}");
    }
    ran
}

#[test]
fn a_secret_of_the_target_is_in_no_output() {
    let headers = "-H 'X-Api-Key: zq7~header' -H 'X-Tenant: zq7~s' --bearer-env TOKEN";
    let oauth = "--oauth-client-id me --oauth-secret-env SECRET --oauth-token-url ORIGIN/token";
    let url = ["me:zq7~pass%21word@", "/zq7~4f9a1c2e7b?api_key=zq7~query"];
    let words = " --connection 'Host=db;Pwd=zq7~connection;Ssl=true' --passphrase zq7~word";
    // The flags, what goes before and after the host or command, and the variables to expect.
    let plantings = [
        (Http, headers, ["", ""], "X_API_KEY X_TENANT TOKEN"),
        (Http, "", url, "URL_PASSWORD URL_TOKEN API_KEY"),
        (Http, oauth, ["", ""], "OAUTH_TOKEN"),
        (Stdio, "--env DB=zq7~env1", ["", words], "DB PASSWORD PASSPHRASE URL_PASSWORD MYSQL_PWD"),
    ];
    let mut rows = pairs(&plantings, &["calls", "refusal"]);
    rows.push(((Http, oauth, ["", ""], "SECRET"), "token"));
    each(rows, |((transport, flags, [before, after], variables), stage)| {
        let mut mock = Mock::new(transport, move |request: &Request, peer: &Peer| {
            let heard = match transport {
                Http if stage == "token" => "heard zq7~oauth%2Bse%2Fcret".to_owned(),
                Http => gossip(request),
                Stdio => "heard zq7~env1 zq7~connection zq7~word zq7~inherited zq7~mysql".into(),
            };
            blab(stage, &heard, request, peer)
        });
        let flags = flags.replace("ORIGIN", mock.address.trim_end_matches("/mcp"));
        mock.address = mock.address.replace("://", &format!("://{before}")) + after;
        each(commands(transport), |command| {
            hides(variables, &Workspace::new(), &aim(command, &flags, &mock));
        });
    });
}

#[test]
fn the_last_words_of_a_process_hold_no_secret() {
    let script = r#"echo "heard $DATABASE_URL $MYSQL_PWD $2" >&2; exit 1"#;
    let crash = "sh crash.sh --password zq7~word";
    let mock = Mock::modern(Http, |request: &Request, peer: &Peer| peer.reply(request.ok()));
    let mut lines: Vec<_> =
        commands(Stdio).iter().map(|command| aim_at(command, "", Stdio, crash)).collect();
    for command in ["run", "capacity", "scale"] {
        lines.push(format!("{command} --tool echo --spawn '{crash} {{port}}'"));
    }
    lines.push(format!("scale --tool echo --resize '{crash} {{replicas}}' {}", mock.target()));
    each(lines, |line| {
        let ran = hides("", &Workspace::new().with_file("crash.sh", script), &line);
        let words = "heard postgres://app:$URL_PASSWORD@db.example/app $MYSQL_PWD $PASSWORD";
        says(&ran.stderr, words);
    });
}

const SCENARIO: &str = r#"
[data]
users = { file = "users.csv" }
rows = { file = "rows.jsonl" }

[[flow]]
[[flow.step]]
tool = "echo"
args = { step = "login" }
capture = { token = "/structuredContent/value", grant = "/structuredContent/other" }
[[flow.step]]
tool = "echo"
expect.error = "rpc_error"
[flow.step.args]
step = "ask"
texts = ["{{users.password}}", "{{token}}", "{{env.X}}", "{{rows}}", "Host=db;Pwd=zq7~connection"]
deep = [{ er = { client_secret = "zq7~literal", api_key = "{{users.code}}", jwt = "{{grant}}" } }]

[[answer]]
content = { passphrase = "zq7~answer" }
"#;

/// Issues tokens at a login, asks one question, and then fails with all that it has heard.
fn talkative(request: &Request, peer: &Peer) -> io::Result<()> {
    let (params, id) = (request.params(), request.id().as_u64().unwrap_or(0));
    let form = json!({"type": "object", "properties": {"passphrase": {"type": "string"}}});
    let question = json!({"method": "elicitation/create", "params": {"message": "?", "requestedSchema": form}});
    let issued = json!({"value": format!("zq7~issued{id}"), "other": format!("zq7~granted{id}")});
    peer.reply(request.result(match params["arguments"]["step"].as_str() {
        Some("login") => json!({"content": [], "structuredContent": issued}),
        Some("ask") if params["inputResponses"].is_null() => {
            json!({"resultType": "input_required", "inputRequests": {"q": question}})
        }
        _ => json!({"content": [{"type": "text", "text": gossip(request)}], "isError": true}),
    }))
}

fn with_scenario() -> Workspace {
    Workspace::new()
        .with_file("s.toml", SCENARIO)
        .with_file("users.csv", "password,code\nzq7~cell1,zq7~code1\nzq7~cell2,zq7~code2\n")
        .with_file("rows.jsonl", r#"{"user": "al", "login": {"passcode": "zq7~row"}}"#)
}

#[test]
fn a_secret_of_the_workload_is_in_no_output() {
    let mock = Mock::modern(Http, talkative);
    let loads = COMMANDS.into_iter().filter(|command| is_load(command));
    let commands = loads.map(|command| command.replace("--tool echo", "s.toml"));
    each(commands.chain(["check s.toml".to_owned()]), |command| {
        let variables = "PASSWORD TOKEN X PASSCODE CLIENT_SECRET API_KEY JWT PASSPHRASE";
        let ran = hides(variables, &with_scenario(), &aim(&command, "", &mock));
        if name(&command) == "run" {
            let sent = "$PASSWORD $TOKEN $X $PASSCODE $PASSWORD $CLIENT_SECRET $API_KEY $JWT";
            says(&ran.stdout, &format!("heard {sent} $PASSPHRASE"));
        }
    });
}

#[test]
fn a_run_that_is_under_way_shows_no_secret_in_its_metrics_or_its_checkpoint() {
    let mock = Mock::modern(Http, talkative);
    let scenario =
        "[[call]]\nname = 'as zq7~literal'\ntool = 'echo'\nargs.password = 'zq7~literal'";
    let workspace = Workspace::new().with_file("s.toml", scenario);
    let line = aim("run s.toml", "--rate 5 --duration 2min --prometheus 0 --out r.json", &mock);
    let mut run = workspace.command(&line).stderr(process::Stdio::piped()).spawn().unwrap();
    let announced = BufReader::new(run.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let checkpoint = eventually(|| fs::read_to_string(workspace.0.path().join("r.json")).ok());
    let mut scrape = TcpStream::connect(announced.split('/').nth(2).unwrap()).unwrap();
    scrape.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let page = io::read_to_string(scrape).unwrap();
    run.kill().and_then(|()| run.wait()).unwrap();
    says(&checkpoint, "heard $PASSWORD");
    says(&page, r#"call="as $PASSWORD""#);
    assert!(!(checkpoint + &page).contains(MARKER));
}

#[test]
fn a_finding_is_saved_without_its_secrets_and_replays_once_they_are_exported() {
    let arguments = json!({
        "message": "{{env.X}}",
        "old": {"password": "zq7~old1"},
        "new": {"password": "zq7~new2", "pin": 4821},
        "price": "$HOME",
    });
    let mut sent = arguments.clone();
    sent["message"] = "zq7~variable".into();
    let (mock, workspace) = (Mock::modern(Http, talkative), Workspace::new());
    for command in ["fuzz --seed 1 --cases 10", "check"] {
        let flags = format!("--tool echo --args '{arguments}' --out found.json");
        hides("X PASSWORD PASSWORD_2 PIN", &workspace, &aim(command, &flags, &mock));
    }
    let found = saved(&workspace, "found.json");
    assert_eq!(found["variables"], json!(["PASSWORD", "PASSWORD_2", "PIN", "X"]));
    hides("", &workspace, "report found.json");

    let again = Mock::modern(Http, talkative);
    let line = aim("replay found.json", "--json", &again);
    says(hides("", &workspace, &line).refusal(), "export PASSWORD, PASSWORD_2, PIN with");
    assert_eq!(again.seen("tools/call").len(), 0);

    let exported = [("PASSWORD", "zq7~old1"), ("PASSWORD_2", "zq7~new2"), ("PIN", "4821")];
    let output = workspace.command(&line).envs(ENVIRONMENT).envs(exported).output();
    let replayed = Ran::from(output.unwrap()).result(1);
    assert!(!replayed.to_string().contains(MARKER));
    assert_eq!((&replayed["fixed"], &replayed["variables"]), (&Value::Null, &found["variables"]));
    assert!(again.seen("tools/call").iter().any(|call| call.params()["arguments"] == sent));
}

#[test]
fn a_saved_finding_is_data_and_never_a_template_or_a_command() {
    let (mock, workspace) = (Mock::modern(Http, talkative), Workspace::new());
    let flags = r#"--tool echo --args '{"a": "{{{{env.X}} {{{{b", "n": 0.10000000000000000001}' --out found.json"#;
    workspace.run(&aim("check", flags, &mock));
    let mut found = saved(&workspace, "found.json");
    assert_eq!(
        found["named_tools"]["echo"],
        json!({"a": "{{env.X}} {{b", "n": "{{0.10000000000000000001}}"})
    );
    let replayed = hides("", &workspace, &aim("replay found.json", "--json", &mock)).result(1);
    assert_eq!(replayed["named_tools"], found["named_tools"]);

    found["variables"] = json!(["A;touch x"]);
    found["findings"][0]["case"]["note"] = "$A;touch x".into();
    let workspace = workspace.with_file("found.json", found.to_string());
    says(workspace.run(&aim("replay found.json", "", &mock)).refusal(), "export 'A;touch x' with");
}

#[test]
fn a_result_that_holds_a_password_still_compares_and_spreads_it_no_further() {
    let (mock, workspace) = (Mock::modern(Http, talkative), Workspace::new());
    let run = |password: &str, flags: &str| {
        let arguments = json!({"login": {"password": password}});
        let line =
            format!("run --tool echo --args '{arguments}' --calls 4 {flags} {}", mock.target());
        hides("PASSWORD", &workspace, &line)
    };
    run("zq7~first", "--out new.json");
    // This is how releases that did not hide it saved the same run.
    let old = workspace.read("new.json").replace("$PASSWORD", "zq7~first");
    fs::write(workspace.0.path().join("old.json"), old).unwrap();
    for line in ["report old.json", "merge old.json", "compare old.json new.json"] {
        let ran = hides("PASSWORD", &workspace, line);
        assert_ne!(ran.code, Some(2), "{ran:?}");
    }
    let ran = run("zq7~changed", "--baseline old.json --json");
    assert!(ran.result(1)["baseline"]["verdict"].is_string());
}

#[test]
fn a_password_that_is_an_ordinary_word_changes_nothing_else() {
    let mock = Mock::modern(Http, talkative);
    let check = |password: &str| {
        let flags = format!("--tool echo --args '{}' --json", json!({"password": password}));
        let found = mcpvolley(&aim("check", &flags, &mock)).result(1);
        assert_eq!(found["named_tools"], json!({"echo": {"password": "$PASSWORD"}}));
        let fields = ["id", "rule", "level", "message", "specification"];
        let describe = |finding: &Value| json!(fields.map(|field| &finding[field]));
        let findings: Vec<_> = found["findings"].as_array().unwrap().iter().map(describe).collect();
        json!([
            findings,
            found["rules"].as_array().unwrap().iter().map(|one| &one["rule"]).collect::<Vec<_>>()
        ])
    };
    let expected = check("zq7~unusual");
    each(["origin", "request", "must"], |word| {
        says(&expected.to_string(), word);
        assert_eq!(check(word), expected);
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
