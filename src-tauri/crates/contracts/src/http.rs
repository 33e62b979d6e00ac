//! HTTP as the user's proxy and certificate settings have it. All of Weft's traffic starts here.

use weft_kernel::Key;
use weft_protocol::request::Failure;

pub const HTTP: Key<dyn Http> = Key::new("http");

pub trait Http: Send + Sync {
    /// The shared client, built on first use and again when the proxy settings change.
    fn client(&self) -> Result<reqwest::Client, Failure>;

    /// The same set-up, for a caller that needs its own redirect policy or resolver.
    fn builder(&self) -> Result<reqwest::ClientBuilder, Failure>;
}

/// The innermost cause, which says what went wrong and, unlike the error itself, holds no URL.
pub fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |error| error.source());
    causes.last().map_or_else(|| "the request could not be sent".to_owned(), ToString::to_string)
}

/// The body up to `limit` bytes, and whether there was more.
pub async fn read_up_to(response: &mut reqwest::Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}
