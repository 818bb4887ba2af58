use mcpvolley::{scenario::Target, targets::Address};

use crate::support::*;

fn target(flags: &[&str]) -> Result<Target, String> {
    from_flags(&[&["--tool", "echo"], flags].concat()).map(|plan| plan.target)
}

fn headers(target: &Target) -> Vec<String> {
    target.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect()
}

#[test]
fn credentials_move_from_a_url_or_the_environment_to_a_header() {
    let basic = Target::url("http://me:p%40ss@127.0.0.1:1/mcp").unwrap();
    assert_eq!(headers(&basic), ["Authorization: Basic bWU6cEBzcw=="]);
    assert_eq!(basic.address, Address::Http(vec![URL.parse().unwrap()]));

    let line = "X-A:  ${CARGO_PKG_NAME} ${MCPVOLLEY_UNSET:-b} $${c}";
    let bearer = target(&["--url", URL, "--bearer-env", "CARGO_PKG_NAME", "-H", line]).unwrap();
    assert_eq!(headers(&bearer), ["X-A: mcpvolley b ${c}", "Authorization: Bearer mcpvolley"]);
    assert_eq!(bearer.secrets.redact("mcpvolley"), "$CARGO_PKG_NAME");
}

#[test]
fn only_loopback_and_commands_are_local() {
    for (host, local) in [
        ("localhost", true),
        ("127.9.0.1", true),
        ("[::1]", true),
        ("localhost.example", false),
        ("192.0.2.1", false),
    ] {
        assert_eq!(Target::url(&format!("http://{host}/")).unwrap().is_local(), local, "{host}");
    }
    assert!(Target::command(["server"]).unwrap().is_local());
}

#[test]
fn one_string_is_a_url_or_a_command() {
    assert!(matches!(URL.parse(), Ok(Address::Http(_))));
    let Ok(Address::Stdio(program)) = "proxy 'a b' http://localhost".parse() else { panic!() };
    assert_eq!(program.words, ["proxy", "a b", "http://localhost"]);
    assert!("localhost:8080/mcp".parse::<Address>().is_err());
}

#[test]
fn a_hosts_file_names_the_target() {
    let folder = Folder::new();
    let file = folder.write(
        "mcp.json",
        format!(
            "\u{feff}{{\"mcpServers\": {{ // ours\r\n\
             \"files\": {{\"command\": \"npx\", \"args\": [\"-y\", \"a b\"], \"env\": {{\"KEY\": \"k-12345\", \"N\": 1,}}}},\r\n\
             \"web\": {{\"type\": \"http\", \"url\": \"{URL}\", \"env\": null, \"headers\": {{\"X-A\": \"${{env:CARGO_PKG_NAME}}\", \"X-B\": \"b\"}}}}}}}}"
        ),
    );
    let config = ["--config", file.to_str().unwrap()];
    let with = |flags: &[&str]| target(&[&config, flags].concat());

    let files = with(&["--server", "files"]).unwrap();
    let Address::Stdio(program) = &files.address else { panic!("expected a command") };
    assert_eq!(program.to_string(), "npx -y 'a b'");
    assert_eq!(program.env, [("KEY".into(), "k-12345".into()), ("N".into(), "1".into())]);
    assert_eq!(files.secrets.redact("k-12345"), "$KEY");
    let web = with(&["--server", "web", "-H", "x-b: c"]).unwrap();
    assert_eq!(headers(&web), ["X-A: mcpvolley", "x-b: c"]);

    assert_refused(with(&[]), "pick a server with --server; choose from \"files\", \"web\"");
    assert_refused(with(&["--server", "file"]), "did you mean \"files\"?");
    folder.write("mcp.json", "{\n\"servers\": }");
    assert_refused(with(&[]), "line 2");
}

#[test]
fn a_target_knows_every_file_that_a_hosts_file_refers_to() {
    let folder = Folder::new();
    let entry = r#"{"x": {"command": "server", "envFile": ".env", "args": ["${file:key}"]}}"#;
    let files = [(".env", "A=1"), ("key", "k"), ("mcp.json", entry)];
    let files = files.map(|(name, text)| folder.write(name, text));
    assert_eq!(target(&["--config", files[2].to_str().unwrap()]).unwrap().files, files);
}
