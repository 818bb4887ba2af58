//! `mcpvolley serve`: the reference server.

use std::{
    env,
    io::{self, Write},
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroUsize,
    time::Duration,
};

use anyhow::{Context, ensure};

use crate::{
    protocol::Era,
    result::Status,
    server::{self, Config, StateKey},
};

const MAX_SERVICE_TIME: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvolley serve --http 8080
  mcpvolley serve --stdio --era legacy
  mcpvolley serve --http 8080 --service-time 10ms --workers 4")]
#[command(group(clap::ArgGroup::new("transport").required(true)))]
pub struct Args {
    /// Listen on this port, on loopback unless an address is given; 0 picks a free port
    #[arg(long, group = "transport", value_name = "[ADDR:]PORT", value_parser = address)]
    http: Option<SocketAddr>,

    /// Serve one client on stdin and stdout
    #[arg(long, group = "transport")]
    stdio: bool,

    /// The revisions to speak: 2026-07-28, the four before it, or all five
    #[arg(long, default_value = "dual")]
    era: Era,

    /// How long each tools/call request holds a worker, such as 10ms
    #[arg(long, value_name = "DURATION", value_parser = service_time)]
    service_time: Option<Duration>,

    /// How many requests are served at once, while the rest queue [default: no limit]
    #[arg(long, value_name = "COUNT", requires = "service_time")]
    workers: Option<NonZeroUsize>,

    /// The environment variable with the key that replicas share for requestState [default: a random key]
    #[arg(long, value_name = "VAR")]
    state_key_env: Option<String>,
}

pub fn execute(args: Args) -> anyhow::Result<Status> {
    let config = Config {
        era: args.era,
        service_time: args.service_time.unwrap_or_default(),
        workers: args.workers,
        state_key: args
            .state_key_env
            .as_deref()
            .map_or_else(|| Ok(StateKey::random()), state_key)?,
        ..Config::default()
    };
    let Some(address) = args.http else {
        server::serve_stdio(config).context("cannot serve on stdio")?;
        return Ok(Status::Passed);
    };
    crate::system::resources::raise_file_limit();
    let server = server::spawn_http(Config { address, ..config })
        .with_context(|| format!("cannot listen on {address}"))?;
    // One write, so that a reader never sees half a line.
    io::stderr().write_all(format!("listening on {}\n", server.url()).as_bytes()).ok();
    server.wait();
    Ok(Status::Passed)
}

pub(super) fn address(text: &str) -> anyhow::Result<SocketAddr> {
    match text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>() {
        Ok(port) => Ok((Ipv4Addr::LOCALHOST, port).into()),
        Err(_) => text.parse().ok().context(
            "expected a port, or an IP address and a port: 8080, 0.0.0.0:8080, [::1]:8080",
        ),
    }
}

fn service_time(text: &str) -> anyhow::Result<Duration> {
    let time = humantime::parse_duration(text)?;
    ensure!(
        time <= MAX_SERVICE_TIME,
        "the most is {}",
        humantime::format_duration(MAX_SERVICE_TIME)
    );
    Ok(time)
}

fn state_key(variable: &str) -> anyhow::Result<StateKey> {
    // The name is left out, in case the key itself was given in its place.
    let secret = env::var_os(variable).context(
        "--state-key-env takes the name of an environment variable, and that one is not set",
    )?;
    StateKey::new(secret.as_encoded_bytes()).with_context(|| {
        format!("the key in {variable} must have at least {} bytes", StateKey::MIN_SIZE)
    })
}
