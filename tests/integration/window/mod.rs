//! The real window.
mod presets;
