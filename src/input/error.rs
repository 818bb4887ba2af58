//! What is wrong with a scenario or a flag, and where.

/// A mistake in what the user wrote. The message names the file and line when there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    /// The keys and array indexes that lead to the mistake, outermost first.
    keys: Vec<String>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), keys: Vec::new() }
    }

    pub(crate) fn at(mut self, key: impl ToString) -> Self {
        self.keys.insert(0, key.to_string());
        self
    }

    pub(crate) fn redacted(self, secrets: &super::Secrets) -> Self {
        Self { message: secrets.redact(&self.message).into_owned(), ..self }
    }

    pub(crate) fn keys(&self) -> &[String] {
        &self.keys
    }
}

/// Places an error under a key of the scenario.
pub(crate) trait At {
    fn at(self, key: impl ToString) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, key: impl ToString) -> Self {
        self.map_err(|error| error.at(key))
    }
}

/// Returns an error with a formatted message, optionally under a key: `refuse!(at "rate", "..")`.
macro_rules! refuse {
    (at $key:expr, $($message:tt)+) => {
        return Err($crate::input::Error::new(format!($($message)+)).at($key))
    };
    ($($message:tt)+) => {
        return Err($crate::input::Error::new(format!($($message)+)))
    };
}
pub(crate) use refuse;

/// The end of a message about a name that does not exist: the nearest names, or else some of all.
pub(crate) fn suggest(wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const NEAR: f64 = 0.8;
    const SHOWN: usize = 30;
    let shorten = |name: &str| name.chars().take(128).collect::<String>();
    let wrong = shorten(wrong).to_lowercase();
    let mut scored: Vec<(f64, String)> = known
        .into_iter()
        .map(|name| shorten(name.as_ref()))
        .map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), format!("{name:?}")))
        .collect();
    let list = |names: &[(f64, String)], separator: &str| {
        names.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(separator)
    };
    match (scored.iter().filter(|(score, _)| *score >= NEAR).count(), scored.len()) {
        (_, 0) => "there are none".into(),
        (0, ..=SHOWN) => format!("choose from {}", list(&scored, ", ")),
        (0, all) => {
            format!("choose from {} and {} more", list(&scored[..SHOWN], ", "), all - SHOWN)
        }
        (near, _) => {
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            format!("did you mean {}?", list(&scored[..near.min(3)], " or "))
        }
    }
}
