//! Parsers of the values that flags take.

/// A parser of one of a type's named choices, which `--help`, completions and near misses all know.
macro_rules! choice {
    ($kind:ty $(, $name:literal also $alias:literal)*) => {{
        use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
        let possible = |name: &'static str| {
            let aliases: &[(&str, &str)] = &[$(($name, $alias)),*];
            PossibleValue::new(name).aliases(aliases.iter().filter(|pair| pair.0 == name).map(|pair| pair.1))
        };
        PossibleValuesParser::new(<$kind>::ALL.iter().map(|choice| possible(choice.name())))
            .try_map(|name| name.parse::<$kind>().map_err(|error| error.to_string()))
    }};
}
pub(crate) use choice;

type Parsed<T> = Result<T, String>;

/// A finite number.
pub(crate) fn number(text: &str) -> Parsed<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| "give a finite number".into())
}

/// A whole number from 1.
pub(crate) fn count(text: &str) -> Parsed<usize> {
    text.trim()
        .parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or_else(|| "give a whole number from 1".into())
}

/// A confidence level.
pub(crate) fn level(text: &str) -> Parsed<f64> {
    let level = number(text).ok().filter(|&level| 0.0 < level && level < 1.0);
    level.ok_or_else(|| "give a number between 0 and 1, such as 0.95".into())
}

/// A size such as `512M` or `2GB`, in bytes.
pub(crate) fn bytes(text: &str) -> Parsed<u64> {
    let upper = text.trim().to_ascii_uppercase();
    let bare = upper.strip_suffix("IB").or_else(|| upper.strip_suffix('B')).unwrap_or(&upper);
    let unit = ['K', 'M', 'G', 'T'].iter().position(|&unit| bare.ends_with(unit));
    let (size, power) = unit.map_or((bare, 0), |unit| (&bare[..bare.len() - 1], unit as i32 + 1));
    let size = number(size).ok().map(|size| size * 1024f64.powi(power)).filter(|&size| size >= 1e6);
    size.map(|size| size as u64)
        .ok_or_else(|| "give a size of at least 1M, such as 512M or 4G".into())
}

/// Splits a list at its commas, except those inside brackets, quotes or backticks.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    outside(list, ',').map(str::trim).filter(|item| !item.is_empty())
}

fn outside(text: &str, mark: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0usize, None);
    text.split(move |character| {
        match (quote, character) {
            (Some(open), _) => quote = (open != character).then_some(open),
            (None, '`' | '"') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            (None, _) => return depth == 0 && character == mark,
        }
        false
    })
}

/// Names with their values, from a list such as `a=1,b=2`.
#[derive(Clone, Debug)]
pub(crate) struct Assignments<T>(Vec<(String, T)>);

impl<T: Clone> Assignments<T> {
    /// Those of every use of a flag.
    pub(crate) fn joined(lists: &[Self]) -> Vec<(String, T)> {
        lists.iter().flat_map(|list| list.0.iter().cloned()).collect()
    }
}

/// A list of names with numbers or labels.
pub(crate) fn assignments(list: &str) -> Parsed<Assignments<String>> {
    let bare = |text: &str, quote| {
        let text = text.trim();
        text.strip_prefix(quote)
            .and_then(|text| text.strip_suffix(quote))
            .unwrap_or(text)
            .to_owned()
    };
    let pair = |item: &str| {
        let name =
            outside(item, '=').next().filter(|name| !name.is_empty() && name.len() < item.len());
        let name = name.ok_or_else(|| format!("write `{item}` as NAME=VALUE"))?;
        Ok((bare(name, '`'), bare(&item[name.len() + 1..], '"')))
    };
    items(list).map(pair).collect::<Parsed<_>>().map(Assignments)
}

/// A list of names with numbers.
pub(crate) fn numeric_assignments(list: &str) -> Parsed<Assignments<f64>> {
    let pair = |(name, value): (String, String)| match number(&value) {
        Ok(value) => Ok((name, value)),
        Err(way_out) => Err(format!("{way_out} for `{name}`")),
    };
    assignments(list)?.0.into_iter().map(pair).collect::<Parsed<_>>().map(Assignments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_usual_units() {
        assert_eq!(
            ["512M", "2gb", "1.5GiB"].map(|text| bytes(text).unwrap()),
            [512 << 20, 2 << 30, 3 << 29]
        );
        assert!(["512", "-1G", "G", "infM"].iter().all(|text| bytes(text).is_err()));
    }

    #[test]
    fn a_term_may_hold_commas_and_equals_signs() {
        let parsed = assignments(r#"poly(x, 2)1=0.5, `a=b` = "c,d",I(x == 1)=2"#).unwrap().0;
        let parsed: Vec<_> =
            parsed.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        assert_eq!(parsed, [("poly(x, 2)1", "0.5"), ("a=b", "c,d"), ("I(x == 1)", "2")]);
        assert!(assignments("a").is_err() && numeric_assignments("a=one").is_err());
    }
}
