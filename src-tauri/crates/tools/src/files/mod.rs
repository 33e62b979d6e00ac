//! The tools that read, change and search files.

mod change;
mod edit;
mod excerpt;
mod glob;
mod grep;
mod nearest;
mod read;
mod searching;
mod splice;
mod str_replace_editor;
mod text;
mod write;

use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::files::FILES;
use weft_contracts::search::SEARCH;
use weft_contracts::secrets::SECRETS;
use weft_contracts::tool::{TOOLS, register};
use weft_kernel::{Ctx, Plugin};

use change::Editor;
use excerpt::Bounds;

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct FileConfig {
    /// Lines that a read gives when it names no limit.
    read_limit: usize,
    /// Bytes of one line.
    read_max_line_length: usize,
    /// Bytes of one read.
    read_max_bytes: usize,
}

impl Default for FileConfig {
    fn default() -> Self {
        // Just under the size at which the pipeline spills a result to a file.
        Self { read_limit: 2000, read_max_line_length: 2000, read_max_bytes: 48_000 }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct SearchConfig {
    /// Files that one glob lists.
    glob_max_results: usize,
    /// Matching lines that one grep shows.
    grep_max_matches: usize,
}

impl Default for SearchConfig {
    fn default() -> Self {
        Self { glob_max_results: 200, grep_max_matches: 250 }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct EditorConfig {
    /// The size of one view.
    max_output_chars: usize,
}

impl Default for EditorConfig {
    fn default() -> Self {
        Self { max_output_chars: 16_000 }
    }
}

pub fn file_tools() -> Plugin {
    Plugin::new("tool-fs", "Read, write and edit files", |ctx: Ctx, config: FileConfig| async move {
        let files = ctx.get(FILES)?;
        let bounds =
            Bounds { first: 1, lines: config.read_limit, line_bytes: config.read_max_line_length, bytes: config.read_max_bytes };
        let editor = Editor { files: files.clone(), secrets: ctx.get(SECRETS)? };
        register(&ctx, write::Write(editor.clone()))?;
        register(&ctx, edit::Edit(editor))?;
        register(&ctx, crate::images::ReadImage(files.clone()))?;
        register(&ctx, read::Read { files, bounds })?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(FILES)
    .inject(SECRETS)
}

pub fn search_tools() -> Plugin {
    Plugin::new("tool-fs-search", "Find files by name and by content", |ctx: Ctx, config: SearchConfig| async move {
        let search = ctx.get(SEARCH)?;
        register(&ctx, glob::Glob { search: search.clone(), limit: config.glob_max_results })?;
        register(&ctx, grep::Grep { search, limit: config.grep_max_matches })?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(SEARCH)
}

pub fn editor_tool() -> Plugin {
    Plugin::new("tool-str-replace-editor", "View and change files with one tool", |ctx: Ctx, config: EditorConfig| async move {
        let bytes = config.max_output_chars;
        let bounds = Bounds { first: 1, lines: usize::MAX, line_bytes: bytes, bytes };
        let editor = Editor { files: ctx.get(FILES)?, secrets: ctx.get(SECRETS)? };
        register(&ctx, str_replace_editor::StrReplaceEditor { editor, bounds })?;
        Ok(())
    })
    .inject(TOOLS)
    .inject(FILES)
    .inject(SECRETS)
}
