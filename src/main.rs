//! The `proofpress` command.

mod cli;
#[cfg(feature = "mcp")]
mod mcp;

fn main() -> std::process::ExitCode {
    cli::run()
}
