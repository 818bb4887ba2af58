//! The user's headers, and the credentials in them and in URLs.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use url::Url;

use super::TargetSettings;
use crate::{
    input::{
        Secrets,
        environment::{credential, expand},
        error::{At, Result, refuse},
    },
    protocol::mirror::is_header_byte,
};

const AUTHORIZATION: &str = "Authorization";
const MAX_VALUE_BYTES: usize = 64 << 10;
/// Headers that frame a request or must agree with its body.
const OURS: [&str; 6] = [
    "content-length",
    "transfer-encoding",
    "mcp-protocol-version",
    "mcp-session-id",
    "mcp-method",
    "mcp-name",
];
const NEVER_SECRET: [&str; 13] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "content-type",
    "host",
    "origin",
    "pragma",
    "prefer",
    "user-agent",
    "x-forwarded-host",
    "x-forwarded-proto",
];

/// Every header to send. `basic` is the `Authorization` that the URLs held.
pub fn check(
    settings: &TargetSettings,
    basic: Option<String>,
    secrets: &Secrets,
) -> Result<Vec<(String, String)>> {
    let lines = settings.headers.iter().map(|line| parse(line, secrets));
    let mut headers = lines.collect::<Result<Vec<_>>>().at("headers")?;
    if let Some(variable) = &settings.bearer_env {
        let token = credential(variable, secrets).at("bearer_env")?;
        let token = token.strip_prefix("Bearer ").unwrap_or(&token);
        check_value(AUTHORIZATION, token).at("bearer_env")?;
        secrets.add_credential(variable, token);
        headers.push((AUTHORIZATION.into(), format!("Bearer {token}")));
    }
    headers.extend(basic.map(|value| (AUTHORIZATION.into(), value)));
    let given = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(AUTHORIZATION)).count();
    if given + usize::from(settings.oauth_client_id.is_some()) > 1 {
        refuse!(
            "give only one of an Authorization header, a bearer token, OAuth, and credentials in the URL"
        );
    }
    Ok(headers)
}

fn parse(line: &str, secrets: &Secrets) -> Result<(String, String)> {
    let Some((name, value)) = line.split_once(':') else {
        refuse!("a header is written 'Name: value', and this one has no colon");
    };
    let name = name.trim();
    check_name(name)?;
    let lowercase = name.to_ascii_lowercase();
    if OURS.contains(&lowercase.as_str()) {
        let hint = if lowercase.ends_with("version") { "; use --protocol" } else { "" };
        refuse!(at name, "the header {name} is set for each request, and cannot be given{hint}");
    }
    let value = expand(value, secrets).at(name)?.trim().to_owned();
    check_value(name, &value).at(name)?;
    if !NEVER_SECRET.contains(&lowercase.as_str()) {
        secrets.find_in_header(name, &value);
    }
    Ok((name.into(), value))
}

pub fn check_name(name: &str) -> Result<()> {
    if http::HeaderName::from_bytes(name.as_bytes()).is_err() {
        let start: String = name.chars().take_while(|c| !matches!(c, ' ' | '=')).take(40).collect();
        refuse!("the header name that starts {start:?} may hold only letters, digits and hyphens");
    }
    Ok(())
}

fn check_value(name: &str, value: &str) -> Result<()> {
    if !value.bytes().all(is_header_byte) {
        refuse!("the value of the header {name} holds a line break or is not visible ASCII");
    }
    if value.len() > MAX_VALUE_BYTES {
        refuse!("the value of the header {name} is longer than the limit of 64 KiB");
    }
    Ok(())
}

/// Removes the user and password from each URL, and returns them as a Basic `Authorization`.
pub fn take_credentials(urls: &mut [Url], secrets: &Secrets) -> Result<Option<String>> {
    let mut found = Vec::new();
    for url in urls {
        secrets.find_in_url(url);
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let token = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>());
        found.push((pair != ":").then_some(token));
        // These fail only for URLs with no host, which hold no credentials either.
        let _ = (url.set_username(""), url.set_password(None));
    }
    found.dedup();
    match &found[..] {
        [] => refuse!("there is no URL to call"),
        [None] => Ok(None),
        [Some(token)] => {
            secrets.add_credential(AUTHORIZATION, token);
            Ok(Some(format!("Basic {token}")))
        }
        _ => refuse!("the replicas' URLs must all hold the same credentials"),
    }
}
