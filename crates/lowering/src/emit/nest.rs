//! One loop nest as scalar code, for a CPU's block or for a GPU's thread.

use indexmap::IndexSet;
use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar};
use itir_lir::{
    self as lir, Access, Block, Effect, Expr, For, Function, Hint, Intrinsic, Proof, Role, Stmt,
    Type, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, id, place};
use crate::Target;
use crate::graph::DimId;
use crate::loops::{
    ArrayId, Base, Bounds, Coordinate, Element, Instruction, Kernel, Loops, Nest, Op, ValueId,
};
use crate::program::Range;

impl Emitter<'_> {
    pub(super) fn nest(&mut self, kernel: &Kernel, nest: &Nest) -> lir::Nest {
        let (function, loops, values, carries, whiles, head) = Default::default();
        let used = nest.computed().map(|value| &nest[value].op);
        let members = used.filter(|op| matches!(op, Op::State(..) | Op::Final(..))).collect();
        let mut writer =
            Writer { emitter: self, nest, function, loops, values, carries, whiles, members, head };
        writer.enter(kernel);
        let body = writer.loops();
        let Writer { mut function, loops, head, .. } = writer;
        function.body = [head, body].concat();
        let lanes = nest.lanes.filter(|_| self.target == Target::Cpu);
        let (target, summary) = summary(self.loops, nest);
        lir::Nest {
            target,
            summary,
            function,
            operations: nest.values.len(),
            lanes: lanes.and_then(|range| loops[&range.dim].1).map(Expr::from),
            most_lanes: lanes.and(nest.most_lanes),
            has_vectors: false,
            has_short_rows: lanes.is_some_and(|range| self.loops.columns.contains(range.dim)),
            all_rows: lanes.and(nest.outer.last()).map(|&range| self.scalars.range(range)),
            updates_in_place: nest.updates().next().is_some(),
            is_transposed_copy: nest.transposes && nest.scan.is_none(),
        }
    }
}

/// What a nest stores with its place, and a sentence that adds the named stencils on the way.
fn summary(loops: &Loops, nest: &Nest) -> (String, String) {
    let list = |names: IndexSet<&str>| Vec::from_iter(names).join(", ");
    let stored = list(nest.writes().map(|element| loops[element.array].name.as_str()).collect());
    let computed = nest.computed().filter(|&value| !matches!(nest[value].op, Op::Load(_)));
    let stencils = list(computed.filter_map(|value| nest[value].name.as_deref()).collect());
    let verb = if nest.scan.is_some() { "Scans into" } else { "Computes" };
    let with = if stencils.is_empty() { "" } else { ", with " };
    let target = stored + &place(loops, nest.span);
    let sentence = format!("{verb} {target}{with}{stencils}.");
    (target, sentence)
}

struct Writer<'a, 'e> {
    emitter: &'a mut Emitter<'e>,
    nest: &'a Nest,
    function: Function,
    /// Each dimension's index, and its range unless a GPU thread has just one index of it.
    loops: FxHashMap<DimId, (VarId, Option<VarId>)>,
    values: FxHashMap<ValueId, VarId>,
    /// The members of a scan's state that a later level reads.
    carries: FxHashMap<usize, VarId>,
    /// For each member of each `while`: its state, and its result.
    whiles: FxHashMap<(usize, usize), [VarId; 2]>,
    /// The states and results among those that anything reads.
    members: FxHashSet<&'a Op>,
    /// What comes before all else.
    head: Block,
}

