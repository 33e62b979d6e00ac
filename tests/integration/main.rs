mod architecture;
mod host;
mod kernel;
mod provider_setup;
mod runtime;
mod script;
mod sandbox;
mod window;
