//! A program that is ready to be called, on any backend.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itir::arguments::{Alias, Argument, Parameter, Signature, View};
use itir::{Diagnostic, Program};
use itir_infer::Typed;
use itir_lowering::routine::{self, Library, Pure, Specialisation, Type};
use itir_lowering::{Inlined, Layout, Probe, Request, inline_for};

use crate::aliased::Aliased;
use crate::deferred::{self, Deferral};
use crate::failure::Snapshot;
use crate::maths::interpreter_options;
use crate::native::{Native, Watcher};
use crate::variants::Variants;
use crate::{Backend, Listing, OnGpu, Options, Stream, Tier, cuda};

/// A program that can be called, from several threads at once.
#[derive(Debug)]
pub struct Kernel {
    signature: Signature,
    written: Vec<usize>,
    origin: Box<Origin>,
    /// The interpreter has none.
    variants: Option<Box<Variants>>,
    /// If NaNs are looked for, the arguments that it both reads and writes.
    updated: Vec<usize>,
    /// Only a routine has them.
    aliased: Option<Box<Aliased>>,
}

/// What can be done ahead of a first call.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Preparation {
    /// Build the library that a call would wait for, for another process.
    Cache,
    /// Have C++ built in the background, if a call would not wait for it.
    Order,
    /// Load the library that a call would wait for, building it if need be.
    Load,
    /// Make whatever code a call would run.
    Code,
}

/// What a kernel was made from.
#[derive(Debug)]
pub(crate) struct Origin {
    typed: Typed,
    program: Program,
    request: Request,
}

impl Origin {
    /// Whether a function has this name.
    pub(crate) fn defines(&self, name: &str) -> bool {
        let module = self.typed.module();
        module
            .definitions
            .iter()
            .chain(&self.program.definitions)
            .any(|it| module[it.symbol].name == name)
    }

    pub(crate) fn probe(&self, probe: Probe) -> Result<Inlined, Diagnostic> {
        inline_for(
            &self.typed,
            &self.program,
            &Request { probe: Some(probe), ..self.request.clone() },
        )
    }
}

impl Kernel {
    /// Readies a program of `typed`. It is compiled later, when the layout of the arrays is known.
    ///
    /// # Errors
    ///
    /// If the types of its parameters are not all known, or it cannot be inlined.
    pub fn new(typed: &Typed, program: &Program, options: &Options) -> Result<Self, Diagnostic> {
        let Options { checked, find_nans, nan_margin, ref known, .. } = *options;
        let nan_margin = find_nans.then_some(nan_margin);
        let request = Request { checked, nan_margin, probe: None, known: known.clone() };
        let (signature, mut updated) = (typed.signature(program)?, Vec::new());
        let (written, variants) = match options.backend {
            Backend::Interpreter => (itir_eval::written(typed, program), None),
            Backend::Cpu | Backend::Cuda => {
                let inlined = inline_for(typed, program, &request)?;
                if find_nans {
                    let read = inlined.arguments_read();
                    updated.extend(inlined.written().filter(|index| read.contains(index)));
                }
                (inlined.written().collect(), Some(Variants::new(inlined, options)?.into()))
            }
        };
        let origin = Origin { typed: typed.clone(), program: program.clone(), request }.into();
        Ok(Kernel { signature, written, origin, variants, updated, aliased: None })
    }

    /// Readies the routine `entry` for arguments of the `given` types, and returns its program too.
    ///
    /// Its arguments may share memory in any way, and each statement sees the writes before it. The
    /// first call with each pattern of overlaps compiles for that pattern.
    ///
    /// # Errors
    ///
    /// As [`routine::purify`] and [`Kernel::new`].
    pub fn for_routine(
        library: &Arc<Library>,
        entry: &str,
        given: &[Option<Type>],
        options: &Options,
    ) -> Result<(Self, Pure), Vec<Diagnostic>> {
        let mut specialisation = Specialisation::new(given);
        specialisation.checked = options.checked;
        let pure = routine::purify_for(library, entry, &specialisation)?;
        let typed = itir_infer::infer(pure.module.clone())?;
        let kernel = typed.entry(None).and_then(|program| Kernel::new(&typed, program, options));
        let aliased = Some(Aliased::new(library.clone(), entry, specialisation, options).into());
        Ok((Kernel { aliased, ..kernel.map_err(|error| vec![error])? }, pure))
    }

    /// What it must be called with.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The indices of the arguments that it writes to.
    pub fn written(&self) -> &[usize] {
        &self.written
    }

    /// Compiles for arrays in the preferred layout now, so that a call with such arrays runs the
    /// fastest code. It waits for the C++ compiler, unless the tier is [`Jit`](crate::Tier::Jit).
    ///
    /// # Errors
    ///
    /// If the program cannot be lowered, or its tier needs a compiler and there is no working one.
    pub fn prepare(&self) -> Result<(), Diagnostic> {
        self.variants.as_ref().map_or(Ok(()), |variants| variants.expected()?.finish())
    }

