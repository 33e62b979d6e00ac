//! JSON-RPC with a server's process, with a bound on what the server can make Weft hold.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use lsp_types::notification::{Notification, Progress, PublishDiagnostics};
use lsp_types::request::Request;
use lsp_types::{Diagnostic, PublishDiagnosticsParams};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;
use weft_contracts::processes::{Child, StderrTail};

use crate::LspError;

const MESSAGE_BYTES: usize = 64 << 20;
const HEAD_BYTES: u64 = 8 << 10;
/// Messages that a server has not read yet. One that falls this far behind has hung.
const BACKLOG: usize = 1024;
const METHOD_NOT_FOUND: i64 = -32601;
/// The server dropped the request because its files changed, and would answer it now.
const TRY_AGAIN: [i64; 2] = [-32801, -32802];

/// What the server has said unasked.
#[derive(Default)]
pub struct News {
    /// For the open files: the version that the server has, and what it has published about that version.
    pub published: HashMap<PathBuf, (i32, Option<Vec<Diagnostic>>)>,
    /// The tokens of its work in progress, such as indexing.
    pub busy_with: HashSet<String>,
    pub ended: Option<LspError>,
}

struct Shared {
    outgoing: mpsc::Sender<Value>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    news: watch::Sender<News>,
}

/// Dropping it ends the process.
pub struct Connection {
    shared: Arc<Shared>,
    next_id: AtomicU64,
    _task: AbortOnDropHandle<()>,
}

impl Connection {
    pub fn new(command: String, Child { mut stdin, stdout, stderr, mut handle }: Child) -> Self {
        let (outgoing, mut to_send) = mpsc::channel::<Value>(BACKLOG);
        let shared = Arc::new(Shared { outgoing, waiting: Mutex::default(), news: watch::Sender::default() });
        let (own, printed) = (shared.clone(), Arc::new(StderrTail::default()));
        printed.follow(stderr, || {});
        let task = tokio::spawn(async move {
            let write = async {
                while let Some(mut message) = to_send.recv().await {
                    message["jsonrpc"] = "2.0".into();
                    let body = message.to_string();
                    stdin.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
                    stdin.flush().await?;
                }
                Ok(())
            };
            let read = async {
                let mut stdout = BufReader::new(stdout);
                while let Some(message) = read_message(&mut stdout).await? {
                    own.take(message);
                }
                Ok(())
            };
            let ended: io::Result<()> =
                tokio::select! { ended = write => ended, ended = read => ended, ended = handle.wait() => ended.map(drop) };
            let how = match ended {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => format!("sent what is not LSP ({error})"),
                _ => "ended".to_owned(),
            };
            let ended = LspError(format!("The language server {command} {how}.{}", printed.last_words().await));
            own.news.send_modify(|news| news.ended = Some(ended));
        });
        Self { shared, next_id: AtomicU64::new(0), _task: AbortOnDropHandle::new(task) }
    }

    pub fn news(&self) -> &watch::Sender<News> {
        &self.shared.news
    }

    pub fn notify<N: Notification>(&self, params: Value) {
        self.shared.send(json!({ "method": N::METHOD, "params": params }));
    }

    /// The parameters are JSON, which is much shorter to write than their types; the answer is checked against its type.
    pub async fn request<R: Request>(&self, params: Value) -> Result<R::Result, LspError> {
        let result = self.request_json(R::METHOD, params).await?;
        serde_json::from_value(result).map_err(|error| LspError(format!("The language server's answer makes no sense: {error}.")))
    }

