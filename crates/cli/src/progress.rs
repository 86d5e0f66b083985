//! Progress bars, which appear only on a terminal and only once work has lasted a while.

use std::io::{IsTerminal, stderr};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loglik::table::Progress;

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);

/// A bar for the bytes of a file.
pub(crate) fn reading() -> Option<Progress> {
    bar("Reading {wide_bar} {bytes} of {total_bytes}", "Reading {spinner} {bytes}")
}

/// A bar for resamples or profiles.
pub(crate) fn refitting() -> Option<Progress> {
    bar("Refitting {wide_bar} {pos} of {len}, {eta} left", "Refitting {spinner} {pos}")
}

/// The bar clears itself when the work is done or the callback is dropped.
fn bar(measured: &'static str, endless: &'static str) -> Option<Progress> {
    let (began, shown) = (OnceLock::new(), OnceLock::new());
    let report = move |done: u64, total: Option<u64>| {
        if began.get_or_init(Instant::now).elapsed() < PATIENCE {
            return;
        }
        let bar = shown.get_or_init(|| {
            let style =
                ProgressStyle::with_template(if total.is_some() { measured } else { endless });
            let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear)
        });
        total.inspect(|&total| bar.set_length(total));
        if Some(done) == total {
            bar.finish_and_clear();
        } else {
            bar.set_position(done);
        }
    };
    stderr().is_terminal().then(|| Progress::new(report))
}