    /// Says once which arrays to compile ahead for. `stated` gives the contiguous axis of some, and
    /// whether they hold 64-bit integers. Without it the first axis of each is contiguous.
    #[doc(hidden)]
    #[allow(clippy::type_complexity)]
    pub fn expect(&self, stated: Option<&dyn Fn(&Parameter) -> Option<(usize, bool)>>) {
        if let Some(Variants { inlined, foreseen, .. }) = self.variants.as_deref() {
            foreseen.get_or_init(|| match stated {
                Some(stated) => Layout::stated(inlined, stated),
                None => Layout::column_major(inlined),
            });
        }
    }

    /// Takes one step ahead of a call with such arrays.
    #[doc(hidden)]
    pub fn take(&self, step: Preparation) -> Result<(), Diagnostic> {
        let Some(variants) = &self.variants else { return Ok(()) };
        match step {
            Preparation::Cache => variants.fill_cache(),
            Preparation::Order => variants.order(),
            Preparation::Load if matches!(variants.tier, Some(Tier::Auto | Tier::Jit)) => Ok(()),
            Preparation::Load | Preparation::Code => variants.expected()?.code().map(drop),
        }
    }

    /// Whether such a call would have to wait for a compiler.
    #[doc(hidden)]
    pub fn lacks_library(&self) -> Result<bool, Diagnostic> {
        self.variants.as_ref().map_or(Ok(false), |variants| variants.lacks_library())
    }

    /// The code of each variant that has been compiled so far, in the order of their making.
    /// Before the first call, that is the one that [`Kernel::prepare`] would make.
    ///
    /// # Errors
    ///
    /// If the program cannot be lowered.
    pub fn listings(&self) -> Result<Vec<Listing>, Diagnostic> {
        let text = itir::text::print(self.origin.typed.module());
        if let Some(variants) = self.variants.as_ref().filter(|it| it.all().is_empty()) {
            variants.expected()?;
        }
        let own = self.variants.iter().flat_map(|variants| variants.all());
        let mut listings = own.map(|it| it.listing(text.clone())).collect::<Result<Vec<_>, _>>()?;
        for kernel in self.aliased.iter().flat_map(|aliased| aliased.kernels()) {
            listings.extend(kernel.listings()?);
        }
        Ok(listings)
    }

