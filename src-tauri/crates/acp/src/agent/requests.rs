//! The client's requests.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{ClientRequest, ListSessionsRequest, McpServer};
use agent_client_protocol::{Client, Error};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use weft_protocol::mcp::AttachMcpServers;
use weft_protocol::session::{
    Choices, CloseSession, ConfigureSession, CreateSession, EventQuery, GetSession, ListSessions, ListSlashCommands, ReadEvents,
    SessionId, Target,
};

use super::transcript::Transcript;
use super::{Bridge, Open, choices, invalid, notify, prompt};

const SESSIONS_A_PAGE: usize = 100;
const REPLAY_PAGE_BYTES: usize = 4 << 20;

/// Gives the answer, and what to do once it is sent: a client takes no updates for a session before it knows its id.
pub fn answer(
    bridge: Arc<Bridge>,
    request: ClientRequest,
    client: ConnectionTo<Client>,
) -> impl Future<Output = (Result<Value, Error>, BoxFuture<'static, ()>)> {
    let cancel = match &request {
        ClientRequest::PromptRequest(prompt) => bridge.sessions.lock().get(&*prompt.session_id.0).map(|open| open.cancel.clone()),
        _ => None,
    };
    async move {
        let mut opened = None;
        let answer = dispatch(&bridge, request, &client, cancel, &mut opened).await;
        let afterwards = async move {
            if let Some(session) = opened
                && let Err(error) = announce_commands(&bridge, &client, session).await
            {
                log::warn!("slash commands were not sent: {error}");
            }
        };
        (answer, afterwards.boxed())
    }
}

async fn dispatch(
    bridge: &Bridge,
    request: ClientRequest,
    client: &ConnectionTo<Client>,
    cancel: Option<CancellationToken>,
    opened: &mut Option<SessionId>,
) -> Result<Value, Error> {
    let (session, servers, replays) = match request {
        ClientRequest::InitializeRequest(_) => return Ok(capabilities()),
        ClientRequest::ListSessionsRequest(list) => return list_sessions(bridge, list).await,
        ClientRequest::PromptRequest(request) => return prompt::run(bridge, request, cancel).await,
        ClientRequest::SetSessionModeRequest(set) => {
            return choices::set(bridge, &set.session_id.0, choices::MODE, &set.mode_id.0).await.map(|()| json!({}));
        }
        ClientRequest::SetSessionConfigOptionRequest(set) => {
            let value = serde_json::to_value(&set).map_err(invalid)?;
            choices::set(bridge, &set.session_id.0, &set.config_id.0, value["value"].as_str().unwrap_or_default()).await?;
            return Ok(json!({ "configOptions": choices::describe(bridge, &set.session_id.0).await?["configOptions"] }));
        }
        ClientRequest::CloseSessionRequest(close) => return close_session(bridge, close.session_id.to_string()).await,
        ClientRequest::NewSessionRequest(new) => {
            let workspace = absolute(&new.cwd)?;
            (bridge.call(CreateSession { workspace, choices: Choices::default() }).await?, new.mcp_servers, false)
        }
        ClientRequest::LoadSessionRequest(load) => (load.session_id.to_string(), load.mcp_servers, true),
        ClientRequest::ResumeSessionRequest(resume) => (resume.session_id.to_string(), resume.mcp_servers, false),
        _ => return Err(Error::method_not_found()),
    };
    // Changing nothing still opens the session, so one that another process holds is refused now and not at the first prompt.
    bridge.call(ConfigureSession { session: session.clone(), choices: Choices::default() }).await?;
    if !servers.is_empty() {
        bridge.call(AttachMcpServers { session: session.clone(), servers: entries(servers)? }).await?;
    }
    let mut transcript = Transcript::new(bridge.call(GetSession { session: session.clone() }).await?.workspace);
    if replays {
        replay(bridge, client, &session, &mut transcript).await?;
    }
    bridge.flush().await;
    bridge.sessions.lock().insert(session.clone(), Open { transcript, cancel: CancellationToken::new() });
    let mut answer = choices::describe(bridge, &session).await?;
    answer["sessionId"] = opened.insert(session).as_str().into();
    Ok(answer)
}

