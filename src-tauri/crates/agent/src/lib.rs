//! The agent: its loop, its prompt, and the features that shape a session. It knows no concrete tool, HTTP or SQL.

mod compaction;
mod goal;
mod instructions;
mod notice;
mod plan;
mod project;
mod questions;
mod repeats;
mod runtime;
mod schedules;
mod side_prompt;
mod skills;
mod subagents;
mod titles;
mod todo;
mod trajectory;

use weft_kernel::Plugin;

pub fn plugins() -> Vec<Plugin> {
    let single = vec![
        goal::plugin(),
        instructions::plugin(),
        plan::plugin(),
        questions::plugin(),
        repeats::plugin(),
        titles::plugin(),
        todo::plugin(),
        trajectory::plugin(),
    ];
    [
        runtime::plugins(),
        compaction::plugins().into(),
        skills::plugins().into(),
        schedules::plugins(),
        subagents::plugins(),
        single,
    ]
    .concat()
}
