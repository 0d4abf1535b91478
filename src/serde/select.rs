//! Finds the columns of a file that a Rust type has a use for.

use super::probe::{Shape, Step, Subject};
use super::wraps_option;
use crate::{Field, Schema, Type};

/// The paths to read, or `None` if the type takes every column, as a map or a struct with `flatten` does.
pub(super) fn wanted(subject: Subject, schema: &Schema) -> Option<Vec<String>> {
    let mut walk = Walk {
        subject,
        steps: Vec::new(),
        paths: Vec::new(),
    };
    let Shape::Struct(_, names) = walk.shape() else {
        return None;
    };
    walk.members(names, schema, "");
    Some(walk.paths)
}

struct Walk {
    subject: Subject,
    steps: Vec<Step>,
    paths: Vec<String>,
}

impl Walk {
    /// What the type asks for here, after stepping through options and newtypes.
    fn shape(&mut self) -> Shape {
        // An option can contain itself, and only the bound ends that.
        for _ in 0..8 {
            match self.subject.look(&self.steps) {
                Shape::Option | Shape::Newtype => self.steps.push(Step::Inner),
                shape => return shape,
            }
        }
        Shape::Hidden
    }

    fn members(&mut self, names: &[&'static str], schema: &Schema, prefix: &str) {
        for name in names {
            if let Some(position) = schema.position(name) {
                let field = &schema.fields()[position];
                self.part(
                    Step::Member(name),
                    &field.ty,
                    format!("{prefix}{}", quoted(field)),
                );
            }
        }
    }

    fn part(&mut self, step: Step, ty: &Type, path: String) {
        if ty.children().is_empty() || wraps_option(ty) {
            return self.paths.push(path);
        }
        let (depth, found) = (self.steps.len(), self.paths.len());
        self.steps.push(step);
        match (self.shape(), ty) {
            (Shape::Struct(_, names), Type::Struct(fields)) => {
                self.members(names, fields, &format!("{path}."));
                // Even with no field in common, it takes one to tell which structs are null.
                if self.paths.len() == found {
                    self.paths
                        .push(format!("{path}.{}", quoted(&fields.fields()[0])));
                }
            }
            (Shape::List, Type::List(element)) => {
                self.part(Step::Item, &element.ty, format!("{path}.list.element"))
            }
            (Shape::Map, Type::Map(entry)) if entry.fields().len() == 2 => {
                self.paths.push(format!("{path}.key"));
                self.part(Step::Value, &entry.fields()[1].ty, format!("{path}.value"));
            }
            _ => self.paths.push(path),
        }
        self.steps.truncate(depth);
    }
}

fn quoted(field: &Field) -> String {
    format!("\"{}\"", field.name.replace('"', "\"\""))
}
