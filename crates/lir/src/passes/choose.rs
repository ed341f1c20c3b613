//! Chooses between vectors and scalar code for a nest.
//!
//! Vectors win unless columns diverge in a `while`. Then lanes wait for the slowest, and their
//! elements are fetched one by one. A scalar loop pays for a mispredicted exit instead, and needs no
//! transposed tiles if columns are contiguous. So a search along contiguous columns runs as scalar
//! code, unless there is enough arithmetic around it.

use itir::limits::deep;
use itir::{BinaryOp, UnaryOp};
use rustc_hash::FxHashSet;

use super::loops::{chain, exits};
use super::vectorise::varying;
use super::{Context, transpose};
use crate::{Access, Expr, Intrinsic, Nest, Role, Stmt, VarId, statements};

/// The steps that a `while` is taken to make at one point.
const STEPS: f64 = 2.0;
/// What an array's way through a tile costs, in trips to memory. Nothing else runs while it is filled.
const TILE_TRIPS: f64 = 3.0;

pub(super) fn choose(nest: &mut Nest, context: &Context<'_>) {
    let (machine, function) = (context.machine, &nest.function);
    let Some(lanes) = chain(&function.body).find(|it| it.role == Role::Lanes) else { return };
    let needs_tiles = transpose::wants_tiles(function, context);
    nest.has_vectors = machine.has_vectors() && (machine.steers_cache || !needs_tiles);
    if !nest.has_vectors || !statements(&lanes.body).any(|stmt| matches!(stmt, Stmt::Loop(_))) {
        return;
    }
    // The carries of a scan, which are declared before its loop, belong to their columns.
    let carries = lanes.body.iter().filter(|_| chain(&lanes.body).next().is_some());
    let varying = varying(&lanes.body, carries.filter_map(Stmt::defines).collect(), lanes.index);
    let width = f64::from(machine.vector_bits.min(512) / 64);
    let mut estimate = Estimate {
        context,
        index: lanes.index,
        varying,
        width,
        scalar: 0.0,
        vector: 0.0,
        diverges: false,
    };
    estimate.block(&lanes.body, [1.0; 2]);
    nest.has_vectors = !estimate.diverges || estimate.vector <= estimate.scalar;
}

/// The costs of as many points as a vector holds.
struct Estimate<'a> {
    context: &'a Context<'a>,
    /// The index of the loop over lanes.
    index: VarId,
    varying: FxHashSet<VarId>,
    width: f64,
    scalar: f64,
    vector: f64,
    diverges: bool,
}

impl Estimate<'_> {
    /// `runs` says how often the block runs for a point, and for a vector.
    fn block(&mut self, block: &[Stmt], runs: [f64; 2]) {
        let cycles = self.context.machine.cycles;
        for stmt in block {
            for part in stmt.exprs().into_iter().flat_map(Expr::parts) {
                match part {
                    Expr::Load(access) => self.access(access, runs),
                    Expr::Call(Intrinsic::Maths(_), _) => self.add(cycles.transcendental, runs),
                    Expr::Binary(BinaryOp::Divides, _) | Expr::Unary(UnaryOp::Sqrt, _) => {
                        self.add(cycles.division, runs)
                    }
                    Expr::Unary(..) | Expr::Binary(..) | Expr::Select(_) => {
                        self.add(cycles.operation, runs)
                    }
                    _ => {}
                }
            }
            let mut inside = runs;
            match stmt {
                Stmt::Store(access, _) => self.access(access, runs),
                Stmt::Loop(body) if exits(body).any(|(condition, _)| self.varies(condition)) => {
                    self.diverges = true;
                    self.add(cycles.misprediction, runs);
                    // The longest of several runs grows about with the logarithm of their number.
                    inside = [runs[0] * STEPS, runs[1] * STEPS * (1.0 + self.width.log2() / 4.0)];
                }
                Stmt::Loop(_) => inside = runs.map(|it| it * STEPS),
                _ => {}
            }
            stmt.blocks().iter().for_each(|block| deep(|| self.block(block, inside)));
        }
    }

    fn access(&mut self, access: &Access, runs: [f64; 2]) {
        let (cycles, unit) = (self.context.machine.cycles, self.context[access.array].unit_axis);
        let follows_lanes = |index: &Expr| *index.split_offset().0 == Expr::Var(self.index);
        let is_gathered =
            access.indices().any(|(_, index)| self.varies(index) && !follows_lanes(index));
        let is_strided =
            access.indices().any(|(axis, index)| follows_lanes(index) && Some(axis) != unit);
        self.add(cycles.load, runs);
        if is_gathered || is_strided && runs[0] > 1.0 {
            self.vector += runs[1] * self.width * f64::from(cycles.lane);
        } else if is_strided {
            self.vector += TILE_TRIPS * f64::from(cycles.traffic);
        }
    }

    fn add(&mut self, cycles: u32, [scalar, vector]: [f64; 2]) {
        self.scalar += f64::from(cycles) * scalar * self.width;
        self.vector += f64::from(cycles) * vector;
    }

    fn varies(&self, expr: &Expr) -> bool {
        expr.variables().any(|it| it == self.index || self.varying.contains(&it))
    }
}
