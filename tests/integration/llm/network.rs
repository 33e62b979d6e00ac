//! Proxies, certificates and the keyring, through the real binary.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;
use tokio::io::AsyncWriteExt;
use weft_tests::window::{Daemon, DesktopSession};
use weft_tests::{Provider, Ran, Scratch, assert_says, bash, binary, patiently, refuse};

#[tokio::test]
async fn each_proxy_mode_routes_as_it_says() {
    let (server, proxy, scratch) = (Provider::scripted([]).await, Provider::scripted([]).await, Scratch::new());
    let address = proxy.url.trim_end_matches("/v1");
    let port = address.rsplit(':').next().unwrap();
    let listing = format!(
        "org.gnome.system.proxy mode 'manual'\norg.gnome.system.proxy.http host '127.0.0.1'\norg.gnome.system.proxy.http port {port}"
    );
    let gsettings = scratch.write("bin/gsettings", format!("#!/bin/sh\necho \"{listing}\"\n"));
    std::fs::set_permissions(&gsettings, PermissionsExt::from_mode(0o755)).unwrap();
    let desktop =
        json!({ "XDG_CURRENT_DESKTOP": "GNOME", "PATH": format!("{}:/usr/bin:/bin", gsettings.parent().unwrap().display()) });
    // The same server, under an address that is not spelt as loopback and so is not exempt.
    let remote = server.url.replace("127.0.0.1", "[::ffff:127.0.0.1]");
    let cases = json!([
        [remote, { "url": address }, {}, true],
        [remote, {}, { "HTTP_PROXY": address }, true],
        [remote, { "mode": "environment" }, { "all_proxy": address }, true],
        [remote, {}, desktop, true],
        [remote, { "mode": "environment" }, desktop, false],
        [remote, { "mode": "none" }, { "HTTP_PROXY": address }, false],
        [remote, {}, { "HTTP_PROXY": address, "NO_PROXY": "::ffff:127.0.0.1" }, false],
        [server.url, { "url": address }, {}, false],
        [server.url, {}, { "HTTP_PROXY": address }, false],
    ]);
    for case in cases.as_array().unwrap() {
        scratch.configure(&server, |settings| {
            settings["providers"]["test"]["baseURL"] = case[0].clone();
            settings["providers"]["test"]["maxRetries"] = json!(0);
            settings["proxy"] = case[1].clone();
        });
        let before = proxy.steps().len();
        let variables = case[2].as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
        let ran = Ran::finish(scratch.command(&["run", "Hello."]).envs(variables).spawn().unwrap()).await;
        assert_eq!(json!(proxy.steps().len() > before), case[3], "{case}: {}", ran.stderr);
    }
    scratch.configure(&server, |settings| settings["proxy"] = json!({ "mode": "manual" }));
    assert_says(&scratch.weft(&["run", "Hello."]).await.failed(), "proxy's url");
}

#[tokio::test]
async fn a_gateways_certificate_is_trusted_only_once_the_system_has_it() {
    let scratch = Scratch::new();
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command.args(arguments.split(' ')).current_dir(&scratch.workspace).stdout(Stdio::null()).stderr(Stdio::null());
        command
    };
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
    for rest in ["-subj /CN=ca -keyout ca.key -out ca.pem", &format!("-subj /CN=gateway -keyout own.key -out own.pem {leaf}")] {
        assert!(openssl(&format!("{new} {rest}")).status().unwrap().success());
    }
    scratch.write("v1/models", r#"{"data":[{"id":"behind-tls"}]}"#);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _server = Daemon::start(&mut openssl(&format!("s_server -WWW -cert own.pem -key own.key -accept {address}")));
    patiently(async || std::net::TcpStream::connect(address).ok()).await.unwrap();
    scratch.write_home("settings.yaml", format!("providers:\n  gateway:\n    baseURL: https://{address}/v1\n"));

    let arguments = ["providers", "models", "gateway"];
    assert_says(&scratch.weft(&arguments).await.failed(), "SSL_CERT_FILE");
    let trusting = scratch.command(&arguments).env("SSL_CERT_FILE", scratch.workspace.join("ca.pem")).spawn().unwrap();
    assert_says(&Ran::finish(trusting).await.ok(), "behind-tls");
}

