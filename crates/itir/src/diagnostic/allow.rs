//! Comments that silence warnings. They are the same in ITIR text and in Python.

use rustc_hash::FxHashSet;

use super::{Diagnostic, Source};

/// Drops the warnings that a comment in their source allows. Errors cannot be silenced.
///
/// | Comment | Silences |
/// |---|---|
/// | `# itir: allow W0201, W0202` after code | The warnings with these codes that start on its line |
/// | The same on a line of its own | Those that start on the next line with code |
/// | `# itir: allow-file W0201` | Those in the whole file |
///
/// Other words in the comment, such as a reason, make no difference.
///
/// ```
/// use itir::{Diagnostic, Span};
///
/// let module = itir::text::parse("a.itir", "1  # itir: allow W0201").unwrap();
/// let place = module.span(module.expression.unwrap());
/// let mut found = vec![Diagnostic::new("W0201", "this is odd").with_label(place, "")];
/// itir::silence(&mut found, module.sources());
/// assert!(found.is_empty());
/// ```
pub fn silence(diagnostics: &mut Vec<Diagnostic>, sources: &[Source]) {
    if diagnostics.iter().all(Diagnostic::is_error) {
        return;
    }
    let allowed: Vec<_> =
        sources.iter().map(|source| allowances(source.text.as_deref().unwrap_or(""))).collect();
    diagnostics.retain(|diagnostic| {
        let is_allowed = diagnostic.span().is_some_and(|span| {
            let lines = [None, Some(span.start.0)];
            let allowed = allowed.get(span.source.index());
            allowed.is_some_and(|all| lines.iter().any(|&at| all.contains(&(at, diagnostic.code))))
        });
        diagnostic.is_error() || !is_allowed
    });
}

/// Each code that `text` allows, with the line that it applies to unless that is every line.
fn allowances(text: &str) -> FxHashSet<(Option<u32>, &str)> {
    let (mut allowed, mut waiting) = (FxHashSet::default(), Vec::new());
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        for comment in line.split('#').skip(1) {
            let Some(request) = comment.trim_start().strip_prefix("itir:") else { continue };
            let words = request.split(|c: char| !c.is_alphanumeric() && c != '-');
            let mut words = words.filter(|word| !word.is_empty());
            match words.next() {
                Some("allow") => waiting.extend(words),
                Some("allow-file") => allowed.extend(words.map(|code| (None, code))),
                _ => {}
            }
        }
        if line.trim_start().starts_with(|c| c != '#') {
            allowed.extend(waiting.drain(..).map(|code| (Some(number), code)));
        }
    }
    allowed
}
