//! One server as all sessions share it: started on first need, and again whenever it is needed after it ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ServiceError;
use rmcp::model::{ClientRequest, PingRequest};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use weft_contracts::processes::StderrTail;
use weft_contracts::store::now;
use weft_protocol::event::Millis;
use weft_protocol::mcp::{McpSource, McpStatus};

use crate::callers::Callers;
use crate::catalog::{Catalog, Stored};
use crate::config::Config;
use crate::error::McpError;
use crate::hub::Services;
use crate::link::{self, Client, Link, request_error};
use crate::variables::Variables;

const CATALOGS: &str = "mcp-catalogs-v1";
/// A stored catalog older than this is renewed beside the session's first request.
const CATALOG_AGE: Millis = 24 * 3600 * 1000;
/// A server that no open session has is stopped after once or twice this long.
const UNUSED: Duration = Duration::from_secs(300);
const PING_TIME: Duration = Duration::from_secs(2);
/// The least time between two fetches of the lists, however often the server says that they changed.
const LIST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ServerKey {
    pub source: McpSource,
    pub name: String,
    /// The workspace: where a command runs, so each workspace has its own process.
    pub folder: PathBuf,
    pub fingerprint: String,
}

pub struct Server {
    pub key: ServerKey,
    pub config: Result<Config, McpError>,
    pub services: Arc<Services>,
    pub stderr: Arc<StderrTail>,
    pub callers: Callers,
    pub list_changed: Notify,
    /// Each open session that has this server holds a clone.
    pub users: Arc<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    status: McpStatus,
    catalog: Option<Arc<Catalog>>,
    catalog_time: Millis,
    run: Option<Run>,
    was_started: bool,
    challenge: Option<String>,
}

#[derive(Clone)]
struct Run {
    ready: watch::Receiver<Option<Result<Arc<Client>, McpError>>>,
    stop: CancellationToken,
}

impl Run {
    fn is_over(&self) -> bool {
        let has_ended = |ready: &Result<Arc<Client>, _>| ready.as_ref().map_or(true, |client| client.is_transport_closed());
        self.stop.is_cancelled() || self.ready.borrow().as_ref().is_some_and(has_ended)
    }
}

impl Server {
    pub fn new(services: Arc<Services>, key: ServerKey, entry: &Value) -> Arc<Self> {
        let config = Config::read(entry);
        let status = match &config {
            Ok(config) if config.disabled => McpStatus::Disabled,
            Ok(_) => McpStatus::Idle,
            Err(error) => McpStatus::Failed { message: error.to_string() },
        };
        let mut state = State { status, ..State::default() };
        let stored = services.store.get(CATALOGS, &catalog_key(&key)).inspect_err(|error| log::warn!("{error}")).ok().flatten();
        let stored = stored.and_then(|stored| serde_json::from_value::<Stored<Arc<Catalog>>>(stored).ok());
        if let Some(stored) = stored.filter(|stored| stored.fingerprint == key.fingerprint) {
            (state.catalog, state.catalog_time) = (Some(stored.catalog), stored.time);
        }
        let (stderr, callers, list_changed, users) = Default::default();
        Arc::new(Self { key, config, services, stderr, callers, list_changed, users, state: Mutex::new(state) })
    }

