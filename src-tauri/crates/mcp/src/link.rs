//! One connection to a server, over a child's standard streams or streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, Implementation, ProgressNotificationParam, ProtocolVersion,
    SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use serde_json::json;
use weft_contracts::http::root_cause;
use weft_contracts::processes::{Child, ProcessHandle, Program, StderrTail};

use crate::config::Config;
use crate::error::McpError;
use crate::server::Server;
use crate::{elicitation, oauth};

pub type Client = RunningService<RoleClient, Listener>;

pub struct Link {
    pub client: Arc<Client>,
    /// Dropping it ends the server's whole process tree.
    pub process: Option<Box<dyn ProcessHandle>>,
}

/// Tries the `initialize` handshake, which nearly all servers know and which harms none; then the one that replaced it.
pub async fn open(server: &Arc<Server>, config: &Config) -> Result<Link, McpError> {
    let opened = match attempt(server, config, ClientLifecycleMode::Initialize).await? {
        Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
            let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            attempt(server, config, discover).await?.map_err(|_| refusal)
        }
        opened => opened,
    };
    match opened {
        Ok(link) => Ok(link),
        Err(error) if error.is_authorization_required() || error.auth_challenge().is_some() => {
            Err(McpError::NeedsSignIn(error.auth_challenge().map(str::to_owned)))
        }
        Err(_) if config.r#type.as_deref() == Some("sse") => Err(McpError::Config(
            "The server did not answer as a streamable HTTP server, and the older `sse` transport is not supported. Use its \
             streamable URL, which usually ends in /mcp."
                .to_owned(),
        )),
        Err(ClientInitializeError::TransportError { error, .. }) if config.url.is_some() => Err(transport_error(error)),
        Err(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
            Err(McpError::Failed(format!("The server ended before it was ready.{}", server.stderr.last_words().await)))
        }
        Err(error) => Err(McpError::of(error)),
    }
}

async fn attempt(
    server: &Arc<Server>,
    config: &Config,
    mode: ClientLifecycleMode,
) -> Result<Result<Link, ClientInitializeError>, McpError> {
    let listener = Listener(server.clone());
    let (client, process) = if let Some(url) = &config.url {
        let url = server.variables().expand(url).await?;
        let (http, transport) = (http_client(server)?, http_transport(server, config, &url).await?);
        let has_own_token = config.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let client = match if has_own_token { None } else { oauth::restore(server, &url).await? } {
            Some(manager) => {
                listener
                    .serve_with_lifecycle(
                        StreamableHttpClientTransport::with_client(AuthClient::new(http, manager), transport),
                        mode,
                    )
                    .await
            }
            None => listener.serve_with_lifecycle(StreamableHttpClientTransport::with_client(http, transport), mode).await,
        };
        (client, None)
    } else {
        let Child { stdin, stdout, stderr, handle } = spawn(server, config).await?;
        let watched = server.clone();
        StderrTail::follow(&server.stderr, stderr, move || watched.services.bus.stale(crate::TOPIC, None));
        (listener.serve_with_lifecycle((stdout, stdin), mode).await, Some(handle))
    };
    Ok(client.map(|client| Link { client: Arc::new(client), process }))
}

async fn spawn(server: &Server, config: &Config) -> Result<Child, McpError> {
    let (variables, mut argv, mut env) = (server.variables(), Vec::new(), Vec::new());
    for word in config.command.iter().chain(config.args.iter().map(|arg| &arg.0)) {
        argv.push(variables.expand(word).await?);
    }
    for (name, value) in &config.env {
        env.push((name.clone(), variables.expand(&value.0).await?));
    }
    let cwd = match &config.cwd {
        Some(cwd) => server.key.folder.join(variables.expand(&cwd.to_string_lossy()).await?),
        None => server.key.folder.clone(),
    };
    if !cwd.is_dir() {
        return Err(McpError::Config(format!("There is no folder {} to start the server in. Mend its `cwd`.", cwd.display())));
    }
    let command = config.command.as_deref().unwrap_or_default();
    let failed = |error| {
        let (program, cure) = match command.split_once(' ') {
            Some((program, _)) => (format!("{program} …"), "`command` is the program alone: put the other words in `args`"),
            None => (command.to_owned(), "Check that it is installed, or give its full path"),
        };
        McpError::Failed(format!("`{program}` could not be started: {error}. {cure}."))
    };
    server.services.processes.spawn(Program { argv, cwd, env, policy: None }).await.map_err(failed)
}

