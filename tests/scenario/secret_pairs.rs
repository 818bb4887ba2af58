//! Secrets whose name stands beside them, and the variables of a server that are no secrets.

use serde_json::{Value, json};

use crate::support::*;

/// Each way to write a name and its value without making the name a key.
fn pairs(name: &str, value: &str) -> [Value; 9] {
    [
        json!([{"name": name, "value": value}]),
        json!({"Value": value, "Key": name}),
        json!({"header": name, "values": [value]}),
        json!([[name, value]]),
        json!([format!("{name}={value}")]),
        json!([format!("{name}: {value}")]),
        json!(format!("Accept: text/plain\r\n{name}: {value}\r\n")),
        json!(["run", format!("--{name}"), value, "now"]),
        json!(["run", format!("--{name}={value}")]),
    ]
}

/// The arguments as a result describes them, and what is shown of a server's `echo`.
fn shown(arguments: &Value, echo: &str) -> (Value, String) {
    let arguments = json!({"a": arguments}).to_string();
    let plan = from_flags(&["--url", URL, "--tool", "any", "--args", &arguments]).unwrap();
    (plan.describe()["calls"][0]["args"]["a"].clone(), plan.target.secrets.redact(echo).into())
}

#[test]
fn a_value_beside_a_secret_name_is_hidden() {
    for (name, scheme, secret, variable) in [
        ("Authorization", "Bearer ", "nvSECRET12345678", "$AUTHORIZATION"),
        ("DB_PASSWORD", "", "two,odd w0rds", "$DB_PASSWORD"),
        ("X-Api-Key", "", "sesame", "$X_API_KEY"),
    ] {
        let [written, hidden] =
            [secret, variable].map(|one| pairs(name, &format!("{scheme}{one}")));
        for (written, hidden) in written.iter().zip(hidden) {
            assert_eq!(
                shown(written, &format!("got {secret}")),
                (hidden, format!("got {variable}"))
            );
        }
    }
    assert_eq!(shown(&json!({"name": "pin", "value": 4821}), "").0["value"], "$PIN|number");
}

#[test]
fn a_value_beside_an_ordinary_name_stays_readable() {
    let others = [
        json!(["password", "v4lue-123", "email"]),
        json!(["run", "--no-auth", "--verbose", "v4lue-123"]),
        json!({"name": "Reset a password", "value": "v4lue-123"}),
        json!(["auth:v4lue-123", "secret://v4lue-123", "my token: v4lue-123"]),
    ];
    for written in pairs("max_tokens", "v4lue-123").into_iter().chain(others) {
        assert_eq!(shown(&written, "v4lue-123"), (written, "v4lue-123".into()));
    }
}

#[test]
fn a_pair_is_hidden_in_a_placeholder_a_data_file_and_a_command() {
    let folder = Folder::new();
    folder.write("u.csv", "code\nv4lue-123");
    let hides = |top: &str, arguments: &str, target: &[&str]| {
        let scenario = format!("{top}\n[[call]]\ntool = 'any'\nargs.a = {arguments}");
        let plan = folder.plan(&scenario, target).unwrap();
        assert_eq!(
            plan.target.secrets.redact("got v4lue-123"),
            "got $API_KEY",
            "{scenario} {target:?}"
        );
    };
    for arguments in [
        "{ name = 'api_key', value = '{{X}}' }",
        "['api_key', '{{X}}']",
        "['run', '--api-key', '{{X}}']",
        "'API_KEY={{X}}'",
        "'Api-Key: {{X}}'",
    ] {
        hides("data.u.file = 'u.csv'", &arguments.replace("{X}", "{u.code}"), &["--url", URL]);
        hides("vars.X = 'v4lue-123'", arguments, &["--url", URL]);
    }
    for pair in pairs("api_key", "v4lue-123") {
        folder.write("u.jsonl", json!({"cell": pair}).to_string());
        hides("data.u.file = 'u.jsonl'", "'{{u.cell}}'", &["--url", URL]);
    }
    for pair in &pairs("api_key", "v4lue-123")[..6] {
        hides("", "1", &["--", "server", &pair.to_string()]);
    }
}

#[test]
fn a_variable_of_a_server_is_readable_only_if_it_is_plainly_harmless() {
    let folder = Folder::new();
    folder.write("settings.json", "");
    let root = folder.0.path().to_str().unwrap();
    let paths = format!("{root}:{root}/settings.json");
    for (name, value, is_readable) in [
        ("NODE_ENV", "production", true),
        ("TZ", "Europe/Berlin", true),
        ("AWS_REGION", "us-east-1", true),
        ("ZONE", "europe-west4-a", true),
        ("ROOT", root, true),
        ("PYTHONPATH", &paths, true),
        ("CONFIG", "settings.json", true),
        ("DB", "production", false),
        ("DB", "us-east-1", false),
        ("NODE_ENV", "hunter2x", false),
        ("AWS_REGION", "a81f3c9d77e0", false),
        ("PASSWORD_ENV", "sunshine", false),
        ("API_KEY", root, false),
        ("ROOT", "/wJalrXUtnFEMI/K7MDENG", false),
    ] {
        let entry = json!({"command": "server", "cwd": root, "env": {name: value}});
        let host = folder.write("host.json", json!({"mcpServers": {"s": entry}}).to_string());
        let setting = format!("{name}={value}");
        let direct = ["--env", &setting, "--cwd", root, "--", "server"];
        for target in [&direct[..], &["--config", host.to_str().unwrap()]] {
            let plan = from_flags(&[&["--tool", "any"], target].concat()).unwrap();
            let expected = if is_readable { value.to_owned() } else { format!("${name}") };
            assert_eq!(plan.target.secrets.redact(value), expected, "{target:?}");
        }
    }
}

#[test]
fn a_variable_in_the_arguments_is_hidden_however_harmless_it_looks() {
    let folder = Folder::new();
    let mut command = std::process::Command::new(BINARY);
    command.args(["run", "--json", "--calls", "1", "--tool", "echo", "--env", "NODE_ENV=test"]);
    command.args(["--args", r#"{"message": "{{env.NODE_ENV}}", "other": "test"}"#]);
    command.args(["--", BINARY, "serve", "--stdio"]).env("NODE_ENV", "test");
    let result =
        String::from_utf8(command.current_dir(&folder.0).output().unwrap().stdout).unwrap();
    assert!(result.contains(r#""$NODE_ENV""#) && !result.contains(r#""test""#), "{result}");
}
