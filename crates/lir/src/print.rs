//! LIR as text, for people and for tests. Nothing reads it back.

use std::fmt::{self, Write};

use itir::BinaryOp;
use itir::limits::deep;

use crate::{
    Access, ArrayId, Effect, Expr, Form, Function, Hint, Intrinsic, Kind, Program, Proof, Role,
    Stmt, Type, VarId,
};

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "program {}", self.signature.name.escape_debug())?;
        let host = Printer { program: self, function: &self.run };
        for (index, array) in self.arrays.iter().enumerate() {
            let axis = |(axis, name): (usize, &itir::Name)| match array.unit_axis == Some(axis) {
                true => format!("{} contiguous", name.escape_debug()),
                false => name.escape_debug().to_string(),
            };
            let (name, axes) =
                (host.array(ArrayId::at(index)), list(array.axes.iter().enumerate().map(axis)));
            writeln!(f, "{} {name}: {}[{axes}]", snake(&array.memory), array.element)?;
        }
        for (name, function) in [("check", &self.check), ("run", &self.run)] {
            writeln!(f, "\n{name}")?;
            Printer { program: self, function }.block(f, &function.body, 1)?;
        }
        for (number, kernel) in self.kernels.iter().enumerate() {
            let axes = kernel.grid.iter().chain(&kernel.strip);
            let grid = axes.map(|(range, length)| format!("{} by {length}", host.expr(range)));
            writeln!(f, "\nkernel {number} over [{}]", list(grid))?;
            host.block(f, &kernel.setup, 1)?;
            for nest in &kernel.nests {
                writeln!(f, "    nest  # {}", nest.summary.replace(char::is_control, " "))?;
                Printer { program: self, function: &nest.function }.block(
                    f,
                    &nest.function.body,
                    2,
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(dtype) => write!(f, "{dtype}"),
            Type::Vector(dtype) => write!(f, "<{dtype}>"),
            other => f.write_str(&snake(other)),
        }
    }
}

/// A statement without its blocks.
pub(crate) fn line(program: &Program, function: &Function, stmt: &Stmt) -> String {
    Printer { program, function }.line(stmt)
}

struct Printer<'a> {
    program: &'a Program,
    function: &'a Function,
}

