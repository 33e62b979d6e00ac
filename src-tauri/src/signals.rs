//! What the desktop asks of the page.

use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Serialize;
use tauri::State;
use tauri::ipc::Channel;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Signal {
    Menu {
        id: String,
    },
    Open {
        workspace: PathBuf,
    },
    /// `data` is base64.
    DroppedImage {
        name: String,
        data: String,
    },
    DroppedPath {
        path: PathBuf,
        folder: bool,
    },
    DropFailed {
        message: String,
    },
    ConfirmQuit {
        running: usize,
    },
}

/// Holds signals until the page listens.
#[derive(Default)]
pub struct Signals(Mutex<(Option<Channel<Signal>>, Vec<Signal>)>);

impl Signals {
    pub fn send(&self, signal: Signal) {
        match &mut *self.0.lock() {
            (Some(channel), _) => channel.send(signal).unwrap_or_else(|error| log::warn!("the window missed a signal: {error}")),
            (None, held) => held.push(signal),
        }
    }
}

#[tauri::command]
pub fn listen(signals: State<'_, Signals>, channel: Channel<Signal>) {
    let (_, held) = std::mem::replace(&mut *signals.0.lock(), (Some(channel), Vec::new()));
    held.into_iter().for_each(|signal| signals.send(signal));
}
