//! Distributions: after `~`, and as R's `d`, `p` and `q` functions.

use loglik_distributions::Named;
use loglik_formula::{Argument, ErrorKind, Expr, ExprKind};
use loglik_table::nearest;

use super::calls::{bind, lacks};
use super::lower::{Lowering, misuse};
use crate::Result;
use crate::custom::compiler::{Degree, Function, Node, Step};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Density,
    Probability,
    Quantile,
}

const PREFIXES: [(&str, Kind); 3] =
    [("d", Kind::Density), ("p", Kind::Probability), ("q", Kind::Quantile)];

/// The meaning of a name such as `dnorm`.
pub(super) fn find(function: &str) -> Option<(Kind, Named)> {
    let with_prefix =
        |(prefix, kind): (&str, Kind)| Some((kind, Named::find(function.strip_prefix(prefix)?)?));
    PREFIXES.into_iter().find_map(with_prefix)
}

/// The distribution that `name` stands for after `~`.
pub(super) fn named(name: &str) -> Option<Named> {
    let density = || find(name).filter(|(kind, _)| *kind == Kind::Density).map(|(_, law)| law);
    Named::find(if name == "gaussian" { "normal" } else { name }).or_else(density)
}

/// The names of all the `d`, `p` and `q` functions.
pub(super) fn functions() -> impl Iterator<Item = String> {
    Named::ALL
        .iter()
        .flat_map(|law| PREFIXES.map(|(prefix, _)| format!("{prefix}{}", law.names().1)))
}

/// The form of `law` that its named arguments choose, and the arguments under R's names.
fn form(law: Named, arguments: &[Argument]) -> (Named, Vec<Argument>) {
    let mut arguments = arguments.to_vec();
    for name in arguments.iter_mut().filter_map(|argument| argument.name.as_mut()) {
        match (law, name.as_str()) {
            (Named::Poisson, "rate") => *name = "lambda".into(),
            (Named::Beta, "a") => *name = "shape1".into(),
            (Named::Beta, "b") => *name = "shape2".into(),
            _ => {}
        }
    }
    let names = arguments.iter().filter_map(|argument| argument.name.as_deref());
    (names.fold(law, |law, name| law.with_argument(name).unwrap_or(law)), arguments)
}

fn switch(argument: Option<&Expr>, default: bool) -> Result<bool> {
    match argument.map(|argument| (argument, &argument.kind)) {
        None => Ok(default),
        Some((_, ExprKind::Logical(on))) => Ok(*on),
        Some((argument, _)) => Err(misuse(argument, "this must be TRUE or FALSE")),
    }
}

