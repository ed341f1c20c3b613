//! Tells files with stencils from other Python, for folders and editors.
//!
//! It reads lines and does not parse, so that a file with a syntax error is recognised too.

use std::collections::HashMap;

use crate::foreign::DECORATORS;

/// A name is ours if one of these is a part of its path, as in `ndsl.dsl.gt4py.function`.
const OWNERS: &[&str] = &["gt4py", "gtscript", "GTScript", "__gtscript__", "gt", "gtx", "itir"];

/// Whether a Python file looks as if it held stencils, of the stencil language or of GT4Py.
///
/// That takes one of their decorators or a `with computation`, outside strings. A name that belongs
/// to another package does not count, such as `tf.function` or a `stencil` imported from `numba`.
pub fn has_stencils(text: &str) -> bool {
    let code = without_strings(text.trim_start_matches('\u{feff}'));
    let (mut lines, mut scope) = (code.lines().map(str::trim).peekable(), Scope::default());
    while let Some(line) = lines.next() {
        let (keyword, rest) = line.split_at(line.find([' ', '@']).map_or(0, |at| at + 1));
        let path = rest.split(|c| !is_in_path(c)).next().unwrap_or_default();
        let is_decorator =
            |word| DECORATORS.contains(&word) || ["stencil", "fencil", "function"].contains(&word);
        match keyword {
            "@" if scope.word(path).is_some_and(is_decorator) => return true,
            "with " if scope.word(path) == Some("computation") => return true,
            "def " | "class " => drop(scope.names.insert(path, None)),
            "import " => scope.import(None, rest),
            "from " => {
                let mut names = rest.split_once(" import").map_or("", |(_, names)| names);
                let is_bracketed = names.contains('(');
                scope.import(Some(path), names);
                while is_bracketed
                    && !names.contains(')')
                    && let Some(next) = lines.next_if(|next| !next.starts_with('@'))
                {
                    names = next;
                    scope.import(Some(path), names);
                }
            }
            _ => {}
        }
    }
    false
}

/// The names that the file has bound so far.
#[derive(Default)]
struct Scope<'a> {
    /// Each name as it is called before any `as`, or `None` if it is not ours.
    names: HashMap<&'a str, Option<&'a str>>,
    /// Whether the file imports `*` from another package, and whether it imports from one of ours.
    has_foreign_star: bool,
    has_own_import: bool,
}

impl<'a> Scope<'a> {
    /// Binds a list such as `a.b as c, d`.
    fn import(&mut self, package: Option<&str>, names: &'a str) {
        let is_own_package = package.is_some_and(is_ours);
        for item in names.split(',') {
            let mut words = item.split(|c| !is_in_path(c) && c != '*').filter(|it| !it.is_empty());
            let Some(path) = words.next() else { continue };
            let is_own = is_own_package || is_ours(path);
            let bound = words.nth(1).or(path.split('.').next()).unwrap_or(path);
            self.names.insert(bound, is_own.then_some(path));
            self.has_own_import |= is_own;
            // The language lets a file import these, which have no decorator of ours.
            let is_harmless = matches!(package, Some("numpy" | "math" | "typing"));
            self.has_foreign_star |= path == "*" && !is_own && !is_harmless;
        }
    }

    /// The last part of a dotted name, unless it belongs to another package or to the file.
    fn word(&self, path: &'a str) -> Option<&'a str> {
        let (root, last) = (path.split('.').next()?, path.rsplit('.').next()?);
        match (self.names.get(root), path.contains('.')) {
            (Some(&original), false) => original,
            (None, false) => (self.has_own_import || !self.has_foreign_star).then_some(last),
            (bound, true) => (matches!(bound, Some(Some(_))) || is_ours(path)).then_some(last),
        }
    }
}

fn is_ours(path: &str) -> bool {
    path.split('.').any(|part| OWNERS.contains(&part))
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || "._".contains(c)
}

/// The text without its comments and strings. An unfinished short string ends with its line.
fn without_strings(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(start) = text.find(['#', '"', '\'']) {
        code += &text[..start];
        let rest = &text[start..];
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| rest.starts_with(it));
        let mut characters = rest[quote.map_or(0, str::len)..].chars();
        text = loop {
            let rest = characters.as_str();
            if let Some(after) = quote.and_then(|quote| rest.strip_prefix(quote)) {
                break after;
            }
            match characters.next() {
                None => break rest,
                Some('\n') if quote.is_none_or(|quote| quote.len() == 1) => break rest,
                Some('\\') if quote.is_some() => drop(characters.next()),
                Some(_) => {}
            }
        };
    }
    code + text
}

#[cfg(test)]
mod tests {
    use super::has_stencils;

    #[test]
    fn our_decorators_count_under_any_name() {
        for text in [
            "@stencil\ndef f(:",
            "# it's\nx = 'open\n@gtscript.function\n",
            "import gt4py.next as g\n@g.field_operator\n",
            "from gt4py.cartesian.gtscript import (\n  Field,\n  stencil as s,\n)\n@s(backend='x')\n",
            "from ndsl.dsl.gt4py import computation\ndef f():\n  with computation(PARALLEL):\n",
            "from math import *\n'''\\''' '''\n@fencil\n",
        ] {
            assert!(has_stencils(text), "{text}");
        }
    }

    #[test]
    fn those_of_other_packages_and_in_strings_do_not() {
        for text in [
            "import tensorflow as tf\n@tf.function\n",
            "import itir, numba\n@numba.stencil\n",
            "from numba import (\n  jit,\n  stencil,\n)\n@stencil\n",
            "from numba import *\n@stencil\n",
            "def program(f): return f\n@program\n",
            "import itir\nTEXT = '''\n@stencil\ndef f(a): return a\n'''\n",
        ] {
            assert!(!has_stencils(text), "{text}");
        }
    }
}
