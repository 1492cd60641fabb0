//! The `farhaze` program.

fn main() -> std::process::ExitCode {
    farhaze::cli::main()
}
