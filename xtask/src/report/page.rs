//! A report in the making: a template whose `{{blanks}}` take numbers, tables and plots.

use std::fmt::Display;

use anyhow::Result;
use loglik::report::Plot;

/// What encloses a timing, so that `--check` can pass over it.
pub(super) const TIMING: [&str; 2] = ["<span class=\"timing\">", "</span>"];

pub(super) struct Page {
    name: &'static str,
    text: String,
    plots: Vec<(String, String)>,
    faults: Vec<String>,
}

impl Page {
    pub(super) fn new(name: &'static str, template: String) -> Self {
        let origin =
            format!("<!-- Written by `cargo xtask report` from xtask/reports/{name}.md. -->");
        Self {
            name,
            text: format!("{origin}\n\n{template}"),
            plots: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub(super) fn set(&mut self, key: &str, value: impl Display) {
        let blank = format!("{{{{{key}}}}}");
        if !self.text.contains(&blank) {
            self.faults.push(format!("the template has no {blank}"));
        }
        self.text = self.text.replace(&blank, &value.to_string());
    }

    /// Fills in the rows of a table whose heading is in the template.
    pub(super) fn rows<Row: AsRef<[String]>>(
        &mut self,
        key: &str,
        rows: impl IntoIterator<Item = Row>,
    ) {
        let line = |row: Row| format!("| {} |", row.as_ref().join(" | "));
        self.set(key, rows.into_iter().map(line).collect::<Vec<_>>().join("\n"));
    }

    pub(super) fn plot(&mut self, key: &str, plot: &Plot) -> Result<()> {
        let file = format!("plots/{}-{key}.svg", self.name);
        self.set(&format!("plot {key}"), format!("![{}]({file})", plot.title()));
        self.plots.push((file, plot.svg()?));
        Ok(())
    }

    /// Records a fault unless the numbers bear out what the prose says.
    pub(super) fn claim(&mut self, holds: bool, statement: impl Display) {
        if !holds {
            self.faults.push(format!("the numbers do not show that {statement}"));
        }
    }

    /// Each file's name and contents, the Markdown first; and the faults.
    pub(super) fn finish(mut self) -> (Vec<(String, String)>, Vec<String>) {
        self.plots.insert(0, (format!("{}.md", self.name), self.text));
        (self.plots, self.faults)
    }
}

/// `value` to so many decimals, or a dash if it does not exist.
pub(super) fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return "–".into();
    }
    let rounds_to_zero = value.abs() < 0.5 * 0.1_f64.powi(decimals as i32);
    format!("{:.decimals$}", if rounds_to_zero { 0.0 } else { value })
}

pub(super) fn percent(share: f64) -> String {
    fixed(100.0 * share, 1) + if share.is_finite() { "%" } else { "" }
}

pub(super) fn milliseconds(seconds: f64) -> String {
    format!("{}{:.2} ms{}", TIMING[0], 1e3 * seconds, TIMING[1])
}
