//! From a server to its token endpoint (RFC 9728 and RFC 8414), going only where the user has trusted.

use serde_json::{Value, json};
use tokio::time::Instant;
use url::{Position, Url};

use super::{Grant, challenge::Challenges, fetch::Fetcher};
use crate::{
    protocol::{Dialect, Revision, call::Call, negotiate::strings},
    targets::{OAuth, is_loopback},
    transport::Request,
};

const NAME_THE_ISSUER: &str = "pass --oauth-issuer or --oauth-token-url";

pub async fn grant(fetcher: Fetcher<'_>, oauth: &OAuth, server: &Url) -> Result<Grant, String> {
    let (challenges, protected, token_url, secret_in_form) = match &oauth.token_url {
        Some(token_url) => {
            let (challenges, protected) = hints(fetcher, oauth, server).await;
            (challenges, protected, token_url.clone(), None)
        }
        None => {
            let challenges = challenges(fetcher, server).await?;
            let protected = match resource_metadata(fetcher, oauth, server, &challenges).await {
                // The user has said what the metadata would say.
                Err(_) if oauth.issuer.is_some() => Value::Null,
                protected => protected?,
            };
            let (token_url, in_form) = token_endpoint(fetcher, oauth, server, &protected).await?;
            (challenges, protected, token_url, in_form)
        }
    };
    if token_url.scheme() != "https" && !is_loopback(&token_url) {
        return Err(format!("the secret would travel to {token_url} in the clear; use https"));
    }
    let resource = match (&oauth.resource, protected["resource"].as_str()) {
        (Some(given), _) => given.clone(),
        (None, Some(claimed)) => claimed.to_owned(),
        (None, None) if server.path() == "/" => server.origin().ascii_serialization(),
        (None, None) => server[..Position::AfterPath].to_owned(),
    };
    let scope = oauth.scope.as_deref().or(challenges.scope()).map(str::to_owned);
    let scope = scope.unwrap_or_else(|| strings(&protected["scopes_supported"]).join(" "));
    Ok(Grant { oauth: oauth.clone(), token_url, resource, scope, secret_in_form })
}

/// What the server says of its scope and resource, when the token endpoint is known without it.
/// Such a server need not publish anything, so it gets half of the time and no failure counts.
async fn hints(fetcher: Fetcher<'_>, oauth: &OAuth, server: &Url) -> (Challenges, Value) {
    if oauth.scope.is_some() && oauth.resource.is_some() {
        return Default::default();
    }
    let deadline = fetcher.deadline - fetcher.deadline.duration_since(Instant::now()) / 2;
    let fetcher = Fetcher { deadline, ..fetcher };
    let challenges = challenges(fetcher, server).await.unwrap_or_default();
    let protected = resource_metadata(fetcher, oauth, server, &challenges).await;
    (challenges, protected.unwrap_or_default())
}

/// What the server asks of a request that has no token.
async fn challenges(fetcher: Fetcher<'_>, server: &Url) -> Result<Challenges, String> {
    let (dialect, mut call) =
        (Dialect::new(Revision::LATEST, json!({})), Call::of("server/discover", &json!({})));
    let (mirrored, body) = call.request(&dialect, 0);
    let lines = [dialect.version_header(), mirrored];
    let (head, _) = fetcher.send(server, &[], &Request::post(&lines, body)).await?;
    Ok(Challenges::of(&head))
}

async fn resource_metadata(
    fetcher: Fetcher<'_>,
    oauth: &OAuth,
    server: &Url,
    challenges: &Challenges,
) -> Result<Value, String> {
    let mut places = match challenges.resource_metadata() {
        Some(named) => match server.join(named) {
            Ok(place) if is_near(&place, server) => vec![place],
            _ => {
                return Err(format!(
                    "the server keeps its metadata on another host, at {named}; {NAME_THE_ISSUER}"
                ));
            }
        },
        None => [server.path(), ""]
            .map(|path| well_known(server, "", "oauth-protected-resource", path))
            .into(),
    };
    places.dedup();
    let protected = fetcher
        .first_document(&places)
        .await
        .map_err(|why| format!("the server has no metadata ({why}); {NAME_THE_ISSUER}"))?;
    match protected["resource"].as_str() {
        // Otherwise the server could have a token for another resource sent to itself.
        Some(claimed) if oauth.resource.is_none() && !covers(claimed, server) => Err(format!(
            "the server's metadata is that of another resource; \
             if {claimed} is this server, name it with --oauth-resource"
        )),
        _ => Ok(protected),
    }
}

/// The token endpoint, and whether it takes the secret in the form, if its metadata settles that.
async fn token_endpoint(
    fetcher: Fetcher<'_>,
    oauth: &OAuth,
    server: &Url,
    protected: &Value,
) -> Result<(Url, Option<bool>), String> {
    let (issuer, metadata) =
        issuer_metadata(fetcher, oauth, server, &strings(&protected["authorization_servers"]))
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
    Ok((token_url, only_in_form.then_some(true)))
}

async fn issuer_metadata(
    fetcher: Fetcher<'_>,
    oauth: &OAuth,
    server: &Url,
    listed: &[String],
) -> Result<(Url, Value), String> {
    let is_trusted = |issuer: &Url| {
        oauth.issuer.as_ref().map_or_else(|| is_near(issuer, server), |named| named == issuer)
    };
    let trusted = listed.iter().filter_map(|name| Url::parse(name).ok()).find(is_trusted);
    let issuer = match (trusted, listed.first(), &oauth.issuer) {
        (Some(issuer), ..) => issuer,
        (None, None, Some(named)) => named.clone(),
        (None, Some(issuer), _) => {
            return Err(format!(
                "the server names the authorization server {issuer}; if the client is registered there, pass --oauth-issuer {issuer}"
            ));
        }
        (None, None, None) => {
            return Err(format!(
                "the server's metadata names no authorization server; {NAME_THE_ISSUER}"
            ));
        }
    };
    let path = issuer.path().trim_end_matches('/');
    let mut places = vec![
        well_known(&issuer, "", "oauth-authorization-server", path),
        well_known(&issuer, "", "openid-configuration", path),
        well_known(&issuer, path, "openid-configuration", ""),
    ];
    places.dedup();
    let metadata = fetcher
        .first_document(&places)
        .await
        .map_err(|why| format!("{issuer} has no metadata ({why}); pass --oauth-token-url"))?;
    // The name must be the very one that the server listed (RFC 8414, section 3.3).
    let own = metadata["issuer"].as_str().unwrap_or_default();
    let is_listed = listed.is_empty() || listed.iter().any(|name| name == own);
    if !is_listed || Url::parse(own).as_ref() != Ok(&issuer) {
        return Err(format!(
            "the metadata of {issuer} is that of another issuer, {}",
            metadata["issuer"]
        ));
    }
    Ok((issuer, metadata))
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
