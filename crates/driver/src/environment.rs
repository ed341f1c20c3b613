//! The environment variables that a build sees.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;

use itir::Diagnostic;

/// A variable's value, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// What `parse` makes of a variable, if that is set. Any other value is refused as no `kind`.
pub(crate) fn setting<T>(
    name: &str,
    kind: &str,
    choices: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, Diagnostic> {
    let Some(value) = variable(name) else { return Ok(None) };
    value.to_str().and_then(parse).map(Some).ok_or_else(|| {
        Diagnostic::new("E0507", format!("`{name}` is `{}`, which is no {kind}", value.display()))
            .with_help(format!("set it to {choices}"))
    })
}

/// Whether a variable such as `ITIR_LOG` is set to anything but a word for no.
pub fn is_switched_on(name: &str) -> bool {
    variable(name).is_some_and(|value| {
        !["0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no))
    })
}

/// A copy of the environment. A builder's thread must not read the original, which the host may be
/// changing.
#[derive(Clone)]
pub(crate) struct Environment {
    variables: Vec<(OsString, OsString)>,
    /// The folder for temporary files.
    pub(crate) temporary: PathBuf,
}

impl Environment {
    pub(crate) fn now() -> Self {
        Environment { variables: std::env::vars_os().collect(), temporary: std::env::temp_dir() }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (&**name, &**value))
    }
}

/// It leaves out the variables, which may be secret.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("temporary", &self.temporary).finish_non_exhaustive()
    }
}
