//! Annotations and tables of dtypes.

use indexmap::IndexMap;
use itir::{Dtype, Name};
use itir_routine::{Axes, Axis, Element, Expr, Type};
use ruff_python_ast as ast;

use crate::file::{Global, Read, Reader};

/// The deepest nesting of tuple types.
const DEPTH: usize = 32;

impl Reader<'_> {
    pub(crate) fn annotation(&self, expr: &ast::Expr) -> Read<Type> {
        self.nested(expr, 0)
    }

    /// Whether an expression at the top level is a type, and not a constant.
    pub(crate) fn is_type(&self, expr: &ast::Expr) -> bool {
        let head = expr.as_subscript_expr().map_or(expr, |subscript| &subscript.value);
        expr.is_string_literal_expr()
            || matches!(self.global(expr), Some(Global::Type(_)))
            || self.word(head).is_some_and(is_type_word)
    }

    fn nested(&self, expr: &ast::Expr, depth: usize) -> Read<Type> {
        if let Some(Global::Type(alias)) = self.global(expr) {
            return match alias {
                Type::Tuple(_) if depth > 0 => {
                    Err(self.refuse(expr, "an alias of a tuple inside a tuple"))
                }
                _ => self.spend(parts(alias), expr).map(|()| alias.clone()),
            };
        }
        let (head, arguments) = match expr {
            ast::Expr::Subscript(subscript) => (&*subscript.value, members(&subscript.slice)),
            ast::Expr::Tuple(tuple) => return self.tuple(&tuple.elts, expr, depth),
            _ => (expr, &[][..]),
        };
        let word = self.word(head).unwrap_or_default();
        match (word, arguments, field(word)) {
            ("Axis", [], _) => Ok(Type::Offset),
            ("tuple" | "Tuple", [_, ..], _) => self.tuple(arguments, expr, depth),
            ("Vector", [], _) => Ok(Type::Vector(Element::Any, Vec::new())),
            ("Vector", [element, names @ ..], _) => {
                let name = |name: &ast::Expr| match name {
                    ast::Expr::StringLiteral(name) => Ok(Name::from(name.value.to_str())),
                    _ => Err(self.error(
                        "E0601",
                        name,
                        "expected the name of a component, such as \"u\"",
                    )),
                };
                Ok(Type::Vector(
                    self.element(element)?,
                    names.iter().map(name).collect::<Read<_>>()?,
                ))
            }
            (_, [], Some((axes, element))) => Ok(Type::Field(axes, element)),
            (_, [element], Some((axes, Element::Any))) => {
                Ok(Type::Field(axes, self.element(element)?))
            }
            (_, [axes, element], Some((_, Element::Any))) => {
                Ok(Type::Field(self.axes(axes)?, self.element(element)?))
            }
            (_, [], None) => self.element(expr).map(Type::Scalar),
            _ => Err(self
                .refuse(expr, "this annotation")
                .with_help("write a dtype, `Field[IJK, float64]` or `Axis`")),
        }
    }

    fn tuple(&self, members: &[ast::Expr], whole: &ast::Expr, depth: usize) -> Read<Type> {
        if depth == DEPTH {
            return Err(self.error(
                "E0110",
                whole,
                format!("tuples nest over {DEPTH} levels deep"),
            ));
        }
        members
            .iter()
            .map(|member| self.nested(member, depth + 1))
            .collect::<Read<_>>()
            .map(Type::Tuple)
    }

    /// Reads a dtype, or a name that the `dtypes` option maps to one.
    pub(crate) fn element(&self, expr: &ast::Expr) -> Read<Element> {
        let name = match (expr, self.global(expr)) {
            (_, Some(Global::Type(Type::Scalar(element)))) => return Ok(element.clone()),
            (ast::Expr::StringLiteral(name), _) => Some(name.value.to_str()),
            (ast::Expr::Attribute(_), _) => self.word(expr).filter(|word| scalar(word).is_some()),
            _ => self.word(expr),
        };
        let name =
            name.ok_or_else(|| self.error("E0601", expr, "expected a dtype, such as `float64`"))?;
        Ok(scalar(name).unwrap_or(Element::Named(name.into())))
    }

    fn axes(&self, expr: &ast::Expr) -> Read<Axes> {
        let words: Option<String> = members(expr).iter().map(|member| self.word(member)).collect();
        words
            .as_deref()
            .and_then(axes)
            .ok_or_else(|| self.error("E0601", expr, "expected axes, such as `IJK`, `IJ` or `K`"))
    }

    /// `{int: int32, "real": float32}`
    pub(crate) fn dtypes(&self, expr: &ast::Expr) -> Read<IndexMap<Name, Dtype>> {
        let table = match (expr, self.global(expr)) {
            (_, Some(Global::Dtypes(table))) => {
                return self.spend(table.len(), expr).map(|()| table.clone());
            }
            (ast::Expr::Dict(table), _) => table,
            _ => {
                return Err(self.error(
                    "E0601",
                    expr,
                    "expected a table such as `{float: float32}`",
                ));
            }
        };
        let entry = |ast::DictItem { key, value }: &ast::DictItem| {
            let key = key.as_ref().ok_or_else(|| self.refuse(value, "unpacking with `**`"))?;
            let Element::Named(name) = self.element(key)? else {
                return Err(self.error(
                    "E0601",
                    key,
                    "expected `int`, `float` or a name in quotes",
                ));
            };
            let dtype = match self.element(value)? {
                Element::Dtype(dtype) => dtype,
                Element::Named(class) if class == "int" => Dtype::Int64,
                Element::Named(class) if class == "float" => Dtype::Float64,
                _ => return Err(self.error("E0601", value, "expected a dtype, such as `float64`")),
            };
            if name == "int" && !dtype.is_integer() || name == "float" && !dtype.is_float() {
                return Err(self.error(
                    "E0604",
                    value,
                    format!("the literals of `{name}` cannot be {dtype}"),
                ));
            }
            Ok((name, dtype))
        };
        table.items.iter().map(entry).collect()
    }

    /// `NAME: dtype = value` at the top level.
    pub(crate) fn typed_constant(
        &self,
        name: &ast::ExprName,
        annotation: &ast::Expr,
        value: &ast::Expr,
    ) -> Read<Expr> {
        Ok(self
            .expression(value)?
            .annotated(&name.id, self.annotation(annotation)?)
            .at(self.span(value)))
    }
}

