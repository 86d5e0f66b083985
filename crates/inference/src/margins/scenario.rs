//! A batch of rows with one column changed, and the sum of their means.

use loglik_families::Derivatives;
use loglik_likelihood::Result;
use loglik_linalg::{Basis, Block, Conditioned, axpy, dot};
use loglik_table::{Column, Table};

use super::moves::slope_step;
use super::pass::{Batch, Total};
use super::plan::{Plan, Reach};
use crate::held::{Value, numbers};
use crate::outcome::Outcome;
use crate::replay::Spread;

/// A predictor that moves this many times as far on one side as on the other has jumped.
const JUMP: f64 = 1e3;

/// The terms of one part that read the column, encoded alone.
struct Piece {
    block: Block,
    /// The design's column behind each of the block's.
    columns: Vec<usize>,
    /// What they, and the offsets that read the column, add to each of the part's predictors.
    eta: Vec<Vec<f64>>,
}

/// All that reads the column, at one setting of it.
struct Setting {
    pieces: Vec<Piece>,
    spread: Option<Spread>,
}

/// A setting, with each outcome's means there and their slopes in the predictors.
struct End {
    setting: Setting,
    means: Vec<Derivatives>,
}

/// One column of one batch, about to be moved.
pub(super) struct Mover<'a> {
    batch: &'a Batch<'a>,
    plan: &'a Plan<'a>,
    table: Table,
    /// The column as it is.
    base: Setting,
}

impl<'a> Mover<'a> {
    pub(super) fn new(batch: &'a Batch<'a>, plan: &'a Plan<'a>, all: &Table) -> Result<Self> {
        let rows = Vec::from_iter(batch.rows.clone().map(|row| row as u32));
        let column = |name: &String| Ok((name.clone(), all.column(name)?.select(&rows)));
        let table = Table::new(plan.columns.iter().map(column).collect::<Result<Vec<_>>>()?)?;
        let base = encode(batch, plan, &table)?;
        Ok(Self { batch, plan, table, base })
    }

    fn at(&self, column: Column) -> Result<Setting> {
        encode(
            self.batch,
            self.plan,
            &self.table.clone().with_column(&self.plan.input.name, column)?,
        )
    }

    /// Adds the change from the first of `values` to each later one, to the total of each outcome.
    pub(super) fn add_levels(&self, values: &[Value], weights: &[f64], totals: &mut [Total]) {
        let end = |value: &Value| {
            self.at(value.repeated(self.plan.input, weights.len())).ok().map(|own| self.end(own))
        };
        let Some((first, later)) = values.split_first() else { return };
        let (reference, outcomes) = (end(first), self.batch.replay.classes().len().max(1));
        for (value, totals) in later.iter().zip(totals.chunks_mut(outcomes)) {
            match reference.as_ref().zip(end(value)) {
                Some((from, to)) => self.add_change([from, &to], weights, totals),
                None => totals.iter_mut().for_each(|total| total.value = f64::NAN),
            }
        }
    }

    /// Adds each row's slope to the total of each outcome.
    pub(super) fn add_slopes(&self, deviation: f64, totals: &mut [Total]) -> Result<()> {
        let values: &[f64] = &numbers(&self.plan.input.name, &self.table)?;
        let step = |x: f64| slope_step(x, deviation);
        let mut ends =
            [-1.0, 1.0].map(|sign| Vec::from_iter(values.iter().map(|&x| x + sign * step(x))));
        let both = |ends: &[Vec<f64>; 2]| {
            Ok([self.at(ends[0].clone().into())?, self.at(ends[1].clone().into())?])
        };
        let settings: Result<[Setting; 2]> = both(&ends);
        let mut settings = settings?;
        // A row that sits on a jump takes its slope from the side without one.
        let moves = [0, 1].map(|side| self.movement(&settings[side]));
        let jumps = |&(row, side): &(usize, usize)| moves[side][row] > JUMP * moves[1 - side][row];
        let jumps: Vec<_> =
            (0..values.len()).flat_map(|row| [(row, 0), (row, 1)]).filter(jumps).collect();
        if !jumps.is_empty() {
            jumps.into_iter().for_each(|(row, side)| ends[side][row] = values[row]);
            settings = both(&ends)?;
        }
        let weight = |row: usize| {
            let width = ends[1][row] - ends[0][row];
            if values[row].is_nan() { 0.0 } else { self.batch.weights[row] / width }
        };
        let weights = Vec::from_iter((0..values.len()).map(weight));
        self.add_change(settings.map(|setting| self.end(setting)).each_ref(), &weights, totals);
        Ok(())
    }

    /// How far each row's predictors are from where they were.
    fn movement(&self, setting: &Setting) -> Vec<f64> {
        let mut distances = vec![0.0; self.batch.rows.len()];
        for (new, old) in setting.pieces.iter().zip(&self.base.pieces) {
            for (new, old) in new.eta.iter().zip(&old.eta) {
                let gaps = new.iter().zip(old).map(|(new, old)| (new - old).abs());
                distances.iter_mut().zip(gaps).for_each(|(distance, gap)| *distance += gap);
            }
        }
        distances
    }

