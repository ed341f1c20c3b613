//! A small frontend: a formula in postfix notation becomes a compiled stencil.
//!
//! In a formula, a name is a column of values, and `t@1` is its next level. The frontend builds ITIR
//! with the formula's own places, reads its types, runs a pass of its own and compiles the result.

use itir::arguments::{Argument, Array};
use itir::build::{self, ModuleBuilder, Term, Var};
use itir::rewrite::{Original, Rewriter, rewrite};
use itir::{Annotation, BinaryOp, Builtin, Diagnostic, Dtype, ExprId, Literal, Report};
use itir::{Scalar, Source, Span};
use itir_driver::{Kernel, Options};
use itir_infer::ty::Type;
use itir_infer::{Typed, infer};
use itir_lowering::passes;

fn stencil(formula: &str, columns: &[(&str, Dtype)]) -> Result<Typed, Report> {
    let (mut module, file) = (ModuleBuilder::default(), Source::new("formula", Some(formula)));
    let source = module.add_source(file.clone());
    let (mut stack, mut column) = (Vec::<Term>::new(), 1);
    for word in formula.split(' ') {
        let end = column + word.chars().count() as u32;
        let span = Span::new(source, (1, column), (1, end));
        column = end + 1;
        let term = match (word, &stack[..]) {
            ("+", [.., a, b]) => a + b,
            ("/", [.., a, b]) => a / b,
            _ => {
                stack.push(operand(word, span).at(span));
                continue;
            }
        };
        stack.splice(stack.len() - 2.., [term.at(span)]);
    }
    let parameter = |&(name, dtype): &(&str, Dtype)| {
        Var::new(name).typed(Annotation::Iterator(None, None, Annotation::Scalar(dtype).into()))
    };
    let body = stack.pop().expect("each word leaves a term");
    let module = module.finish_with(build::function(columns.iter().map(parameter), body))?;
    infer(module).map_err(|errors| Report::from(errors).quoting(&[file]))
}

fn operand(word: &str, span: Span) -> Term {
    let name = |name| build::name(name).at(span);
    match (Literal::bare(word), word.split_once('@')) {
        (Some(number), _) => number.into(),
        (_, Some((column, by))) if let Some(by) = Literal::bare(by) => {
            build::deref(build::shift(build::cartesian_offset("K", "K"), by, name(column)))
        }
        _ => build::deref(name(word)),
    }
}

/// Turns `x / 2` into `x × 0.5`, which is only right if the division is one of floats.
struct Halves<'a>(&'a Typed);

impl Rewriter for Halves<'_> {
    fn expr(&mut self, from: &Original, id: ExprId) -> Term {
        match (from.builtin_call(id), self.0.type_of(id)) {
            (Some((Builtin::Binary(BinaryOp::Divides), &[x, by])), Some(Type::Scalar(dtype)))
                if dtype.is_float() && from.display(by).to_string() == "2" =>
            {
                from.term(self, x) * 0.5
            }
            _ => from.rebuild(self, id),
        }
    }
}

fn run(typed: &Typed, t: [Scalar; 4]) -> Result<Vec<Scalar>, Diagnostic> {
    let kernel = Kernel::new(typed, typed.entry(None)?, &Options::default())?;
    let (dtype, levels, with_halo) = (t[0].dtype(), 0..2, -1..3);
    let t = Array::from_values(dtype, &[with_halo], t)?;
    let out = Array::zeros(dtype, &[levels])?;
    let [start, stop] = [0, 2].map(|bound| Argument::Scalar(Scalar::Int32(bound)));
    kernel.call(&[Argument::Array(t.view()), Argument::Array(out.view()), start, stop])?;
    Ok(out.values().collect())
}

fn main() -> Result<(), Report> {
    let floats = ([1.0, 2.0, 4.0, 7.0].map(Scalar::Float32), [2.5, 4.5].map(Scalar::Float32));
    let integers = ([1, 2, 4, 7].map(Scalar::Int32), [2, 4].map(Scalar::Int32));
    for (t, due) in [floats, integers] {
        let dtype = t[0].dtype();
        let typed = stencil("t@-1 t@1 + 2 /", &[("t", dtype)])?;
        let typed = infer(rewrite(typed.module(), &mut Halves(&typed))?)?;
        print!("{}  :: {}", typed.module(), typed.report());
        assert_eq!(typed.module().to_string().contains('/'), !dtype.is_float());

        let values = run(&passes::specialise(&passes::to_program(&typed)?)?, t)?;
        println!("{values:?}");
        assert_eq!(values, due);
    }

    let columns = [("t", Dtype::Float32), ("count", Dtype::Int32)];
    let report = stencil("t count@1 +", &columns).expect_err("the formula mixes dtypes");
    println!("{report}");
    assert_eq!(report.diagnostics[0].span().map(|span| span.start), Some((1, 3)));
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Report> {
    main()
}
