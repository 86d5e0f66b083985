//! The range of one parameter, and the free coordinate in which a solver moves it.

/// Within exp(-20) of the end of its interval, a parameter is on it.
const LOGIT_BOUND: f64 = 20.0;

/// The values that a parameter may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// An open interval, with the logit of the way along it as the coordinate.
    Between(f64, f64),
    /// A rate of decay up to this one, with its logarithm as the coordinate.
    Rate(f64),
    /// A distance, with the logarithm of its ratio to this extent as the coordinate.
    Distance(f64),
}

impl Range {
    /// The parameter at a coordinate, with its first and second derivatives there.
    pub fn natural(self, coordinate: f64) -> [f64; 3] {
        match self {
            Self::Between(low, high) => {
                let (below, above) =
                    (1.0 / (1.0 + (-coordinate).exp()), 1.0 / (1.0 + coordinate.exp()));
                let slope = (high - low) * below * above;
                [low * above + high * below, slope, slope * (above - below)]
            }
            Self::Rate(_) => [coordinate.exp(); 3],
            Self::Distance(extent) => [extent * coordinate.exp(); 3],
        }
    }

    /// The coordinate of a parameter, which is moved within the [`bounds`](Self::bounds).
    pub fn coordinate(self, natural: f64) -> f64 {
        let coordinate = match self {
            Self::Between(low, high) => {
                (natural - low).max(0.0).ln() - (high - natural).max(0.0).ln()
            }
            Self::Rate(_) => natural.max(0.0).ln(),
            Self::Distance(extent) => (natural / extent).max(0.0).ln(),
        };
        coordinate.clamp(self.bounds().0, self.bounds().1)
    }

    /// The coordinates at which the parameter is as good as on the edge of its range.
    pub fn bounds(self) -> (f64, f64) {
        match self {
            Self::Between(..) => (-LOGIT_BOUND, LOGIT_BOUND),
            Self::Rate(most) => (-LOGIT_BOUND, most.ln()),
            Self::Distance(_) => (1e-9f64.ln(), 1e3f64.ln()),
        }
    }
}
