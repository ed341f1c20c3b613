//! Finds the domain of a call, and where it lies in each array.

use itir::Diagnostic;

use super::{Argument, Axis, Pure};

/// What a call says about one array.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Given {
    /// Its lengths; `None` for a scalar, or for an output that is still to be allocated.
    pub shape: Option<Vec<usize>>,
    /// The indices in it of the domain's first point, for its own axes or for all three.
    pub origin: Option<Vec<i32>>,
}

/// Where a call runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// The sizes of the domain, which are the program's last three arguments.
    pub domain: [i32; 3],
    /// For each argument, the indices in it of the domain's first point.
    pub origins: Vec<Vec<i32>>,
    /// For each argument, its lengths, or those that it must be allocated with.
    pub shapes: Vec<Vec<usize>>,
}

/// An array along one axis.
struct Side<'a> {
    argument: &'a Argument,
    length: i64,
    origin: Option<i64>,
    /// The widest halos among the arrays that are as long.
    halo: (i64, i64),
}

impl Pure {
    /// Completes a call that has one [`Given`] for each argument.
    ///
    /// Arrays that are equally long on an axis are taken to hold the same points, so they share an
    /// origin: the least that leaves room for their halos. The domain is the largest that fits.
    ///
    /// # Errors
    ///
    /// If an array has the wrong rank or is too small, or nothing tells how large the domain is.
    pub fn place(
        &self,
        given: &[Given],
        domain: Option<[i32; 3]>,
    ) -> Result<Placement, Diagnostic> {
        let pairs = || self.arguments.iter().zip(given);
        pairs().try_for_each(|(argument, given)| check_ranks(argument, given))?;
        let count = self.arguments.len();
        let mut placement = Placement {
            domain: [1; 3],
            origins: vec![Vec::new(); count],
            shapes: vec![Vec::new(); count],
        };
        for axis in Axis::ALL {
            let sides = sides(pairs(), axis);
            let size = match domain {
                Some(sizes) if sizes[axis as usize] < 0 => {
                    return Err(Diagnostic::new(
                        "E0612",
                        format!("{sizes:?} is no size of a domain"),
                    ));
                }
                Some(sizes) => sizes[axis as usize].into(),
                None => self.largest(&sides, axis)?,
            };
            placement.domain[axis as usize] = i32::try_from(size).unwrap_or(i32::MAX);
            for (index, (argument, side)) in self.arguments.iter().zip(sides).enumerate() {
                let (before, after) = halo(argument.halo, axis);
                let (origin, length) = match side {
                    Some(side) => (side.origin_for(size, axis)?, side.length),
                    None if has(argument, axis) => (before, before + size + after),
                    None => continue,
                };
                placement.origins[index].push(i32::try_from(origin).unwrap_or(i32::MAX));
                placement.shapes[index].push(length as usize);
            }
        }
        for (index, argument) in self.arguments.iter().enumerate() {
            placement.origins[index].extend(argument.shape.iter().map(|_| 0));
            placement.shapes[index].extend(argument.shape.iter().map(|&length| length as usize));
        }
        Ok(placement)
    }

    fn largest(&self, sides: &[Option<Side<'_>>], axis: Axis) -> Result<i64, Diagnostic> {
        let room = |side: &Side<'_>| match side.origin {
            Some(origin) => side.length - origin - halo(side.argument.halo, axis).1,
            None => side.length - side.halo.0 - side.halo.1,
        };
        match sides.iter().flatten().min_by_key(|side| room(side)) {
            Some(side) if side.length == 0 => Ok(0),
            Some(side) if room(side) <= 0 => Err(Diagnostic::new(
                "E0403",
                format!(
                    "`{}` has {} points along {}, which leaves none inside its halo",
                    side.argument.name,
                    side.length,
                    axis.name()
                ),
            )
            .with_label(side.argument.span, "declared here")),
            Some(side) => Ok(room(side)),
            None if self.arguments.iter().any(|argument| has(argument, axis)) => {
                Err(Diagnostic::new(
                    "E0612",
                    format!("no array tells the size of the domain along {}", axis.name()),
                )
                .with_help("give the domain, or an output array"))
            }
            None => Ok(1),
        }
    }
}

impl Side<'_> {
    /// The index in the array at which a domain of this size starts. If the array is short, the
    /// part of the halo that is read only under a condition is given up.
    fn origin_for(&self, size: i64, axis: Axis) -> Result<i64, Diagnostic> {
        let (before, after) = halo(self.argument.certain_halo, axis);
        let origin = self.origin.unwrap_or(self.halo.0.min(self.length - size - after).max(before));
        if size == 0 || origin >= before && origin + size + after <= self.length {
            return Ok(origin);
        }
        let (name, axis, length) = (&self.argument.name, axis.name(), self.length);
        let (start, stop) = (origin - before, origin + size + after);
        let message =
            format!("`{name}` is needed on {axis}: [{start}, {stop}), but has only [0, {length})");
        Err(Diagnostic::new("E0403", message).with_label(self.argument.span, "declared here").with_help(format!(
            "the domain has {size} points along {axis}, and its halo {before} before and {after} after them"
        )))
    }
}

fn sides<'a>(
    pairs: impl Iterator<Item = (&'a Argument, &'a Given)>,
    axis: Axis,
) -> Vec<Option<Side<'a>>> {
    let side = |(argument, given): (&'a Argument, &'a Given)| {
        let (axes, shape) = (argument.axes?, given.shape.as_ref()?);
        let at = axes.iter().position(|own| own == axis)?;
        let origin = given
            .origin
            .as_ref()
            .map(|origin| origin[if origin.len() == 3 { axis as usize } else { at }].into());
        Some(Side { argument, length: shape[at] as i64, origin, halo: halo(argument.halo, axis) })
    };
    let mut sides: Vec<Option<Side<'a>>> = pairs.map(side).collect();
    let own: Vec<_> = sides.iter().flatten().map(|side| (side.length, side.halo)).collect();
    for side in sides.iter_mut().flatten() {
        let alike = own.iter().filter(|other| other.0 == side.length);
        side.halo =
            alike.fold(side.halo, |widest, (_, halo)| (widest.0.max(halo.0), widest.1.max(halo.1)));
    }
    sides
}

fn check_ranks(argument: &Argument, given: &Given) -> Result<(), Diagnostic> {
    let (Some(axes), name) = (argument.axes, &argument.name) else { return Ok(()) };
    let rank = axes.iter().count();
    let message = match (&given.shape, &given.origin) {
        (Some(shape), _) if shape.len() != rank + argument.shape.len() => {
            format!("`{name}` must be an array over {axes}, but has shape {shape:?}")
        }
        (None, _) if !argument.is_output => format!("`{name}` must be an array over {axes}"),
        (_, Some(origin)) if origin.len() != rank && origin.len() != 3 => {
            format!("the origin of `{name}` has {} entries for the axes {axes}", origin.len())
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new("E0402", message).with_label(argument.span, "declared here"))
}

fn has(argument: &Argument, axis: Axis) -> bool {
    argument.axes.is_some_and(|axes| axes.contains(axis))
}

fn halo(halos: [(u32, u32); 3], axis: Axis) -> (i64, i64) {
    let (before, after) = halos[axis as usize];
    (before.into(), after.into())
}
