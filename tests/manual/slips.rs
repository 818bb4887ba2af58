//! A typical mistake gets a tip, and no other error does.

use mcpvolley::Era;

use crate::support::{command::Workspace, each, serve};

#[test]
fn a_slip_is_named() {
    let rows = [
        ("probe ORIGIN/mcp", Some("goes after --url")),
        ("run ORIGIN/mcp --tool echo", Some("goes after --url")),
        ("check ORIGIN/mcp", Some("goes after --url")),
        ("probe --url ORIGIN", Some("answer at /mcp")),
        ("ab --tool echo --base ORIGIN --new ORIGIN/mcp", Some("answer at /mcp")),
        ("probe python server.py", Some("goes last, after `--`")),
        ("run --tool echo python server.py", Some("goes last, after `--`")),
        ("probe -- 'python server.py'", Some("separate words")),
        ("probe --config joined.json", Some(r#"arguments go in "args""#)),
        ("probe --config absent.json", None),
        ("probe -- ./server.py", Some("interpreter")),
        ("run -- SELF serve --stdio --tool echo", Some("own flags go before it")),
        ("run --url ORIGIN/mcp --tool ech", None),
        ("run --url ORIGIN/mcp --tool echo -c 5", None),
        ("probe --url ORIGIN/elsewhere", None),
        ("probe -- ./absent", None),
        ("report a.json b.json", None),
    ];
    let server = serve(Era::Dual);
    each(rows, |(line, expected)| {
        let host_file =
            |command| format!(r#"{{"mcpServers": {{"s": {{"command": "{command}"}}}}}}"#);
        let workspace = Workspace::new()
            .with_file("joined.json", host_file("python3 s.py"))
            .with_file("absent.json", host_file("./absent"));
        let ran = workspace.run(&line.replace("ORIGIN", &format!("http://{}", server.address())));
        let tip = ran.refusal().lines().find(|line| line.trim().starts_with("tip: "));
        assert_eq!(tip.is_some(), expected.is_some(), "{ran:?}");
        assert!(tip.unwrap_or_default().contains(expected.unwrap_or_default()), "{ran:?}");
    });
}
