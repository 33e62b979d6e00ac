//! HTTP for plugins, to the hosts that the user granted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use serde::Deserialize;
use serde_json::{Value, json};

use super::capability::to_reach;
use super::instance::Instance;

const MOST_BYTES: usize = 16 << 20;
const MOST_REDIRECTS: usize = 10;
const LONGEST: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub struct Request {
    url: String,
    method: String,
    headers: BTreeMap<String, String>,
    body: Option<String>,
}

pub async fn fetch(instance: Arc<Instance>, Request { url, method, headers, body }: Request) -> Result<Value, String> {
    let url = url::Url::parse(&url).map_err(|error| format!("`{url}` is no URL: {error}."))?;
    instance.require(&to_reach(&url))?;
    let method = method.to_uppercase().parse().map_err(|_| format!("`{method}` is no HTTP method."))?;
    let builder = instance.runtime.http.builder().map_err(|failure| failure.message)?;
    let follow = move |attempt: Attempt<'_>| match instance.require(&to_reach(attempt.url())) {
        Ok(()) if attempt.previous().len() > MOST_REDIRECTS => attempt.error("too many redirects"),
        Ok(()) => attempt.follow(),
        Err(refusal) => attempt.error(refusal),
    };
    let mut request = builder.redirect(Policy::custom(follow)).build().map_err(explain)?.request(method, url);
    for (name, value) in headers {
        // Another name could lead a shared server to a host that was not granted.
        if !name.eq_ignore_ascii_case("host") {
            request = request.header(name, value);
        }
    }
    let response = send(body.into_iter().fold(request, reqwest::RequestBuilder::body)).await?;
    let (status, url) = (response.status().as_u16(), response.url().to_string());
    let header = |(name, value): (&reqwest::header::HeaderName, &reqwest::header::HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let headers: BTreeMap<String, String> = response.headers().iter().map(header).collect();
    Ok(json!({ "status": status, "url": url, "headers": headers, "body": String::from_utf8_lossy(&body_of(response).await?) }))
}

pub async fn send(request: reqwest::RequestBuilder) -> Result<reqwest::Response, String> {
    request.timeout(LONGEST).send().await.map_err(explain)
}

pub async fn body_of(mut response: reqwest::Response) -> Result<Vec<u8>, String> {
    match weft_contracts::http::read_up_to(&mut response, MOST_BYTES).await.map_err(explain)? {
        (body, false) => Ok(body),
        (_, true) => Err(format!("The response is longer than {} MB.", MOST_BYTES >> 20)),
    }
}

fn explain(error: reqwest::Error) -> String {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
