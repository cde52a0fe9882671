//! The `proofpress` command.

fn main() -> std::process::ExitCode {
    proofpress::internal::run()
}
