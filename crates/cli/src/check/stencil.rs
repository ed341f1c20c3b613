//! Reports on files in the stencil language, in its own terms.

use std::time::Instant;

use itir::Span;
use itir_driver::SourceFile;
use itir_infer::NodeType;
use itir_lowering::routine::Report;

use super::{Format, Verdict};

/// The most characters of an expression that a row quotes.
const QUOTED: usize = 60;

pub(super) fn judge(file: &SourceFile, all_nodes: bool, format: Format) -> Verdict {
    let start = Instant::now();
    let checked = file.library();
    let mut verdict = Verdict {
        file: file.name().into(),
        sources: vec![file.source()],
        inferring: start.elapsed(),
        ..Verdict::default()
    };
    let reports = match checked {
        Ok((_, reports)) => reports,
        Err(diagnostics) => return Verdict { diagnostics, ..verdict },
    };
    let text = file.text().trim_start_matches('\u{feff}');
    let lines: Vec<Vec<char>> = text.lines().map(|line| line.chars().collect()).collect();
    let (mut items, mut nodes) = (Vec::new(), Vec::new());
    for Report { name, span, signature, by_default, locals, types, .. } in reports {
        verdict.size += types.len();
        verdict.report += &format!("{name}{signature}\n");
        verdict.report.extend(by_default.map(|signature| format!("  by default {signature}\n")));
        verdict.report.extend(locals.iter().map(|(name, ty)| format!("    {name}: {ty}\n")));
        let item = NodeType::new("definition", name.into(), 0, span, signature);
        nodes.push(item.clone());
        items.push(item);
        for (span, ty) in types.into_iter().filter(|_| all_nodes) {
            let label = quote(&lines, span);
            if format == Format::Human {
                let place = format!("{}:{}", span.start.0, span.start.1);
                verdict.report += &format!("{place:<8}{label} :: {ty}\n");
            }
            nodes.push(NodeType::new("expression", label, 1, Some(span), ty));
        }
    }
    Verdict { types: Some(items), nodes: all_nodes.then_some(nodes), ..verdict }
}

/// The text of a span, cut short if it is long or has several lines.
fn quote(lines: &[Vec<char>], Span { start, end, .. }: Span) -> String {
    let line = lines.get(start.0 as usize - 1).map_or(&[][..], Vec::as_slice);
    let rest = line.get(start.1 as usize - 1..).unwrap_or_default();
    let length = if end.0 == start.0 { (end.1 - start.1) as usize } else { usize::MAX };
    let more = (length > QUOTED).then_some(&'…');
    rest.iter().take(length.min(QUOTED)).chain(more).collect()
}
