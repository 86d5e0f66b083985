//! `loglik completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Result;
use crate::command::Command;
use crate::destination::Inputs;
use crate::flags::Global;

pub(crate) fn run(shell: Shell, global: &Global) -> Result {
    // Through memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "loglik", &mut script);
    global.destination(&Inputs::default())?.put(script)
}
