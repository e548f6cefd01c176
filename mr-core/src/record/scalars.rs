//! Numbers as payloads: their full width, least significant byte first.

use std::marker::PhantomData;

use super::{Enclosing, Reader, Record, Schema, corrupt, text};
use crate::Result;

macro_rules! number {
    ($($number:ident $({ $($more:item)* })?),*) => {$(
        impl Record for $number {
            type Owned = Self;

            #[inline]
            fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
                out.extend_from_slice(&self.to_le_bytes());
                Ok(())
            }

            #[inline]
            fn decode(input: &mut Reader<'_>) -> Result<Self> {
                input.array().map(Self::from_le_bytes)
            }

            fn schema(_: &mut Enclosing) -> Schema {
                Schema::new(stringify!($number))
            }

            $($($more)*)?
        }
    )*};
}

number!(u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64);
number!(u8 {
    #[inline]
    fn encode_slice(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        text::encode_bytes(bytes, out);
        Ok(())
    }

    #[inline]
    fn decode_vec(input: &mut Reader<'_>, bytes: &mut Vec<u8>) -> Result<()> {
        text::decode_bytes(input, bytes)
    }

    #[inline]
    fn encode_array<const N: usize>(bytes: &[u8; N], out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn decode_array<const N: usize>(input: &mut Reader<'_>) -> Result<[u8; N]> {
        input.array()
    }
});

/// Implements [`Record`] for a type that converts to a stored type, and back if the bytes are
/// valid. The stored type holds no box or collection.
macro_rules! record_as {
    ($type:ty, $name:expr, $stored:ty, $to:expr, $from:expr) => {
        impl $crate::Record for $type {
            type Owned = Self;

            #[inline]
            fn encode_value(&self, out: &mut Vec<u8>) -> $crate::Result<()> {
                let to: fn(&Self) -> $stored = $to;
                $crate::Record::encode_value(&to(self), out)
            }

            #[inline]
            fn decode(input: &mut $crate::record::Reader<'_>) -> $crate::Result<Self> {
                let from: fn($stored) -> Option<Self> = $from;
                from(<$stored as $crate::Record>::decode(input)?)
                    .ok_or_else(|| $crate::record::out_of_range($name))
            }

            fn schema(_: &mut $crate::record::Enclosing) -> $crate::record::Schema {
                $crate::record::Schema::new($name)
            }
        }
    };
}
pub(crate) use record_as;

#[cold]
pub(crate) fn out_of_range(name: &str) -> crate::Error {
    corrupt(&format!("the bytes are no valid {name}"))
}

impl<T: ?Sized> Record for PhantomData<T> {
    type Owned = Self;

    #[inline]
    fn encode_value(&self, _: &mut Vec<u8>) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn decode(_: &mut Reader<'_>) -> Result<Self> {
        Ok(Self)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        <()>::schema(enclosing)
    }
}

record_as!((), "unit", PhantomData<()>, |()| PhantomData, |_| Some(()));
record_as!(bool, "bool", u8, |&flag| flag.into(), |byte| (byte < 2).then_some(byte == 1));
record_as!(char, "char", u32, |&letter| letter.into(), char::from_u32);
record_as!(usize, "u64", u64, |&number| number as u64, |number| number.try_into().ok());
record_as!(isize, "i64", i64, |&number| number as i64, |number| number.try_into().ok());
