//! Loads and stores. The part of an address that outer loops fix, and its tests, are computed there.

use itir::Dtype;
use itir_lowering::loops::{ArrayId, Base, Coordinate, Element, Pattern, ValueId};

use super::Printer;
use crate::expression::{self, Operand};
use crate::names::{self, element_type};
use crate::text::{Code, list, plus};

impl Printer<'_, '_> {
    pub(super) fn load(&mut self, element: &Element, mask: &str) -> String {
        let dtype = self.loops[element.array].dtype;
        let (kind, is_table) = (element_type(dtype), matches!(element.array, ArrayId::Table(_)));
        let text = match element.pattern {
            Pattern::Uniform => {
                let read = format!("at<const {kind}>({})", self.row(element, &[]));
                match self.row_test(element, &[]) {
                    Some(test) => {
                        format!("({test} ? {read} : {kind}({}))", if is_table { -1 } else { 0 })
                    }
                    None => read,
                }
            }
            Pattern::Columns => {
                let (panel, columns) = self.panel(element);
                self.panels.line(format!("copy_panel<true>({panel}, {columns});"));
                format!("get<W>({panel}, {})", self.panel_index())
            }
            Pattern::Contiguous | Pattern::Scattered => {
                let varying = self.varying(element);
                let row = self.row(element, &varying);
                // A mask costs such a load less than it would cost the first vectors of each
                // column to leave the loop over whole ones.
                let keeps_mask = !mask.starts_with("active") && is_guarded_shift(element, &varying);
                let mask = self.lanes_inside(element, &varying, mask, keeps_mask);
                let read = match varying[..] {
                    [axis] if element.pattern == Pattern::Contiguous => {
                        self.prefetch(element, &row);
                        let address = self.contiguous(element, &row, axis);
                        let whole = if keeps_mask { "" } else { "whole, " };
                        format!("load<{kind}, W>({whole}{address}, {mask})")
                    }
                    [axis] if self.loops[element.array].unit_axis == Some(axis) => {
                        let indices = self.indices(element.index[axis]);
                        self.prefetch_gather(element, &row, &indices);
                        format!("gather_contiguous<{kind}>({row}, {indices}, {mask})")
                    }
                    _ => {
                        let (rows, others) = self.adjacent(element, &varying);
                        let first = rows.map(|axis| self.contiguous(element, &row, axis));
                        let (first, axes) =
                            (first.unwrap_or(row), self.along_each(element, &others));
                        self.prefetch_levels(element, &first, &varying);
                        let function = if rows.is_some() { "gather_rows" } else { "gather" };
                        format!("{function}<{kind}, W>({first}, {mask}{axes})")
                    }
                };
                if is_table && !element.unsure.is_empty() {
                    format!("select({mask}, {read}, splat<W>({kind}(-1)))")
                } else {
                    read
                }
            }
        };
        let vector = element.pattern != Pattern::Uniform;
        if dtype == Dtype::Bool {
            expression::cast(dtype, &Operand { text, dtype: Dtype::UInt8, vector })
        } else {
            text
        }
    }

    /// Prints the store of a value, for all the vectors that are computed side by side.
    pub(super) fn store(&mut self, element: &Element, value: ValueId) {
        let level = self.nest.innermost();
        let Some(condition) = element.condition else { return self.plain_store(element, value) };
        self.branch(condition, true, level, "active");
        self.plain_store(element, value);
        self.levels[level].close();
    }

    fn plain_store(&mut self, element: &Element, value: ValueId) {
        let level = self.nest.innermost();
        let stored = |this: &mut Self| match this.vector(value) {
            value if value.dtype == Dtype::Bool => expression::cast(Dtype::UInt8, &value),
            value => value.text,
        };
        if element.pattern != Pattern::Contiguous
            || !self.kernel.only_writes(element.array)
            || !self.has_whole_vectors()
        {
            return self.lines(level, |this| {
                let value = stored(this);
                this.cached_store(element, &value)
            });
        }
        let row = self.row(element, &self.varying(element));
        let (stream, lane) = (self.stream(element, &row), self.first_lane());
        let line = match &self.each(stored)[..] {
            [value] => format!("{stream}.put(whole, {row}, {lane}, {value}, active);"),
            values => format!("{stream}.put({row}, {lane}, {});", list(values)),
        };
        self.levels[level].line(line);
    }

