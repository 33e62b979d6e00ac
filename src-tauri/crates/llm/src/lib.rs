//! Providers: their wire formats, streams, retries and keys. It knows nothing of sessions.

mod adapter;
mod adapters;
mod address;
mod body;
mod connection;
mod fault;
mod http;
mod lessons;
mod routes;
mod secrets;
mod service;
mod setup;
mod stream;
mod templates;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    let mut plugins = vec![http::plugin(), secrets::plugin(), service::plugin()];
    plugins.extend(adapters::plugins());
    plugins.push(lessons::plugin());
    plugins
}
