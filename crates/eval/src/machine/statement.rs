//! Assignments, and the scalars and domains that steer statements.

use std::ops::Range;

use itir::limits::deep;
use itir::{Diagnostic, ExprId, Scalar};

use super::{Columns, Machine, World};
use crate::memory::{BufferId, Index, Storage};
use crate::region::{Ranges, Region, hull, positions};
use crate::report::Reporter;
use crate::trace::Trace;
use crate::value::{List, Number, Value};
use crate::{Outcome, ill_typed};

/// `target @ domain ← value`
#[derive(Clone, Copy)]
pub(crate) struct Assignment {
    pub(crate) target: ExprId,
    pub(crate) domain: ExprId,
    pub(crate) value: ExprId,
}

/// One element to write.
struct Write {
    buffer: BufferId,
    index: Index,
    number: Number,
}

impl Assignment {
    /// Finds the columns of its scans, and refuses an access that is certain to lie outside.
    pub(crate) fn survey(self, world: &mut World<'_>) -> Outcome<Columns> {
        let (reads, columns) = self.certain_reads(world, None)?;
        let Some(first) = reads.first() else { return Ok(columns) };
        let (all, _) = self.certain_reads(world, Some(first.buffer))?;
        let indices = all.iter().filter(|read| read.buffer == first.buffer).map(|read| &read.index);
        Err(Reporter(&world.memory).certain_read(first.buffer, &first.index, first.table, indices))
    }

    fn certain_reads(
        self,
        world: &mut World<'_>,
        watched: Option<BufferId>,
    ) -> Outcome<(Vec<super::survey::Read>, Columns)> {
        let mut machine = Machine { watched, ..Machine::surveying(world) };
        let outputs = machine.writes(self)?.iter().map(|write| write.number.trace).collect();
        Ok((machine.follow_back(outputs)?, machine.columns))
    }

    /// Computes every value from the memory as it is, and then writes them in order.
    pub(crate) fn run(self, world: &mut World<'_>, columns: Columns) -> Outcome<()> {
        let mut machine = Machine::running(world, columns);
        let writes = machine.writes(self)?;
        let memory = &machine.world.memory;
        if let Some(write) = writes.iter().find(|write| write.number.trace > Trace::Point) {
            let Write { buffer, index, number } = write;
            return Err(Reporter(memory).fault(&machine.traces, number.trace, *buffer, index));
        }
        for Write { buffer, index, number } in writes {
            if memory[buffer].with_view(|view| view.set(&index, number.value)).is_none() {
                return ill_typed("a value of its target's dtype");
            }
        }
        Ok(())
    }
}

impl Machine<'_, '_> {
    /// The value of a statement's condition.
    pub(crate) fn holds(&mut self, condition: ExprId) -> Outcome<bool> {
        let condition = self.outermost(condition)?;
        Ok(self.control(&condition)?.value == Scalar::Bool(true))
    }

    /// The values of a loop's counter.
    pub(crate) fn range(&mut self, start: ExprId, stop: ExprId) -> Outcome<Range<i64>> {
        let (start, stop) = (self.outermost(start)?, self.outermost(stop)?);
        Ok(self.bound(&start)?..self.bound(&stop)?)
    }

    /// The most steps of a `while` statement.
    pub(crate) fn limit(&mut self, limit: ExprId) -> Outcome<i64> {
        let limit = self.outermost(limit)?;
        self.bound(&limit)
    }

    /// Whether a temporary has an element that is true.
    pub(crate) fn any(&mut self, temporary: ExprId) -> Outcome<bool> {
        let buffer = self.outermost(temporary)?.buffer();
        match buffer.map(|buffer| &self.world.memory[buffer].storage) {
            Some(Storage::Temporary(array)) => Ok(array.values().any(|one| one == true.into())),
            _ => ill_typed("a temporary"),
        }
    }

    /// The ranges of a temporary's domain.
    pub(crate) fn ranges(&mut self, domain: ExprId) -> Outcome<Ranges> {
        product(&self.outermost(domain)?).cloned()
    }

    fn writes(&mut self, Assignment { target, domain, value }: Assignment) -> Outcome<Vec<Write>> {
        let (target, domain) = (self.outermost(target)?, self.outermost(domain)?);
        let (value, mut writes) = (self.outermost(value)?, Vec::new());
        self.assign(&target, &domain, &value, &mut writes)?;
        Ok(writes)
    }

    fn assign(
        &mut self,
        target: &Value,
        domain: &Value,
        value: &Value,
        writes: &mut Vec<Write>,
    ) -> Outcome<()> {
        if let Value::Tuple(targets) = target {
            for (index, target) in targets.iter().enumerate() {
                let own = matches!(domain, Value::Tuple(_)).then(|| domain.member(index));
                let (own, value) = (own.transpose()?, value.member(index)?);
                deep(|| self.assign(target, own.as_ref().unwrap_or(domain), &value, writes))?;
            }
            return Ok(());
        }
        let Some(buffer) = target.buffer() else {
            return Err(Diagnostic::new("E0304", "a target is no argument and no temporary").into());
        };
        let Some(ranges) = self.written_ranges(buffer, product(domain)?)? else { return Ok(()) };
        if let Some((_, levels)) = ranges.iter().find(|(dim, _)| *dim == self.world.column_axis) {
            self.levels = hull(self.levels.clone(), levels.clone());
        }
        for position in positions(&ranges) {
            let data = self.at(value, &position)?;
            for slot in 0..self.slots(buffer).unwrap_or(1) {
                let element = match &data {
                    Value::List(list) if fits(list, slot) => &list.element(slot as usize).value,
                    _ => &data,
                };
                let index = self.world.memory[buffer].index(&position, slot);
                writes.push(Write { buffer, index, number: self.number(element)? });
            }
        }
        Ok(())
    }

    /// The domain's range for each dimension of a target; `None` if it is empty.
    fn written_ranges(&self, id: BufferId, domain: &Ranges) -> Outcome<Option<Ranges>> {
        let (buffer, reporter) = (&self.world.memory[id], Reporter(&self.world.memory));
        if !buffer.with_view(|view| view.is_writable()) {
            return Err(reporter.read_only(id));
        }
        if domain.iter().any(|(_, range)| range.is_empty()) {
            return Ok(None);
        }
        let mut ranges = Ranges::new();
        for &dim in &buffer.dims {
            let wanted = match domain.iter().find(|(own, _)| *own == dim) {
                _ if Some(dim) == buffer.local => 0..self.slots(id).unwrap_or(0),
                Some((_, range)) => range.clone(),
                None => return ill_typed("a range for each dimension of a target"),
            };
            let held = buffer.range(dim).unwrap_or_default();
            if wanted.start < held.start || wanted.end > held.end {
                return Err(reporter.outside(id, "written", dim, wanted));
            }
            ranges.extend((Some(dim) != buffer.local).then_some((dim, wanted)));
        }
        Ok(Some(ranges))
    }
}

fn product(domain: &Value) -> Outcome<&Ranges> {
    match domain {
        Value::Domain(region) if let Region::Product(ranges) = &**region => Ok(ranges),
        Value::Domain(_) => {
            Err(Diagnostic::new("E0304", "this domain must be a product of ranges").into())
        }
        _ => ill_typed("a domain"),
    }
}

fn fits(list: &List, slot: i64) -> bool {
    !matches!(list, List::Elements(elements) if elements.len() as i64 <= slot)
}
