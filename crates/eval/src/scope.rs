//! What an expression is evaluated in: the lambdas around it, and the calls that led to it.

use itir::{Dtype, ExprId};
use itir_infer::GenericId;
use rustc_hash::FxHashMap;

use crate::region::Position;
use crate::shared::Shared;
use crate::value::Value;

/// The parameters of the enclosing lambdas, and the dtypes of the generics in force.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    frame: Option<Shared<Frame>>,
    generics: Option<Shared<Vec<(GenericId, Dtype)>>>,
}

/// The arguments of one call of a lambda.
pub(crate) struct Frame {
    pub(crate) values: Vec<Value>,
    /// The call, if it is a `let`: a generic function among its operands is evaluated again.
    pub(crate) binder: Option<ExprId>,
    pub(crate) outer: Scope,
    depth: usize,
    /// A frame further out, chosen as in a skew-binary list so that a search is logarithmic.
    jump: Option<Shared<Frame>>,
}

impl Scope {
    /// How many lambdas enclose it. For one expression that is always the same.
    pub(crate) fn depth(&self) -> usize {
        depth(&self.frame)
    }

    pub(crate) fn enter(&self, values: Vec<Value>, binder: Option<ExprId>) -> Scope {
        let near = self.frame.as_ref().and_then(|frame| frame.jump.as_ref());
        let jump = match near {
            Some(near) if self.depth() - near.depth == near.depth - depth(&near.jump) => &near.jump,
            _ => &self.frame,
        };
        let (outer, depth, jump) = (self.clone(), self.depth() + 1, jump.clone());
        let frame = Frame { values, binder, outer, depth, jump };
        Scope { frame: Some(frame.into()), generics: self.generics.clone() }
    }

    /// The enclosing frame whose own scope has this depth.
    pub(crate) fn frame(&self, wanted: usize) -> Option<&Frame> {
        let mut frame = self.frame.as_deref()?;
        while frame.depth > wanted {
            let next = if depth(&frame.jump) >= wanted { &frame.jump } else { &frame.outer.frame };
            frame = next.as_deref()?;
        }
        Some(frame)
    }

    pub(crate) fn generic(&self, id: GenericId) -> Option<Dtype> {
        self.generics.as_ref()?.iter().find(|(own, _)| *own == id).map(|&(_, dtype)| dtype)
    }

    pub(crate) fn with_generics(&self, mut generics: Vec<(GenericId, Dtype)>) -> Scope {
        generics.extend(self.generics.iter().flat_map(|outer| outer.iter()));
        Scope { frame: self.frame.clone(), generics: Some(generics.into()) }
    }
}

fn depth(frame: &Option<Shared<Frame>>) -> usize {
    frame.as_ref().map_or(0, |frame| frame.depth)
}

/// A chain of calls. It is the same at every position, in the survey and in the run, and so it
/// tells one application of a scan from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Chain(u32);

/// What a [`Chain`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    /// A call in the program.
    Call(ExprId),
    /// One of several calls that a builtin makes, such as one for each element of a list.
    Turn(usize),
}

/// Every chain met so far, by all but its last link and that link.
#[derive(Default)]
pub(crate) struct Chains(FxHashMap<(Chain, Link), Chain>);

impl Chains {
    pub(crate) fn extend(&mut self, chain: Chain, link: Link) -> Chain {
        let fresh = Chain(self.0.len() as u32 + 1);
        *self.0.entry((chain, link)).or_insert(fresh)
    }
}

/// Who calls a function, and where the enclosing stencil stands.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) chain: Chain,
    pub(crate) position: Shared<Position>,
    /// Whether a lifted stencil is among the callers.
    pub(crate) lifted: bool,
}

impl Caller {
    pub(crate) fn at(&self, position: Position) -> Caller {
        Caller { position: position.into(), ..*self }
    }
}

impl Default for Caller {
    fn default() -> Self {
        Caller { chain: Chain::default(), position: Position::default().into(), lifted: false }
    }
}
