//! Expressions, and the functions that the language has.

use itir::limits::{DEPTH, deep, too_deep};
use itir::{BinaryOp, Dtype, Name, UnaryOp};
use itir_routine::{Axis, Element, Expr, Type};
use ruff_python_ast::{self as ast, CmpOp, Number, Operator};
use ruff_text_size::Ranged;

use crate::annotation::{axes, is_type_word, members, scalar};
use crate::file::{Global, Read, Reader};
use crate::refusal;

impl Reader<'_> {
    pub(crate) fn expression(&self, expr: &ast::Expr) -> Read<Expr> {
        let depth = self.depth.get();
        if depth > DEPTH {
            return Err(too_deep().with_label(self.span(expr), ""));
        }
        self.depth.set(depth + 1);
        let read = deep(|| self.unplaced(expr));
        self.depth.set(depth);
        Ok(read?.at(self.span(expr)))
    }

    fn expressions(&self, exprs: &[ast::Expr]) -> Read<Vec<Expr>> {
        exprs.iter().map(|expr| self.expression(expr)).collect()
    }

    fn unplaced(&self, expr: &ast::Expr) -> Read<Expr> {
        if let Some(Global::Constant(constant, _)) = self.global(expr) {
            return Ok(constant.clone());
        } else if let Some(constant) = self.word(expr).and_then(constant) {
            return Ok(constant);
        }
        Ok(match expr {
            ast::Expr::Name(name) => self.local(name)?,
            ast::Expr::Attribute(_) if let Some(word) = self.word(expr) => {
                return Err(self.refuse(expr, &format!("`{word}` as a value")));
            }
            ast::Expr::Attribute(member) => self.expression(&member.value)?.member(&member.attr),
            ast::Expr::BooleanLiteral(truth) => truth.value.into(),
            ast::Expr::NumberLiteral(number) if let Number::Float(value) = number.value => {
                value.into()
            }
            ast::Expr::NumberLiteral(number) if let Number::Int(value) = &number.value => value
                .as_i64()
                .ok_or_else(|| self.error("E0604", expr, format!("{value} does not fit in int64")))?
                .into(),
            ast::Expr::Tuple(tuple) => Expr::tuple(self.expressions(&tuple.elts)?),
            ast::Expr::Subscript(read) => {
                self.expression(&read.value)?.index(self.expressions(members(&read.slice))?)
            }
            ast::Expr::If(choice) => Expr::select(
                self.expression(&choice.test)?,
                self.expression(&choice.body)?,
                self.expression(&choice.orelse)?,
            ),
            ast::Expr::UnaryOp(unary) => match (unary.op, self.expression(&unary.operand)?) {
                (ast::UnaryOp::UAdd, operand) => operand,
                (ast::UnaryOp::USub, operand) => Expr::unary(UnaryOp::Neg, operand),
                (ast::UnaryOp::Not, operand) => Expr::unary(UnaryOp::Not, operand),
                (ast::UnaryOp::Invert, _) => {
                    return Err(self.refuse(expr, "the operator `~`").with_help("use `not`"));
                }
            },
            ast::Expr::BinOp(binary) => Expr::binary(
                self.operator(binary.op, expr)?,
                self.expression(&binary.left)?,
                self.expression(&binary.right)?,
            ),
            ast::Expr::BoolOp(logic) => {
                let join = |a: Expr, b| if logic.op.is_and() { a.and(b) } else { a.or(b) };
                self.expressions(&logic.values)?
                    .into_iter()
                    .reduce(join)
                    .expect("Python has two operands or more")
            }
            ast::Expr::Compare(chain) => self.comparison(chain)?,
            ast::Expr::Call(call) => self.call(call)?,
            _ => return Err(self.refuse(expr, refusal::expression(expr))),
        })
    }

    pub(crate) fn operator(&self, op: Operator, node: impl Ranged) -> Read<BinaryOp> {
        Ok(match op {
            Operator::Add => BinaryOp::Plus,
            Operator::Sub => BinaryOp::Minus,
            Operator::Mult => BinaryOp::Multiplies,
            Operator::Div => BinaryOp::Divides,
            Operator::FloorDiv => BinaryOp::FloorDiv,
            Operator::Mod => BinaryOp::Mod,
            Operator::Pow => BinaryOp::Power,
            Operator::BitAnd => BinaryOp::And,
            Operator::BitOr => BinaryOp::Or,
            Operator::BitXor => BinaryOp::Xor,
            Operator::MatMult | Operator::LShift | Operator::RShift => {
                return Err(self.refuse(node, &format!("the operator `{op}`")));
            }
        })
    }

    fn comparison(&self, chain: &ast::ExprCompare) -> Read<Expr> {
        let (first, mut rest) = (self.expression(&chain.left)?, Vec::new());
        for (op, right) in chain.ops.iter().zip(&chain.comparators) {
            let op = match op {
                CmpOp::Eq => BinaryOp::Eq,
                CmpOp::NotEq => BinaryOp::NotEq,
                CmpOp::Lt => BinaryOp::Less,
                CmpOp::LtE => BinaryOp::LessEqual,
                CmpOp::Gt => BinaryOp::Greater,
                CmpOp::GtE => BinaryOp::GreaterEqual,
                _ => return Err(self.refuse(chain, &format!("the operator `{op}`"))),
            };
            rest.push((op, self.expression(right)?));
        }
        Ok(first.compare(rest))
    }

    /// Reads a name as a local. A routine does not know the file's constants, so a misspelt one must
    /// be reported here.
    fn local(&self, name: &ast::ExprName) -> Read<Expr> {
        let id = name.id.as_str();
        if !self.locals.contains(id) && !self.globals.contains_key(id) {
            let constants =
                self.globals.iter().filter(|(_, it)| matches!(it, Global::Constant(..)));
            let known = constants.map(|(name, _)| name).chain(&self.locals).map(Name::as_str);
            if let Some(near) = itir::nearest(id, known).filter(|it| !self.locals.contains(*it)) {
                let message = format!("there is no parameter, local or constant `{id}`");
                return Err(self.error("E0602", name, message).with_suggestion(id, [near]));
            }
        }
        Ok(Expr::name(id))
    }

    fn call(&self, call: &ast::ExprCall) -> Read<Expr> {
        let ast::ExprCall { func, arguments: ast::Arguments { args, keywords, .. }, .. } = call;
        let named = keywords.iter().map(|keyword| {
            let name =
                keyword.arg.as_ref().ok_or_else(|| self.refuse(keyword, "unpacking with `**`"))?;
            Ok((Name::from(name.as_str()), self.expression(&keyword.value)?))
        });
        let word = self.word(func);
        let dtype = match self.global(func) {
            Some(Global::Type(Type::Scalar(element))) => Some(element.clone()),
            _ => word.and_then(scalar),
        };
        let function = match (&**func, dtype, word.and_then(function)) {
            (_, Some(element), _) => Function::Cast(element),
            (_, _, Some(function)) => function,
            (ast::Expr::Name(name), ..) if matches!(self.global(func), Some(Global::Routine)) => {
                return Ok(Expr::call(
                    &name.id,
                    self.expressions(args)?,
                    named.collect::<Read<Vec<_>>>()?,
                ));
            }
            (ast::Expr::Attribute(method), ..)
                if method.attr.as_str() == "at" && word.is_none() =>
            {
                return match (&args[..], &named.collect::<Read<Vec<_>>>()?[..]) {
                    ([], [(axis, level)]) if axis == "K" => {
                        Ok(self.expression(&method.value)?.level(level))
                    }
                    _ => {
                        Err(self.error("E0608", call, "`at` takes a level, as in `field.at(K=0)`"))
                    }
                };
            }
            (ast::Expr::Subscript(_), ..) => {
                return Err(self
                    .refuse(call, "a call with a domain of its own")
                    .with_help("a stencil that another calls has its caller's domain"));
            }
            (ast::Expr::Name(name), ..) if self.locals.contains(name.id.as_str()) => {
                let help = format!("an offset takes brackets, as in `{}[K + 1]`", name.id);
                return Err(self.refuse(&**func, "calling a parameter or a local").with_help(help));
            }
            _ => {
                let word = word.ok_or_else(|| self.refuse(&**func, "calling this"))?;
                let message = format!(
                    "there is no function `{word}` in this file or in the stencil language"
                );
                let own = self.globals.iter().filter(|(_, it)| matches!(it, Global::Routine));
                let dtypes = Dtype::ALL.iter().map(|dtype| dtype.name());
                let known = functions().map(|(name, _)| name).chain(dtypes);
                let known =
                    own.map(|(name, _)| name.as_str()).chain(known.map(|it| -> &str { it }));
                return Err(self.error("E0602", &**func, message).with_suggestion(word, known));
            }
        };
        match (function, &self.expressions(args)?[..]) {
            _ if !keywords.is_empty() => {
                Err(self.error("E0608", &keywords[0], "this function takes no argument by name"))
            }
            (Function::Cast(element), [a]) => Ok(a.cast(element)),
            (Function::Index, [axis]) => Ok(Expr::position(axis)),
            (Function::Unary(op), [a]) => Ok(Expr::unary(op, a)),
            (Function::Binary(op), [a, b]) => Ok(Expr::binary(op, a, b)),
            (
                Function::Binary(op @ (BinaryOp::Minimum | BinaryOp::Maximum)),
                [first, rest @ ..],
            ) if !rest.is_empty() => Ok(rest
                .iter()
                .fold(first.clone(), |a, b| Expr::binary(op, a, b).at(self.span(call)))),
            (function, given) => {
                let wanted = if matches!(function, Function::Binary(_)) {
                    "two arguments"
                } else {
                    "one argument"
                };
                Err(self.error(
                    "E0608",
                    call,
                    format!("this function takes {wanted}, but gets {}", given.len()),
                ))
            }
        }
    }

    /// The value of a small integer that the text states.
    pub(crate) fn integer(&self, expr: &ast::Expr) -> Option<i32> {
        deep(|| match expr {
            _ if let Some(Global::Constant(_, value)) = self.global(expr) => *value,
            ast::Expr::NumberLiteral(number) => number.value.as_int()?.as_i32(),
            ast::Expr::UnaryOp(unary) if unary.op.is_u_sub() => {
                self.integer(&unary.operand)?.checked_neg()
            }
            ast::Expr::BinOp(binary) => {
                match (binary.op, self.integer(&binary.left)?, self.integer(&binary.right)?) {
                    (Operator::Add, a, b) => a.checked_add(b),
                    (Operator::Sub, a, b) => a.checked_sub(b),
                    (Operator::Mult, a, b) => a.checked_mul(b),
                    (Operator::Pow, a, b) => a.checked_pow(b.try_into().ok()?),
                    _ => None,
                }
            }
            _ => None,
        })
    }
}

