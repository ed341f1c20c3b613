//! What must hold of a generated program.

use itir_generate::Generated;

use crate::outcome::Tolerance;
use crate::{Checked, File, Variant};

/// Checks that `generated` is accepted and its mutant is not, that it runs without a type fault,
/// that checked mode changes no value, and that every pass keeps its meaning. Then compiles it in
/// each of `variants`.
///
/// Returns remarks on what it did, and on what could not be checked.
pub fn check_generated(generated: &Generated, variants: &[Variant]) -> Checked<Vec<String>> {
    let mutant = generated.mutant();
    let module = itir::text::parse("mutant.itir", &mutant);
    if itir_infer::infer(module.map_err(|errors| format!("mutant: {}", errors[0]))?).is_ok() {
        return Err(format!("mutant: this is accepted:\n{mutant}"));
    }
    check(generated, variants, true)
}

/// As [`check_generated`], but without the mutant and the passes, which take most of its time.
pub fn run_generated(generated: &Generated, variants: &[Variant]) -> Checked<Vec<String>> {
    check(generated, variants, false)
}

fn check(generated: &Generated, variants: &[Variant], with_passes: bool) -> Checked<Vec<String>> {
    let mut file = File::read("generated.itir", &generated.text)?;
    let case = file.cases.first_mut().ok_or("generator: the program has no run")?;
    if !generated.smooth {
        case.rounding = Tolerance::Any;
    }

    let (plain, checked) = (case.reference(false)?, case.reference(true)?);
    if checked.code() != Some("E0405") {
        let agreement = checked.agrees(plain, Tolerance::None);
        agreement.map_err(|fault| format!("checked interpreter: {fault}"))?;
    }
    let mut remarks = vec![match (plain.code(), checked.code()) {
        (Some(code @ ("E0403" | "E0404" | "E0406" | "E0410" | "E0412")), _) => {
            format!("fails with {code} in every stage")
        }
        (Some(_), _) => return Err(format!("interpreter: it {}", plain.verdict())),
        _ if !case.has_effect()? => "runs, and changes nothing".into(),
        (_, Some(code)) => format!("writes values, and checked mode reports {code}"),
        _ => "writes values".into(),
    }];
    if itir_lowering::inline(&case.typed, &case.program).is_err_and(|error| error.code == "E0303") {
        return Ok(vec!["discarded: a scan that only the interpreter runs (E0303)".into()]);
    }
    if with_passes && !case.check_passes()? {
        remarks.push("not compared: an extraction that ITIR cannot spell (E0312)".into());
    }

    for variant in variants {
        case.check_compiled(variant)?;
        remarks.push(match variant.strict || generated.smooth {
            true => format!("{}: {}", variant.engine(), variant.name),
            false => format!(
                "{}: default, ill-conditioned, and so compared with the JIT alone",
                variant.engine()
            ),
        });
    }
    Ok(remarks)
}
