//! Search over every session.

pub(crate) mod index;
mod text;
