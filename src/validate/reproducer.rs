//! Requests as lines for a POSIX shell, with a variable in place of each secret.

use super::{
    link::{Sent, fixed_headers},
    peer::Entry,
};
use crate::{
    client::Way,
    scenario::{Program, Secrets},
    transport::Endpoint,
};

/// From this length on, a run of one byte is generated rather than written out.
const LONG_RUN: usize = 256;
const SESSION: &str = "mcp-session-id";

pub fn reproducer(transcript: &[Entry], way: &Way, secrets: &Secrets) -> String {
    let shell = Shell(secrets);
    match way {
        Way::Stdio(program) => shell.pipeline(transcript, program),
        Way::Sse(endpoint) => {
            let (url, headers) =
                (shell.text(endpoint.url().as_str()), shell.fixed(endpoint, &[]).join(" "));
            let origin = endpoint.url().origin().ascii_serialization();
            let mut lines = vec![
                format!("E=$(mktemp); curl -sN -m 5 {headers} {url} | tee \"$E\" & sleep 1"),
                format!("U={origin}$(sed -n 's/^data: *//p' \"$E\" | head -n 1 | tr -d '\\r')"),
            ];
            let post = format!("curl -s {headers} \"$U\" -H 'Content-Type: application/json'");
            lines.extend(transcript.iter().map(|entry| shell.with_body(&post, &entry.sent.body)));
            lines.join("\n") + "\nwait"
        }
        Way::Http(_) => {
            let is_session = |(name, _): &&(String, Vec<u8>)| name.eq_ignore_ascii_case(SESSION);
            let opening = transcript.iter().filter(|entry| entry.opens);
            let session = opening
                .flat_map(|entry| &entry.sent.headers)
                .find(is_session)
                .map(|(_, id)| &id[..]);
            let line = |(index, entry): (usize, &Entry)| {
                let curl = shell.curl(entry.endpoint.as_deref()?, &entry.sent, session);
                Some(match session {
                    Some(_) if index == 0 => format!(
                        "S=$({curl} | tr -d '\\r' | grep -i '^{SESSION}:' | cut -d ' ' -f 2)"
                    ),
                    _ => curl,
                })
            };
            transcript.iter().enumerate().filter_map(line).collect::<Vec<_>>().join("\n")
        }
    }
}

struct Shell<'a>(&'a Secrets);

impl Shell<'_> {
    fn pipeline(&self, transcript: &[Entry], program: &Program) -> String {
        let line = |entry: &Entry| match self.plain(&entry.sent.body) {
            Some(word) => format!("printf '%s\\n' {word}; sleep 1"),
            None => format!("{}; echo; sleep 1", self.printer(&entry.sent.body)),
        };
        // End of input stops a server, so a slow one needs time to start and to answer.
        let lines: Vec<_> = transcript.iter().map(line).chain(["sleep 3".to_owned()]).collect();
        let variables =
            program.env.iter().map(|(name, value)| self.text(&format!("{name}={value}")));
        let mut words: Vec<_> =
            variables.chain(program.words.iter().map(|word| self.text(word))).collect();
        words.splice(..0, (!program.env.is_empty()).then(|| "env".to_owned()));
        let command = match &program.cwd {
            Some(cwd) => {
                format!("(cd {} && {})", self.text(&cwd.to_string_lossy()), words.join(" "))
            }
            None => words.join(" "),
        };
        format!("{{ {}; }} | {command}", lines.join("\n  "))
    }

    fn curl(&self, endpoint: &Endpoint, sent: &Sent, session: Option<&[u8]>) -> String {
        let mut words = vec!["curl -si -m 10".to_owned()];
        words.extend((sent.verb != "POST").then(|| format!("-X {}", sent.verb)));
        words.push(self.text(endpoint.url().as_str()));
        words.extend(self.fixed(endpoint, &sent.headers));
        for (name, value) in &sent.headers {
            let line = [name.as_bytes(), b": ", value].concat();
            words.push(match self.plain(&line) {
                _ if Some(&value[..]) == session => format!("-H \"{name}: $S\""),
                _ if value.is_empty() => format!("-H '{name};'"),
                Some(word) => format!("-H {word}"),
                None => format!("-H \"$({})\"", self.printer(&line)),
            });
        }
        // These are the headers that curl adds by itself.
        for name in ["Accept", "Content-Type"] {
            let is_sent = sent.headers.iter().any(|(other, _)| other == name);
            words.extend((!is_sent && sent.verb == "POST").then(|| format!("-H '{name}:'")));
        }
        if sent.verb == "POST" {
            self.with_body(&words.join(" "), &sent.body)
        } else {
            words.join(" ")
        }
    }

    /// The user's own headers.
    fn fixed(&self, endpoint: &Endpoint, replaced: &[(String, Vec<u8>)]) -> Vec<String> {
        let lines = endpoint.headers();
        let is_implied = |name: &str, value: &str| {
            name == "Host" && endpoint.url().authority() == value
                || name == "User-Agent" && value.starts_with("mcpvolley/")
        };
        let own = fixed_headers(&lines, replaced).filter(|(name, value)| !is_implied(name, value));
        own.map(|(name, value)| {
            match self.0.redact(value) == value && name.eq_ignore_ascii_case("authorization") {
                true => format!("-H \"{name}: $AUTHORIZATION\""),
                false => format!("-H {}", self.text(&format!("{name}: {value}"))),
            }
        })
        .collect()
    }

    fn with_body(&self, curl: &str, body: &[u8]) -> String {
        match self.plain(body) {
            Some(word) => format!("{curl} --data-raw {word}"),
            None => format!("{{ {}; }} | {curl} --data-binary @-", self.printer(body)),
        }
    }

    /// One word, if the bytes are printable and of a size to read.
    fn plain(&self, bytes: &[u8]) -> Option<String> {
        let is_plain = bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
            && runs(bytes).all(|run| run.len() < LONG_RUN);
        is_plain.then(|| self.text(&String::from_utf8_lossy(bytes)))
    }

    /// Commands that print any bytes.
    fn printer(&self, bytes: &[u8]) -> String {
        let (mut commands, mut format) = (Vec::new(), String::new());
        let printf =
            |format: &mut String| format!("printf '%b' {}", self.text(&std::mem::take(format)));
        for run in runs(bytes) {
            match run[0] {
                byte if run.len() >= LONG_RUN => {
                    commands.push(printf(&mut format));
                    commands
                        .push(format!("head -c {} /dev/zero | tr '\\0' '\\{byte:03o}'", run.len()));
                }
                byte @ b' '..=b'~' if byte != b'\\' => {
                    format.extend(run.iter().copied().map(char::from))
                }
                byte => format += &format!("\\0{byte:03o}").repeat(run.len()),
            }
        }
        commands.push(printf(&mut format));
        commands.join("; ")
    }

    /// A word in which only the variables of secrets are expanded.
    fn text(&self, text: &str) -> String {
        let redacted = self.0.redact(text);
        if redacted == text {
            return shell_words::quote(text).into_owned();
        }
        let literal = |part: &str| {
            if part.is_empty() { String::new() } else { shell_words::quote(part).into_owned() }
        };
        let mut parts = redacted.split('$');
        let mut word = literal(parts.next().unwrap_or_default());
        for part in parts {
            let end =
                part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
            let (name, rest) = part.split_at(end);
            // The text may have dollar signs of its own.
            word += &match text.contains(&format!("${name}")) || name.is_empty() {
                true => literal(&format!("${part}")),
                false => format!("\"${name}\"{}", literal(rest)),
            };
        }
        word
    }
}

fn runs(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunk_by(|a, b| a == b)
}
