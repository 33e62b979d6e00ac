//! The real window.
mod agent;
mod approvals;
mod chat;
mod composer;
mod desktop;
mod history;
mod main_job;
mod mcp;
mod presets;
mod processes;
mod providers;
mod script;
mod trajectory;
mod web;
