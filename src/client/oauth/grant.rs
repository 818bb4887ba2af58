//! The request for a token (RFC 6749, section 4.4).

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::fetch::{Fetcher, answered};
use crate::{targets::OAuth, transport::Request, wire::Head};

/// The errors that are about what was asked for, and not about who asked (RFC 6749 and RFC 8707).
const NOT_ABOUT_THE_CLIENT: [&str; 3] =
    ["invalid_scope", "invalid_target", "unsupported_grant_type"];

pub struct Grant {
    pub oauth: OAuth,
    pub token_url: Url,
    /// The server that the token is for (RFC 8707). Like the scope, it is not sent if it is empty.
    pub resource: String,
    pub scope: String,
    /// Whether the secret goes in the form. `None` until the metadata or a first token has shown.
    pub secret_in_form: Option<bool>,
}

pub struct Token {
    pub value: String,
    pub life: Option<Duration>,
}

/// A request that brought no token.
#[derive(Default)]
struct Failure {
    message: String,
    /// Whether the endpoint may want the secret in another place.
    may_be_about_the_secret: bool,
    /// Whether another scope, resource or audience may help.
    may_be_about_the_request: bool,
}

impl Grant {
    pub async fn request_token(&mut self, fetcher: Fetcher<'_>) -> Result<Token, String> {
        let first = match self.attempt(fetcher, self.secret_in_form.unwrap_or(false)).await {
            Ok(token) => return Ok(token),
            Err(failure) => failure,
        };
        let (mut message, mut needs_advice) = (first.message, first.may_be_about_the_request);
        // The standard requires Basic of every server, and MCP's extension puts the secret in the form.
        if self.secret_in_form.is_none() && first.may_be_about_the_secret {
            let second = match self.attempt(fetcher, true).await {
                Ok(token) => return Ok(token),
                Err(failure) => failure,
            };
            needs_advice |= second.may_be_about_the_request;
            if second.message != message {
                message += &format!(". With the secret in the form instead, {}", second.message);
            }
        }
        if needs_advice {
            let shown = |(name, value): (_, Option<&str>)| match value {
                Some(value) => format!("the {name} {value:?}"),
                None => format!("no {name}"),
            };
            let [scope, resource, audience] = self.wanted().map(shown);
            message += &format!(
                ". The request had {scope}, {resource} and {audience}; \
                 --oauth-scope, --oauth-resource and --oauth-audience change them"
            );
        }
        Err(message)
    }

    fn wanted(&self) -> [(&str, Option<&str>); 3] {
        let audience = self.oauth.audience.as_deref().unwrap_or_default();
        [("scope", &*self.scope), ("resource", &self.resource), ("audience", audience)]
            .map(|(name, value)| (name, Some(value).filter(|value| !value.is_empty())))
    }

    async fn attempt(&mut self, fetcher: Fetcher<'_>, in_form: bool) -> Result<Token, Failure> {
        let plain = |message| Failure { message, ..Failure::default() };
        let (head, answer) = self.post(fetcher, in_form).await.map_err(plain)?;
        let Some(value) = answer["access_token"].as_str().filter(|_| head.is_success()) else {
            let reasons =
                ["error", "error_description"].iter().filter_map(|key| answer[key].as_str());
            // Each is cut short, so that a long one leaves room for the rest of the message.
            let reasons = reasons.map(|text| format!(": {}", fetcher.target.secrets.excerpt(text)));
            let reasons = reasons.collect::<String>();
            let code = answer["error"].as_str().unwrap_or_default();
            return Err(Failure {
                message: format!("{} with no token{reasons}", answered(&self.token_url, &head)),
                may_be_about_the_secret: matches!(head.status, 400 | 401)
                    && !NOT_ABOUT_THE_CLIENT.contains(&code),
                may_be_about_the_request: matches!(head.status, 400 | 403)
                    && code != "invalid_client",
            });
        };
        fetcher.target.secrets.add_renewed("OAUTH_TOKEN", value);
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            let url = &self.token_url;
            return Err(plain(format!("{url} issued a token that no header can carry")));
        }
        self.secret_in_form = Some(in_form);
        let seconds =
            answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        Ok(Token {
            value: value.to_owned(),
            life: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        })
    }

    async fn post(&self, fetcher: Fetcher<'_>, in_form: bool) -> Result<(Head, Value), String> {
        let OAuth { client_id, client_secret, .. } = &self.oauth;
        let mut fields = vec![("grant_type", "client_credentials")];
        fields.extend(self.wanted().into_iter().filter_map(|(name, value)| Some((name, value?))));
        let mut authorization = String::new();
        if in_form {
            fields.extend([("client_id", &**client_id), ("client_secret", client_secret)]);
        } else {
            let [id, secret] = [client_id, client_secret]
                .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let credentials = BASE64_STANDARD.encode(format!("{id}:{secret}"));
            fetcher.target.secrets.add("OAUTH_CREDENTIALS", &credentials);
            authorization = format!("Authorization: Basic {credentials}\r\n");
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let media =
            [("Content-Type", "application/x-www-form-urlencoded"), ("Accept", "application/json")];
        let lines = [authorization.as_bytes()];
        fetcher.send(&self.token_url, &media, &Request::post(&lines, form.as_bytes())).await
    }
}
