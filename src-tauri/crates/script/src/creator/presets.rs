//! Copying, writing and test-mounting a user's preset.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::diff::diff;
use weft_contracts::tool::Call;
use weft_kernel::KernelError;
use weft_protocol::card::Card;
use weft_protocol::presets::{CheckPreset, CopyPreset, ListPresets, ReadPreset, WritePreset};

use super::{Creator, Offering};

const ROWS_FILE: &str = "agent.cordis.yml";
/// No more than the approval's diff can show whole.
const MOST_BYTES: usize = 200 << 10;
const LONGEST_LINE: usize = 8000;

pub fn offer(offer: &Offering) -> Result<(), KernelError> {
    offer.tool(
        "cordis_preset_read",
        "Lists the presets or, given an id, reads a preset's rows or another of its files.",
        read,
    )?;
    offer.tool("cordis_preset_copy", "Makes a user's preset as a copy of another, if the user agrees.", copy)?;
    offer.tool(
        "cordis_preset_write",
        "Replaces a user's preset's rows, or writes another of its files, if the user agrees.",
        write,
    )?;
    offer.tool("cordis_preset_check", "Mounts a preset on trial, and reports its problems.", check)
}

/// The folder and the rows of a preset that is the user's.
pub async fn editable(creator: &Creator, id: &str) -> Result<(PathBuf, String), String> {
    let preset = creator.command(ReadPreset { id: id.to_owned() }).await?;
    let folder = preset.summary.path.filter(|_| !preset.summary.built_in);
    Ok((folder.ok_or_else(|| format!("{id} is built in and cannot be changed. Copy it with cordis_preset_copy."))?, preset.text))
}

pub async fn verdict(creator: &Creator, id: &str, text: Option<String>) -> Result<String, String> {
    let problems = creator.command(CheckPreset { id: id.to_owned(), text }).await?;
    if problems.is_empty() {
        return Ok(format!("The preset {id} mounts. New sessions of it get it as it is now."));
    }
    Err(format!("The preset {id} does not mount:{}", problems.iter().map(|problem| format!("\n{problem}")).collect::<String>()))
}

/// A file of the preset itself, and no link out of it.
fn file_in(folder: &Path, file: &str) -> Result<PathBuf, String> {
    let is_plain = |part: Component<'_>| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    let path = folder.join(file);
    let has_link = path.ancestors().take_while(|place| *place != folder).any(Path::is_symlink);
    if file.is_empty() || !Path::new(file).components().all(is_plain) || has_link {
        return Err(format!("`{file}` is no plain path inside the preset's folder."));
    }
    Ok(path)
}

fn other_file(file: Option<&str>) -> Option<&str> {
    file.map(|file| file.trim_start_matches("./")).filter(|file| !file.is_empty() && *file != ROWS_FILE)
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    id: Option<String>,
    file: Option<String>,
}

async fn read(creator: Arc<Creator>, Read { id, file }: Read, _: Call) -> Result<String, String> {
    let Some(id) = id.filter(|id| !id.is_empty()) else {
        let lines = creator.command(ListPresets {}).await?.into_iter().map(|preset| {
            let problem = preset.problem.map(|problem| format!(" BROKEN: {problem}")).unwrap_or_default();
            format!(
                "{} ({}): {}{problem}\n",
                preset.id,
                if preset.built_in { "built in" } else { "the user's" },
                preset.description
            )
        });
        return Ok(lines.collect());
    };
    match other_file(file.as_deref()) {
        Some(file) => {
            fs::read_to_string(file_in(&editable(&creator, &id).await?.0, file)?).map_err(|error| format!("{file}: {error}."))
        }
        None => Ok(creator.command(ReadPreset { id }).await?.text),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Copy {
    from: String,
    id: String,
    /// The name to show.
    name: Option<String>,
}

async fn copy(creator: Arc<Creator>, Copy { from, id, name }: Copy, call: Call) -> Result<String, String> {
    creator.check_may_write(&call)?;
    let text = creator.command(ReadPreset { id: from.clone() }).await?.text;
    let files = vec![diff(format!("{id}/{ROWS_FILE}"), b"", text.as_bytes())];
    creator.approve(&call, format!("make the preset {id} as a copy of {from}"), Card::Diff { files }).await?;
    creator.command(CopyPreset { from, id: id.clone(), name }).await?;
    Ok(format!("Made the preset {id}, with these rows:\n{text}"))
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    id: String,
    /// The whole file.
    text: String,
    /// Default: agent.cordis.yml.
    file: Option<String>,
}

async fn write(creator: Arc<Creator>, Write { id, text, file }: Write, call: Call) -> Result<String, String> {
    creator.check_may_write(&call)?;
    if text.len() > MOST_BYTES || text.lines().any(|line| line.len() > LONGEST_LINE) {
        return Err(format!(
            "The user must be able to read it: at most {} KB, in lines of {LONGEST_LINE} bytes.",
            MOST_BYTES >> 10
        ));
    }
    let (folder, rows) = editable(&creator, &id).await?;
    let approve = async |file: &str, before: &[u8]| {
        let files = vec![diff(format!("{id}/{file}"), before, text.as_bytes())];
        creator.approve(&call, format!("change {file} of the preset {id}"), Card::Diff { files }).await
    };
    if let Some(file) = other_file(file.as_deref()) {
        let failed = |error: std::io::Error| format!("{file}: {error}.");
        let now = || match fs::read(file_in(&folder, file)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(failed),
        };
        let before = now()?;
        approve(file, &before).await?;
        if now()? != before {
            return Err(format!("{file} changed while the user was asked, so it was not overwritten. Read it again."));
        }
        let path = file_in(&folder, file)?;
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, &text)).map_err(failed)?;
    } else {
        // Mounting applies the rows' plugins with whatever the rows allow them, so it waits for the user's yes.
        approve(ROWS_FILE, rows.as_bytes()).await?;
        verdict(&creator, &id, Some(text.clone())).await.map_err(|problems| format!("Nothing was written. {problems}"))?;
        creator.command(WritePreset { id: id.clone(), text, base: rows }).await?;
    }
    Ok(format!("Written. {}", verdict(&creator, &id, None).await.unwrap_or_else(|problems| problems)))
}

#[derive(Deserialize, JsonSchema)]
struct Check {
    id: String,
}

async fn check(creator: Arc<Creator>, Check { id }: Check, _: Call) -> Result<String, String> {
    verdict(&creator, &id, None).await
}
