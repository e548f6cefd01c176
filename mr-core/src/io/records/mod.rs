//! Record files: typed, checksummed frames. `docs/record-files.md` is the specification.

mod frame;
mod read;
mod write;

pub(super) use read::FrameEnds;
pub(crate) use write::write_record;
pub(super) use write::{closing, opening, place_frames, seal};
