//! The runtime's source, in the parts that a generated file picks from.

macro_rules! parts {
    ($($name:ident = $path:literal,)*) => {
        $(#[doc = concat!("`", $path, "`")] pub const $name: &str = include_str!(concat!("cpp/", $path));)*

        /// All of them, for the key of the build cache.
        pub const ALL: &[&str] = &[$($name),*];
    };
}

parts! {
    ABI = "abi.h",
    ARRAY = "array.hpp",
    AVX512 = "avx512.hpp",
    CALL = "call.hpp",
    CHECKS = "checks.hpp",
    ENTRY = "entry.hpp",
    HEAD = "head.hpp",
    LAUNCH = "launch.hpp",
    MASKED = "masked.hpp",
    MATHS = "maths.hpp",
    NEIGHBOURS = "neighbours.hpp",
    PORTABLE = "portable.hpp",
    RANGE = "range.hpp",
    SCALAR = "scalar.hpp",
    SCRATCH = "scratch.hpp",
    SLOTS = "slots.hpp",
    TILE = "tile.hpp",
    VECTOR = "vector.hpp",
    CUDA_DEVICE = "cuda/device.hpp",
    CUDA_ENTRY = "cuda/entry.hpp",
    CUDA_HEAD = "cuda/head.hpp",
    CUDA_PARAMETERS = "cuda/parameters.hpp",
    CUDA_PRELUDE = "cuda/prelude.hpp",
    CUDA_SURVEY = "cuda/survey.hpp",
    CUDA_TABLES = "cuda/tables.hpp",
    CUDA_THREAD = "cuda/thread.hpp",
}
