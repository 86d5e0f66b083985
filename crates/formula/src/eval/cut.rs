//! `cut()`: numbers to intervals, labelled as R labels them.

use loglik_blocks::Buffer;
use loglik_table::Factor;

use super::factors::relabel;
use super::value::{Value, Vector};
use super::{Evaluator, Sample, whole_number};
use crate::arguments::{Call, as_flag, flag};
use crate::error::{ErrorKind, Result};
use crate::expr::Expr;
use crate::limits::MAX_SEQUENCE;

struct Intervals {
    breaks: Vec<f64>,
    /// Whether an interval holds its right end rather than its left.
    right: bool,
    /// Whether the outermost interval holds both ends.
    closed: bool,
}

impl Intervals {
    fn code(&self, x: f64) -> u32 {
        let count = self.breaks.len() - 1;
        let passed = self.breaks.partition_point(|&b| if self.right { b < x } else { b <= x });
        match passed {
            0 if self.closed && x == self.breaks[0] => 0,
            _ if self.closed && x == self.breaks[count] => count as u32 - 1,
            _ if (1..=count).contains(&passed) => passed as u32 - 1,
            _ => Factor::MISSING,
        }
    }

    /// The breaks get at least `digits` digits, and as many more as it takes to tell them apart.
    fn labels(&self, digits: usize) -> Vec<String> {
        let write =
            |digits| self.breaks.iter().map(|&b| significant(b, digits)).collect::<Vec<_>>();
        let mut spellings = (digits..17).map(write);
        let ends = spellings.find(|ends| ends.windows(2).all(|pair| pair[0] != pair[1]));
        let mut ends = ends.unwrap_or_else(|| write(17));
        if let [first, .., last] = &mut ends[..]
            && (first.as_str(), last.as_str()) == ("-Inf", "Inf")
        {
            // R pads the infinite ends to one width.
            last.insert(0, ' ');
        }
        let label = |(i, pair): (usize, &[String])| {
            let open = if !self.right || (self.closed && i == 0) { '[' } else { '(' };
            let close = if self.right || (self.closed && i + 2 == ends.len()) { ']' } else { ')' };
            format!("{open}{},{}{close}", pair[0], pair[1])
        };
        ends.windows(2).enumerate().map(label).collect()
    }
}

/// `value` to so many significant digits, as C's `%g` writes it.
fn significant(value: f64, digits: usize) -> String {
    let text = format!("{:.*e}", digits - 1, value + 0.0);
    let Some((mantissa, exponent)) = text.split_once('e') else {
        return text.replace("inf", "Inf");
    };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let shortest = |text: &str| text.parse().unwrap_or(value).to_string();
    if (-4..digits as i32).contains(&exponent) {
        shortest(&text)
    } else {
        format!("{}e{exponent:+03}", shortest(mantissa))
    }
}

/// Equal intervals over the range, whose ends move out by a thousandth of it.
fn equal_breaks(x: Sample, count: usize) -> Vec<f64> {
    let [low, high] = x.range();
    let step = (high - low) / count as f64;
    let mut breaks: Vec<f64> = (0..=count).map(|i| low + i as f64 * step).collect();
    breaks[0] = low - (high - low) / 1000.0;
    breaks[count] = high + (high - low) / 1000.0;
    breaks
}

impl Evaluator<'_> {
    pub(super) fn cut(&mut self, call: Call) -> Result<Value> {
        let [x, breaks, labels, closed, right, digits, ordered] = call.bind([
            "x",
            "breaks",
            "labels",
            "include.lowest",
            "right",
            "dig.lab",
            "ordered_result",
        ])?;
        let x = self.finite_rows(call.required(x, "x")?)?;
        let breaks = self.breaks(call.required(breaks, "breaks")?, &x)?;
        let intervals =
            Intervals { breaks, right: flag(right, true)?, closed: flag(closed, false)? };
        let digits = digits.map_or(Ok(3), |digits| self.count(digits, "dig.lab", 1..=17))?;
        let codes = Buffer::from_fn(x.len(), |row| intervals.code(x[row]));
        let factor = Factor::new(codes, intervals.labels(digits));
        let factor = match labels {
            None => factor,
            Some(labels) if as_flag(labels) == Some(false) => {
                return Ok(Vector::ranks(&factor.codes).into());
            }
            Some(labels) => match self.words(labels)? {
                words if words.len() == factor.levels.len() => relabel(&factor, &words),
                _ => {
                    let count = factor.levels.len();
                    return Err(
                        labels.misuse(format!("there are {count} intervals; give as many labels"))
                    );
                }
            },
        };
        Ok(Value::Labels { factor, ordered: flag(ordered, false)? })
    }

    fn breaks(&mut self, at: &Expr, x: &[f64]) -> Result<Vec<f64>> {
        let mut breaks = self.constants(at)?;
        if let [count] = breaks[..] {
            let count = whole_number(at, count, "breaks", 2..=MAX_SEQUENCE)?;
            let x = Sample::new(x, self.table.frequency());
            breaks = self.recall_numbers(at, count + 1, || Ok(equal_breaks(x, count)))?;
        }
        breaks.sort_unstable_by(f64::total_cmp);
        if breaks.len() < 2 || breaks.windows(2).any(|pair| pair[0] == pair[1]) {
            let message =
                format!("the breaks `{at}` are not distinct; give two or more that differ");
            return Err(at.error(ErrorKind::Value, message));
        }
        Ok(breaks)
    }
}
