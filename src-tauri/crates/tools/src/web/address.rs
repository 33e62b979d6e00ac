//! Which addresses `web_fetch` may reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};
use weft_contracts::tool::ToolError;

/// Whether the address is this machine's, its network's, or otherwise not one of the public internet.
pub fn is_private_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            // 198.18/15 is left out: VPN clients hand out those addresses for public names.
            let is_reserved = matches!(address.octets(), [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [224..=255, ..]);
            is_reserved || address.is_loopback() || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => match embedded(address) {
            Some(inner) => is_private_address(inner.into()),
            None => !matches!(address.segments(), [0x2000..=0x3fff, ..]) || matches!(address.segments(), [0x2001, 0, ..]),
        },
    }
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

/// `host`, or `host:port` where the port is not the scheme's own: what the user approves.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

fn is_listed(url: &Url, private_hosts: &[String]) -> bool {
    private_hosts.iter().any(|entry| {
        let entry = entry.trim().to_lowercase();
        let entry = entry.split_once("://").map_or(&*entry, |(_, rest)| rest).split('/').next().unwrap_or_default();
        let host = url.host_str().unwrap_or_default();
        entry == host || url.port_or_known_default().is_some_and(|port| entry == format!("{host}:{port}"))
    })
}

fn refusal(url: &Url) -> ToolError {
    let host = host_of(url);
    ToolError::new(format!(
        "{host} is a private address, so it was not fetched. The user can allow it under Settings > Web and proxy (web.privateHosts). \
         For a server that you started, use curl."
    ))
}

/// What can be told without a look-up, and so before the user is asked.
pub fn check_literal(url: &Url, private_hosts: &[String]) -> Result<(), ToolError> {
    let is_private = match url.host() {
        Some(Host::Ipv4(address)) => is_private_address(address.into()),
        Some(Host::Ipv6(address)) => is_private_address(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        None => true,
    };
    if is_private && !is_listed(url, private_hosts) { Err(refusal(url)) } else { Ok(()) }
}

/// The addresses to connect to, so that a second look-up cannot give others. None where only a proxy can resolve the name.
pub async fn resolve(url: &Url, private_hosts: &[String]) -> Result<Vec<SocketAddr>, ToolError> {
    let Some(name) = url.domain() else { return Ok(Vec::new()) };
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name, 0)).await.into_iter().flatten().collect();
    if addresses.iter().any(|address| is_private_address(address.ip())) && !is_listed(url, private_hosts) {
        return Err(refusal(url));
    }
    Ok(addresses)
}
