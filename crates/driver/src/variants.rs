//! The compiled forms of one program: one for each layout of its arrays.

use itir::Diagnostic;
use itir::arguments::Argument;
use itir_lowering::Inlined;

use crate::Options;
use crate::native::Native;

/// Which intermediate fields are stored.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub enum Temporaries {
    #[default]
    Auto,
    None,
    All,
    Named(Vec<itir::Name>),
}

#[derive(Debug)]
pub(crate) struct Variants;

impl Variants {
    pub(crate) fn new(_: Inlined, _: &Options) -> Self {
        Variants
    }

    pub(crate) fn preferred(&self) -> Result<Native, Diagnostic> {
        Err(Diagnostic::new("E0599", "there is no C++ generator yet"))
    }

    pub(crate) fn fitting(&self, _: &[Argument<'_>]) -> Result<Native, Diagnostic> {
        self.preferred()
    }
}
