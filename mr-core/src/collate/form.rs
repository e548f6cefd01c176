//! A collated field as a key: its sort bytes, as a byte string.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::marker::PhantomData;

use super::Collation;
use crate::Result;
use crate::key::form::{Form, not_decodable};
use crate::key::{Collated, Direction, escape};
use crate::record::Reader;

/// The form of `#[sort(with = C)]`.
pub struct With<C>(PhantomData<C>);

/// `Borrow`, with a message of its own.
#[diagnostic::on_unimplemented(
    message = "this field's collation orders `{V}`, not `{Self}`",
    label = "this does not borrow as `{V}`",
    note = "remove `with` from this field, or use a collation whose `Value` is `{Self}`"
)]
pub trait CollatesAs<V: ?Sized>: Borrow<V> {}

#[diagnostic::do_not_recommend]
impl<T: Borrow<V>, V: ?Sized> CollatesAs<V> for T {}

impl<C: Collation, T: CollatesAs<C::Value>> Form<T> for With<C> {
    type Signature = Self;
    type Collation = Collated;
    const EXACT: bool = false;
    const COLLATION_NAME: Option<&'static str> = Some(C::NAME);

    #[inline]
    fn compare(a: &T, b: &T) -> Ordering {
        C::compare(a.borrow(), b.borrow())
    }

    #[inline]
    fn write(value: &T, direction: Direction, out: &mut Vec<u8>) {
        escape::write_with(direction, out, |out| C::sort_bytes(value.borrow(), out));
    }

    fn read(_: Direction, _: &mut Reader<'_>) -> Result<T> {
        Err(not_decodable())
    }

    #[inline]
    fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        escape::skip(direction, input)
    }
}
