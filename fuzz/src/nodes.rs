//! Makes a module from any bytes. Its names are all in scope, but its types are left to chance.

use arbitrary::{Result, Unstructured};
use itir::build::*;
use itir::{Annotation, Builtin, Connectivity, Dims, Dtype, Module, OffsetMeaning, Scalar};

pub(crate) fn module(bytes: &[u8]) -> Result<Module> {
    Generator { bytes: Unstructured::new(bytes), scope: Vec::new() }.module()
}

const DIMENSIONS: &[&str] = &["I", "K", "Vertex", "Edge", "V2E", "E2V"];
const OFFSETS: &[&str] = &["V2E", "E2V", "Koff", "I", "Undeclared"];
const DEPTH: usize = 12;

struct Generator<'a> {
    bytes: Unstructured<'a>,
    scope: Vec<Var>,
}

impl Generator<'_> {
    fn module(&mut self) -> Result<Module> {
        let mut module = ModuleBuilder::default();
        let v2e = Connectivity::new("Vertex", "Edge", "V2E", 6).with_skip(true);
        let e2v = Connectivity::new("Edge", "Vertex", "E2V", 2);
        module.grid().declare_offset("V2E", OffsetMeaning::Connectivity(v2e));
        module.grid().declare_offset("E2V", OffsetMeaning::Connectivity(e2v));
        module.grid().declare_offset("Koff", OffsetMeaning::Along("K".into()));
        for _ in 0..self.bytes.int_in_range(0..=2)? {
            let value = self.term(DEPTH)?;
            let _ = module.define(self.var()?, value);
        }
        let module = if self.bytes.arbitrary()? {
            module.program(self.program()?);
            module.finish()
        } else {
            module.finish_with(self.term(DEPTH)?)
        };
        Ok(module.expect("every variable is in scope"))
    }

    fn program(&mut self) -> Result<ProgramBuilder> {
        let mut program = ProgramBuilder::new("p");
        for parameter in self.several(Self::var)? {
            let _ = program.parameter(parameter);
        }
        if self.bytes.arbitrary()? {
            let (domain, element) = (self.term(DEPTH)?, self.annotation(2)?);
            let _ = program.temporary(self.var()?, domain, element);
        }
        for statement in self.several(Self::statement)? {
            program.push(statement);
        }
        Ok(program)
    }

    fn statement(&mut self) -> Result<Stmt> {
        let write = set_at(self.term(2)?, self.term(4)?, self.term(DEPTH)?);
        Ok(match self.bytes.int_in_range(0..=4)? {
            3 => if_else(self.term(3)?, [write], []),
            4 => for_("step", self.term(2)?, self.term(2)?, true, [write]),
            _ => write,
        })
    }

    fn term(&mut self, depth: usize) -> Result<Term> {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf() };
        let mark = self.scope.len();
        let term = match self.bytes.int_in_range(0..=7)? {
            0..=2 => self.leaf()?,
            3 | 4 => call(self.builtin()?, self.several(|inner| inner.term(depth))?),
            5 => call(self.term(depth)?, self.several(|inner| inner.term(depth))?),
            6 => function(self.several(Self::var)?, self.term(depth)?),
            _ => {
                let value = self.term(depth)?;
                bind([(self.var()?, value)], self.term(depth)?)
            }
        };
        self.scope.truncate(mark);
        Ok(term)
    }

    fn leaf(&mut self) -> Result<Term> {
        Ok(match self.bytes.int_in_range(0..=13)? {
            0..=4 if !self.scope.is_empty() => self.bytes.choose(&self.scope)?.into(),
            5 => self.builtin()?.into(),
            6 => 1.5.into(),
            7 => Scalar::zero(*self.bytes.choose(Dtype::ALL)?).into(),
            8 => axis(self.bytes.choose(DIMENSIONS)?),
            9 => offset(self.bytes.choose(OFFSETS)?),
            10 => offset_index(self.bytes.int_in_range(-1..=7)?),
            11 => cartesian_offset(self.bytes.choose(DIMENSIONS)?, self.bytes.choose(DIMENSIONS)?),
            12 => infinity(),
            _ => self.bytes.int_in_range(-1..=3)?.into(),
        })
    }

    fn builtin(&mut self) -> Result<Builtin> {
        self.bytes.choose_iter(Vec::from_iter(Builtin::all()))
    }

    /// A new variable, which enters the scope.
    fn var(&mut self) -> Result<Var> {
        let annotation = if self.bytes.arbitrary()? { Some(self.annotation(3)?) } else { None };
        let var = Var::new(&format!("x{}", self.scope.len())).typed(annotation);
        self.scope.push(var.clone());
        Ok(var)
    }

    fn annotation(&mut self, depth: usize) -> Result<Annotation> {
        let kind = self.bytes.int_in_range(0..=if depth == 0 { 1 } else { 6 })?;
        let inner = |generator: &mut Self| generator.annotation(depth - 1);
        Ok(match kind {
            0 => Annotation::Scalar(*self.bytes.choose(Dtype::ALL)?),
            1 => Annotation::Inferred,
            2 => Annotation::Tuple(self.several(inner)?),
            3 => {
                Annotation::List(inner(self)?.into(), self.dims()?.and_then(|mut dims| dims.pop()))
            }
            4 => Annotation::Field(self.dims()?, inner(self)?.into()),
            5 => Annotation::Array(self.bytes.int_in_range(0..=2)?, inner(self)?.into()),
            _ => Annotation::Iterator(self.dims()?, self.dims()?, inner(self)?.into()),
        })
    }

    fn dims(&mut self) -> Result<Dims> {
        let dims = self.several(|generator| Ok((*generator.bytes.choose(DIMENSIONS)?).into()))?;
        Ok(self.bytes.arbitrary::<bool>()?.then_some(dims))
    }

    fn several<T>(&mut self, mut one: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.bytes.int_in_range(0..=4)?).map(|_| one(self)).collect()
    }
}
