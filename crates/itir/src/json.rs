//! ITIR as JSON: versioned, flat tables that hold a module exactly, spans included.
//!
//! Nodes refer to each other by position, so no nesting of a program nests the JSON. `docs/json.md`
//! describes the format.

mod document;
mod layout;
mod reader;
mod writer;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Module, SourceId, Span, limits};
use document::{Document, VERSION};

/// Reads a module. `name` is the path that errors show, and their spans point into `text`.
///
/// ```
/// let module = itir::text::parse("twice.itir", "λ(it) → ·it × 2.0").unwrap();
/// let json = itir::json::write(&module);
/// assert_eq!(itir::json::read("twice.json", &json), Ok(module));
/// ```
///
/// # Errors
///
/// If the text is not of this format or of a later version, if its tables do not make a module, or
/// if it is past the [limits].
pub fn read(name: &str, text: &str) -> Result<Module, Vec<Diagnostic>> {
    let module = limits::check_source(name, text.len())
        .and_then(|()| document(name, text.strip_prefix('\u{feff}').unwrap_or(text)))
        .and_then(|document| {
            reader::module(document).map_err(|error| Diagnostic {
                message: format!("{name}: {}", error.message),
                labels: Vec::new(),
                ..error
            })
        });
    module.map_err(|error| vec![error])
}

/// The module in the newest version of the format, one entry a line.
pub fn write(module: &Module) -> String {
    let mut serializer =
        serde_json::Serializer::with_formatter(Vec::new(), layout::Rows::default());
    writer::document(module).serialize(&mut serializer).expect("tables and strings serialise");
    String::from_utf8(serializer.into_inner()).expect("JSON is UTF-8") + "\n"
}

/// The version is read alone first, since another may have any tables.
fn document(name: &str, text: &str) -> Result<Document, Diagnostic> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with `itir`, the version of the format")]
    struct Header {
        itir: u64,
    }

    let Header { itir: version } = serde_json::from_str(text).map_err(|e| malformed(text, &e))?;
    if version != VERSION {
        let message =
            format!("{name} has version {version} of the format; this release reads {VERSION}");
        return Err(Diagnostic::new("E0107", message));
    }
    serde_json::from_str(text).map_err(|error| malformed(text, &error))
}

fn malformed(text: &str, error: &serde_json::Error) -> Diagnostic {
    let (line, bytes) = (error.line().max(1), error.column());
    let characters = text.lines().nth(line - 1).unwrap_or_default().char_indices();
    let column = characters.take_while(|(at, _)| *at < bytes).count().max(1) as u32;
    let span = Span::new(SourceId::new(0), (line as u32, column), (line as u32, column + 1));

    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    // Serde reads a second key of a node or a statement as a syntax error, though the JSON is valid.
    let is_valid = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if error.is_syntax() && is_valid() {
        let message = "this is not ITIR's JSON: a node, a statement or an offset needs exactly one \
                       key, which is its kind";
        return Diagnostic::new("E0106", message).with_label(Some(span), "").with_help(
            "all else goes under that key, as in `{\"set_at\": {\"target\": 0, …, \"span\": […]}}`",
        );
    }
    let too_large = limits::too_many_nodes();
    let error = if cause == too_large.message {
        too_large
    } else {
        Diagnostic::new("E0106", format!("this is not ITIR's JSON: {cause}"))
    };
    error.with_label(Some(span), "")
}
