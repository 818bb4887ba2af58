//! `requestState`: the answers so far, signed, so that any replica with the key can go on.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{logic::Call, question::Answers};
use crate::server::{message::RpcError, store::random};

const LIFETIME: Duration = Duration::from_secs(600);
const TAG_SIZE: usize = 32;

/// The secret that signs `requestState`.
#[derive(Clone, Debug)]
pub struct StateKey(Hmac<Sha256>);

impl StateKey {
    /// In bytes.
    pub const MIN_SIZE: usize = 32;

    /// `None` if the secret is shorter than [`Self::MIN_SIZE`].
    pub fn new(secret: &[u8]) -> Option<Self> {
        Hmac::new_from_slice(secret).ok().filter(|_| secret.len() >= Self::MIN_SIZE).map(Self)
    }

    /// A key that no other server has.
    pub fn random() -> Self {
        Self::new(&random::<{ Self::MIN_SIZE }>()).expect("the size is the minimum")
    }

    pub(super) fn seal(&self, call: &Call, answers: &Answers, now: SystemTime) -> String {
        let mut state =
            serde_json::to_vec(&(seconds(now + LIFETIME), answers)).expect("string keys");
        state.extend(self.sign(call, &state).finalize().into_bytes());
        BASE64_URL_SAFE_NO_PAD.encode(state)
    }

    pub(super) fn open(
        &self,
        call: &Call,
        state: &str,
        now: SystemTime,
    ) -> Result<Answers, RpcError> {
        let verified = || {
            let state = BASE64_URL_SAFE_NO_PAD.decode(state).ok()?;
            let (payload, tag) = state.split_last_chunk::<TAG_SIZE>()?;
            self.sign(call, payload).verify_slice(tag).ok()?;
            serde_json::from_slice::<(u64, Answers)>(payload).ok()
        };
        match verified() {
            Some((expiry, answers)) if seconds(now) < expiry => Ok(answers),
            Some(_) => Err(RpcError::invalid_params("requestState has expired")),
            None => Err(RpcError::invalid_params(
                "invalid requestState: it was altered, or issued for other arguments or under another key",
            )),
        }
    }

    /// Covers the parsed call, so a client may write the same arguments differently in each round.
    fn sign(&self, call: &Call, payload: &[u8]) -> Hmac<Sha256> {
        let call = serde_json::to_vec(call).expect("string keys");
        self.0.clone().chain_update(call).chain_update(b"\n").chain_update(payload)
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book(city: &str) -> Call {
        Call::parse("book", &format!(r#"{{"city":"{city}"}}"#)).unwrap()
    }

    #[test]
    fn state_opens_only_unaltered_in_time_for_its_call_and_under_its_key() {
        let (key, now) = (StateKey::random(), SystemTime::now());
        let answers = Answers::from([("guest".into(), "Ada".into())]);
        let state = key.seal(&book("Oslo"), &answers, now);
        assert_eq!(key.open(&book("Oslo"), &state, now + LIFETIME / 2).unwrap(), answers);

        assert!(
            key.open(&book("Oslo"), &state, now + LIFETIME)
                .unwrap_err()
                .message
                .contains("expired")
        );
        assert!(key.open(&book("Rome"), &state, now).is_err());
        assert!(StateKey::random().open(&book("Oslo"), &state, now).is_err());
        for at in 0..state.len() {
            let mut altered = state.clone();
            altered.replace_range(at..=at, if &state[at..=at] == "A" { "B" } else { "A" });
            assert!(key.open(&book("Oslo"), &altered, now).is_err(), "{altered}");
            assert!(key.open(&book("Oslo"), &state[..at], now).is_err());
        }
    }
}
