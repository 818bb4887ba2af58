//! Resources: a clock that changes, an app's page, and a template over some cities.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{abilities::Abilities, message::RpcError, page};
use crate::protocol::meta::APP_MIME_TYPE;
use crate::protocol::{Revision, code};

pub const CLOCK_URI: &str = "mcpvolley://clock";
pub const APP_URI: &str = "ui://mcpvolley/count";
pub const CITY_TEMPLATE: &str = "mcpvolley://cities/{city}";
const CITY_PREFIX: &str = "mcpvolley://cities/";
const APP_PAGE: &str =
    "<!doctype html><title>count</title><p>The count tool counts words and characters.</p>";
const PLAIN_TEXT: &str = "text/plain";

/// What a missing resource gets before 2026-07-28.
const LEGACY_NOT_FOUND: i64 = -32002;

/// Each with its country.
pub const CITIES: [(&str, &str); 8] = [
    ("Lagos", "Nigeria"),
    ("Lima", "Peru"),
    ("Lisbon", "Portugal"),
    ("Osaka", "Japan"),
    ("Oslo", "Norway"),
    ("Paris", "France"),
    ("Perth", "Australia"),
    ("Quito", "Ecuador"),
];

pub fn list(params: page::Params, client: Abilities) -> Result<Value, RpcError> {
    let cities = CITIES.map(|(city, _)| (format!("{CITY_PREFIX}{city}"), city, PLAIN_TEXT));
    let app = client.apps.then(|| (APP_URI.to_owned(), "count", APP_MIME_TYPE));
    let all: Vec<_> = [(CLOCK_URI.to_owned(), "clock", PLAIN_TEXT)]
        .into_iter()
        .chain(cities)
        .chain(app)
        .collect();
    params.page(
        "resources",
        &all,
        |(uri, name, kind)| json!({"uri": uri, "name": name, "mimeType": kind}),
    )
}

pub fn templates(params: page::Params) -> Result<Value, RpcError> {
    let describe =
        |template: &&str| json!({"uriTemplate": template, "name": "city", "mimeType": PLAIN_TEXT});
    params.page("resourceTemplates", &[CITY_TEMPLATE], describe)
}

pub fn read(uri: &str, revision: Revision) -> Result<Value, RpcError> {
    let (kind, text) = contents(uri).ok_or_else(|| {
        let code = if revision.is_modern() { code::INVALID_PARAMS } else { LEGACY_NOT_FOUND };
        RpcError::new(code, "resource not found").with_data(json!({"uri": uri}))
    })?;
    Ok(json!({"contents": [{"uri": uri, "mimeType": kind, "text": text}]}))
}

/// The media type and text of a resource that exists.
pub fn contents(uri: &str) -> Option<(&'static str, String)> {
    Some(match uri {
        CLOCK_URI => (PLAIN_TEXT, humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
        APP_URI => (APP_MIME_TYPE, APP_PAGE.to_owned()),
        _ => {
            let wanted = uri.strip_prefix(CITY_PREFIX)?;
            let (city, country) = CITIES.iter().find(|(city, _)| *city == wanted)?;
            (PLAIN_TEXT, format!("{city} is in {country}."))
        }
    })
}
