//! The `loglik` command: flags, printing, progress and exit status. The statistics are the library's.

mod command;
mod destination;
mod failure;
mod flags;
mod printer;
mod progress;
mod verbs;

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use command::Command;
use failure::{Failure, complain};

type Result<T = ()> = std::result::Result<T, Failure>;

/// The last panic. It is shown only if it ends the command, since a reader turns its own into errors.
static FAULT: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    let command = Command::from_arguments();
    let fault = || FAULT.lock().unwrap_or_else(PoisonError::into_inner);
    std::panic::set_hook(Box::new(move |cause| *fault() = cause.to_string()));
    match std::panic::catch_unwind(|| command.run()) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(failure)) => failure.report(),
        Err(_) => {
            complain(&format!("error: this is a fault in loglik, not in your input: {}", fault()));
            ExitCode::FAILURE
        }
    }
}
