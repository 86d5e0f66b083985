//! Average marginal effects: slopes for numbers, and differences for factors and 0/1 columns.
//!
//! One pass over the rows serves every column. A column that is a term of its own and nothing else
//! shares the sums of all such; for any other, only the terms that read it are encoded again.

mod moves;
mod pass;
mod plan;
mod scenario;
mod types;

use loglik_formula::Unseen;
use loglik_likelihood::{Frame, Result, Summary, listed};

pub(crate) use moves::{deviation, effect_names, levels_of, slope_step};
use pass::Total;
use plan::{Motion, Plan};
pub use types::{Effect, Margins, MarginsOptions};

use crate::held::{describe_held, hold, parse_held};
use crate::inference::refused;
use crate::replay::Replay;
use crate::rows::inputs;
use crate::{GroupEffects, Inference};

impl Inference<'_> {
    /// The effect of each column on the mean response, averaged over the rows of `frame` and over
    /// any random effects.
    pub fn margins(&self, frame: &Frame, options: &MarginsOptions) -> Result<Margins> {
        if let Some(model) = self.model.custom() {
            return self.custom_margins(model, frame, options);
        }
        // Rows that depend on a dropped column have no effect to average.
        let whole = self.model.regression().is_some_and(|x| x.mean.basis.aliases().is_empty());
        let replay = if whole { self.replay_contrasts("margins") } else { self.replay("margins") }?;
        let level = self.level(options.level)?;
        let inputs = inputs(replay.regression);
        let held = parse_held(&inputs, &options.at)?;
        let plans = Plan::all(&replay, &inputs, &frame.table)?;
        if plans.is_empty() {
            return Err(refused("the model has no predictor, so it has no effects; use `predict`"));
        }
        let table = hold(&frame.table, &held)?;
        let rows = replay.over(&table, GroupEffects::Marginal, Unseen::Refuse)?;
        let totals = pass::totals(&replay, &plans, &table, &rows.predictors, frame)?;
        // A slope on the link's own scale is the same in rows that have no prediction.
        let predicted = replay.is_linear() || rows.usable.iter().all(|&usable| usable);

        let mut effects = Vec::new();
        for (plan, totals) in plans.iter().zip(totals) {
            for (index, term) in plan.names().into_iter().enumerate() {
                let count = replay.classes().len().max(1);
                for (class, total) in totals.iter().skip(index * count).take(count).enumerate() {
                    let summary = summarise(&replay, total, level).filter(|_| predicted);
                    let level = replay.classes().get(class).cloned();
                    effects.push(Effect {
                        term: term.clone(),
                        level,
                        summary: summary.unwrap_or_default(),
                    });
                }
            }
        }
        let mut notes = Vec::from_iter(describe_held(&held));
        notes.extend(explain(&replay, &plans, &effects));
        Ok(Margins { effects, notes })
    }
}

fn summarise(replay: &Replay, total: &Total, level: f64) -> Option<Summary> {
    Some(replay.inference.summary(total.value, &total.gradient(replay)?, level))
}

fn explain(replay: &Replay, plans: &[Plan], effects: &[Effect]) -> Vec<String> {
    let named = |wanted: &dyn Fn(&Plan) -> bool| -> Vec<&String> {
        plans.iter().filter(|plan| wanted(plan)).map(|plan| &plan.input.name).collect()
    };
    let mut notes = Vec::new();
    let reference = |plan: &Plan| match &plan.motion {
        Motion::Levels(values) => {
            Some(format!("{} = `{}`", plan.input.name, values.first()?.label()))
        }
        _ => None,
    };
    let references: Vec<String> = plans.iter().filter_map(reference).collect();
    if !references.is_empty() {
        notes.push(format!("Differences are from {}.", references.join(", ")));
    }
    let stepped = named(&|plan| matches!(plan.motion, Motion::Steps));
    if !stepped.is_empty() {
        notes.push(format!(
            "The model changes with {} only in steps, which have no slope; use `means` with --at.",
            listed(&stepped)
        ));
    }
    let missing =
        |effect: &Effect| effect.summary.estimate.is_none() && !stepped.contains(&&effect.term);
    if effects.iter().any(missing) {
        notes.push(
            "An effect is left out where it needs an empty cell or a dropped column, or where the model \
             has no slope in some row."
                .into(),
        );
    }
    if replay.effects().is_some() && !replay.is_linear() {
        notes.push("Effects are averaged over the distribution of the random effects.".into());
    }
    notes
}
