//! CUDA's driver, which comes with every GPU and is loaded when it is first needed.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{LazyLock, Mutex, PoisonError};

use itir::Diagnostic;
use itir_runtime::abi::Gpu;

use super::functions;

/// Handles and a device's addresses are words.
type Handle = usize;

functions! {
    /// Each returns a `CUresult`.
    Api {
        cuInit(u32);
        cuGetErrorString(i32, &mut *const c_char);
        cuDeviceGet(&mut i32, i32);
        cuDeviceGetAttribute(&mut i32, i32, i32);
        cuDevicePrimaryCtxRetain(&mut Handle, i32);
        cuCtxGetCurrent(&mut Handle);
        cuCtxSetCurrent(Handle);
        cuCtxGetDevice(&mut i32);
        cuModuleLoadData(&mut Handle, *const u8);
        cuModuleGetFunction(&mut Handle, Handle, *const c_char);
        cuLaunchKernel(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut *mut c_void);
        cuPointerGetAttributes(u32, *mut i32, *mut *mut c_void, usize);
        cuMemAlloc_v2(&mut usize, usize);
        cuMemFree_v2(usize);
        cuMemPoolCreate(&mut Handle, &PoolProperties);
        cuMemPoolSetAttribute(Handle, i32, &mut u64);
        cuMemAllocFromPoolAsync(&mut usize, usize, Handle, Handle);
        cuMemFreeAsync(usize, Handle);
        cuMemcpyAsync(usize, usize, usize, Handle);
        cuStreamSynchronize(Handle);
    }
}

/// `CUmemPoolProps`
#[repr(C)]
pub(super) struct PoolProperties {
    allocation: i32,
    handles: i32,
    location: [i32; 2],
    reserved: [usize; 9],
}

// The values that `cuda.h` gives these constants.
const CAPABILITY: [i32; 2] = [75, 76];
const MEMORY_TYPE: i32 = 2;
const DEVICE_POINTER: i32 = 3;
const IS_MANAGED: i32 = 8;
const DEVICE_ORDINAL: i32 = 9;
const DEVICE_MEMORY: u32 = 2;
const PINNED: i32 = 1;
const ON_A_DEVICE: i32 = 1;
const RELEASE_THRESHOLD: i32 = 4;

static API: LazyLock<Result<Api, String>> = LazyLock::new(|| Api::load("libcuda.so.1".as_ref()));

impl Api {
    /// The driver, once it has found a GPU.
    pub(super) fn get() -> Result<&'static Api, Diagnostic> {
        let api = API.as_ref().map_err(|cause| no_gpu(cause))?;
        // SAFETY: it takes no address.
        match unsafe { (api.cuInit)(0) } {
            0 => Ok(api),
            error => Err(no_gpu(&text(error))),
        }
    }

    /// The compute capability of the current GPU, such as 90. It makes no context, so a process that
    /// only compiles takes none of the GPU's memory.
    pub(super) fn capability(&self) -> Result<i32, Diagnostic> {
        let (mut device, mut digits) = (0, [0; 2]);
        // SAFETY: each address is that of a variable.
        unsafe {
            if (self.cuCtxGetDevice)(&mut device) != 0 {
                outcome((self.cuDeviceGet)(&mut device, 0), "find a GPU")?;
            }
            for (digit, attribute) in digits.iter_mut().zip(CAPABILITY) {
                outcome(
                    (self.cuDeviceGetAttribute)(digit, attribute, device),
                    "ask for the GPU's model",
                )?;
            }
        }
        Ok(10 * digits[0] + digits[1])
    }

    /// This thread's context. Without one it gets the first GPU's, as it would from CUDA's runtime.
    pub(super) fn context(&self) -> Result<Handle, Diagnostic> {
        let (mut context, mut device) = (0, 0);
        // SAFETY: each address is that of a variable, and the context is the one just retained.
        unsafe {
            outcome((self.cuCtxGetCurrent)(&mut context), "find a GPU")?;
            if context == 0 {
                outcome((self.cuDeviceGet)(&mut device, 0), "find a GPU")?;
                outcome((self.cuDevicePrimaryCtxRetain)(&mut context, device), "open the GPU")?;
                outcome((self.cuCtxSetCurrent)(context), "open the GPU")?;
            }
        }
        Ok(context)
    }

    /// The table for the runtime.
    pub(super) fn for_runtime(&self) -> &'static Gpu {
        &Gpu { describe, current, reaches, allocate, release, copy, wait, launch }
    }
}

