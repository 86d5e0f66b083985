//! Walks family x dependence x method x penalty. Each cell is a fit that has the seven properties and
//! answers every verb, or a refusal that names a way out. The manual's table is made from the walk.

use std::fmt::Write;

use loglik::correlation::{Dependence, Kind as Corr};
use loglik::inference::{
    Hypothesis, MarginsOptions, MeansOptions, PredictOptions, ResidualOptions, TermsType, TestKind,
};
use loglik::penalized::{Lambda, NetOptions, Penalty};
use loglik::{Fitted, Kind, Link, Method, Spec, Table};

use crate::{properties, simulated};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/combinations.md");
const INTRODUCTION: &str = "# What combines

Each cell lists the methods and penalties that a family takes under one kind of dependence. The
default is in bold. Any other combination is refused, with the way out. Composite likelihoods of
`binomial` and `ordinal` responses need `--link probit`, and a
quasi-likelihood of `tweedie` needs `--power`.

The table is made by a test that fits every cell, and checks its invariances and every verb on it.
`UPDATE_DOCS=1 cargo test -p loglik-tests combinations` rewrites it.

";

/// A column of the table: its heading, the formula's further terms, and `--corr`.
fn dependences() -> [(&'static str, &'static str, Option<Dependence>); 6] {
    [
        ("Independent", "", None),
        ("`s(u)`", " + s(u, k = 5)", None),
        ("`(1 \\| g)`", " + (1 | g)", None),
        ("`--corr exchangeable`", "", Some(Dependence::within(Corr::Exchangeable, "g"))),
        ("`--corr ar1`", "", Some(Dependence::within(Corr::Ar1, "g").at("t"))),
        ("`--corr exponential`", "", Some(Dependence::over(Corr::Exponential, ["u", "v"]))),
    ]
}

fn cell(
    family: Kind,
    terms: &str,
    dependence: Option<Dependence>,
    method: Option<Method>,
    penalty: Option<Penalty>,
) -> Spec {
    let mut spec = Spec::new(simulated::formula(family, terms)).family(family);
    (spec.dependence, spec.method, spec.penalty) = (dependence, method, penalty);
    if matches!(method, Some(Method::Pairwise | Method::Differences)) {
        spec.regression.family.link =
            matches!(family, Kind::Binomial | Kind::Ordinal).then_some(Link::Probit);
        spec.dependence
            .iter_mut()
            .filter(|given| given.corr.is_spatial())
            .for_each(|given| given.cutoff = Some(0.8));
    }
    if family == Kind::Tweedie && method.is_some_and(|method| method != Method::Ml) {
        spec.regression.family.power = Some(1.5);
    }
    spec
}

fn has_way_out(error: &loglik::Error) -> bool {
    let message = error.to_string();
    !error.is_io() && ["; ", ": ", "use ", "needs "].iter().any(|sign| message.contains(sign))
}

fn check_verbs(model: &Fitted, table: &Table) -> Result<(), String> {
    let model = Fitted::from_json(&model.to_json().map_err(|error| error.to_string())?)
        .map_err(|error| error.to_string())?;
    let outcomes = [
        model.predict(table, &PredictOptions::default()).err(),
        model.residuals(table, &ResidualOptions::default()).err(),
        model.test(&Hypothesis::Terms(TermsType::Two), TestKind::Wald, None).err(),
        model.margins(table, &MarginsOptions::default()).err(),
        model.means(table, &MeansOptions::of("f")).err(),
        model.simulate(table, 1).and_then(|simulation| Ok(simulation.draw(1)?)).err(),
        loglik::compare(&[("a", &model), ("b", &model)]).err(),
    ];
    outcomes
        .into_iter()
        .flatten()
        .find(|error| !has_way_out(error))
        .map_or(Ok(()), |error| Err(error.to_string()))
}

/// The fit of one cell if it has one, after checking it.
fn visit(spec: &Spec, table: &Table, faults: &mut Vec<String>) -> Option<Fitted> {
    let fitted = spec.fit(table);
    let outcome = match &fitted {
        Ok(model) => match model.fit.failure() {
            Some(failure) => Err(failure.message.clone()),
            None => properties::check(model, table).and_then(|()| check_verbs(model, table)),
        },
        Err(error) if has_way_out(error) => Ok(()),
        Err(error) => Err(format!("no way out in: {error}")),
    };
    let (family, corr) =
        (spec.regression.family.kind, spec.dependence.as_ref().map(|given| given.corr));
    let name = format!(
        "{family} {} {corr:?} {:?} {:?}",
        spec.regression.formula,
        spec.method,
        spec.penalty.as_ref().map(Penalty::name)
    );
    faults.extend(outcome.err().map(|fault| format!("{name}: {fault}")));
    fitted.ok()
}

/// A family's row of the table, and the faults of its cells.
fn row(family: Kind, table: &Table) -> (String, Vec<String>) {
    let mut faults = Vec::new();
    let net = NetOptions { lambda: Lambda::Value(0.01), ..NetOptions::default() };
    let mut row = format!("| `{family}` |");
    for (_, terms, dependence) in dependences() {
        let spec = |method, penalty| cell(family, terms, dependence.clone(), method, penalty);
        let default = spec(None, None).fit(table).ok().map(|model| model.fit.method);
        let mut names = Vec::new();
        for &method in Method::ALL {
            let name =
                if default == Some(method) { format!("**{method}**") } else { method.to_string() };
            names.extend(visit(&spec(Some(method), None), table, &mut faults).map(|_| name));
        }
        for penalty in [Penalty::Firth, Penalty::Net(net.clone())] {
            let methods = std::iter::once(None).chain(Method::ALL.iter().copied().map(Some));
            let fitted = methods.filter_map(|method| {
                visit(&spec(method, Some(penalty.clone())), table, &mut faults)
            });
            names.extend((fitted.count() > 0).then(|| penalty.name().to_owned()));
        }
        write!(row, " {} |", names.join(", ")).unwrap();
    }
    (row, faults)
}

#[test]
fn every_combination_is_sound_or_refused() {
    let (table, mut faults) = (simulated::table(36, 1), Vec::new());
    let headings = dependences().map(|(heading, ..)| heading);
    let mut page = format!(
        "{INTRODUCTION}| Family | {} |\n|{}\n",
        headings.join(" | "),
        "---|".repeat(headings.len() + 1)
    );
    std::thread::scope(|scope| {
        let table = &table;
        for walk in Kind::ALL.map(|family| scope.spawn(move || row(family, table))) {
            let (row, found) = walk.join().unwrap();
            writeln!(page, "{row}").unwrap();
            faults.extend(found);
        }
    });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(
        std::fs::read_to_string(PAGE).unwrap().replace('\r', ""),
        page,
        "rewrite the page with UPDATE_DOCS=1"
    );
}
