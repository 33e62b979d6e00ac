//! One provider, ready to be sent requests.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, RequestBuilder, Response};
use tokio::time::timeout;
use url::Url;
use weft_contracts::http::read_up_to;
use weft_contracts::llm::OnProgress;
use weft_contracts::secrets::{REDACTED, Secrets, clean_key};
use weft_protocol::provider::Provider;
use weft_protocol::request::{Failure, FailureKind};

use crate::adapter::Adapter;
use crate::address;
use crate::body::Body;
use crate::fault::Fault;
use crate::routes::misconfigured;
use crate::stream::{self, Assembly};

pub const KEY_PLACEHOLDER: &str = "$API_KEY";

const IDLE_MS: u64 = 300_000;
const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_MESSAGE_BYTES: usize = 700;

pub struct Connection<'a> {
    pub id: &'a str,
    pub provider: &'a Provider,
    pub adapter: &'a dyn Adapter,
    pub base: Url,
    pub key: Option<String>,
    pub client: reqwest::Client,
    pub secrets: &'a Arc<dyn Secrets>,
}

/// A stored key's name holds the origin that it was given for, so a changed `baseURL` finds no key.
pub fn key_name(id: &str, base: &Url) -> String {
    format!("{}{}", key_prefix(id), address::origin(base))
}

pub fn key_prefix(id: &str) -> String {
    format!("provider/{id}/")
}

/// Whether what stands for a variable's name is rather the key itself, and so must not be repeated.
pub fn is_pasted_key(variable: &str) -> bool {
    variable.contains(['-', '.']) || (variable.len() >= 32 && variable.contains(char::is_lowercase))
}

pub fn key_in_environment(provider: &Provider) -> Option<String> {
    let value = std::env::var(provider.api_key_env.as_deref()?.trim().trim_start_matches('$')).ok()?;
    Some(clean_key(&value).to_owned()).filter(|key| !key.is_empty())
}

/// The adapter's headers and the user's, with `key` wherever it goes.
pub fn headers(adapter: &dyn Adapter, provider: &Provider, key: Option<&str>) -> Vec<(String, String)> {
    let mut headers: Vec<_> = adapter.headers().iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    if let Some(key) = key.filter(|_| !provider.headers.values().any(|value| value.contains(KEY_PLACEHOLDER))) {
        let (name, prefix) = adapter.key_header();
        headers.push((name.to_owned(), format!("{prefix}{key}")));
    }
    for (name, value) in &provider.headers {
        headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        headers.push((name.clone(), value.replace(KEY_PLACEHOLDER, key.unwrap_or_default())));
    }
    headers
}

pub fn header_map(id: &str, headers: Vec<(String, String)>) -> Result<HeaderMap, Failure> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim())) else {
            return Err(misconfigured(format!(
                "The header `{name}` of {id} holds a character that HTTP forbids. Check the provider's key and headers."
            )));
        };
        value.set_sensitive(true);
        map.insert(header, value);
    }
    Ok(map)
}

