//! The checked target: where the server is, and how to talk to it.

#[doc(hidden)]
mod address;
mod headers;
mod host_config;
mod oauth;
mod settings;

use std::{path::PathBuf, time::Duration};

pub use self::{
    address::{Address, Program, is_loopback},
    oauth::OAuth,
    settings::{Host, Routing, TargetSettings},
};
use crate::{
    input::{
        Secrets,
        error::{At, Result, refuse},
        limits::within,
    },
    protocol::Revision,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A server and the way to reach it, checked.
#[derive(Clone, Debug)]
pub struct Target {
    #[doc(hidden)]
    pub address: Address,
    /// `None` negotiates.
    pub protocol: Option<Revision>,
    /// The deadline of a whole call.
    pub timeout: Duration,
    /// Valid as they stand, and with any `Authorization` that is not from OAuth.
    #[doc(hidden)]
    pub headers: Vec<(String, String)>,
    #[doc(hidden)]
    pub tls: Tls,
    #[doc(hidden)]
    pub http2: Http2,
    #[doc(hidden)]
    pub oauth: Option<OAuth>,
    #[doc(hidden)]
    pub new_connection_per_call: bool,
    #[doc(hidden)]
    pub routing: Routing,
    /// Whether legacy sessions and task polls stay on their replica.
    #[doc(hidden)]
    pub affinity: bool,
    #[doc(hidden)]
    pub replica_header: Option<String>,
    #[doc(hidden)]
    pub session: SessionPolicy,
    #[doc(hidden)]
    pub secrets: Secrets,
    /// The user's files that the settings name, which no output may overwrite.
    #[doc(hidden)]
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Tls {
    pub ca: Option<PathBuf>,
    /// Whether `ca` is trusted beside the system's roots, and not in their place.
    pub keeps_system_roots: bool,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub enum Http2 {
    #[default]
    Off,
    /// By ALPN over https, and by prior knowledge over http.
    On,
}

/// How legacy sessions are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct SessionPolicy {
    /// A new session starts after this many calls.
    pub calls: Option<u64>,
    /// Whether each session holds its GET stream open.
    pub stream: bool,
}

impl Target {
    /// An HTTP server, with the default settings.
    pub fn url(url: &str) -> Result<Self> {
        Self::new(TargetSettings { url: vec![url.into()], ..Default::default() }, None)
    }

    /// A stdio server, with the default settings.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let command = words.into_iter().map(Into::into).collect();
        Self::new(TargetSettings { command, ..Default::default() }, None)
    }

    /// `address`, when it is given, replaces that of the settings.
    #[doc(hidden)]
    pub fn new(settings: TargetSettings, address: Option<Address>) -> Result<Self> {
        let secrets = Secrets::default();
        Self::check(settings, address, secrets.clone()).map_err(|error| error.redacted(&secrets))
    }

    /// Whether the server is a child process, or only on loopback addresses.
    pub fn is_local(&self) -> bool {
        match &self.address {
            Address::Http(urls) => urls.iter().all(address::is_loopback),
            Address::Stdio(_) => true,
        }
    }

    pub(crate) fn check(
        mut settings: TargetSettings,
        address: Option<Address>,
        secrets: Secrets,
    ) -> Result<Self> {
        if settings.config_host.is_some() && settings.config.is_none() {
            refuse!(at "config_host", "--config-host says whose file it is: add --config FILE");
        }
        let mut address = match address {
            Some(address) => address,
            None => Address::named_in(&mut settings, &secrets)?,
        };
        let mut basic = None;
        match &mut address {
            Address::Http(urls) => basic = headers::take_credentials(urls, &secrets).at("url")?,
            Address::Stdio(program) => program.configure(&settings, &secrets)?,
        }
        let timeout = settings.timeout.map_or(DEFAULT_TIMEOUT, |time| time.0);
        if timeout.is_zero() {
            refuse!(at "timeout", "the timeout must be above zero");
        }
        if let Some(name) = &settings.replica_header {
            headers::check_name(name).at("replica_header")?;
        }
        let calls = settings.session_calls.map(|n| within("session_calls", n, 1, u32::MAX.into()));
        let named = [&settings.config, &settings.ca, &settings.cert, &settings.key];
        Ok(Self {
            files: named.into_iter().flatten().chain(&settings.config_files).cloned().collect(),
            protocol: settings.protocol.and_then(|protocol| protocol.0.0),
            headers: headers::check(&settings, basic, &secrets)?,
            tls: Tls::check(&settings)?,
            http2: if settings.http2 { Http2::On } else { Http2::Off },
            oauth: OAuth::check(&settings, &secrets)?,
            new_connection_per_call: settings.new_connection_per_call,
            routing: settings.routing.unwrap_or_default(),
            affinity: !settings.no_affinity,
            replica_header: settings.replica_header,
            session: SessionPolicy {
                calls: calls.transpose()?,
                stream: !settings.no_session_stream,
            },
            address,
            timeout,
            secrets,
        })
    }
}

impl Tls {
    fn check(settings: &TargetSettings) -> Result<Self> {
        let TargetSettings { ca, cert, key, .. } = settings;
        for (name, path) in [("ca", ca), ("cert", cert), ("key", key)] {
            if let Some((path, Err(error))) = path.as_ref().map(|path| (path, path.metadata())) {
                refuse!(at name, "cannot read {}: {error}", path.display());
            }
        }
        if key.is_some() && cert.is_none() {
            refuse!(at "key", "a key needs its certificate: add --cert");
        }
        let identity = cert.clone().map(|cert| (cert.clone(), key.clone().unwrap_or(cert)));
        Ok(Self { ca: ca.clone(), keeps_system_roots: false, identity })
    }
}