#[derive(Clone)]
enum Function {
    Cast(Element),
    Index,
    Unary(UnaryOp),
    Binary(BinaryOp),
}

/// The functions besides ITIR's unary builtins, which keep their names.
const FUNCTIONS: [(&str, Function); 17] = [
    ("index", Function::Index),
    ("min", Function::Binary(BinaryOp::Minimum)),
    ("minimum", Function::Binary(BinaryOp::Minimum)),
    ("max", Function::Binary(BinaryOp::Maximum)),
    ("maximum", Function::Binary(BinaryOp::Maximum)),
    ("mod", Function::Binary(BinaryOp::Mod)),
    ("fmod", Function::Binary(BinaryOp::Fmod)),
    ("pow", Function::Binary(BinaryOp::Power)),
    ("power", Function::Binary(BinaryOp::Power)),
    ("fabs", Function::Unary(UnaryOp::Abs)),
    ("round_away_from_zero", Function::Unary(UnaryOp::RoundAway)),
    ("asin", Function::Unary(UnaryOp::Arcsin)),
    ("acos", Function::Unary(UnaryOp::Arccos)),
    ("atan", Function::Unary(UnaryOp::Arctan)),
    ("asinh", Function::Unary(UnaryOp::Arcsinh)),
    ("acosh", Function::Unary(UnaryOp::Arccosh)),
    ("atanh", Function::Unary(UnaryOp::Arctanh)),
];

