//! The runtime that is compiled into this library, from `linked.cpp`, and the tables that drive it.

use std::ffi::{CString, c_char, c_void};

use itir_lir::{ArrayId, Program, ScalarId, Target};

use crate::abi::{Argument, Host, Report, Site};

/// The most axes of an array. Programs have fewer dimensions than this.
const MAX_RANK: usize = 128;

/// Where things lie in the runtime's `Call`, in bytes from its start.
#[derive(Clone, Copy, Debug)]
pub struct CallLayout {
    array_bytes: usize,
    scalars: usize,
    bytes: usize,
}

impl CallLayout {
    const HEAD: usize = 24;

    /// A head, then the arrays, the slots, and eight bytes for each scalar.
    pub fn of(program: &Program) -> Self {
        let rank = program.arrays.iter().map(|array| array.axes.len()).fold(2, usize::max);
        let (array_bytes, slots) = (16 + 24 * rank, crate::slots(program).iter().sum::<usize>());
        let scalars = Self::HEAD + array_bytes * program.arrays.len() + 16 * slots;
        CallLayout { array_bytes, scalars, bytes: scalars + 8 * program.scalars.len() }
    }

    /// An array's origin.
    pub fn origin(self, array: ArrayId) -> usize {
        Self::HEAD + self.array_bytes * array.index()
    }

    /// The start, the stop and the stride of an axis.
    pub fn axis(self, array: ArrayId, axis: usize) -> [usize; 3] {
        [0, 8, 16].map(|member| self.origin(array) + 16 + 24 * axis + member)
    }

    /// Reads an array's origin, and the start, the stop and the stride of its first axes. The arrays
    /// of an emitted file lie in the same way.
    ///
    /// # Safety
    ///
    /// `arrays` are those of a call of this program that outlives the result, and the array has that
    /// many axes.
    pub unsafe fn array<'a>(
        self,
        arrays: *const u8,
        array: ArrayId,
        rank: usize,
    ) -> (i64, &'a [[i64; 3]]) {
        // SAFETY: the caller vouches for the call.
        unsafe {
            let [origin, axes] =
                [self.origin(array), self.axis(array, 0)[0]].map(|it| arrays.add(it - Self::HEAD));
            (origin.cast::<i64>().read(), std::slice::from_raw_parts(axes.cast(), rank))
        }
    }

    /// Whether an array is written past the cache, as a byte, from the start of the first array.
    pub fn streams(self, array: ArrayId) -> usize {
        self.origin(array) + 8 - Self::HEAD
    }

    /// One of the program's scalars.
    pub fn scalar(self, scalar: ScalarId) -> usize {
        self.scalars + 8 * scalar.index()
    }
}

#[repr(C)]
struct Description {
    name: *const c_char,
    memory: i32,
    place: i32,
    element_bytes: i32,
    rank: i32,
    unit_axis: i32,
    neighbours: i32,
    axes: [*const c_char; MAX_RANK],
}

#[repr(C)]
struct FaultSite {
    status: i32,
    format: *const c_char,
}

#[repr(C)]
struct Linked {
    descriptions: *const Description,
    fault_sites: *const FaultSite,
    /// Of the arrays, and of the slots for fields and for buffers.
    counts: [i32; 3],
    array_bytes: usize,
    call_bytes: usize,
    parallel_elements: i64,
    walks: [*const u8; 2],
    is_for_gpu: bool,
    can_fault: bool,
}

/// All that the runtime knows of a program.
pub struct Tables {
    linked: Linked,
    /// What that points to.
    _owned: (Vec<Description>, Vec<FaultSite>, Vec<CString>),
}

// SAFETY: its pointers lead to constant data that it owns, and to code.
unsafe impl Send for Tables {}
// SAFETY: as above.
unsafe impl Sync for Tables {}

impl Tables {
    /// `walks` is the code of [`Program::check`] and of [`Program::run`]. Each takes the call, the
    /// runtime's `Processor` and the arguments.
    pub fn new(program: &Program, walks: [*const u8; 2]) -> Self {
        let mut strings = Vec::new();
        // Like a literal in C++, a text ends at its first NUL.
        let mut string = |text: &str| {
            strings.push(
                CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default(),
            );
            strings[strings.len() - 1].as_ptr()
        };
        let descriptions = Vec::from_iter(program.arrays.iter().map(|array| {
            let (_, memory, place, neighbours) = crate::describe(array.memory);
            let mut axes = [std::ptr::null(); MAX_RANK];
            array.axes.iter().enumerate().for_each(|(axis, name)| axes[axis] = string(name));
            Description {
                name: string(&array.name),
                memory,
                place: place as i32,
                element_bytes: array.element.bytes() as i32,
                rank: array.axes.len() as i32,
                unit_axis: array.unit_axis.map_or(-1, |axis| axis as i32),
                neighbours: neighbours as i32,
                axes,
            }
        }));
        let sites = program.faults.iter().map(crate::fault);
        let sites =
            Vec::from_iter(sites.map(|(status, text)| FaultSite { status, format: string(&text) }));
        let (layout, [fields, buffers]) = (CallLayout::of(program), crate::slots(program));
        let linked = Linked {
            descriptions: descriptions.as_ptr(),
            fault_sites: sites.as_ptr(),
            counts: [descriptions.len(), fields, buffers].map(|count| count as i32),
            array_bytes: layout.array_bytes,
            call_bytes: layout.bytes,
            parallel_elements: program.machine.parallel_elements,
            walks,
            is_for_gpu: program.target == Target::Cuda,
            can_fault: program.can_fault(),
        };
        Tables { linked, _owned: (descriptions, sites, strings) }
    }

