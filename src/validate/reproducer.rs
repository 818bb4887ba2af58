//! Requests as lines for a POSIX shell, with a variable in place of each secret.
//!
//! The variables that these lines set are in lower case, and those of secrets are in upper case.

use std::{cell::RefCell, collections::BTreeSet};

use url::Position;

use super::{
    link::{Sent, fixed_headers},
    peer::Entry,
};
use crate::{
    client::TransportConfig,
    input::{Context, Secrets},
    shell::{self, Part},
    targets::Program,
    transport::Endpoint,
};

const SESSION: &str = "mcp-session-id";
const AUTHORIZATION: &str = "AUTHORIZATION";
/// The variables whose values the user never gave us, and so may not recognize.
const EXPLANATIONS: [(&str, &str); 2] = [
    ("OAUTH_TOKEN", "an access token from the identity provider"),
    (AUTHORIZATION, "the whole value of the Authorization header"),
];
const WITHHELD: &str = "echo 'No command can be shown: a secret is part of its syntax.'";

pub fn reproducer(transcript: &[Entry], transport: &TransportConfig, secrets: &Secrets) -> String {
    let writer = Writer { secrets, transcript, variables: RefCell::default() };
    let lines = match transport {
        TransportConfig::Stdio(program) => writer.pipeline(program),
        TransportConfig::Sse(endpoint) => writer.event_stream(endpoint),
        TransportConfig::Http(_) => writer.requests(),
    };
    let lines = with_variables_named(lines, &writer.variables.take());
    // The whole result is redacted once more when it is saved, which knows nothing of quoting.
    if secrets.redact_as(Context::Name, &lines) == lines { lines } else { WITHHELD.to_owned() }
}

/// Says above the lines which variables they need, and keeps them from running without those.
fn with_variables_named(lines: String, variables: &BTreeSet<String>) -> String {
    if variables.is_empty() {
        return lines;
    }
    let names = Vec::from_iter(variables.iter().map(String::as_str));
    let mut text = format!("# First export {}\n", names.join(", "));
    for (name, meaning) in EXPLANATIONS.iter().filter(|(name, _)| names.contains(name)) {
        text += &format!("# {name} is {meaning}\n");
    }
    text + &shell::requiring(&names, &lines)
}

struct Writer<'a> {
    secrets: &'a Secrets,
    transcript: &'a [Entry],
    /// The variables that the user must set for what has been written so far.
    variables: RefCell<BTreeSet<String>>,
}