/// The members of a tuple, or else the expression itself.
pub(crate) fn members(expr: &ast::Expr) -> &[ast::Expr] {
    match expr {
        ast::Expr::Tuple(tuple) => &tuple.elts,
        _ => std::slice::from_ref(expr),
    }
}

pub(crate) fn is_type_word(word: &str) -> bool {
    scalar(word).is_some()
        || field(word).is_some()
        || matches!(word, "Axis" | "Vector" | "tuple" | "Tuple")
}

/// The dtypes of the language. `int` and `float` stay names, which the `dtypes` option may define.
pub(crate) fn scalar(word: &str) -> Option<Element> {
    match word {
        "int" | "float" => Some(Element::Named(word.into())),
        "bool_" => Some(Dtype::Bool.into()),
        _ => Dtype::from_name(word).filter(|dtype| !dtype.is_unsigned()).map(Element::Dtype),
    }
}

/// `Field`, `InField` and `OutField`, and the shorthands such as `Field3D` and `IntFieldIJ`.
fn field(word: &str) -> Option<(Axes, Element)> {
    let (before, after) = word.split_once("Field")?;
    let element = match before {
        "" | "In" | "Out" => Element::Any,
        "Float" | "Int" | "Bool" => scalar(&before.to_lowercase())?,
        _ => return None,
    };
    let axes = match after {
        "" | "3D" => Axes::IJK,
        "2D" => Axes::IJ,
        _ => axes(after)?,
    };
    Some((axes, element))
}

pub(crate) fn axes(word: &str) -> Option<Axes> {
    let axes: Axes = Axis::ALL.into_iter().filter(|axis| word.contains(axis.name())).collect();
    (!word.is_empty() && axes.to_string() == word).then_some(axes)
}

/// The number of nodes in a type, which each use of an alias of it counts towards the file's limit.
fn parts(annotation: &Type) -> usize {
    match annotation {
        Type::Tuple(members) => members.iter().map(parts).sum(),
        Type::Vector(_, components) => components.iter().map(|name| name.len()).sum(),
        _ => 1,
    }
}
