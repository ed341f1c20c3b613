//! Reads a file into a module, in the language that its extension names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use itir::{Diagnostic, Module, Source, limits};
use itir_lowering::routine::{self, Library, Report};

/// What a file is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// ITIR text: `.itir`, and any extension that is no other language's.
    Text,
    /// ITIR JSON: `.json`.
    Json,
    /// The stencil language: `.py`.
    Stencil,
}

/// The text of a file.
///
/// ```no_run
/// let file = itir_driver::SourceFile::open("diffusion.itir".as_ref())?;
/// match file.module() {
///     Ok(module) => println!("{} programs", module.programs.len()),
///     Err(errors) => eprintln!("{}", errors[0].render(&[file.source()], false)),
/// }
/// # Ok::<(), itir::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    name: String,
    text: String,
}

impl SourceFile {
    /// A file whose text is at hand, as in an editor.
    pub fn new(name: &str, text: &str) -> Self {
        SourceFile { name: name.into(), text: text.into() }
    }

    /// Reads the file at `path`.
    ///
    /// # Errors
    ///
    /// As [`SourceFile::read`].
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.to_string_lossy();
        SourceFile::read(&name, File::open(path).map_err(|error| unreadable(&name, &error))?)
    }

    /// Reads a stream to its end, as a file of this name.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not UTF-8 or is past [`limits::SOURCE_BYTES`].
    pub fn read(name: &str, stream: impl Read) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let read = stream.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes);
        limits::check_source(name, read.map_err(|error| unreadable(name, &error))?)?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count();
            unreadable(name, &io::Error::other(format!("line {line} is not UTF-8")))
                .with_help("save it as UTF-8")
        })?;
        Ok(SourceFile { name: name.into(), text })
    }

    /// Its path, as errors show it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its contents.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The language that its extension names.
    pub fn language(&self) -> Language {
        let extension = Path::new(&self.name).extension().map(|text| text.to_ascii_lowercase());
        match extension.as_ref().and_then(|text| text.to_str()) {
            Some("json") => Language::Json,
            Some("py") => Language::Stencil,
            _ => Language::Text,
        }
    }

    /// Whether it seems to hold a program, where its extension is also that of other files.
    pub fn seems_program(&self) -> bool {
        match self.language() {
            Language::Text => true,
            Language::Json => {
                let mut rests = self.text.split("\"itir\"").skip(1);
                self.text.contains("\"nodes\"")
                    && rests.any(|rest| rest.trim_start().starts_with(':'))
            }
            Language::Stencil => itir_gtscript::has_stencils(&self.text),
        }
    }

    /// The source that the errors of [`SourceFile::module`] point into.
    pub fn source(&self) -> Source {
        Source::new(&self.name, Some(&self.text))
    }

    /// The routines of a file in the stencil language, with the types in each.
    ///
    /// # Errors
    ///
    /// If it is not valid in that language, or has no routine.
    pub fn library(&self) -> Result<(Library, Vec<Report>), Vec<Diagnostic>> {
        let library = itir_gtscript::parse(&self.name, &self.text)?;
        let reports = routine::check(&library)?;
        if reports.is_empty() {
            let message = format!("{} has no stencil, fencil or function", self.name);
            return Err(vec![Diagnostic::new("E0109", message)]);
        }
        Ok((library, reports))
    }

    /// The module that it holds; in the stencil language, that of its only entry.
    ///
    /// # Errors
    ///
    /// If it is not valid in its language, or has nothing in it.
    pub fn module(&self) -> Result<Module, Vec<Diagnostic>> {
        let module = match self.language() {
            Language::Text => itir::text::parse(&self.name, &self.text)?,
            Language::Json => itir::json::read(&self.name, &self.text)?,
            Language::Stencil => {
                let library = self.library()?.0;
                let entry = library.entry(None).map_err(|error| vec![error])?;
                routine::purify(&library, &entry.name, &[])?.module
            }
        };
        if module.definitions.is_empty()
            && module.programs.is_empty()
            && module.expression.is_none()
        {
            let message = format!("{} has no definition, program or expression", self.name);
            return Err(vec![Diagnostic::new("E0109", message)]);
        }
        Ok(module)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::new("E0108", format!("cannot read {name}: {error}"))
}
