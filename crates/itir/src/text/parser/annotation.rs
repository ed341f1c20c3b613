//! Declared types.

use super::{Parsed, Parser};
use crate::text::lexer::Kind;
use crate::{Annotation, Diagnostic, Dims, Dtype, limits};

impl Parser<'_> {
    pub(super) fn annotation(&mut self) -> Parsed<Annotation> {
        self.annotation_at(1)
    }

    fn annotation_at(&mut self, depth: usize) -> Parsed<Annotation> {
        if depth > limits::ANNOTATION_DEPTH {
            let limit = limits::ANNOTATION_DEPTH;
            let message = format!("a declared type nests deeper than {limit} levels");
            return Err(self.past_limit(Diagnostic::new("E0110", message)));
        }
        self.count_node()?;
        let token = self.expect(Kind::Name, "a type")?;
        if let Some(dtype) = Dtype::from_name(token.text) {
            return Ok(Annotation::Scalar(dtype));
        }
        let inner = |parser: &mut Self| parser.annotation_at(depth + 1);
        let annotation = match token.text {
            "_" => return Ok(Annotation::Inferred),
            "tuple" => {
                self.expect(Kind::OpenBracket, "`[`")?;
                return self.list((Kind::CloseBracket, "]"), inner).map(Annotation::Tuple);
            }
            "List" => {
                self.expect(Kind::OpenBracket, "`[`")?;
                let element = inner(self)?;
                let local = if self.eat(Kind::Comma) { Some(self.dimension()?) } else { None };
                Annotation::List(element.into(), local)
            }
            "ListType" => return self.python_list(),
            "Array" => {
                self.expect(Kind::OpenBracket, "`[`")?;
                let rank = self.rank()?;
                self.expect(Kind::Comma, "`,`")?;
                Annotation::Array(rank, inner(self)?.into())
            }
            "Field" => {
                self.expect(Kind::OpenBracket, "`[`")?;
                Annotation::Field(self.dims()?, inner(self)?.into())
            }
            "It" => {
                self.expect(Kind::OpenBracket, "`[`")?;
                Annotation::Iterator(self.dims()?, self.dims()?, inner(self)?.into())
            }
            _ => {
                let dtypes: Vec<&str> = Dtype::ALL.iter().map(|dtype| dtype.name()).collect();
                let help = format!(
                    "the types are {}, `tuple[…]`, `List[…]`, `Array[…]`, `Field[…]`, `It[…]` and `_`",
                    dtypes.join(", ")
                );
                let error = Diagnostic::new("E0103", format!("`{}` is no type", token.name()));
                return Err(
                    self.fail(error.with_label(Some(self.span_of(token)), "").with_help(help))
                );
            }
        };
        self.expect(Kind::CloseBracket, "`]`")?;
        Ok(annotation)
    }

    fn rank(&mut self) -> Parsed<u32> {
        match self.token.text.parse() {
            Ok(rank) if self.eat(Kind::Number) => Ok(rank),
            _ => Err(self.expected("the rank of the array")),
        }
    }

    /// GT4Py prints the type of a temporary of lists as Python's `repr`, of which this is the rest:
    /// `(element_type=ScalarType(kind=<ScalarKind.FLOAT64: 11>, …), offset_type=Dimension(value='V2E', …))`
    fn python_list(&mut self) -> Parsed<Annotation> {
        let Some(repr) = self.at(Kind::OpenParen).then(|| self.lexer.parenthesised()).flatten()
        else {
            return Err(self.expected("the fields of a `ListType`"));
        };
        let between = |open: &str, close: char| repr.split_once(open)?.1.split(close).next();
        let dtype = between("element_type=ScalarType(kind=<ScalarKind.", ':')
            .filter(|_| repr.starts_with("element_type=ScalarType"))
            .and_then(|kind| Dtype::from_name(&kind.to_lowercase()));
        let element = dtype.map_or(Annotation::Inferred, Annotation::Scalar);
        let local = between("offset_type=Dimension(value='", '\'');
        self.advance();
        Ok(Annotation::List(element.into(), local.map(Into::into)))
    }

    /// `_`, one dimension or several in brackets; then a comma.
    fn dims(&mut self) -> Parsed<Dims> {
        let dims = if self.eat_word("_") || self.eat(Kind::Ellipsis) {
            None
        } else if self.eat(Kind::OpenBracket) {
            Some(self.list((Kind::CloseBracket, "]"), |parser| {
                parser.count_node()?;
                parser.dimension()
            })?)
        } else {
            Some(vec![self.dimension()?])
        };
        self.expect(Kind::Comma, "`,`")?;
        Ok(dims)
    }
}
