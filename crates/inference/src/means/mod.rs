//! Least-squares means: predictions on the link's scale, averaged equally over the other factors.
//! Source: Searle, Speed and Milliken (1980), The American Statistician 34(4).

mod contrasts;
mod grid;
mod types;

use loglik_families::{Link, Role};
use loglik_likelihood::{Frame, Result, Summary};
use loglik_linalg::dot;

use grid::{Cell, Grid};
pub use types::{Adjust, Contrast, Contrasts, Mean, Means, MeansOptions};

use crate::inference::refused;
use crate::replay::{Replay, is_estimable};
use crate::{Inference, Scale};

impl Inference<'_> {
    /// The mean at each level of a factor. Numbers are held at their means over the rows of `frame`.
    pub fn means(&self, frame: &Frame, options: &MeansOptions) -> Result<Means> {
        let (replay, level) = (self.replay("means")?, self.level(options.level)?);
        check(&replay, options)?;
        let grid = Grid::new(&replay, frame, options)?;
        let cells = grid.cells()?;
        let thresholds = mean_threshold(&replay);
        let mean = |cell: &Cell| {
            let summary = summarise(&replay, &cell.row, cell.offset, &thresholds, level);
            let summary = Summary { df: summary.df, ..summary.untested() };
            let summary = match options.scale {
                Scale::Link => summary,
                Scale::Response => on_response(summary, replay.family.link()),
            };
            Mean { level: cell.level.clone(), by: cell.by.clone(), summary }
        };
        let means = loglik_blocks::map(cells.len(), |index| mean(&cells[index]));
        let mut contrasts = Vec::new();
        for family in cells.chunk_by(|a, b| a.by == b.by) {
            contrasts.extend(contrasts::within(&replay, family, options, level)?);
        }
        let mut notes = grid.notes();
        notes.extend(explain(&replay, options, &means));
        Ok(Means { means, contrasts, notes })
    }
}

fn check(replay: &Replay, options: &MeansOptions) -> Result<()> {
    let fault = match (replay.family.predictors()[0].role, options.scale) {
        (Role::Level(_), _) => {
            "an unordered response has no mean; `margins` gives the change in each level's probability"
        }
        (_, Scale::Response) if !replay.classes().is_empty() => {
            "an ordinal response has means only on its latent scale; leave out --type response, or use \
             `margins` for the change in each level's probability"
        }
        _ if options.contrast.is_none() && options.adjust != Adjust::None => {
            "--adjust applies to contrasts; add --contrast reference or pairwise"
        }
        _ => return Ok(()),
    };
    Err(refused(fault))
}

/// The weights that give the mean of an ordinal model's thresholds, which is its latent origin.
fn mean_threshold(replay: &Replay) -> Vec<(usize, f64)> {
    let predictors = replay.family.predictors().iter().zip(&replay.coordinates);
    let thresholds =
        predictors.filter(|(predictor, _)| matches!(predictor.role, Role::Threshold(_)));
    let places: Vec<usize> = thresholds.map(|(_, range)| range.start).collect();
    places.iter().map(|&place| (place, 1.0 / places.len() as f64)).collect()
}

/// Summarises a row of the mean's design, or a contrast, less the form `origin`.
fn summarise(
    replay: &Replay,
    row: &[f64],
    offset: f64,
    origin: &[(usize, f64)],
    level: f64,
) -> Summary {
    let basis = &replay.regression.mean.basis;
    if !is_estimable(basis, row) {
        return Summary::default();
    }
    let mut weights = basis.working_row(row);
    weights.resize(replay.theta.len(), 0.0);
    origin.iter().for_each(|&(index, weight)| weights[index] -= weight);
    replay.inference.summary(offset + dot(&weights, replay.theta), &weights, level)
}

fn on_response(summary: Summary, link: Link) -> Summary {
    let Some(eta) = summary.estimate else { return summary };
    let finite = |value: f64| Some(value).filter(|value| value.is_finite());
    // Only the identity and the links of probabilities and rates are monotone across zero.
    let one_sided = matches!(link, Link::Inverse | Link::InverseSquared | Link::Sqrt);
    let mean = |end: Option<f64>| {
        finite(link.inverse(end.map(|x| if one_sided && x * eta < 0.0 { 0.0 } else { x })?))
    };
    let (low, high) = (mean(summary.conf_low), mean(summary.conf_high));
    let (conf_low, conf_high) = if link.is_increasing() { (low, high) } else { (high, low) };
    let std_error =
        summary.std_error.and_then(|x| finite(x * link.inverse_derivatives(eta)[1].abs()));
    Summary { estimate: mean(summary.estimate), std_error, conf_low, conf_high, ..summary }
}

fn explain(replay: &Replay, options: &MeansOptions, means: &[Mean]) -> Vec<String> {
    let (link, regression) = (replay.family.link(), replay.regression);
    let curved = link != Link::Identity;
    let mut notes = Vec::new();
    match (options.scale, options.contrast) {
        _ if !replay.classes().is_empty() => {
            notes.push(format!(
                "Means are on the latent {link} scale, from the mean of the thresholds."
            ));
        }
        (Scale::Link, _) if curved => notes.push(format!("Results are on the {link} scale.")),
        (Scale::Response, contrast) if curved => {
            let rest = contrast.map_or("", |_| "; contrasts stay on that scale");
            notes.push(format!("Means are averaged on the {link} scale, then transformed{rest}."));
        }
        _ => {}
    }
    if curved && replay.effects().is_some() {
        notes.push("Means are for a group whose random effects are zero.".into());
    }
    if regression.zero.is_some() {
        notes.push("Means leave out the model of the zeros; `margins` includes it.".into());
    }
    if means.iter().any(|mean| mean.summary.estimate.is_none()) {
        notes.push("A mean that needs an empty cell or a dropped column is left out.".into());
    }
    match options.adjust {
        Adjust::None => {}
        Adjust::Holm => notes
            .push("P-values are adjusted by Holm's method, and intervals by Bonferroni's.".into()),
        Adjust::Tukey => notes
            .push("P-values and intervals are adjusted by Tukey's method, for all pairs.".into()),
    }
    notes
}
