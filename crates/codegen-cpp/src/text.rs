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

    /// Closes blocks until the depth is zero.
    pub(crate) fn close_all(&mut self) {
        while self.depth > 0 {
            self.close();
        }
    }

    pub(crate) fn append(&mut self, other: Code) {
        self.lines.extend(other.lines.into_iter().map(|(depth, line)| (self.depth + depth, line)));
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

/// An index plus a constant.
pub(crate) fn plus(base: &str, offset: i64) -> String {
    match offset {
        0 => base.to_owned(),
        ..0 => format!("{base} - {}", -offset),
        _ => format!("{base} + {offset}"),
    }
}

/// The head of a loop over a range.
pub(crate) fn counting(index: &str, range: &str, forward: bool) -> String {
    match forward {
        true => format!("for (Index {index} = {range}.start; {index} < {range}.stop; ++{index})"),
        false => {
            format!("for (Index {index} = {range}.stop - 1; {index} >= {range}.start; --{index})")
        }
    }
}
