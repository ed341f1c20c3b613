//! Runs, compiles, explains and formats ITIR programs.

fn main() -> std::process::ExitCode {
    itir_cli::itir(std::env::args_os()).into()
}
