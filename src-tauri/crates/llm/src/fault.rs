//! What a provider's errors mean, and which are worth another try.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;
use weft_protocol::request::{Failure, FailureKind};

const OVERFLOW: [&str; 17] = [
    "prompt is too long",
    "prompt too long",
    "request_too_large",
    "exceeds the context window",
    "context_length_exceeded",
    "maximum context length",
    "input token count",
    "maximum prompt length",
    "reduce the length",
    "exceeds the available context size",
    "context size has been exceeded",
    "greater than the context length",
    "exceeded model token limit",
    "context window exceed",
    "range of input length",
    "too large for model",
    "exceed context limit",
];

/// What comes just before the window's size in an overflow error.
const BEFORE_WINDOW: [&str; 12] = [
    "maximum context length is",
    "maximum prompt length is",
    "\"n_ctx\":",
    "n_ctx:",
    "available context size (",
    "maximum number of tokens allowed (",
    "model token limit:",
    "too large for model with",
    "should be [1,",
    "context length of only",
    "context length of",
    " > ",
];

const OUT_OF_CREDIT: [&str; 7] = [
    "insufficient_quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance is too low",
    "billing_error",
    "usage limit reached",
    "\"1308\"",
];

const THROTTLED: [&str; 4] = ["rate limit", "rate_limit", "throttl", "too many requests"];

const BAD_KEY: [&str; 4] = ["invalid_api_key", "authentication_error", "api key not valid", "incorrect api key"];

/// One failed attempt.
#[derive(Debug)]
pub struct Fault {
    pub failure: Failure,
    /// The most retries that this kind of fault deserves.
    pub retries: u32,
    /// The wait that the server asked for.
    pub wait: Option<Duration>,
}

impl Fault {
    pub fn passing(kind: FailureKind, message: impl std::fmt::Display) -> Self {
        Self { retries: u32::MAX, ..Self::lasting(kind, message) }
    }

    pub fn lasting(kind: FailureKind, message: impl std::fmt::Display) -> Self {
        Failure::new(kind, message).into()
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
        let date = |text: &str| Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        let mut fault = Self::classify(Some(status), body);
        fault.wait = header("retry-after-ms")
            .and_then(|text| seconds(text, 0.001))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))));
        match header("x-should-retry") {
            Some("true") => fault.retries = u32::MAX,
            Some("false") => fault.retries = 0,
            _ => {}
        }
        fault
    }

    /// An error that came inside a 200.
    pub fn of_event(error: &Value) -> Self {
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok()).or(error["status"].as_u64());
        let named = (error["type"] == "invalid_request_error" || error["code"] == "invalid_prompt").then_some(400);
        Self::classify(code.filter(|code| (400..600).contains(code)).map(|code| code as u16).or(named), &error.to_string())
    }

    fn classify(status: Option<u16>, body: &str) -> Self {
        let lower = body.to_lowercase();
        let says = |fragments: &[&str]| fragments.iter().any(|fragment| lower.contains(fragment));
        let kind = match status {
            Some(402) => FailureKind::Quota,
            _ if says(&OUT_OF_CREDIT) => FailureKind::Quota,
            Some(401 | 403) => FailureKind::Key,
            Some(429) => FailureKind::RateLimit,
            _ if says(&BAD_KEY) => FailureKind::Key,
            Some(413) => FailureKind::Overflow,
            // Before overflow, since some throttling errors speak of too many tokens.
            _ if says(&THROTTLED) => FailureKind::RateLimit,
            _ if says(&OVERFLOW) => FailureKind::Overflow,
            Some(404 | 405 | 407) => FailureKind::Settings,
            // llama.cpp answers 500 to what its model can never take.
            Some(500) if lower.contains("is not supported") => FailureKind::Rejected,
            None | Some(408 | 409 | 500..) => FailureKind::Server,
            Some(_) => FailureKind::Rejected,
        };
        let prefix = status.map(|status| format!("HTTP {status}: ")).unwrap_or_default();
        let mut failure = Failure::new(kind, format!("{prefix}{}", explanation(body)));
        if kind == FailureKind::Overflow {
            failure.window = named_window(&lower);
        }
        let retries = if matches!(kind, FailureKind::RateLimit | FailureKind::Server) { u32::MAX } else { 0 };
        Self { failure, retries, wait: None }
    }

    pub fn of_transport(error: &reqwest::Error) -> Self {
        let cause = weft_contracts::http::root_cause(error);
        if cause.to_lowercase().contains("certificate") {
            let cure = "Behind a company gateway, add its certificate to the system's store, or name it in SSL_CERT_FILE";
            return Self::lasting(FailureKind::Network, format!("{cause}. {cure}"));
        }
        Self::passing(FailureKind::Network, cause)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self { failure, retries: 0, wait: None }
    }
}

/// The server's own sentence, out of whichever envelope it uses.
fn explanation(body: &str) -> String {
    let body = body.trim();
    if body.is_empty() {
        return "no reason was given".to_owned();
    }
    if body.starts_with('<') {
        return "a web page came back in place of an API reply".to_owned();
    }
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let parsed = parsed.get(0).unwrap_or(&parsed);
    let at = |place: &str| parsed.pointer(place)?.as_str();
    let message = ["/error/message", "/message", "/error", "/detail", "/msg", "/base_resp/status_msg", ""]
        .into_iter()
        .find_map(at)
        .unwrap_or(body);
    // OpenRouter's own message says only that its upstream failed.
    at("/error/metadata/raw").map_or_else(|| message.to_owned(), |upstream| format!("{message}: {upstream}"))
}

fn named_window(error: &str) -> Option<u64> {
    BEFORE_WINDOW.iter().find_map(|marker| {
        let after = error.split_once(marker)?.1.trim_start();
        let digits: String = after.chars().take_while(|c| c.is_ascii_digit() || *c == ',').filter(|c| *c != ',').collect();
        digits.parse().ok().filter(|window| *window >= 256)
    })
}
