//! Reproducers of random, hostile requests are run by real shells, with stand-ins for `curl` and
//! the server. The exact bytes must arrive, and nothing else may run.

use std::{fs, os::unix::fs::symlink, process::Command, sync::Arc};

use fastrand::Rng;
use tempfile::TempDir;

use super::*;
use crate::targets::Target;

const ROUNDS: u64 = 40;
/// It has all that a shell or `printf` could take for syntax.
const SECRET: &str = "s3'cr\"et\\n $(>ran) %s é!x";
const PIECES: &[&str] = &[
    "'",
    "\"",
    "\\",
    "$",
    "`",
    "`>ran`",
    "$(>ran)",
    "'$(>ran)'",
    ";>ran;",
    "\n>ran\n",
    "\n",
    "\r",
    "\t",
    " ",
    "!",
    "!!",
    "!-1",
    "%s",
    "%b",
    "%",
    "\\c",
    "\\0101",
    "-n",
    "-e",
    "@ran",
    "*",
    "~",
    "{a,b}",
    "[1-9]",
    "#",
    "&",
    "|",
    ")",
    "=",
    "$TOKEN",
    "${TOKEN}",
    "$sid",
    "\x1b[2J",
    "\x7f",
    "é",
    "Ё",
    "😀",
    "\u{202e}",
    "0",
    "a",
    SECRET,
];
const BINARY: &[&[u8]] =
    &[b"\0", b"\xff", b"\x81", b"\xc3", &[b'['; 300], &[b'\''; 256], &[0; 999]];
/// The pieces of a header's name, all of which HTTP allows.
const TOKENS: &[&str] = &["a", "'", "`touch$IFS''ran`", "$", "!", "&", "|", "*", "%", "#", "~"];

/// Each call of `curl` is logged as its arguments and its input in hex, between NULs.
const STAND_INS: &str = r#"
sleep() { wait; }
curl() {
  { printf '%s\0' "$#" "$@"; case "$*" in *@-) od -An -v -tx1 ;; esac; printf '\0'; } >> "$LOG"
  printf '%s' "$REPLY"
}
"#;
const SERVER: &str = r#"{ printf '%s\0' "$(cat name)" "$SETTING" "$@"; cat; } > "$LOG""#;

fn some<'a>(rng: &mut Rng, pieces: &[&'a str]) -> Vec<&'a str> {
    (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn text(rng: &mut Rng) -> String {
    some(rng, PIECES).concat()
}

fn body(rng: &mut Rng) -> Vec<u8> {
    let binary = rng.choice(BINARY).filter(|_| rng.bool()).copied().unwrap_or_default();
    [text(rng).as_bytes(), binary, text(rng).as_bytes()].concat()
}

fn entry(
    endpoint: Option<&Arc<Endpoint>>,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
) -> Entry {
    let sent = Sent { verb: "POST", headers, body };
    Entry { endpoint: endpoint.cloned(), sent, opens: false, summary: String::new() }
}

fn endpoint(url: &str) -> Arc<Endpoint> {
    let target = Target::url("http://127.0.0.1:9/").unwrap();
    Arc::new(Endpoint::new(&url.parse().unwrap(), &target).unwrap())
}

fn secrets() -> Secrets {
    let secrets = Secrets::default();
    secrets.add("TOKEN", SECRET);
    secrets
}

/// What the stand-ins logged, in each shell that this machine has. `curl` prints `reply`.
fn logs(transcript: &[Entry], transport: &TransportConfig, reply: &str) -> Vec<Vec<u8>> {
    let lines = reproducer(transcript, transport, &secrets());
    assert!(!lines.contains("s3"), "the secret shows in {lines}");
    assert!(!lines.contains(|c: char| c.is_control() && c != '\n'), "{lines:?}");
    // A report indents each line, and a paste into bash goes through its history.
    let pasted: String = lines.lines().map(|line| format!("    {line}\n")).collect();
    let run = |(shell, options): (&str, &str)| {
        let (files, empty) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let (script, log) = (files.path().join("script"), files.path().join("log"));
        fs::write(&script, format!("{STAND_INS}{options}\n{pasted}")).unwrap();
        let mut command = Command::new(shell);
        command.arg(script).current_dir(&empty).env("TMPDIR", empty.path());
        let ran =
            command.env("LOG", &log).env("TOKEN", SECRET).env("REPLY", reply).output().ok()?;
        assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "{shell}: {lines}");
        assert_eq!(fs::read_dir(&empty).unwrap().count(), 0, "{shell} made a file: {lines}");
        Some(fs::read(log).unwrap())
    };
    let bash = run(("bash", "set -o history -o histexpand"));
    [run(("sh", "")).unwrap()].into_iter().chain(bash).collect()
}