fn functions() -> impl Iterator<Item = (&'static str, Function)> {
    let unary = UnaryOp::ALL.iter();
    let unary = unary.filter(|op| !matches!(op, UnaryOp::Neg | UnaryOp::Not | UnaryOp::RoundAway));
    FUNCTIONS.into_iter().chain(unary.map(|&op| (op.name(), Function::Unary(op))))
}

fn function(word: &str) -> Option<Function> {
    functions().find(|(name, _)| *name == word).map(|(_, function)| function)
}

fn constant(word: &str) -> Option<Expr> {
    match word {
        "pi" => Some(std::f64::consts::PI.into()),
        "inf" => Some(f64::INFINITY.into()),
        "nan" => Some(f64::NAN.into()),
        _ => Axis::ALL.into_iter().find(|axis| axis.name() == word).map(Expr::from),
    }
}

/// Whether the language has this name.
pub(crate) fn is_word(word: &str) -> bool {
    const STRUCTURE: &[&str] = &[
        "stencil",
        "fencil",
        "function",
        "computation",
        "interval",
        "horizontal_region",
        "PARALLEL",
        "FORWARD",
        "BACKWARD",
    ];
    STRUCTURE.contains(&word)
        || is_type_word(word)
        || axes(word).is_some()
        || function(word).is_some()
        || constant(word).is_some()
}
