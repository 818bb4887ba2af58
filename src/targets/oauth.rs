//! The settings of the OAuth client credentials grant, checked.

use url::Url;

use super::{TargetSettings, address::parse_url};
use crate::input::{
    Secrets,
    environment::{credential, expand},
    error::{At, Result, refuse},
};

/// A scope or resource that is `None` is the server's own, and one that is empty is not sent.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    /// The authorization server that discovery may use, if it is not on the target's host.
    pub issuer: Option<Url>,
    /// `None` is discovered.
    pub token_url: Option<Url>,
    pub scope: Option<String>,
    pub resource: Option<String>,
    pub audience: Option<String>,
}

impl OAuth {
    pub(super) fn check(settings: &TargetSettings, secrets: &Secrets) -> Result<Option<Self>> {
        let TargetSettings {
            oauth_issuer: issuer,
            oauth_token_url: token_url,
            oauth_scope: scope,
            oauth_resource: resource,
            oauth_audience: audience,
            ..
        } = settings;
        // A provider compares these letter for letter, so they are not normalized as URLs are.
        let text = |text: &Option<String>| text.as_ref().map(|t| expand(t, secrets)).transpose();
        let url = |url| -> Result<_> {
            let url = text(url)?.as_deref().map(parse_url).transpose()?;
            Ok(url.inspect(|url| secrets.find_in_provider_url(url)))
        };
        match (&settings.oauth_client_id, &settings.oauth_secret_env) {
            (Some(id), Some(variable)) => Ok(Some(Self {
                client_id: expand(id, secrets).at("oauth_client_id")?,
                client_secret: credential(variable, secrets).at("oauth_secret_env")?,
                issuer: url(issuer).at("oauth_issuer")?,
                token_url: url(token_url).at("oauth_token_url")?,
                scope: text(scope).at("oauth_scope")?,
                resource: text(resource).at("oauth_resource")?,
                audience: text(audience).at("oauth_audience")?,
            })),
            (None, None) if [issuer, token_url, scope, resource, audience] == [&None; 5] => {
                Ok(None)
            }
            _ => refuse!("OAuth needs both --oauth-client-id and --oauth-secret-env"),
        }
    }
}
