//! Each host's configuration file starts or reaches a real server as that host would.

mod machine;

use serde_json::{Value, json};

use self::machine::{KEY, Machine};
use crate::support::{
    command::mcpvolley,
    each,
    mock::{Mock, Peer, Request, Transport},
};

/// A file with the one server `entry`, listed where the host that uses this file lists it.
fn listing(file: &str, entry: &str) -> String {
    let list = match file {
        _ if file.contains(".toml") => return format!("[mcp_servers.x]\n{entry}"),
        _ if file.contains("flat") => return format!(r#"{{"mcp": {{{entry}}}}}"#),
        _ if file.contains("vscode") => "servers",
        _ if file.contains("opencode") => "mcp",
        _ if file.contains("zed") => "context_servers",
        _ => "mcpServers",
    };
    format!(r#"{{"{list}": {{"x": {{{entry}}}}}}}"#)
}

const VSCODE: &str = "app/.vscode/mcp.json";
const CURSOR: &str = "app/.cursor/mcp.json";
const CLAUDE_CODE: &str = "app/.mcp.json";
const DESKTOP: &str = "home/Library/Claude/claude_desktop_config.json";
const GEMINI: &str = "app/.gemini/settings.json";
const OPENCODE: &str = "app/opencode.json";
const CODEX: &str = "home/.codex/config.toml";
const ZED: &str = "app/.zed/settings.json";
const WINDSURF: &str = "home/.codeium/windsurf/mcp_config.json";
const UNKNOWN: &str = "app/servers.json";

#[test]
fn the_key_reaches_a_stdio_server_in_the_folder_that_its_host_would_use() {
    let rows = [
        (VSCODE, r#""type": "stdio", <sh>, "envFile": "${workspaceFolder}/.env""#, "app"),
        (VSCODE, r#"<sh>, "env": {"FIELD_KEY": "${input:api-key}"}, "cwd": "sub""#, "app/sub"),
        (VSCODE, r#"<sh>, "env": {"FIELD_KEY": "${env:MY_KEY}"}, "cwd": "${userHome}""#, "home"),
        // VS Code adds to the PATH, so `sh` is still found.
        (VSCODE, r#"<sh>, "envFile": ".env", "env": {"PATH": "<root>/home"}"#, "app"),
        (CURSOR, r#"<sh>, "envFile": ".env", "env": {"UNSET_HERE": null}"#, "app"),
        ("home/.cursor/mcp.json", r#"<sh>, "envFile": "${workspaceFolder}/../app/.env""#, "here"),
        (CLAUDE_CODE, r#"<sh>, "env": {"FIELD_KEY": "${MY_KEY}"}"#, "app"),
        (CLAUDE_CODE, r#"<sh>, "env": {"FIELD_KEY": "${UNSET:-letmein-42}"}"#, "app"),
        (DESKTOP, r#"<sh>, "env": {"FIELD_KEY": "letmein-42"}"#, "here"),
        (GEMINI, r#"<sh>, "env": {"FIELD_KEY": "$MY_KEY"}, "trust": true"#, "app"),
        (GEMINI, r#"<sh>, "env": {"FIELD_KEY": "$FROM_FILE"}, "cwd": "./sub""#, "app/sub"),
        (
            OPENCODE,
            r#""type": "local", "command": ["sh", "../server.sh"],
               "environment": {"FIELD_KEY": "{env:MY_KEY}"}"#,
            "app",
        ),
        (
            "home/.config/opencode/opencode.jsonc",
            r#""command": ["sh", "../server.sh"],
               "environment": {"FIELD_KEY": "{file:../../key.txt}"}"#,
            "here",
        ),
        (
            CODEX,
            "command = 'sh'\nargs = ['../server.sh']\ncwd = '<root>/app'\n\
             env = { FIELD_KEY = 'letmein-42' }\nenv_vars = ['ROOT']",
            "app",
        ),
        (ZED, r#""source": "custom", <sh>, "env": {"FIELD_KEY": "letmein-42"}"#, "app"),
        (
            ZED,
            r#""settings": {}, "command": {
               "path": "sh", "args": ["../server.sh"], "env": {"FIELD_KEY": "letmein-42"}}"#,
            "app",
        ),
        (WINDSURF, r#"<sh>, "env": {"FIELD_KEY": "${file:~/key.txt}"}"#, "here"),
        (UNKNOWN, r#"<sh>, "env": {"FIELD_KEY": "${OWN}", "OWN": "letmein-42"}"#, "here"),
        ("app/flat.json", r#"<sh>, "envFile": ".env""#, "here"),
        ("app/a.json --config-host gemini", r#"<sh>, "env": {"FIELD_KEY": "$MY_KEY"}"#, "here"),
        // What a flag replaces is not looked up.
        (
            "app/.vscode/mcp.json --env FIELD_KEY=letmein-42 --cwd .",
            r#"<sh>, "env": {"FIELD_KEY": "${input:other}"}, "cwd": "${fileDirname}""#,
            "here",
        ),
    ];
    each(rows, |(file, entry, folder)| {
        let started = Machine::new().start(file, listing(file, entry));
        assert_eq!(started, [&format!("<root>/{folder}"), KEY]);
    });
}

#[test]
fn the_key_reaches_an_http_server() {
    let rows = [
        (VSCODE, r#""type": "http", "url": "<url>", "headers": {"X-Api-Key": "${input:api-key}"}"#),
        (CURSOR, r#""url": "<url>", "headers": {"Authorization": "Bearer ${env:MY_KEY}"}"#),
        (CLAUDE_CODE, r#""url": "${BASE:-<url>}", "headers": {"X-Api-Key": "${MY_KEY}"}"#),
        (GEMINI, r#""httpUrl": "<url>", "url": "old", "headers": {"X-Api-Key": "$MY_KEY"}"#),
        (
            OPENCODE,
            r#""type": "remote", "url": "<url>", "oauth": false,
               "headers": {"X-Api-Key": "{file:~/key.txt}"}"#,
        ),
        (CODEX, "url = '<url>'\nbearer_token_env_var = 'MY_KEY'"),
        (CODEX, "url = '<url>'\nenv_http_headers = { X-Api-Key = 'MY_KEY' }"),
        (
            CODEX,
            "url = '<url>'\nhttp_headers = { X-Api-Key = 'letmein-42' }\n\
             env_http_headers = { X-Api-Key = 'UNSET' }",
        ),
        (ZED, r#""url": "<url>", "headers": {"X-Api-Key": "letmein-42"}"#),
        (WINDSURF, r#""serverUrl": "<url>", "headers": {"X-Api-Key": "${env:MY_KEY}"}"#),
        (
            UNKNOWN,
            r#""url": "<url>", "env": {"K": "letmein-42"}, "headers": {"X-Api-Key": "${K}"}"#,
        ),
        (
            "app/.mcp.json --bearer-env MY_KEY",
            r#""url": "<url>", "headersHelper": "./sign-in", "headers": {"Authorization": "${NO}"}"#,
        ),
    ];
    each(rows, |(file, entry)| {
        let server = Mock::new(Transport::Http, |request: &Request, peer: &Peer| {
            let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
            match (request.header("x-api-key").or(token), request.method()) {
                (Some(KEY), "tools/call") => peer.reply(request.error(-32000, KEY)),
                (Some(KEY), _) => peer.be_modern(request),
                _ => peer.respond(401, "", ""),
            }
        });
        let entry = entry.replace("<url>", &format!("http://{}/mcp", server.socket_address()));
        // The server takes the key and then repeats it in an error, where it must be hidden.
        let ran = Machine::new().run(file, listing(file, &entry));
        assert_eq!(server.seen("tools/call").len(), 1, "{ran:?}");
        assert!(ran.result(1)["samples"].to_string().contains('$'), "{ran:?}");
        assert!(!ran.stdout.contains(KEY), "{ran:?}");
    });
}

#[test]
fn each_host_expands_its_own_placeholders_and_passes_on_the_others() {
    let words = ["p$MY_KEY", "${MY_KEY}", "${env:MY_KEY}", "{env:MY_KEY}", "${userHome}", "~/a"];
    let home = "<root>/home";
    let rows = [
        (VSCODE, vec![(2, KEY), (4, home), (5, "<root>/home/a")]),
        (CURSOR, vec![(2, KEY), (4, home)]),
        (WINDSURF, vec![(2, KEY)]),
        (OPENCODE, vec![(2, "$letmein-42"), (3, KEY)]),
        (CLAUDE_CODE, vec![(1, KEY)]),
        (GEMINI, vec![(0, "pletmein-42"), (1, KEY)]),
        (DESKTOP, vec![]),
        (ZED, vec![]),
        (CODEX, vec![]),
    ];
    each(rows, |(file, changes)| {
        let args = json!([&["<root>/server.sh"], &words[..]].concat());
        // Where `${userHome}` is a variable, the entry's own `env` has it for the server to expand.
        let entry = match file {
            CODEX => format!("command = 'sh'\nargs = {args}\nenv.FIELD_KEY = 'pa$$w${{'"),
            _ => format!(
                r#""command": "sh", "args": {args}, "env": {{"userHome": "own", "FIELD_KEY": "pa{}"}}"#,
                if file == GEMINI { r"\\$\\$w${" } else { "$$w${" }
            ),
        };
        let mut expected = words;
        changes.into_iter().for_each(|(index, word)| expected[index] = word);
        let started = Machine::new().start(file, listing(file, &entry));
        assert_eq!((&*started[1], json!(started[2..])), ("pa$$w${", json!(expected)));
    });
}

#[test]
fn an_env_file_is_read_as_the_hosts_read_it() {
    let rows = [
        ("FIELD_KEY=pa$MY_KEY two words # a note", "pa$MY_KEY two words"),
        ("\u{feff}export FIELD_KEY = \"a#b\\nc\" # a note\r\n\r\nOTHER=1\r\n", "a#b\nc"),
        (
            "My keys\nA=\"open\nFIELD_KEY=first\n# FIELD_KEY=no\nFIELD_KEY: 'C:\\new'\nB=\"\"",
            "C:\\new",
        ),
        ("FIELD_KEY=\"-----BEGIN\nA=b\n-----END\"\n", "-----BEGIN\nA=b\n-----END"),
        ("FIELD_KEY={\"colour\": \"#fff\"}\rB=2", "{\"colour\": \"#fff\"}"),
        ("FIELD_KEY=\nB=2", ""),
    ];
    each(rows, |(text, value)| {
        let machine = Machine::new();
        machine.write("app/.env", text);
        assert_eq!(machine.start(VSCODE, listing(VSCODE, r#"<sh>, "envFile": ".env""#))[1], value);
    });
    let entry = r#"<sh>, "env": {"FIELD_KEY": 7}, "envFile": ".env""#;
    assert_eq!(Machine::new().start(VSCODE, listing(VSCODE, entry))[1], "7");
}

#[test]
fn vs_codes_settings_and_workspace_files_are_read_with_their_inputs_and_folders() {
    let mcp = r#""mcp": {
        "inputs": [{"id": "region", "type": "promptString", "default": "north"}], // A comment.
        "servers": {"x": {"command": "sh", "env": {"FIELD_KEY": "${input:region}"},
            "args": ["<root>/server.sh", "${workspaceFolderBasename}${/}", "${workspaceFolder:<name>}"],
        }}}"#;
    let settings = format!("{{{}}}", mcp.replace("<name>", "here"));
    let started = Machine::new().start("home/.config/Code/User/settings.json", settings);
    assert_eq!(started, ["<root>/here", "north", "here/", "<root>/here"]);

    let folders = r#""folders": [{"path": "app"}, {"path": "app/sub", "name": "Docs"}]"#;
    let workspace = format!(r#"{{{folders}, "settings": {{{}}}}}"#, mcp.replace("<name>", "Docs"));
    let started = Machine::new().start("all.code-workspace", workspace);
    assert_eq!(started, ["<root>/app", "north", "app/", "<root>/app/sub"]);
}

#[test]
fn claude_codes_server_is_that_of_the_current_project_and_then_the_users() {
    let list = |owner: &str, names: &[&str]| {
        let args = ["-c", r#"sh "$ROOT/server.sh" "$CLAUDE_PROJECT_DIR""#];
        let entry = json!({"command": "sh", "args": args, "env": {"FIELD_KEY": owner}});
        json!({"mcpServers": names.iter().map(|name| (*name, entry.clone())).collect::<Value>()})
    };
    let mut file = list("user", &["a", "b"]);
    file["projects"] = json!({
        "<root>/here": list("current", &["a"]),
        "<root>/app": list("app", &["a", "b", "c", "d"]),
        "<root>/app/sub": list("sub", &["d"]),
        "<root>/home": {"history": []},
    });
    let with = |name: &str| format!("home/.claude.json --server {name}");
    let rows = [("a", "current", "here"), ("b", "user", "here"), ("c", "app", "app")];
    each(rows, |(name, owner, folder)| {
        let folder = format!("<root>/{folder}");
        assert_eq!(Machine::new().start(&with(name), file.to_string()), [&folder, owner, &folder]);
    });
    let ran = Machine::new().run(&with("d"), file.to_string());
    assert!(ran.refusal().contains("several projects have a server \"d\""), "{ran:?}");
}

#[test]
fn the_folder_that_claude_code_passes_on_stays_readable() {
    let machine = Machine::new();
    let entry = r#""command": "sh", "args": ["<root>/app/../server.sh"]"#;
    let result = machine.run(CLAUDE_CODE, listing(CLAUDE_CODE, entry)).result(0);
    assert!(result["target"].to_string().contains("/app/../server.sh"), "{}", result["target"]);
}

#[test]
fn a_server_that_is_turned_off_starts_only_when_it_is_named() {
    let file = r#"{"old": {<sh>, "disabled": true, "env": {"FIELD_KEY": "old"}}, "new": {<sh>}}"#;
    assert_eq!(Machine::new().start("a.json", file)[1], "");
    assert_eq!(Machine::new().start("a.json --server old", file)[1], "old");
}

#[test]
fn what_cannot_be_done_as_the_host_would_is_refused_by_name() {
    let url = r#""url": "http://127.0.0.1:1/mcp""#;
    let rows = [
        (VSCODE, r#"<sh>, "env": {"A": "${input:db-url}"}"#, "variable MCPVOLLEY_INPUT_DB_URL"),
        (
            VSCODE,
            r#"<sh>, "env": {"A": "${env:UNSET}"}"#,
            r#""env.A", the environment variable UN"#,
        ),
        (VSCODE, r#"<sh>, "cwd": "${config:a.b}""#, "only the editor knows ${config:a.b}"),
        (VSCODE, r#"<sh>, "cwd": "${workspaceFolder:b}""#, "no workspace folder \"b\""),
        (VSCODE, r#"<sh>, "envFile": "gone.env""#, "app/gone.env"),
        (VSCODE, r#"<sh>, "sandboxEnabled": true"#, "the key \"sandboxEnabled\""),
        (VSCODE, r#"<sh>, "env": {"MY_KEY": null}"#, "\"env.MY_KEY\" is null"),
        (CURSOR, r#"<sh>, "sandboxEnabled": false, "inheritEnv": false"#, "\"inheritEnv\""),
        (CLAUDE_CODE, r#""type": "ws", <url>"#, "its \"type\" is \"ws\""),
        (CLAUDE_CODE, r#"<url>, "headersHelper": "./sign-in""#, "\"headersHelper\""),
        (GEMINI, r#"<url>, "authProviderType": "google_credentials""#, "--bearer-env"),
        (GEMINI, r#"<sh>, "env": {"A": "pa$hidden"}"#, r"write \\$"),
        (OPENCODE, r#"<url>, "enabled": false"#, "name it with --server"),
        (CODEX, "command = 'sh'\nexperimental_environment = 'remote'", "experimental_environment"),
        (CODEX, "command = 'sh'\nenv_vars = [{ name = 'A', source = 'remote' }]", "\"env_vars\""),
        (CODEX, "command = 'sh'\nenv.A = hidden", "line 3"),
        (CODEX, "command =\u{a0}'sh'", "line 2 (found the typographic"),
        (DESKTOP, "\n  “command”: “sh”", "line 2 column 3 (found the typographic '“')"),
        (ZED, r#""settings": {"token": "hidden"}"#, "an extension"),
        (UNKNOWN, r#"<sh>, "env": {"A": "hidden$MY_KEY"}"#, "--config-host"),
        (UNKNOWN, r#"<url>, "headers": {"A": "Bearer $UNSET"}"#, "--config-host"),
        (UNKNOWN, r#"<sh>, "env": {"A": "{env:MY_KEY}"}"#, "--config-host"),
        (UNKNOWN, r#"<sh>, <url>"#, "both"),
        (UNKNOWN, r#""command": "sh", "args": "hidden""#, "\"args\" must be a list"),
    ];
    each(rows, |(file, entry, cause)| {
        let machine = Machine::new();
        let ran = machine.run(file, listing(file, &entry.replace("<url>", url)));
        assert!(ran.refusal().contains(cause) && !ran.stderr.contains("hidden"), "{ran:?}");
        assert!(!machine.root.join("started").exists());
    });
}

#[test]
fn variables_that_double_each_other_stop_at_the_limit() {
    let doubled = (1..60).map(|n| (format!("V{n}"), format!("${{V{0}}}${{V{0}}}", n - 1)));
    let env: Value = doubled.chain([("V0".to_owned(), "a".to_owned())]).collect();
    let ran = Machine::new().run(UNKNOWN, listing(UNKNOWN, &format!(r#"<sh>, "env": {env}"#)));
    assert!(ran.refusal().contains("the limit of 1 MiB"), "{ran:?}");
}

#[test]
fn a_host_without_a_file_is_refused() {
    assert!(mcpvolley("probe --config-host zed -- SELF").refusal().contains("add --config FILE"));
}

#[test]
fn cursors_command_may_be_a_whole_line_or_a_path_with_a_space() {
    let machine = Machine::new();
    let line = r#""command": "sh ${workspaceFolder}/../server.sh 'a b'", "args": ["c"]"#;
    assert_eq!(machine.start(CURSOR, listing(CURSOR, line))[2..], ["a b", "c"]);

    std::os::unix::fs::symlink("/bin/sh", machine.root.join("app/my sh")).unwrap();
    let path = r#""command": "${workspaceFolder}/my sh", "args": ["../server.sh", "c"]"#;
    assert_eq!(machine.start(CURSOR, listing(CURSOR, path))[2..], ["c"]);
}
