//! What an unknown name was probably meant to be.

use super::Diagnostic;

/// Longer names get no suggestion, since a comparison takes quadratic time.
const LONGEST: usize = 100;

/// The candidate that `name` is most likely a slip for, if any is close.
///
/// A candidate is close if it differs only in case, or by one edit for each four characters. Ties
/// go to the first in alphabetical order, so the order of `candidates` makes no difference.
///
/// ```
/// assert_eq!(itir::nearest("flx", ["flux", "height"]), Some("flux"));
/// assert_eq!(itir::nearest("k", ["I", "K"]), Some("K"));
/// assert_eq!(itir::nearest("x", ["y"]), None);
/// ```
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = Some(name.chars().count()).filter(|&length| length < LONGEST)?;
    let slips = if length < 2 { 0 } else { length.div_ceil(4) };
    let distance = |other: &str| match other.eq_ignore_ascii_case(name) {
        true => 0,
        false => strsim::osa_distance(name, other),
    };
    let others = candidates.into_iter().filter(|&other| other != name);
    let close = others.filter(|other| other.chars().count().abs_diff(length) <= slips);
    let (distance, best) = close.map(|other| (distance(other), other)).min()?;
    (distance <= slips).then_some(best)
}

impl Diagnostic {
    /// Asks "did you mean" with the [`nearest`] of the `candidates` to the unknown `name`. If none
    /// is close, any help that it has stays.
    pub fn with_suggestion<'a>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(near) => self.with_help(format!("did you mean `{near}`?")),
            None => self,
        }
    }
}