fn capabilities() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": { "name": "weft", "title": "Weft", "version": env!("CARGO_PKG_VERSION") },
        "authMethods": [],
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": { "image": true, "embeddedContext": true },
            "mcpCapabilities": { "http": true },
            "sessionCapabilities": { "list": {}, "resume": {}, "close": {} },
        },
    })
}

fn absolute(cwd: &Path) -> Result<PathBuf, Error> {
    if !cwd.is_absolute() {
        return Err(invalid(format!("cwd must be an absolute path, not {}.", cwd.display())));
    }
    Ok(cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned()))
}

/// The protocol lists names and values where `mcpServers` has maps.
fn entries(servers: Vec<McpServer>) -> Result<BTreeMap<String, Value>, Error> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let entry = |server| {
        let mut entry = serde_json::to_value(server).map_err(invalid)?;
        for group in ["env", "headers"] {
            let pairs = entry[group].as_array().into_iter().flatten().map(|pair| (text(&pair["name"]), pair["value"].clone()));
            entry[group] = Value::Object(pairs.collect());
        }
        Ok((text(&entry["name"]), entry))
    };
    servers.into_iter().map(entry).collect()
}

async fn replay(bridge: &Bridge, client: &ConnectionTo<Client>, session: &str, transcript: &mut Transcript) -> Result<(), Error> {
    let mut after = None;
    loop {
        let query = EventQuery { after, max_bytes: Some(REPLAY_PAGE_BYTES), ..EventQuery::default() };
        let events = bridge.call(ReadEvents { session: session.to_owned(), query }).await?;
        let Some(last) = events.last() else { return Ok(()) };
        after = Some(last.seq);
        events.iter().flat_map(|event| transcript.replayed(event)).try_for_each(|update| notify(client, session, update))?;
    }
}

async fn list_sessions(bridge: &Bridge, request: ListSessionsRequest) -> Result<Value, Error> {
    let skipped: usize =
        request.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| invalid("The cursor is not one that Weft gave."))?;
    let (workspace, end) = (request.cwd.as_deref().map(absolute).transpose()?, skipped.saturating_add(SESSIONS_A_PAGE));
    let all = bridge
        .call(ListSessions { workspace, archived: Some(false), limit: Some(end.saturating_add(1)), ..ListSessions::default() })
        .await?;
    let page = all.iter().take(end).skip(skipped).map(|session| {
        let updated = jiff::Timestamp::from_millisecond(session.updated as i64).ok().map(|time| time.to_string());
        json!({ "sessionId": session.id, "cwd": session.workspace, "title": session.title, "updatedAt": updated })
    });
    Ok(json!({ "sessions": page.collect::<Vec<_>>(), "nextCursor": (all.len() > end).then(|| end.to_string()) }))
}

async fn close_session(bridge: &Bridge, session: SessionId) -> Result<Value, Error> {
    bridge.sessions.lock().remove(&session).inspect(|open| open.cancel.cancel());
    bridge.call(CloseSession { session: session.clone() }).await?;
    if let Err(error) = bridge.call(AttachMcpServers { session, servers: BTreeMap::new() }).await {
        log::info!("a closed session's MCP servers were not detached: {error}");
    }
    Ok(json!({}))
}

async fn announce_commands(bridge: &Bridge, client: &ConnectionTo<Client>, session: SessionId) -> Result<(), Error> {
    let commands = bridge.call(ListSlashCommands { target: Target::Session(session.clone()) }).await?.into_iter().map(|command| {
        json!({ "name": command.name, "description": command.description, "input": command.hint.map(|hint| json!({ "hint": hint })) })
    });
    notify(
        client,
        &session,
        json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands.collect::<Vec<_>>() }),
    )
}
