//! A program's parameters, declared as it needs them, and their values and layouts.
//!
//! These come from a seed, not from the bytes that choose the program.

use std::ops::Range;

use fastrand::Rng;
use itir::{Dtype, Scalar};

use crate::types::{Connectivity, Data, Dim, MESH, Space, Type};
use crate::wander::FAR;

pub(crate) struct Inputs {
    /// How far from a point the program may read along a line; the width of most halos.
    pub(crate) reach: i64,
    /// The tables that have a twin, such as `FarC2E`, which also leads far beyond all arrays.
    pub(crate) far: Vec<Connectivity>,
    seed: u64,
    smooth: bool,
    /// By `Dim as usize`: the indices that statements write.
    interiors: [Range<i64>; 6],
    parameters: Vec<Parameter>,
    temporaries: Vec<(String, Type, String)>,
}

struct Parameter {
    name: String,
    of: Type,
    annotation: String,
    scalar: Option<Scalar>,
    arrays: Vec<Array>,
}

#[derive(Clone)]
struct Array {
    name: String,
    dtype: Dtype,
    ranges: Vec<Range<i64>>,
    /// In elements; `None` for the last axis contiguous.
    strides: Option<Vec<i64>>,
    /// The array whose memory it lies in, and how many elements further on.
    over: Option<(String, i64)>,
}

impl Inputs {
    pub(crate) fn new(seed: u16, smooth: bool) -> Self {
        let mut random = Rng::with_seed(seed.into());
        let (displaced, long) = (random.bool(), random.usize(..24));
        let interiors = Dim::ALL.map(|dim| {
            let start = if dim.is_location() { random.i64(0..=2) } else { random.i64(-6..=4) };
            let start = if displaced { start } else { 0 };
            // One dimension is sometimes longer than a vector register or a small block.
            start..start + if dim as usize == long { random.i64(9..=37) } else { random.i64(2..=4) }
        });
        let (reach, seed) = (random.i64(1..=2), random.u64(..));
        let (far, parameters, temporaries) = Default::default();
        Inputs { reach, far, seed, smooth, interiors, parameters, temporaries }
    }

    pub(crate) fn interior(&self, dim: Dim) -> Range<i64> {
        self.interiors[dim as usize].clone()
    }

    fn with_halo(&self, dim: Dim) -> Range<i64> {
        let (Range { start, end }, halo) = (self.interior(dim), self.reach);
        if dim.is_location() { start..end } else { start - halo..end + halo }
    }

    /// The names that the program declares, the latest first.
    pub(crate) fn scope(&self) -> impl Iterator<Item = (String, Type)> {
        let temporaries = self.temporaries.iter().map(|(name, of, _)| (name, of));
        let parameters = self.parameters.iter().map(|parameter| (&parameter.name, &parameter.of));
        parameters.chain(temporaries).rev().map(|(name, of)| (name.clone(), of.clone()))
    }

    fn random(&self) -> Rng {
        Rng::with_seed(self.seed.wrapping_add(self.parameters.len() as u64))
    }

    pub(crate) fn any_scalar(&mut self, dtype: Dtype) -> String {
        self.scalar(sample(&mut self.random(), dtype, self.smooth))
    }

    /// A new scalar parameter.
    pub(crate) fn scalar(&mut self, value: Scalar) -> String {
        let (name, dtype) = (format!("s{}", self.parameters.len()), value.dtype());
        let (of, annotation, scalar) = (Type::Scalar(dtype), dtype.to_string(), Some(value));
        self.declare(Parameter { name, of, annotation, scalar, arrays: Vec::new() })
    }

    /// A field parameter: a new one, unless it may `reuse` one.
    pub(crate) fn field(&mut self, space: Space, data: &Data, reuse: bool) -> String {
        let of = Type::Field(space, data.clone(), 0);
        if let Some(known) = self.parameters.iter().find(|known| reuse && known.of == of) {
            return known.name.clone();
        }
        let (name, mut arrays) = (format!("p{}", self.parameters.len()), Vec::new());
        let annotation = self.arrays(&name, space, data, &mut self.random(), &mut arrays);
        self.declare(Parameter { name, of, annotation, scalar: None, arrays })
    }

