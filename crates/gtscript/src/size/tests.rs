use ruff_python_ast::AnyNodeRef;
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_parser::{Mode, parse_unchecked};

use super::scan;

#[derive(Default)]
struct Depth {
    now: usize,
    most: usize,
}

impl SourceOrderVisitor<'_> for Depth {
    fn enter_node(&mut self, _: AnyNodeRef<'_>) -> TraversalSignal {
        self.now += 1;
        self.most = self.most.max(self.now);
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, _: AnyNodeRef<'_>) {
        self.now -= 1;
    }
}

fn parsed_depth(text: &str) -> usize {
    let mut depth = Depth::default();
    depth.visit_mod(parse_unchecked(text, Mode::Module.into()).syntax());
    depth.most
}

#[test]
fn long_is_not_deep() {
    for (piece, levels) in [("a * b + ", 1), ("a if b else ", 1), ("-a[0], ", 0), ("a = -b\n", 0)] {
        let measured = scan(&(piece.repeat(100) + "a")).unwrap();
        assert!((100 * levels..100 * levels + 4).contains(&measured), "{piece}: {measured}");
    }
}

/// The parser builds a tree of whatever it is given, so the pieces need not be Python.
#[test]
fn no_repeated_piece_nests_much_deeper_than_is_measured() {
    const WORDS: &str = "a 1 $ ( ) [ ] { } , : ; = := . + * ** / < ~ | @ ! -> += \n f'{ }' \
        if else not and in is for as lambda yield from await async with def class match type del";
    let words: Vec<&str> = WORDS.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5_000 {
        let length = random.usize(1..=5);
        let piece: String =
            (0..length).flat_map(|_| [words[random.usize(..words.len())], " "]).collect();
        let text = ["", "(", "a "][random.usize(..3)].to_owned() + &piece.repeat(30);
        let Ok(measured) = scan(&text) else { continue };
        let parsed = parsed_depth(&text);
        assert!(parsed <= 5 * measured + 12, "{piece:?} nests {parsed} levels, not {measured}");
    }
}