impl Writer<'_> {
    fn pipeline(&self, program: &Program) -> String {
        let line = |entry: &Entry| match self.parts(&entry.sent.body) {
            body if shell::is_plain(&body) => {
                format!("printf '%s\\n' {}; sleep 1", shell::word(&body))
            }
            body => format!("{}; echo; sleep 1", shell::printer(&body)),
        };
        // End of input stops a server, so a slow one needs time to start and to answer.
        let lines: Vec<_> = self.transcript.iter().map(line).chain(["sleep 3".into()]).collect();
        let mut command =
            Vec::from_iter(program.words.iter().map(|word| self.word(word))).join(" ");
        if !program.env.is_empty() {
            let variables = program.env.iter();
            let variables = variables.map(|(name, value)| self.word(format!("{name}={value}")));
            // `env` would take a program with `=` in its path for one more variable.
            let launcher = if program.words[0].contains('=') { "nice -n 0 " } else { "" };
            command = format!("env -- {} {launcher}{command}", Vec::from_iter(variables).join(" "));
        }
        if let Some(directory) = &program.cwd {
            // With `./` before it, a relative path is no option, and is not looked for in CDPATH.
            let directory = std::path::Path::new(".").join(directory);
            let directory = self.word(directory.as_os_str().as_encoded_bytes());
            command = format!("(cd {directory} && {command})");
        }
        format!("{{ {}; }} | {command}", lines.join("\n  "))
    }

    /// The server says where to post. Whatever it says, the posts stay on its origin.
    fn event_stream(&self, endpoint: &Endpoint) -> String {
        let url = endpoint.url();
        let page = &url[..Position::AfterPath];
        let folder = &page[..page.rfind('/').map_or(0, |slash| slash + 1)];
        let [url, origin, page, folder] =
            [url.as_str(), &url[..Position::BeforePath], page, folder].map(|text| self.word(text));
        let headers: String = self.fixed(endpoint, &[]).iter().flat_map(|one| [" ", one]).collect();
        let mut lines = vec![
            format!(
                "events=$(mktemp); curl -sgN -m 5 {url}{headers} -H 'Accept: text/event-stream' \
                 | tee \"$events\" & sleep 1"
            ),
            "to=$(sed -n 's/^data: *//p' \"$events\" | head -n 1 | tr -d '\\r')".to_owned(),
            format!(
                "case $to in {origin}/*) ;; /*) to={origin}$to ;; '?'*) to={page}$to ;; \
                 *) to={folder}$to ;; esac"
            ),
        ];
        let post = format!("curl -sg \"$to\"{headers} -H 'Content-Type: application/json'");
        lines.extend(self.transcript.iter().map(|entry| self.with_body(&post, &entry.sent.body)));
        lines.join("\n") + "\nwait; rm \"$events\""
    }

    fn requests(&self) -> String {
        let opening = self.transcript.iter().filter(|entry| entry.opens);
        let session = opening
            .flat_map(|entry| &entry.sent.headers)
            .find(|(name, _)| name.eq_ignore_ascii_case(SESSION))
            .map(|(_, id)| &id[..]);
        let line = |(index, entry): (usize, &Entry)| {
            let curl = self.curl(entry.endpoint.as_deref()?, &entry.sent, session);
            Some(match session {
                Some(_) if index == 0 => {
                    format!("sid=$({curl} | tr -d '\\r' | grep -i '^{SESSION}:' | cut -d ' ' -f 2)")
                }
                _ => curl,
            })
        };
        self.transcript.iter().enumerate().filter_map(line).collect::<Vec<_>>().join("\n")
    }

    fn curl(&self, endpoint: &Endpoint, sent: &Sent, session: Option<&[u8]>) -> String {
        // Without -g, curl reads brackets and braces in a URL as patterns.
        let mut words = vec!["curl -sgi -m 10".to_owned()];
        words.extend((sent.verb != "POST").then(|| format!("-X {}", shell::quote(sent.verb))));
        words.push(self.word(endpoint.url().as_str()));
        words.extend(self.fixed(endpoint, &sent.headers));
        for (name, value) in &sent.headers {
            let is_session = name.eq_ignore_ascii_case(SESSION) && Some(&value[..]) == session;
            words.push(match is_session {
                true => header_from(name, "sid"),
                false => self.header(name, value),
            });
        }
        let has_body = matches!(sent.verb, "POST" | "PUT");
        // These are the headers that curl adds by itself.
        for name in ["Accept"].into_iter().chain(has_body.then_some("Content-Type")) {
            let is_sent = sent.headers.iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
            words.extend((!is_sent).then(|| format!("-H {}", shell::quote(format!("{name}:")))));
        }
        if has_body { self.with_body(&words.join(" "), &sent.body) } else { words.join(" ") }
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
            match name.eq_ignore_ascii_case("authorization") && self.secrets.redact(value) == value
            {
                true => {
                    self.variables.borrow_mut().insert(AUTHORIZATION.to_owned());
                    header_from(name, AUTHORIZATION)
                }
                false => self.header(name, value.as_bytes()),
            }
        })
        .collect()
    }

    /// A header's name is an HTTP token, so it never starts with the `@` that names a file.
    fn header(&self, name: &str, value: &[u8]) -> String {
        // curl removes a header that has nothing after its colon.
        let line = match value.trim_ascii() {
            [] => [name.as_bytes(), b";"].concat(),
            _ => [name.as_bytes(), b": ", value].concat(),
        };
        format!("-H {}", self.word(line))
    }

    /// Unlike `--data`, `--data-raw` does not read the file that a body with a leading `@` names.
    fn with_body(&self, curl: &str, body: &[u8]) -> String {
        match self.parts(body) {
            body if shell::is_plain(&body) => format!("{curl} --data-raw {}", shell::word(&body)),
            body => format!("{{ {}; }} | {curl} --data-binary @-", shell::printer(&body)),
        }
    }

    fn word(&self, text: impl AsRef<[u8]>) -> String {
        shell::word(&self.parts(text.as_ref()))
    }

    fn parts<'a>(&self, bytes: &'a [u8]) -> Vec<Part<'a>> {
        let parts = self.secrets.shell_parts(bytes);
        for part in &parts {
            if let Part::Variable(name) = part {
                self.variables.borrow_mut().insert(name.clone());
            }
        }
        parts
    }
}

/// A header whose value is in a variable.
fn header_from(name: &str, variable: &str) -> String {
    let name = format!("{name}: ");
    let parts = [Part::Literal(name.as_bytes()), Part::Variable(variable.to_owned())];
    format!("-H {}", shell::word(&parts))
}

#[cfg(test)]
mod tests;
