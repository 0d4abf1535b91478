//! The commands, one to a file.

mod bloom;
mod cat;
mod convert;
mod info;
mod inspect;
mod plan;
mod schema;
mod validate;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Cat(cat::Cat),
    Info(info::Info),
    Schema(schema::Schema),
    Inspect(inspect::Inspect),
    Bloom(bloom::Bloom),
    Plan(plan::Plan),
    Validate(validate::Validate),
    Convert(Box<convert::Convert>),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Command::Bloom(command) => command.run(),
            Command::Cat(command) => command.run(),
            Command::Convert(command) => command.run(),
            Command::Info(command) => command.run(),
            Command::Inspect(command) => command.run(),
            Command::Plan(command) => command.run(),
            Command::Schema(command) => command.run(),
            Command::Validate(command) => command.run(),
        }
    }
}
