//! Builds a family from its specification, or says why the combination has no meaning.

use std::sync::Arc;

use loglik_distributions::errors;

use crate::{
    Censoring, Error, Family, FamilySpec, Kind, Properties, Support, ZeroPart,
    categorical::{Multinomial, Ordinal},
    laws::{self, Censorable, Law, Lifetime, Location, Parametric},
    quasi::{self, UserVariance, Variance},
    wrappers::{Censored, LatentScale, Zeros},
};

/// A block's second derivatives grow with the square of the levels, and its third with the cube.
const MOST_LEVELS: usize = 100;

impl FamilySpec {
    /// Builds the family, or says why the combination has no meaning.
    pub fn build(&self) -> Result<Arc<dyn Family>, Error> {
        self.check()?;
        let mut family = self.base()?;
        if self.scale && matches!(self.kind, Kind::Binomial | Kind::Ordinal) {
            family = Arc::new(LatentScale::new(family));
        }
        Ok(match self.zero {
            Some(part) => Arc::new(Zeros::new(family, part)),
            None => family,
        })
    }

    /// Builds the quasi family with this family's variance function, or says why there is none.
    pub fn build_quasi(&self) -> Result<Arc<dyn Family>, Error> {
        self.check_quasi()?;
        let reason = match (self.kind, self.power) {
            (Kind::Tweedie, Some(power)) if power >= 0.0 && power.is_finite() => {
                self.check_link()?;
                return Ok(Variance::Power(power).family(self.kind.name(), self.link()));
            }
            (Kind::Tweedie, _) => "only a likelihood can estimate the power; give it with --power",
            (Kind::Negbin, _) => {
                "only a likelihood can estimate theta; give its value, as in \
                 --family poisson --variance 'mu + mu^2 / 2'"
            }
            _ => "a response of levels has no variance function; use --method ml",
        };
        self.build()?.quasi().ok_or_else(|| self.refuse("--method quasi", reason))
    }

    /// Builds the quasi family with this link and the user's variance as a function of the mean.
    ///
    /// `variance` replaces each mean in a slice by its variance. Where that is not positive, the
    /// mean is outside the domain.
    pub fn build_with_variance(
        &self,
        variance: impl Fn(&mut [f64]) + Send + Sync + 'static,
    ) -> Result<Arc<dyn Family>, Error> {
        self.check_quasi()?;
        if self.kind.is_categorical() || self.kind.is_network() {
            return Err(self.refuse("--variance", "a response of levels has no variance function"));
        } else if self.power.is_some() {
            return Err(self.refuse("--power", "--variance states the whole variance; drop one"));
        }
        let plain = Properties::new("quasi", self.link(), Support::Real, &[]);
        Ok(quasi::family(UserVariance(Box::new(variance)), Properties { concave: false, ..plain }))
    }

    /// Refuses any combination without meaning. It needs no data, so it can run before any is read.
    pub fn check(&self) -> Result<(), Error> {
        self.check_link()?;
        match (self.kind, self.power) {
            (Kind::Tweedie, Some(power)) if !(power > 1.0 && power < 2.0) => {
                return Err(Error::Power(power));
            }
            (Kind::Tweedie, _) | (_, None) => {}
            _ => return Err(self.refuse("--power", "it is the power of --family tweedie")),
        }
        let zero = if self.zero == Some(ZeroPart::Hurdle) { "--hurdle" } else { "--zero" };
        let objections = [
            ("--scale", self.scale.then(|| self.against_scale()).flatten()),
            (zero, self.zero.and_then(|_| self.against_zeros())),
            ("censoring", self.is_censored().then(|| self.against_censoring()).flatten()),
        ];
        match objections.into_iter().find_map(|(option, reason)| Some((option, reason?))) {
            Some((option, reason)) => Err(self.refuse(option, reason)),
            None => Ok(()),
        }
    }

    fn is_censored(&self) -> bool {
        self.censoring != Censoring::None
    }

    fn refuse(&self, option: &'static str, reason: &'static str) -> Error {
        Error::Combination { option, kind: self.kind, reason }
    }

