//! Reads the header of an `.npy` file, which is a dict in Python's syntax.
//!
//! The `.npy` crates take only the spellings that today's `numpy.save` writes. Other programs and
//! Python 2 write others, which `numpy.load` reads.

use itir::Dtype;
use npyz::Order;
use ruff_python_ast::Expr;

use super::type_code;

/// The longest header that `numpy.load` reads by default.
const LONGEST: usize = 10_000;
/// Enough to drop a syntax tree that is as deep as a header is long.
const STACK: usize = 1024 * LONGEST;

pub(super) struct Header {
    /// The dtype as it is written.
    pub(super) descr: String,
    /// That dtype, if ITIR has it.
    pub(super) dtype: Option<Dtype>,
    pub(super) big_endian: bool,
    pub(super) order: Order,
    pub(super) shape: Vec<u64>,
}

/// The header of a file and the bytes after it, or else what is wrong with the header.
pub(super) fn read(file: &[u8]) -> Result<(Header, &[u8]), &'static str> {
    let (length, rest) = match *file.strip_prefix(b"\x93NUMPY").ok_or("it starts otherwise")? {
        [1, 0, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err("its version is not 1.0, 2.0 or 3.0"),
    };
    if length as usize > LONGEST {
        return Err("its header is longer than NumPy allows");
    }
    let (text, data) = rest.split_at_checked(length as usize).ok_or("its header is cut short")?;
    let text = without_long_suffixes(&String::from_utf8_lossy(text));
    let header = stacker::grow(STACK, || parse(text.trim()));
    Ok((header.ok_or("its header is no dict of `descr`, `fortran_order` and `shape`")?, data))
}

fn parse(text: &str) -> Option<Header> {
    let parsed = ruff_python_parser::parse_expression(text).ok()?;
    let items = &parsed.expr().as_dict_expr()?.items;
    let value = |key: &str| {
        let item = items.iter().rfind(|item| item.key.as_ref().and_then(string) == Some(key));
        Some(&item?.value)
    };
    let length = |length: &Expr| length.as_number_literal_expr()?.value.as_int()?.as_u64();
    let shape = value("shape")?.as_tuple_expr()?.iter().map(length).collect::<Option<_>>()?;
    let fortran = value("fortran_order")?.as_boolean_literal_expr()?.value;
    let descr = string(value("descr")?).unwrap_or("of records");
    Some(Header {
        descr: descr.into(),
        dtype: dtype(descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr)),
        big_endian: descr.starts_with('>'),
        order: if fortran { Order::Fortran } else { Order::C },
        shape,
    })
}

fn string(expr: &Expr) -> Option<&str> {
    Some(expr.as_string_literal_expr()?.value.to_str())
}

/// Python 2 wrote the shape `(3, 4)` as `(3L, 4L)`.
fn without_long_suffixes(text: &str) -> String {
    let is_suffix = |at: usize| text[..at].trim_end().ends_with(|c: char| c.is_ascii_digit());
    text.char_indices().filter(|&(at, c)| c != 'L' || !is_suffix(at)).map(|(_, c)| c).collect()
}

/// What `numpy.dtype` makes of a name or a code on 64-bit Linux.
fn dtype(word: &str) -> Option<Dtype> {
    Some(match word {
        "?" | "bool_" => Dtype::Bool,
        "b" | "byte" => Dtype::Int8,
        "h" | "short" => Dtype::Int16,
        "i" | "intc" => Dtype::Int32,
        "l" | "q" | "n" | "p" | "int" | "int_" | "intp" | "long" | "longlong" => Dtype::Int64,
        "B" | "ubyte" => Dtype::UInt8,
        "H" | "ushort" => Dtype::UInt16,
        "I" | "uintc" => Dtype::UInt32,
        "L" | "Q" | "N" | "P" | "uint" | "uintp" | "ulong" | "ulonglong" => Dtype::UInt64,
        "f" | "single" => Dtype::Float32,
        "d" | "float" | "double" => Dtype::Float64,
        _ => *Dtype::ALL.iter().find(|one| one.name() == word || type_code(**one) == word)?,
    })
}
