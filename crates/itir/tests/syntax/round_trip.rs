//! Any module, however ill-typed or oddly named, survives text and JSON.

use itir::build::*;
use itir::{
    Annotation, Builtin, Connectivity, DimensionKind, Dtype, Literal, Module, OffsetMeaning, Scalar,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::parsed;
use crate::shape::shape;

const AWKWARD: &[&str] = &[
    "x",
    "K",
    "c",
    "u",
    "_",
    "",
    "let",
    "in",
    "then",
    "along",
    "offset",
    "temporary",
    "backward",
    "inf",
    "nan",
    "True",
    "λ",
    "ₒ",
    "aᵥ",
    "tᐞ0",
    "1",
    "`x`",
    "plus",
    "index",
    "float32",
    "bool",
];
const SUGARED: &[&str] = &[
    "plus",
    "minus",
    "multiplies",
    "less",
    "and_",
    "or_",
    "neg",
    "not_",
    "deref",
    "lift",
    "if_",
    "make_tuple",
    "tuple_get",
    "shift",
    "named_range",
    "cartesian_domain",
    "broadcast",
    "index",
    "float32",
    "bool",
];
const BARE: &[&str] =
    &["0", "-3", "+1", "1.", ".5", "1E+5", "-inf", "inf", "NaN", "-nan", "Infinity", "True"];

fn any_name() -> impl Strategy<Value = String> + Clone {
    prop_oneof![9 => select(AWKWARD).prop_map(String::from), 1 => "(?s).{0,3}"]
}

fn annotation() -> impl Strategy<Value = Annotation> {
    let dims = || proptest::option::of(vec(any_name().prop_map_into(), 0..3));
    let leaf =
        prop_oneof![Just(Annotation::Inferred), select(Dtype::ALL).prop_map(Annotation::Scalar)];
    leaf.prop_recursive(2, 4, 2, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Annotation::Tuple),
            (inner.clone(), proptest::option::of(any_name().prop_map_into()))
                .prop_map(|(element, local)| Annotation::List(element.into(), local)),
            (any::<u32>(), inner.clone())
                .prop_map(|(rank, element)| Annotation::Array(rank, element.into())),
            (dims(), inner.clone())
                .prop_map(|(dims, element)| Annotation::Field(dims, element.into())),
            (dims(), dims(), inner).prop_map(|(at, on, element)| Annotation::Iterator(
                at,
                on,
                element.into()
            )),
        ]
    })
}

fn var() -> impl Strategy<Value = Var> {
    (any_name(), proptest::option::weighted(0.2, annotation()))
        .prop_map(|(name, annotation)| Var::new(&name).typed(annotation))
}

fn term() -> impl Strategy<Value = Term> + Clone {
    let leaf = prop_oneof![
        4 => any_name().prop_map(|text| name(&text)),
        3 => select(BARE).prop_map(|text| Literal::bare(text).unwrap().into()),
        1 => (select(Dtype::ALL), any::<u64>()).prop_map(|(dtype, bits)| Scalar::from_bits(dtype, bits).into()),
        2 => any_name().prop_map(|text| axis(&text)),
        1 => any_name().prop_map(|text| offset(&text)),
        1 => any::<i32>().prop_map(offset_index),
        1 => (any_name(), any_name()).prop_map(|(from, to)| cartesian_offset(&from, &to)),
        1 => select(vec![infinity(), negative_infinity()]),
    ];
    let term = leaf.prop_recursive(5, 30, 3, |inner| {
        prop_oneof![
            8 => (select(SUGARED), vec(inner.clone(), 1..4)).prop_map(|(f, arguments)| call(name(f), arguments)),
            1 => (any_name(), inner.clone(), inner.clone()).prop_map(|(axis, a, b)| range(&axis, a, b)),
            1 => (inner.clone(), inner.clone()).prop_map(|(i, t)| call(Builtin::TupleGet, [i, t])),
            2 => (inner.clone(), vec(inner.clone(), 0..3)).prop_map(|(f, arguments)| f.call(arguments)),
            2 => (vec(var(), 0..3), inner.clone()).prop_map(|(parameters, body)| function(parameters, body)),
            2 => (vec((var(), inner.clone()), 0..3), inner).prop_map(|(bindings, body)| bind(bindings, body)),
        ]
    });
    term.boxed()
}

