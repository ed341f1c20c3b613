use itir::json::read;

use crate::shape::shape;
use crate::{parsed, places};

/// Files that the first release wrote. They must open for ever, so they are never edited.
#[test]
fn stored_files_of_version_1_open() {
    let text = parsed(include_str!("../../../../tests/stored/v1.itir"));
    let json = read("v1.json", include_str!("../../../../tests/stored/v1.json")).unwrap();
    assert_eq!(shape(&text), shape(&json));
    assert_eq!(json.programs[0].name, "sample");
    assert_eq!(json.programs[0].span.unwrap().start, (15, 1));
    assert_eq!(json.sources()[0].name, "v1.itir");
}

#[test]
fn spans_and_empty_tables_may_be_left_out() {
    let text = r#"{"itir": 1, "nodes": [{"ref": "neg"}, {"literal": "2"}, {"call": [0, [1]]}], "expression": 2}"#;
    let module = read("", &format!("\u{feff}{text}")).unwrap();
    assert_eq!(itir::text::print(&module), "-(2)\n");
}

#[test]
fn bad_json_has_a_place() {
    let place = |text| places(&read("", text).unwrap_err());
    assert_eq!(place("{\"itir\": 1,\n\"nodes\": [{\"ref\": \"λλ\"} 1]}"), ["E0106 2:25"]);
    assert_eq!(place(r#"{"itir": 1, "nodse": []}"#), ["E0106 1:19"]);
    assert_eq!(place(""), ["E0106 1:1"]);
}

#[test]
fn another_version_is_named() {
    assert_eq!(read("", r#"{"tables": 3, "itir": 2}"#).unwrap_err()[0].code, "E0107");
}

#[test]
fn tables_are_validated() {
    let one = r#""nodes": [{"literal": "1"}]"#;
    let set = r#"{"set_at": {"target": 0, "domain": 0, "value": 0}}"#;
    let program =
        |body| format!(r#""programs": [{{"name": "p", "parameters": [], "body": {body}}}]"#);
    for (tables, expected) in [
        (r#""nodes": [{"call": [0, []]}]"#.to_owned(), "nodes[0]: there is no earlier node 0"),
        (r#""nodes": ["infinity", {"lambda": [[0], 0]}]"#.into(), "there is no symbol 0"),
        (r#""nodes": [{"literal": "one"}]"#.into(), "`one` is no literal"),
        (r#""nodes": [{"typed": ["int8", "300"]}]"#.into(), "no value of type int8"),
        (r#""nodes": ["infinity", {"call": [0, [0]]}], "expression": 1"#.into(), "operand of two"),
        (format!(r#"{one}, "spans": [[0, 1, 1, 1, 1]]"#), "there is no source 0"),
        (format!(r#"{one}, "spans": [null, null]"#), "2 spans for 1 nodes"),
        (format!(r#"{one}, "symbols": [{{"name": "x", "type": "real"}}]"#), "`real` is no type"),
        (format!(r#"{one}, "dimensions": [{{"name": "K", "kind": "up"}}]"#), "dimensions[0]"),
        (format!(r#"{one}, "statements": [{set}]"#), "statements[0] is in no program"),
        (format!(r#"{one}, "statements": [{set}], {}"#, program("[0, 0]")), "statement 0 is not"),
        (format!(r#"{one}, "expression": 0, {}"#, program("[]")), "not both"),
    ] {
        let errors = read("a.json", &format!(r#"{{"itir": 1, {tables}}}"#)).unwrap_err();
        assert!(errors[0].message.contains(expected), "{tables}: {errors:?}");
    }
}

#[test]
fn a_key_beside_a_kind_is_no_syntax_error() {
    let text = r#"{"itir": 1, "nodes": [{"ref": "x", "span": null}]}"#;
    assert!(itir::json::read("", text).unwrap_err()[0].message.contains("exactly one key"));
}
