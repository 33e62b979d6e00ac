//! Shared with `build.rs`: compiled code loads only under the settings that it was compiled with.

pub fn config() -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    // A guest's memory comes from the engine's own image, and its errors from JavaScript's own stack traces.
    config.epoch_interruption(true).memory_init_cow(false).generate_address_map(false).wasm_backtrace_max_frames(None);
    config
}
