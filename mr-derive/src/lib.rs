//! The derive macro of mr. Depend on `mr-core`, which re-exports it.
