//! An explanation as text.

use std::fmt;

use super::{Explanation, Fate, LoopSummary, PassSummary};
use crate::extents::Halo;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |fate| self.functions.iter().filter(|function| function.fate == fate).count();
        let loops = self.passes.iter().map(|pass| pass.loops.len()).sum();
        let totals = [
            (self.passes.len(), "pass"),
            (loops, "loop"),
            (count(Fate::Field), "stored field"),
            (count(Fate::Buffer), "buffer"),
        ];
        writeln!(
            f,
            "{}: {}",
            self.program,
            totals.map(|(count, noun)| counted(count, noun)).join(", ")
        )?;

        for (number, pass) in (1..).zip(&self.passes) {
            writeln!(f, "\nPass {number}: {pass}")?;
            for nest in &pass.loops {
                writeln!(f, "  {nest}")?;
                if !nest.reads.is_empty() {
                    writeln!(f, "    reads  {}", nest.reads.join(", "))?;
                }
                writeln!(f, "    writes {}", nest.writes.join(", "))?;
            }
        }

        let headings = [
            (Fate::Field, "Stored as whole fields"),
            (Fate::Buffer, "Buffered for each block"),
            (Fate::Recomputed, "Recomputed"),
        ];
        for (fate, heading) in headings.into_iter().filter(|&(fate, _)| count(fate) > 0) {
            writeln!(f, "\n{heading}")?;
            for function in self.functions.iter().filter(|function| function.fate == fate) {
                writeln!(f, "  {}: {}", function.name, function.reason)?;
            }
        }
        let inlined: Vec<&str> = self
            .functions
            .iter()
            .filter(|function| function.fate == Fate::Inlined)
            .map(|function| function.name.as_str())
            .collect();
        if !inlined.is_empty() {
            writeln!(f, "\nInlined, as each is evaluated once a point\n  {}", inlined.join(", "))?;
        }

        if !self.extents.inputs().is_empty() {
            writeln!(f, "\nHalos")?;
        }
        for inputs in self.extents.inputs().chunk_by(|a, b| a.argument == b.argument) {
            let wide = inputs.iter().filter(|input| input.halo != Halo::default());
            let halos: Vec<String> =
                wide.map(|input| format!("{} {}", input.dimension, input.halo)).collect();
            writeln!(
                f,
                "  {}: {}",
                inputs[0].argument,
                if halos.is_empty() { "none".into() } else { halos.join("; ") }
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for PassSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block: Vec<String> =
            self.block.iter().map(|(dimension, length)| format!("{length} {dimension}")).collect();
        if !block.is_empty() {
            write!(f, "blocks of {}, ", block.join(" by "))?;
        }
        write!(f, "{} a point", counted(self.bytes, "byte"))
    }
}

impl fmt::Display for LoopSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, dimensions) =
            (if self.scan { "scan" } else { "loop" }, self.dimensions.join(", "));
        write!(
            f,
            "{kind} over [{dimensions}]: {} and {} a point",
            counted(self.loads, "load"),
            counted(self.operations, "operation")
        )
    }
}

impl fmt::Display for Halo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            ((self.low, self.high) != (0, 0))
                .then(|| format!("from {:+} to {:+}", self.low, self.high)),
            (self.hops > 0).then(|| format!("through {}", counted(self.hops as usize, "table"))),
            self.dynamic.then(|| "at no fixed offset".to_owned()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        f.write_str(&if parts.is_empty() { "none".into() } else { parts.join(", ") })
    }
}

fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}