impl Writer<'_, '_> {
    /// Defines the range of each loop, and returns if one is empty.
    fn enter(&mut self, kernel: &Kernel) {
        let (nest, loops) = (self.nest, self.emitter.loops);
        let is_stripped =
            |range: &Range| nest.lanes == Some(*range) && loops.columns.contains(range.dim);
        let mut tests = Vec::from_iter(
            (!loops.graph.is(nest.live, true)).then(|| self.emitter.scalars.value(nest.live)),
        );
        if kernel.strip.is_some() && !nest.lanes.iter().any(is_stripped) {
            tests.push(Intrinsic::IsFirstStrip.of([]));
        }
        for range in nest.outer.iter().chain(&nest.lanes) {
            let (name, all) =
                (&loops.dimensions[range.dim.index()].name, self.emitter.scalars.range(*range));
            let index = self.function.variable(name, Type::Index);
            let own = match (
                kernel.blocks.iter().position(|(it, _)| it.dim == range.dim),
                kernel.strip,
            ) {
                (Some(axis), _) if self.emitter.target == Target::Cuda => {
                    let thread = Intrinsic::ThreadIndex(
                        kernel.blocks.len() - 1 - axis,
                        kernel.blocks[axis].1,
                    );
                    self.head.push(Stmt::Let(index, thread.of([])));
                    tests.push(all.start().binary(BinaryOp::LessEqual, index.into()));
                    tests.push(Expr::from(index).binary(BinaryOp::Less, all.stop()));
                    self.loops.insert(range.dim, (index, None));
                    continue;
                }
                (Some(axis), _) => {
                    let (low, high) = nest.margins.along(range.dim);
                    Intrinsic::Block(axis).of([]).moved(low, high).meet(all)
                }
                (None, Some(length)) if is_stripped(range) => {
                    Intrinsic::ThreadStrip(length).of([]).meet(all)
                }
                (None, _) => all,
            };
            let variable = self.function.variable(&format!("{name}_range"), Type::Range);
            self.head.push(Stmt::Let(variable, own));
            tests.push(!Intrinsic::IsEmpty.of([variable.into()]));
            self.loops.insert(range.dim, (index, Some(variable)));
        }
        if !tests.is_empty() {
            self.head.push(Stmt::when(!Intrinsic::All.of(tests), [Stmt::Return]));
        }
    }

    /// The loops, with the instructions of each depth inside them.
    fn loops(&mut self) -> Block {
        let nest = self.nest;
        let carries = self.carries();
        let outer = nest.depths[..nest.innermost()].iter();
        let mut depths = Vec::from_iter(outer.map(|instructions| self.instructions(instructions)));
        let mut body = self.innermost();
        let mut ranges = nest.outer.clone();
        let lanes = nest.lanes.filter(|_| self.emitter.target == Target::Cpu);
        if let Some(forward) = nest.scan {
            let axis = match nest.lanes.filter(|_| lanes.is_none()) {
                Some(axis) => axis,
                None => {
                    body.splice(0..0, depths.pop().unwrap_or_default());
                    ranges.pop().expect("a scan has a loop over its axis")
                }
            };
            body = [carries, self.repeat(axis, Role::Scan, forward, body)].concat();
        }
        match (lanes, nest.lanes) {
            (Some(range), _) => body = self.repeat(range, Role::Lanes, true, body),
            (None, Some(range)) if nest.scan.is_none() => {
                body = self.repeat(range, Role::Plain, true, body)
            }
            _ => {}
        }
        for range in ranges.into_iter().rev() {
            body.splice(0..0, depths.pop().unwrap_or_default());
            body = self.repeat(range, Role::Plain, true, body);
        }
        [depths.concat(), body].concat()
    }

    fn repeat(&self, range: Range, role: Role, forward: bool, body: Block) -> Block {
        match self.loops[&range.dim] {
            (index, Some(range)) => {
                vec![For { role, forward, ..For::new(index, range.into(), body) }.into()]
            }
            (_, None) => body,
        }
    }

    /// Declares the members of a scan's state that a later level reads.
    fn carries(&mut self) -> Block {
        let nest = self.nest;
        // The details of a message in several pieces are carried too, and may be anything while
        // there is no fault.
        let has_details = self.emitter.loops.faults.iter().any(|site| site.pieces.len() > 1);
        let overruns =
            if has_details || nest.scan.is_none() { Vec::new() } else { nest.overrun_carries() };
        let mut declarations = Vec::new();
        for value in nest.computed() {
            if let Op::Carry(member) = nest[value].op {
                let carry = self.function.variable("carry", Type::Scalar(nest[value].dtype));
                self.function.variables[carry.index()].is_usually_zero = overruns.contains(&member);
                self.carries.insert(member, carry);
                declarations.push(self.zeroed(carry));
            }
        }
        declarations
    }

    fn innermost(&mut self) -> Block {
        let (nest, mut body) = (self.nest, Vec::new());
        for value in
            nest.computed().filter(|&it| nest[it].escapes && !matches!(nest[it].op, Op::Scalar(_)))
        {
            let variable = self.variable(value);
            body.push(self.zeroed(variable));
        }
        body.extend(self.instructions(&nest.depths[nest.innermost()]));
        body.extend(nest.stores.iter().map(|(element, value)| self.store(element, *value)));
        for (member, &next) in nest.carries.iter().enumerate() {
            let carry = self.carries.get(&member).copied();
            body.extend(carry.map(|carry| Stmt::Overwrite(carry.into(), self.operand(next))));
        }
        for (site, details) in &nest.faults {
            let words = [site].into_iter().chain(details).map(|&word| self.operand(word));
            body.push(Stmt::Do(Effect::NoteFault, words.collect()));
        }
        body
    }

