//! What a kernel is specialised to: the arrays' unit strides, table types and overlaps.

use std::cmp::Reverse;

pub(crate) use itir::arguments::Overlap;
use itir::arguments::{Alias, Argument, Parameter, ParameterKind};
use itir::{DimensionKind, Dtype};
use itir_lir::Machine;

use crate::Target;
use crate::graph::{DimId, DimSet, FieldId, Node, NodeId, Step};
use crate::live::Live;
use crate::program::{Axis, Field, Home, Inlined};

/// How a program's arguments lie in memory. Sizes, origins and other strides are left open.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// By argument.
    arrays: Vec<ArrayLayout>,
    aliases: Vec<Alias>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct ArrayLayout {
    unit_axis: Option<usize>,
    /// Whether it is a table of `int64`.
    wide: bool,
}

impl Layout {
    /// Any strides, tables of `int32`, and no output that overlaps another argument.
    pub fn any(program: &Inlined) -> Layout {
        let arrays = vec![ArrayLayout::default(); program.signature.parameters.len()];
        Layout { arrays, aliases: Vec::new() }
    }

    /// The fastest: a field's vertical dimension is contiguous, or else its last non-local one,
    /// and tables are row-major `int32`. No output overlaps another argument.
    pub fn preferred(program: &Inlined) -> Layout {
        let mut layout = Layout::any(program);
        for (_, table) in program.graph.tables() {
            layout.arrays[table.argument].unit_axis = Some(1);
        }
        for field in &program.fields {
            let rank = |(index, axis): (usize, &Axis)| match axis {
                Axis::Dim(dim) => Some((program[*dim].kind == DimensionKind::Vertical, index)),
                Axis::Slots(_) => None,
            };
            if let Home::Argument(argument) = field.home {
                let best = field.axes.iter().enumerate().filter_map(rank).max();
                layout.arrays[argument].unit_axis = best.map(|(_, index)| index);
            }
        }
        layout
    }

    /// Fortran's: the first axis of each array is contiguous, and tables are `int32`. No output
    /// overlaps another argument.
    pub fn column_major(program: &Inlined) -> Layout {
        let mut layout = Layout::preferred(program);
        layout.arrays.iter_mut().for_each(|array| array.unit_axis = array.unit_axis.and(Some(0)));
        layout
    }

    /// The preferred layout, but for the arguments of which `stated` tells the contiguous axis, and
    /// whether they hold 64-bit integers.
    #[doc(hidden)]
    pub fn stated(
        program: &Inlined,
        stated: impl Fn(&Parameter) -> Option<(usize, bool)>,
    ) -> Layout {
        let mut layout = Layout::preferred(program);
        for (array, parameter) in layout.arrays.iter_mut().zip(&program.signature.parameters) {
            if let Some((axis, is_wide)) = array.unit_axis.and_then(|_| stated(parameter)) {
                let wide = is_wide && matches!(parameter.kind, ParameterKind::Table(_));
                *array = ArrayLayout { unit_axis: Some(axis), wide };
            }
        }
        layout
    }

