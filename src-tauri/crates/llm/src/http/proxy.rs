//! The four proxy modes.

use reqwest::{ClientBuilder, NoProxy, Proxy};
use weft_protocol::provider::{ProxyMode, ProxySettings};
use weft_protocol::request::Failure;

use crate::routes::misconfigured;

/// A model server on this machine is not one that the company's proxy can reach.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1,0.0.0.0";

pub fn apply(builder: ClientBuilder, settings: &ProxySettings) -> Result<ClientBuilder, Failure> {
    let url = settings.url.as_deref().map(str::trim).filter(|url| !url.is_empty());
    let bypass = settings.bypass.as_deref().unwrap_or_default();
    let mode = settings.mode.unwrap_or(if url.is_some() { ProxyMode::Manual } else { ProxyMode::System });
    let (proxies, bypass) = match mode {
        ProxyMode::None => (Vec::new(), String::new()),
        ProxyMode::Manual => {
            let proxy = url.and_then(|url| Proxy::all(url).ok()).ok_or_else(|| {
                misconfigured("The proxy's url is missing or wrong. Give one such as http://proxy.example:8080, or change the proxy's mode.")
            })?;
            (vec![proxy], bypass.to_owned())
        }
        ProxyMode::Environment | ProxyMode::System => match from_environment()? {
            none if none.is_empty() && mode == ProxyMode::System => return Ok(desktop::apply(builder, bypass)),
            proxies => (proxies, format!("{bypass},{}", variable("NO_PROXY").unwrap_or_default())),
        },
    };
    Ok(proxies.into_iter().fold(builder.no_proxy(), |builder, proxy| builder.proxy(proxy.no_proxy(exceptions(&bypass)))))
}

fn exceptions(bypass: &str) -> Option<NoProxy> {
    let hosts = bypass.split([',', ';', ' ']).filter(|host| !host.is_empty()).map(|host| host.strip_prefix("*.").unwrap_or(host));
    NoProxy::from_string(&hosts.chain([LOOPBACK]).collect::<Vec<_>>().join(","))
}

fn variable(name: &str) -> Option<String> {
    [name.to_lowercase(), name.to_owned()]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()))
}

type Make = fn(String) -> reqwest::Result<Proxy>;

const VARIABLES: [(&str, Make); 3] = [("HTTPS_PROXY", Proxy::https), ("HTTP_PROXY", Proxy::http), ("ALL_PROXY", Proxy::all)];

/// The addresses that the environment gives, whatever the mode.
pub fn proxy_variables() -> impl Iterator<Item = String> {
    VARIABLES.into_iter().filter_map(|(name, _)| variable(name))
}

fn from_environment() -> Result<Vec<Proxy>, Failure> {
    let wrong =
        |name| misconfigured(format!("The variable {name} is not a proxy's address. Mend it, or change the proxy's mode."));
    VARIABLES
        .into_iter()
        .filter_map(|(name, make)| Some(make(variable(name)?.trim().to_owned()).map_err(|_| wrong(name))))
        .collect()
}

#[cfg(not(target_os = "linux"))]
mod desktop {
    /// reqwest reads the settings of macOS and Windows itself.
    pub fn apply(builder: reqwest::ClientBuilder, _bypass: &str) -> reqwest::ClientBuilder {
        builder
    }
}

/// GNOME's manual proxy, which an app started from the launcher does not find in its environment.
#[cfg(target_os = "linux")]
mod desktop {
    use std::process::{Command, Stdio};
    use std::sync::LazyLock;

    use reqwest::{ClientBuilder, Proxy};

    /// Lines of `schema key value`. Read at the first request that leaves the machine, since it costs a process.
    static LISTING: LazyLock<String> = LazyLock::new(|| {
        if std::env::var_os("XDG_CURRENT_DESKTOP").is_none() {
            return String::new();
        }
        let output = Command::new("gsettings").args(["list-recursively", "org.gnome.system.proxy"]).stdin(Stdio::null()).output();
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    });

    fn setting(key: &str) -> Option<&'static str> {
        let value =
            LISTING.lines().find_map(|line| line.strip_prefix("org.gnome.system.proxy")?.strip_prefix(key)?.strip_prefix(' '));
        value.map(|value| value.trim_matches('\'')).filter(|value| !value.is_empty() && *value != "0")
    }

    fn proxy_for(url: &url::Url) -> Option<String> {
        let host = url.host_str().filter(|_| setting(" mode") == Some("manual"))?;
        let ignored = setting(" ignore-hosts").unwrap_or_default().split('\'').skip(1).step_by(2);
        if ignored.map(|name| name.trim_start_matches(['*', '.'])).any(|name| host == name || host.ends_with(&format!(".{name}")))
        {
            return None;
        }
        [(url.scheme(), "http"), ("http", "http"), ("socks", "socks5h")].into_iter().find_map(|(kind, scheme)| {
            Some(format!("{scheme}://{}:{}", setting(&format!(".{kind} host"))?, setting(&format!(".{kind} port"))?))
        })
    }

    pub fn apply(builder: ClientBuilder, bypass: &str) -> ClientBuilder {
        let is_loopback = |url: &url::Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        builder.proxy(
            Proxy::custom(move |url| if is_loopback(url) { None } else { proxy_for(url) }).no_proxy(super::exceptions(bypass)),
        )
    }
}