    fn cached_store(&mut self, element: &Element, value: &str) -> String {
        let varying = self.varying(element);
        match (element.pattern, &varying[..]) {
            (Pattern::Columns, _) => {
                let (panel, columns) = self.panel(element);
                self.flushes.line(format!("copy_panel<false>({panel}, {columns});"));
                format!("put({panel}, {}, {value});", self.panel_index())
            }
            (Pattern::Contiguous, &[axis]) => {
                let row = self.row(element, &varying);
                self.prefetch(element, &row);
                let address = self.contiguous(element, &row, axis);
                format!("store(whole, {address}, {value}, active);")
            }
            _ => {
                let row = self.row(element, &varying);
                format!("scatter({row}, {value}, active{});", self.along_each(element, &varying))
            }
        }
    }

    /// The variable that collects the lines of an output.
    fn stream(&mut self, element: &Element, row: &str) -> String {
        let (array, lanes) = (&self.loops[element.array], self.lanes_name());
        let (name, place) =
            (names::tagged(&array.name, 'o', self.streams.len()), self.array(element));
        let declare = || {
            let kind = element_type(array.dtype);
            self.levels[0].line(format!("Stream<{kind}, W> {name}({place}, {lanes});"));
            name
        };
        self.streams.entry(row.to_owned()).or_insert_with(declare).clone()
    }

    /// The whole of a nest that copies one array to another that lies the other way round.
    pub(super) fn transposed_copy(&mut self, code: &mut Code) {
        let nest = self.nest;
        let (Some(from), [(to, _)], [columns], Some(levels)) =
            (nest.loads().next(), &nest.stores[..], &nest.outer[..], &nest.lanes)
        else {
            unreachable!("a transposed copy has two loops, a load and a store")
        };
        let inward = from.pattern == Pattern::Columns;
        let axes = |element| [self.axes_at(element, 1)[0], self.varying(element)[0]];
        let planes =
            [(from, axes(from), inward), (to, axes(to), !inward)].map(|(element, axes, across)| {
                let array = self.array(element);
                let [columns, levels] = axes.map(|axis| format!("{array}.range[{axis}]"));
                format!(
                    "{{{}, {array}.stride[{}], {columns}, {levels}}}",
                    self.row(element, &axes),
                    axes[usize::from(across)]
                )
            });
        code.append(std::mem::take(&mut self.levels[0]));
        let streams = if !inward && self.kernel.only_writes(to.array) {
            format!("{}.streams", self.array(to))
        } else {
            "false".into()
        };
        let kind = element_type(self.loops[to.array].dtype);
        let (planes, columns, levels) =
            (list(planes), self.range_name(columns), self.range_name(levels));
        code.line(format!(
            "copy_transposed<{inward}, {kind}>({planes}, {columns}, {levels}, {streams});"
        ));
    }

    /// The axes along which an element's lanes differ.
    fn varying(&self, element: &Element) -> Vec<usize> {
        self.axes_at(element, self.nest.innermost())
    }

    pub(super) fn axes_at(&self, element: &Element, level: usize) -> Vec<usize> {
        (0..element.index.len())
            .filter(|&axis| self.nest.level(element.index[axis]) == level)
            .collect()
    }

    /// The address of an element at index zero of the axes `without`.
    fn row(&mut self, element: &Element, without: &[usize]) -> String {
        let array = self.array(element);
        let mut address = format!("{array}.origin");
        let mut level = 0;
        let inner = std::mem::take(&mut self.inner);
        for (axis, &coordinate) in
            element.index.iter().enumerate().filter(|(axis, _)| !without.contains(axis))
        {
            if coordinate != (Coordinate { base: Base::Zero, offset: 0 }) {
                let (index, described) = (self.index(coordinate), &self.loops[element.array]);
                address += &match described.unit_axis == Some(axis) {
                    true => format!(" + {} * Address({index})", described.dtype.bytes()),
                    false => format!(" + offset({array}, {axis}, {index})"),
                };
                level = level.max(self.nest.level(coordinate));
            }
        }
        self.inner = inner;
        if without.is_empty() && element.pattern == Pattern::Uniform {
            return address;
        }
        self.hoist("Address", &self.loops[element.array].name, address, level)
    }

