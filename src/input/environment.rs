//! Values from environment variables, each of which is treated as a secret.

use std::env::{self, VarError};

use super::{
    Secrets,
    error::{Result, refuse},
};

pub fn variable(name: &str, secrets: &Secrets) -> Result<String> {
    // A token passed in place of its variable's name must not be echoed.
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        refuse!("expected the name of an environment variable: letters, digits and _");
    }
    match env::var(name) {
        Ok(value) => {
            secrets.add(name, &value);
            Ok(value)
        }
        Err(VarError::NotPresent) if name.len() > 20 && name != name.to_uppercase() => {
            refuse!("that environment variable is not set; give its name, not its value")
        }
        Err(VarError::NotPresent) => refuse!("the environment variable {name} is not set"),
        Err(VarError::NotUnicode(_)) => refuse!("the environment variable {name} is not UTF-8"),
    }
}

/// A variable that holds a token or password, without the newline that a file may have left on it.
pub fn credential(name: &str, secrets: &Secrets) -> Result<String> {
    let value = variable(name, secrets)?.trim().to_owned();
    if value.is_empty() {
        refuse!("the environment variable {name} is empty");
    }
    secrets.add_credential(name, &value);
    Ok(value)
}

/// The text that [`expand`] turns back into `text`.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`. `$${` stands for `${`.
pub fn expand(text: &str, secrets: &Secrets) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let Some((inside, after)) = after.split_once('}') else {
            refuse!("a ${{ has no closing }}; write $${{ for the characters themselves");
        };
        if inside.starts_with("input:") {
            refuse!("${{{inside}}} is asked for by the host; use ${{VARIABLE}} in its place");
        }
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        expanded += &match inside.split_once(":-") {
            Some((name, default)) => variable(name, secrets)
                .ok()
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| default.to_owned()),
            None => variable(inside, secrets)?,
        };
        rest = after;
    }
    Ok(expanded + rest)
}
