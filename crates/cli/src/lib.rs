//! The commands `itir` and `itir-check`. They read arguments and files, and hold no compiler logic.
//!
//! ```sh
//! itir-check diffusion.itir
//! itir run diffusion.itir --arg heat=heat.npy --arg rate=0.1 --arg steps=10 --out results
//! ```

#![forbid(unsafe_code)]

mod cache;
mod check;
mod compile;
mod console;
mod explain;
mod files;
mod fmt;
mod given;
mod lsp;
mod npy;
mod run;
mod source;
mod tuning;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use console::Outcome;

/// The `main` of `itir`, which returns its exit status.
#[doc(hidden)]
pub fn itir(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    console::exit_code(match Command::parse_from(arguments) {
        Command::Run(arguments) => run::run(&arguments),
        Command::Compile(arguments) => compile::compile(&arguments),
        Command::Explain(arguments) => explain::explain(&arguments),
        Command::Fmt(arguments) => fmt::fmt(&arguments),
        Command::Cache(arguments) => cache::cache(&arguments),
        Command::Lsp(_) => lsp::serve(),
        Command::Completions { shell } => completions(shell),
    })
}

/// The `main` of `itir-check`.
#[doc(hidden)]
pub fn itir_check(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    console::exit_code(check::check(&check::Arguments::parse_from(arguments)))
}

/// Runs, compiles, explains and formats programs in GT4Py's Iterator IR.
///
/// A FILE is ITIR text (.itir, or - for standard input), ITIR JSON (.json) or the stencil language
/// (.py). The exit status is 1 for a fault in the program or its data, and 2 for wrong usage or an
/// unreadable file.
#[derive(Parser)]
#[command(
    name = "itir",
    version,
    after_help = "\
Examples:
  itir run diffusion.itir --arg heat=heat.npy --arg rate=0.1 --arg steps=10 --out results
  itir compile diffusion.itir --emit cpp -o diffusion.cpp
  itir explain diffusion.itir
  itir fmt --write diffusion.itir

`itir-check FILE` reports types."
)]
enum Command {
    Run(run::Arguments),
    Compile(compile::Arguments),
    Explain(explain::Arguments),
    Fmt(fmt::Arguments),
    Cache(cache::Arguments),
    Lsp(lsp::Arguments),
    /// Prints a script that completes `itir` and `itir-check`
    #[command(after_help = "Example:\n  source <(itir completions bash)")]
    Completions {
        /// The shell that is to read it
        shell: Shell,
    },
}

fn completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "itir", &mut script);
    clap_complete::generate(shell, &mut check::Arguments::command(), "itir-check", &mut script);
    console::print(&String::from_utf8_lossy(&script))
}
