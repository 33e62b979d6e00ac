//! Carries the page's commands to the host, and the host's pushes back.

use std::time::Duration;

use tauri::async_runtime::{JoinHandle, spawn};
use tauri::ipc::{Channel, Response};
use tauri::{AppHandle, Manager, State};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Mutex, OnceCell};
use weft_host::{Host, Options};
use weft_protocol::CommandError;
use weft_protocol::push::Push;

/// At 30 a second: each batch is a script that the page must run.
const FRAME: Duration = Duration::from_millis(33);
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(10);

pub struct Bridge {
    options: Options,
    host: OnceCell<Host>,
    forwarding: Mutex<Option<JoinHandle<()>>>,
}

impl Bridge {
    pub fn new(options: Options) -> Self {
        Self { options, host: OnceCell::new(), forwarding: Mutex::default() }
    }

    /// A boot that failed is tried again by the next call, so the page can show why and offer to retry.
    pub async fn host(&self) -> Result<&Host, CommandError> {
        Ok(self.host.get_or_try_init(|| Host::boot(self.options.clone())).await?)
    }

    /// Boots while the webview starts, which takes far longer.
    pub fn boot_in_background(app: AppHandle) {
        spawn(async move {
            if let Err(error) = app.state::<Self>().host().await {
                eprintln!("weft-desktop: {error}");
            }
        });
    }

    pub async fn shutdown(&self) {
        if let Some(host) = self.host.get()
            && tokio::time::timeout(LONGEST_SHUTDOWN, host.shutdown()).await.is_err()
        {
            log::warn!("quit before every plugin had unloaded");
        }
    }
}

#[tauri::command]
pub async fn dispatch(bridge: State<'_, Bridge>, name: String, args: String) -> Result<Response, CommandError> {
    let reply = bridge.host().await?.dispatch(&name, serde_json::from_str(&args)?).await?;
    Ok(Response::new(serde_json::to_string(&reply)?))
}

/// A page that reloads subscribes again, in place of its former self.
#[tauri::command]
pub async fn subscribe(bridge: State<'_, Bridge>, channel: Channel<Vec<Push>>) -> Result<(), CommandError> {
    let pushes = bridge.host().await?.subscribe();
    if let Some(former) = bridge.forwarding.lock().await.replace(spawn(forward(pushes, channel))) {
        former.abort();
    }
    Ok(())
}

/// The first push goes at once, and what follows it within a frame goes as one batch.
async fn forward(mut pushes: UnboundedReceiver<Push>, channel: Channel<Vec<Push>>) {
    let mut arrived = Vec::new();
    while pushes.recv_many(&mut arrived, usize::MAX).await > 0 {
        let mut batch = Vec::new();
        arrived.drain(..).for_each(|push| merge(&mut batch, push));
        if let Err(error) = channel.send(batch) {
            log::warn!("the window missed some pushes: {error}");
        }
        tokio::time::sleep(FRAME).await;
    }
}

fn merge(batch: &mut Vec<Push>, push: Push) {
    match (batch.last_mut(), push) {
        (Some(Push::Delta { session, stream, text }), Push::Delta { session: same, stream: also, text: more })
            if *session == same && *stream == also =>
        {
            text.push_str(&more);
        }
        (_, push) => batch.push(push),
    }
}
