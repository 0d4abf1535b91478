//! Lists and maps in the standard shape and in every older one.

use crate::check::{fails, open, reads};
use crate::support::{File, Page, Thrift};

/// Two rows: one with the items 1 and 2, and one that stops at definition level `empty`.
fn two_then(max: u64, empty: u64) -> Vec<Page> {
    vec![
        Page::plain(&[1, 2])
            .definitions(&[max, max, empty])
            .repetitions(&[0, 1, 0]),
    ]
}

fn list(inside: &str) -> String {
    format!("optional group my_list (LIST) {{ {inside} }}")
}

#[test]
fn the_roots_repetition_is_ignored() {
    for repetition in [0, 1, 2] {
        let file = File::column("optional int32 a", [Page::plain(&[1]).definitions(&[0, 1])]);
        reads(
            &file.with("schema.0.repetition_type", repetition),
            "null | 1",
        );
    }
}

#[test]
fn a_leaf_may_say_that_it_has_no_children() {
    reads(
        &File::column("required int32 a", [Page::plain(&[1])]).with("schema.1.num_children", 0),
        "1",
    );
}

#[test]
fn a_repeated_leaf_in_a_list_is_the_element() {
    reads(
        &File::column(&list("repeated int32 element"), two_then(2, 1)),
        "[1, 2] | []",
    );
}

#[test]
fn a_repeated_group_of_several_fields_is_the_element() {
    let file = File::new(&list(
        "repeated group list { required int32 x; optional int32 y }",
    ));
    reads(
        &file.row_group([two_then(2, 0), two_then(3, 0)]),
        "[{x: 1, y: 1}, {x: 2, y: 2}] | null",
    );
}

#[test]
fn a_repeated_group_around_a_repeated_field_is_the_element() {
    let page = || {
        Page::plain(&[1, 2, 3])
            .definitions(&[3, 3, 3, 2, 1])
            .repetitions(&[0, 2, 1, 1, 0])
    };
    let annotated = list("repeated group array (LIST) { repeated int32 array }");
    reads(
        &File::column(&annotated, [page()]),
        "[[1, 2], [3], []] | []",
    );
    let bare = list("repeated group list { repeated int32 x }");
    reads(
        &File::column(&bare, [page()]),
        "[{x: [1, 2]}, {x: [3]}, {x: []}] | []",
    );
}

#[test]
fn a_repeated_group_named_array_or_tuple_is_the_element() {
    for name in ["array", "my_list_tuple"] {
        let schema = list(&format!("repeated group {name} {{ required int32 x }}"));
        reads(
            &File::column(&schema, two_then(2, 0)),
            "[{x: 1}, {x: 2}] | null",
        );
    }
}

#[test]
fn any_other_repeated_group_of_one_field_wraps_the_element() {
    for (outer, inner) in [
        ("list", "element"),
        ("list", "item"),
        ("bag", "array_element"),
        ("other_tuple", "array"),
    ] {
        let schema = list(&format!(
            "repeated group {outer} {{ optional int32 {inner} }}"
        ));
        reads(&File::column(&schema, two_then(3, 2)), "[1, 2] | [null]");
    }
}

#[test]
fn a_bare_repeated_field_is_a_required_list_of_required_items() {
    let file = File::column("repeated int32 a", two_then(1, 0));
    reads(&file, "[1, 2] | []");
    assert_eq!(
        open(&file).read_column::<Vec<i32>>("a").unwrap(),
        [vec![1, 2], vec![]]
    );
    reads(
        &File::column("repeated group a { optional int32 x }", two_then(2, 1)),
        "[{x: 1}, {x: 2}] | [{x: null}]",
    );
    reads(
        &File::column("optional group a { repeated int32 x }", two_then(2, 0)),
        "{x: [1, 2]} | null",
    );
}

#[test]
fn a_logical_type_alone_marks_a_list_or_map() {
    let list = File::column(
        "optional group a { repeated group list { required int32 element } }",
        two_then(2, 1),
    );
    reads(
        &list.with("schema.1.logicalType.LIST", Thrift::unit()),
        "[1, 2] | []",
    );
    let map = File::new(
        "optional group a { repeated group key_value { required int32 key; required int32 value } }",
    );
    let map = map
        .row_group([two_then(2, 1), two_then(2, 1)])
        .with("schema.1.logicalType.MAP", Thrift::unit());
    reads(&map, "[1 => 1, 2 => 2] | []");
}

#[test]
fn a_list_or_map_annotation_on_another_shape_is_read_as_a_struct() {
    for annotation in ["LIST", "MAP"] {
        let schema = format!("required group a ({annotation}) {{ required int32 x }}");
        reads(&File::column(&schema, [Page::plain(&[1])]), "{x: 1}");
    }
}

