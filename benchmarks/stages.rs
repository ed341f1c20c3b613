//! `stages FILE [--load]`: takes a file to C++ text once, and prints what that cost as JSON pairs.
//! With `--load` it also times the way to a callable kernel, which is a load if that is cached.

use std::error::Error;
use std::time::Instant;

use itir_driver::{Kernel, SourceFile};
use itir_lowering::{Layout, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: stages FILE [--load]")?;
    let file = SourceFile::open(path.as_ref())?;
    let parse = || file.module().map_err(|mut errors| errors.remove(0));
    let infer = |module| itir_infer::infer(module).map_err(|mut errors| errors.remove(0));
    let mut figures = Figures::default();

    let module = figures.time("Parse, ms", parse)?;
    let nodes = module.expr_ids().len();
    let typed = figures.time("Infer, ms", || infer(module))?;
    let program = typed.entry(None)?;
    let inlined = figures.time("Inline, ms", || itir_lowering::inline(&typed, program))?;
    let schedule = figures.time("Lower, ms", || {
        itir_lowering::lower(&inlined, &Options::default(), &Layout::preferred(&inlined))
    })?;
    figures.time("Print C++, ms", || itir_codegen_cpp::source(&schedule));
    let total: f64 = figures.0.iter().map(|(_, milliseconds)| milliseconds).sum();
    figures.0.insert(0, ("Nodes", nodes as f64));
    figures.0.extend([
        ("All, ms", total),
        ("A node, µs", 1e3 * total / nodes as f64),
        ("Peak memory, MB", peak_kibibytes().ok_or("the peak memory is unknown")? * 1.024e-3),
    ]);

    if std::env::args_os().any(|argument| argument == "--load") {
        figures.time("From text to a cached kernel, ms", || {
            let typed = infer(parse()?)?;
            Kernel::new(&typed, typed.entry(None)?, &Default::default())?.prepare()
        })?;
    }
    println!("{}", serde_json::to_string(&figures.0)?);
    Ok(())
}

#[derive(Default)]
struct Figures(Vec<(&'static str, f64)>);

impl Figures {
    fn time<T>(&mut self, title: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = std::hint::black_box(work());
        self.0.push((title, 1e3 * start.elapsed().as_secs_f64()));
        result
    }
}

fn peak_kibibytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