#[tokio::test]
async fn a_stored_key_outlives_its_process_and_stays_with_its_host() {
    const KEY: &str = "sk-stored-41c7a90be2d6";
    let (scratch, other) = (Scratch::new(), Provider::scripted([refuse(401, "no key")]).await);
    let provider = scratch.script([]).await;
    let desktop = DesktopSession::start(scratch.variables(), true).await;
    let weft = async |arguments: &[&str], input: &str| {
        let mut command = tokio::process::Command::from(desktop.command(binary("weft")));
        command
            .args(arguments)
            .current_dir(&scratch.workspace)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        Ran::finish(child).await
    };
    weft(&["providers", "set-key", "test"], &format!("export MY_KEY=\"{KEY}\"\r\n")).await.ok();
    weft(&["run", &format!("Is {KEY} my key?")], "").await.ok();
    assert_eq!(provider.last().headers["authorization"], format!("Bearer {KEY}"));
    assert!(!provider.last().holds(KEY), "the key entered the history");
    let found = Command::new("grep").args(["-rl", KEY]).arg(&scratch.home).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");

    assert_says(&scratch.weft(&["run", "Hello."]).await.failed(), "No keyring");
    // A run that has no need of the keyring, and cannot reach it.
    scratch.write(".env", format!("KEY={KEY}\n"));
    let reader = Provider::scripted([bash("cat .env; echo [$COPY]")]).await;
    scratch.configure(&reader, |settings| settings["providers"]["test"]["apiKeyEnv"] = json!("TEST_API_KEY"));
    Ran::finish(scratch.command(&["run", "Hello."]).env("COPY", KEY).spawn().unwrap()).await.ok();
    assert_eq!(reader.last().results(), ["KEY=[redacted]\n[]"]);

    scratch.point_at(&other);
    assert_says(&weft(&["run", "Hello."], "").await.failed(), "not sent to this host");
    assert!(!other.last().headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_password_or_a_token_in_an_address_is_shown_nowhere() {
    let (scratch, provider) = (Scratch::new(), Provider::scripted([bash("cat urls; echo $HTTPS_PROXY")]).await);
    let url = format!("{}?api-version=7&key=hush-0123456789", provider.url.replace("//", "//me:hush1@"));
    scratch.write("urls", format!("{url}\n"));
    scratch.configure(&provider, |settings| {
        settings["providers"]["test"]["baseURL"] = json!(url);
        settings["providers"]["broken"] = json!({ "baseURL": "http://me:hush/2@127.0.0.1:1" });
        let args = ["postgres://me:hush3@db/app", "--token", "hush4", "--api-key=hush5", "@scope/server@2"];
        settings["mcpServers"] = json!({ "db": { "command": "x", "args": args, "disabled": true } });
    });
    let mut shown = String::new();
    for line in [
        "run go",
        "run go --model broken/m",
        "providers list",
        "providers list --json",
        "doctor",
        "mcp list --json",
        "config dump",
    ] {
        let mut command = scratch.command(&line.split(' ').collect::<Vec<_>>());
        let ran = Ran::finish(command.env("HTTPS_PROXY", "http://me:hush6@127.0.0.1:1").spawn().unwrap()).await;
        shown.extend([ran.stdout, ran.stderr]);
    }
    scratch.write_home("settings.yaml", "proxy: http://me:hush7@127.0.0.1:1");
    shown.extend([scratch.weft(&["run", "go"]).await.failed(), provider.last().results().concat()]);
    assert!(!shown.contains("hush"), "{shown}");
    for kept in ["/v1?api-version=7&key=[redacted]", "[redacted] @scope/server@2", "\nhttp://[redacted]@127.0.0.1:1"] {
        assert_says(&shown, kept);
    }
}
