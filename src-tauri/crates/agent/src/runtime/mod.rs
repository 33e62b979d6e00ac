//! What every preset stands on: open sessions, the loop, the tool pipeline and approval.

mod agent_loop;
mod agents;
mod approval;
mod commands;
mod compose;
mod driver;
mod inbox;
mod journal;
mod persona;
mod pipeline;
mod session;

pub(crate) use pipeline::add_remark;

use weft_kernel::Plugin;

pub(crate) fn plugins() -> Vec<Plugin> {
    vec![agents::plugin(), agent_loop::plugin(), pipeline::plugin(), approval::plugin(), persona::plugin()]
}