impl Connection<'_> {
    pub fn endpoint(&self) -> Url {
        address::join(&self.base, self.adapter.path(self.base.path()))
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let headers = header_map(self.id, headers(self.adapter, self.provider, self.key.as_deref()))?;
        Ok(self.client.request(method, url).headers(headers))
    }

    /// One attempt at one reply.
    pub async fn exchange(&self, body: Body, progress: &mut OnProgress<'_>) -> Result<Assembly, Fault> {
        let idle =
            Duration::from_millis(self.provider.stream_idle_timeout_ms.filter(|ms| *ms > 0).unwrap_or(IDLE_MS).min(86_400_000));
        let request = || -> Result<_, Failure> {
            let request = self.request(Method::POST, self.endpoint())?.header(CONTENT_TYPE, "application/json");
            Ok(request.header(CONTENT_LENGTH, body.len()).body(body.clone()))
        };
        let mut sent = dispatch(request()?, idle).await?;
        // A kept connection may be closed just as it is used again, as llama.cpp's is after a stream. That is no fault to show.
        if sent.as_ref().is_err_and(|error| !error.is_connect()) {
            sent = dispatch(request()?, idle).await?;
        }
        let response = successful(sent, idle).await?;
        stream::read(response, self.adapter.decoder(), idle, progress).await
    }

    /// A response whose status is a success.
    pub async fn send(&self, request: RequestBuilder, patience: Duration) -> Result<Response, Fault> {
        successful(dispatch(request, patience).await?, patience).await
    }

    /// The server's words without secrets, and short.
    pub fn quote(&self, text: &str) -> String {
        let mut text = text.to_owned();
        // A key too short for `redact` is still hidden from the error that may echo it.
        if let Some(key) = self.key.as_deref().filter(|key| key.len() >= 4) {
            text = text.replace(key, REDACTED);
        }
        self.secrets.redact(&mut text);
        text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
        text.replace(char::is_control, " ").trim_end_matches(['.', ' ']).to_owned()
    }

    /// The fault in words for the user: who failed, why, and what to change.
    pub fn explain(&self, fault: &Fault) -> Failure {
        let (id, said, base) = (self.id, self.quote(&fault.failure.message), address::shown(&self.base));
        let message = match fault.failure.kind {
            FailureKind::Key => format!("{id} refused the request ({said}). {}", self.key_cure()),
            FailureKind::Quota => format!("{id} is out of credit ({said}). Top up the account, or pick another model."),
            FailureKind::RateLimit => format!("{id} is limiting requests ({said}). Wait a little, or pick another model."),
            FailureKind::Overflow => format!("The conversation does not fit the model's context window ({said})."),
            FailureKind::Rejected => format!("{id} rejected the request ({said}). {}", setting_to_change(&said.to_lowercase())),
            FailureKind::Network => {
                format!(
                    "The connection to {base} failed ({said}). Check that the server runs, the baseURL of {id} and the proxy."
                )
            }
            FailureKind::Settings => {
                let version = if self.base.path() == "/" { " (many end in /v1)" } else { "" };
                format!(
                    "{id} did not answer as expected at {base} ({said}). Check its baseURL{version}, its api and the model's id."
                )
            }
            _ => format!("{id} failed ({said}). Try again, or pick another model."),
        };
        Failure { message, ..fault.failure }
    }

    fn key_cure(&self) -> String {
        let id = self.id;
        let enter = format!("in Settings, or with `weft providers set-key {id}`");
        let prefix = key_prefix(id);
        let stored_elsewhere = self.secrets.list(&prefix).into_iter().find(|(name, _)| *name != key_name(id, &self.base));
        match (&self.key, &self.provider.api_key_env, stored_elsewhere) {
            (Some(key), Some(variable), _) if key_in_environment(self.provider).as_ref() == Some(key) => {
                format!("Check the key in the variable {variable}.")
            }
            (Some(_), ..) => format!("Check the key, and enter it again {enter}."),
            (None, _, Some((name, _))) => {
                format!("Its stored key is for {}, so it was not sent to this host. Enter a key {enter}.", &name[prefix.len()..])
            }
            (None, Some(variable), _) if is_pasted_key(variable) => {
                format!("Its apiKeyEnv holds a key, not the name of a variable. Remove that, and enter the key {enter}.")
            }
            (None, Some(variable), _) => {
                format!("No key was sent, because {variable} is not set. Set it, or enter a key {enter}.")
            }
            (None, None, _) => format!("No key was sent. Enter one {enter}."),
        }
    }
}

async fn dispatch(request: RequestBuilder, patience: Duration) -> Result<reqwest::Result<Response>, Fault> {
    timeout(patience, request.send()).await.map_err(|_| stream::stalled(patience))
}

async fn successful(sent: reqwest::Result<Response>, patience: Duration) -> Result<Response, Fault> {
    let mut response = sent.map_err(|error| Fault::of_transport(&error))?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    // Not followed, since the key would go along.
    if let Some(target) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
        let target = response.url().join(&String::from_utf8_lossy(target.as_bytes()));
        let target = target.map_or_else(|_| "another address".to_owned(), |url| address::shown(&url));
        return Err(Fault::lasting(FailureKind::Settings, format!("the server redirects to {target}")));
    }
    let read = timeout(patience.min(Duration::from_secs(10)), read_up_to(&mut response, MAX_ERROR_BYTES)).await;
    // The status says enough when the explanation does not come.
    let (body, _) = read.ok().and_then(Result::ok).unwrap_or_default();
    Err(Fault::of_response(status.as_u16(), response.headers(), &String::from_utf8_lossy(&body)))
}

fn setting_to_change(said: &str) -> &'static str {
    const CURES: [(&[&str], &str); 11] = [
        (&["max_completion_tokens"], "Change compat.maxTokensField."),
        (&["max_tokens", "max_output_tokens"], "Lower the model's maxTokens, or change compat.maxTokensField."),
        (&["must be passed back"], "Turn on compat.requiresReasoningContentOnAssistantMessages."),
        (&["thought_signature"], "Turn on compat.requiresThoughtSignatures."),
        (
            &["reasoning", "thinking", "effort"],
            "Pick another effort, or change the model's reasoningEfforts or compat.thinkingFormat.",
        ),
        (&["stream_options"], "Turn off compat.supportsUsageInStreaming."),
        (&["cache_control"], "Turn off compat.supportsCacheControl."),
        (&["developer"], "Turn off compat.supportsDeveloperRole."),
        (&["system role", "'system'", "system message"], "Turn off compat.supportsSystemRole."),
        (&["image", "vision", "multimodal"], "If the model takes no images, turn off its `images` setting."),
        (&["support tools", "tool use", "tool choice"], "Pick a model, or start the server, with tool calling."),
    ];
    let cure = CURES.iter().find(|(words, _)| words.iter().any(|word| said.contains(word)));
    cure.map_or("Check the model's id, or run Test and detect in the provider's settings.", |(_, cure)| cure)
}
