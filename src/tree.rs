//! Files as they are on disk, at a git ref, or on GitHub.

mod disk;
mod git;
mod history;
mod remote;

pub use disk::{Stamp, files_under, read_text, read_within, write_within};
pub use git::{Edit, Git};
pub use history::Commit;
pub use remote::Remote;
