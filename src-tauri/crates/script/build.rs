//! Compiles the JavaScript engine ahead of time, so that the binaries carry no compiler and keep no cache of native code.

use std::path::Path;
use std::{env, fs};

use sha2::{Digest, Sha256};

#[path = "src/engine/config.rs"]
mod config;

const WASM: &str = "../../../node_modules/quickjs-wasi/quickjs.wasm";
/// The engine is driven through exports that are private to its package, so only the version that was tested will do.
const WASM_SHA256: &str = "620dec23ff7e306113f6c5512f7db94aa1539700a4c5e6e8fe6c2290457d33e8";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={WASM}");
    let wasm = fs::read(WASM).map_err(|error| format!("cannot read {WASM}: {error}. Run `npm ci` first."))?;
    let hash: String = Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")).collect();
    if hash != WASM_SHA256 {
        return Err(format!("{WASM} is not the version that package-lock.json pins. Run `npm ci`.").into());
    }
    let mut config = config::config();
    // Naming the target keeps this machine's CPU features out of the code.
    config.target(&env::var("TARGET")?)?;
    let compiled = wasmtime::Engine::new(&config)?.precompile_module(&wasm)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("quickjs.cwasm"), compiled)?)
}
