//! An explanation as a picture: a row for each loop, with what it reads on the left, what it
//! writes on the right, and an arc from each array that is written to the loops that read it.

use indexmap::IndexMap;

use super::{Explanation, Fate, LoopSummary};

const LINE: usize = 16;
const CHARACTER: usize = 7;
const GAP: usize = 14;
const BOX_WIDTH: usize = 430;

const STYLE: &str = "text{font:11.5px monospace;fill:#222}.title{font-weight:bold}.pass{fill:#f3f4f6;stroke:#9ca3af}\
    .loop{fill:#dbeafe;stroke:#2563eb}.scan{fill:#ede9fe;stroke:#7c3aed}path{fill:none;stroke:#9ca3af}\
    text.buffer{fill:#047857}text.field{fill:#c2410c}path.buffer{stroke:#047857}path.field{stroke:#c2410c}";

impl Explanation {
    /// Draws the dataflow between its loops, as an SVG document.
    pub fn to_svg(&self) -> String {
        let loops = || self.passes.iter().flat_map(|pass| &pass.loops);
        let widest = |names: fn(&LoopSummary) -> &[itir::Name]| {
            loops().flat_map(names).map(|name| name.chars().count()).max().unwrap_or(0) * CHARACTER
        };
        let left = 2 * GAP + widest(|nest| &nest.reads) + 2 * GAP;
        let (right, outputs) = (left + BOX_WIDTH, left + BOX_WIDTH + 2 * GAP);
        let width = outputs + widest(|nest| &nest.writes) + 10 * GAP;
        let class = |name: &str| match self
            .functions
            .iter()
            .find(|function| function.name == name)
            .map(|function| function.fate)
        {
            Some(Fate::Buffer) => "buffer",
            Some(Fate::Field) => "field",
            _ => "argument",
        };

        let (mut back, mut front) = (String::new(), String::new());
        front += &text(GAP, LINE + 4, "title", "start", &self.program);
        front += &text(GAP, 2 * LINE + 4, "buffer", "start", "buffer for each block");
        front += &text(GAP + 24 * CHARACTER, 2 * LINE + 4, "field", "start", "stored field");
        let mut written = IndexMap::<&str, (usize, usize)>::new();
        let mut y = 3 * LINE;
        for (number, pass) in (1..).zip(&self.passes) {
            let top = y;
            front +=
                &text(2 * GAP, y + LINE + 2, "title", "start", &format!("Pass {number}: {pass}"));
            y += 2 * LINE;
            for nest in &pass.loops {
                let (passed, fetched): (Vec<_>, Vec<_>) =
                    nest.reads.iter().partition(|name| written.contains_key(name.as_str()));
                let height = fetched.len().max(nest.writes.len()).max(2) * LINE;
                let kind = if nest.scan { "scan" } else { "loop" };
                front += &rectangle(left, y, BOX_WIDTH, height, kind);
                front += &text(
                    left + BOX_WIDTH / 2,
                    y + height / 2 + 4,
                    "",
                    "middle",
                    &nest.to_string(),
                );
                for (row, name) in fetched.into_iter().enumerate() {
                    let y = y + row * LINE + LINE / 2;
                    front += &text(left - 2 * GAP, y + 4, class(name), "end", name);
                    front += &arrow(&format!("M{} {y}H{left}", left - 2 * GAP + 4), class(name));
                }
                for name in passed {
                    let (x, from) = written[name.as_str()];
                    let (bend, to) = (width - 7 * GAP + ((y - from) / 6).min(6 * GAP), y - GAP / 2);
                    let entry = right - 3 * GAP;
                    front += &arrow(
                        &format!(
                            "M{x} {from}C{bend} {from} {bend} {to} {} {to}H{entry}V{y}",
                            width - 9 * GAP
                        ),
                        class(name),
                    );
                }
                for (row, name) in nest.writes.iter().enumerate() {
                    let y = y + row * LINE + LINE / 2;
                    front += &arrow(&format!("M{right} {y}H{}", outputs - 4), class(name));
                    front += &text(outputs, y + 4, class(name), "start", name);
                    written.insert(name, (outputs + name.chars().count() * CHARACTER + 4, y));
                }
                y += height + 2 * GAP;
            }
            back += &rectangle(GAP, top, width - 2 * GAP, y - top - GAP, "pass");
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{y}\">\n<style>{STYLE}</style>\n\
             <marker id=\"tip\" viewBox=\"0 0 6 6\" refX=\"6\" refY=\"3\" markerWidth=\"6\" markerHeight=\"6\" orient=\"auto\">\
             <polygon points=\"0,0 6,3 0,6\" fill=\"#6b7280\"/></marker>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{back}{front}</svg>\n"
        )
    }
}

fn rectangle(x: usize, y: usize, width: usize, height: usize, class: &str) -> String {
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"6\" class=\"{class}\"/>\n"
    )
}

fn arrow(path: &str, class: &str) -> String {
    format!("<path d=\"{path}\" class=\"{class}\" marker-end=\"url(#tip)\"/>\n")
}

fn text(x: usize, y: usize, class: &str, anchor: &str, words: &str) -> String {
    // XML has no way to write control characters.
    let words =
        words.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{y}\" class=\"{class}\" text-anchor=\"{anchor}\">{words}</text>\n")
}
