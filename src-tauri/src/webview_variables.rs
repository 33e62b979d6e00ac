//! WebKitGTK's settings that only the environment can give. They are kept from every other program, some of which read them too.

use std::path::Path;
use std::process::Command;

/// Names the variables that were set here, itself included. The host leaves those out of its children's environment.
const LIST: &str = "WEFT_WEBVIEW_VARIABLES";
/// Left alone on a machine with much memory, JavaScriptCore lets garbage grow to several times what is in use. Lowering
/// its growth factor too saves a little more, and makes the timeline stutter.
const COLLECT_SOONER: [(&str, &str); 2] = [("JSC_forceRAMSize", "4000000000"), ("JSC_largeHeapSize", "8000000")];
/// Without a GPU, WebKitGTK emulates one, which doubles the cost of each frame and of launching.
const PAINT_PLAINLY: (&str, &str) = ("WEBKIT_DISABLE_DMABUF_RENDERER", "1");
const GPUS: [&str; 4] = ["/dev/dri/renderD128", "/dev/dri/renderD129", "/dev/nvidia0", "/dev/dxg"];

/// A value that the user has set stays, and is passed on as any other.
///
/// # Safety
/// No other thread may be running, since this changes the environment.
pub unsafe fn set() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let has_gpu = GPUS.iter().any(|device| Path::new(device).exists());
    let wanted = COLLECT_SOONER.into_iter().chain((!has_gpu).then_some(PAINT_PLAINLY));
    let unset: Vec<_> = wanted.filter(|(name, _)| std::env::var_os(name).is_none()).collect();
    let list = unset.iter().fold(LIST.to_owned(), |list, (name, _)| format!("{list} {name}"));
    for (name, value) in unset.into_iter().chain([(LIST, list.as_str())]) {
        // SAFETY: the caller has started no thread.
        unsafe { std::env::set_var(name, value) };
    }
}

pub fn withhold_from(command: &mut Command) {
    for name in std::env::var(LIST).unwrap_or_default().split_whitespace() {
        command.env_remove(name);
    }
}
