//! Recognising a stored key in a text without opening the keyring, which may be locked, slow or out of reach.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    length: usize,
    /// Of the key's bytes. It can be rolled along a text, so that few places need hashing.
    sum: u64,
    salt: [u8; 32],
    hash: [u8; 32],
}

impl Fingerprint {
    pub fn of(key: &str) -> Self {
        let salt = std::array::from_fn(|_| fastrand::u8(..));
        Self {
            length: key.len(),
            sum: key.bytes().map(u64::from).sum(),
            salt,
            hash: blake3::keyed_hash(&salt, key.as_bytes()).into(),
        }
    }

    /// The key, if the text holds it.
    pub fn find<'a>(&self, text: &'a str) -> Option<&'a str> {
        let bytes = text.as_bytes();
        let mut sum: u64 = bytes.get(..self.length.checked_sub(1)?)?.iter().copied().map(u64::from).sum();
        let start = bytes.windows(self.length).position(|window| {
            sum += u64::from(window[self.length - 1]);
            let is_key = sum == self.sum && blake3::keyed_hash(&self.salt, window) == self.hash;
            sum -= u64::from(window[0]);
            is_key
        })?;
        text.get(start..start + self.length)
    }
}