    /// This layout with the overlaps of `fitted`, if it describes the arguments as well as that does.
    /// The two can differ since an axis of one element is contiguous whatever its stride.
    #[doc(hidden)]
    pub fn in_place_of(&self, fitted: &Layout, arguments: &[Argument<'_>]) -> Option<Layout> {
        let holds = |((own, found), argument): ((&ArrayLayout, &ArrayLayout), &Argument<'_>)| {
            let Argument::Array(view) = argument else { return true };
            let is_single = |axis: usize| view.axes()[axis].length() <= 1;
            own == found || own.wide == found.wide && own.unit_axis.is_some_and(is_single)
        };
        let holds = self.arrays.iter().zip(&fitted.arrays).zip(arguments).all(holds);
        holds.then(|| Layout { arrays: self.arrays.clone(), aliases: fitted.aliases.clone() })
    }

    /// The layout of these arguments, which have passed their signature's check.
    pub fn of(program: &Inlined, arguments: &[Argument<'_>]) -> Layout {
        let aliases = program.signature.aliases(arguments, &Vec::from_iter(program.written()));
        Layout::preferred(program).fitted(program, arguments, aliases)
    }

    /// As [`Layout::of`], for a caller that has the preferred layout and the aliases at hand.
    #[doc(hidden)]
    pub fn fitted(
        &self,
        program: &Inlined,
        arguments: &[Argument<'_>],
        aliases: Vec<Alias>,
    ) -> Layout {
        let mut layout = Layout { arrays: self.arrays.clone(), aliases };
        let kind = |argument: usize| &program.signature.parameters[argument].kind;
        for (index, argument) in arguments.iter().enumerate() {
            let Argument::Array(view) = argument else { continue };
            let array = &mut layout.arrays[index];
            // Loops step along nothing in it, so it must not call for another kernel.
            if array.unit_axis.is_none() {
                continue;
            }
            let unit = |axis: &itir::arguments::Axis| axis.stride == view.dtype().bytes() as isize;
            let preferred = array.unit_axis.filter(|&axis| view.axes()[axis].length() <= 1);
            let found = view.axes().iter().position(|axis| unit(axis) && axis.length() > 1);
            array.unit_axis = found.or(preferred).or(view.axes().iter().position(unit));
            array.wide =
                matches!(kind(index), ParameterKind::Table(_)) && view.dtype() == Dtype::Int64;
        }
        layout
    }

    /// The axis of an argument whose stride is one element.
    pub(crate) fn unit_axis(&self, argument: usize) -> Option<usize> {
        self.arrays[argument].unit_axis
    }

    pub(crate) fn table_dtype(&self, argument: usize) -> Dtype {
        if self.arrays[argument].wide { Dtype::Int64 } else { Dtype::Int32 }
    }

    /// Whether an output shares memory with another argument.
    #[doc(hidden)]
    pub fn has_overlaps(&self) -> bool {
        !self.aliases.is_empty()
    }

    /// The fields that a write to `field` may change, itself included.
    pub(crate) fn aliases(&self, program: &Inlined, field: FieldId) -> Vec<(FieldId, Overlap)> {
        let field_of =
            |argument| program.fields.iter().position(|f| f.home == Home::Argument(argument));
        let others = (self.aliases.iter())
            .filter(|alias| program[field].home == Home::Argument(alias.written))
            .filter_map(|alias| Some((FieldId::new(field_of(alias.other)?), alias.overlap)));
        [(field, Overlap::Identical)].into_iter().chain(others).collect()
    }

    /// The order of loops that suits most of the fields.
    pub(crate) fn loop_order(&self, program: &Inlined, target: Target) -> LoopOrder {
        let mut votes = vec![0; program.dimensions.len()];
        for field in program.fields.iter().filter(|field| field.dims().iter().count() > 1) {
            if let Home::Argument(argument) = field.home
                && let Some(Axis::Dim(dim)) = self.unit_axis(argument).map(|axis| &field.axes[axis])
            {
                votes[dim.index()] += 1;
            }
        }
        let columns = program.column_dims();
        let mut dims: Vec<DimId> = (0..votes.len()).map(DimId::new).collect();
        dims.sort_by_key(|&dim| (columns.contains(dim), &program[dim].name));
        // Where an early dimension is the contiguous one, the others likely follow Fortran too.
        if dims
            .iter()
            .max_by_key(|dim| votes[dim.index()])
            .is_some_and(|&dim| !columns.contains(dim))
        {
            dims.sort_by_key(|&dim| Reverse((columns.contains(dim), &program[dim].name)));
        }
        dims.sort_by_key(|dim| votes[dim.index()]);
        if target == Target::Cuda {
            dims.sort_by_key(|&dim| columns.contains(dim));
        }
        let components = program.components() - columns;
        LoopOrder { dims, columns, components, transposed: Vec::new() }
    }

    /// Makes levels the lanes of a program that would otherwise spend its time gathering
    /// neighbours lane by lane. The fields that lie the other way round are then transposed on
    /// their way in and out, which costs a little more than one gather.
    pub(crate) fn transpose_if_cheaper(
        &self,
        program: &Inlined,
        machine: &Machine,
        order: &mut LoopOrder,
    ) {
        let across = |&(_, field): &(FieldId, &Field)| {
            let Home::Argument(argument) = field.home else { return false };
            let unit = self.unit_axis(argument).and_then(|axis| field.axes[axis].dim());
            let horizontal = field.dims() - order.columns;
            unit.map(DimSet::of) == Some(horizontal)
                && (field.dims() & order.columns).iter().count() == 1
        };
        let transposed: Vec<FieldId> = program.fields().filter(across).map(|(id, _)| id).collect();
        let graph = &program.graph;
        let gathers = |node: &NodeId| {
            matches!(&graph[*node], Node::At(_, path) if path.iter().any(|step| matches!(step, Step::Neighbor { .. })))
                && !(graph.facts(*node).dims & order.columns).is_empty()
        };
        let nodes =
            program.assignments().into_iter().flat_map(|stores| Live::of(graph, stores).order);
        if !transposed.is_empty()
            && 100 * nodes.filter(gathers).count() > machine.gathers_to_transpose * transposed.len()
        {
            order.dims.sort_by_key(|&dim| order.columns.contains(dim));
            order.transposed = transposed;
        }
    }
}

/// All dimensions, from the outermost loop to the one that runs in vector lanes.
#[derive(Clone, Debug)]
pub(crate) struct LoopOrder {
    dims: Vec<DimId>,
    /// See [`Inlined::column_dims`].
    pub(crate) columns: DimSet,
    /// See [`Inlined::components`].
    pub(crate) components: DimSet,
    /// The arguments that loops see through transposed copies, sorted.
    transposed: Vec<FieldId>,
}

impl LoopOrder {
    pub(crate) fn transposes(&self, field: FieldId) -> bool {
        self.transposed.binary_search(&field).is_ok()
    }

    pub(crate) fn sorted(&self, dims: DimSet) -> Vec<DimId> {
        self.dims.iter().copied().filter(|&dim| dims.contains(dim)).collect()
    }

    /// The dimension that is contiguous in a temporary over these dimensions.
    pub(crate) fn innermost(&self, dims: DimSet) -> Option<DimId> {
        self.dims.iter().copied().rfind(|&dim| dims.contains(dim))
    }
}
