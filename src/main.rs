//! The `proofpress` command.

fn main() -> std::process::ExitCode {
    proofpress::run_command()
}
