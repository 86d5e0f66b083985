//! Why a family cannot be built, or cannot take a row.

use crate::{Kind, Link};

/// A family that does not exist, or a combination of options without meaning.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The name is not a family's or a link's.
    #[error("there is no {what} `{name}`; {advice}")]
    Unknown {
        /// "family" or "link".
        what: &'static str,
        /// What was written.
        name: String,
        /// The near miss, or the names that exist.
        advice: String,
    },
    /// The link does not suit the family.
    #[error("--link {link} has no meaning for --family {kind}; use {}", or_list(kind.links()))]
    Link {
        /// The family.
        kind: Kind,
        /// The link asked for.
        link: Link,
    },
    /// An option does not suit the family or another option.
    #[error("{option} cannot be used with --family {kind}: {reason}")]
    Combination {
        /// The option at fault.
        option: &'static str,
        /// The family.
        kind: Kind,
        /// Why, and the way out.
        reason: &'static str,
    },
    /// Tweedie's power is out of range.
    #[error(
        "--power {0} is out of range: a Tweedie likelihood needs a power between 1 and 2; \
         --method quasi takes any power of 0 or more"
    )]
    Power(f64),
    /// The censoring limits leave nothing between them.
    #[error(
        "the censoring limits leave no response uncensored; give a --censor-below that is less \
         than --censor-above, both inside the response's range"
    )]
    Limits,
    /// A categorical response has too few levels, or too many.
    #[error(
        "--family {kind} needs a response with 2 to {most} levels, and this one has {levels}; {}",
        if *levels < 2 { "keep rows of another level" } else { "merge levels, or use a family for numbers" }
    )]
    Levels {
        /// The family.
        kind: Kind,
        /// The response's number of levels.
        levels: usize,
        /// The limit.
        most: usize,
    },
}

/// The first row that a family cannot take. The caller adds the column's name and the row's number.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub struct BadRow {
    /// The row's index in the block.
    pub row: usize,
    /// The response there.
    pub value: f64,
    /// What the family needs, and the way out: "a gamma response must be positive; ...".
    pub reason: String,
}

fn or_list(items: &[impl ToString]) -> String {
    let names: Vec<String> = items.iter().map(ToString::to_string).collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// Finds the item of `all` that prints as `name`, or suggests the nearest.
pub(crate) fn find<T: Copy + ToString>(
    what: &'static str,
    name: &str,
    all: &[T],
) -> Result<T, Error> {
    let plain = name.to_lowercase().replace(['_', '.'], "-");
    let distance = |item: &&T| strsim::damerau_levenshtein(&item.to_string(), &plain);
    let advice = match all.iter().min_by_key(distance) {
        Some(item) if distance(&item) == 0 => return Ok(*item),
        Some(item) if distance(&item) <= 2 => format!("did you mean `{}`?", item.to_string()),
        _ => format!("use {}", or_list(all)),
    };
    Err(Error::Unknown { what, name: name.to_owned(), advice })
}