    /// Whether an element is inside its array along the other axes than `without`, unless it is sure to be.
    fn row_test(&mut self, element: &Element, without: &[usize]) -> Option<String> {
        let array = self.array(element);
        let inner = std::mem::take(&mut self.inner);
        let tests: Vec<String> = (element.unsure.iter().filter(|axis| !without.contains(axis)))
            .map(|&axis| {
                format!("holds({array}.range[{axis}], {})", self.index(element.index[axis]))
            })
            .collect();
        self.inner = inner;
        (!tests.is_empty()).then(|| tests.join(" && "))
    }

    /// The lanes of `mask` in which an element is inside its array. Whole vectors skip the tests
    /// that their row and their window have passed.
    fn lanes_inside(
        &mut self,
        element: &Element,
        varying: &[usize],
        mask: &str,
        keeps_mask: bool,
    ) -> String {
        // A gather that tests every index may read in idle lanes too, and is faster in all than in some.
        let tested =
            element.pattern == Pattern::Scattered && element.unsure.len() == element.index.len();
        let mut masks = Vec::from_iter((!tested).then(|| mask.to_owned()));
        if let Some(test) = self.row_test(element, varying) {
            let fixed = element.unsure.iter().filter(|axis| !varying.contains(axis));
            let level = fixed.map(|&axis| self.nest.level(element.index[axis])).max().unwrap_or(0);
            self.row_tests.insert(test.clone());
            masks.push(format!("splat<W>(whole || {})", self.hoist("bool", "inside", test, level)));
        }
        for &axis in varying {
            let range = format!("{}.range[{axis}]", self.array(element));
            let (coordinate, unsure) = (element.index[axis], element.unsure.contains(&axis));
            if let Base::Loop(_) = coordinate.base {
                let by = -i64::from(coordinate.offset);
                self.windows.extend((!keeps_mask).then(|| format!("moved({range}, {by}, {by})")));
                masks.extend(
                    unsure
                        .then(|| format!("inside<W>(whole, {range}, {})", self.index(coordinate))),
                );
            } else if element.clamped.contains(&axis) {
                let held = self.require_of_whole(format!("!is_empty({range})"));
                masks.push(format!("splat<W>(whole || {held})"));
            } else if unsure {
                masks.push(format!("inside({range}, {})", self.indices(coordinate)));
            }
        }
        masks.join(" & ")
    }

    fn contiguous(&mut self, element: &Element, row: &str, axis: usize) -> String {
        let (index, bytes) =
            (self.index(element.index[axis]), self.loops[element.array].dtype.bytes());
        if element.index[axis].offset == 0 && !self.second {
            format!("{row} + {bytes} * {index}")
        } else {
            format!("{row} + {bytes} * ({index})")
        }
    }

    /// The one of these axes along which lanes lie next to each other, and the others.
    fn adjacent(&self, element: &Element, varying: &[usize]) -> (Option<usize>, Vec<usize>) {
        let steps = |axis: &usize| {
            varying.contains(axis) && matches!(element.index[*axis].base, Base::Loop(_))
        };
        let adjacent = self.loops[element.array].unit_axis.filter(steps);
        (adjacent, varying.iter().copied().filter(|&axis| Some(axis) != adjacent).collect())
    }

    /// The trailing arguments that describe the axes along which an element's lanes differ.
    fn along_each(&mut self, element: &Element, varying: &[usize]) -> String {
        varying.iter().map(|&axis| format!(", {}", self.along(element, axis))).collect()
    }

    /// How an element's lanes differ along one axis.
    pub(super) fn along(&mut self, element: &Element, axis: usize) -> String {
        let (array, place) = (&self.loops[element.array], self.array(element));
        let unit = (array.unit_axis == Some(axis)).then(|| array.dtype.bytes().to_string());
        let stride = unit.clone().unwrap_or_else(|| format!("{place}.stride[{axis}]"));
        match element.index[axis] {
            start @ Coordinate { base: Base::Loop(_), .. } => {
                format!("Steps{{{}, {stride}}}", self.index(start))
            }
            coordinate if unit.is_some() || !self.has_whole_vectors() => {
                format!("Along{{{}, {stride}}}", self.indices(coordinate))
            }
            coordinate => {
                self.require_of_whole(format!("has_short_offsets({place}, {axis})"));
                format!("Along{{{}, {stride}, whole}}", self.indices(coordinate))
            }
        }
    }

