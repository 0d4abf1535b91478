//! The commands, one to a file.

mod bloom;
mod cat;
mod convert;
mod info;
mod inspect;
mod partitions;
mod plan;
mod schema;
mod validate;

use crate::failure::Result;
use crate::stores::Stores;

#[derive(clap::Subcommand)]
pub enum Command {
    Cat(Box<WithStores<cat::Cat>>),
    Info(WithStores<info::Info>),
    Schema(WithStores<schema::Schema>),
    Inspect(WithStores<inspect::Inspect>),
    Bloom(WithStores<bloom::Bloom>),
    Plan(WithStores<plan::Plan>),
    Validate(WithStores<validate::Validate>),
    Convert(Box<WithStores<convert::Convert>>),
    Partitions(WithStores<partitions::Partitions>),
}

// Every command takes URLs. A doc comment here would replace the command's own help.
#[derive(clap::Args)]
pub struct WithStores<C: clap::Args> {
    #[command(flatten)]
    command: C,
    #[command(flatten)]
    stores: Stores,
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Command::Bloom(given) => given.command.run(&given.stores),
            Command::Cat(given) => given.command.run(&given.stores),
            Command::Convert(given) => given.command.run(&given.stores),
            Command::Info(given) => given.command.run(&given.stores),
            Command::Inspect(given) => given.command.run(&given.stores),
            Command::Partitions(given) => given.command.run(&given.stores),
            Command::Plan(given) => given.command.run(&given.stores),
            Command::Schema(given) => given.command.run(&given.stores),
            Command::Validate(given) => given.command.run(&given.stores),
        }
    }
}
