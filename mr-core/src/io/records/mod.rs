//! Record files: typed, checksummed frames. `docs/record-files.md` is the specification.

mod frame;
mod read;
mod write;

pub(super) use read::{FrameEnds, find_frame};
pub(crate) use write::write_record;
pub(super) use write::{closing, opening, place_frames, seal};
