//! Model-driven agents: the tools they see the tree through, the engines that drive them, and their
//! scheduler.

mod attempts;
pub mod budget;
pub mod engines;
mod estimate;
mod filed;
mod forecast;
mod history;
pub mod link;
pub mod mcp;
mod pool;
mod progress;
mod prompt;
pub mod reuse;
mod scheduler;
mod tools;
mod transcript;
mod workspace;

pub use estimate::Estimator;
pub use filed::Filed;
pub use forecast::Forecast;
pub use pool::AgentPool;
pub use prompt::Prompt;
#[cfg(feature = "review")]
pub use prompt::REVIEW_TEMPLATES;
pub use scheduler::Scheduler;
pub use workspace::Workspace;
