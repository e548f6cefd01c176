//! The benchmarks' jobs that mr-examples lacks, with the same arguments.

mod join;
mod offers;
mod payloads;
mod top;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use mr_core::{Local, Result};

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    job: Choice,
    #[arg(short, long, default_value = "out", global = true)]
    output: PathBuf,
    #[arg(long, default_value_t = 2, global = true)]
    threads: usize,
}

#[derive(Subcommand)]
enum Choice {
    /// Sort offers by all five of their fields
    Offers { input: PathBuf },
    /// Sort large records by a number
    Payloads { input: PathBuf },
    /// List the 100 best-paid people
    Top { input: PathBuf },
    /// Give each order its customer's name, sorted by customer
    Join { orders: PathBuf, customers: PathBuf },
    /// Give each order its customer's name, in input order
    Lookup { orders: PathBuf, customers: PathBuf },
}

fn main() -> Result<()> {
    let Cli { job, output, threads } = Cli::parse();
    let job = match &job {
        Choice::Offers { input } => offers::job(input, &output),
        Choice::Payloads { input } => payloads::job(input, &output),
        Choice::Top { input } => top::job(input, &output),
        Choice::Join { orders, customers } => join::sorted(orders, customers, &output),
        Choice::Lookup { orders, customers } => join::looked_up(orders, customers, &output),
    };
    job.run_on(&Local::new().threads(threads)).map(drop)
}
