//! Signing in to a server with OAuth. Tokens live in the keyring or, where there is none, until Weft quits.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use weft_contracts::secrets::{SecretError, Secrets};
use weft_protocol::mcp::McpStatus;

use crate::error::McpError;
use crate::hub::Services;
use crate::server::Server;

const SIGN_IN_TIME: Duration = Duration::from_secs(300);
const REQUEST_TIME: Duration = Duration::from_secs(30);
const CALLBACK: &str = "/callback";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Login {
    credentials: StoredCredentials,
    client_secret: Option<String>,
}

/// By the server's URL, so that a token only ever goes where it came from.
pub struct Logins(pub Arc<dyn Secrets>);

impl Logins {
    /// Does not open the keyring, which may prompt.
    pub fn is_known(&self, url: &str) -> bool {
        let name = secret_name(url);
        self.0.list(&name).iter().any(|(known, _)| *known == name)
    }

    async fn get(&self, url: &str) -> Option<Login> {
        let stored = self.0.get(&secret_name(url)).await;
        serde_json::from_str(&stored.inspect_err(|error| log::warn!("an MCP server's tokens were not read: {error}")).ok()??).ok()
    }

    async fn set(&self, url: &str, login: Option<Login>) -> Result<(), McpError> {
        let text = login.as_ref().map(serde_json::to_string).transpose().map_err(McpError::of)?;
        match (self.0.set(&secret_name(url), text.as_deref()).await, text) {
            (Err(SecretError::NoKeyring(_)), Some(text)) => self.0.keep_for_run(&secret_name(url), &text),
            (stored, _) => stored?,
        }
        Ok(())
    }
}

fn secret_name(url: &str) -> String {
    format!("mcp-oauth/{}", blake3::hash(url.as_bytes()))
}

struct LoginStore {
    services: Arc<Services>,
    url: String,
    client_secret: Option<String>,
}

#[async_trait]
impl CredentialStore for LoginStore {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.services.logins.get(&self.url).await.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let login = Login { credentials, client_secret: self.client_secret.clone() };
        self.services.logins.set(&self.url, Some(login)).await.map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.services.logins.set(&self.url, None).await.map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }
}

async fn manager(server: &Server, url: &str) -> Result<AuthorizationManager, McpError> {
    let builder = server.services.http.builder().map_err(McpError::of)?;
    let client = builder.redirect(reqwest::redirect::Policy::none()).timeout(REQUEST_TIME).build().map_err(McpError::of)?;
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await.map_err(McpError::of)?;
    manager.with_client(client).map_err(McpError::of)?;
    Ok(manager)
}

/// What signs a connection's requests, if the user has signed in.
pub async fn restore(server: &Server, url: &str) -> Result<Option<AuthorizationManager>, McpError> {
    let Some(Login { credentials, client_secret }) = server.services.logins.get(url).await else { return Ok(None) };
    let mut manager = manager(server, url).await?;
    manager.set_credential_store(LoginStore {
        services: server.services.clone(),
        url: url.to_owned(),
        client_secret: client_secret.clone(),
    });
    if let Some(challenge) = server.challenge() {
        manager.set_metadata(manager.resolve_metadata_from_challenge(Some(&challenge)).await.map_err(McpError::of)?.metadata);
    }
    if !manager.initialize_from_store().await.map_err(McpError::of)? {
        return Ok(None);
    }
    if let Some(secret) = client_secret {
        manager
            .configure_client(OAuthClientConfig::new(credentials.client_id, url).with_client_secret(secret))
            .map_err(McpError::of)?;
    }
    Ok(Some(manager))
}

pub async fn url_of(server: &Server) -> Result<String, McpError> {
    let no_url = || McpError::Config("Only a server with a `url` has a sign-in.".to_owned());
    server.variables().expand(server.config.as_ref().map_err(Clone::clone)?.url.as_ref().ok_or_else(no_url)?).await
}

pub async fn sign_out(server: &Server) -> Result<(), McpError> {
    server.services.logins.set(&url_of(server).await?, None).await
}

