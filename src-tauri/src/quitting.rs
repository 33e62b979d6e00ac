use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tauri::{AppHandle, Manager};
use weft_protocol::session::ListActive;

use crate::bridge::Bridge;
use crate::signals::{Signal, Signals};

/// Closing twice within this time quits without an answer, so a page that hangs cannot keep the app open.
const INSISTENCE: Duration = Duration::from_secs(3);
static LAST_REQUEST: Mutex<Option<Instant>> = Mutex::new(None);

/// Quits, unless a turn is running: then the page asks first.
#[tauri::command]
pub async fn request_quit(app: AppHandle) {
    let insists = LAST_REQUEST.lock().replace(Instant::now()).is_some_and(|last| last.elapsed() < INSISTENCE);
    if insists {
        return app.exit(0);
    }
    // A host that did not boot, or has no agents, runs nothing.
    let active = async { app.state::<Bridge>().host().await?.call(ListActive {}).await }.await.unwrap_or_default();
    match active.iter().filter(|session| session.running).count() {
        0 => app.exit(0),
        running => app.state::<Signals>().send(Signal::ConfirmQuit { running }),
    }
}

#[tauri::command]
pub fn quit(app: AppHandle) {
    app.exit(0);
}

/// Logging out and Ctrl-C end the app as cleanly as closing its window does.
#[cfg(unix)]
pub async fn quit_on_signal(app: AppHandle) {
    use tokio::signal::unix::{SignalKind, signal};
    let (Ok(mut terminate), Ok(mut interrupt)) = (signal(SignalKind::terminate()), signal(SignalKind::interrupt())) else {
        return log::warn!("signals cannot be handled, so one would end Weft abruptly");
    };
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    app.exit(0);
}
