//! Parses the schema notation that the spec uses into schema elements.

use std::collections::VecDeque;

use super::Thrift;

const REPETITIONS: &str = "required optional repeated";
const TYPES: &str = "boolean int32 int64 int96 float double binary fixed";
const CONVERTED_TYPES: &str = "UTF8 MAP MAP_KEY_VALUE LIST ENUM DECIMAL DATE TIME_MILLIS TIME_MICROS TIMESTAMP_MILLIS \
    TIMESTAMP_MICROS UINT_8 UINT_16 UINT_32 UINT_64 INT_8 INT_16 INT_32 INT_64 JSON BSON INTERVAL";

/// A column as its pages see it.
#[derive(Clone, Default)]
pub struct Leaf {
    pub path: Vec<String>,
    pub physical_type: i32,
    pub max_definition: u64,
    pub max_repetition: u64,
}

/// The root's fields, such as `required fixed(5) a (DECIMAL(9, 2)); optional group b (LIST) { repeated int32 c }`.
///
/// Annotations become converted types. A test that wants a logical type sets it in the footer.
pub fn parse(text: &str) -> (Vec<Thrift>, Vec<Leaf>) {
    let spaced = text
        .replace(['(', ')', ',', ';'], " ")
        .replace('{', " { ")
        .replace('}', " } ");
    let mut parser = Parser {
        words: spaced.split_whitespace().collect(),
        elements: Vec::new(),
        leaves: Vec::new(),
    };
    parser.group(
        Thrift::new("SchemaElement").with("name", "schema"),
        &Leaf::default(),
    );
    (parser.elements, parser.leaves)
}

fn number_of(word: &str, names: &str) -> Option<i32> {
    names
        .split(' ')
        .position(|name| name == word)
        .map(|index| index as i32)
}

struct Parser<'a> {
    words: VecDeque<&'a str>,
    elements: Vec<Thrift>,
    leaves: Vec<Leaf>,
}

impl<'a> Parser<'a> {
    fn word(&mut self) -> &'a str {
        self.words.pop_front().expect("more schema text")
    }

    fn number(&mut self) -> i32 {
        self.word().parse().expect("a number")
    }

    fn group(&mut self, element: Thrift, parent: &Leaf) {
        let index = self.elements.len();
        self.elements.push(element);
        let mut children = 0;
        while let Some(word) = self.words.pop_front().filter(|&word| word != "}") {
            self.field(
                number_of(word, REPETITIONS).unwrap_or_else(|| panic!("{word} is no repetition")),
                parent,
            );
            children += 1;
        }
        self.elements[index].set("num_children", children);
    }

    fn field(&mut self, repetition: i32, parent: &Leaf) {
        let mut element = Thrift::new("SchemaElement").with("repetition_type", repetition);
        let kind = self.word();
        if kind == "fixed" {
            element.set("type_length", self.number());
        }
        let name = self.word();
        element.set("name", name);
        if let Some(converted) = self
            .words
            .front()
            .and_then(|word| number_of(word, CONVERTED_TYPES))
        {
            element.set("converted_type", converted);
            if self.word() == "DECIMAL" {
                element = element
                    .with("precision", self.number())
                    .with("scale", self.number());
            }
        }
        let mut leaf = parent.clone();
        leaf.path.push(name.into());
        leaf.max_definition += u64::from(repetition > 0);
        leaf.max_repetition += u64::from(repetition == 2);
        if kind == "group" {
            assert_eq!(self.word(), "{");
            return self.group(element, &leaf);
        }
        leaf.physical_type =
            number_of(kind, TYPES).unwrap_or_else(|| panic!("{kind} is no physical type"));
        self.elements.push(element.with("type", leaf.physical_type));
        self.leaves.push(leaf);
    }
}
