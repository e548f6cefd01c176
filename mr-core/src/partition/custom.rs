//! Partitioning by a user's closure.

use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use super::rule::{Route, Router, Rule};
use super::{Partitioner, Suits, sealed};
use crate::key::Plain;
use crate::record::Reader;
use crate::{Error, ErrorKind, Order, Record};

/// The partitioner that [`custom`] returns.
#[must_use]
pub struct Custom<Q: ?Sized, F> {
    parts: usize,
    choose: F,
    key: PhantomData<fn(&Q)>,
}

/// `parts` parts, each sorted on its own. `choose` gives the index of a group key's part.
///
/// Write out the type of the closure's argument. An index of `parts` or more fails the job.
///
/// ```
/// use mr_core::{Dataset, partition};
///
/// let words = Dataset::from_slice(&["pear", "fig", "apple"]).map_ref(|word| *word);
/// let short_first = partition::custom(2, |word: &str| usize::from(word.len() > 3));
/// assert_eq!(words.partition_by(short_first).sort().collect()?, ["fig", "apple", "pear"]);
/// # Ok::<(), mr_core::Error>(())
/// ```
pub fn custom<Q: Debug + ?Sized, F: Fn(&Q) -> usize>(parts: usize, choose: F) -> Custom<Q, F> {
    Custom { parts, choose, key: PhantomData }
}

impl<Q: ?Sized, F: Clone> Clone for Custom<Q, F> {
    fn clone(&self) -> Self {
        Self { choose: self.choose.clone(), ..*self }
    }
}

impl<Q: ?Sized, F> Debug for Custom<Q, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Custom").field("parts", &self.parts).finish_non_exhaustive()
    }
}

impl<Q: ?Sized, F> sealed::Sealed for Custom<Q, F> {}
impl<Q: ?Sized, F> Partitioner for Custom<Q, F> {}

#[diagnostic::do_not_recommend]
impl<'a, Q, F, G> Suits<'a, G, Plain> for Custom<Q, F>
where
    Q: Debug + ?Sized + 'a,
    F: Fn(&Q) -> usize + Send + Sync + 'a,
    G: Borrow<Q>,
{
    fn into_rule<T: Record + ?Sized + 'a, O: Order<T, Group = G> + 'a>(self) -> Rule<'a> {
        Rule::Custom(self.parts, Arc::new(Decoding::<T, O, Q, F>(self, PhantomData)))
    }
}

/// A custom partitioner, with the order that decodes its keys.
struct Decoding<T: ?Sized, O, Q: ?Sized, F>(Custom<Q, F>, PhantomData<fn(&T, O)>);

impl<T, O, Q, F> Route for Decoding<T, O, Q, F>
where
    T: Record + ?Sized,
    O: Order<T, Group: Borrow<Q>>,
    Q: Debug + ?Sized,
    F: Fn(&Q) -> usize + Send + Sync,
{
    fn router(&self) -> Router<'_> {
        let Custom { parts, choose, .. } = &self.0;
        let mut slot = None;
        Box::new(move |group| {
            let input = &mut Reader::new(group);
            let key: &O::Group = match &mut slot {
                Some(key) => O::decode_group_into(input, key).map(|()| key)?,
                None => slot.insert(O::decode_group(input)?),
            };
            let key: &Q = key.borrow();
            let index = choose(key);
            if index < *parts {
                return Ok(index);
            }
            let message = format!(
                "the custom partitioner sent the key {key:?} to part {index}, and its {parts} \
                 parts count from 0"
            );
            Err(Error::new(ErrorKind::Setup, message))
        })
    }
}
