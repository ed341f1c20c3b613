use itir::text::{format, print};

use crate::parsed;

#[test]
fn operators_are_written_out_where_their_names_are_shadowed() {
    assert_eq!(
        print(&parsed("{λ(plus) → plus(a, b), plus(a, b)}")),
        "{λ(plus) → plus(a, b), a + b}\n"
    );
}

#[test]
fn lets_do_not_indent() {
    let name = "x".repeat(40);
    let line = format!("let {name} = {name} + 1 in\n");
    let text = line.repeat(3) + &name + "\n";
    assert_eq!(print(&parsed(&text)), text);
}

#[test]
fn formatting_keeps_comments_blank_lines_and_order() {
    let messy = r"# Head.


connectivity C:A->B[2]; # Two.
dimension Z:vertical;
p(a, # Input.
  b){
     # First.
  b@d<-let x=1 in # One.
  # Then.
  f(x,2 # Last.
  );

  g=\(x)->x;  # Late.
  if(c){b@d<-1; # Yes.
  }else{
  b@d<-2;
  # No.
  }
  # End of p.
}
# End.";
    let tidy = "# Head.

connectivity C: A -> B [2]; # Two.
dimension Z: vertical;
p(
  a, # Input.
  b
) {
  # First.
  b @ d
    ← let x = 1 in # One.
    # Then.
    f(
      x,
      2 # Last.
    );

  g = λ(x) → x; # Late.
  if (c) {
    b @ d ← 1; # Yes.
  } else {
    b @ d ← 2;
    # No.
  }
  # End of p.
}
# End.
";
    assert_eq!(format("", messy).unwrap(), tidy);
    assert_eq!(format("", tidy).unwrap(), tidy);
}
