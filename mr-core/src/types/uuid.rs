//! A UUID is its sixteen bytes.

use uuid::Uuid;

super::stored_as!(Uuid, "uuid", [u8; 16], |id| *id.as_bytes(), |id| Some(Uuid::from_bytes(id)));
