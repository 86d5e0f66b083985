//! Rebuilds `docs/reports` from fixed seeds, or checks that it is up to date.
//!
//! A report's prose is a template in `xtask/reports`. Its module runs the experiments, fills in
//! every number, and states as claims what the prose says of them.

mod bias;
mod least_squares;
mod logit_probit;
mod newton;
mod page;
mod principles;
mod simulation;
mod staleness;

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;

use crate::workspace;
use page::Page;

type Experiments = fn(&mut Page) -> Result<()>;

const REPORTS: [(&str, Experiments); 5] = [
    ("bias", bias::run),
    ("least-squares", least_squares::run),
    ("newton", newton::run),
    ("logit-probit", logit_probit::run),
    ("principles", principles::run),
];

#[derive(Args)]
pub(crate) struct Report {
    /// Only these reports
    #[arg(value_parser = REPORTS.map(|(name, _)| name))]
    names: Vec<String>,

    /// Write nothing, and fail if a file is stale
    #[arg(long)]
    check: bool,
}

impl Report {
    /// Whether every claim holds and, under `--check`, every file is up to date.
    pub(crate) fn run(&self) -> Result<bool> {
        let root = workspace::root()?;
        let mut sound = true;
        for (name, experiments) in REPORTS {
            if !self.names.is_empty() && !self.names.iter().any(|wanted| wanted == name) {
                continue;
            }
            let start = Instant::now();
            let faults = self.rebuild(&root, name, experiments);
            let faults = faults.unwrap_or_else(|error| vec![format!("{error:#}")]);
            println!("{name}: {:.1} s", start.elapsed().as_secs_f64());
            faults.iter().for_each(|fault| println!("  {fault}"));
            sound &= faults.is_empty();
        }
        Ok(sound)
    }

    fn rebuild(
        &self,
        root: &Path,
        name: &'static str,
        experiments: Experiments,
    ) -> Result<Vec<String>> {
        let template = fs::read_to_string(root.join(format!("xtask/reports/{name}.md")))?;
        let mut page = Page::new(name, template);
        experiments(&mut page)?;
        let (files, mut faults) = page.finish();
        ensure!(!files[0].1.contains("{{"), "the template has a blank that nothing fills");
        for (file, fresh) in files {
            let path = root.join("docs/reports").join(&file);
            if self.check {
                let kept = fs::read_to_string(&path).unwrap_or_default();
                let difference = staleness::difference(&kept, &fresh, file.ends_with(".svg"));
                faults.extend(difference.map(|difference| {
                    format!("{file} is stale ({difference}); run `cargo xtask report {name}`")
                }));
            } else {
                path.parent().map(fs::create_dir_all).transpose()?;
                fs::write(path, fresh)?;
            }
        }
        Ok(faults)
    }
}
