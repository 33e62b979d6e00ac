mod architecture;
mod host;
mod kernel;
mod runtime;
mod script;
mod window;
