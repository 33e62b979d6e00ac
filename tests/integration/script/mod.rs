mod code_mode;
mod workflow;
