mod architecture;
mod host;
mod kernel;
mod runtime;
mod script;
mod sandbox;
mod window;
