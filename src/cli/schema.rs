//! The `schema` commands.

use proofpress::schema;
use serde_json::json;

use super::output::{Console, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the accepted TRACE versions, and what this binary was built from
    #[command(after_help = "Example:\n  proofpress schema list")]
    List,
}

impl Command {
    pub fn run(self, console: &mut Console) -> Outcome {
        match self {
            Self::List => console.show(&json!({"versions": schema::pins()}), |page| {
                for pin in schema::pins() {
                    page.heading(format_args!("TRACE {}", pin.version));
                    page.line(format_args!("  release {}, commit {}", pin.release, pin.commit));
                    page.line(format_args!("  file  {}", pin.sha256));
                    page.line(format_args!("  shape {}", pin.shape_sha256));
                    page.line(format_args!("  built from {}", pin.built_from));
                }
            }),
        }
    }
}
