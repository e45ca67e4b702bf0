//! Standing reviews: statements that stay attached to a unit of code, and say when it has moved on.

mod cache;
pub mod functions;
mod hash;
pub mod hierarchy;
mod identity;
mod sources;

pub use cache::Cache;
pub use hash::{Hash, Prefixed, ordinal};
pub use identity::{Adapter, Kind, Level, UnitId};
pub use sources::{Sources, Unsupported};