/// The arguments of each call of `curl`, with its body in place of those that give it one.
fn calls(log: &[u8]) -> Vec<Vec<Vec<u8>>> {
    let (mut fields, mut calls) = (log.split(|&byte| byte == 0), Vec::new());
    while let Ok(count) = str::from_utf8(fields.next().unwrap()).unwrap().parse() {
        let mut words: Vec<_> = fields.by_ref().take(count).map(<[u8]>::to_vec).collect();
        let hex = str::from_utf8(fields.next().unwrap()).unwrap().split_whitespace();
        match &words[count - 2][..] {
            b"--data-binary" => {
                assert_eq!(words.split_off(count - 2)[1], b"@-");
                words.push(hex.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect());
            }
            b"--data-raw" => drop(words.remove(count - 2)),
            _ => {}
        }
        calls.push(words);
    }
    calls
}

fn bytes<const N: usize>(words: [&str; N]) -> Vec<Vec<u8>> {
    words.map(Into::into).into()
}

#[test]
fn curl_gets_the_exact_url_headers_and_body() {
    for seed in 0..ROUNDS {
        let rng = &mut Rng::with_seed(seed);
        let mut url: url::Url = "http://127.0.0.1:9/mcp".parse().unwrap();
        url.set_query(Some(&text(rng).replace(SECRET, "")));
        let endpoint = endpoint(url.as_str());
        let (mut transcript, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            let name = format!("Mcp-Param-{}", some(rng, TOKENS).concat());
            let mut value = if rng.u8(..4) == 0 { Vec::new() } else { body(rng) };
            value.retain(|&byte| byte != 0);
            let line = match value.trim_ascii() {
                [] => format!("{name};").into_bytes(),
                _ => [name.as_bytes(), b": ", &value].concat(),
            };
            let body = body(rng);
            let parts = [
                bytes(["-sgi", "-m", "10", url.as_str(), "-H"]),
                vec![line],
                bytes(["-H", "Accept:", "-H", "Content-Type:"]),
                vec![body.clone()],
            ];
            expected.push(parts.concat());
            transcript.push(entry(Some(&endpoint), vec![(name, value)], body));
        }
        for log in logs(&transcript, &TransportConfig::Http(endpoint), "") {
            assert_eq!(calls(&log), expected, "seed {seed}");
        }
    }
}

#[test]
fn a_body_that_is_too_long_for_an_argument_is_piped() {
    let (endpoint, body) = (endpoint("http://127.0.0.1:9/"), b"ab".repeat(70_000));
    let transcript = [entry(Some(&endpoint), Vec::new(), body)];
    assert!(reproducer(&transcript, &TransportConfig::Http(endpoint), &secrets()).ends_with("@-"));
}

#[test]
fn a_new_session_id_is_only_ever_a_header() {
    let endpoint = endpoint("http://127.0.0.1:9/");
    let session = vec![("Mcp-Session-Id".to_owned(), b"old".to_vec())];
    let transcript = [Vec::new(), session]
        .map(|headers| Entry { opens: true, ..entry(Some(&endpoint), headers, b"{}".to_vec()) });
    let reply = "HTTP/1.1 200 OK\r\nmcp-session-id: '$(>ran)`>ran`*\r\n\r\n";
    for log in logs(&transcript, &TransportConfig::Http(endpoint), reply) {
        assert_eq!(calls(&log)[1][5], b"Mcp-Session-Id: '$(>ran)`>ran`*");
    }
}