    fn declare(&mut self, parameter: Parameter) -> String {
        let name = parameter.name.clone();
        self.parameters.push(parameter);
        name
    }

    /// Adds the arrays of a field, and returns its annotation.
    fn arrays(
        &self,
        name: &str,
        space: Space,
        data: &Data,
        random: &mut Rng,
        arrays: &mut Vec<Array>,
    ) -> String {
        let mut axes: Vec<_> =
            space.dims().into_iter().map(|dim| (format!("{dim:?}"), self.with_halo(dim))).collect();
        for ((_, range), dim) in axes.iter_mut().zip(space.dims()) {
            // A wider halo gives arrays different origins, and a narrower one may be too narrow.
            let mut change = || match random.u8(..60) {
                0 => -1,
                1..=8 => 1,
                _ => 0,
            };
            let (before, after) = (change(), change());
            *range = (range.start - before).max(if dim.is_location() { 0 } else { i64::MIN })
                ..range.end + after;
        }
        let dtype = match data {
            Data::Scalar(dtype) => *dtype,
            Data::List(table, dtype) => {
                axes.insert(1, (table.local.into(), 0..table.length));
                *dtype
            }
            Data::Tuple(members) => {
                let member = |(index, data)| {
                    self.arrays(&format!("{name}.{index}"), space, data, random, arrays)
                };
                let members: Vec<String> = members.iter().enumerate().map(member).collect();
                return format!("tuple[{}]", members.join(", "));
            }
        };
        let (dims, ranges): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let of = Type::Field(space, data.clone(), 0);
        let twin =
            self.parameters.iter().find(|known| known.of == of).filter(|_| random.u8(..6) == 0);
        arrays.push(match twin.map(|twin| &twin.arrays[0]).filter(|twin| twin.over.is_none()) {
            Some(twin) => Array {
                name: name.into(),
                over: Some((twin.name.clone(), random.i64(0..=2))),
                ..twin.clone()
            },
            None => Array {
                name: name.into(),
                dtype,
                strides: self.strides(&ranges, random),
                ranges,
                over: None,
            },
        });
        format!("Field[[{}], {dtype}]", dims.join(", "))
    }

    /// Half the programs have the last axis contiguous, a quarter the first, and the rest anything.
    fn strides(&self, ranges: &[Range<i64>], random: &mut Rng) -> Option<Vec<i64>> {
        let (style, mut order) = (self.seed % 4, Vec::from_iter(0..ranges.len()));
        if style < 2 || ranges.is_empty() {
            return None;
        }
        let irregular = style == 3;
        if irregular {
            random.shuffle(&mut order);
        }
        let (mut strides, mut next) = (vec![0; ranges.len()], 1);
        for axis in order {
            next += i64::from(irregular && random.u8(..4) == 0);
            strides[axis] = if irregular && random.u8(..6) == 0 { -next } else { next };
            next *= (ranges[axis].end - ranges[axis].start).max(1);
        }
        Some(strides)
    }

    pub(crate) fn temporary(&mut self, space: Space, dtype: Dtype) -> String {
        let name = format!("t{}", self.temporaries.len());
        let range =
            |dim| format!("{dim}: [{}, {}[", self.with_halo(dim).start, self.with_halo(dim).end);
        let ranges: Vec<String> = space.dims().into_iter().map(range).collect();
        let kind = if space.location().is_some() { 'u' } else { 'c' };
        let declaration = format!(
            "  {name} = temporary(domain={kind}⟨ {} ⟩, dtype={dtype});\n",
            ranges.join(", ")
        );
        self.temporaries.push((
            name.clone(),
            Type::Field(space, Data::Scalar(dtype), 0),
            declaration,
        ));
        name
    }

    /// A field along `dim`, and the end of its range.
    pub(crate) fn end_of_some_array(&self, dim: Dim) -> Option<(String, i64)> {
        self.parameters.iter().find_map(|parameter| match &parameter.of {
            Type::Field(space, Data::Scalar(_), _) => {
                let axis = space.dims().iter().position(|&own| own == dim)?;
                Some((parameter.name.clone(), parameter.arrays[0].ranges[axis].end))
            }
            _ => None,
        })
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &'static str> {
        let arrays = self.parameters.iter().flat_map(|parameter| &parameter.arrays);
        let features = arrays.flat_map(|array| {
            [
                array.over.is_some().then_some("overlapping arguments"),
                array.strides.is_some().then_some("other layout"),
                array.ranges.is_empty().then_some("no dimensions"),
            ]
        });
        let displaced = self.interiors.iter().any(|interior| interior.start != 0);
        features.chain([displaced.then_some("displaced origin")]).flatten()
    }

