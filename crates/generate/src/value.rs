//! Expressions for data: inside a stencil its value at a point, and outside one a scalar.

use itir::Dtype;

use crate::arithmetic::tuple;
use crate::choice::when;
use crate::generator::Generator;
use crate::types::{Data, Dim, Type};

#[derive(Clone, Copy)]
enum Form {
    Literal,
    Argument,
    Variable,
    Read,
    Unary,
    Binary,
    Predicate,
    Cast,
    Generic,
    Fold,
    ListGet,
    Guarded,
    Build,
    If,
    Let,
    While,
    Scan,
}

impl Generator<'_> {
    pub(crate) fn value(&mut self, data: &Data) -> String {
        match data {
            Data::Scalar(dtype) => self.number(*dtype),
            Data::List(table, dtype) => self.list(*table, *dtype),
            Data::Tuple(_) => {
                self.part(|this| this.any_tuple(data)).unwrap_or_else(|| self.constant(data))
            }
        }
    }

    pub(crate) fn number(&mut self, dtype: Dtype) -> String {
        let text = self.part(|this| this.any_number(dtype));
        let text = text.unwrap_or_else(|| self.constant(&Data::Scalar(dtype)));
        let other = if dtype == Dtype::Float32 { "eq(%, float64(1))" } else { "eq(%, float32(1))" };
        self.site(
            text,
            &[other, "deref(%)", "(%)[0]", "(%)(1)", "if_(True, %, {1})", "if_(1.5, %, %)"],
        )
    }

    fn any_number(&mut self, dtype: Dtype) -> String {
        let visible = self.visible();
        let has = |suits: fn(&Type) -> bool| visible.iter().any(|(_, of)| suits(of));
        let (reads, numeric) = (has(|of| matches!(of, Type::Iterator(_))), dtype != Dtype::Bool);
        let lists = reads && self.here.location().is_some();
        let form = self.weighted(&[
            (1, Form::Literal),
            (if reads { 1 } else { 4 }, Form::Argument),
            (when(has(|of| matches!(of, Type::Value(_))), 10), Form::Variable),
            (when(reads, 10), Form::Read),
            (self.deeper(3), Form::Unary),
            (self.deeper(if numeric { 18 } else { 3 }), Form::Binary),
            (self.deeper(when(!numeric, 18)), Form::Predicate),
            (self.deeper(1), Form::Cast),
            (self.deeper(when(numeric && has(|of| *of == Type::Generic), 8)), Form::Generic),
            (self.deeper(when(lists, 8)), Form::Fold),
            (self.deeper(when(reads, 1)), Form::ListGet),
            (self.deeper(when(lists, 3)), Form::Guarded),
            (self.deeper(4), Form::If),
            (self.deeper(4), Form::Let),
            (self.deeper(when(reads, 1)), Form::While),
            (self.deeper(when(reads && self.here.has(Dim::K) && !self.in_scan, 1)), Form::Scan),
        ]);
        match form {
            Form::Literal => self.literal(dtype),
            Form::Argument => {
                let known = self.name(|of| (*of == Type::Scalar(dtype)).then_some(()));
                known.map_or_else(|| self.inputs.any_scalar(dtype), |(name, ())| name)
            }
            Form::Variable => match self.name(|of| as_value(of).cloned()) {
                Some((name, data)) => self.extracted(name, &data, dtype),
                None => self.literal(dtype),
            },
            Form::Read => {
                let (iterator, data) = self.readable();
                self.extracted(format!("deref({iterator})"), &data, dtype)
            }
            Form::Unary => self.unary(dtype),
            Form::Binary => self.binary(dtype),
            Form::Predicate => self.predicate(),
            Form::Cast => {
                let from = self.dtype();
                let operand = self.number(from);
                self.converted(operand, from, dtype)
            }
            Form::Generic => {
                let function = self.name(|of| (*of == Type::Generic).then_some(()));
                let function = function.map_or("plus".into(), |(name, ())| name);
                format!("{function}({}, {})", self.number(dtype), self.number(dtype))
            }
            Form::Fold => self.fold(&Data::Scalar(dtype)),
            Form::ListGet => self.list_get(dtype),
            Form::Guarded => {
                self.note("guard");
                let (iterator, data) = self.readable();
                let read = self.extracted(format!("deref({iterator})"), &data, dtype);
                format!("(if can_deref({iterator}) then {read} else {})", self.number(dtype))
            }
            _ => self.compound(form, &Data::Scalar(dtype)),
        }
    }

    fn any_tuple(&mut self, data: &Data) -> String {
        let reads = self.visible().iter().any(|(_, of)| matches!(of, Type::Iterator(_)));
        let form = self.weighted(&[
            (10, Form::Build),
            (1, Form::Variable),
            (self.deeper(2), Form::If),
            (self.deeper(2), Form::Let),
            (self.deeper(when(reads, 1)), Form::While),
            (self.deeper(when(reads && self.here.location().is_some(), 1)), Form::Fold),
        ]);
        let known = self.name(|of| as_value(of).filter(|own| *own == data).map(|_| ()));
        match (form, known, data) {
            (Form::Variable, Some((name, ())), _) => name,
            (Form::Variable | Form::Build, _, Data::Tuple(members)) => {
                tuple(members.iter().map(|member| self.value(member)))
            }
            (Form::Fold, ..) => self.fold(data),
            _ => self.compound(form, data),
        }
    }

    /// The forms that give data of any type.
    fn compound(&mut self, form: Form, data: &Data) -> String {
        match form {
            Form::If => {
                self.note("guard");
                let condition = self.number(Dtype::Bool);
                format!("(if {condition} then {} else {})", self.value(data), self.value(data))
            }
            Form::While => self.repeated(data),
            Form::Scan => self.scan_in_stencil(data),
            _ => {
                let (bound, of) = self.bindable();
                self.let_in(&bound, of, |this| this.value(data))
            }
        }
    }

    /// Something for a `let` in a stencil to bind.
    fn bindable(&mut self) -> (String, Type) {
        let iterator = if self.one_in(3) { self.iterator() } else { None };
        if let Some((text, cursor)) = iterator {
            (text, Type::Iterator(cursor))
        } else if self.one_in(4) {
            (self.generic_function(), Type::Generic)
        } else {
            let data = self.data();
            (self.value(&data), Type::Value(data))
        }
    }

    /// A `while_` that counts up to a bound that may depend on data, and now and then past its limit.
    fn repeated(&mut self, data: &Data) -> String {
        self.note("while");
        let state = Type::Value(Data::Tuple(vec![Data::Scalar(Dtype::Int32), data.clone()]));
        let (limit, init) = (self.weighted(&[(7, 3), (1, 1)]), self.value(data));
        let (name, (condition, step)) = self.binding(vec![state], |this, names| {
            let condition = format!("{}[0] < mod({}, 4)", names[0], this.number(Dtype::Int32));
            (condition, format!("{{{}[0] + 1, {}}}", names[0], this.value(data)))
        });
        format!(
            "while_({limit}, λ({name}) → {condition}, λ({name}) → {step}, {{int32(0), {init}}})[1]"
        )
    }

    /// A number from `text`, which is such `data`.
    pub(crate) fn extracted(&mut self, text: String, data: &Data, dtype: Dtype) -> String {
        let (text, from) = match (self.any_of(&data.scalars()), data) {
            (Some((indexing, from)), _) => (format!("{text}{indexing}"), from),
            (None, &Data::List(_, from)) if from == Dtype::Bool || self.one_in(3) => {
                (format!("list_get(1, {text})"), from)
            }
            (None, &Data::List(_, from)) => (format!("reduce(plus, {from}(0))({text})"), from),
            (None, _) => unreachable!("a tuple holds a scalar"),
        };
        self.converted(text, from, dtype)
    }
}

fn as_value(of: &Type) -> Option<&Data> {
    if let Type::Value(data) = of { Some(data) } else { None }
}
