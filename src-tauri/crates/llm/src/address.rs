//! Base URLs as people paste them.

use url::{Host, Url};
use weft_contracts::secrets::{unquoted, without_secrets};
use weft_protocol::request::{Failure, FailureKind};

const ENDPOINTS: [&str; 5] = ["/chat/completions", "/completions", "/responses", "/messages", "/models"];

/// Without quotes, final slashes or a pasted endpoint. `/v1` is neither added nor removed.
pub fn clean_url(pasted: &str) -> Result<Url, Failure> {
    let text = unquoted(pasted);
    let parsed = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
            .and_then(|plain| if is_local(&plain) { Ok(plain) } else { Url::parse(&format!("https://{text}")) })
    };
    let Some(mut url) = parsed.ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        let problem = if text.is_empty() {
            "The baseURL is missing".to_owned()
        } else {
            format!("The baseURL `{}` is not a web address", without_secrets(text))
        };
        return Err(Failure::new(FailureKind::Settings, format!("{problem}. Give one such as https://api.example.com/v1.")));
    };
    let path = url.path().trim_end_matches('/');
    let path = ENDPOINTS.iter().find_map(|endpoint| path.strip_suffix(endpoint)).unwrap_or(path).trim_end_matches('/').to_owned();
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".local"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `base` with `path` after its own, keeping a query such as Azure's `api-version`.
pub fn join(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// For messages: without a password or a query, either of which may be a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", origin(url), url.path().trim_end_matches('/'))
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
