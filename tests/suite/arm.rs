//! The file tests on aarch64. Each call is cross-compiled here, by both tiers, and runs under
//! qemu-user. It must agree with the interpreter, and in the default mode give this machine's bits.
//! Only a spread runs without `--include-ignored`.

use std::error::Error;
use std::io;
use std::path::Path;

use cranelift_module::{DataDescription, Linkage, Module};
use cranelift_object::{ObjectBuilder, ObjectModule};
use itir_lir::{ArrayId, Machine, Program, ScalarId};
use itir_lowering::Schedule;
use itir_runtime::linked::CallLayout;
use itir_tests::{File, Variant, build_standalone};
use libtest_mimic::{Arguments, Trial};

type Build = fn(&Schedule, &Path) -> io::Result<()>;

/// The files whose first call is not ignored in the default mode.
const SPREAD: [&str; 8] =
    ["arrays", "casts", "floats", "integers", "lists", "scans", "search", "while"];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let paths = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let neon = Machine { vector_bits: 128, ..Machine::default() };
    let mut trials = Vec::new();
    for path in paths {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        let text = std::fs::read_to_string(&path)?;
        let variants = Variant::all().into_iter().filter(|variant| variant.is_wanted_by(&text));
        let runs = 0..File::read(&name, &text)?.cases().len();
        for (variant, run) in variants.flat_map(|it| runs.clone().map(move |run| (it.clone(), run)))
        {
            let jit = variant.clone().with_machine(itir_jit::narrowed(neon.clone()));
            let cpp = variant.with_machine(neon.clone()).in_cpp();
            for (tier, variant, build) in [("jit", jit, from_jit as Build), ("cpp", cpp, from_cpp)]
            {
                let title = format!("{tier}::{}::{name} run {}", variant.name, run + 1);
                let ignored = run > 0 || variant.name != "default" || !SPREAD.contains(&&*name);
                let (name, text) = (name.clone(), text.clone());
                let trial = Trial::test(title, move || {
                    let file = File::read(&name, &text)?;
                    Ok(file.cases()[run].check_emulated(&variant, "qemu-aarch64", &build)?)
                });
                trials.push(trial.with_ignored_flag(ignored));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn compiler() -> String {
    std::env::var("ARM_CXX").unwrap_or("aarch64-linux-gnu-g++".into())
}

fn from_cpp(schedule: &Schedule, folder: &Path) -> io::Result<()> {
    let mut flags = itir_codegen_cpp::flags(schedule);
    flags.retain(|flag| *flag != "-march=native");
    flags.extend(["-static", "-Wall", "-Wextra", "-Werror"]);
    let entry = itir_codegen_cpp::entry_name(schedule);
    build_standalone(&itir_codegen_cpp::source(schedule), &entry, folder, &compiler(), &flags)
}

/// Links Cranelift's code with the runtime. The tables that drive that are cut from the program's C++.
fn from_jit(schedule: &Schedule, folder: &Path) -> io::Result<()> {
    let (program, cpp) = (schedule.lir(), itir_codegen_cpp::source(schedule));
    let object = object(program).map_err(|error| io::Error::other(format!("{error:?}")))?;
    std::fs::write(folder.join("code.o"), object)?;
    let [start, end] = ["// The program.", "// What a call knows."]
        .map(|mark| cpp.rfind(mark).expect("the source has this comment"));
    let (tables, layout) = (&cpp[start..end], CallLayout::of(program));
    let array_bytes = layout.origin(ArrayId::at(1)) - layout.origin(ArrayId::at(0));
    let call_bytes = layout.scalar(ScalarId::at(program.scalars.len()));
    let source = format!(
        r#"#include "linked.cpp"
        namespace {{ {tables} }}
        extern "C" const Address walks[2];
        int32_t enter(const itir_argument* arguments, char* message, size_t capacity) {{
            const Linked program{{descriptions, fault_sites, array_count, field_count, buffer_count,
                                 {array_bytes}, {call_bytes}, 0, HostCode(walks[0]), HostCode(walks[1])}};
            size_t* spare_scratch = nullptr;
            const Host host{{1, [](auto work, void* job, int32_t shares) {{ while (shares--) work(job, shares); }},
                            [] {{ return false; }}, &spare_scratch}};
            Report report{{message, capacity}};
            itir_linked_enter(Address(&program), arguments, Address(&report), Address(&host));
            return report.status;
        }}
        "#
    );
    let runtime = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../crates/runtime/src/cpp");
    let flags = ["code.o", runtime, "-std=c++17", "-static", "-no-pie", "-fno-exceptions"];
    build_standalone(&source, "enter", folder, &compiler(), &flags)
}

/// An object file with the program's code, which exports the addresses of its two `walks`.
fn object(program: &Program) -> Result<Vec<u8>, Box<dyn Error>> {
    let isa = cranelift_codegen::isa::lookup_by_name("aarch64-unknown-linux-gnu")?;
    let (isa, names) =
        (isa.finish(itir_jit::flags(program))?, cranelift_module::default_libcall_names());
    let mut module = ObjectModule::new(ObjectBuilder::new(isa, "code", names)?);
    let mut walks = DataDescription::new();
    walks.define([0; 16].into());
    walks.set_align(8);
    for (offset, id) in [0, 8].into_iter().zip(itir_jit::define(program, &mut module)?.walks) {
        let function = module.declare_func_in_data(id, &mut walks);
        walks.write_function_addr(offset, function);
    }
    let id = module.declare_data("walks", Linkage::Export, false, false)?;
    module.define_data(id, &walks)?;
    Ok(module.finish().emit()?)
}