/// Follows no redirect to another origin, which would be handed the entry's headers.
fn http_client(server: &Server) -> Result<reqwest::Client, McpError> {
    let policy = redirect::Policy::custom(|next| match next.previous() {
        [first, ..] if first.origin() == next.url().origin() && next.previous().len() < 5 => next.follow(),
        _ => next.stop(),
    });
    server.services.http.builder().map_err(McpError::of)?.redirect(policy).build().map_err(McpError::of)
}

async fn http_transport(server: &Server, config: &Config, url: &str) -> Result<StreamableHttpClientTransportConfig, McpError> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        let invalid = || McpError::Config(format!("The header `{name}` has a character that HTTP does not allow."));
        let mut value = HeaderValue::try_from(server.variables().expand(&value.0).await?.trim()).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers))
}

pub fn request_error(error: ServiceError) -> McpError {
    match error {
        _ if error.is_authorization_required() || error.auth_challenge().is_some() => {
            McpError::NeedsSignIn(error.auth_challenge().map(str::to_owned))
        }
        ServiceError::McpError(error) => McpError::of(std::io::Error::other(format!("The server refused: {}", error.message))),
        ServiceError::TransportSend(error) => transport_error(error),
        ServiceError::ResponseTooLarge { max_line_length } => {
            McpError::Failed(format!("The server's answer is larger than {} MiB. Ask for less.", max_line_length >> 20))
        }
        ServiceError::ListPaginationExceeded { max_pages, .. } => {
            McpError::Failed(format!("The server's list has more than {max_pages} pages."))
        }
        error => McpError::of(error),
    }
}

fn transport_error(error: DynamicTransportError) -> McpError {
    use rmcp::transport::streamable_http_client::StreamableHttpError;
    match error.error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(error)) => {
            let cause = error.status().map_or_else(|| root_cause(&error), |status| status.to_string());
            McpError::Failed(format!("The server cannot be reached: {cause}. Check that it runs, its `url` and the proxy."))
        }
        Ok(StreamableHttpError::UnexpectedContentType(_)) => {
            McpError::Failed("What answers there is not an MCP server. Check its `url`, which usually ends in /mcp.".to_owned())
        }
        Ok(error) => McpError::of(error),
        Err(error) => McpError::of(&*error),
    }
}

/// Passes on list changes from a server of the newer kind, which sends them only to a subscriber. Never ends.
pub async fn follow_changes(server: &Server, client: &Client) {
    if client.peer_info().is_some_and(|info| info.protocol_version > ProtocolVersion::LATEST_WITH_INITIALIZE) {
        let mut filter = SubscriptionFilter::new();
        (filter.tools_list_changed, filter.prompts_list_changed) = (Some(true), Some(true));
        match client.listen(filter).await {
            Ok(mut changes) => {
                while let Ok(Some(_)) = changes.next().await {
                    server.list_changed.notify_one();
                }
            }
            Err(error) => log::warn!("an MCP server's changes cannot be followed: {error}"),
        }
    }
    std::future::pending().await
}

/// Takes what a server sends unasked.
pub struct Listener(Arc<Server>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("weft", env!("CARGO_PKG_VERSION"));
        info.capabilities = serde_json::from_value(json!({ "elicitation": { "form": {} } })).unwrap_or_default();
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.list_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.list_changed.notify_one();
    }

    async fn on_progress(&self, progress: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.callers.note_progress(progress.message.as_deref());
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(elicitation::answer(&self.0, request).await)
    }
}