impl Lowering<'_> {
    /// The distribution after `~`, with its arguments.
    pub(super) fn law(&mut self, call: &Expr) -> Result<(Named, Vec<Node>)> {
        let name = call.as_call().map(|(name, _)| name);
        let Some((law, (_, arguments))) = name.and_then(named).zip(call.as_call()) else {
            let mut known: Vec<&str> = Named::ALL.iter().map(|law| law.names().0).collect();
            known.dedup();
            let message = match name.and_then(|name| nearest(name, known.iter().copied())) {
                Some(near) => format!("this is no distribution; did you mean {near}()?"),
                None => format!(
                    "after `~` comes a distribution, as in y ~ normal(a + b * x, sigma): one of {}",
                    known.join(", ")
                ),
            };
            return Err(call.error(ErrorKind::Unknown, message).into());
        };
        let (law, arguments) = form(law, arguments);
        let names: Vec<&str> = law.arguments().iter().map(|argument| argument.name).collect();
        Ok((law, self.arguments(call, law, &bind(call, &arguments, &names)?)?))
    }

    fn arguments(&mut self, call: &Expr, law: Named, bound: &[Option<&Expr>]) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for (argument, given) in law.arguments().iter().zip(bound) {
            nodes.push(match (given, argument.default) {
                (Some(given), _) => self.lower(given)?,
                (None, Some(default)) => self.graph.constant(default),
                (None, None) => return Err(lacks(call, argument.name)),
            });
        }
        if law == Named::Binomial && self.graph[nodes[0]].degree != Degree::Fixed {
            let message = "the binomial's size is a whole number, and cannot hold a parameter; \
                           write the density out with lchoose()";
            return Err(misuse(call, message));
        }
        Ok(nodes)
    }

    pub(super) fn distribution_function(
        &mut self,
        call: &Expr,
        kind: Kind,
        law: Named,
        arguments: &[Argument],
    ) -> Result<Node> {
        let (law, arguments) = form(law, arguments);
        let (first, switches): (&str, &[&str]) = match kind {
            Kind::Density => ("x", &["log"]),
            Kind::Probability => ("q", &["lower.tail", "log.p"]),
            Kind::Quantile => ("p", &["lower.tail", "log.p"]),
        };
        let own = law.arguments().iter().map(|argument| argument.name);
        let names: Vec<&str> = [first].into_iter().chain(own).chain(switches.to_vec()).collect();
        let bound = bind(call, &arguments, &names)?;
        let x = self.lower(bound[0].ok_or_else(|| lacks(call, first))?)?;
        let arguments = self.arguments(call, law, &bound[1..])?;
        let holds_parameter = |node: &Node| self.graph[*node].degree != Degree::Fixed;
        let jumps = holds_parameter(&x)
            || (kind == Kind::Quantile && arguments.iter().any(holds_parameter));
        if law.is_discrete() && jumps {
            return Err(misuse(
                call,
                "this moves in jumps with the parameters, so it has no slope",
            ));
        }
        let logged = switch(bound[names.len() - 1], false)?;
        let upper = kind != Kind::Density && !switch(bound[names.len() - 2], true)?;
        let log = match kind {
            Kind::Density => self.log_density(law, x, &arguments),
            Kind::Probability => match self.standardised(law, x, &arguments) {
                Some((z, _)) => self.graph.apply(Function::StandardTail { law, upper }, &[z]),
                None => self.apply_law(Function::Tail { law, upper }, x, &arguments),
            },
            Kind::Quantile => {
                let tail = if logged { x } else { self.graph.log(x) };
                return Ok(self.apply_law(Function::Quantile { law, upper }, tail, &arguments));
            }
        };
        Ok(if logged { log } else { self.graph.exp(log) })
    }

    fn apply_law(&mut self, function: Function, x: Node, arguments: &[Node]) -> Node {
        self.graph.apply(function, &[&[x], arguments].concat())
    }

    /// For a location-scale law, the standardised `x` and the scale. Keeping them apart lets rows
    /// share the work on a scale that they have in common.
    fn standardised(&mut self, law: Named, x: Node, arguments: &[Node]) -> Option<(Node, Node)> {
        let (_, &[location, mut scale]) = (Function::standard(law)?, arguments) else {
            return None;
        };
        let graph = &mut self.graph;
        if !graph.as_constant(scale).is_some_and(|scale| scale > 0.0) {
            let (zero, undefined) = (graph.constant(0.0), graph.constant(f64::NAN));
            let positive = graph.step(Step::Less, zero, scale);
            scale = graph.select(positive, scale, undefined);
        }
        let centred = graph.subtract(x, location);
        Some((graph.divide(centred, scale), scale))
    }

    pub(super) fn log_density(&mut self, law: Named, x: Node, arguments: &[Node]) -> Node {
        if let Some((z, scale)) = self.standardised(law, x, arguments) {
            let density = self.graph.apply(Function::StandardDensity(law), &[z]);
            let log_scale = self.graph.log(scale);
            return self.graph.subtract(density, log_scale);
        }
        let trials = match (law, arguments) {
            (Named::Binomial, &[size, chance]) => Some((size, chance)),
            (Named::Bernoulli, &[chance]) => Some((self.graph.constant(1.0), chance)),
            _ => None,
        };
        trials
            .and_then(|(size, chance)| self.binomial_by_tails(x, size, chance))
            .unwrap_or_else(|| self.apply_law(Function::Density(law), x, arguments))
    }

    /// A binomial whose chance is a distribution function, which would round to 1 in its tail.
    fn binomial_by_tails(&mut self, x: Node, size: Node, chance: Node) -> Option<Node> {
        let tails = self.graph.as_tails(chance)?;
        let half = self.graph.constant(0.5);
        let fair = self.apply_law(Function::Density(Named::Binomial), x, &[size, half]);
        let graph = &mut self.graph;
        let ways = graph.sum(0.0, &[(1.0, fair), (std::f64::consts::LN_2, size)]);
        let failures = graph.subtract(size, x);
        let (hits, misses) = (graph.chain(x, tails.lower), graph.chain(failures, tails.upper));
        Some(graph.sum(0.0, &[(1.0, ways), (1.0, hits), (1.0, misses)]))
    }

    /// The arguments with the dispersion divided by `weight`, for the laws that have one.
    pub(super) fn divide_dispersion(
        &mut self,
        law: Named,
        arguments: &[Node],
        weight: Node,
    ) -> Option<Vec<Node>> {
        let (graph, &[a, b]) = (&mut self.graph, arguments) else { return None };
        Some(match law {
            Named::Normal => {
                let root = graph.apply(Function::Sqrt, &[weight]);
                vec![a, graph.divide(b, root)]
            }
            Named::Gamma => vec![graph.multiply(a, weight), graph.multiply(b, weight)],
            Named::GammaByScale => vec![graph.multiply(a, weight), graph.divide(b, weight)],
            Named::InverseGaussian => vec![a, graph.multiply(b, weight)],
            _ => return None,
        })
    }
}
