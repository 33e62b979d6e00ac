//! The file tools, as a model calls them.

mod editing;
mod reading;
mod searching;
mod writing;

use serde_json::{Value, json};
use weft_tests::{Reply, call};

fn read(path: &str) -> Reply {
    call("read", json!({ "file_path": path }))
}

fn write(path: &str, content: &str) -> Reply {
    call("write", json!({ "file_path": path, "content": content }))
}

fn edit_arguments(path: &str, old: &str, new: &str) -> Value {
    json!({ "file_path": path, "old_string": old, "new_string": new })
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit", edit_arguments(path, old, new))
}
