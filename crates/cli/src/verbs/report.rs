//! `loglik report`

use std::fs;
use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use loglik::report::Page;
use loglik::{Fitted, PageOptions, Table};

use super::saved::ModelAndData;
use crate::Result;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::flags::{Global, Reading};
use crate::printer::Clock;

const EXAMPLES: &str = "\
Examples:
  loglik fit example:sleepstudy 'Reaction ~ Days + (Days | Subject)' --save sleep.json
  loglik report sleep.json example:sleepstudy -o sleep.html --svg plots";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Report {
    #[command(flatten)]
    files: ModelAndData,

    /// Also save each plot in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    svg: Option<PathBuf>,

    /// Draw profile likelihoods even for a model that is slow to fit
    #[arg(long)]
    profiles: bool,

    #[command(flatten)]
    reading: Reading,
}

impl Report {
    pub(crate) fn run(&self, global: &Global) -> Result {
        let wants_page = global.output.is_some() || self.svg.is_none();
        if wants_page && global.output.is_none() && stdout().is_terminal() {
            return Err(Failure::Usage(
                "report writes a web page; name it with -o FILE.html".into(),
            ));
        }
        if let Some(other) = global.extension().filter(|extension| !extension.contains("htm")) {
            return Err(Failure::Usage(format!(
                "report writes a web page, not .{other}; use -o FILE.html"
            )));
        }
        let destination = global.destination(&self.files.inputs())?;
        let mut clock = Clock::start(global);
        let model = clock.reading(|| Fitted::load(&self.files.model))?;
        let table = match model.fit.failure() {
            None => clock.reading(|| {
                self.reading
                    .read(&self.files.data, &model.spec, global, |names| model.columns(names))
            })?,
            Some(_) => Table::default(),
        };
        let page =
            model.page(&table, &PageOptions { profiles: self.profiles, seed: global.seed })?;
        if let Some(folder) = &self.svg {
            self.save_plots(&page, folder)?;
        }
        if wants_page {
            destination.put(page.html(global.digits).map_err(Failure::Drawing)?)?;
        }
        clock.report_aside();
        model
            .fit
            .failure()
            .map_or(Ok(()), |failure| Err(Failure::NoEstimate(Some(failure.message.clone()))))
    }

    fn save_plots(&self, page: &Page, folder: &Path) -> Result {
        fs::create_dir_all(folder).map_err(|cause| Failure::writing(folder.display(), cause))?;
        for (name, svg) in page.svg_files().map_err(Failure::Drawing)? {
            Destination::file("--svg", &folder.join(name), &self.files.inputs())?.put(svg)?;
        }
        Ok(())
    }
}
