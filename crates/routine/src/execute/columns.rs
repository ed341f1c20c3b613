//! Runs a sweep as scans, whose state holds the values that were assigned at earlier levels.
//!
//! A scan computes all members of its state wherever one of them is read. Variables with different
//! extents therefore go into different scans, the widest first, and the sweep's body is executed
//! once for each scan.
//!
//! A variable that is accessed at computed indices, or assigned at several levels, is an
//! [array](super::arrays) in the state. That has no value for each level that a later scan could
//! read, so a later scan that needs it computes it again.

use indexmap::{IndexMap, IndexSet};
use itir::{BinaryOp, Diagnostic, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::boxes::{Written, levels, note_written, with_levels};
use super::{Executor, Mode, lockstep};
use crate::extent::{Extent, Size, domain};
use crate::fields::{Dimension, FieldId, Limit, Loop, LoopId, LoopKind, Test};
use crate::flat::{Assign, Read, Step, Sweep, VariableId, assignments, formulas};
use crate::{Axes, Axis, Bound, Region};

/// The most earlier levels of one variable that a scan's state holds.
const HISTORY: i32 = 64;

/// The state of one execution of a sweep's body.
///
/// Meanwhile a variable stands for its value at the level that is assigned. If the sweep assigns
/// `a[K + 1]`, the field of `a` at level `k` is the value of `a` at `k + 1`.
pub(super) struct Columns {
    /// The step from one level to the next.
    direction: i32,
    scan: LoopId,
    swept: IndexMap<VariableId, SweptVariable>,
    /// The members of the scan's state. Each is a variable and an age: the value that was assigned
    /// that many levels ago.
    members: IndexSet<(VariableId, i32)>,
}

/// A variable that a sweep assigns.
#[derive(Clone, Copy)]
struct SweptVariable {
    is_array: bool,
    /// The vertical offset of all its assignments, unless it is an array.
    offset: i32,
    /// The extent of its last assignment.
    extent: Extent,
    /// What it held before the sweep.
    old: FieldId,
    /// The region of the levels at which it is assigned.
    assigned: FieldId,
    /// The region of the columns where it may change.
    changes: FieldId,
    history: History,
}

#[derive(Clone, Copy)]
enum History {
    /// It belongs to a later scan.
    Pending,
    InState,
    /// The field of its value after each level.
    Known(FieldId),
}

impl Executor<'_> {
    /// Runs a sweep as scans, and returns whether that was possible. If not, the caller must
    /// restore the values of the variables.
    pub(super) fn by_columns(&mut self, sweep: &Sweep, column: Extent) -> Result<bool, Diagnostic> {
        let Some(mut swept) =
            self.swept_variables(sweep).filter(|swept| self.stays_in_columns(sweep, swept))
        else {
            return Ok(false);
        };
        let mut groups: IndexMap<(Extent, Axes), Vec<VariableId>> = IndexMap::new();
        for (&variable, entry) in &swept {
            let axes = self.flat[variable].axes.without(Axis::K.into());
            groups.entry((entry.extent, axes)).or_default().push(variable);
        }
        groups.sort_by_cached_key(|(extent, axes), _| {
            let halo = Axes::IJ.iter().map(|axis| extent.halo(axis));
            (
                axes.iter().count(),
                -halo.map(|(before, after)| i64::from(before) + i64::from(after)).sum::<i64>(),
            )
        });
        let (before, mut written) = (self.values.clone(), Written::new());
        note_written(self.flat, with_levels(&sweep.sections), &mut written);
        for (&variable, _) in swept.iter().filter(|(_, entry)| entry.is_array) {
            let Some(boxes) = written.get(&variable) else { return Ok(false) };
            let array = self.column_array(variable, boxes, sweep);
            self.arrays.insert(variable, array);
        }
        for group in groups.values() {
            self.values.clone_from(&before);
            group.iter().for_each(|variable| swept[variable].history = History::InState);
            match self.scan(sweep, column, swept, group)? {
                Some(known) => swept = known,
                None => return Ok(false),
            }
        }
        self.mode = Mode::Parallel;
        for (variable, entry) in swept {
            let History::Known(history) = entry.history else {
                unreachable!("every group has been scanned")
            };
            self.values[variable.index()] = match self.arrays.remove(&variable) {
                Some(array) => {
                    self.note_element(variable, array.component.as_deref());
                    let mut elements = self.fields.elements(history, &array.sides);
                    if !self.flat[variable].axes.contains(Axis::K) {
                        // The scan's result has the same array at every level.
                        let (start, _) = self
                            .fields
                            .range(column, Axis::K)
                            .expect("a column lies in the domain");
                        elements = self.fields.jump(elements, vec![(Dimension::K, start)], column);
                    }
                    self.after_loop(&array, elements)
                }
                None => self.after_sweep(variable, entry, history, sweep.forward, column),
            };
        }
        Ok(true)
    }

    /// The variables that a sweep assigns; `None` if one of its assignments runs nowhere.
    fn swept_variables(&mut self, sweep: &Sweep) -> Option<IndexMap<VariableId, SweptVariable>> {
        let (flat, mut swept) = (self.flat, IndexMap::new());
        for (interval, steps) in &sweep.sections {
            let Some(levels) = levels(*interval) else { continue };
            let (section, mut seen) =
                (self.fields.inside(levels, Axis::K.into()), FxHashSet::default());
            for assign in assignments(steps)
                .into_iter()
                .filter(|one| flat[one.target.variable].depth <= sweep.depth)
            {
                let Read { variable, offset: [_, _, offset], variable_k, .. } = assign.target;
                let bounded = if flat[variable].home.is_some() {
                    flat[variable].axes
                } else {
                    Axes::default()
                };
                let changes =
                    self.fields.inside(domain(Size::Any), bounded.without(Axis::K.into()));
                let (old, assigned) = (self.values[variable.index()], self.fields.constant(false));
                let (extent, history) = (assign.extent?, History::Pending);
                let entry = swept.entry(variable).or_insert(SweptVariable {
                    is_array: !flat.shape(variable).is_empty(),
                    offset,
                    extent,
                    old,
                    assigned,
                    changes,
                    history,
                });
                entry.is_array |= variable_k.is_some() || entry.offset != offset;
                entry.extent = extent;
                if seen.insert(variable) {
                    entry.assigned = self.fields.binary(BinaryOp::Or, entry.assigned, section);
                }
            }
        }
        let direction = if sweep.forward { 1 } else { -1 };
        for read in flat.reads(formulas(sweep.steps())) {
            if let Some(entry) = swept.get_mut(&read.variable) {
                let age = (entry.offset - read.offset[2]) * direction;
                entry.is_array |= read.variable_k.is_some() || age > HISTORY;
            }
        }
        let loops = sweep.steps().filter(|step| matches!(step, Step::While(_)));
        for Assign { target, .. } in assignments(loops) {
            swept.entry(target.variable).and_modify(|it| it.is_array |= target.is_vertical());
        }
        Some(swept)
    }

    /// Whether a scan's state can hold every value that the sweep both assigns and reads.
    fn stays_in_columns(&self, sweep: &Sweep, swept: &IndexMap<VariableId, SweptVariable>) -> bool {
        let (flat, direction) = (self.flat, if sweep.forward { 1 } else { -1 });
        // A callee's locals are whole fields, computed from the current values of the sweep's
        // variables. Those that read such a value change from level to level too.
        let mut derived = FxHashSet::default();
        let mut fits = |reads: Vec<&Read>, extent: Option<Extent>, target: Option<VariableId>| {
            let is_changing = |read: &&Read| {
                swept.contains_key(&read.variable) || derived.contains(&read.variable)
            };
            let reads: Vec<&Read> = reads.into_iter().filter(is_changing).collect();
            derived.extend(target.filter(|_| !reads.is_empty()));
            reads.into_iter().all(|read| {
                let Some(entry) = swept.get(&read.variable) else { return !read.is_vertical() };
                let age = (entry.offset - read.offset[2]) * direction;
                let is_carried =
                    entry.is_array || age > 0 || !flat[read.variable].axes.contains(Axis::K);
                let is_computed =
                    |extent: Extent| entry.extent.includes(extent.shifted(read.offset));
                !is_carried || extent.is_none_or(is_computed)
            })
        };
        let mut pending: Vec<&Step> = sweep.steps().collect();
        pending.reverse();
        std::iter::from_fn(|| match pending.pop()? {
            // An array that changes from level to level must be in the state.
            Step::Assign(Assign { target, .. })
                if !target.element.is_empty() && !swept.contains_key(&target.variable) =>
            {
                Some(false)
            }
            Step::Assign(assign) => Some(fits(
                flat.reads(assign.formulas()),
                assign.extent,
                Some(assign.target.variable),
            )),
            Step::While(repeat) => {
                pending.extend(repeat.body.iter().rev());
                let extent = assignments(&repeat.body).first().and_then(|assign| assign.extent);
                let changed =
                    assignments(&repeat.body).into_iter().map(|assign| assign.target.variable);
                let mut condition = changed
                    .map(Some)
                    .chain([None])
                    .map(|target| fits(flat.reads([repeat.condition]), extent, target));
                Some(!lockstep::spans_columns(flat, repeat) && condition.all(|fits| fits))
            }
            Step::Sweep(_) => Some(false),
        })
        .all(|fits| fits)
    }

    /// Builds the scan that computes a group of variables. Returns `None` if the group reads its
    /// own values in other columns, or those of a later group.
    fn scan(
        &mut self,
        sweep: &Sweep,
        column: Extent,
        swept: IndexMap<VariableId, SweptVariable>,
        group: &[VariableId],
    ) -> Result<Option<IndexMap<VariableId, SweptVariable>>, Diagnostic> {
        let (scan, direction) = (self.fields.open_loop(), if sweep.forward { 1 } else { -1 });
        let is_known_array =
            |it: &SweptVariable| it.is_array && matches!(it.history, History::Known(_));
        let again = swept.iter().filter(|(_, entry)| is_known_array(entry)).map(|it| it.0);
        let members = group.iter().chain(again).map(|&variable| (variable, 1)).collect();
        self.mode = Mode::Columns(Columns { direction, scan, swept: swept.clone(), members });
        let (lower, upper) = column.bounds(Axis::K);
        let moved = |bounds: Vec<_>| {
            bounds.into_iter().map(|bound: Bound| Limit::Domain(bound.moved(direction)))
        };
        let is_later = match sweep.forward {
            true => self.fields.between(Axis::K, moved(lower), []),
            false => self.fields.between(Axis::K, [], moved(upper)),
        };
        for (&variable, entry) in &swept {
            self.values[variable.index()] = if entry.is_array {
                self.earlier(variable, 1)
            } else if self.flat[variable].axes.contains(Axis::K) {
                self.fields.shift(entry.old, [0, 0, entry.offset])
            } else {
                let previous = self.earlier(variable, 1);
                self.fields.select(is_later, previous, entry.old)
            };
        }
        let assigned = self.sections(sweep, group)?;

        let keys = self.columns().members.clone();
        let mut members = Vec::new();
        for &(variable, age) in &keys {
            let zero = self.fields.constant(Scalar::zero(self.flat[variable].dtype));
            let (init, next) = match self.arrays.get(&variable) {
                Some(array) => (array.initial, self.values[variable.index()]),
                None if age == 1 => (zero, assigned[&variable]),
                None => (zero, self.earlier(variable, age - 1)),
            };
            if self.fields.facts(next).is_unavailable() {
                return Ok(None);
            }
            members.push((init, next));
        }
        let (start, stop) =
            self.fields.range(column, Axis::K).expect("a column lies in the domain");
        let kind = LoopKind::Scan { forward: sweep.forward, column, start, stop };
        let results =
            self.fields.close_loop(scan, Loop { kind, nesting: 0, members, span: sweep.span });
        let mut swept = swept;
        for (variable, result) in group.iter().zip(results) {
            let plain =
                assigned.get(variable).filter(|&&it| self.fields.facts(it).innermost().is_none());
            swept[variable].history = History::Known(plain.copied().unwrap_or(result));
            if let Some(name) = &self.flat[*variable].name {
                self.fields.name(result, name, sweep.span, true);
            }
        }
        Ok(Some(swept))
    }

    /// Executes a sweep's body, and returns the values of a group after it.
    ///
    /// In a section that does not assign a variable, its value is zero and not the old one. Nothing
    /// reads the scan there, and this saves loading the old value.
    fn sections(
        &mut self,
        sweep: &Sweep,
        group: &[VariableId],
    ) -> Result<FxHashMap<VariableId, FieldId>, Diagnostic> {
        let mut assigned = FxHashMap::default();
        for (interval, steps) in sweep.intervals() {
            self.steps(steps)?;
            let section = [(self.fields.region(&Region::vertical(interval)), true)];
            let targets = assignments(steps).into_iter().map(|assign| assign.target.variable);
            let targets = targets.filter(|target| !self.arrays.contains_key(target));
            for variable in IndexSet::<VariableId>::from_iter(targets) {
                let zero = self.fields.constant(Scalar::zero(self.flat[variable].dtype));
                let value = self.fields.given(self.values[variable.index()], &section);
                let so_far = assigned.entry(variable).or_insert(zero);
                *so_far = self.fields.update(*so_far, &section, value);
            }
        }
        for variable in group {
            if sweep.sections.len() == 1 || !self.flat[*variable].axes.contains(Axis::K) {
                assigned.insert(*variable, self.values[variable.index()]);
            }
        }
        Ok(assigned)
    }

    fn columns(&mut self) -> &mut Columns {
        match &mut self.mode {
            Mode::Columns(columns) => columns,
            _ => unreachable!("only a sweep by columns has a history"),
        }
    }

    /// What a variable was assigned `age` levels ago.
    fn earlier(&mut self, variable: VariableId, age: i32) -> FieldId {
        let (dtype, axes) = (self.flat[variable].dtype, self.flat[variable].axes | Axis::K.into());
        let Columns { direction, scan, ref swept, ref mut members } = *self.columns();
        match swept[&variable].history {
            History::Pending => self.fields.unavailable(dtype),
            History::Known(levels) if !swept[&variable].is_array => {
                self.fields.shift(levels, [0, 0, -direction * age])
            }
            _ => {
                members.extend((1..age).map(|age| (variable, age)));
                let member = members.insert_full((variable, age)).0;
                self.fields.state(scan, 0, member, (dtype, axes))
            }
        }
    }

    /// Evaluates a read of a variable that the current scan's sweep assigns, and returns `None` for
    /// any other read. `own` is the variable's value at this point, and `seen` is the value that
    /// other points see, which differs inside a `while`.
    pub(super) fn read_in_column(
        &mut self,
        read: &Read,
        own: FieldId,
        seen: FieldId,
        tests: &[Test],
    ) -> Option<FieldId> {
        let Mode::Columns(Columns { direction, ref swept, .. }) = self.mode else { return None };
        let (entry, [i, j, k]) = (*swept.get(&read.variable)?, read.offset);
        if entry.is_array {
            return Some(self.fields.unavailable(self.flat[read.variable].dtype));
        }
        let old = self.fields.shift(entry.old, [0, 0, k]);
        let value = match (entry.offset - k) * direction {
            ..0 => old,
            0 if [i, j] == [0, 0] => self.fields.given(own, tests),
            0 => seen,
            age => {
                let was_assigned = self.fields.shift(entry.assigned, [0, 0, k - entry.offset]);
                let earlier = self.earlier(read.variable, age);
                self.fields.select(was_assigned, earlier, old)
            }
        };
        let value = self.fields.select(entry.changes, value, old);
        Some(self.fields.shift(value, [i, j, 0]))
    }

    /// What a variable holds when the sweep is over.
    fn after_sweep(
        &mut self,
        variable: VariableId,
        entry: SweptVariable,
        history: FieldId,
        forward: bool,
        column: Extent,
    ) -> FieldId {
        let (was_assigned, value) = if self.flat[variable].axes.contains(Axis::K) {
            [entry.assigned, history]
                .map(|field| self.fields.shift(field, [0, 0, -entry.offset]))
                .into()
        } else {
            let (start, stop) =
                self.fields.range(column, Axis::K).expect("a column lies in the domain");
            let last = if forward { self.fields.plus(stop, -1) } else { start };
            let is_nonempty = domain(Size::Any)
                .cut(Axis::K, Bound::Start(1), true, Size::Any)
                .is_some_and(|first| column.includes(first));
            let has_levels = if is_nonempty {
                self.fields.constant(true)
            } else {
                self.fields.binary(BinaryOp::Less, start, stop)
            };
            (has_levels, self.fields.jump(history, vec![(Dimension::K, last)], column))
        };
        self.fields.update(entry.old, &[(entry.changes, true), (was_assigned, true)], value)
    }
}
