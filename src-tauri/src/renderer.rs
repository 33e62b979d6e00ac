/// Without a GPU, WebKitGTK emulates one, which doubles the cost of each frame and of launching; plain painting is asked for instead.
///
/// # Safety
/// No other thread may be running, since this changes the environment.
pub unsafe fn paint_plainly_without_a_gpu() {
    const SWITCH: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";
    let has_gpu = || {
        ["/dev/dri/renderD128", "/dev/dri/renderD129", "/dev/nvidia0", "/dev/dxg"]
            .iter()
            .any(|device| std::path::Path::new(device).exists())
    };
    if cfg!(target_os = "linux") && std::env::var_os(SWITCH).is_none() && !has_gpu() {
        // SAFETY: the caller has started no thread.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}
