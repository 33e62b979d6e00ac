//! Linux maps a binary 64 KB at a time, so the few functions that every run needs cost far less memory and time side by side.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let is = |name, value| var(name).is_ok_and(|found| found == value);
    // A linker of the user's choice, such as mold, may not read the script.
    let is_usual_linker = var("RUSTC_LINKER").is_err() && is("CARGO_ENCODED_RUSTFLAGS", "");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("PROFILE", "release") && is_usual_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
