mod architecture;
mod host;
mod kernel;
mod window;
