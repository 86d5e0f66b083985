//! A summary of the response that merges over blocks, from which families take their start.
//! Moments merge as in Chan, Golub and LeVeque (1983), The American Statistician 37.

/// The weighted mean and variance of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The sum of the weights.
    pub weight: f64,
    /// The weighted mean.
    pub mean: f64,
    /// The weighted sum of squares about the mean.
    pub squares: f64,
}

/// What a family needs to know of the response to choose a start. The default is that of no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The number of rows, or the sum of their frequencies.
    pub rows: f64,
    /// The moments of the response. A censored row counts as a value within its bounds.
    pub response: Moments,
    /// The moments of the logarithm of the positive responses, for a lifetime family.
    pub logarithm: Moments,
    /// The weight of the rows that are zero.
    pub zeros: f64,
    /// The least and the greatest response.
    pub extremes: Option<(f64, f64)>,
    /// The weight of each level of a categorical response.
    pub levels: Vec<f64>,
}

impl Moments {
    /// The variance, with the sum of the weights as its divisor.
    pub fn variance(&self) -> f64 {
        if self.weight > 0.0 { self.squares / self.weight } else { 0.0 }
    }

    fn merge(self, other: Self) -> Self {
        let weight = self.weight + other.weight;
        if weight <= 0.0 {
            return self;
        }
        let (gap, share) = (other.mean - self.mean, other.weight / weight);
        let squares = self.squares + other.squares + self.weight * share * gap * gap;
        Self { weight, mean: self.mean + gap * share, squares }
    }
}

impl Summary {
    /// The summary of both sets of rows.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.levels.resize(self.levels.len().max(other.levels.len()), 0.0);
        self.levels.iter_mut().zip(other.levels).for_each(|(sum, weight)| *sum += weight);
        let extremes = self.extremes.into_iter().chain(other.extremes);
        Self {
            rows: self.rows + other.rows,
            response: self.response.merge(other.response),
            logarithm: self.logarithm.merge(other.logarithm),
            zeros: self.zeros + other.zeros,
            extremes: extremes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            levels: self.levels,
        }
    }
}