    async fn request_json(&self, method: &str, params: Value) -> Result<Value, LspError> {
        loop {
            let (id, (reply, replied)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
            self.shared.waiting.lock().retain(|_, reply| !reply.is_closed());
            self.shared.waiting.lock().insert(id, reply);
            self.shared.send(json!({ "id": id, "method": method, "params": params }));
            let mut response =
                tokio::select! { biased; Ok(response) = replied => response, ended = self.ended() => return Err(ended) };
            match response["error"]["code"].as_i64() {
                None => return Ok(response["result"].take()),
                Some(code) if TRY_AGAIN.contains(&code) => tokio::time::sleep(std::time::Duration::from_millis(200)).await,
                Some(METHOD_NOT_FOUND) => return Err(LspError::of("This language server cannot do that. Use grep.")),
                Some(_) => {
                    return Err(LspError(format!(
                        "The language server refused: {:.500}",
                        response["error"]["message"].to_string()
                    )));
                }
            }
        }
    }

    async fn ended(&self) -> LspError {
        let mut news = self.shared.news.subscribe();
        let ended = news.wait_for(|news| news.ended.is_some()).await.ok().and_then(|news| news.ended.clone());
        ended.unwrap_or_else(|| LspError::of("The language server ended."))
    }
}

impl Shared {
    fn send(&self, message: Value) {
        if let Err(mpsc::error::TrySendError::Full(_)) = self.outgoing.try_send(message) {
            self.news.send_modify(|news| news.ended = Some(LspError::of("The language server has stopped reading.")));
        }
    }

    fn take(&self, mut message: Value) {
        match (message["method"].as_str(), message.get("id")) {
            (None, id) => {
                if let Some(reply) = id.and_then(Value::as_u64).and_then(|id| self.waiting.lock().remove(&id)) {
                    // Its caller may have given up.
                    drop(reply.send(message));
                }
            }
            // No setting is overridden.
            (Some("workspace/configuration"), Some(id)) => {
                self.send(
                    json!({ "id": id, "result": vec![Value::Null; message["params"]["items"].as_array().map_or(0, Vec::len)] }),
                );
            }
            (Some("window/workDoneProgress/create" | "window/showMessageRequest" | "client/registerCapability"), Some(id)) => {
                self.send(json!({ "id": id, "result": null }));
            }
            (Some(_), Some(id)) => {
                self.send(json!({ "id": id, "error": { "code": METHOD_NOT_FOUND, "message": "Not supported." } }))
            }
            (Some(Progress::METHOD), None) => {
                let (token, kind) = (message["params"]["token"].to_string(), &message["params"]["value"]["kind"]);
                self.news.send_if_modified(|news| match kind.as_str() {
                    Some("begin") => news.busy_with.len() < BACKLOG && news.busy_with.insert(token),
                    Some("end") => news.busy_with.remove(&token),
                    _ => false,
                });
            }
            (Some(PublishDiagnostics::METHOD), None) => {
                let Ok(params) = serde_json::from_value::<PublishDiagnosticsParams>(message["params"].take()) else { return };
                self.news.send_if_modified(|news| {
                    let open = params.uri.to_file_path().ok().and_then(|path| news.published.get_mut(&path));
                    let current = open.filter(|(version, _)| params.version.is_none_or(|published| published == *version));
                    current.map(|(_, diagnostics)| *diagnostics = Some(params.diagnostics)).is_some()
                });
            }
            (Some(_), None) => {}
        }
    }
}

async fn read_message(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Value>> {
    let invalid = |problem: &str| io::Error::new(io::ErrorKind::InvalidData, problem);
    let (mut head, mut length) = ((&mut *stream).take(HEAD_BYTES), None);
    loop {
        let mut line = String::new();
        if head.read_line(&mut line).await? == 0 {
            return if head.limit() == 0 { Err(invalid("no end to a header")) } else { Ok(None) };
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => length = value.trim().parse::<usize>().ok(),
            _ if line.trim().is_empty() => break,
            _ => {}
        }
    }
    let mut body = vec![0; length.filter(|length| *length <= MESSAGE_BYTES).ok_or_else(|| invalid("no usable Content-Length"))?];
    stream.read_exact(&mut body).await?;
    serde_json::from_slice(&body)
        .ok()
        .filter(Value::is_object)
        .map(Some)
        .ok_or_else(|| invalid("a message that is no JSON object"))
}
