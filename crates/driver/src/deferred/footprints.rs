//! Which elements a block of a kernel may touch. It errs towards more.

use indexmap::IndexMap;
use itir::BinaryOp;
use itir_lir::Memory;
use itir_lowering::Schedule;
use itir_lowering::graph::DimId;
use itir_lowering::loops::{
    ArrayId, Base, Coordinate, Element, Kernel, Loops, Nest, Op, Task, ValueId,
};

/// The ways to cut a launch into tiles, the better one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cut {
    /// Along the vertical, where levels do not depend on each other.
    Levels,
    /// Along the outermost horizontal dimension, into blocks of whole columns.
    Rows,
}

impl Cut {
    pub(super) const ALL: [Cut; 2] = [Cut::Levels, Cut::Rows];

    pub(super) fn name(self) -> &'static str {
        ["levels", "rows"][self as usize]
    }
}

/// The footprints of a program's kernels.
#[derive(Debug)]
pub(crate) struct Footprints {
    pub(super) kernels: Vec<Footprint>,
    /// Why its calls cannot be queued, if they cannot. The faults of checked mode do not count.
    pub(super) obstacle: Option<&'static str>,
}

#[derive(Debug)]
pub(super) struct Footprint {
    /// For each [`Cut`]: its axis of the grid, and the widest margin that a block recomputes there.
    pub(super) cuts: [Option<(usize, i64)>; 2],
    pub(super) touches: Vec<Touch>,
}

/// The reads or the writes of an argument or a whole-field temporary.
#[derive(Debug)]
pub(super) struct Touch {
    pub(super) array: itir_lir::ArrayId,
    pub(super) rank: usize,
    pub(super) element_bytes: i64,
    pub(super) is_written: bool,
    /// For each [`Cut`]. Without one, any block may touch any element.
    pub(super) reaches: [Option<Reach>; 2],
}

/// How the index along an axis of an array follows the index along a cut.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reach {
    pub(super) axis: usize,
    /// The least and the greatest offset.
    pub(super) offsets: [i64; 2],
    /// The ways on from there. Each is a list of tables, by their places among the kernel's touches.
    pub(super) paths: Vec<Vec<usize>>,
}

impl Footprints {
    pub(crate) fn of(schedule: &Schedule) -> Self {
        let loops = schedule.loops();
        let obstacle = if loops.faults.iter().any(|site| site.code != "E0405") {
            Some("can fail while it runs")
        } else if loops
            .tasks
            .iter()
            .any(|task| matches!(task, Task::For { .. } | Task::While { .. }))
        {
            Some("has a loop of its own")
        } else {
            None
        };
        Footprints {
            kernels: loops.kernels().map(|kernel| footprint(schedule, kernel)).collect(),
            obstacle,
        }
    }
}

fn footprint(schedule: &Schedule, kernel: &Kernel) -> Footprint {
    let (program, loops) = (schedule.lir(), schedule.loops());
    let axes = [true, false].map(|is_vertical| {
        kernel.blocks.iter().position(|(range, _)| loops.columns.contains(range.dim) == is_vertical)
    });
    let mut accesses = IndexMap::<_, Vec<(&Nest, &Element)>>::new();
    for nest in &kernel.nests {
        let reads = nest.loads().map(|element| (element, false));
        for (element, is_written) in reads.chain(nest.writes().map(|element| (element, true))) {
            if !matches!(program[id(loops, element.array)].memory, Memory::Buffer(_)) {
                accesses.entry((element.array, is_written)).or_default().push((nest, element));
            }
        }
    }
    let place = |table| accesses.get_index_of(&(table, false));
    let touch = |(&(array, is_written), all): (&(ArrayId, bool), &Vec<(&Nest, &Element)>)| {
        let reach = |axis: Option<usize>| {
            let dim = kernel.blocks[axis?].0.dim;
            let reaches = all.iter().map(|&(nest, element)| reach(nest, element, dim, &place));
            reaches.reduce(|a, b| a?.joined(b?))?
        };
        let (rank, element_bytes) = (loops[array].axes.len(), loops[array].dtype.bytes() as i64);
        Touch { array: id(loops, array), rank, element_bytes, is_written, reaches: axes.map(reach) }
    };
    let margin = |axis: usize| {
        let margins = kernel.nests.iter().map(|nest| nest.margins.along(kernel.blocks[axis].0.dim));
        (axis, margins.map(|(low, high)| high - low).max().unwrap_or(0))
    };
    Footprint {
        cuts: axes.map(|axis| axis.map(margin)),
        touches: accesses.iter().map(touch).collect(),
    }
}

fn id(loops: &Loops, array: ArrayId) -> itir_lir::ArrayId {
    itir_lir::ArrayId::at(loops.position(array))
}

fn reach(
    nest: &Nest,
    element: &Element,
    dim: DimId,
    place: &impl Fn(ArrayId) -> Option<usize>,
) -> Option<Reach> {
    element.index.iter().enumerate().find_map(|(axis, &(mut index))| {
        let mut path = Vec::new();
        while let Coordinate { base: Base::Computed(value), offset: 0 } = index {
            let entry = table_entry(nest, value)?;
            path.insert(0, place(entry.array)?);
            index = entry.index[0];
        }
        let ((low, high), offset) = (nest.margins.along(dim), i64::from(index.offset));
        let offsets = [low + offset, high + offset];
        (index.base == Base::Loop(dim)).then(|| Reach { axis, offsets, paths: vec![path] })
    })
}

/// The entry of a table that a value is, as an `int32`.
fn table_entry(nest: &Nest, value: ValueId) -> Option<&Element> {
    let operand = |value: ValueId, wanted| match nest[value].op {
        Op::Binary(op, a, _) if op == wanted => Some(a),
        _ => None,
    };
    let loaded = match nest[value].op {
        Op::Cast(cut) => operand(operand(cut, BinaryOp::Minimum)?, BinaryOp::Maximum)?,
        _ => value,
    };
    match &nest[loaded].op {
        Op::Load(element) if matches!(element.array, ArrayId::Table(_)) => Some(element),
        _ => None,
    }
}

impl Reach {
    fn joined(mut self, other: Reach) -> Option<Reach> {
        self.offsets =
            [self.offsets[0].min(other.offsets[0]), self.offsets[1].max(other.offsets[1])];
        for path in other.paths {
            if !self.paths.contains(&path) {
                self.paths.push(path);
            }
        }
        (self.axis == other.axis).then_some(self)
    }
}