    fn store(&mut self, element: &Element, value: ValueId) -> Stmt {
        let (access, mut value) = (self.access(element, &[]), self.operand(value));
        if self.emitter.loops[element.array].dtype == Dtype::Bool {
            value = value.cast(Type::Scalar(access.element));
        }
        let store = Stmt::Store(access.into(), vec![value]);
        match element.condition {
            Some(condition) => Stmt::when(self.operand(condition), [store]),
            None => store,
        }
    }

    fn instructions(&mut self, instructions: &[Instruction]) -> Block {
        let mut block = Vec::new();
        for instruction in instructions {
            match *instruction {
                Instruction::Compute(value) if matches!(self.nest[value].op, Op::Scalar(_)) => {}
                Instruction::Compute(value) => {
                    if let Op::Update(ref element, stored, _) = self.nest[value].op {
                        block.push(self.store(element, stored));
                    }
                    let (expr, variable) = (self.operation(value), self.variable(value));
                    block.push(match self.nest[value].escapes {
                        true => Stmt::Overwrite(variable.into(), expr),
                        false => Stmt::Let(variable, expr),
                    });
                }
                Instruction::If(condition, holds, ref body) => {
                    let is_edge = !holds && Some(condition) == self.nest.interior;
                    let hint = if is_edge { Hint::Rare } else { Hint::None };
                    let condition = Expr::from(self.variable(condition));
                    let body = deep(|| self.instructions(body));
                    block.push(Stmt::If(if holds { condition } else { !condition }, hint, body));
                }
                Instruction::While(instance, ref test, ref step) => {
                    block.extend(deep(|| self.while_loop(instance, test, step)));
                }
            }
        }
        block
    }

    /// Each member has a state and a result. In vectors only the result is masked, so that no step
    /// waits for the test before it.
    fn while_loop(&mut self, instance: usize, test: &[Instruction], step: &[Instruction]) -> Block {
        let (nest, mut block) = (self.nest, Vec::new());
        let repeat = &nest.whiles[instance];
        for (member, &value) in repeat.init.iter().chain(&repeat.kept).enumerate() {
            let ty = Type::Scalar(nest[value].dtype);
            let [state, result] = ["state", "result"].map(|name| self.function.variable(name, ty));
            self.whiles.insert((instance, member), [state, result]);
            if member < repeat.init.len() {
                block.push(Stmt::Declare(state, Some(self.operand(value))));
                block.push(Stmt::Declare(result, Some(state.into())));
            } else {
                block.push(self.zeroed(result));
            }
        }
        let mut body = Vec::new();
        if let Some((limit, member)) = repeat.limit {
            let (steps, [_, count]) =
                (self.function.variable("steps", Type::Index), self.whiles[&(instance, member)]);
            let mut is_over =
                self.operand(limit).cast(Type::Index).binary(BinaryOp::Less, steps.into());
            if self.emitter.target == Target::Cpu {
                is_over = is_over.binary(BinaryOp::Or, Intrinsic::ShouldStop.of([steps.into()]));
            }
            let record =
                Stmt::Assign(count.into(), Expr::from(steps).cast(self.function[count].ty));
            block.push(Stmt::Declare(steps, Some(Expr::Index(0))));
            body.push(Stmt::If(is_over, Hint::Rare, vec![record, Stmt::Break]));
            body.push(Stmt::Overwrite(steps.into(), Expr::from(steps).plus(1)));
        }
        body.extend(self.instructions(test));
        for (member, &value) in (repeat.init.len()..).zip(&repeat.kept) {
            body.push(Stmt::Assign(
                self.whiles[&(instance, member)][1].into(),
                self.operand(value),
            ));
        }
        body.push(Stmt::when(!self.operand(repeat.condition), [Stmt::Break]));
        body.extend(self.instructions(step));
        for (member, &next) in repeat.next.iter().enumerate() {
            let [state, result] = self.whiles[&(instance, member)];
            if self.members.contains(&Op::State(instance, member)) {
                body.push(Stmt::Overwrite(state.into(), self.operand(next)));
            }
            let is_count = repeat.limit.is_some_and(|(_, count)| member == count);
            if !is_count && self.members.contains(&Op::Final(instance, member)) {
                body.push(Stmt::Assign(result.into(), self.operand(next)));
            }
        }
        block.push(Stmt::Loop(body));
        block
    }