#[test]
fn maps_are_found_by_shape_whatever_their_names_and_annotations() {
    let values = || {
        vec![
            Page::plain(&[7])
                .definitions(&[3, 2, 0])
                .repetitions(&[0, 1, 0]),
        ]
    };
    for (schema, key_level) in [
        (
            "(MAP) { repeated group key_value { required int32 key; optional int32 value } }",
            2,
        ),
        (
            "(MAP) { repeated group map (MAP_KEY_VALUE) { required int32 k; optional int32 v } }",
            2,
        ),
        (
            "(MAP_KEY_VALUE) { repeated group map { required int32 key; optional int32 value } }",
            2,
        ),
        (
            "(MAP) { repeated group key_value { optional int32 key; optional int32 value } }",
            3,
        ),
    ] {
        let file = File::new(&format!("optional group a {schema}"))
            .row_group([two_then(key_level, 0), values()]);
        reads(&file, "[1 => 7, 2 => null] | null");
    }
}

#[test]
fn a_map_with_no_values_is_a_list_of_its_keys() {
    let schema = "optional group a (MAP) { repeated group key_value { required int32 key } }";
    reads(&File::column(schema, two_then(2, 1)), "[1, 2] | []");
}

#[test]
fn a_map_keeps_repeated_keys_in_order() {
    let schema = "required group a (MAP) { repeated group key_value { required binary key (UTF8); required int32 value } }";
    let chunks = [Page::plain(&["k", "j", "k"]), Page::plain(&[1, 2, 3])]
        .map(|page| vec![page.repetitions(&[0, 1, 1])]);
    reads(
        &File::new(schema).row_group(chunks),
        r#"["k" => 1, "j" => 2, "k" => 3]"#,
    );
}

#[test]
fn the_records_of_the_dremel_paper_are_assembled() {
    let schema = "required int64 id;
        optional group links { repeated int64 back; repeated int64 forward }
        repeated group name {
            repeated group language { required binary code (UTF8); optional binary country (UTF8) }
            optional binary url (UTF8)
        }";
    let chunks = [
        Page::plain(&[10i64, 20]),
        Page::plain(&[10i64, 30])
            .repetitions(&[0, 0, 1])
            .definitions(&[1, 2, 2]),
        Page::plain(&[20i64, 40, 60, 80]).repetitions(&[0, 1, 1, 0]),
        Page::plain(&["en-us", "en", "en-gb"])
            .repetitions(&[0, 2, 1, 1, 0])
            .definitions(&[2, 2, 1, 2, 1]),
        Page::plain(&["us", "gb"])
            .repetitions(&[0, 2, 1, 1, 0])
            .definitions(&[3, 2, 1, 3, 1]),
        Page::plain(&["A", "B", "C"])
            .repetitions(&[0, 1, 1, 0])
            .definitions(&[2, 2, 1, 2]),
    ];
    let expected = concat!(
        "10\t{back: [], forward: [20, 40, 60]}\t",
        r#"[{language: [{code: "en-us", country: "us"}, {code: "en", country: null}], url: "A"}, "#,
        r#"{language: [], url: "B"}, {language: [{code: "en-gb", country: "gb"}], url: null}] | "#,
        "20\t{back: [10, 30], forward: [80]}\t",
        r#"[{language: [], url: "C"}]"#,
    );
    reads(
        &File::new(schema).row_group(chunks.map(|page| vec![page])),
        expected,
    );
}

#[test]
fn lists_nest_forty_deep() {
    let schema = "optional group a (LIST) { repeated group list { ".repeat(40)
        + "optional int32 a"
        + &" } }".repeat(40);
    let page = Page::plain(&[1, 2])
        .definitions(&[81, 81, 2])
        .repetitions(&[0, 40, 0]);
    reads(
        &File::column(&schema, [page]),
        &format!("{}1, 2{} | [null]", "[".repeat(40), "]".repeat(40)),
    );
}

#[test]
fn a_schema_of_endless_depth_is_an_error_and_not_a_stack_overflow() {
    let file = File::new("required group g { required int32 a }");
    let [root, group, leaf] = file.footer.items("schema") else {
        panic!("three elements")
    };
    let elements = [root]
        .into_iter()
        .chain([group; 1].repeat(100_000))
        .chain([leaf])
        .cloned();
    fails(
        &file.clone().with("schema", Thrift::list(elements)),
        &["depth"],
    );
}

#[test]
fn a_schema_that_does_not_add_up_is_an_error() {
    let file = File::new("required int32 a; required int32 b")
        .row_group([vec![Page::plain(&[1])], vec![Page::plain(&[2])]]);
    for children in [-1, 0, 1, 3, i32::MAX] {
        fails(&file.clone().with("schema.0.num_children", children), &[]);
    }
    let one_chunk = Thrift::list([file.chunk(0, 0).clone()]);
    fails(&file.clone().with("row_groups.0.columns", one_chunk), &[]);
    fails(&file.with("schema", Thrift::list::<Thrift>([])), &[]);
}
