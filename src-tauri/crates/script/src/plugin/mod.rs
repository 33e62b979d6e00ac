//! Plugins written in TypeScript or JavaScript: named by a preset's row, installed by the user, or defined in a session.

pub mod capability;
mod fetch;
mod hooks;
pub mod installed;
mod instance;
mod lineage;
pub mod manager;
pub mod package;
pub mod recipe;
pub mod runtime;
mod source;
mod stand_ins;
pub mod storage;
pub mod workshop;
