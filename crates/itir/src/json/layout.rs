//! JSON with one table entry a line, which suits `diff` and `grep`.

use std::io::{Result, Write};

use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

/// Pretty in the document and its tables, compact inside an entry.
#[derive(Default)]
pub(super) struct Rows {
    outer: PrettyFormatter<'static>,
    depth: usize,
}

/// Each method comes with how it changes the depth before and after it writes.
macro_rules! delegate {
    ($($method:ident($($first:ident)?) $entered:literal $left:literal,)*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $first: bool)?) -> Result<()> {
            self.depth += $entered;
            let inside_entry = self.depth > 2;
            self.depth -= $left;
            if inside_entry {
                CompactFormatter.$method(out $(, $first)?)
            } else {
                self.outer.$method(out $(, $first)?)
            }
        }
    )*};
}

impl Formatter for Rows {
    delegate! {
        begin_array() 1 0,
        begin_array_value(first) 0 0,
        end_array_value() 0 0,
        end_array() 0 1,
        begin_object() 1 0,
        begin_object_key(first) 0 0,
        begin_object_value() 0 0,
        end_object_value() 0 0,
        end_object() 0 1,
    }
}
