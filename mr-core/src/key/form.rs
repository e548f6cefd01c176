//! The ways to turn a field into key bytes. The derive spells each field's options as one type,
//! such as `Desc<Nullable<Varint, true>>`, and everything else follows from that type.

use std::cmp::Ordering;
use std::marker::PhantomData;

use super::join::Walk;
use super::layout::{CollationOf, Decodability, SignatureOf};
use super::packed::Packed;
use super::{Direction, SortKey};
use crate::record::Reader;
pub use crate::record::codec::Own;
use crate::{Error, ErrorKind, Result};

/// One way to write a `T` as a key. The methods mirror those of [`SortKey`].
pub trait Form<T> {
    /// Equal for two forms exactly when their keys may be joined.
    type Signature;
    /// Whether the key can be decoded.
    type Collation: Decodability;
    /// Whether `read` gives back exactly what was written.
    const EXACT: bool;
    /// Whether the field is marked `desc`.
    const DESCENDING: bool = false;
    /// The name of the field's collation.
    const COLLATION_NAME: Option<&'static str> = None;

    /// Compares as the key bytes do.
    fn compare(a: &T, b: &T) -> Ordering;

    /// Appends the key.
    fn write(value: &T, direction: Direction, out: &mut Vec<u8>);

    /// The key, if it is always a few bytes.
    #[inline(always)]
    fn packed(_: &T, _: Direction) -> Option<Packed> {
        None
    }

    /// Reads a key.
    fn read(direction: Direction, input: &mut Reader<'_>) -> Result<T>;

    /// Reads a key into `slot`.
    #[inline]
    fn read_into(direction: Direction, input: &mut Reader<'_>, slot: &mut T) -> Result<()> {
        *slot = Self::read(direction, input)?;
        Ok(())
    }

    /// Passes over a key.
    #[inline]
    fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        Self::read(direction, input).map(drop)
    }

    /// Shows `walk` the key's tuples, options and values.
    #[inline]
    fn walk_join(walk: &mut impl Walk, direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        walk.value(input, |input| Self::skip(direction, input))
    }
}

impl<T: SortKey<Owned = T>> Form<T> for Own {
    type Signature = SignatureOf<T>;
    type Collation = CollationOf<T>;
    const EXACT: bool = T::EXACT;

    #[inline]
    fn compare(a: &T, b: &T) -> Ordering {
        a.key_cmp(b)
    }

    #[inline]
    fn write(value: &T, direction: Direction, out: &mut Vec<u8>) {
        value.write_key(direction, out);
    }

    #[inline(always)]
    fn packed(value: &T, direction: Direction) -> Option<Packed> {
        value.packed_key(direction)
    }

    #[inline]
    fn read(direction: Direction, input: &mut Reader<'_>) -> Result<T> {
        T::read_key(direction, input)
    }

    #[inline]
    fn read_into(direction: Direction, input: &mut Reader<'_>, slot: &mut T) -> Result<()> {
        T::read_key_into(direction, input, slot)
    }

    #[inline]
    fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        T::skip_key(direction, input)
    }

    #[inline]
    fn walk_join(walk: &mut impl Walk, direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        T::walk_join(walk, direction, input)
    }
}

/// The reverse of the form `F`.
pub struct Desc<F>(PhantomData<F>);

impl<T, F: Form<T>> Form<T> for Desc<F> {
    type Signature = Desc<F::Signature>;
    type Collation = F::Collation;
    const EXACT: bool = F::EXACT;
    const DESCENDING: bool = true;
    const COLLATION_NAME: Option<&'static str> = F::COLLATION_NAME;

    #[inline]
    fn compare(a: &T, b: &T) -> Ordering {
        F::compare(b, a)
    }

    #[inline]
    fn write(value: &T, direction: Direction, out: &mut Vec<u8>) {
        F::write(value, direction.reverse(), out);
    }

    #[inline(always)]
    fn packed(value: &T, direction: Direction) -> Option<Packed> {
        F::packed(value, direction.reverse())
    }

    #[inline]
    fn read(direction: Direction, input: &mut Reader<'_>) -> Result<T> {
        F::read(direction.reverse(), input)
    }

    #[inline]
    fn read_into(direction: Direction, input: &mut Reader<'_>, slot: &mut T) -> Result<()> {
        F::read_into(direction.reverse(), input, slot)
    }

    #[inline]
    fn skip(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        F::skip(direction.reverse(), input)
    }

    #[inline]
    fn walk_join(walk: &mut impl Walk, direction: Direction, input: &mut Reader<'_>) -> Result<()> {
        F::walk_join(walk, direction.reverse(), input)
    }
}

/// Implements the methods of [`SortKey`] by those of a form.
macro_rules! key_by_form {
    ($form:ty) => {
        const EXACT: bool = <$form as Form<Self>>::EXACT;

        #[inline]
        fn key_cmp(&self, other: &Self) -> Ordering {
            <$form>::compare(self, other)
        }

        #[inline]
        fn write_key(&self, direction: Direction, out: &mut Vec<u8>) {
            <$form>::write(self, direction, out);
        }

        #[inline]
        fn read_key(direction: Direction, input: &mut Reader<'_>) -> Result<Self> {
            <$form>::read(direction, input)
        }

        #[inline]
        fn read_key_into(
            direction: Direction,
            input: &mut Reader<'_>,
            slot: &mut Self,
        ) -> Result<()> {
            <$form>::read_into(direction, input, slot)
        }

        #[inline]
        fn skip_key(direction: Direction, input: &mut Reader<'_>) -> Result<()> {
            <$form as Form<Self>>::skip(direction, input)
        }

        #[inline]
        fn walk_join(
            walk: &mut impl Walk,
            direction: Direction,
            input: &mut Reader<'_>,
        ) -> Result<()> {
            <$form as Form<Self>>::walk_join(walk, direction, input)
        }
    };
}
pub(super) use key_by_form;

#[cold]
pub fn not_decodable() -> Error {
    let message = "the key has a collated field, or lacks a payload field, so it cannot give the \
                   value back; `decode_key` gives the fields that it does hold";
    Error::new(ErrorKind::Setup, message)
}
