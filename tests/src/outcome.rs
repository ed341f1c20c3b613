//! What a call leaves behind, and how two of those are compared.

use itir::Scalar;

use crate::Checked;

pub(crate) struct Outcome {
    /// The code and the message.
    pub(crate) error: Option<(String, String)>,
    pub(crate) arrays: Vec<(String, Vec<Scalar>)>,
}

/// How far floats may be apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tolerance {
    /// Not at all, except that all NaNs are equal.
    None,
    /// By this share of the array's largest finite magnitude, or of 1 if that is more.
    Rounding(f64),
    /// By anything, since rounding decides conditions. Only a refusal is compared.
    Any,
}

impl Outcome {
    pub(crate) fn code(&self) -> Option<&str> {
        self.error.as_ref().map(|(code, _)| code.as_str())
    }

    /// Whether its error is one that only running finds, after which outputs may hold anything.
    pub(crate) fn is_partial(&self) -> bool {
        matches!(self.code(), Some("E0405" | "E0406" | "E0410" | "E0412"))
    }

    /// Holds `self` to `reference`. Where a program has two faults of one kind, either may be named.
    pub(crate) fn agrees(&self, reference: &Outcome, tolerance: Tolerance) -> Checked {
        let kind = |outcome: &Outcome| match outcome.code() {
            Some("E0403" | "E0404") => Some("outside".to_owned()),
            _ if outcome.is_partial() => (tolerance != Tolerance::Any).then(|| "fault".to_owned()),
            code => code.map(String::from),
        };
        if kind(self) != kind(reference) {
            return Err(format!("{}, but the interpreter {}", self.verdict(), reference.verdict()));
        }
        let compared = !self.is_partial() && tolerance != Tolerance::Any;
        let mut pairs = self.arrays.iter().zip(&reference.arrays).filter(|_| compared);
        pairs.try_for_each(|((name, got), (_, wanted))| compare(name, got, wanted, tolerance))
    }

    pub(crate) fn verdict(&self) -> String {
        let failed = |(code, message): &(String, String)| format!("fails with {code} ({message})");
        self.error.as_ref().map_or("succeeds".into(), failed)
    }
}

pub(crate) fn compare(
    name: &str,
    got: &[Scalar],
    wanted: &[Scalar],
    tolerance: Tolerance,
) -> Checked {
    if got.len() != wanted.len() {
        return Err(format!("`{name}` has {} elements, not {}", got.len(), wanted.len()));
    }
    let magnitudes = wanted.iter().filter_map(|value| value.as_float()).map(f64::abs);
    let scale = magnitudes.filter(|magnitude| magnitude.is_finite()).fold(1.0, f64::max);
    let close = |a: &Scalar, b: &Scalar| match (a.as_float().zip(b.as_float()), tolerance) {
        (Some((a, b)), _) if a.is_nan() && b.is_nan() => true,
        (Some((a, b)), Tolerance::Rounding(share)) => a == b || (a - b).abs() <= share * scale,
        _ => a == b,
    };
    match got.iter().zip(wanted).position(|(got, wanted)| !close(got, wanted)) {
        None => Ok(()),
        Some(at) => Err(format!("element {at} of `{name}` is {}, not {}", got[at], wanted[at])),
    }
}
