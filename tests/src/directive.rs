//! The `#:` lines of a file test.

use std::ops::Range;

use itir::Dtype;

use crate::Checked;

/// A `#: run` line and those after it.
#[derive(Default)]
pub(crate) struct Run {
    pub(crate) program: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) expectations: Vec<Expectation>,
}

/// `name[ranges] attributes = values`
#[derive(Default)]
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) ranges: Option<Vec<Range<i64>>>,
    /// That of a table, or a wrong one.
    pub(crate) dtype: Option<Dtype>,
    /// In elements.
    pub(crate) strides: Option<Vec<isize>>,
    /// The array whose memory it lies in, and how many elements further on.
    pub(crate) over: Option<(String, isize)>,
    pub(crate) read_only: bool,
    pub(crate) values: Vec<String>,
}

pub(crate) enum Expectation {
    Values {
        name: String,
        values: Vec<String>,
        exact: bool,
    },
    /// The code, and words that the message must have.
    Error {
        code: String,
        words: Vec<String>,
        only_checked: bool,
    },
}

const VARIANT: &str = "variant ";

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.trim().strip_prefix("#:")).map(str::trim)
}

/// The names of the variants that `text` asks for.
pub(crate) fn variants(text: &str) -> impl Iterator<Item = &str> {
    lines(text).filter_map(|line| line.strip_prefix(VARIANT))
}

/// The runs in `text`. Lines before the first belong to one without a program.
pub(crate) fn runs(text: &str) -> Checked<Vec<Run>> {
    let mut runs = vec![Run::default()];
    for line in lines(text).filter(|line| !line.starts_with(VARIANT)) {
        let malformed = || format!("directives: cannot read `#: {line}`");
        let last = runs.len() - 1;
        if let Some(program) = line.strip_prefix("run ") {
            runs.push(Run { program: program.into(), ..Run::default() });
        } else if let Some(rest) = line.strip_prefix("-> ") {
            runs[last].expectations.push(expectation(rest).ok_or_else(malformed)?);
        } else {
            runs[last].inputs.push(input(line).ok_or_else(malformed)?);
        }
    }
    Ok(runs)
}

fn expectation(text: &str) -> Option<Expectation> {
    let (checked, plain) = (text.strip_prefix("checked error "), text.strip_prefix("error "));
    if let Some(error) = checked.or(plain) {
        let (code, words) = error.split_once(' ').unwrap_or((error, ""));
        let words = words.split('…').map(|words| words.trim().into()).collect();
        return Some(Expectation::Error {
            code: code.into(),
            words,
            only_checked: plain.is_none(),
        });
    }
    let (name, rest) = text.split_once(['=', '~'])?;
    let exact = text[name.len()..].starts_with('=');
    Some(Expectation::Values { name: name.trim().into(), values: values(rest), exact })
}

fn input(text: &str) -> Option<Input> {
    let (head, rest) = text.split_once('=').unwrap_or((text, ""));
    let (name, mut attributes) = head.split_at(head.find(['[', ' ']).unwrap_or(head.len()));
    let mut input = Input { name: name.into(), values: values(rest), ..Input::default() };
    if let Some(bracketed) = attributes.strip_prefix('[') {
        let ranges;
        (ranges, attributes) = bracketed.split_once(']')?;
        input.ranges = Some(list(ranges, |range| {
            let (start, stop) = range.split_once(':')?;
            Some(start.parse().ok()?..stop.parse().ok()?)
        })?);
    }
    for attribute in attributes.split_whitespace() {
        match attribute.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some(("strides", strides)) => input.strides = Some(list(strides, |s| s.parse().ok())?),
            Some(("over", place)) => {
                let (base, offset) = place.split_once(',')?;
                input.over = Some((base.into(), offset.parse().ok()?));
            }
            _ if attribute == "read-only" => input.read_only = true,
            _ => input.dtype = Some(Dtype::from_name(attribute)?),
        }
    }
    Some(input)
}

fn list<T>(text: &str, item: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split_terminator(',').map(|text| item(text.trim())).collect()
}

/// A `|` may set rows apart.
fn values(text: &str) -> Vec<String> {
    text.split_whitespace().filter(|word| *word != "|").map(String::from).collect()
}
