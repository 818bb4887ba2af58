//! The request for a token (RFC 6749, section 4.4).

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use url::{Url, form_urlencoded};

use super::fetch;
use crate::{
    scenario::{OAuth, Target},
    transport::Request,
};

pub struct Grant {
    pub target: Arc<Target>,
    pub oauth: OAuth,
    pub token_url: Url,
    /// The server that the token is for (RFC 8707).
    pub resource: String,
    pub scope: Option<String>,
    /// Whether the secret goes in the form. `None` until either the metadata or a first try has shown.
    pub secret_in_form: Option<bool>,
}

pub struct Token {
    pub value: String,
    pub life: Option<Duration>,
}

impl Grant {
    pub async fn request_token(&mut self) -> Result<Token, String> {
        let in_form = self.secret_in_form.unwrap_or(false);
        let (mut status, mut answer) = self.post(in_form).await?;
        if self.secret_in_form.is_none() {
            // The standard requires Basic of every server, and MCP's extension puts the secret in the form.
            self.secret_in_form = Some(matches!(status, 400 | 401));
            if self.secret_in_form == Some(true) {
                (status, answer) = self.post(true).await?;
            }
        }
        let Some(value) = answer["access_token"].as_str().filter(|_| status == 200) else {
            let reasons =
                ["error", "error_description"].iter().filter_map(|key| answer[key].as_str());
            let reasons = reasons.map(|reason| format!(": {reason}")).collect::<String>();
            return Err(format!(
                "{} answered HTTP {status} with no token{reasons}",
                self.token_url
            ));
        };
        self.target.secrets.add("OAUTH_TOKEN", value);
        if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("{} issued a token that no header can carry", self.token_url));
        }
        let seconds =
            answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        Ok(Token {
            value: value.to_owned(),
            life: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        })
    }

    async fn post(&self, secret_in_form: bool) -> Result<(u16, serde_json::Value), String> {
        let OAuth { client_id, client_secret, .. } = &self.oauth;
        let mut fields = vec![("grant_type", "client_credentials"), ("resource", &self.resource)];
        fields.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        let mut authorization = String::new();
        if secret_in_form {
            fields.extend([("client_id", &**client_id), ("client_secret", client_secret)]);
        } else {
            let [id, secret] = [client_id, client_secret]
                .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let credentials = BASE64_STANDARD.encode(format!("{id}:{secret}"));
            self.target.secrets.add("OAUTH_CREDENTIALS", &credentials);
            authorization = format!("Authorization: Basic {credentials}\r\n");
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let headers = [authorization.as_bytes()];
        let request = Request::post(&headers, form.as_bytes());
        let (head, answer) = fetch(
            &self.target,
            &self.token_url,
            Some("application/x-www-form-urlencoded"),
            &request,
        )
        .await?;
        Ok((head.status, answer))
    }
}
