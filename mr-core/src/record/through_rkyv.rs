//! `#[record(rkyv)]`: a length, then the archive, which is validated before it is read.

use std::num::NonZero;

use rkyv::api::high::{HighDeserializer, HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::primitive::{ArchivedU32, ArchivedUsize};
use rkyv::rancor::BoxedError;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use rkyv::validation::{Validator, archive::ArchiveValidator, shared::SharedValidator};
use rkyv::{Archive, Deserialize, Portable, Serialize};

use super::codec::{Codec, Rkyv, foreign_refusal};
use super::{Enclosing, MAX_DEPTH, Reader, Schema, corrupt, encode_bytes};
use crate::Result;

#[diagnostic::do_not_recommend]
impl<T> Codec<T> for Rkyv
where
    T: Archive + for<'a> Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, BoxedError>>,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, BoxedError>>
        + Deserialize<T, HighDeserializer<BoxedError>>,
{
    fn write_rest(value: &T, out: &mut Vec<u8>) -> Result<()> {
        let archive = rkyv::to_bytes(value).map_err(|cause| foreign_refusal("rkyv", cause))?;
        // What could not be read again is refused now.
        if validate::<T::Archived>(&archive).is_err() {
            let cause = format!("it nests more than {MAX_DEPTH} deep, or fails its own validation");
            return Err(foreign_refusal("rkyv", cause));
        }
        encode_bytes(&archive, out);
        Ok(())
    }

    fn read_rest(input: &mut Reader<'_>) -> Result<T> {
        let mut archive = AlignedVec::new();
        archive.extend_from_slice(input.counted_bytes()?);
        let value = validate::<T::Archived>(&archive).and_then(rkyv::deserialize);
        value.map_err(|_| corrupt("an rkyv field fails validation"))
    }

    /// Any crate in a build can change these settings, through rkyv's features.
    fn schema(_: &mut Enclosing) -> Schema {
        let one = rkyv::to_bytes::<BoxedError>(&1u16);
        let order = if one.is_ok_and(|bytes| bytes[0] == 1) { "little" } else { "big" };
        let aligned = if align_of::<ArchivedU32>() == 1 { "unaligned" } else { "aligned" };
        let (pointer, root) = (size_of::<ArchivedUsize>() * 8, size_of::<T::Archived>());
        Schema::new(format!(
            "rkyv 0.8 ({order}-endian, {aligned}, {pointer}-bit pointers, {root}-byte root)"
        ))
    }
}

fn validate<A>(archive: &AlignedVec) -> Result<&A, BoxedError>
where
    A: Portable + for<'a> CheckBytes<HighValidator<'a, BoxedError>>,
{
    // The root takes a level, and the count may not reach zero.
    let bounds = ArchiveValidator::with_max_depth(archive, NonZero::new(MAX_DEPTH + 2));
    rkyv::api::access_with_context(archive, &mut Validator::new(bounds, SharedValidator::new()))
}
