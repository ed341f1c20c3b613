//! A profile as a table, as data and as a trace.

use std::cmp::Reverse;
use std::fmt;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Group, Profile, Program, Totals};
use crate::pool;

/// A table shows at most this many characters of what a pass computes.
const WIDEST: usize = 100;

/// A program's name, tier and totals, and those of its passes.
type Row<'a> = (&'a str, &'a str, Totals, Vec<(&'a str, Totals)>);

impl Profile {
    /// The programs, the costliest first, each with its passes that have run.
    fn rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::from_iter(self.programs.iter().map(
            |((name, tier, summaries), Program { whole, passes })| {
                let passes = summaries.iter().map(String::as_str).zip(passes.iter().copied());
                (
                    name.as_str(),
                    *tier,
                    *whole,
                    passes.filter(|(_, totals)| totals.calls > 0).collect(),
                )
            },
        ));
        rows.sort_by_key(|row| Reverse(row.2.time));
        rows
    }

    /// The table's rows as a JSON list, with seconds and bytes.
    pub fn to_json(&self) -> String {
        let row = |name: &str, Totals { calls, time, bytes }| json!({"name": name, "calls": calls, "seconds": time.as_secs_f64(), "bytes": bytes});
        let programs = self.rows().into_iter().map(|(name, tier, totals, passes)| {
            let mut program = row(name, totals);
            program["tier"] = tier.into();
            program["loops"] = passes.into_iter().map(|(name, totals)| row(name, totals)).collect();
            program
        });
        Value::from_iter(programs).to_string()
    }

    /// The groups of deferred calls as a JSON list, in the order in which they first ran.
    #[doc(hidden)]
    pub fn groups_to_json(&self) -> String {
        let row = |(Group { calls, tiles, ending }, totals): (&Group, &Totals)| json!({"calls": calls, "tiles": tiles, "ending": ending, "runs": totals.calls, "seconds": totals.time.as_secs_f64()});
        Value::from_iter(self.groups.iter().map(row)).to_string()
    }

    /// Each call and each pass in Chrome's trace format, which Perfetto opens.
    pub fn to_trace(&self) -> String {
        let micros = |time: Duration| time.as_secs_f64() * 1e6;
        let events = self.events.iter().filter_map(|event| {
            let ((name, tier, summaries), _) = self.programs.get_index(event.program)?;
            let event = json!({
                "name": event.pass.map_or(name, |pass| &summaries[pass]),
                "cat": if event.pass.is_some() { "loop" } else { "program" },
                "ph": "X",
                "ts": micros(event.span.start - self.start),
                "dur": micros(event.span.time),
                "pid": std::process::id(),
                "tid": event.thread,
                "args": {"tier": tier, "bytes": event.span.bytes},
            });
            Some(event.to_string())
        });
        format!("{{\"traceEvents\": [\n{}\n]}}\n", Vec::from_iter(events).join(",\n"))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |f: &mut fmt::Formatter<'_>,
                    Totals { calls, time, bytes },
                    tier: &str,
                    name: &str| {
            let share = 100.0 * bytes as f64 / time.as_secs_f64().max(1e-9) / *BANDWIDTH;
            let (millis, megabytes) = (1e3 * time.as_secs_f64(), bytes as f64 / 1e6);
            let name = name.replace(char::is_control, " ");
            let more = if name.chars().count() > WIDEST { "…" } else { "" };
            writeln!(
                f,
                "{calls:>8} {millis:>11.3} {megabytes:>11.1} {share:>8.0}%  {tier:<4}  {name:.WIDEST$}{more}"
            )
        };
        writeln!(f, "   calls          ms          MB bandwidth  tier  program, and its loops")?;
        for (name, tier, totals, passes) in self.rows() {
            line(f, totals, tier, name)?;
            passes
                .into_iter()
                .try_for_each(|(name, totals)| line(f, totals, "", &format!("  {name}")))?;
        }
        if !self.groups.is_empty() {
            writeln!(
                f,
                "    runs          ms  tiles   deferred calls, and what ended their group"
            )?;
        }
        for (Group { calls, tiles, ending }, Totals { calls: runs, time, .. }) in &self.groups {
            let names = match &calls[..] {
                [first, _, _, .., last] => format!("{first}, {} others, {last}", calls.len() - 2),
                _ => calls.join(", "),
            };
            let text = format!("{names}; {ending}").replace(char::is_control, " ");
            let (millis, tiles) = (1e3 * time.as_secs_f64(), tiles.unwrap_or("none"));
            writeln!(f, "{runs:>8} {millis:>11.3}  {tiles:<6}  {text}")?;
        }
        write!(
            f,
            "Memory bandwidth is {:.1} GB/s. A share over 100% means that the data was in cache.",
            *BANDWIDTH / 1e9
        )
    }
}

/// The bytes a second of a triad on all threads, over arrays that exceed the caches.
static BANDWIDTH: LazyLock<f64> = LazyLock::new(|| {
    const LENGTH: usize = 8 << 20;
    let (mut sums, terms, factors) = (vec![1.0_f64; LENGTH], vec![2.0; LENGTH], vec![3.0; LENGTH]);
    let share = LENGTH.div_ceil(pool::threads() as usize);
    let mut timed = || {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for ((sums, terms), factors) in
                sums.chunks_mut(share).zip(terms.chunks(share)).zip(factors.chunks(share))
            {
                scope.spawn(move || {
                    sums.iter_mut().zip(terms).zip(factors).for_each(|((sum, a), b)| *sum += a * b);
                    std::hint::black_box(sums);
                });
            }
        });
        start.elapsed()
    };
    // Each sum is read as well as written.
    (4 * 8 * LENGTH) as f64 / (0..5).map(|_| timed()).min().unwrap_or_default().as_secs_f64()
});
