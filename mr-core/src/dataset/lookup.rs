//! Joins against a small side that is held in memory.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::node::{Erased, Next, Node, OpenNext};
use super::pairs::{Inner, Join, Left, Method};
use super::{Dataset, JoinsWith, Sorted};
use crate::plan::{Context, Flow, Lookup, Step};
use crate::record::{Reader, refill};
use crate::shuffle::LookupTable;
use crate::{Order, Record, Result};

impl<'a, L: Record + ?Sized> Dataset<'a, L> {
    /// As [`Sorted::join`] on the group key of `order`, without sorting these records: they keep
    /// their order and their parts.
    ///
    /// `small` is held in memory. All the small sides of a job may take an eighth of its budget.
    ///
    /// ```
    /// use mr_core::{ByKey, Dataset, Keyed};
    ///
    /// let names = [(1, 'a'), (2, 'b')].map(|(key, value)| Keyed { key, value });
    /// let ids = Dataset::from_slice(&[2, 9, 1, 2]);
    /// let named = ids.lookup_join(ByKey, Dataset::from_slice(&names).sort());
    /// assert_eq!(named.map(|_, name| name.value).collect()?, ['b', 'a', 'b']);
    /// # Ok::<(), mr_core::Error>(())
    /// ```
    #[track_caller]
    pub fn lookup_join<R, LO, RO>(
        self,
        _order: LO,
        small: Sorted<'a, R, RO>,
    ) -> Join<'a, Inner, L, R, LO, RO>
    where
        R: Record + ?Sized,
        LO: Order<L, Join: JoinsWith<RO::Join>>,
        RO: Order<R> + 'a,
    {
        self.looked_up(small, Step::here("lookup_join"))
    }

    /// As [`lookup_join`](Self::lookup_join), and each of these records that has no match.
    ///
    /// ```
    /// use mr_core::{ByKey, Dataset};
    ///
    /// let banned = Dataset::from_slice(&[9]).sort();
    /// let ids = Dataset::from_slice(&[2, 9]).left_lookup_join(ByKey, banned);
    /// assert_eq!(ids.map(|_, ban| ban.is_some()).collect()?, [false, true]);
    /// # Ok::<(), mr_core::Error>(())
    /// ```
    #[track_caller]
    pub fn left_lookup_join<R, LO, RO>(
        self,
        _order: LO,
        small: Sorted<'a, R, RO>,
    ) -> Join<'a, Left, L, R, LO, RO>
    where
        R: Record + ?Sized,
        LO: Order<L, Join: JoinsWith<RO::Join>>,
        RO: Order<R> + 'a,
    {
        self.looked_up(small, Step::here("left_lookup_join"))
    }

    fn looked_up<Kind, R: Record + ?Sized, LO, RO: Order<R> + 'a>(
        self,
        small: Sorted<'a, R, RO>,
        step: Step,
    ) -> Join<'a, Kind, L, R, LO, RO> {
        // Each row is a whole record, under the join form of its group key.
        let small = small.records().end_init(Vec::new, move |group, record, context| {
            group.clear();
            RO::encode_group(record, group);
            context.push_row(step, |key| RO::to_join_form(group, key), |rest| record.encode(rest))
        });
        Join { method: Method::Lookup(LookedUp { large: self, small }), step, types: PhantomData }
    }
}

pub(super) struct LookedUp<'a, L: ?Sized> {
    large: Dataset<'a, L>,
    small: Erased<'a>,
}

impl<'a, L: Record + ?Sized> LookedUp<'a, L> {
    /// Calls `emit` for every pair, and for every large-side record that has none.
    pub fn pairs<R: Record + ?Sized + 'a, LO: Order<L> + 'a, U>(
        self,
        step: Step,
        emit: impl Fn(Option<&L>, Option<&R>, &mut Next<'_, U>, &mut Context<'_>) -> Result<()>
        + Send
        + Sync
        + 'a,
    ) -> Dataset<'a, U> {
        let node = Probe::<L, R, LO, _> { sides: self, step, emit, types: PhantomData };
        Dataset { node: Arc::new(node) }
    }
}

struct Probe<'a, L: ?Sized, R: ?Sized, LO, F> {
    sides: LookedUp<'a, L>,
    step: Step,
    emit: F,
    types: PhantomData<fn(&R, LO)>,
}

impl<L, R, LO, U, F> Node<U> for Probe<'_, L, R, LO, F>
where
    L: Record + ?Sized,
    R: Record + ?Sized,
    LO: Order<L>,
    F: Fn(Option<&L>, Option<&R>, &mut Next<'_, U>, &mut Context<'_>) -> Result<()> + Send + Sync,
{
    fn lower<'p>(&'p self, next: OpenNext<'p, U>) -> Flow<'p>
    where
        U: 'p,
    {
        let table = Arc::<OnceLock<LookupTable>>::default();
        let lookup = Lookup { input: self.sides.small.lower(), table: Arc::clone(&table) };
        let mut flow = self.sides.large.node.lower(Arc::new(move || {
            let (table, mut next) = (Arc::clone(&table), next());
            let (mut group, mut form, mut slot) = (Vec::new(), Vec::new(), None);
            Box::new(move |left, context| {
                let table = table.get().expect("a table is filled before the stages that read it");
                group.clear();
                form.clear();
                LO::encode_group(left, &mut group);
                LO::to_join_form(&group, &mut form);
                let mut matches = table.find(&form).peekable();
                if matches.peek().is_none() || LO::join_form_len(&form).1 {
                    return (self.emit)(Some(left), None, &mut *next, context);
                }
                matches.try_for_each(|bytes| {
                    let right =
                        refill(&mut slot, &mut Reader::new(bytes), R::decode, R::decode_into)?;
                    (self.emit)(Some(left), Some((*right).borrow()), &mut *next, context)
                })
            })
        }));
        flow.lookups.push(lookup);
        flow.stages.iter_mut().for_each(|stage| stage.steps.push(self.step));
        flow
    }
}
