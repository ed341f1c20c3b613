//! A kernel as an executable of its own: under sanitizers, or from another compiler or for another
//! machine, with its arrays between guard pages.

use std::cell::Cell;
use std::fs::File;
use std::io::{Error, Result};
use std::path::Path;
use std::process::Command;

use itir_lowering::{Layout, Options, Schedule};
use tempfile::TempDir;

use crate::memory::{Memory, Slot};
use crate::outcome::Outcome;
use crate::{Case, Checked, Variant};

const SANITIZERS: [&str; 3] =
    ["-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

/// Without OpenMP, the count does not depend on the number of processors.
const COUNTING: [&str; 4] =
    ["-O0", "-fsanitize-coverage=trace-pc", "-fno-openmp", "-Wno-unknown-pragmas"];

/// Makes the executable `main` from a schedule, in a folder.
pub type Build<'a> = &'a dyn Fn(&Schedule, &Path) -> Result<()>;

impl crate::File {
    /// For each call, the number of basic blocks that its kernel executes, unoptimised. All calls
    /// use the kernel of the first, so they must have its program and its layout.
    pub fn executed_blocks(&self, variant: &Variant) -> Checked<Vec<u64>> {
        let (first, counter) = (&self.cases[0], include_str!("count_blocks.cpp"));
        let folder = first.build(variant, &first.memory()?, &|schedule, folder| {
            build_cpp(schedule, folder, "g++", &COUNTING, counter)
        });
        let folder = folder.map_err(|error| format!("build: {error}"))?;
        let count = |case: &Case| {
            let memory = case.memory()?;
            let bytes = case.run_built(&folder, &[], &memory, "after");
            let bytes = bytes.map_err(|error| format!("run: {error}"))?;
            let rest = String::from_utf8_lossy(
                &bytes[memory.blocks().map(<[_]>::len).sum::<usize>() + scalar_bytes(&memory)..],
            );
            let count = rest.strip_prefix("0 ").and_then(|count| count.parse().ok());
            count.ok_or(format!("run: {rest}"))
        };
        self.cases.iter().map(count).collect()
    }
}

impl Case {
    pub(crate) fn sanitized(&self, variant: &Variant) -> Result<Outcome> {
        self.standalone(variant, "g++", &SANITIZERS)
    }

    /// As [`Case::check_compiled`], but in a process that this compiler builds, with further flags.
    pub fn check_standalone(&self, variant: &Variant, compiler: &str, flags: &[&str]) -> Checked {
        let outcome = self.standalone(variant, compiler, flags);
        self.judge(variant, outcome.map_err(|error| error.to_string()))
    }

    fn standalone(&self, variant: &Variant, compiler: &str, flags: &[&str]) -> Result<Outcome> {
        self.outcome(variant, &[], &|schedule, folder| {
            build_cpp(schedule, folder, compiler, flags, "")
        })
    }

    /// As [`Case::check_compiled`], but in an executable for another machine, which `emulator` runs.
    /// `build` makes it from a schedule, as `main` in the given folder.
    pub fn check_emulated(&self, variant: &Variant, emulator: &str, build: Build<'_>) -> Checked {
        let outcome = self.outcome(variant, &[emulator], build).map_err(|error| error.to_string());
        self.judge(variant, outcome.and_then(|it| self.with_the_jits_bits(variant, it)))
    }

    fn outcome(&self, variant: &Variant, runner: &[&str], build: Build<'_>) -> Result<Outcome> {
        let memory = self.memory().map_err(Error::other)?;
        if let Err(refusal) = self.schedule(variant, &memory) {
            let error = Some((refusal.code.into(), refusal.to_string()));
            return Ok(Outcome { error, arrays: memory.into_arrays().map_err(Error::other)? });
        }
        let folder = self.build(variant, &memory, build)?;
        let run = |side| self.run_built(&folder, runner, &memory, side);
        let (bytes, again) = (run("after")?, run("before")?);
        if bytes != again {
            return Err(Error::other("the result depends on where the arrays lie"));
        }
        let mut bytes = bytes.into_iter();

        memory.blocks().flatten().zip(&mut bytes).for_each(|(cell, byte)| cell.set(byte));
        let rest: Vec<u8> = bytes.skip(scalar_bytes(&memory)).collect();
        let rest = String::from_utf8_lossy(&rest);
        let failure = rest.split_once(' ').filter(|(status, _)| *status != "0");
        let error = failure.map(|(status, message)| (format!("E0{status}"), message.into()));
        Ok(Outcome { error, arrays: memory.into_arrays().map_err(Error::other)? })
    }

    fn build(&self, variant: &Variant, memory: &Memory, build: Build<'_>) -> Result<TempDir> {
        let schedule = self.schedule(variant, memory).map_err(Error::other)?;
        itir_lir::verify(schedule.lir()).map_err(Error::other)?;
        let folder = tempfile::tempdir()?;
        build(&schedule, folder.path())?;
        Ok(folder)
    }

    /// Runs what [`Case::build`] made, with the guard pages on this side of the arrays.
    fn run_built(
        &self,
        folder: &TempDir,
        runner: &[&str],
        memory: &Memory,
        side: &str,
    ) -> Result<Vec<u8>> {
        let [executable, input] = ["main", "input"].map(|name| folder.path().join(name));
        std::fs::write(&input, self.encoded(memory))?;
        output(Command::new("env").args(runner).arg(executable).arg(side).stdin(File::open(input)?))
    }

    fn schedule(
        &self,
        variant: &Variant,
        memory: &Memory,
    ) -> std::result::Result<Schedule, itir::Diagnostic> {
        let inline =
            if variant.checked { itir_lowering::inline_checked } else { itir_lowering::inline };
        let inlined = inline(&self.typed, &self.program)?;
        let options = Options::default()
            .with_temporaries(variant.temporaries.clone())
            .with_machine(variant.machine.clone())
            .with_strict_fp(variant.strict);
        itir_lowering::lower(
            &inlined,
            &options,
            &Layout::of(&inlined, &memory.arguments(&self.signature)),
        )
    }

    /// What `standalone.cpp` reads. Each scalar gets a block, after those of the arrays.
    fn encoded(&self, memory: &Memory) -> Vec<u8> {
        let mut blocks: Vec<Vec<u8>> =
            memory.blocks().map(|block| block.iter().map(Cell::get).collect()).collect();
        let mut arguments = vec![self.signature.parameters.len() as i64];
        for slot in
            self.signature.parameters.iter().filter_map(|parameter| memory.slot(&parameter.name))
        {
            match slot {
                Slot::Scalar(value) => {
                    arguments.extend([blocks.len() as i64, 0, 0]);
                    blocks.push(value.to_bits().to_le_bytes().into());
                }
                Slot::Array(array) => {
                    arguments.extend(
                        [array.block, memory.offset(array), array.axes.len()].map(|n| n as i64),
                    );
                    for axis in &array.axes {
                        arguments.extend([
                            axis.start,
                            axis.stop,
                            axis.stride as i64 / array.dtype.bytes() as i64,
                        ]);
                    }
                }
            }
        }
        let mut bytes = Vec::from(blocks.len().to_le_bytes());
        for block in blocks {
            bytes.extend(block.len().to_le_bytes().into_iter().chain(block));
        }
        bytes.extend(arguments.into_iter().flat_map(i64::to_le_bytes));
        bytes
    }
}

/// Builds a schedule's C++, followed by `more`, as `main` in a folder.
fn build_cpp(
    schedule: &Schedule,
    folder: &Path,
    compiler: &str,
    flags: &[&str],
    more: &str,
) -> Result<()> {
    let flags = [&itir_codegen_cpp::flags(schedule)[..], flags].concat();
    let (source, entry) =
        (itir_codegen_cpp::source(schedule), itir_codegen_cpp::entry_name(schedule));
    build_standalone(&(source + more), &entry, folder, compiler, &flags)
}

/// Builds `main` in a folder, from C++ that defines this entry point.
pub fn build_standalone(
    source: &str,
    entry: &str,
    folder: &Path,
    compiler: &str,
    flags: &[&str],
) -> Result<()> {
    std::fs::write(folder.join("main.cpp"), [source, include_str!("standalone.cpp")].concat())?;
    let entry = format!("-DENTRY={entry}");
    output(
        Command::new(compiler)
            .current_dir(folder)
            .args([&entry, "main.cpp", "-o", "main"])
            .args(flags),
    )
    .map(drop)
}

fn scalar_bytes(memory: &Memory) -> usize {
    8 * memory.arguments.iter().filter(|(_, slot)| matches!(slot, Slot::Scalar(_))).count()
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(Error::other(format!("{}{}", said.trim_start_matches(['=', '\n']), output.status)))
        }
    }
}
