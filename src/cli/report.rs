//! `failif report`.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::output::Output;
use crate::audit;
use crate::record::Run;

#[derive(clap::Args)]
pub struct Args {
    /// The run's directory
    run: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<Exit> {
    args.output.print(&audit::judge(&Run::open(&args.run)?))
}
