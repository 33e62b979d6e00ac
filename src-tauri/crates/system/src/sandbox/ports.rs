//! Servers across networks. A sandbox without the network has a loopback of its own, so each server that a session's commands
//! start is relayed to the machine's loopback and into the session's other sandboxes, and each granted port the other way.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::Sandbox;
use super::link::Link;
use crate::helper::wire::Request;

/// A sandbox's own network or, as `None`, the machine's.
type Network = Option<Arc<Link>>;

/// Tells networks apart.
fn name(network: &Network) -> usize {
    network.as_ref().map_or(0, |link| Arc::as_ptr(link).addr())
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    from: usize,
    port: u16,
    to: usize,
    /// Tried in order.
    targets: Vec<SocketAddr>,
}

#[derive(Default)]
pub(super) struct Ports {
    relays: HashMap<Route, AbortOnDropHandle<()>>,
    /// Ports that the model has been told are taken.
    taken: HashSet<u16>,
    has_servers: bool,
}

impl Ports {
    /// Whether `update` could have anything to do.
    pub(super) fn is_due(&self, sandboxes: &[Arc<Sandbox>]) -> bool {
        self.has_servers || sandboxes.iter().any(|sandbox| sandbox.is_busy() || !sandbox.granted_ports.is_empty())
    }

    pub(super) async fn update(&mut self, sandboxes: &[Arc<Sandbox>]) {
        let mut servers = Vec::new();
        for sandbox in sandboxes.iter().filter(|sandbox| sandbox.is_busy()) {
            match sandbox.link.ask::<Vec<SocketAddr>>(&Request::Listeners).await {
                Ok(listeners) => servers.extend(listeners.into_iter().map(|address| (sandbox, reachable(address)))),
                Err(error) => log::debug!("a sandbox's servers could not be listed: {error}"),
            }
        }
        self.has_servers = !servers.is_empty();
        servers.sort_by_key(|(_, address)| (address.port(), address.is_ipv6()));
        servers.dedup_by_key(|(_, address)| address.port());

        let mut wanted: HashMap<Route, (Network, Network, &Sandbox)> = HashMap::new();
        let mut want = |from: Network, to: Network, targets: Vec<SocketAddr>, owner| {
            if name(&from) != name(&to) {
                wanted.insert(Route { from: name(&from), port: targets[0].port(), to: name(&to), targets }, (from, to, owner));
            }
        };
        for &(owner, address) in &servers {
            for from in sandboxes.iter().map(|sandbox| sandbox.network()).chain([None]) {
                want(from, owner.network(), vec![address], &**owner);
            }
        }
        for sandbox in sandboxes {
            let is_free = |port: &&u16| !servers.iter().any(|(_, address)| address.port() == **port);
            for &port in sandbox.granted_ports.iter().filter(is_free) {
                want(
                    sandbox.network(),
                    None,
                    vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()],
                    sandbox,
                );
            }
            if sandbox.filters_connections {
                let ports = servers.iter().map(|(_, address)| address.port()).chain(sandbox.granted_ports.iter().copied());
                if let Err(error) = sandbox.link.ask::<()>(&Request::Reach(ports.collect())).await {
                    log::debug!("a sandbox could not be told its ports: {error}");
                }
            }
        }

        for (_, relay) in self.relays.extract_if(|route, _| !wanted.contains_key(route)).collect::<Vec<_>>() {
            // The port must be free before the next command starts.
            relay.abort();
            drop(relay.await);
        }
        wanted.retain(|route, _| !self.relays.contains_key(route));
        for (route, (from, to, owner)) in wanted {
            match listen(&from, route.port).await {
                Ok(listener) => {
                    let relay = tokio::spawn(relay(listener, to, route.targets.clone()));
                    self.relays.insert(route, AbortOnDropHandle::new(relay));
                }
                Err(error) if from.is_none() && self.taken.insert(route.port) => owner.note(format!(
                    "The user's browser cannot reach the server on port {}: on their machine, {error}. Use another port for that.",
                    route.port
                )),
                Err(error) => log::debug!("port {} could not be relayed: {error}", route.port),
            }
        }
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

async fn socket(network: &Network, v6: bool) -> io::Result<TcpSocket> {
    let Some(link) = network else { return if v6 { TcpSocket::new_v6() } else { TcpSocket::new_v4() } };
    let socket = std::net::TcpStream::from(link.descriptor(&Request::Socket { v6 }).await?);
    socket.set_nonblocking(true)?;
    Ok(TcpSocket::from_std_stream(socket))
}

async fn listen(network: &Network, port: u16) -> io::Result<TcpListener> {
    let socket = socket(network, false).await?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    socket.listen(256)
}

async fn relay(listener: TcpListener, to: Network, targets: Vec<SocketAddr>) {
    let mut connections = JoinSet::new();
    loop {
        let client = match listener.accept().await {
            Ok((client, _)) => client,
            Err(error) => {
                log::warn!("a relayed port refused a connection: {error}");
                tokio::time::sleep(super::SURVEY_INTERVAL).await;
                continue;
            }
        };
        let (to, targets) = (to.clone(), targets.clone());
        connections.spawn(async move {
            if let Err(error) = carry(client, &to, &targets).await {
                log::debug!("a relayed connection ended: {error}");
            }
        });
        while connections.try_join_next().is_some() {}
    }
}

async fn carry(mut client: TcpStream, to: &Network, targets: &[SocketAddr]) -> io::Result<()> {
    let mut server = Err(io::ErrorKind::ConnectionRefused.into());
    for target in targets {
        if server.is_err() {
            server = socket(to, target.is_ipv6()).await?.connect(*target).await;
        }
    }
    let mut server = server?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
