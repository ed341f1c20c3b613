//! Small typed indices.

/// Declares an index type with `new` and `index`.
#[doc(hidden)]
#[macro_export]
macro_rules! index_type {
    ($($(#[$doc:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $name {
            pub(crate) fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("the size limits keep tables below 2^32 entries"))
            }

            /// The position in its table, for side tables.
            $visibility fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index_type! {
    /// An expression of a [`Module`](crate::Module). Operands have lower ids than their users.
    pub struct ExprId;
    /// A place where a name is bound: a parameter, a definition, a temporary or a loop counter.
    pub struct SymbolId;
    /// A source file of a [`Module`](crate::Module).
    pub struct SourceId;
}
