//! The commands, one to a file.

mod cat;
mod convert;
mod info;
mod schema;
mod validate;

use crate::failure::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Cat(cat::Cat),
    Info(info::Info),
    Schema(schema::Schema),
    Validate(validate::Validate),
    Convert(Box<convert::Convert>),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Command::Cat(command) => command.run(),
            Command::Convert(command) => command.run(),
            Command::Info(command) => command.run(),
            Command::Schema(command) => command.run(),
            Command::Validate(command) => command.run(),
        }
    }
}