/// Gives the page for the browser, and waits in the background for the browser to come back from it.
pub async fn sign_in(server: Arc<Server>) -> Result<String, McpError> {
    let (url, oauth) = (url_of(&server).await?, server.config.clone()?.oauth);
    let busy =
        |error| McpError::Failed(format!("The browser's answer cannot be taken on port {}: {error}.", oauth.callback_port));
    let listener = TcpListener::bind(("127.0.0.1", oauth.callback_port)).await.map_err(busy)?;
    let origin = format!("http://{}", listener.local_addr().map_err(busy)?);
    let mut request = AuthorizationRequest::new(format!("{origin}{CALLBACK}")).with_application_type("native");

    let mut manager = manager(&server, &url).await?;
    let metadata = manager.resolve_metadata_from_challenge(server.challenge().as_deref()).await.map_err(McpError::of)?.metadata;
    let takes_metadata_url =
        metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|takes| takes == true);
    manager.set_metadata(metadata);
    request.scopes = if oauth.scopes.is_empty() { manager.select_scopes(None, &[]) } else { oauth.scopes };
    // A server that wants one more scope must not cost the user those granted before.
    let granted = server.services.logins.get(&url).await.map(|login| login.credentials.granted_scopes).unwrap_or_default();
    request.scopes.extend(granted.into_iter().filter(|scope| !request.scopes.contains(scope)).collect::<Vec<_>>());

    if let Some(id) = &oauth.client_id {
        request.client_id = Some(server.variables().expand(id).await?);
        if let Some(secret) = &oauth.client_secret {
            request.client_secret = Some(server.variables().expand(secret).await?);
        }
    } else if takes_metadata_url && oauth.client_metadata_url.is_some() {
        request.client_metadata_url = oauth.client_metadata_url;
    } else {
        let scopes: Vec<&str> = request.scopes.iter().map(String::as_str).collect();
        let client = manager.register_client("Weft", &request.redirect_uri, &scopes).await.map_err(|error| {
            McpError::Failed(format!(
                "{error}. Register an app with the service, and put its `oauth.clientId` in the server's entry."
            ))
        })?;
        (request.client_id, request.client_secret) = (Some(client.client_id), client.client_secret);
    }
    manager.set_credential_store(LoginStore {
        services: server.services.clone(),
        url,
        client_secret: request.client_secret.clone(),
    });
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| McpError::of(error))?;
    let page = session.auth_url.clone();
    if !page.starts_with("https://") && !page.starts_with("http://") {
        return Err(McpError::Failed("The server's sign-in page is not a web address.".to_owned()));
    }

    server.stop(McpStatus::Starting);
    let ctx = server.services.ctx.clone();
    let finish = async move {
        let late = || Err(McpError::Failed("The sign-in was not finished in time. Sign in again.".to_owned()));
        match timeout(SIGN_IN_TIME, take_callback(&listener, &origin, &session)).await.unwrap_or_else(|_| late()) {
            Ok(()) => {
                server.stop(McpStatus::Starting);
                // How it went is in the status.
                drop(server.client().await);
            }
            Err(error) if server.status() != McpStatus::Running => server.fail(&error),
            Err(error) => log::info!("a sign-in was left unfinished: {error}"),
        }
    };
    ctx.spawn(finish).map_err(McpError::of)?;
    Ok(page)
}

async fn take_callback(listener: &TcpListener, origin: &str, session: &AuthorizationSession) -> Result<(), McpError> {
    let state_in =
        |url: &str| url::Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == "state").map(|(_, state)| state.into_owned());
    loop {
        let mut stream = BufReader::new(listener.accept().await.map_err(McpError::of)?.0);
        // Browsers also open spare connections and ask for icons.
        let target = timeout(Duration::from_secs(2), request_target(&mut stream)).await.ok().flatten().unwrap_or_default();
        let url = format!("{origin}{target}");
        if !target.starts_with(CALLBACK) || state_in(&url) != state_in(&session.auth_url) {
            continue;
        }
        let outcome = session.handle_callback_url(&url).await.map(drop).map_err(McpError::of);
        let text = outcome.as_ref().map_or_else(
            |error| format!("The sign-in failed: {error}"),
            |()| "Weft is signed in. You can close this tab.".to_owned(),
        );
        let head = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close";
        if let Err(error) = stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len()).as_bytes()).await {
            log::info!("the browser left before it was told of the sign-in: {error}");
        }
        return outcome;
    }
}

/// Reads the whole head, because closing a connection with some of it unread would reset it.
async fn request_target(stream: &mut BufReader<TcpStream>) -> Option<String> {
    let mut lines = stream.take(64 << 10).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    while !lines.next_line().await.ok()??.is_empty() {}
    Some(target)
}