    pub fn status(&self) -> McpStatus {
        self.state.lock().status.clone()
    }

    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.state.lock().catalog.clone()
    }

    /// What the server last said when it asked for a sign-in.
    pub fn challenge(&self) -> Option<String> {
        self.state.lock().challenge.clone()
    }

    pub fn variables(&self) -> Variables<'_> {
        Variables {
            secrets: &*self.services.secrets,
            server: &self.key.name,
            source: self.key.source,
            workspace: &self.key.folder,
        }
    }

    /// Starts the server if its catalog is missing or old and it has not been tried. Waits only if there is none at all.
    pub async fn discover(self: &Arc<Self>) {
        let (is_due, is_unknown) = {
            let state = self.state.lock();
            (!state.was_started && now().saturating_sub(state.catalog_time) > CATALOG_AGE, state.catalog.is_none())
        };
        if (is_due || self.status() == McpStatus::Starting && self.state.lock().run.is_some())
            && let Ok(mut run) = self.run()
            && is_unknown
        {
            // How it went is in the status.
            drop(run.ready.wait_for(Option::is_some).await);
        }
    }

    pub async fn client(self: &Arc<Self>) -> Result<(Arc<Client>, CancellationToken), McpError> {
        let mut run = self.run()?;
        let ready = run.ready.wait_for(Option::is_some).await.ok().and_then(|ready| ready.clone());
        Ok((ready.unwrap_or_else(|| Err(McpError::Failed("The server was stopped.".to_owned())))?, run.stop))
    }

    /// Sends one request, which is never repeated: the server may have acted on it.
    pub async fn request<T, F>(self: &Arc<Self>, send: impl FnOnce(Arc<Client>) -> F) -> Result<T, McpError>
    where
        F: Future<Output = Result<T, ServiceError>>,
    {
        let limit = self.config.as_ref().map_err(Clone::clone)?.timeout();
        let (client, stop) = self.client().await?;
        let answer = tokio::select! {
            biased;
            answer = send(client.clone()) => answer,
            () = stop.cancelled() => Err(ServiceError::TransportClosed),
            () = self.callers.silence.lasting(limit) => {
                let silent = McpError::Silent(limit.as_secs());
                if timeout(PING_TIME, client.send_request(ClientRequest::PingRequest(PingRequest::default()))).await.is_err() {
                    self.fail(&silent);
                    stop.cancel();
                }
                return Err(silent);
            }
        };
        let error = match answer {
            Ok(answer) => return Ok(answer),
            Err(ServiceError::TransportClosed) => {
                let last_words = self.stderr.last_words().await;
                McpError::Failed(format!("The server ended before it answered. The next call starts it again.{last_words}"))
            }
            Err(error) => request_error(error),
        };
        if matches!(error, McpError::NeedsSignIn(_)) {
            self.fail(&error);
            stop.cancel();
        }
        Err(error)
    }

    pub fn stop(&self, status: McpStatus) {
        if let Some(run) = self.state.lock().run.take() {
            run.stop.cancel();
        }
        self.set_status(status);
    }

    pub fn fail(&self, error: &McpError) {
        if let McpError::NeedsSignIn(challenge) = error {
            self.state.lock().challenge.clone_from(challenge);
            return self.set_status(McpStatus::NeedsSignIn);
        }
        let mut message = error.to_string();
        self.services.secrets.redact(&mut message);
        self.set_status(McpStatus::Failed { message });
    }

    fn set_status(&self, status: McpStatus) {
        let mut state = self.state.lock();
        // Turning a server back on changes its entry, which makes it another `Server`.
        if state.status != McpStatus::Disabled {
            state.status = status;
        }
        drop(state);
        self.services.changed();
    }

    fn run(self: &Arc<Self>) -> Result<Run, McpError> {
        let config = self.config.clone()?;
        let mut state = self.state.lock();
        if state.status == McpStatus::Disabled {
            return Err(McpError::Config("The server is turned off, or its entry has changed.".to_owned()));
        }
        match &state.run {
            Some(run) if !run.is_over() => return Ok(run.clone()),
            Some(run) => run.stop.cancel(),
            None => {}
        }
        let ((announce, ready), stop, server) = (watch::channel(None), CancellationToken::new(), self.clone());
        let run = state.run.insert(Run { ready, stop: stop.clone() }).clone();
        (state.status, state.was_started) = (McpStatus::Starting, true);
        drop(state);
        self.services.changed();
        let living = async move {
            let _ends_the_run = stop.clone().drop_guard();
            stop.run_until_cancelled(server.live(config, announce)).await;
        };
        self.services.ctx.spawn(living).map_err(McpError::of)?;
        Ok(run)
    }

    async fn live(self: Arc<Self>, config: Config, announce: watch::Sender<Option<Result<Arc<Client>, McpError>>>) {
        let start = async {
            let link = link::open(&self, &config).await?;
            self.keep(Catalog::fetch(&link.client).await?);
            Ok(link)
        };
        let Link { client, process } =
            match timeout(config.timeout(), start).await.unwrap_or(Err(McpError::Silent(config.timeout().as_secs()))) {
                Ok(link) => link,
                Err(error) => {
                    self.fail(&error);
                    announce.send_replace(Some(Err(error)));
                    return;
                }
            };
        let _closes_the_transport = Closing(client.clone());
        self.set_status(McpStatus::Running);
        announce.send_replace(Some(Ok(client.clone())));
        let exit = async {
            let Some(mut process) = process else { return std::future::pending().await };
            let code = process.wait().await.map_or_else(|error| error.to_string(), |code| format!("code {code}"));
            format!("The server exited ({code}).{}", self.stderr.last_words().await)
        };
        tokio::select! {
            message = exit => self.fail(&McpError::Failed(message)),
            () = self.unused() => self.set_status(McpStatus::Idle),
            () = self.follow_lists(&client, config.timeout()) => {}
            () = link::follow_changes(&self, &client) => {}
        }
    }

    async fn unused(&self) {
        let mut was_unused = false;
        loop {
            sleep(UNUSED).await;
            let is_unused = Arc::strong_count(&self.users) == 1;
            if is_unused && was_unused {
                return;
            }
            was_unused = is_unused;
        }
    }

    async fn follow_lists(&self, client: &Client, limit: Duration) {
        loop {
            self.list_changed.notified().await;
            match timeout(limit, Catalog::fetch(client)).await.unwrap_or(Err(McpError::Silent(limit.as_secs()))) {
                Ok(catalog) => self.keep(catalog),
                Err(error) => log::warn!("the lists of the MCP server {} were not renewed: {error}", self.key.name),
            }
            sleep(LIST_PAUSE).await;
        }
    }

    fn keep(&self, catalog: Catalog) {
        let (time, mut state) = (now(), self.state.lock());
        if state.catalog.as_deref() == Some(&catalog) && time.saturating_sub(state.catalog_time) < CATALOG_AGE / 2 {
            return;
        }
        let stored = serde_json::to_value(Stored { fingerprint: self.key.fingerprint.clone(), time, catalog: &catalog }).ok();
        (state.catalog, state.catalog_time) = (Some(Arc::new(catalog)), time);
        drop(state);
        if let Err(error) = self.services.store.put(CATALOGS, &catalog_key(&self.key), stored.as_ref()) {
            log::warn!("the tools of the MCP server {} were not stored: {error}", self.key.name);
        }
        self.services.changed();
    }
}

/// The user's own servers share a catalog across workspaces, so that a new workspace need not wait for them.
fn catalog_key(key: &ServerKey) -> String {
    match key.source {
        McpSource::Settings => format!("settings/{}", key.name),
        McpSource::Client => format!("client/{}", key.name),
        McpSource::Workspace => format!("workspace/{}/{}", key.folder.display(), key.name),
    }
}

/// Ends the connection even while a finished run still points to it.
struct Closing(Arc<Client>);

impl Drop for Closing {
    fn drop(&mut self) {
        self.0.cancellation_token().cancel();
    }
}
