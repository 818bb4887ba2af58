//! Finding the secrets in the settings of a target: commands, URLs, headers and variables.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::{
    Context, Secrets,
    names::{self, DISTINCTIVE, looks_secret},
    pairs,
    scan::{self, Labelled, URL_PASSWORD},
};

impl Secrets {
    /// Registers the value of a header, and the parts of it that a server may repeat alone.
    pub fn find_in_header(&self, name: &str, value: &str) {
        let is_named = |other: &str| name.to_ascii_lowercase().ends_with(other);
        match value.split_once(' ') {
            Some((_, token)) if is_named("authorization") => {
                self.add_credential(name, token.trim())
            }
            _ if looks_secret(name) || names::is_worth_hiding(value) => {
                self.add_credential(name, scan::without_scheme(value));
            }
            _ if !names::is_plain(value.as_bytes()) => self.add_credential(name, value),
            // A short word under an ordinary name may be an argument too, where it stays readable.
            _ if value.len() >= 4 => self.write().add(name, value, Context::Quote),
            _ => {}
        }
        if is_named("cookie") {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            cookies.for_each(|(name, value)| self.add(name.trim(), value));
        }
        self.find_in_setting(value);
    }

    /// Registers the credentials of a URL, the tokens in its path, and the values of its query.
    pub fn find_in_url(&self, url: &Url) {
        self.find_in_url_with(url, names::looks_generated);
    }

    /// Like [`Self::find_in_url`], for an identity provider, whose path holds a tenant's public id.
    pub fn find_in_provider_url(&self, url: &Url) {
        self.find_in_url_with(url, names::has_token_prefix);
    }

    fn find_in_url_with(&self, url: &Url, is_token: fn(&str) -> bool) {
        match url.password() {
            Some(password) => self.add_encoded(URL_PASSWORD, password),
            // A user name that stands alone is a token, unless it is one like that of ssh://git@.
            None if url.scheme().starts_with("http") => {
                self.add_encoded(URL_PASSWORD, url.username())
            }
            None => {}
        }
        self.find_in_path(url, is_token);
        let written =
            url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        written.for_each(|(name, value)| self.add(name, value));
        url.query_pairs().for_each(|(name, value)| self.add(&name, &value));
    }

    fn find_in_path(&self, url: &Url, is_token: fn(&str) -> bool) {
        let mut previous = "";
        for segment in url.path_segments().into_iter().flatten() {
            let is_named = looks_secret(previous) && !names::is_plain(segment.as_bytes());
            if is_named || is_token(segment) {
                self.add_encoded("URL_TOKEN", segment);
            }
            previous = segment;
        }
    }

    /// Registers a part of a URL, as it is written and as the server reads it.
    fn add_encoded(&self, name: &str, written: &str) {
        self.add_credential(name, written);
        self.add_credential(name, &percent_decode_str(written).decode_utf8_lossy());
    }

    /// Registers the secrets inside a value that may be a URL, a connection string or JSON.
    pub(super) fn find_in_setting(&self, value: &str) {
        for Labelled { name, place } in scan::labelled(value) {
            self.add_encoded(name, &value[place]);
        }
        if let Some(url) = parse_url(value) {
            self.find_in_path(&url, names::looks_generated);
        }
    }

    /// Registers the credentials among the variables that a child process inherits.
    pub fn find_in_environment(&self) {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (name, value) in inherited {
            // Nobody chose these for this run, so one like USE_TOKEN=yes is more likely a setting.
            let is_password = ["password", "passwd", "_pwd", "_pass"]
                .iter()
                .any(|ending| name.to_ascii_lowercase().ends_with(ending));
            let is_long = value.len() >= if is_password { 4 } else { DISTINCTIVE };
            if is_long && names::is_credential(&name, &value) || names::has_token_prefix(&value) {
                self.add_credential(&name, value.trim());
            }
            self.find_in_setting(&value);
        }
    }

    /// Registers whatever looks like a credential in a command line, wherever in it that was put.
    pub fn find_in_words(&self, words: &[String]) {
        let previous = [""].into_iter().chain(words.iter().map(String::as_str));
        previous.zip(words).for_each(|(previous, word)| self.find_in_word(previous, word));
    }

    fn find_in_word(&self, previous: &str, word: &str) {
        let named = |name: &str, value: &str| {
            let is_name =
                name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
            if is_name && names::is_credential(name, value) && !value.starts_with(['-', '{']) {
                self.find_in_header(name.trim_start_matches('-'), value.trim());
            }
        };
        if previous.starts_with('-') {
            named(previous, word);
        }
        if let ("-u" | "--user", Some((_, password))) = (previous, word.split_once(':')) {
            named("password", password);
        }
        // A word may be a whole command line, as after `sh -c`, or a flag and its value.
        let inner = shell_words::split(word).unwrap_or_default();
        let pair = word.split_once(['=', ':']);
        if inner.len() > 1 {
            self.find_in_words(&inner);
        }
        if let Some((name, value)) = pair {
            named(name, value);
        }
        for text in [word].into_iter().chain(pair.map(|(_, value)| value)) {
            parse_url(text).inspect(|url| self.find_in_url(url));
            if let Ok(settings @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text)
            {
                self.find_in_json_settings("", &settings);
            }
            if names::has_token_prefix(text) {
                self.add_credential("TOKEN", text);
            }
        }
        self.find_in_setting(word);
    }

    /// Each string in settings that are given as JSON is like the value of a flag with its key's name.
    fn find_in_json_settings(&self, key: &str, value: &Value) {
        match value {
            Value::String(text) => self.find_in_word(&format!("--{key}"), text),
            Value::Array(items) => {
                for (name, item) in pairs::item_names(items).iter().zip(items) {
                    self.find_in_json_settings(name.as_deref().unwrap_or(key), item);
                }
            }
            Value::Object(members) => {
                for (name, member) in pairs::member_names(members).iter().zip(members.values()) {
                    self.find_in_json_settings(name, member);
                }
            }
            _ => {}
        }
    }
}

fn parse_url(text: &str) -> Option<Url> {
    text.contains("://").then(|| Url::parse(text).ok().filter(Url::has_host))?
}
