//! Smart pointers as payloads: stored as what they point to.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::{Enclosing, Reader, Record, Schema};
use crate::Result;

macro_rules! pointer {
    ($($pointer:ident),*) => {$(
        impl<T: Record + ?Sized> Record for $pointer<T>
        where
            Self: From<T::Owned>,
        {
            type Owned = Self;

            #[inline]
            fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
                T::encode_value(self, out)
            }

            #[inline]
            fn decode(input: &mut Reader<'_>) -> Result<Self> {
                input.nested(T::decode).map(Self::from)
            }

            #[inline]
            fn nests_within(&self, levels: usize) -> bool {
                levels > 0 && T::nests_within(self, levels - 1)
            }

            fn schema(enclosing: &mut Enclosing) -> Schema {
                T::schema(enclosing)
            }
        }
    )*};
}
pointer!(Box, Rc, Arc);

impl<T> Record for Cow<'_, T>
where
    T: Record + ToOwned<Owned = <T as Record>::Owned> + ?Sized,
{
    type Owned = Self;

    #[inline]
    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        T::encode_value(self, out)
    }

    #[inline]
    fn decode(input: &mut Reader<'_>) -> Result<Self> {
        T::decode(input).map(Cow::Owned)
    }

    #[inline]
    fn decode_into(input: &mut Reader<'_>, slot: &mut Self) -> Result<()> {
        T::decode_into(input, slot.to_mut())
    }

    #[inline]
    fn nests_within(&self, levels: usize) -> bool {
        T::nests_within(self, levels)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        T::schema(enclosing)
    }
}
