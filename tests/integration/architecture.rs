use std::process::Command;

use serde_json::Value;

/// Which of Weft's crates a crate may depend on; `None` for any.
fn allowed(name: &str) -> Option<&'static [&'static str]> {
    match name {
        "weft-host" | "weft-tests" => None,
        "weft-kernel" | "weft-protocol" => Some(&[]),
        "weft-contracts" => Some(&["weft-kernel", "weft-protocol"]),
        "weft-cli" | "weft-desktop" => Some(&["weft-host", "weft-protocol"]),
        _ => Some(&["weft-contracts", "weft-kernel", "weft-protocol"]),
    }
}

#[test]
fn plugin_crates_never_import_each_other_and_only_the_shell_knows_tauri() {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--offline", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).expect("cargo metadata");
    let packages = metadata["packages"].as_array().unwrap();
    assert!(packages.len() > 10);
    for package in packages {
        let name = package["name"].as_str().unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            let dependency = dependency["name"].as_str().unwrap();
            let forbidden = match dependency {
                _ if dependency.starts_with("weft-") => allowed(name).is_some_and(|allowed| !allowed.contains(&dependency)),
                _ if dependency.starts_with("tauri") => name != "weft-desktop",
                "tokio" => name == "weft-protocol",
                _ => false,
            };
            assert!(!forbidden, "{name} must not depend on {dependency}");
        }
    }
}
