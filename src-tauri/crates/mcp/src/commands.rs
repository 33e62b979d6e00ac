//! What the settings screen and the CLI ask about servers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use weft_contracts::api::API;
use weft_contracts::files::FileError;
use weft_kernel::{Ctx, KernelError};
use weft_protocol::CommandError;
use weft_protocol::mcp::{
    AddMcpServers, AttachMcpServers, EnableMcpServer, ListMcpServers, McpListed, McpOverview, McpServer, McpSource, McpStatus,
    RemoveMcpServer, SignInToMcpServer, SignOutOfMcpServer, StartMcpServer, TrustMcpFile,
};

use crate::config::{Config, normalised, parse_entries};
use crate::hub::Hub;
use crate::oauth;
use crate::server::Server;
use crate::variables::{forget_secrets, store_secrets};

const SETTINGS_KEY: &str = "mcpServers";

type Reply<T> = Result<T, CommandError>;

pub fn answer(ctx: &Ctx, hub: &Arc<Hub>) -> Result<(), KernelError> {
    let api = ctx.get(API)?;
    api.handle(ctx, hub, list)?;
    api.handle(ctx, hub, add)?;
    api.handle(ctx, hub, remove)?;
    api.handle(ctx, hub, start)?;
    api.handle(ctx, hub, sign_in)?;
    api.handle(ctx, hub, sign_out)?;
    api.handle(ctx, hub, |hub, EnableMcpServer { name, enabled }| async move {
        let mut entry = normalised(&entry(&hub, &name)?)?;
        entry["disabled"] = true.into();
        if let (Some(fields), true) = (entry.as_object_mut(), enabled) {
            fields.shift_remove("disabled");
        }
        Ok(hub.services.settings.set(&[SETTINGS_KEY, &name], Some(entry))?)
    })?;
    api.handle(
        ctx,
        hub,
        |hub, TrustMcpFile { workspace, text }| async move { Ok(hub.trust(&real(&workspace)?, text.as_deref())?) },
    )?;
    api.handle(ctx, hub, |hub, AttachMcpServers { session, servers }| async move {
        hub.attach(session, servers);
        Ok(())
    })
}

async fn list(hub: Arc<Hub>, ListMcpServers { workspace }: ListMcpServers) -> Reply<McpOverview> {
    // A workspace that is gone has no servers, and must not hide the user's own.
    let resolved = hub.resolve(workspace.and_then(|workspace| real(&workspace).ok()).as_deref(), None);
    let mut servers = Vec::new();
    for server in resolved.servers {
        // A server that only another workspace has used is best told by how it fares there.
        let busy = || hub.namesakes(&server).into_iter().find(|other| other.status() != McpStatus::Idle);
        let elsewhere = (server.status() == McpStatus::Idle && server.key.source == McpSource::Settings).then(busy).flatten();
        servers.push(describe(elsewhere.as_ref().unwrap_or(&server)).await);
    }
    Ok(McpOverview { servers, file: resolved.file })
}

async fn describe(server: &Server) -> McpServer {
    let catalog = server.catalog().unwrap_or_default();
    let listed = |name: &String, description: &String| McpListed { name: name.clone(), description: description.clone() };
    let mut stderr = server.stderr.text();
    server.services.secrets.redact(&mut stderr);
    McpServer {
        name: server.key.name.clone(),
        source: server.key.source,
        target: server.config.as_ref().map(Config::target).unwrap_or_default(),
        status: server.status(),
        signed_in: oauth::url_of(server).await.is_ok_and(|url| server.services.logins.is_known(&url)),
        tools: catalog.tools.iter().map(|tool| listed(&tool.name, &tool.description)).collect(),
        prompts: catalog.prompts.iter().map(|prompt| listed(&prompt.name, &prompt.description)).collect(),
        stderr,
    }
}

async fn add(hub: Arc<Hub>, AddMcpServers { json }: AddMcpServers) -> Reply<Vec<String>> {
    let mut entries = parse_entries(&json)?;
    if entries.is_empty() {
        return Err(CommandError::new("This holds no server. Paste the JSON from the server's documentation."));
    }
    for (name, entry) in &mut entries {
        *entry =
            Config::read(entry).and_then(|_| normalised(entry)).map_err(|error| CommandError::new(format!("{name}: {error}")))?;
    }
    for (name, entry) in &mut entries {
        store_secrets(&*hub.services.secrets, name, entry).await?;
    }
    for (name, entry) in &entries {
        hub.services.settings.set(&[SETTINGS_KEY, name], Some(entry.clone()))?;
    }
    // A new secret leaves the entry as it was, but the server must still start afresh.
    hub.retire(|key| key.source == McpSource::Settings && entries.contains_key(&key.name));
    Ok(entries.into_keys().collect())
}

async fn remove(hub: Arc<Hub>, RemoveMcpServer { name }: RemoveMcpServer) -> Reply<()> {
    let (entry, server) = (entry(&hub, &name)?, find(&hub, &name, None)?);
    if oauth::url_of(&server).await.is_ok() {
        oauth::sign_out(&server).await?;
    }
    hub.services.settings.set(&[SETTINGS_KEY, &name], None)?;
    Ok(forget_secrets(&*hub.services.secrets, &name, entry).await?)
}

async fn start(hub: Arc<Hub>, StartMcpServer { name, workspace }: StartMcpServer) -> Reply<()> {
    let server = find(&hub, &name, workspace)?;
    stop_everywhere(&hub, &server);
    Ok(server.client().await.map(drop)?)
}

async fn sign_in(hub: Arc<Hub>, SignInToMcpServer { name, workspace }: SignInToMcpServer) -> Reply<String> {
    let server = find(&hub, &name, workspace)?;
    let asking = hub.namesakes(&server).into_iter().find(|other| other.status() == McpStatus::NeedsSignIn);
    if asking.is_none() && server.challenge().is_none() {
        // Its refusal says where to sign in and which scopes to ask for.
        drop(server.client().await);
    }
    stop_everywhere(&hub, &server);
    Ok(oauth::sign_in(asking.unwrap_or(server)).await?)
}

async fn sign_out(hub: Arc<Hub>, SignOutOfMcpServer { name, workspace }: SignOutOfMcpServer) -> Reply<()> {
    let server = find(&hub, &name, workspace)?;
    oauth::sign_out(&server).await?;
    stop_everywhere(&hub, &server);
    Ok(())
}

fn stop_everywhere(hub: &Hub, server: &Server) {
    let namesakes = hub.namesakes(server).into_iter();
    namesakes.filter(|server| server.config.is_ok()).for_each(|server| server.stop(McpStatus::Idle));
}

fn find(hub: &Hub, name: &str, workspace: Option<PathBuf>) -> Reply<Arc<Server>> {
    let servers = hub.resolve(workspace.as_deref().map(real).transpose()?.as_deref(), None).servers;
    servers.into_iter().find(|server| server.key.name == name).ok_or_else(|| unknown(name))
}

fn entry(hub: &Hub, name: &str) -> Reply<Value> {
    hub.services.settings.current().mcp_servers.get(name).cloned().ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> CommandError {
    CommandError::new(format!("Your settings have no MCP server named {name}. `weft mcp list` shows the servers."))
}

fn real(workspace: &Path) -> Result<PathBuf, FileError> {
    workspace.canonicalize().map_err(|cause| FileError::io(workspace, cause))
}
