//! A type scheme outside any table, in a form that depends on nothing but the type.

use indexmap::IndexSet;
use itir::limits::deep;
use rustc_hash::FxHashMap;

use crate::check::{self, Inference};
use crate::table::{Class, Head, Ty};
use crate::types::{Con, DimSet, Type, Types, class};

/// The type of a definition, with its generic variables and the constraints on them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scheme {
    /// Each distinct term once, after its operands.
    terms: Vec<Term>,
    /// The core, the shape, then the constraints.
    roots: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Term {
    /// The index tells variables of one class apart.
    Variable(usize, Class),
    Dims(DimSet),
    Compound(Head<Con>, [usize; 2]),
    Empty,
}

impl Scheme {
    pub(super) fn terms(&self) -> usize {
        self.terms.len()
    }

    /// The scheme that `inference` made last, which is that of its part.
    pub(super) fn export(inference: &mut Inference) -> Scheme {
        let Inference { types, schemes, .. } = inference;
        let scheme = schemes.last().expect("every part ends by generalising");
        let (mut ty, mut constraints) = (scheme.ty, scheme.constraints.clone());
        if types.is_exhausted() {
            (ty, constraints) =
                (Type { core: types.variable(class::FAULTY), shape: types.fresh() }, Vec::new());
        }
        let mut exporter = Exporter { types, terms: IndexSet::new(), done: FxHashMap::default() };
        let mut roots = vec![exporter.term(ty.core), exporter.term(ty.shape)];
        roots.extend(exporter.sorted(constraints));
        Scheme { terms: exporter.terms.into_iter().collect(), roots }
    }

    pub(super) fn import(&self, types: &mut Types) -> check::Scheme {
        let (start, mut made) = (types.now(), Vec::<Ty>::new());
        for term in &self.terms {
            made.push(match *term {
                Term::Variable(_, class) => types.variable(class),
                Term::Dims(dims) => types.dims(dims),
                Term::Compound(head, args) => types.term(head, args.map(|arg| made[arg])),
                Term::Empty => Ty::EMPTY,
            });
        }
        let mut roots: Vec<Ty> = self.roots.iter().map(|&root| made[root]).collect();
        let ty = Type { core: roots[0], shape: roots[1] };
        check::Scheme { start, ty, constraints: roots.split_off(2), generics: Vec::new() }
    }
}

struct Exporter<'a> {
    types: &'a mut Types,
    terms: IndexSet<Term>,
    done: FxHashMap<Ty, usize>,
}

impl Exporter<'_> {
    fn term(&mut self, ty: Ty) -> usize {
        let node = self.types.unfold(ty);
        if let Some(&index) = self.done.get(&node.ty) {
            return index;
        }
        let index = deep(|| match node.head {
            Head::Empty => self.add(Term::Empty),
            Head::Var(class) => self.add(Term::Variable(self.terms.len(), class)),
            Head::Con(Con::Dims(number)) => self.add(Term::Dims(self.types.theory.set(number))),
            Head::Con(con @ (Con::Union | Con::Join)) => {
                // A normal form leans to the left, and its order is an accident.
                let (mut rest, mut operands) = (node, Vec::new());
                while rest.con() == Some(con)
                    && (rest.ty == node.ty || !self.done.contains_key(&rest.ty))
                {
                    operands.push(rest.args[1]);
                    rest = self.types.get(rest.args[0]);
                }
                operands.push(rest.ty);
                let operands = self.sorted(operands).into_iter();
                operands
                    .reduce(|a, b| self.add(Term::Compound(node.head, [a, b])))
                    .expect("two at least")
            }
            head => {
                let args = node.args.map(|arg| self.term(arg));
                self.add(Term::Compound(head, args))
            }
        });
        self.done.insert(node.ty, index);
        index
    }

    fn add(&mut self, term: Term) -> usize {
        self.terms.insert_full(term).0
    }

    fn sorted(&mut self, mut terms: Vec<Ty>) -> Vec<usize> {
        let number = |variable| self.done.get(&variable).copied().unwrap_or(usize::MAX);
        terms.sort_by_cached_key(|&term| self.types.rank(term, number));
        terms.into_iter().map(|term| self.term(term)).collect()
    }
}
