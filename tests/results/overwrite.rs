//! No output overwrites an input or another output, however the two are spelled.

use std::{
    fs::{self, File},
    io::ErrorKind,
    net::TcpListener,
    os::unix::fs::symlink,
};

use crate::workspace::Workspace;

const RESULT: &str = include_str!("format-1/run.json");
const FINDINGS: &str = include_str!("../load/findings.json");
const FLAGS: [&str; 6] = ["--out", "--html", "--markdown", "--junit", "--csv", "--hlog"];
const FILES: [(&str, &str); 12] = [
    ("s.toml", "data.rows.file = 'in/rows.csv'\n[[call]]\ntool = 'echo'\nargs.a = '{{rows.a}}'"),
    ("in/rows.csv", "a\n1\n"),
    (
        "mcp.json",
        r#"{"servers": {"x": {"command": "sh", "args": ["server.sh"], "envFile": ".env"}}}"#,
    ),
    (".env", "A=1"),
    ("server.sh", "touch started"),
    ("in/app.py", ""),
    ("cert.pem", "a certificate"),
    ("key.pem", "a key"),
    ("known.txt", "origin"),
    ("a.json", RESULT),
    ("b.json", RESULT),
    ("found.json", FINDINGS),
];

fn with_files() -> Workspace {
    let here = Workspace::new();
    fs::create_dir(here.path("in")).unwrap();
    FILES.iter().for_each(|(name, text)| here.write(name, text));
    here
}

#[test]
fn no_command_overwrites_what_it_or_its_server_reads() {
    let (here, listener) = (with_files(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    // A command, what comes after the output's flag, and the files that it reads.
    let rows = [
        ("run s.toml --baseline a.json", "--url URL", "s.toml in/rows.csv a.json"),
        ("run --tool echo", "--config mcp.json", "mcp.json .env server.sh"),
        ("run --tool echo --cwd in", "-- sh ../server.sh -m app", "server.sh in/app.py"),
        ("run --tool echo --env KEYS=key.pem", "-- sh server.sh --ca=cert.pem", "key.pem cert.pem"),
        ("capacity s.toml", "--spawn ./server.sh;{port}", "s.toml in/rows.csv server.sh"),
        ("scale s.toml --url URL", "--resize ./server.sh;{replicas}", "in/rows.csv server.sh"),
        ("ab s.toml", "--base in/app.py --new ./server.sh", "s.toml in/app.py server.sh"),
        ("probe --ca cert.pem", "--url URL", "cert.pem"),
        ("probe --cert cert.pem --key key.pem", "--url URL", "cert.pem key.pem"),
        ("check s.toml --accept known.txt", "--url URL", "s.toml in/rows.csv known.txt"),
        ("fuzz --accept known.txt", "--config mcp.json", "known.txt .env"),
        ("replay found.json --scenario s.toml", "--url URL", "found.json s.toml in/rows.csv"),
        ("compare a.json", "b.json", "a.json b.json"),
        ("merge a.json", "b.json", "a.json b.json"),
    ];
    let mut flags = FLAGS.into_iter().cycle();
    for (command, rest, inputs) in rows {
        for (input, flag) in inputs.split(' ').zip(&mut flags) {
            let line = format!("{command} {flag} {input} {rest}").replace("URL", &url);
            here.refuses(&line, &format!("{flag} {input} would overwrite"));
        }
    }
    here.refuses("init --out mcp.json --config mcp.json", "exists already");
    symlink("absent", here.path("dangling")).unwrap();
    here.refuses("init --out dangling --config mcp.json", "exists already");

    FILES.iter().for_each(|(name, text)| assert_eq!(here.read(name), *text));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!here.path("started").exists() && !here.path("in/started").exists());
}

#[test]
fn a_file_is_known_under_every_spelling() {
    let here = with_files();
    symlink("a.json", here.path("soft")).unwrap();
    symlink("in", here.path("folder")).unwrap();
    symlink("../new", here.path("in/dangling")).unwrap();
    fs::hard_link(here.path("a.json"), here.path("hard")).unwrap();
    for name in ["./a.json", "in/../a.json", "soft", "hard", here.path("a.json").to_str().unwrap()]
    {
        here.refuses(&format!("report a.json --html {name}"), "is an input");
        here.refuses(&format!("report {name} --html a.json"), "is an input");
        here.refuses(&format!("merge b.json --out a.json --csv {name}"), "named twice");
    }
    for (one, other) in [("new", "in/../new"), ("new", "in/dangling"), ("in/new", "folder/new")] {
        here.refuses(&format!("merge b.json --junit {one} --csv {other}"), "named twice");
    }
    let stdin = File::open(here.path("a.json")).unwrap();
    let piped = here.command("report - --html a.json").stdin(stdin).output().unwrap();
    assert!(String::from_utf8_lossy(&piped.stderr).contains("would overwrite stdin"));
    assert_eq!(here.read("a.json"), RESULT);

    // A link to a file that is still to be written stays a link.
    assert_eq!(here.run("merge b.json --out in/dangling --csv in/new").code, 0);
    assert!(here.path("in/dangling").is_symlink() && here.read("new").starts_with('{'));
}

#[test]
fn a_stream_takes_any_number_of_outputs_and_an_old_output_is_replaced() {
    let here = with_files();
    let ended = here.run("merge a.json --out /dev/null --html /dev/null --markdown - --junit -");
    assert!(ended.code == 0 && ended.stdout.contains("<testsuites"), "{}", ended.stderr);

    let to_log = |line: &str| {
        let log = File::options().create(true).append(true).open(here.path("log")).unwrap();
        here.command(line).stdout(log).output().unwrap().status.code()
    };
    assert_eq!(to_log("report a.json --junit /dev/stdout --html /dev/stdout"), Some(0));
    assert_eq!(to_log("report a.json --junit /dev/stdout --html log"), Some(2));
    assert!(here.read("log").contains("<testsuites") && here.read("log").contains("<html"));

    assert_eq!(here.run("merge a.json --out b.json").code, 0);
    assert_ne!(here.read("b.json"), RESULT);
}