/// The outcome of a step that returned `error`.
pub(super) fn outcome(error: i32, step: &str) -> Result<(), Diagnostic> {
    match error {
        0 => Ok(()),
        _ => Err(Diagnostic::new("E0409", format!("CUDA could not {step}: {}", text(error)))),
    }
}

fn no_gpu(cause: &str) -> Diagnostic {
    Diagnostic::new("E0506", format!("the cuda backend finds no GPU: {cause}"))
        .with_help("it needs an NVIDIA GPU and its driver; to compile without them, set `CUDAARCHS`, for example to 90")
}

fn text(error: i32) -> String {
    // SAFETY: the string is static.
    unsafe { CStr::from_ptr(describe(error)) }.to_string_lossy().into_owned()
}

fn api() -> &'static Api {
    API.as_ref().expect("only a driver that has been loaded hands these functions out")
}

extern "C" fn describe(error: i32) -> *const c_char {
    let mut text = std::ptr::null();
    // SAFETY: the address is that of a variable.
    unsafe { (api().cuGetErrorString)(error, &mut text) };
    if text.is_null() { c"an unknown error".as_ptr() } else { text }
}

extern "C" fn current(ordinal: &mut i32) -> i32 {
    // SAFETY: the address is that of a variable.
    unsafe { (api().cuCtxGetDevice)(ordinal) }
}

extern "C" fn reaches(ordinal: i32, address: usize, answer: &mut bool) -> i32 {
    let (mut kind, mut pointer, mut is_managed, mut device) = (0_u32, 0_usize, 0_u32, 0_i32);
    let mut attributes = [MEMORY_TYPE, DEVICE_POINTER, IS_MANAGED, DEVICE_ORDINAL];
    let mut values = [
        (&raw mut kind).cast(),
        (&raw mut pointer).cast(),
        (&raw mut is_managed).cast(),
        (&raw mut device).cast(),
    ];
    // SAFETY: each variable has the type of its attribute.
    let error = unsafe {
        (api().cuPointerGetAttributes)(4, attributes.as_mut_ptr(), values.as_mut_ptr(), address)
    };
    *answer = pointer == address && (kind != DEVICE_MEMORY || is_managed != 0 || device == ordinal);
    error
}

unsafe extern "C" fn allocate(
    ordinal: i32,
    memory: &mut usize,
    bytes: usize,
    stream: Handle,
) -> i32 {
    static POOLS: Mutex<Vec<(i32, Handle)>> = Mutex::new(Vec::new());
    let (api, mut pools) = (api(), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    let mut pool = pools.iter().find(|it| it.0 == ordinal).map_or(0, |it| it.1);
    // SAFETY: each address is that of a variable, and the runtime vouches for the stream.
    unsafe {
        if pool == 0 {
            let properties = PoolProperties {
                allocation: PINNED,
                handles: 0,
                location: [ON_A_DEVICE, ordinal],
                reserved: [0; 9],
            };
            match (api.cuMemPoolCreate)(&mut pool, &properties) {
                0 => pools.push((ordinal, pool)),
                error => return error,
            }
            (api.cuMemPoolSetAttribute)(pool, RELEASE_THRESHOLD, &mut { u64::MAX });
        }
        drop(pools);
        (api.cuMemAllocFromPoolAsync)(memory, bytes, pool, stream)
    }
}

unsafe extern "C" fn release(memory: usize, stream: Handle) -> i32 {
    // SAFETY: the runtime vouches for all operands, here and below.
    unsafe { (api().cuMemFreeAsync)(memory, stream) }
}

unsafe extern "C" fn copy(to: usize, from: usize, bytes: usize, stream: Handle) -> i32 {
    // SAFETY: as above.
    unsafe { (api().cuMemcpyAsync)(to, from, bytes, stream) }
}

unsafe extern "C" fn wait(stream: Handle) -> i32 {
    // SAFETY: as above.
    unsafe { (api().cuStreamSynchronize)(stream) }
}

unsafe extern "C" fn launch(
    kernel: Handle,
    &[x, y, z, width, height]: &[u32; 5],
    mut parameters: *mut c_void,
    stream: Handle,
) -> i32 {
    // SAFETY: as above.
    unsafe {
        (api().cuLaunchKernel)(
            kernel,
            x,
            y,
            z,
            width,
            height,
            1,
            0,
            stream,
            &mut parameters,
            std::ptr::null_mut(),
        )
    }
}
