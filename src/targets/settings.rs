//! The TARGET flags, which are also the keys of `[target]`.

use std::{collections::BTreeMap, path::PathBuf, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Map, Value};

use crate::{
    input::values::{Parsed, Strings, Time, one_or_many, override_with},
    protocol::{Revision, UnknownRevision},
};

const TARGET: &str = "Target";
const ACCESS: &str = "Credentials and TLS";
const CONNECTIONS: &str = "Connections and replicas";

/// The server, and how to reach it.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct TargetSettings {
    /// The server's MCP endpoint; give several for replicas
    #[arg(long, value_name = "URL", help_heading = TARGET)]
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "Strings")]
    pub url: Vec<String>,
    /// The command that starts a stdio server
    #[arg(last = true, value_name = "COMMAND", help_heading = TARGET)]
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Strings")]
    pub command: Vec<String>,
    /// A host's configuration file, such as .mcp.json, to take the target from
    #[arg(long, value_name = "FILE", help_heading = TARGET)]
    pub config: Option<PathBuf>,
    /// Which server of that file, when it has several
    #[arg(long, value_name = "NAME", help_heading = TARGET)]
    pub server: Option<String>,
    /// Whose file that is [default: told from its name and its keys]
    #[arg(long, value_name = "HOST", help_heading = TARGET)]
    pub config_host: Option<Host>,
    /// That file and those that it refers to, once they have been read.
    #[arg(skip)]
    #[serde(skip)]
    #[doc(hidden)]
    pub config_files: Vec<PathBuf>,
    /// The revision to speak [default: auto]
    #[arg(long, value_name = "auto|DATE", help_heading = TARGET)]
    pub protocol: Option<Parsed<Protocol>>,
    /// The deadline of a whole call [default: 30s]
    #[arg(long, value_name = "TIME", help_heading = TARGET)]
    pub timeout: Option<Time>,
    /// Environment variables for a stdio server
    #[arg(long, value_name = "NAME=VALUE", help_heading = TARGET)]
    #[serde(deserialize_with = "pairs::<'=', _>")]
    #[schemars(with = "BTreeMap<String, Value>")]
    pub env: Vec<String>,
    /// The directory in which a stdio server starts
    #[arg(long, value_name = "DIR", help_heading = TARGET)]
    pub cwd: Option<PathBuf>,
    /// How many copies of a stdio server share the load [default: 1]
    #[arg(long, value_name = "N", help_heading = TARGET)]
    pub processes: Option<usize>,

    /// Headers for every request; ${VAR} is read from the environment
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", help_heading = ACCESS)]
    #[serde(deserialize_with = "pairs::<':', _>")]
    #[schemars(with = "BTreeMap<String, Value>")]
    pub headers: Vec<String>,
    /// The environment variable that holds a bearer token
    #[arg(long, value_name = "VAR", help_heading = ACCESS)]
    pub bearer_env: Option<String>,
    /// Get tokens by OAuth client credentials, as this client
    #[arg(long, value_name = "ID", help_heading = ACCESS)]
    pub oauth_client_id: Option<String>,
    /// The environment variable that holds the OAuth client secret
    #[arg(long, value_name = "VAR", help_heading = ACCESS)]
    pub oauth_secret_env: Option<String>,
    /// The authorization server to trust with the secret, when that is on another host than the target
    #[arg(long, value_name = "URL", help_heading = ACCESS)]
    pub oauth_issuer: Option<String>,
    /// The OAuth token endpoint [default: discovered]
    #[arg(long, value_name = "URL", help_heading = ACCESS)]
    pub oauth_token_url: Option<String>,
    /// The OAuth scopes to ask for, separated by spaces, or '' for none [default: the server's]
    #[arg(long, value_name = "SCOPE", help_heading = ACCESS)]
    pub oauth_scope: Option<String>,
    /// The OAuth resource to ask a token for, or '' for none [default: the server's]
    #[arg(long, value_name = "URI", help_heading = ACCESS)]
    pub oauth_resource: Option<String>,
    /// The OAuth audience, for a provider that asks for one
    #[arg(long, value_name = "NAME", help_heading = ACCESS)]
    pub oauth_audience: Option<String>,
    /// A PEM file of certificate authorities to trust
    #[arg(long, value_name = "FILE", help_heading = ACCESS)]
    pub ca: Option<PathBuf>,
    /// A PEM client certificate
    #[arg(long, value_name = "FILE", help_heading = ACCESS)]
    pub cert: Option<PathBuf>,
    /// The client certificate's PEM key [default: in the certificate's file]
    #[arg(long, value_name = "FILE", help_heading = ACCESS)]
    pub key: Option<PathBuf>,

    /// Speak HTTP/2: by ALPN over https, and in cleartext over http
    #[arg(long, help_heading = CONNECTIONS)]
    pub http2: bool,
    /// Open a new connection for every call
    #[arg(long, help_heading = CONNECTIONS)]
    pub new_connection_per_call: bool,
    /// How the rounds of a call are divided among replicas [default: spread]
    #[arg(long, help_heading = CONNECTIONS)]
    pub routing: Option<Routing>,
    /// Let legacy sessions and task polls leave their replica
    #[arg(long, help_heading = CONNECTIONS)]
    pub no_affinity: bool,
    /// The reply header in which a load balancer names the replica
    #[arg(long, value_name = "NAME", help_heading = CONNECTIONS)]
    pub replica_header: Option<String>,
    /// Start a new legacy session after this many calls [default: never]
    #[arg(long, value_name = "N", help_heading = CONNECTIONS)]
    pub session_calls: Option<u64>,
    /// Do not hold each legacy session's GET stream open
    #[arg(long, help_heading = CONNECTIONS)]
    pub no_session_stream: bool,
}