    /// Makes a whole call.
    ///
    /// # Safety
    ///
    /// The walks are live code for this program, and the arguments are valid for its signature.
    pub unsafe fn enter(&self, arguments: &[Argument], report: &mut Report, host: &Host) {
        // SAFETY: the caller vouches for all that the runtime cannot check.
        unsafe { itir_linked_enter(&self.linked, arguments.as_ptr(), report, host) }
    }

    /// The same on a GPU.
    ///
    /// # Safety
    ///
    /// As [`Tables::enter`]. The site has this program's kernels, and the findings are about its tables.
    pub unsafe fn enter_on_gpu(
        &self,
        arguments: &[Argument],
        report: &mut Report,
        site: &Site,
        findings: &mut Findings,
    ) {
        // SAFETY: the caller vouches for all that the runtime cannot check.
        unsafe {
            itir_linked_enter_on_gpu(&self.linked, arguments.as_ptr(), report, site, findings)
        }
    }
}

/// What calls on a GPU have found out about their neighbour tables.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Findings([usize; 5]);

impl Drop for Findings {
    fn drop(&mut self) {
        // SAFETY: it is zeros, or what the runtime has made of them.
        unsafe { itir_linked_forget(self) }
    }
}

unsafe extern "C" {
    fn itir_linked_enter(it: &Linked, arguments: *const Argument, report: &mut Report, host: &Host);
    fn itir_linked_enter_on_gpu(
        it: &Linked,
        arguments: *const Argument,
        report: &mut Report,
        site: &Site,
        findings: &mut Findings,
    );
    fn itir_linked_forget(findings: &mut Findings);
    fn itir_linked_with_default_floats(
        work: unsafe extern "C" fn(*const c_void),
        job: *const c_void,
    );
}

/// Calls `work` with the floating-point settings that kernels need, and then restores the host's.
pub fn with_floats_for_kernels(work: &dyn Fn()) {
    unsafe extern "C" fn call(work: *const c_void) {
        // SAFETY: it is the reference below.
        unsafe { (*work.cast::<&dyn Fn()>())() }
    }
    // SAFETY: the runtime only hands the reference on.
    unsafe { itir_linked_with_default_floats(call, (&raw const work).cast()) }
}

macro_rules! services {
    ($($variant:ident = $symbol:ident,)*) => {
        /// A function that machine code can call. `linked.cpp` has its parameters, which are floats
        /// or 64-bit words.
        #[derive(Clone, Copy, Debug)]
        pub enum Service {
            $(#[doc = concat!("`", stringify!($symbol), "`")] $variant,)*
        }

        impl Service {
            /// Each of them.
            pub const ALL: &[Service] = &[$(Service::$variant),*];

            /// Its name for a linker.
            pub fn symbol(self) -> &'static str {
                match self {
                    $(Service::$variant => stringify!($symbol),)*
                }
            }

            /// Its code.
            pub fn address(self) -> *const u8 {
                unsafe extern "C" {
                    $(fn $symbol();)*
                }
                match self {
                    $(Service::$variant => $symbol as *const u8,)*
                }
            }
        }
    };
}

services! {
    Launch = itir_linked_launch,
    LaunchOnGpu = itir_linked_launch_on_gpu,
    HasFailed = itir_linked_has_failed,
    Require = itir_linked_require,
    Place = itir_linked_place,
    NeighbourRange = itir_linked_neighbour_range,
    HasTrue = itir_linked_has_true,
    GiveUp = itir_linked_give_up,
    NoteFault = itir_linked_note_fault,
    Poll = itir_linked_poll,
    IntegerPower = itir_linked_integer_power,
    FlooredQuotient32 = itir_linked_floored_quotient32,
    FlooredQuotient64 = itir_linked_floored_quotient64,
    FlooredRemainder32 = itir_linked_floored_remainder32,
    FlooredRemainder64 = itir_linked_floored_remainder64,
}