    fn operation(&mut self, value: ValueId) -> Expr {
        let nest = self.nest;
        let ty = Type::Scalar(nest[value].dtype);
        match nest[value].op {
            Op::Scalar(node) => self.emitter.scalars.value(node),
            Op::Index(dim) => Expr::from(self.loops[&dim].0).cast(ty),
            Op::Load(ref element) => {
                match Expr::Load(self.access(element, &nest[value].guards).into()) {
                    load if ty == Type::BOOL => load.cast(ty),
                    load => load,
                }
            }
            Op::Update(..) => Expr::Const(false.into()),
            Op::Unary(op, a) => Expr::Unary(op, self.operand(a).into()),
            Op::Binary(op, a, b) => self.operand(a).binary(op, self.operand(b)),
            Op::Cast(a) => self.operand(a).cast(ty),
            Op::Clamp(a, field, axis) => {
                let array = id(self.emitter.loops, ArrayId::Field(field));
                let extent = Intrinsic::Extent(array, axis).of([]);
                let below =
                    self.operand(a).binary(BinaryOp::Minimum, extent.stop().plus(-1).cast(ty));
                below.binary(BinaryOp::Maximum, extent.start().cast(ty))
            }
            Op::Select(_, condition, a, b) => {
                self.operand(condition).select(self.operand(a), self.operand(b))
            }
            Op::Uncertain(a) => self.operand(a),
            Op::Carry(member) => self.carries[&member].into(),
            Op::State(instance, member) => self.whiles[&(instance, member)][0].into(),
            Op::Final(instance, member) => self.whiles[&(instance, member)][1].into(),
        }
    }

    /// A final store has no `bounds`, since extent inference counts all of them.
    fn access(&mut self, element: &Element, guards: &[(ValueId, bool)]) -> Access {
        let (array, arrays) = (id(self.emitter.loops, element.array), self.emitter.arrays);
        let guards = Vec::from_iter(guards.iter().map(|&(it, holds)| (self.variable(it), holds)));
        let subscripts = element.index.iter().enumerate().map(|(axis, &coordinate)| {
            let proof = match element.bounds.get(axis) {
                Some(Bounds::Always) if matches!(element.array, ArrayId::Table(_)) => Proof::Slot,
                Some(Bounds::Always) | None => Proof::Inferred(Vec::new()),
                Some(Bounds::Inferred) => Proof::Inferred(guards.clone()),
                Some(Bounds::Clamped) => Proof::Clamped,
                Some(Bounds::Unknown) => Proof::Unknown,
            };
            (self.index(coordinate), proof)
        });
        Access::new(array, &arrays[array.index()], subscripts)
    }

    fn index(&mut self, Coordinate { base, offset }: Coordinate) -> Expr {
        match base {
            Base::Zero => Expr::Index(offset.into()),
            Base::Loop(dim) => Expr::from(self.loops[&dim].0).plus(offset.into()),
            Base::Computed(value) => self.operand(value).cast(Type::Index).plus(offset.into()),
        }
    }

    fn operand(&mut self, value: ValueId) -> Expr {
        match self.nest[value].op {
            Op::Scalar(_) => self.operation(value),
            _ => self.variable(value).into(),
        }
    }

    /// A scalar gets one only as the condition of a branch, so that proofs can name it.
    fn variable(&mut self, value: ValueId) -> VarId {
        if let Some(&variable) = self.values.get(&value) {
            return variable;
        }
        let name = match &self.nest[value].op {
            Op::Load(element) => &self.emitter.loops[element.array].name,
            _ => self.nest[value].name.as_deref().unwrap_or_default(),
        };
        let variable = self.function.variable(name, Type::Scalar(self.nest[value].dtype));
        self.values.insert(value, variable);
        if let Op::Scalar(_) = self.nest[value].op {
            let scalar = self.operation(value);
            self.head.push(Stmt::Let(variable, scalar));
        }
        variable
    }

    fn zeroed(&self, variable: VarId) -> Stmt {
        Stmt::Declare(
            variable,
            self.function[variable].ty.dtype().map(|it| Expr::Const(Scalar::zero(it))),
        )
    }
}