/// How the rounds of a call are divided among replicas.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Routing {
    /// Each round goes to a different replica
    #[default]
    Spread,
    /// All rounds go to the replica of the first
    Sticky,
    /// Each round goes to any replica
    Random,
}

/// A program whose configuration file lists MCP servers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each is a product's name, and clap would list any text here")]
#[non_exhaustive]
pub enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Opencode,
    Vscode,
    Windsurf,
    Zed,
}

/// A pinned revision, or `None` for `auto`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Protocol(pub Option<Revision>);

impl FromStr for Protocol {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, UnknownRevision> {
        (text != "auto").then(|| text.parse()).transpose().map(Self)
    }
}

impl TargetSettings {
    #[doc(hidden)]
    pub fn names_address(&self) -> bool {
        !self.url.is_empty() || !self.command.is_empty() || self.config.is_some()
    }

    /// Whether these settings, laid over others, replace their header of this name.
    pub(crate) fn replaces_header(&self, name: &str) -> bool {
        let name = name.trim();
        let has_token = self.bearer_env.is_some() || self.oauth_client_id.is_some();
        (has_token && name.eq_ignore_ascii_case("authorization"))
            || self.headers.iter().any(|line| header_name(line).eq_ignore_ascii_case(name))
    }

    /// Lays flags over these settings, and returns the keys that they replaced.
    pub(crate) fn apply(&mut self, flags: Self) -> Vec<&'static str> {
        if flags.names_address() {
            (self.url, self.command) = Default::default();
            (self.config, self.server, self.config_host) = Default::default();
        }
        if flags.replaces_header("authorization") {
            self.bearer_env = None;
            if flags.oauth_client_id.is_none() {
                (self.oauth_client_id, self.oauth_secret_env) = (None, None);
                (self.oauth_issuer, self.oauth_token_url, self.oauth_scope) = (None, None, None);
                (self.oauth_resource, self.oauth_audience) = (None, None);
            }
        }
        self.headers.retain(|line| !flags.replaces_header(header_name(line)));
        let mut overridden = override_with!(flags over self:
            url, command, config, server, config_host, protocol, timeout, cwd, processes, bearer_env,
            oauth_client_id, oauth_secret_env, oauth_issuer, oauth_token_url, oauth_scope,
            oauth_resource, oauth_audience, ca, cert, key, http2, new_connection_per_call, routing,
            no_affinity, replica_header, session_calls, no_session_stream,
        );
        for (key, lines, added) in
            [("headers", &mut self.headers, flags.headers), ("env", &mut self.env, flags.env)]
        {
            overridden.extend((!added.is_empty()).then_some(key));
            lines.extend(added);
        }
        overridden
    }
}

fn header_name(line: &str) -> &str {
    line.split(':').next().unwrap_or_default().trim()
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Strings::deserialize(deserializer)? {
        Strings::One(line) => shell_words::split(&line).map_err(D::Error::custom),
        Strings::Many(words) => Ok(words),
    }
}

/// A table, as the lines that the matching flag would take.
pub fn pairs<'de, const SEPARATOR: char, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<String>, D::Error> {
    let line = |(name, value): (String, Value)| match value {
        _ if name.contains(SEPARATOR) => {
            Err(D::Error::custom(format!("a name here cannot hold {SEPARATOR:?}")))
        }
        Value::String(text) => Ok(format!("{name}{SEPARATOR}{text}")),
        Value::Number(_) | Value::Bool(_) => Ok(format!("{name}{SEPARATOR}{value}")),
        _ => Err(D::Error::custom(format!("the value of {name:?} must be a string"))),
    };
    match Value::deserialize(deserializer)? {
        Value::Object(table) => Map::into_iter(table).map(line).collect(),
        _ => Err(D::Error::custom("expected a table of names and values")),
    }
}