    fn end(&self, setting: Setting) -> End {
        let eta = self.predictors(&setting);
        let eta: Vec<&[f64]> = eta.iter().map(Vec::as_slice).collect();
        let mean = |outcome: Outcome| {
            let mut mean = Derivatives::default();
            outcome.evaluate(&eta, 1, &mut mean);
            mean
        };
        let means = Outcome::all(self.batch.replay.family.as_ref()).into_iter().map(mean).collect();
        End { setting, means }
    }

    /// Adds the weighted change of the rows' means between two `ends` to the total of each outcome.
    fn add_change(&self, ends: [&End; 2], weights: &[f64], totals: &mut [Total]) {
        let Batch { replay, loaded, predictors, .. } = self.batch;
        for (outcome, total) in totals.iter_mut().enumerate() {
            let [from, to] = ends.map(|end| &end.means[outcome]);
            total.value += dot(weights, to.value()) - dot(weights, from.value());
            for k in (0..predictors.count()).filter(|&k| !(from.is_zero(&[k]) && to.is_zero(&[k])))
            {
                // The ends share the unmoved design, so one product with it serves both.
                let mut shared = vec![0.0; weights.len()];
                for (End { setting, means }, sign) in ends.into_iter().zip([-1.0, 1.0]) {
                    let slopes = means[outcome].first(k).iter().zip(weights);
                    let slopes: Vec<f64> =
                        slopes.map(|(slope, weight)| sign * slope * weight).collect();
                    match setting.spread.as_ref().filter(|_| k == replay.coordinates.len()) {
                        Some(spread) => {
                            let own = total.unmoved[predictors.coordinates(k)].iter_mut();
                            own.zip(&spread.slopes).for_each(|(sum, x)| *sum += dot(x, &slopes));
                        }
                        None => axpy(1.0, &slopes, &mut shared),
                    }
                    self.add_moved(setting, k, &slopes, total);
                }
                let own = &mut total.unmoved[predictors.coordinates(k)];
                loaded.block(k).add_transposed_times(&shared, own);
            }
        }
    }

    fn predictors(&self, setting: &Setting) -> Vec<Vec<f64>> {
        let mut eta: Vec<Vec<f64>> = self.batch.loaded.eta().into_iter().map(Vec::from).collect();
        for ((reach, new), old) in
            self.plan.reaches.iter().zip(&setting.pieces).zip(&self.base.pieces)
        {
            for ((&k, new), old) in reach.predictors.iter().zip(&new.eta).zip(&old.eta) {
                eta[k]
                    .iter_mut()
                    .zip(new.iter().zip(old))
                    .for_each(|(eta, (new, old))| *eta += new - old);
            }
        }
        if let Some((last, spread)) = eta.last_mut().zip(setting.spread.as_ref()) {
            last.clone_from(&spread.values);
        }
        eta
    }

    /// Adds the change of predictor `k`'s design, weighted by `slopes`.
    fn add_moved(&self, setting: &Setting, k: usize, slopes: &[f64], total: &mut Total) {
        let reaches = self.plan.reaches.iter().enumerate();
        for (index, reach) in reaches.filter(|(_, reach)| reach.predictors.contains(&k)) {
            total.moved[k].resize(reach.part.design.width(), 0.0);
            for (piece, sign) in [(&setting.pieces[index], 1.0), (&self.base.pieces[index], -1.0)] {
                let mut sums = vec![0.0; piece.columns.len()];
                piece.block.add_transposed_times(slopes, &mut sums);
                let placed = piece.columns.iter().zip(sums);
                placed.for_each(|(&column, sum)| total.moved[k][column] += sign * sum);
            }
        }
    }
}

fn encode(batch: &Batch, plan: &Plan, table: &Table) -> Result<Setting> {
    let piece = |reach: &Reach| {
        let design = reach.part.design.encode_summands(&reach.terms, table)?;
        let (basis, mut block) = (Basis::plain(&design), Block::default());
        Conditioned::new(&design, &basis).load(0..table.rows(), &mut block);
        let columns: Vec<usize> = basis.columns().collect();
        let mut offset = vec![0.0; table.rows()];
        for term in &reach.offsets {
            axpy(1.0, term.numbers(table)?.values(), &mut offset);
        }
        let contribution = |&k: &usize| {
            let (all, mut eta) = (&batch.coefficients[k], offset.clone());
            block.add_times(&Vec::from_iter(columns.iter().map(|&column| all[column])), &mut eta);
            eta
        };
        let eta = reach.predictors.iter().map(contribution).collect();
        Ok(Piece { block, columns, eta })
    };
    let pieces = plan.reaches.iter().map(piece).collect::<Result<_>>()?;
    Ok(Setting { pieces, spread: if plan.spreads { batch.replay.spread(table)? } else { None } })
}
