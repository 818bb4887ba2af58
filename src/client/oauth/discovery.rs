//! From a server to its token endpoint (RFC 9728 and RFC 8414), going only where the user has trusted.

use std::sync::Arc;

use regex::Regex;
use serde_json::{Value, json};
use url::{Position, Url};

use super::{Grant, fetch};
use crate::{
    protocol::{Dialect, Revision, call::Call, negotiate::strings},
    scenario::{OAuth, Target, is_loopback},
    transport::{Request, Verb},
};

pub async fn grant(target: &Arc<Target>, oauth: &OAuth, server: &Url) -> Result<Grant, String> {
    let resource = server[..Position::AfterPath].to_owned();
    let resource =
        if server.path() == "/" { server.origin().ascii_serialization() } else { resource };
    let grant = |token_url: Url, resource, scope, secret_in_form| {
        if token_url.scheme() != "https" && !is_loopback(&token_url) {
            return Err(format!("the secret would travel to {token_url} in the clear; use https"));
        }
        Ok(Grant {
            target: Arc::clone(target),
            oauth: oauth.clone(),
            token_url,
            resource,
            scope,
            secret_in_form,
        })
    };
    if let Some(token_url) = &oauth.token_url {
        return grant(token_url.clone(), resource, oauth.scope.clone(), None);
    }

    let challenge = challenge(target, server).await?;
    let places = match parameter(&challenge, "resource_metadata") {
        Some(named) => vec![server.join(&named).ok().filter(|named| is_near(named, server)).ok_or_else(|| {
            format!("the server keeps its metadata on another host, at {named}; pass --oauth-token-url")
        })?],
        None => [server.path(), ""].map(|path| well_known(server, "", "oauth-protected-resource", path)).into(),
    };
    let protected = first_document(target, &places).await?;
    let resource = match protected["resource"].as_str() {
        // Otherwise the server could have a token for another resource sent to itself.
        Some(claimed) if !covers(claimed, server) => {
            return Err(format!("the server's metadata is that of another resource, {claimed}"));
        }
        claimed => claimed.map_or(resource, str::to_owned),
    };
    let supported =
        Some(strings(&protected["scopes_supported"]).join(" ")).filter(|scopes| !scopes.is_empty());
    let scope = oauth.scope.clone().or_else(|| parameter(&challenge, "scope")).or(supported);

    let (issuer, metadata) =
        issuer_metadata(target, oauth, server, &strings(&protected["authorization_servers"]))
            .await?;
    let token_url = metadata["token_endpoint"].as_str().and_then(|url| Url::parse(url).ok());
    let token_url = token_url.ok_or_else(|| format!("{issuer} has no token endpoint"))?;
    if oauth.issuer.is_none() && !is_near(&token_url, server) {
        return Err(format!(
            "the token endpoint is on another host; if you trust it with the secret, pass --oauth-token-url {token_url}"
        ));
    }
    let methods = strings(&metadata["token_endpoint_auth_methods_supported"]);
    let only_in_form = methods.iter().any(|method| method == "client_secret_post")
        && methods.iter().all(|method| method != "client_secret_basic");
    grant(token_url, resource, scope, only_in_form.then_some(true))
}

/// The server's `WWW-Authenticate` for a request with no token, if it has one.
async fn challenge(target: &Target, server: &Url) -> Result<String, String> {
    let (dialect, mut call) =
        (Dialect::new(Revision::LATEST, json!({})), Call::of("server/discover", &json!({})));
    let (mirrored, body) = call.request(&dialect, 0);
    let (head, _) =
        fetch(target, server, None, &Request::post(&[dialect.version_header(), mirrored], body))
            .await?;
    Ok(head.get("www-authenticate").unwrap_or_default().to_owned())
}

async fn issuer_metadata(
    target: &Target,
    oauth: &OAuth,
    server: &Url,
    listed: &[String],
) -> Result<(Url, Value), String> {
    let is_trusted = |issuer: &Url| {
        oauth.issuer.as_ref().map_or_else(|| is_near(issuer, server), |named| named == issuer)
    };
    let Some((name, issuer)) = listed
        .iter()
        .filter_map(|name| Some((name, Url::parse(name).ok()?)))
        .find(|(_, issuer)| is_trusted(issuer))
    else {
        return Err(match listed.first() {
            Some(issuer) => format!(
                "the server names the authorization server {issuer}; if the client is registered there, pass --oauth-issuer {issuer}"
            ),
            None => "the server's metadata names no authorization server; pass --oauth-token-url"
                .to_owned(),
        });
    };
    let path = issuer.path().trim_end_matches('/');
    let mut places = vec![
        well_known(&issuer, "", "oauth-authorization-server", path),
        well_known(&issuer, "", "openid-configuration", path),
        well_known(&issuer, path, "openid-configuration", ""),
    ];
    places.dedup();
    let metadata = first_document(target, &places).await?;
    if metadata["issuer"] != **name {
        return Err(format!(
            "the metadata of {name} is that of another issuer, {}",
            metadata["issuer"]
        ));
    }
    Ok((issuer, metadata))
}

async fn first_document(target: &Target, places: &[Url]) -> Result<Value, String> {
    for place in places {
        if let (head, document @ Value::Object(_)) =
            fetch(target, place, None, &Request::bare(Verb::Get, &[])).await?
            && head.is_success()
        {
            return Ok(document);
        }
    }
    Err(format!("there is no metadata at {}; pass --oauth-token-url", places[0]))
}

fn well_known(base: &Url, before: &str, name: &str, after: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{before}/.well-known/{name}{}", after.trim_end_matches('/')));
    url.set_query(None);
    url
}

/// Whether `url` is on the host that the user named as the target.
fn is_near(url: &Url, server: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && (url.host() == server.host() || (is_loopback(url) && is_loopback(server)))
}

fn covers(resource: &str, server: &Url) -> bool {
    let directory = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource).is_ok_and(|resource| {
        is_near(&resource, server)
            && resource.port_or_known_default() == server.port_or_known_default()
            && directory(server).starts_with(&directory(&resource))
    })
}

fn parameter(challenge: &str, name: &str) -> Option<String> {
    let pairs = Regex::new(r#"([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))"#)
        .expect("the pattern is valid");
    let pair = pairs.captures_iter(challenge).find(|pair| pair[1].eq_ignore_ascii_case(name))?;
    Some(pair.get(2).or(pair.get(3))?.as_str().to_owned())
}
