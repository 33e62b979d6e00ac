use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use weft_contracts::agent::AgentRef;
use weft_contracts::files::Files;
use weft_contracts::tool::{Call, Manner, Output, ToolError, TypedTool};
use weft_protocol::message::Part;
use weft_protocol::provider::Route;

use super::fit::{MAX_FILE_BYTES, fit};

pub const NAME: &str = "read_image";

pub struct ReadImage(pub Arc<dyn Files>);

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    file_path: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Picture {
    width: u32,
    height: u32,
    #[serde(skip)]
    shown: (u32, u32),
    #[serde(skip)]
    image: Vec<Part>,
}

impl Output for Picture {
    fn text(&self) -> String {
        let Self { width, height, shown, .. } = self;
        let scaled = if *shown == (*width, *height) { String::new() } else { format!(", shown at {}x{}", shown.0, shown.1) };
        format!("The image is {width}x{height}{scaled}.")
    }

    fn images(&self) -> Vec<Part> {
        self.image.clone()
    }
}

#[async_trait]
impl TypedTool for ReadImage {
    type Args = Args;
    type Output = Picture;
    const MANNER: Manner = Manner::READS;

    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Look at a PNG, JPEG, GIF or WebP file. A large one is scaled down."
    }

    fn is_available(&self, _agent: &AgentRef, route: &Route) -> bool {
        route.images
    }

    async fn run(&self, Args { file_path }: Args, call: &Call) -> Result<Picture, ToolError> {
        let (files, policy, side) = (self.0.clone(), call.policy.clone(), super::longest_side(&call.agent).await);
        tokio::task::spawn_blocking(move || {
            let file = files.read(Some(&policy), &file_path, MAX_FILE_BYTES)?;
            let fitted = fit(&file.bytes, side).map_err(|error| {
                ToolError::new(format!(
                    "{} cannot be shown: {error}. Convert it to a smaller PNG, or use read if it is text.",
                    file_path.display()
                ))
            })?;
            Ok(Picture { width: fitted.original.0, height: fitted.original.1, shown: fitted.size, image: vec![fitted.part] })
        })
        .await?
    }
}