fn statements() -> impl Strategy<Value = Vec<Stmt>> {
    let term = term();
    let leaf = (term.clone(), term.clone(), term.clone()).prop_map(|(a, b, c)| set_at(a, b, c));
    let statement = leaf.prop_recursive(2, 4, 2, move |inner| {
        let block = || vec(inner.clone(), 0..2);
        prop_oneof![
            (term.clone(), block(), block()).prop_map(|(condition, a, b)| if_else(condition, a, b)),
            (var(), term.clone(), term.clone(), any::<bool>(), block()).prop_map(
                |(counter, start, stop, forward, body)| for_(counter, start, stop, forward, body)
            ),
        ]
    });
    vec(statement, 0..3)
}

prop_compose! {
    fn program()(
        name in any_name(),
        column_axis in proptest::option::of(any_name()),
        parameters in vec(var(), 0..3),
        definitions in vec((var(), term()), 0..2),
        temporaries in vec((var(), term(), annotation()), 0..2),
        body in statements(),
    ) -> ProgramBuilder {
        let mut program = column_axis.iter().fold(ProgramBuilder::new(&name), |p, axis| p.along(axis));
        parameters.into_iter().for_each(|var| drop(program.parameter(var)));
        definitions.into_iter().for_each(|(var, value)| drop(program.define(var, value)));
        temporaries.into_iter().for_each(|(var, domain, element)| drop(program.temporary(var, domain, element)));
        body.into_iter().for_each(|statement| program.push(statement));
        program
    }
}

fn offset_meaning() -> impl Strategy<Value = OffsetMeaning> {
    prop_oneof![
        any_name().prop_map(|dimension| OffsetMeaning::Along(dimension.into())),
        (any_name(), any_name(), any_name(), 1..9_usize, any::<bool>()).prop_map(
            |(from, to, local, length, skip)| {
                OffsetMeaning::Connectivity(
                    Connectivity::new(&from, &to, &local, length).with_skip(skip),
                )
            }
        ),
    ]
}

prop_compose! {
    fn module()(
        dimensions in vec((any_name(), select(vec![DimensionKind::Horizontal, DimensionKind::Local, DimensionKind::Vertical])), 0..3),
        offsets in vec((any_name(), offset_meaning()), 0..3),
        definitions in vec((var(), term()), 0..2),
        programs in vec(program(), 0..2),
        expression in term(),
    ) -> Module {
        let mut module = ModuleBuilder::default();
        for (name, kind) in dimensions {
            module.grid().declare_dimension(&name, kind);
        }
        for (tag, meaning) in offsets {
            module.grid().declare_offset(&tag, meaning);
        }
        definitions.into_iter().for_each(|(var, value)| drop(module.define(var, value)));
        if programs.is_empty() {
            return module.finish_with(expression).unwrap();
        }
        programs.into_iter().for_each(|program| module.program(program));
        module.finish().unwrap()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_keeps_all_but_spans(module in module()) {
        let text = itir::text::print(&module);
        prop_assert_eq!(shape(&parsed(&text)), shape(&module), "{}", &text);
        prop_assert_eq!(itir::text::format("", &text).unwrap(), text);
    }

    #[test]
    fn json_keeps_everything(built in module()) {
        for module in [parsed(&itir::text::print(&built)), built] {
            prop_assert_eq!(itir::json::read("", &itir::json::write(&module)), Ok(module));
        }
    }

    #[test]
    fn formatting_loses_no_comment(module in module(), stride in 1..9_usize) {
        let text = itir::text::print(&module);
        let mut commented = String::new();
        let mut count = 0;
        let mut quoted = false;
        let mut escaped = false;
        for (index, character) in text.char_indices() {
            quoted ^= character == '`' && !escaped;
            escaped = character == '\\' && !escaped;
            if character.is_ascii_whitespace() && !quoted && index % stride == 0 {
                commented += &format!(" #note{count}.\n");
                count += 1;
            }
            commented.push(character);
        }
        let formatted = itir::text::format("", &commented).unwrap();
        prop_assert_eq!(shape(&parsed(&formatted)), shape(&module), "{}", &formatted);
        let found: Vec<_> = (0..count).map(|n| formatted.find(&format!("#note{n}."))).collect();
        prop_assert!(found.iter().all(Option::is_some) && found.is_sorted(), "{}", formatted);
    }
}
