mod architecture;
mod host;
mod kernel;
mod provider_setup;
mod runtime;
mod sandbox;
mod script;
mod window;
