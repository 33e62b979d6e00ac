//! The one file tool of the `minimal` preset.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::files::FileError;
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};
use weft_protocol::ask::Approval;
use weft_protocol::card::Card;

use super::change::{Change, ChangeKind, Changed, Editor};
use super::excerpt::{Bounds, Excerpt, excerpt};
use crate::escalation::Escalation;

pub struct StrReplaceEditor {
    pub editor: Editor,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Command {
    View,
    Create,
    StrReplace,
    Insert,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    command: Command,
    path: PathBuf,
    /// For create.
    file_text: Option<String>,
    /// For str_replace: exact text that occurs once.
    old_str: Option<String>,
    /// For str_replace and insert.
    new_str: Option<String>,
    /// For insert: the line to insert after; 0 is the top.
    insert_line: Option<usize>,
    /// For view: first and last line; -1 is the end.
    view_range: Option<Vec<i64>>,
    #[serde(flatten)]
    escalation: Escalation,
}

impl Args {
    fn change(&self) -> Result<Option<Change>, ToolError> {
        fn required<T: Clone>(value: &Option<T>, name: &str) -> Result<T, ToolError> {
            value.clone().ok_or_else(|| ToolError::new(format!("This command needs `{name}`. Call it again with that.")))
        }
        let kind = match self.command {
            Command::View => return Ok(None),
            Command::Create => ChangeKind::Create(required(&self.file_text, "file_text")?),
            Command::StrReplace => ChangeKind::Replace {
                old: required(&self.old_str, "old_str")?,
                new: self.new_str.clone().unwrap_or_default(),
                all: false,
            },
            Command::Insert => ChangeKind::Insert {
                after: required(&self.insert_line, "insert_line")?,
                text: required(&self.new_str, "new_str")?,
            },
        };
        Ok(Some(Change { path: self.path.clone(), kind }))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Reply {
    File(Excerpt),
    Folder(String),
    Changed(Changed),
}

impl Output for Reply {
    fn text(&self) -> String {
        match self {
            Self::File(excerpt) => excerpt.text(),
            Self::Folder(listing) => listing.clone(),
            Self::Changed(changed) => changed.text(),
        }
    }

    fn card(&self) -> Option<Card> {
        if let Self::Changed(changed) = self { changed.card() } else { None }
    }
}

#[async_trait]
impl TypedTool for StrReplaceEditor {
    type Args = Args;
    type Output = Reply;
    const MANNER: Manner = Manner::WRITES;

    fn name(&self) -> &str {
        "str_replace_editor"
    }

    fn description(&self) -> &str {
        "View a file as numbered lines or a folder two levels deep, create a new file, replace text in one, or insert lines."
    }

    async fn approval(&self, args: &Args, call: &Call) -> Result<Option<Approval>, ToolError> {
        let Some(change) = args.change()? else { return Ok(None) };
        self.editor.approval(call, change, &args.escalation).await
    }

    async fn run(&self, args: Args, call: &Call) -> Result<Reply, ToolError> {
        if let Some(change) = args.change()? {
            return self.editor.apply(call, change).await.map(Reply::Changed);
        }
        if let Ok(listing) = self.listing(call, &args.path) {
            return Ok(Reply::Folder(listing));
        }
        let bounds = match args.view_range.as_deref() {
            None | Some([]) => self.bounds,
            Some(&[first @ (1..), -1]) => Bounds { first: first as usize, ..self.bounds },
            Some(&[first @ (1..), last]) if last >= first => {
                Bounds { first: first as usize, lines: (last - first + 1) as usize, ..self.bounds }
            }
            Some(_) => {
                return Err(ToolError::new("`view_range` is [first, last], counted from 1; a last line of -1 is the end."));
            }
        };
        excerpt(&*self.editor.files, call, &args.path, bounds).await.map(Reply::File)
    }
}

impl StrReplaceEditor {
    /// Fails for anything but a readable folder; reading it as a file then says why.
    fn listing(&self, call: &Call, folder: &Path) -> Result<String, FileError> {
        let list = |folder: &Path| self.editor.files.list(Some(&call.policy), folder);
        let slash = |is_folder| if is_folder { "/" } else { "" };
        let mut text = String::new();
        for entry in list(folder)? {
            text += &format!("{}{}\n", entry.name, slash(entry.is_folder));
            if entry.is_folder && !entry.name.starts_with('.') && entry.name != "node_modules" {
                match list(&folder.join(&entry.name)) {
                    Ok(inner) => text.extend(inner.iter().map(|inner| format!("  {}{}\n", inner.name, slash(inner.is_folder)))),
                    Err(error) => text += &format!("  [{error}]\n"),
                }
            }
            if text.len() > self.bounds.bytes {
                text.truncate(text[..text.floor_char_boundary(self.bounds.bytes)].rfind('\n').map_or(0, |end| end + 1));
                return Ok(text + "[The list is cut here. View a folder inside this one.]");
            }
        }
        Ok(if text.is_empty() { "[The folder is empty.]".to_owned() } else { text })
    }
}
