//! Fencil fusion: the parts of a fencil become one stencil over a field that says where each runs.
//!
//! Applying a fencil twice is not the same as applying each part twice: next to a boundary, the
//! second application reads the results of other parts. The fused stencil is right at every point,
//! so it composes like any other stencil.

use itir::{BinaryOp, Diagnostic, Dtype, Scalar};

use super::stmt::Action;
use super::{Access, Axes, Element, Expr, Kind, Parameter, Routine, Stmt, Type};

/// The most parts in a fencil: each has a bit of an `int64`.
const PARTS: usize = 63;

/// A fencil as two stencils.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fusion {
    /// `NAME_region()` returns the region id: an `int64` whose bit `n` is set in the region of part
    /// `n`, whose open ends go on past the domain. It follows from the index, so it moves no memory.
    pub region: Routine,
    /// `NAME_fused(region_id, …)` takes an id and then the fencil's arguments, and returns the
    /// outputs as the fencil would leave them. It assigns none of them, and takes zeros for any
    /// that a call leaves out, in the dtype of what is assigned to them unless one is declared.
    pub stencil: Routine,
}

/// Fuses a fencil whose statements are all [regions](Stmt::within). They may overlap, and may read
/// what the ones before them wrote.
///
/// # Errors
///
/// If it has another statement, or more than 63 parts.
pub fn fuse(fencil: &Routine) -> Result<Fusion, Diagnostic> {
    let name = &fencil.name;
    let mut id_name = "region_id".to_owned();
    while fencil.parameters.iter().any(|parameter| parameter.name == id_name) {
        id_name += "_";
    }
    let id = Expr::name(&id_name);
    let (mut marks, mut body) = (Vec::new(), Vec::new());
    for (index, part) in fencil.body.iter().enumerate() {
        let (Action::Within(region, statements), ..PARTS) = (&*part.action, index) else {
            let message =
                format!("only a fencil of up to {PARTS} regions and nothing else can be fused");
            return Err(Diagnostic::new("E0613", message)
                .with_label(part.span, format!("`{name}` has this too")));
        };
        let bit = Scalar::Int64(1 << index);
        marks.push(Stmt::within(region.clone(), [Stmt::update(&id, BinaryOp::Or, bit)]));
        let runs = Expr::binary(BinaryOp::Eq, Expr::binary(BinaryOp::And, &id, bit), bit);
        body.push(Stmt::if_else(runs, [Stmt::scope(statements.clone())], []).at(part.span));
    }

    let region =
        [vec![Stmt::assign(&id, Scalar::Int64(0))], marks, vec![Stmt::return_(Some(id))]].concat();
    let region = Routine {
        span: fencil.span,
        ..Routine::new(&format!("{name}_region"), Kind::Stencil, [], region)
    };

    let annotation = Some(Type::Field(Axes::IJK, Dtype::Int64.into()));
    let mut parameters =
        vec![Parameter { annotation, access: Access::In, ..Parameter::new(&id_name) }];
    parameters.extend(fencil.parameters.iter().map(with_copied_output));
    let outputs = parameters.iter().filter(|parameter| parameter.by_value);
    let mut outputs: Vec<Expr> = outputs.map(|output| Expr::name(&output.name)).collect();
    body.push(Stmt::return_(if outputs.len() > 1 {
        Some(Expr::tuple(outputs))
    } else {
        outputs.pop()
    }));
    let name = format!("{name}_fused").into();
    Ok(Fusion {
        region,
        stencil: Routine { name, kind: Kind::Stencil, parameters, body, ..fencil.clone() },
    })
}

fn with_copied_output(parameter: &Parameter) -> Parameter {
    if parameter.access != Access::Out {
        return parameter.clone();
    }
    let element = match &parameter.annotation {
        Some(Type::Field(_, element)) if *element != Element::Any => element.clone(),
        _ => Element::Named("float".into()),
    };
    let default = Some(Expr::from(0).cast(element));
    Parameter { access: Access::InOut, default, by_value: true, ..parameter.clone() }
}
