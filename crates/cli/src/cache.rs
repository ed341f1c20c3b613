//! `itir cache`: shows and prunes the compiled kernels.

use std::time::Duration;

use indicatif::{HumanBytes, HumanDuration};
use itir_driver::{Cache, CacheEntry};

use crate::console::{self, Outcome};

/// Shows or prunes the cache of compiled kernels, which $ITIR_CACHE_DIR moves
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  itir cache\n  itir cache --prune --older-than 30")]
pub(crate) struct Arguments {
    /// Removes the entries
    #[arg(long)]
    prune: bool,
    /// Keeps those that were used in this many days
    #[arg(long, value_name = "DAYS", requires = "prune")]
    older_than: Option<u32>,
}

pub(crate) fn cache(arguments: &Arguments) -> Outcome {
    let cache = Cache::from_environment();
    let folder = cache.folder().display();
    if arguments.prune {
        let unused = Duration::from_hours(24) * arguments.older_than.unwrap_or(0);
        return console::print(&format!(
            "removed {} from {folder}\n",
            total(&cache.prune(unused)?)
        ));
    }
    let entries = cache.entries()?;
    let line = |entry: &CacheEntry| {
        let (size, unused) =
            (HumanBytes(entry.bytes).to_string(), HumanDuration(entry.unused).to_string());
        let name = entry.path.file_name().unwrap_or_default().display();
        format!("{size:>11}  used {unused:>10} ago  {name}\n")
    };
    let lines: String = entries.iter().map(line).collect();
    console::print(&format!("{lines}{} in {folder}\n", total(&entries)))
}

fn total(entries: &[CacheEntry]) -> String {
    let bytes = HumanBytes(entries.iter().map(|entry| entry.bytes).sum());
    format!("{} {} ({bytes})", entries.len(), if entries.len() == 1 { "entry" } else { "entries" })
}
