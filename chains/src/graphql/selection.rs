//! Which fields an operation selects, and with what arguments.

use apollo_compiler::ast::{self, DirectiveList, Selection};
use serde_json::{Number, Value};

use super::Operation;

/// A field that is to be resolved.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(super) operation: &'a Operation<'a>,
    pub(super) written: &'a ast::Field,
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        &self.written.name
    }

    pub fn argument(self, name: &str) -> Input<'a> {
        let argument = self.written.arguments.iter().find(|argument| argument.name == name);
        argument.map_or(Input::NULL, |argument| self.operation.input(&argument.value))
    }
}

/// One key of the reply. Fields that share a key are resolved once, and their selections are merged.
pub(super) struct Selected<'a> {
    /// The first of those fields.
    pub field: &'a ast::Field,
    pub within: Vec<Self>,
}

/// An argument, or a part of one. It is read where it lies, so that a large variable is never copied.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Sent(&'a Value),
    Written(&'a ast::Value, &'a Operation<'a>),
}

impl<'a> Input<'a> {
    const NULL: Self = Self::Sent(&Value::Null);

    /// `None` if it is null or was left out.
    pub fn given(self) -> Option<Self> {
        (!matches!(self, Self::Sent(Value::Null) | Self::Written(ast::Value::Null, _))).then_some(self)
    }

    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Sent(value) => value.as_str(),
            Self::Written(value, _) => value.as_str(),
        }
    }

    pub fn integer(self) -> Option<Number> {
        let number = match self {
            Self::Sent(value) => value.as_number().cloned(),
            // A longer one is past 64 bits, and would be read again for each object of the reply.
            Self::Written(ast::Value::Int(digits), _) if digits.as_str().len() <= 20 => digits.as_str().parse().ok(),
            Self::Written(..) => None,
        };
        number.filter(|number| !number.is_f64())
    }

    fn truth(self) -> Option<bool> {
        match self {
            Self::Sent(Value::Bool(truth)) | Self::Written(ast::Value::Boolean(truth), _) => Some(*truth),
            _ => None,
        }
    }

    pub fn field(self, name: &str) -> Self {
        match self {
            Self::Sent(value) => Self::Sent(&value[name]),
            Self::Written(ast::Value::Object(fields), operation) => {
                fields.iter().find(|(key, _)| key == name).map_or(Self::NULL, |(_, value)| operation.input(value))
            }
            Self::Written(..) => Self::NULL,
        }
    }

    /// The first `most` items of a list. A lone value stands for a list of one.
    pub fn items(self, most: usize) -> Vec<Self> {
        match self {
            Self::Sent(Value::Array(items)) => items.iter().take(most).map(Self::Sent).collect(),
            Self::Written(ast::Value::List(items), operation) => {
                items.iter().take(most).map(|item| operation.input(item)).collect()
            }
            lone => Vec::from_iter(lone.given()),
        }
    }
}

impl Operation<'_> {
    fn input<'a>(&'a self, written: &'a ast::Value) -> Input<'a> {
        match written {
            ast::Value::Variable(name) => self.variable(name),
            _ => Input::Written(written, self),
        }
    }

    /// A variable as it was sent, or else its default.
    pub(super) fn variable(&self, name: &str) -> Input<'_> {
        let default = || {
            let declared = self.definition().variables.iter().find(|declared| declared.name == name)?;
            Some(Input::Written(declared.default_value.as_ref()?, self))
        };
        self.variables.get(name).map(Input::Sent).or_else(default).unwrap_or(Input::NULL)
    }

    fn includes(&self, directives: &DirectiveList) -> bool {
        let condition = |name| self.input(directives.get(name)?.specified_argument_by_name("if")?).truth();
        condition("skip") != Some(true) && condition("include") != Some(false)
    }

    /// The shape of the reply to some fields. It is worked out once, however many objects have it.
    pub(super) fn select<'a>(&'a self, fields: &[&'a ast::Field]) -> Vec<Selected<'a>> {
        let mut selected = Vec::with_capacity(fields.len());
        for (at, &field) in fields.iter().enumerate() {
            let same = |other: &&&ast::Field| other.response_name() == field.response_name();
            if !fields[..at].iter().any(|earlier| same(&earlier)) {
                let mut within = Vec::new();
                fields[at..].iter().filter(same).for_each(|field| self.collect(&field.selection_set, &mut within));
                selected.push(Selected { field, within: self.select(&within) });
            }
        }
        selected
    }

    /// Adds the fields of a selection set, with its fragments spread and `@skip` and `@include` obeyed.
    pub(super) fn collect<'a>(&'a self, selections: &'a [Selection], fields: &mut Vec<&'a ast::Field>) {
        for selection in selections {
            match selection {
                Selection::Field(field) if self.includes(&field.directives) => fields.push(field),
                Selection::InlineFragment(inline) if self.includes(&inline.directives) => {
                    self.collect(&inline.selection_set, fields);
                }
                Selection::FragmentSpread(spread) if self.includes(&spread.directives) => {
                    self.collect(self.document.fragment(&spread.fragment_name).unwrap_or_default(), fields);
                }
                _ => {}
            }
        }
    }
}
