//! A plan as text.

use std::fmt::{self, Write};

use super::{Flow, Shuffle, Source, Stage};
use crate::shuffle::Op;

/// What a job will do, to be shown with `Display`. Stages are numbered as in its
/// [`Report`](crate::Report).
///
/// ```
/// use mr_core::{Dataset, partition};
///
/// let words = Dataset::read("book.txt").words().partition_by(partition::hash(4));
/// let plan = words.sort().count().write("out").plan();
/// let expected = "\
/// write to folder out
/// └─ stage 2: read the shuffle → count
///    └─ shuffle by the whole record (hash, 4 parts); before and after it: count
///       └─ stage 1: read lines of book.txt → words
/// ";
/// assert_eq!(plan.to_string(), expected);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan(String);

impl Plan {
    /// Draws `flow` below a line that names its `target`.
    pub(crate) fn new(target: impl fmt::Display, flow: &Flow<'_>) -> Self {
        let tree = Tree { label: target.to_string(), children: Tree::of_flow(flow, &mut 0) };
        let mut text = String::new();
        tree.draw("", &mut text);
        Self(text)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

struct Tree {
    label: String,
    children: Vec<Tree>,
}

impl Tree {
    /// `numbered` counts the stages that run before these.
    fn of_flow(flow: &Flow<'_>, numbered: &mut usize) -> Vec<Self> {
        let mut trees = Vec::new();
        for lookup in &flow.lookups {
            let children = Self::of_flow(&lookup.input, numbered);
            trees.push(Self { label: "lookup table, in memory".to_owned(), children });
        }
        for stage in &flow.stages {
            let mut children = Vec::new();
            if let Source::Shuffle(shuffle) = &stage.source {
                let inputs = Self::of_flow(&shuffle.input, numbered);
                children.push(Self { label: shuffle.to_string(), children: inputs });
            }
            *numbered += 1;
            trees.push(Self { label: format!("stage {numbered}: {stage}"), children });
        }
        trees
    }

    fn draw(&self, indent: &str, text: &mut String) {
        text.extend([&self.label, "\n"]);
        for (index, child) in self.children.iter().enumerate() {
            let is_last = index + 1 == self.children.len();
            let (twig, trunk) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            text.extend([indent, twig]);
            child.draw(&format!("{indent}{trunk}"), text);
        }
    }
}

impl fmt::Display for Stage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Files { input, format } => write!(f, "read {format} of {input}"),
            Source::Slice { len, .. } => write!(f, "read a slice of {len}"),
            Source::Stream { .. } => f.write_str("read a stream"),
            Source::Shuffle(_) => f.write_str("read the shuffle"),
            Source::Persisted(_) => f.write_str("read a persisted result"),
            Source::Supplied(_) => f.write_str("read supplied rows"),
        }?;
        self.steps.iter().try_for_each(|step| write!(f, " → {}", step.name))
    }
}

impl fmt::Display for Shuffle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shuffle by {} ({})", self.spec.key, self.spec.rule)?;
        let (early, late) = self.spec.ops.split_at(Op::early(&self.spec.ops).len());
        for (when, ops) in [("before and after it", early), ("after it", late)] {
            for (index, op) in ops.iter().enumerate() {
                if index == 0 { write!(f, "; {when}:") } else { f.write_char(',') }?;
                write!(f, " {op}")?;
            }
        }
        Ok(())
    }
}
