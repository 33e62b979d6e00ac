mod architecture;
mod host;
mod kernel;
