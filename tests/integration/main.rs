mod architecture;
mod host;
mod kernel;
mod runtime;
mod window;