    /// Declares a panel for an element, and returns its name and where it lies in the array.
    fn panel(&mut self, element: &Element) -> (String, String) {
        let axes = [self.varying(element)[0], self.axes_at(element, self.nest.outer.len())[0]];
        let (array, row) = (self.array(element), self.row(element, &axes));
        let [lane, level] = axes.map(|axis| i64::from(element.index[axis].offset));
        let inside = |whole: &str, axis: usize, by: i64| match element.unsure.contains(&axis) {
            true => format!("meet(moved({whole}, {by}, {by}), {array}.range[{axis}])"),
            false => format!("moved({whole}, {by}, {by})"),
        };
        let (mut lanes, levels) =
            (inside("columns", axes[0], lane), inside("levels", axes[1], level));
        if let Some(test) = self.row_test(element, &axes) {
            lanes = format!("{test} ? {lanes} : Range{{0, 0}}");
        }
        let panel = names::tagged(&self.loops[element.array].name, 'p', self.numbered());
        self.panels
            .line(format!("Panel<{}> {panel};", element_type(self.loops[element.array].dtype)));
        let place = [
            row,
            format!("{array}.stride[{}]", axes[0]),
            plus("first", lane),
            plus("top", level),
            lanes,
            levels,
        ];
        (panel, format!("{{{}}}", list(place)))
    }

    fn panel_index(&self) -> String {
        let level = self.nest.outer.last().map(|range| self.index_name(range)).unwrap_or_default();
        format!("{level} - top, {} - first", self.lane_name())
    }

    /// A coordinate as a scalar; for the loop over lanes, that of the first.
    fn index(&mut self, Coordinate { base, offset }: Coordinate) -> String {
        match base {
            Base::Zero => offset.to_string(),
            Base::Loop(dim) => plus(&self.loop_index(dim), offset.into()),
            Base::Computed(value) => {
                plus(&format!("Index({})", self.operand(value).text), offset.into())
            }
        }
    }

    /// A coordinate as a vector.
    fn indices(&mut self, coordinate: Coordinate) -> String {
        match coordinate {
            Coordinate { base: Base::Computed(value), offset: 0 } => self.operand(value).text,
            Coordinate { base: Base::Computed(value), offset } => {
                let value = self.operand(value);
                self.expressions.binary(
                    itir::BinaryOp::Plus,
                    &value,
                    &expression::literal(offset.into()),
                    "",
                )
            }
            _ => format!("iota<W>({})", self.index(coordinate)),
        }
    }

    pub(super) fn array(&self, element: &Element) -> String {
        format!("call.arrays[{}]", names::array(self.loops, element.array))
    }

    /// Leaves all vectors to the code with masks unless a test of the arrays holds. Returns its name.
    fn require_of_whole(&mut self, test: String) -> String {
        let inner = std::mem::take(&mut self.inner);
        let name = self.hoist("bool", "fits", test, 0);
        self.inner = inner;
        self.row_tests.insert(name.clone());
        name
    }

    /// A variable that holds `text` from `level` on.
    fn hoist(&mut self, kind: &str, stem: &str, text: String, level: usize) -> String {
        let name = names::tagged(stem, 'h', self.hoisted.len());
        let declare = |text: &String| {
            self.levels[level].line(format!("const {kind} {name} = {text};"));
            name
        };
        let name = self.hoisted.entry(text).or_insert_with_key(declare).clone();
        self.reference(name, kind, level)
    }
}

/// Whether an element is shifted along the lanes, and inside its array in those that select it.
fn is_guarded_shift(element: &Element, varying: &[usize]) -> bool {
    let is_shift =
        |axis: &usize| element.index[*axis].offset != 0 && !element.unsure.contains(axis);
    element.pattern == Pattern::Contiguous && varying.iter().all(is_shift)
}
