#[cfg(target_os = "linux")]
pub mod window;