impl Printer<'_> {
    fn block(&self, f: &mut fmt::Formatter<'_>, block: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth.min(24));
        for stmt in block {
            writeln!(f, "{indent}{}", self.line(stmt))?;
            for (number, inner) in stmt.blocks().iter().enumerate() {
                if number > 0 {
                    writeln!(f, "{indent}else")?;
                }
                deep(|| self.block(f, inner, depth + 1))?;
            }
        }
        Ok(())
    }

    fn line(&self, stmt: &Stmt) -> String {
        let exprs = |all: &[Expr]| list(all.iter().map(|expr| self.expr(expr)));
        match stmt {
            Stmt::Let(variable, value) => {
                format!("{} = {}", self.declaration(*variable), self.expr(value))
            }
            Stmt::Declare(variable, value) => {
                let value = value.as_ref().map(|value| format!(" = {}", self.expr(value)));
                format!("var {}{}", self.declaration(*variable), value.unwrap_or_default())
            }
            Stmt::Assign(target, value) => format!("{} := {}", self.expr(target), self.expr(value)),
            Stmt::Overwrite(target, value) => {
                format!("{} ::= {}", self.expr(target), self.expr(value))
            }
            Stmt::Store(access, values) => {
                format!("store {} = {}", self.access(access), exprs(values))
            }
            Stmt::If(condition, Hint::None, _) => format!("if {}", self.expr(condition)),
            Stmt::If(condition, hint, _) => format!("if {} {}", snake(hint), self.expr(condition)),
            Stmt::For(it) => {
                let mut line =
                    format!("for {} in {}", self.variable(it.index), self.expr(&it.range));
                line.extend(it.pieces.as_ref().map(|[step, _]| format!(" by {}", self.expr(step))));
                line.extend((!it.forward).then_some(" backward"));
                line.extend((it.role != Role::Plain).then(|| format!(" as {}", snake(&it.role))));
                line
            }
            Stmt::Loop(_) => "loop".into(),
            Stmt::Break | Stmt::Return | Stmt::Bail => snake(stmt),
            Stmt::Advance { index, stop, vectors, .. } => {
                format!(
                    "advance {} to {} by {vectors} × width",
                    self.variable(*index),
                    self.variable(*stop)
                )
            }
            Stmt::ByWidth(_) => "if a vector fills a cache line".into(),
            Stmt::Do(effect, operands) => format!("{}({})", self.effect(effect), exprs(operands)),
        }
    }

    fn effect(&self, effect: &Effect) -> String {
        match effect {
            Effect::Require(needs, hops) => {
                let needs = needs.iter().map(|need| self.axis(need.array, need.axis));
                let hops = hops.iter().map(|hop| format!("through {}", self.array(hop.table)));
                format!("require<{}>", list(needs.chain(hops)))
            }
            Effect::Reserve(array) | Effect::LayOut(array) => {
                format!("{}<{}>", stem(effect), self.array(*array))
            }
            Effect::CopyTile { fills } => if *fills { "fill_tile" } else { "write_tile" }.into(),
            Effect::Run(number) | Effect::GiveUp(number) => format!("{}<{number}>", stem(effect)),
            _ => stem(effect),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let operands = || list(expr.operands().map(|operand| self.expr(operand)));
        match expr {
            Expr::Const(value) => value.to_string(),
            Expr::Index(value) => value.to_string(),
            Expr::Var(variable) => self.variable(*variable),
            Expr::Element(variable, index) => {
                format!("{}[{}]", self.variable(*variable), self.expr(index))
            }
            Expr::Scalar(id, _) => {
                format!("${}", numbered(&self.program.scalars[id.index()].0, id.index()))
            }
            Expr::Unary(op, _) => format!("{}({})", op.name(), operands()),
            Expr::Binary(op, both) => match symbol(*op) {
                Some(symbol) => both.each_ref().map(|side| self.operand(side)).join(symbol),
                None => format!("{}({})", op.name(), operands()),
            },
            Expr::Cast(to, _) => format!("{to}({})", operands()),
            Expr::Select(_) => format!("select({})", operands()),
            Expr::Call(Intrinsic::Range, _) => format!("[{}[", operands()),
            Expr::Call(intrinsic, all) if all.is_empty() && !intrinsic.is_variadic() => {
                self.intrinsic(*intrinsic)
            }
            Expr::Call(intrinsic, _) => format!("{}({})", self.intrinsic(*intrinsic), operands()),
            Expr::Load(access) => format!("load {}", self.access(access)),
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr {
            Expr::Binary(op, _) if symbol(*op).is_some() => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn intrinsic(&self, intrinsic: Intrinsic) -> String {
        use Intrinsic::{
            Extent, HasShortOffsets, HasTrue, NeighborRange, Offset, Origin, Streams, Stride,
        };
        let subject = match intrinsic {
            Extent(array, axis)
            | Stride(array, axis)
            | Offset(array, axis)
            | HasShortOffsets(array, axis) => self.axis(array, axis),
            Origin(array) | Streams(array) | HasTrue(array) | NeighborRange(array, _) => {
                self.array(array)
            }
            Intrinsic::Argument(number, _)
            | Intrinsic::Block(number)
            | Intrinsic::ThreadIndex(number, _) => number.to_string(),
            Intrinsic::Maths(maths) => maths.name().into(),
            _ => return stem(&intrinsic),
        };
        format!("{}<{subject}>", stem(&intrinsic))
    }

    /// Such as `a[i: inferred, iota(k + 1): tested] contiguous if mask`.
    fn access(&self, access: &Access) -> String {
        let subscripts = access.subscripts.iter().map(|subscript| {
            let mut text = subscript.index.as_ref().map_or("_".into(), |index| self.expr(index));
            text += &format!(": {}", stem(&subscript.proof));
            if let Proof::Inferred(guards) = &subscript.proof {
                for &(condition, value) in guards {
                    let _ = write!(
                        text,
                        " {} {}",
                        if value { "if" } else { "unless" },
                        self.variable(condition)
                    );
                }
            }
            if let Some((array, _)) = subscript.like {
                let _ = write!(text, " like {}", self.array(array));
            }
            text
        });
        let mut text = format!("{}[{}]", self.array(access.array), list(subscripts));
        let is_origin = matches!(access.base, Expr::Call(Intrinsic::Origin(_), _));
        text.extend((!is_origin).then(|| format!(" at {}", self.expr(&access.base))));
        text.extend((access.form != Form::Scalar).then(|| format!(" {}", stem(&access.form))));
        text.extend(access.mask.as_ref().map(|mask| format!(" if {}", self.expr(mask))));
        text
    }

    fn declaration(&self, id: VarId) -> String {
        let (name, ty) = (self.variable(id), self.function[id].ty);
        match self.function[id].kind {
            Kind::Single => format!("{name}: {ty}"),
            Kind::Array(length) => format!("{name}: {ty}[{length}]"),
            Kind::Stream(_) => format!("{name}: stream of {ty}"),
        }
    }

    fn variable(&self, id: VarId) -> String {
        numbered(&self.function[id].name, id.index())
    }

    fn array(&self, id: ArrayId) -> String {
        format!("@{}", self.program[id].name.escape_debug())
    }

    fn axis(&self, array: ArrayId, axis: usize) -> String {
        format!("{}.{}", self.array(array), self.program[array].axes[axis].escape_debug())
    }
}

fn symbol(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Plus => " + ",
        BinaryOp::Minus => " - ",
        BinaryOp::Multiplies => " × ",
        BinaryOp::Divides => " / ",
        BinaryOp::And => " & ",
        BinaryOp::Or => " | ",
        BinaryOp::Less => " < ",
        BinaryOp::LessEqual => " <= ",
        BinaryOp::Eq => " == ",
        _ => return None,
    })
}

fn numbered(name: &str, number: usize) -> String {
    format!("{}%{number}", name.escape_debug())
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// The `Debug` text of a variant, in snake case.
fn snake(variant: &impl fmt::Debug) -> String {
    let mut text = String::new();
    for letter in format!("{variant:?}").chars() {
        text.extend((letter.is_uppercase() && !text.is_empty()).then_some('_'));
        text.push(letter.to_ascii_lowercase());
    }
    text
}

/// The same without its fields.
fn stem(variant: &impl fmt::Debug) -> String {
    snake(variant).chars().take_while(|&letter| letter.is_alphabetic() || letter == '_').collect()
}
