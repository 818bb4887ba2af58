//! What a server asks for in its `WWW-Authenticate` headers (RFC 9110, section 11.6.1).

use regex::Regex;

use crate::wire::Head;

#[derive(Default)]
pub struct Challenges(Vec<Parameter>);

struct Parameter {
    is_of_bearer: bool,
    name: String,
    value: String,
}

impl Challenges {
    /// Reads every header, each of which may hold several challenges.
    pub fn of(head: &Head) -> Self {
        let item = Regex::new(r#"([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#)
            .expect("the pattern is valid");
        let escape = Regex::new(r"\\(.)").expect("the pattern is valid");
        let (mut parameters, mut is_of_bearer) = (Vec::new(), false);
        for header in head.all("www-authenticate") {
            for item in item.captures_iter(&header) {
                let value = match (item.get(2), item.get(3)) {
                    (Some(quoted), _) => escape.replace_all(quoted.as_str(), "$1").into_owned(),
                    (_, Some(bare)) => bare.as_str().to_owned(),
                    // A word with no value is the scheme that starts the next challenge.
                    _ => {
                        is_of_bearer = item[1].eq_ignore_ascii_case("bearer");
                        continue;
                    }
                };
                parameters.push(Parameter { is_of_bearer, name: item[1].to_owned(), value });
            }
        }
        Self(parameters)
    }

    /// The scope that a bearer token needs. That of another scheme does not apply.
    pub fn scope(&self) -> Option<&str> {
        self.named("scope").find(|scope| scope.is_of_bearer).map(|scope| &*scope.value)
    }

    /// Where the server keeps its metadata, which any scheme may say (RFC 9728, section 5.1).
    pub fn resource_metadata(&self) -> Option<&str> {
        let best = self.named("resource_metadata").min_by_key(|place| !place.is_of_bearer);
        best.map(|place| &*place.value)
    }

    fn named(&self, name: &'static str) -> impl Iterator<Item = &Parameter> {
        self.0.iter().filter(|one| one.name.eq_ignore_ascii_case(name) && !one.value.is_empty())
    }
}
