//! `failif report`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use super::output::Output;
use crate::jobs::runs;

#[derive(clap::Args)]
pub struct Args {
    /// A run's directory, its name in `failif runs`, or `latest`
    run: PathBuf,
    /// The directories of its other shards
    #[arg(value_name = "SHARD")]
    others: Vec<PathBuf>,
    /// Say what has changed since this run [default: the last one like it]
    #[arg(long, value_name = "RUN")]
    since: Option<PathBuf>,
    /// Show only the finding with this key, or those of a rule or a theme, or `all`
    #[arg(long, value_name = "KEY", conflicts_with = "format")]
    show: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<Exit> {
    let open = |name: &PathBuf| runs::open(name, Path::new("."));
    let run = open(&args.run)?;
    let others = args.others.iter().map(open).collect::<Result<Vec<_>>>()?;
    let report = match &args.since {
        Some(earlier) => runs::report_since(&run, &others, &open(earlier)?),
        None => runs::report_and_store(&run, &others),
    };
    match &args.show {
        Some(name) => args.output.print_part(&report, name),
        None => args.output.print(&report),
    }
}
