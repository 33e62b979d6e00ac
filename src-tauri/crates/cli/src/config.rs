//! `weft config`.

use clap::Subcommand;
use weft_host::Host;
use weft_protocol::runtime::{GetHostRows, RowMark};

#[derive(Subcommand)]
pub enum Config {
    /// Print the host's rows, with cordis.patch.yml applied
    Dump {
        /// The window's rows, not the terminal's
        #[arg(long)]
        desktop: bool,
    },
}

impl Config {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let composition = host.call(GetHostRows {}).await?;
        if let Some(problem) = composition.problem {
            return Err(problem.into());
        }
        println!("# To change a row, repeat its id and the keys to replace in {}", composition.patch.display());
        for row in composition.rows {
            let mark = match row.mark {
                RowMark::Required => format!("required: {}", row.reason.unwrap_or_default()),
                RowMark::Live => "replaceable live".to_owned(),
                RowMark::Later => "effective for later sessions".to_owned(),
            };
            print!("\n# {mark}\n{}", row.yaml);
        }
        Ok(())
    }
}
