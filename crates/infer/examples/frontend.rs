//! A small frontend with its own type inference, built on the public unifier.
//!
//! Its language has numbers, lists, lambdas, calls and a variadic `zip`. It types every node of
//! an expression, by registering each node's type and reading them all back at the end.

use itir_infer::unifier::{Error, Row, Type, Unifier};

enum Expr {
    Number(f64),
    Name(&'static str),
    List(Vec<Expr>),
    Lambda(&'static str, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
}

#[derive(Default)]
struct Frontend {
    unifier: Unifier,
    scope: Vec<(&'static str, Type)>,
    /// What each registered type is the type of.
    nodes: Vec<String>,
}

impl Frontend {
    fn infer(&mut self, expr: &Expr) -> Result<(String, Type), Error> {
        let (text, ty) = match expr {
            Expr::Number(value) => (value.to_string(), self.unifier.constructor("number", &[])),
            Expr::Name(name) => {
                let bound =
                    self.scope.iter().rev().find(|(bound, _)| bound == name).map(|&(_, ty)| ty);
                (name.to_string(), bound.unwrap_or_else(|| self.zip()))
            }
            Expr::List(elements) => {
                let (text, types) = self.infer_all(elements)?;
                let element = self.unifier.variable();
                types.into_iter().try_for_each(|ty| self.unifier.unify(element, ty))?;
                (format!("[{text}]"), self.unifier.constructor("list", &[element]))
            }
            Expr::Lambda(name, body) => {
                let parameter = self.unifier.variable();
                self.scope.push((name, parameter));
                let (text, result) = self.infer(body)?;
                self.scope.pop();
                let parameters = self.unifier.row(&[parameter], Row::EMPTY);
                (format!("λ{name} → {text}"), self.function(parameters, result))
            }
            Expr::Call(callee, arguments) => {
                let ((name, callee), (text, types)) =
                    (self.infer(callee)?, self.infer_all(arguments)?);
                let (parameters, result) =
                    (self.unifier.row(&types, Row::EMPTY), self.unifier.variable());
                let expected = self.function(parameters, result);
                self.unifier.unify(callee, expected)?;
                (format!("{name}({text})"), result)
            }
        };
        self.unifier.register(ty);
        self.nodes.push(text.clone());
        Ok((text, ty))
    }

    fn infer_all(&mut self, exprs: &[Expr]) -> Result<(String, Vec<Type>), Error> {
        let typed = exprs.iter().map(|expr| self.infer(expr));
        let (texts, types): (Vec<String>, _) = typed.collect::<Result<_, _>>()?;
        Ok((texts.join(", "), types))
    }

    fn function(&mut self, parameters: Row, result: Type) -> Type {
        let parameters = self.unifier.tuple(parameters);
        self.unifier.constructor("function", &[parameters, result])
    }

    /// `(list[T]…) → list[(T…)]`, for any number of lists.
    fn zip(&mut self) -> Type {
        let elements = self.unifier.row_variable();
        let (lists, tuple) =
            (self.unifier.each("list", elements, &[]), self.unifier.tuple(elements));
        let result = self.unifier.constructor("list", &[tuple]);
        self.function(lists, result)
    }
}

fn main() -> Result<(), Error> {
    let zip = |arguments| Expr::Call(Box::new(Expr::Name("zip")), arguments);
    let numbers = Expr::List(vec![Expr::Number(1.0), Expr::Number(2.0)]);
    let pairs = Expr::Lambda("xs", Box::new(zip(vec![numbers, Expr::Name("xs")])));

    let mut frontend = Frontend::default();
    frontend.infer(&pairs)?;
    for (node, ty) in frontend.nodes.iter().zip(frontend.unifier.solve()?.types) {
        println!("{node} :: {ty}");
    }

    let wrong = Frontend::default().infer(&zip(vec![Expr::Number(3.0)]));
    println!("zip(3): {}", wrong.expect_err("a number is no list"));
    Ok(())
}