#[test]
fn the_posts_of_an_event_stream_stay_on_its_origin() {
    let transport = TransportConfig::Sse(endpoint("http://127.0.0.1:9/a/sse?x=[1]"));
    let rows = [
        ("/post?id=$(>ran) *", "http://127.0.0.1:9/post?id=$(>ran) *"),
        ("http://127.0.0.1:9/post", "http://127.0.0.1:9/post"),
        ("?id=1", "http://127.0.0.1:9/a/sse?id=1"),
        ("post", "http://127.0.0.1:9/a/post"),
        ("@other.example/", "http://127.0.0.1:9/a/@other.example/"),
        ("http://127.0.0.1:99/", "http://127.0.0.1:9/a/http://127.0.0.1:99/"),
    ];
    for (seed, (named, url)) in (0..).zip(rows) {
        let body = body(&mut Rng::with_seed(seed));
        let reply = format!("event: endpoint\r\ndata: {named}\r\n\r\n");
        let words = bytes(["-sg", url, "-H", "Content-Type: application/json"]);
        for log in logs(&[entry(None, Vec::new(), body.clone())], &transport, &reply) {
            assert_eq!(calls(&log)[1..], [[words.clone(), vec![body.clone()]].concat()]);
        }
    }
}

#[test]
fn a_process_gets_the_exact_directory_variables_arguments_and_lines() {
    for seed in 0..ROUNDS {
        let (rng, files) = (&mut Rng::with_seed(seed), TempDir::new().unwrap());
        let directory = files.path().join(format!("in {}", text(rng)));
        fs::create_dir(&directory).unwrap();
        fs::write(directory.join("name"), "here").unwrap();
        symlink("/bin/sh", directory.join("a=b")).unwrap();
        let shell = if rng.bool() { "sh" } else { "./a=b" };
        let (setting, arguments) = (text(rng), [text(rng), text(rng), text(rng)]);
        let words = [shell, "-c", SERVER, "server"].map(String::from).into_iter();
        let program = Program {
            env: vec![("SETTING".to_owned(), setting.clone())],
            cwd: Some(directory),
            ..Program::new(words.chain(arguments.clone()).collect()).unwrap()
        };
        let transcript: Vec<_> = (0..4).map(|_| entry(None, Vec::new(), body(rng))).collect();
        let mut expected = format!("here\0{setting}\0{}\0", arguments.join("\0")).into_bytes();
        transcript.iter().for_each(|one| expected.extend(one.sent.body.iter().chain(b"\n")));
        for log in logs(&transcript, &TransportConfig::Stdio(program), "") {
            assert_eq!(log, expected, "seed {seed}");
        }
    }
}

#[test]
fn a_later_redaction_cannot_change_a_reproducer() {
    let endpoint = endpoint("http://127.0.0.1:9/");
    let transcript = [entry(Some(&endpoint), Vec::new(), b"pass'word;>ran;".to_vec())];
    // Only quoting makes this text, and to replace it would leave the rest of the body unquoted.
    let secrets = Secrets::default();
    secrets.add("PASSWORD", r"pass'\''word");
    assert_eq!(reproducer(&transcript, &TransportConfig::Http(endpoint), &secrets), WITHHELD);
}

#[test]
fn a_reproducer_names_its_variables_and_does_not_run_without_them() {
    let secrets = secrets();
    secrets.add("OAUTH_TOKEN", "issued-12345");
    secrets.add("UNUSED_TOKEN", "unused-12345");
    let endpoint = endpoint("http://127.0.0.1:9/");
    let lines_for = |bodies: [&str; 2]| {
        let transcript = bodies.map(|body| entry(Some(&endpoint), Vec::new(), body.into()));
        reproducer(&transcript, &TransportConfig::Http(endpoint.clone()), &secrets)
    };
    assert!(lines_for(["$TOKEN", "{}"]).starts_with("curl "));

    let lines = lines_for([SECRET, "issued-12345"]);
    let start = "# First export OAUTH_TOKEN, TOKEN\n# OAUTH_TOKEN is an access token";
    assert!(lines.starts_with(start), "{lines}");
    let run = |variables: &[&str]| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("curl() {{ echo sent; }}\n{lines}")]).env_remove("TOKEN");
        shell.envs(variables.iter().map(|name| (name, "value"))).output().unwrap()
    };
    assert_eq!(run(&["OAUTH_TOKEN", "TOKEN"]).stdout, b"sent\nsent\n");
    let refused = run(&["OAUTH_TOKEN"]);
    assert!(refused.stdout.is_empty() && !refused.status.success(), "{refused:?}");
    assert!(String::from_utf8_lossy(&refused.stderr).contains(" TOKEN"), "{refused:?}");
}
