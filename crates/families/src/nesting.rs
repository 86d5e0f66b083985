//! Which families are special cases of which.

use crate::{FamilySpec, Kind, ZeroPart};

/// Where a family lies within a larger one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    /// Whether it is a limit, at the edge of the range of one of the larger's parameters.
    pub on_boundary: bool,
    /// Whether it is a limit of the larger's scale, so that terms there mean nothing in it.
    pub loses_scale: bool,
    /// The same of the larger's zero part.
    pub loses_zero_part: bool,
}

impl FamilySpec {
    /// Where this family lies within `larger`, or as a clause why it does not. `weighted` says
    /// whether the rows have prior weights.
    pub fn nesting_in(&self, larger: &Self, weighted: bool) -> Result<Nesting, &'static str> {
        if self.link() != larger.link() {
            return Err("their links differ");
        }
        let (inside, limit) =
            (Nesting::default(), Nesting { on_boundary: true, ..Nesting::default() });
        let has_power = larger.power.is_none() || self.power == larger.power;
        let nesting = match (self.kind, larger.kind) {
            (one, other) if one == other && has_power => inside,
            (Kind::Exponential, Kind::Weibull) => inside,
            // A weight multiplies an exponential row's log-likelihood, but a gamma row's shape.
            (Kind::Exponential, Kind::Gamma) if !weighted => inside,
            (Kind::Normal, Kind::StudentT) => limit,
            (Kind::Poisson, Kind::Negbin) => Nesting { loses_scale: true, ..limit },
            _ => return Err("their families differ"),
        };
        match (self.zero, larger.zero) {
            (one, other) if one == other => Ok(nesting),
            (None, Some(ZeroPart::Inflated)) => {
                Ok(Nesting { on_boundary: true, loses_zero_part: true, ..nesting })
            }
            _ => Err("they treat zeros differently"),
        }
    }
}