    /// The connectivities, each with what precedes its names.
    pub(crate) fn tables(&self, unstructured: bool) -> impl Iterator<Item = (&str, &Connectivity)> {
        let mesh = MESH.iter().filter(move |_| unstructured).map(|table| ("", table));
        mesh.chain(self.far.iter().map(|table| ("Far", table)))
    }

    /// The program with these statements, and then its call.
    pub(crate) fn program(&self, body: &str, unstructured: bool) -> String {
        let declared =
            |parameter: &Parameter| format!("{}: {}", parameter.name, parameter.annotation);
        let parameters: Vec<String> = self.parameters.iter().map(declared).collect();
        let temporaries: String =
            self.temporaries.iter().map(|(_, _, text)| text.as_str()).collect();
        let mut text =
            format!("main({}) {{\n{temporaries}{body}}}\n#: run main\n", parameters.join(", "));
        let mut random = Rng::with_seed(self.seed);
        for (prefix, table) in self.tables(unstructured) {
            let (rows, targets) = (self.interior(table.source), self.interior(table.target));
            let array = Array {
                name: format!("{prefix}{}", table.name),
                dtype: if random.u8(..4) == 0 { Dtype::Int64 } else { Dtype::Int32 },
                strides: self.strides(&[rows.clone(), 0..table.length], &mut random),
                ranges: vec![rows, 0..table.length],
                over: None,
            };
            let entry = || match random.u8(..4) {
                0 if table.skip => -1,
                1 | 2 if !prefix.is_empty() => FAR[random.usize(..FAR.len())],
                _ => random.i64(targets.clone()),
            };
            text += &array.directive(&format!(" {}", array.dtype), entry);
        }
        for Parameter { name, scalar, arrays, .. } in &self.parameters {
            text.extend(scalar.map(|value| format!("#: {name} = {value}\n")));
            for array in arrays {
                text += &array.directive("", || sample(&mut random, array.dtype, self.smooth));
            }
        }
        text
    }
}

impl Array {
    fn directive<T: ToString>(&self, attributes: &str, value: impl FnMut() -> T) -> String {
        let ranges: Vec<String> =
            self.ranges.iter().map(|r| format!("{}:{}", r.start, r.end)).collect();
        let mut text = format!("#: {}[{}]{attributes}", self.name, ranges.join(", "));
        if let Some(strides) = &self.strides {
            text += &format!(
                " strides({})",
                strides.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
            );
        }
        if let Some((base, offset)) = &self.over {
            return format!("{text} over({base},{offset})\n");
        }
        let count = self.ranges.iter().map(|range| range.clone().count()).product();
        let values = std::iter::repeat_with(value).take(count).map(|value| value.to_string());
        format!("{text} = {}\n", values.collect::<Vec<_>>().join(" "))
    }
}

/// A small number; or, unless it is for a `smooth` program, now and then an extreme one.
pub(crate) fn sample(random: &mut Rng, dtype: Dtype, smooth: bool) -> Scalar {
    let extreme = !smooth && random.u8(..40) == 0;
    let top = 1 << (8 * dtype.bytes() - 1);
    let float = match random.usize(..6) {
        special if extreme => [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 3e9, -1e30][special],
        _ => f64::from(random.i32(-30..=40)) / 10.0,
    };
    match dtype {
        Dtype::Bool => random.bool().into(),
        Dtype::Float32 => (float as f32).into(),
        Dtype::Float64 => float.into(),
        _ if extreme => Scalar::from_bits(dtype, [top, top - 1, u64::MAX][random.usize(..3)]),
        _ if dtype.is_unsigned() => Scalar::from_bits(dtype, random.u64(0..=7)),
        _ => Scalar::from_bits(dtype, random.i64(-3..=6) as u64),
    }
}
