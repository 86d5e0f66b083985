//! A fitted model in words and tables.

use std::fmt;

use loglik_families::{Censoring, Kind, ZeroPart};
use loglik_likelihood::{Method, Regression};
use loglik_report::Document;
use loglik_report::tables::{self, Description, Ratios};

use crate::{Ddf, Fitted, Result, Spec, Structure};

impl Fitted {
    /// The model's heading, tables and notes, which render in any [`Format`](loglik_report::Format).
    pub fn document(&self) -> Document {
        tables::fit(&self.description(), &self.fit, &Ratios::default())
    }

    /// The same with each coefficient's odds, rate or time ratio, if the link gives one.
    pub fn document_with_ratios(&self) -> Result<Document> {
        // The ratios of a scale or a zero part are of another kind than the mean's.
        let regression = self.structure.model().regression().filter(|one| one.parts().count() == 1);
        let family = regression.map(Regression::build_family).transpose()?;
        let name = family.and_then(|family| family.properties().ratio).unwrap_or("ratio");
        Ok(tables::fit(&self.description(), &self.fit, &Ratios { name, values: &self.ratios()? }))
    }

    /// What the model is, for the heading of any result that comes from it.
    pub fn description(&self) -> Description {
        let family = self.structure.model().regression().map(|regression| &regression.family);
        let network = self.structure.model().network().map(|_| Kind::Ising);
        let ddf = match &self.structure {
            Structure::Linear(model) => model.ddf(),
            _ => None,
        };
        Description {
            title: format!("{} by {}", capitalised(&self.model_in_words()), self.method_in_words()),
            formula: self
                .spec
                .custom
                .as_ref()
                .map_or(&self.spec.regression.formula, |custom| &custom.expression)
                .clone(),
            family: family.map(|family| family.kind).or(network).map(|kind| kind.name().into()),
            link: family.map(|family| family.link().name().into()),
            choices: self.spec.choices(ddf),
        }
    }

    fn model_in_words(&self) -> String {
        let model = self.structure.model();
        if model.custom().is_some() {
            return "custom model".into();
        }
        let Some(Regression { family, .. }) = model.regression() else {
            return "Ising network".into();
        };
        let shape = match (self.fit.smooths.is_empty(), model.random_effects().is_some()) {
            (true, false) => "model",
            (true, true) => "mixed model",
            (false, false) => "additive model",
            (false, true) => "additive mixed model",
        };
        let (before, after) = match family.zero {
            Some(ZeroPart::Inflated) => ("zero-inflated ", ""),
            Some(ZeroPart::Hurdle) => ("", " hurdle"),
            None if family.censoring != Censoring::None => ("censored ", ""),
            None => ("", ""),
        };
        if family.is_linear_normal() {
            let linear = if self.fit.smooths.is_empty() { "linear " } else { "" };
            return format!("{before}{linear}{shape}");
        }
        format!("{before}{}{after} {shape} with {} link,", family.kind.in_words(), family.link())
    }

    fn method_in_words(&self) -> &'static str {
        match self.fit.method {
            Method::LeastSquares if self.spec.penalty.is_some() => "penalised least squares",
            _ if self.spec.custom.as_ref().is_some_and(|custom| custom.subtract.is_some()) => {
                "penalised likelihood"
            }
            _ if self.spec.penalty.is_some() => "penalised likelihood",
            Method::LeastSquares => "least squares",
            Method::Ml => "maximum likelihood",
            Method::Reml => "restricted maximum likelihood",
            Method::Quasi if self.spec.dependence.is_some() => "generalised estimating equations",
            Method::Quasi => "quasi-likelihood",
            Method::Pseudo => "pseudo-likelihood",
            Method::PseudoMl => "maximum pseudo-likelihood",
            Method::Pairwise => "pairwise likelihood",
            Method::Differences => "the likelihood of pairwise differences",
        }
    }
}

impl Spec {
    /// The options that make this another model than its formula and family alone would.
    pub(crate) fn choices(&self, ddf: Option<Ddf>) -> Vec<(String, String)> {
        let (regression, rows) = (&self.regression, &self.regression.rows);
        let number = |value: Option<f64>| value.map(|value| value.to_string());
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
        let (below, above) = match regression.family.censoring {
            Censoring::Limits { below, above } => (below, above),
            _ => (None, None),
        };
        let dependence = self.dependence.as_ref();
        let custom = self.custom.as_ref();
        let choices = [
            ("let", custom.and_then(|custom| list(&custom.lets))),
            ("subtract", custom.and_then(|custom| custom.subtract.clone())),
            ("pairs", custom.and_then(|custom| custom.pairs.clone())),
            ("scale", regression.scale.clone()),
            ("zero", regression.zero.clone()),
            ("hurdle", regression.hurdle.clone()),
            ("power", number(regression.family.power)),
            ("censor_below", number(below)),
            ("censor_above", number(above)),
            ("corr", dependence.map(|dependence| dependence.corr.name().into())),
            ("group", dependence.and_then(|dependence| dependence.group.clone())),
            ("time", dependence.and_then(|dependence| dependence.time.clone())),
            ("coords", dependence.and_then(|dependence| list(&dependence.coords))),
            ("heteroskedastic", dependence.filter(|own| own.heteroskedastic).map(|_| "yes".into())),
            ("smoothness", number(dependence.and_then(|dependence| dependence.smoothness))),
            ("cutoff", number(dependence.and_then(|dependence| dependence.cutoff))),
            ("ddf", ddf.map(|ddf| ddf.name().into())),
            ("penalty", self.penalty.as_ref().map(|penalty| penalty.name().into())),
            ("quadrature", self.quadrature.map(|points| points.to_string())),
            ("variance", self.variance.clone()),
            ("bias_correct", self.refinement.bias_correct.then(|| "yes".into())),
            ("weights", rows.weights.clone()),
            ("frequency", rows.frequency.clone()),
            ("where", rows.filter.clone()),
            ("cluster", list(&rows.clusters)),
            ("constraints", list(&self.settings.constraints)),
        ];
        choices.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }
}

/// The [table](Fitted::document).
impl fmt::Display for Fitted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document().fmt(formatter)
    }
}

fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