    fn check_link(&self) -> Result<(), Error> {
        let (kind, link) = (self.kind, self.link());
        if kind.links().contains(&link) { Ok(()) } else { Err(Error::Link { kind, link }) }
    }

    fn check_quasi(&self) -> Result<(), Error> {
        if self.scale || self.zero.is_some() || self.is_censored() {
            let reason =
                "censoring, --scale, --zero and --hurdle need a likelihood; use --method ml";
            return Err(self.refuse("--method quasi", reason));
        }
        Ok(())
    }

    fn against_scale(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Poisson => {
                Some("its variance is its mean, so it has no scale; use --family negbin")
            }
            Kind::Exponential => Some("its sigma is fixed at 1; use --family weibull"),
            Kind::Multinomial | Kind::Ising => {
                Some("it has no scale; --family binomial and ordinal have a latent one")
            }
            Kind::Binomial if self.link().latent().is_none() => {
                Some("only --link logit, probit, cloglog and cauchit have a latent scale")
            }
            _ => None,
        }
    }

    fn against_zeros(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Normal | Kind::StudentT | Kind::Logistic => Some(
                "zero is not the least response; use --censor-below 0, or a family for counts or \
                 positive numbers",
            ),
            Kind::Multinomial | Kind::Ordinal | Kind::Ising => {
                Some("each level already has a chance of its own; drop the option")
            }
            _ if self.is_censored() => Some(
                "a censored row may or may not be a zero; drop either the censoring or this part",
            ),
            _ => None,
        }
    }

    fn against_censoring(&self) -> Option<&'static str> {
        matches!(self.kind, Kind::Binomial | Kind::Multinomial | Kind::Ordinal | Kind::Ising)
            .then_some("it needs a response on a scale of numbers; use normal, weibull or the like")
    }

    /// The family with its censoring, but no latent scale or zero part.
    fn base(&self) -> Result<Arc<dyn Family>, Error> {
        let (kind, link, levels) = (self.kind, self.link(), self.levels);
        if kind.is_categorical() && !(2..=MOST_LEVELS).contains(&levels) {
            return Err(Error::Levels { kind, levels, most: MOST_LEVELS });
        }
        let exact = match kind {
            Kind::Multinomial => return Ok(Arc::new(Multinomial::family(levels))),
            Kind::Ordinal => return Ok(Arc::new(Ordinal::family(link, levels))),
            Kind::Normal => self.parametric(Location(errors::Normal)),
            Kind::Logistic => self.parametric(Location(errors::Logistic)),
            Kind::StudentT => self.parametric(laws::StudentT),
            Kind::Binomial | Kind::Ising => self.parametric(laws::Binomial),
            Kind::Poisson => self.parametric(laws::Poisson),
            Kind::Negbin => self.parametric(laws::Negbin),
            Kind::Gamma => self.parametric(laws::Gamma),
            Kind::InverseGaussian => self.parametric(laws::InverseGaussian),
            Kind::Beta => self.parametric(laws::Beta),
            Kind::Tweedie => match self.power {
                Some(power) => self.parametric(laws::Tweedie::<1>::new(power)),
                None => self.parametric(laws::Tweedie::<2>::new(1.5)),
            },
            Kind::Exponential => self.parametric(Lifetime::<_, 0>(errors::Extreme, kind.name())),
            Kind::Weibull => self.parametric(Lifetime::<_, 1>(errors::Extreme, kind.name())),
            Kind::Lognormal => self.parametric(Lifetime::<_, 1>(errors::Normal, kind.name())),
            Kind::Loglogistic => self.parametric(Lifetime::<_, 1>(errors::Logistic, kind.name())),
        };
        if !self.is_censored() {
            return Ok(exact);
        }
        let ((below, above), (low, high)) =
            (self.censoring.limits(), exact.properties().support.range());
        let possible = below < above && below < high && above > low;
        if possible {
            Ok(Arc::new(Censored::new(exact, self.censoring)))
        } else {
            Err(Error::Limits)
        }
    }

    fn parametric(&self, law: impl Law) -> Arc<dyn Censorable> {
        let mut properties = law.properties(self.link());
        if self.scale {
            (properties.concave, properties.dispersion) = (false, None);
        }
        Arc::new(Parametric::new(law, properties))
    }
}
