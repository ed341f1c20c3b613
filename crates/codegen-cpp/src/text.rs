//! Indented lines of C++, and users' text made harmless inside them.

use std::fmt::Write;

/// Lines, each with its depth. Every statement is one line, so there is no layout to choose.
#[derive(Default)]
pub(crate) struct Code {
    lines: Vec<(usize, String)>,
    depth: usize,
}

impl Code {
    pub(crate) fn line(&mut self, line: impl Into<String>) {
        self.lines.push((self.depth, line.into()));
    }

    /// Starts a braced block after `head`.
    pub(crate) fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    pub(crate) fn close(&mut self) {
        self.close_with("}");
    }

    pub(crate) fn close_with(&mut self, tail: &str) {
        self.depth -= 1;
        self.line(tail);
    }

    pub(crate) fn finish(self) -> String {
        let mut text = String::new();
        for (depth, line) in self.lines {
            text.extend(std::iter::repeat_n(
                "    ",
                if line.is_empty() { 0 } else { depth.min(16) },
            ));
            text.push_str(&line);
            text.push('\n');
        }
        text
    }
}

/// A string literal. A null character would end it, and is replaced.
pub(crate) fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.replace('\0', "\u{fffd}").bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\?".contains(&byte) => literal.push(byte.into()),
            _ => write!(literal, "\\{byte:03o}").expect("writing to a string"),
        }
    }
    literal + "\""
}

/// Text that can neither end a comment, continue it, nor disguise what follows it.
pub(crate) fn comment(text: &str) -> String {
    let harmless = |c: char| c.is_alphanumeric() || " _-.,:;()[]<>=+'".contains(c);
    text.chars().take(200).map(|c| if harmless(c) { c } else { '_' }).collect()
}

/// Items with commas between them.
pub(crate) fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
