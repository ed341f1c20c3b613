//! Sweeps as scans. The state holds what was assigned at earlier levels.
//!
//! A scan computes all its members wherever one is read, so variables that are needed on different
//! halos go into different scans, the widest first. The sweep's body is run once for each.

use indexmap::{IndexMap, IndexSet};
use itir::{BinaryOp, Diagnostic, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::boxes::levels;
use super::{Executor, Mode, lockstep};
use crate::extent::{Extent, Size, domain};
use crate::fields::{Dimension, FieldId, Limit, Loop, LoopId, LoopKind, Test};
use crate::flat::{Read, Step, Sweep, VariableId, assignments};
use crate::{Axes, Axis, Bound, Region};

/// The most earlier levels of one variable that a scan's state holds.
const HISTORY: i32 = 64;

/// One run of a sweep's body. The value of a variable that it assigns is that at the level of the
/// assignment, seen from the current level.
pub(super) struct Columns {
    /// The step from one level to the next.
    direction: i32,
    scan: LoopId,
    tracks: IndexMap<VariableId, Track>,
    /// The scan's members: variables, as they were assigned this many levels ago.
    members: IndexSet<(VariableId, i32)>,
}

/// A variable that a sweep assigns.
#[derive(Clone, Copy)]
struct Track {
    /// The vertical offset of all its assignments.
    offset: i32,
    /// The extent of the last.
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
    /// Runs a sweep, unless it needs more than columns; that leaves the variables in disorder.
    pub(super) fn by_columns(&mut self, sweep: &Sweep, column: Extent) -> Result<bool, Diagnostic> {
        let Some(mut tracks) =
            self.tracks(sweep).filter(|tracks| self.stays_in_columns(sweep, tracks))
        else {
            return Ok(false);
        };
        let mut groups: IndexMap<(Extent, Axes), Vec<VariableId>> = IndexMap::new();
        for (&variable, track) in &tracks {
            let axes = self.flat[variable].axes.without(Axis::K.into());
            groups.entry((track.extent, axes)).or_default().push(variable);
        }
        groups.sort_by_cached_key(|(extent, axes), _| {
            let halo = Axes::IJ.iter().map(|axis| extent.halo(axis));
            (
                axes.iter().count(),
                -halo.map(|(before, after)| i64::from(before) + i64::from(after)).sum::<i64>(),
            )
        });
        let before = self.values.clone();
        for group in groups.values() {
            self.values.clone_from(&before);
            group.iter().for_each(|variable| tracks[variable].history = History::InState);
            match self.scan(sweep, column, tracks, group)? {
                Some(known) => tracks = known,
                None => return Ok(false),
            }
        }
        for (variable, track) in tracks {
            self.values[variable.index()] =
                self.after_sweep(variable, track, sweep.forward, column);
        }
        Ok(true)
    }

    /// `None` if a variable is assigned at several offsets, or at one that only running can tell.
    fn tracks(&mut self, sweep: &Sweep) -> Option<IndexMap<VariableId, Track>> {
        let (flat, mut tracks) = (self.flat, IndexMap::new());
        for (interval, steps) in &sweep.sections {
            let Some(levels) = levels(*interval) else { continue };
            let (section, mut seen) =
                (self.fields.inside(levels, Axis::K.into()), FxHashSet::default());
            for assign in assignments(steps)
                .into_iter()
                .filter(|one| flat[one.target.variable].depth <= sweep.depth)
            {
                let Read { variable, offset: [_, _, offset], slide, .. } = assign.target;
                let bounded = if flat[variable].home.is_some() {
                    flat[variable].axes
                } else {
                    Axes::default()
                };
                let changes =
                    self.fields.inside(domain(Size::Any), bounded.without(Axis::K.into()));
                let (old, assigned) = (self.values[variable.index()], self.fields.constant(false));
                let (extent, history) = (assign.extent?, History::Pending);
                let track = tracks.entry(variable).or_insert(Track {
                    offset,
                    extent,
                    old,
                    assigned,
                    changes,
                    history,
                });
                if slide.is_some() || track.offset != offset {
                    return None;
                }
                track.extent = extent;
                if seen.insert(variable) {
                    track.assigned = self.fields.binary(BinaryOp::Or, track.assigned, section);
                }
            }
        }
        Some(tracks)
    }

    /// Whether a scan's state can hold all that the sweep reads of its own results.
    fn stays_in_columns(&self, sweep: &Sweep, tracks: &IndexMap<VariableId, Track>) -> bool {
        let (flat, direction) = (self.flat, if sweep.forward { 1 } else { -1 });
        // A callee's locals are whole fields, made from the sweep's variables as they are just then.
        let mut derived = FxHashSet::default();
        let mut fits = |reads: Vec<&Read>, extent: Option<Extent>, target: Option<VariableId>| {
            let is_changing = |read: &&Read| {
                tracks.contains_key(&read.variable) || derived.contains(&read.variable)
            };
            let reads: Vec<&Read> = reads.into_iter().filter(is_changing).collect();
            derived.extend(target.filter(|_| !reads.is_empty()));
            reads.into_iter().all(|read| {
                let Some(track) = tracks.get(&read.variable) else { return !read.is_vertical() };
                let age = (track.offset - read.offset[2]) * direction;
                let is_carried = age > 0 || !flat[read.variable].axes.contains(Axis::K);
                let is_computed =
                    |extent: Extent| track.extent.includes(extent.shifted(read.offset));
                read.slide.is_none()
                    && age <= HISTORY
                    && (!is_carried || extent.is_none_or(is_computed))
            })
        };
        let mut pending: Vec<&Step> = sweep.steps().collect();
        pending.reverse();
        std::iter::from_fn(|| match pending.pop()? {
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
                Some(!lockstep::is_needed(flat, repeat) && condition.all(|fits| fits))
            }
            Step::Sweep(_) => Some(false),
        })
        .all(|fits| fits)
    }

    /// Finds the history of a group of variables; `None` if it depends on other columns of the
    /// group, or on a later group.
    fn scan(
        &mut self,
        sweep: &Sweep,
        column: Extent,
        tracks: IndexMap<VariableId, Track>,
        group: &[VariableId],
    ) -> Result<Option<IndexMap<VariableId, Track>>, Diagnostic> {
        let (scan, direction) = (self.fields.open_loop(), if sweep.forward { 1 } else { -1 });
        let members = group.iter().map(|&variable| (variable, 1)).collect();
        self.mode = Mode::Columns(Columns { direction, scan, tracks: tracks.clone(), members });
        let (lower, upper) = column.bounds(Axis::K);
        let moved = |bounds: Vec<_>| {
            bounds.into_iter().map(|bound: Bound| Limit::Domain(bound.moved(direction)))
        };
        let is_later = match sweep.forward {
            true => self.fields.between(Axis::K, moved(lower), []),
            false => self.fields.between(Axis::K, [], moved(upper)),
        };
        for (&variable, track) in &tracks {
            self.values[variable.index()] = if self.flat[variable].axes.contains(Axis::K) {
                self.fields.shift(track.old, [0, 0, track.offset])
            } else {
                let previous = self.earlier(variable, 1);
                self.fields.select(is_later, previous, track.old)
            };
        }
        let assigned = self.sections(sweep, group)?;

        let keys = self.columns().members.clone();
        let mut members = Vec::new();
        for &(variable, age) in &keys {
            let next = if age == 1 { assigned[&variable] } else { self.earlier(variable, age - 1) };
            if self.fields.facts(next).is_unknowable() {
                return Ok(None);
            }
            members.push((self.fields.constant(Scalar::zero(self.flat[variable].dtype)), next));
        }
        let (start, stop) =
            self.fields.range(column, Axis::K).expect("a column lies in the domain");
        let kind = LoopKind::Scan { forward: sweep.forward, column, start, stop };
        let results =
            self.fields.close_loop(scan, Loop { kind, nesting: 0, members, span: sweep.span });
        let mut tracks = tracks;
        for (variable, result) in group.iter().zip(results) {
            let value = assigned[variable];
            let recurs = self.fields.facts(value).innermost().is_some();
            tracks[variable].history = History::Known(if recurs { result } else { value });
            if let Some(name) = &self.flat[*variable].name {
                self.fields.name(result, name, sweep.span, true);
            }
        }
        Ok(Some(tracks))
    }

    /// Runs a sweep's body, and returns what a group holds after it. Nothing reads a history at the
    /// levels of sections that leave its variable alone, so the old values are not fetched there.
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
        let Columns { direction, scan, ref tracks, ref mut members } = *self.columns();
        match tracks[&variable].history {
            History::Pending => self.fields.unknowable(dtype),
            History::Known(levels) => self.fields.shift(levels, [0, 0, -direction * age]),
            History::InState => {
                members.extend((1..age).map(|age| (variable, age)));
                let member = members.insert_full((variable, age)).0;
                self.fields.state(scan, 0, member, (dtype, axes))
            }
        }
    }

    /// A read of a variable that the current sweep by columns assigns, and that holds `own` at this
    /// point and `seen` for the others; `None` for any other read.
    pub(super) fn read_in_column(
        &mut self,
        read: &Read,
        own: FieldId,
        seen: FieldId,
        tests: &[Test],
    ) -> Option<FieldId> {
        let Mode::Columns(Columns { direction, ref tracks, .. }) = self.mode else { return None };
        let (track, [i, j, k]) = (*tracks.get(&read.variable)?, read.offset);
        let old = self.fields.shift(track.old, [0, 0, k]);
        let value = match (track.offset - k) * direction {
            ..0 => old,
            0 if [i, j] == [0, 0] => self.fields.given(own, tests),
            0 => seen,
            age => {
                let was_assigned = self.fields.shift(track.assigned, [0, 0, k - track.offset]);
                let earlier = self.earlier(read.variable, age);
                self.fields.select(was_assigned, earlier, old)
            }
        };
        let value = self.fields.select(track.changes, value, old);
        Some(self.fields.shift(value, [i, j, 0]))
    }

    /// What a variable holds when the sweep is over.
    fn after_sweep(
        &mut self,
        variable: VariableId,
        track: Track,
        forward: bool,
        column: Extent,
    ) -> FieldId {
        let History::Known(history) = track.history else {
            unreachable!("every group has been scanned")
        };
        let (was_assigned, value) = if self.flat[variable].axes.contains(Axis::K) {
            [track.assigned, history]
                .map(|field| self.fields.shift(field, [0, 0, -track.offset]))
                .into()
        } else {
            let (start, stop) =
                self.fields.range(column, Axis::K).expect("a column lies in the domain");
            let last = if forward { self.fields.plus(stop, -1) } else { start };
            let is_sure = domain(Size::Any)
                .cut(Axis::K, Bound::Start(1), true, Size::Any)
                .is_some_and(|first| column.includes(first));
            let has_levels = if is_sure {
                self.fields.constant(true)
            } else {
                self.fields.binary(BinaryOp::Less, start, stop)
            };
            (has_levels, self.fields.jump(history, vec![(Dimension::K, last)], column))
        };
        self.fields.update(track.old, &[(track.changes, true), (was_assigned, true)], value)
    }
}