    /// Runs the program. The first call with each layout of the arrays compiles for that layout.
    /// [`Backend::Cuda`] copies the arrays to the GPU and back; [`Kernel::launch`] need not.
    ///
    /// # Errors
    ///
    /// As [`Kernel::prepare`], or if an argument does not fit, and then no array has changed.
    /// An error that only running can find says that outputs may be partly written.
    pub fn call(&self, arguments: &[Argument<'_>]) -> Result<(), Diagnostic> {
        // SAFETY: without a stream no array may be on a GPU.
        unsafe { self.timed(arguments, None, None) }.map(drop)
    }

    /// As [`Kernel::call`], but with [`Backend::Cuda`] arrays may be [on the GPU](View::on_device),
    /// and the work goes into `stream`. If all are, it may still be under way when this returns.
    ///
    /// # Errors
    ///
    /// As [`Kernel::call`].
    ///
    /// # Safety
    ///
    /// The stream exists, and each array on the GPU stays allocated until the stream is done with it.
    pub unsafe fn launch(
        &self,
        arguments: &[Argument<'_>],
        stream: Stream,
    ) -> Result<(), Diagnostic> {
        // SAFETY: the caller vouches for the stream and the arrays.
        unsafe { self.timed(arguments, Some(stream.into()), None) }.map(drop)
    }

    /// A launch, or else a call. Returns its time without that of any build.
    /// With a `deferral` it may only be queued.
    ///
    /// # Safety
    ///
    /// As [`Kernel::launch`]. The owner of a deferral keeps the arrays alive.
    #[doc(hidden)]
    pub unsafe fn timed(
        &self,
        arguments: &[Argument<'_>],
        gpu: Option<OnGpu<'_>>,
        deferral: Option<Deferral<'_>>,
    ) -> Result<Duration, Diagnostic> {
        let is_for_gpu = self.variants.as_ref().is_some_and(|variants| variants.tier.is_none());
        self.check(arguments, is_for_gpu && gpu.is_some())?;
        // SAFETY: the caller vouches for its stream, and the default one always exists.
        unsafe { self.run(arguments, gpu.unwrap_or(Stream::DEFAULT.into()), deferral) }
    }

    /// # Safety
    ///
    /// As [`Kernel::timed`], and the arguments have passed [`Kernel::check`].
    unsafe fn run(
        &self,
        arguments: &[Argument<'_>],
        mut gpu: OnGpu<'_>,
        mut deferral: Option<Deferral<'_>>,
    ) -> Result<Duration, Diagnostic> {
        let aliases = self.signature.aliases(arguments, &self.written);
        if let Some(aliased) = self.aliased.as_ref().filter(|_| !aliases.is_empty()) {
            // SAFETY: it has this signature, and writes only memory that this kernel may write.
            return unsafe { aliased.kernel(aliases)?.run(arguments, gpu, deferral) };
        }
        let Origin { typed, program, request } = &*self.origin;
        gpu.findings.take_if(|_| request.checked);
        let is_on_cpu = self.variants.as_ref().is_some_and(|variants| variants.tier.is_some());
        let traces_nans = request.nan_margin.is_some() && is_on_cpu;
        if let Some(Deferral { queue, .. }) = deferral.take_if(|_| !is_on_cpu || traces_nans) {
            let obstacle = if is_on_cpu { "looks for NaNs" } else { "has another backend" };
            queue.flush(|| format!("`{}` {obstacle}", self.signature.name))?;
        }
        let Some(variants) = &self.variants else {
            let (options, start) =
                (interpreter_options().with_checked(request.checked), Instant::now());
            return itir_eval::run(typed, program, arguments, &options).map(|()| start.elapsed());
        };
        // SAFETY: a CPU's outputs lie on the host, and have been checked.
        let snapshot = traces_nans.then(|| unsafe { self.snapshot(arguments, &aliases) });
        let variant = variants.fitting(arguments, aliases)?;
        let enter = |native: &Native, watcher: Watcher<'_, '_>| {
            let call = |arguments: &[Argument<'_>]| {
                // SAFETY: the arguments are checked, and copies keep their layout and overlaps.
                let Some(failure) = (unsafe { native.call(arguments, gpu, watcher) })? else {
                    return Ok(());
                };
                let error = failure.diagnostic(&variants.inlined, &self.origin);
                Err(match &snapshot {
                    // SAFETY: the variant has just run on these arguments.
                    Some(snapshot) => unsafe {
                        failure.trace_nan(error, (&variant, &self.origin), arguments, snapshot)
                    },
                    None => error,
                })
            };
            match native {
                // SAFETY: the stream exists.
                Native::Cuda(_) => unsafe {
                    cuda::mirrored(arguments, &self.written, gpu.stream, call)
                },
                _ => call(arguments),
            }
        };
        let Some(Deferral { queue, owner }) = deferral else { return variant.run(enter) };
        let (signature, written, is_checked) =
            (&self.signature, &self.written[..], request.checked);
        let call =
            deferred::Call { variant: &variant, signature, arguments, written, is_checked, owner };
        // SAFETY: the arguments have been checked, and the owner keeps them alive.
        unsafe { queue.submit(call, enter) }
    }

    /// # Safety
    ///
    /// The outputs are writable, and lie on the host.
    unsafe fn snapshot<'a>(
        &self,
        arguments: &'a [Argument<'_>],
        aliases: &[Alias],
    ) -> Snapshot<'a> {
        let changes_input = |index: &usize| {
            self.updated.contains(index) || aliases.iter().any(|it| it.written == *index)
        };
        // SAFETY: the caller vouches for them.
        unsafe { Snapshot::of(arguments, self.written.iter().copied().filter(changes_input)) }
    }

    fn check(&self, arguments: &[Argument<'_>], devices: bool) -> Result<(), Diagnostic> {
        self.signature.check(arguments)?;
        for (index, argument) in arguments.iter().enumerate() {
            let Argument::Array(view) = argument else { continue };
            let fault = if !view.is_writable() && self.written.contains(&index) {
                "is read-only, and the program writes to it".into()
            } else if view.is_on_device() && !devices {
                "is on a GPU, which takes a launch with the cuda backend".into()
            } else if !is_aligned(view) {
                format!("is not aligned to the {} bytes of its elements", view.dtype().bytes())
            } else if self.written.contains(&index) && view.overlaps_itself() {
                "has elements that share memory, and the program writes to it".into()
            } else {
                continue;
            };
            let parameter = &self.signature.parameters[index];
            return Err(Diagnostic::new("E0407", format!("`{}` {fault}", parameter.name))
                .with_label(parameter.span, "declared here"));
        }
        Ok(())
    }
}

fn is_aligned(view: &View<'_>) -> bool {
    let steps = view.axes().iter().filter(|axis| axis.length() > 1);
    let offsets = steps.fold(view.as_ptr().addr(), |bits, axis| bits | axis.stride.unsigned_abs());
    offsets & (view.dtype().bytes() - 1) == 0 || view.axes().iter().any(|axis| axis.length() == 0)
}
