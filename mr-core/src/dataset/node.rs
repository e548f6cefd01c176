//! The three kinds of node that every builder method is made of: a source, a step and an end.
//!
//! Each node is told what comes next, and wraps that in its own step. So the steps between two
//! shuffles fuse into one chain of calls, and the builder only ever lowers into a plan.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Dataset;
use crate::Result;
use crate::plan::{Context, Feed, Flow, Source, Stage, Step};

/// The rest of a stage: it takes a record through the steps that follow.
pub(super) type Next<'n, T> = dyn FnMut(&T, &mut Context<'_>) -> Result<()> + 'n;

/// Makes one worker's [`Next`].
pub(super) type OpenNext<'p, T> = Arc<dyn Fn() -> Box<Next<'p, T>> + Send + Sync + 'p>;

pub(super) trait Node<T: ?Sized>: Send + Sync {
    /// The stages that compute this node's records, and pass each to `next`.
    fn lower<'p>(&'p self, next: OpenNext<'p, T>) -> Flow<'p>
    where
        T: 'p;
}

/// A dataset whose records end as bytes, which erases their type.
pub(crate) trait Lower: Send + Sync {
    fn lower(&self) -> Flow<'_>;
}

pub(super) type Erased<'a> = Arc<dyn Lower + 'a>;

/// What a source node reads.
pub(super) trait Origin: Send + Sync {
    fn source(&self) -> Source<'_>;
}

impl<'a, T: ?Sized> Dataset<'a, T> {
    /// A source. `pump` turns a feed into records, with state from `init` for each worker.
    pub(super) fn source<O: Origin + 'a, S: 'a>(
        origin: O,
        step: Option<Step>,
        init: impl Fn() -> S + Send + Sync + 'a,
        pump: impl Fn(&O, &mut S, Feed<'_>, &mut Next<'_, T>, &mut Context<'_>) -> Result<()>
        + Send
        + Sync
        + 'a,
    ) -> Self {
        Self { node: Arc::new(SourceNode { origin, step, init, pump }) }
    }

    /// A step. `apply` passes on any number of records for each.
    pub(super) fn step<U: ?Sized, S: 'a>(
        self,
        step: Step,
        init: impl Fn() -> S + Send + Sync + 'a,
        apply: impl Fn(&mut S, &T, &mut Next<'_, U>, &mut Context<'_>) -> Result<()> + Send + Sync + 'a,
    ) -> Dataset<'a, U> {
        Dataset { node: Arc::new(StepNode { input: self, step, init, apply, output: PhantomData }) }
    }

    /// The end of a stage. `write` appends a record to the context.
    pub(super) fn end(
        self,
        write: impl Fn(&T, &mut Context<'_>) -> Result<()> + Send + Sync + 'a,
    ) -> Erased<'a> {
        self.end_init(|| (), move |(), record, context| write(record, context))
    }

    pub(super) fn end_init<S: 'a>(
        self,
        init: impl Fn() -> S + Send + Sync + 'a,
        write: impl Fn(&mut S, &T, &mut Context<'_>) -> Result<()> + Send + Sync + 'a,
    ) -> Erased<'a> {
        Arc::new(End { input: self, init, write })
    }
}

struct SourceNode<O, I, P> {
    origin: O,
    step: Option<Step>,
    init: I,
    pump: P,
}

impl<T: ?Sized, O: Origin, I: State, P> Node<T> for SourceNode<O, I, P>
where
    P: Fn(&O, &mut I::Value, Feed<'_>, &mut Next<'_, T>, &mut Context<'_>) -> Result<()>
        + Send
        + Sync,
{
    fn lower<'p>(&'p self, next: OpenNext<'p, T>) -> Flow<'p>
    where
        T: 'p,
    {
        let stage = Stage {
            source: self.origin.source(),
            steps: Vec::from_iter(self.step),
            open: Box::new(move || {
                let (mut state, mut next) = (self.init.make(), next());
                Box::new(move |feed, context| {
                    (self.pump)(&self.origin, &mut state, feed, &mut *next, context)
                })
            }),
        };
        Flow { lookups: Vec::new(), stages: vec![stage] }
    }
}

struct StepNode<'a, T: ?Sized, U: ?Sized, I, F> {
    input: Dataset<'a, T>,
    step: Step,
    init: I,
    apply: F,
    output: PhantomData<fn(&U)>,
}

impl<T: ?Sized, U: ?Sized, I: State, F> Node<U> for StepNode<'_, T, U, I, F>
where
    F: Fn(&mut I::Value, &T, &mut Next<'_, U>, &mut Context<'_>) -> Result<()> + Send + Sync,
{
    fn lower<'p>(&'p self, next: OpenNext<'p, U>) -> Flow<'p>
    where
        U: 'p,
    {
        let mut flow = self.input.node.lower(Arc::new(move || {
            let (mut state, mut next) = (self.init.make(), next());
            Box::new(move |record, context| (self.apply)(&mut state, record, &mut *next, context))
        }));
        flow.stages.iter_mut().for_each(|stage| stage.steps.push(self.step));
        flow
    }
}

struct End<'a, T: ?Sized, I, F> {
    input: Dataset<'a, T>,
    init: I,
    write: F,
}

impl<T: ?Sized, I: State, F> Lower for End<'_, T, I, F>
where
    F: Fn(&mut I::Value, &T, &mut Context<'_>) -> Result<()> + Send + Sync,
{
    fn lower(&self) -> Flow<'_> {
        self.input.node.lower(Arc::new(move || {
            let mut state = self.init.make();
            Box::new(move |record, context| (self.write)(&mut state, record, context))
        }))
    }
}

/// Makes a worker's state. As an associated type, the state is known to outlive its maker.
trait State: Send + Sync {
    type Value;
    fn make(&self) -> Self::Value;
}

impl<S, I: Fn() -> S + Send + Sync> State for I {
    type Value = S;

    fn make(&self) -> S {
        self()
    }
}
