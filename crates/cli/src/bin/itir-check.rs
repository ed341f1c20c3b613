//! Reports the types of ITIR programs.

fn main() -> std::process::ExitCode {
    itir_cli::itir_check(std::env::args_os()).into()
}
