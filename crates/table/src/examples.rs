//! Small classic data sets that come with the crate, and their credits.

/// A bundled data set, opened as `example:NAME`.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Example {
    /// What follows `example:`.
    pub name: &'static str,
    /// What was measured.
    pub description: &'static str,
    /// The R package and object that the values come from.
    pub source: &'static str,
    /// Who published the data.
    pub authors: &'static str,
    /// The licence of the source.
    pub licence: &'static str,
    /// The data, with a header.
    #[serde(skip)]
    pub csv: &'static str,
}

impl Example {
    /// The number of rows below the header.
    pub fn rows(&self) -> usize {
        self.csv.lines().skip(1).count()
    }

    /// The names of the columns.
    pub fn columns(&self) -> Vec<&'static str> {
        let header = self.csv.lines().next().unwrap_or_default();
        header.split(',').map(|name| name.trim_matches('"')).collect()
    }
}

/// The bundled data sets, by name.
pub fn examples() -> &'static [Example] {
    EXAMPLES
}

const EXAMPLES: &[Example] = &[
    Example {
        name: "birthwt",
        description: "Low birth weight and its risk factors",
        source: "MASS::birthwt",
        authors: "Hosmer and Lemeshow (1989)",
        licence: "GPL-2 | GPL-3",
        csv: include_str!("../data/birthwt.csv"),
    },
    Example {
        name: "cbpp",
        description: "Cases of a cattle disease, by herd and period",
        source: "lme4::cbpp",
        authors: "Lesnoff et al. (2004)",
        licence: "GPL (>= 2)",
        csv: include_str!("../data/cbpp.csv"),
    },
    Example {
        name: "mcycle",
        description: "Head acceleration in a simulated motorcycle crash",
        source: "MASS::mcycle",
        authors: "Silverman (1985)",
        licence: "GPL-2 | GPL-3",
        csv: include_str!("../data/mcycle.csv"),
    },
    Example {
        name: "mtcars",
        description: "Fuel use and design of 32 cars",
        source: "datasets::mtcars",
        authors: "Henderson and Velleman (1981)",
        licence: "Part of R (GPL-2 | GPL-3)",
        csv: include_str!("../data/mtcars.csv"),
    },
    Example {
        name: "ohio",
        description: "Children's wheeze at four ages",
        source: "geepack::ohio",
        authors: "Fitzmaurice and Laird (1993)",
        licence: "GPL (>= 3)",
        csv: include_str!("../data/ohio.csv"),
    },
    Example {
        name: "orthodont",
        description: "Growth of children's jaws at four ages",
        source: "nlme::Orthodont",
        authors: "Potthoff and Roy (1964)",
        licence: "GPL (>= 2)",
        csv: include_str!("../data/orthodont.csv"),
    },
    Example {
        name: "quine",
        description: "Days absent from school",
        source: "MASS::quine",
        authors: "Quine, in Aitkin (1978)",
        licence: "GPL-2 | GPL-3",
        csv: include_str!("../data/quine.csv"),
    },
    Example {
        name: "sleepstudy",
        description: "Reaction times over ten days of short sleep",
        source: "lme4::sleepstudy",
        authors: "Belenky et al. (2003)",
        licence: "GPL (>= 2)",
        csv: include_str!("../data/sleepstudy.csv"),
    },
    Example {
        name: "veteran",
        description: "Survival in a lung cancer trial",
        source: "survival::veteran",
        authors: "Kalbfleisch and Prentice (1980)",
        licence: "LGPL (>= 2)",
        csv: include_str!("../data/veteran.csv"),
    },
    Example {
        name: "warpbreaks",
        description: "Breaks in yarn, by wool and tension",
        source: "datasets::warpbreaks",
        authors: "Tippett (1950)",
        licence: "Part of R (GPL-2 | GPL-3)",
        csv: include_str!("../data/warpbreaks.csv"),
    },
    Example {
        name: "wheat2",
        description: "Wheat yields, with each plot's position",
        source: "nlme::Wheat2",
        authors: "Pinheiro and Bates (2000)",
        licence: "GPL (>= 2)",
        csv: include_str!("../data/wheat2.csv"),
    },
    Example {
        name: "wine",
        description: "Bitterness of wine, rated from 1 to 5",
        source: "ordinal::wine",
        authors: "Randall (1989)",
        licence: "GPL (>= 2)",
        csv: include_str!("../data/wine.csv"),
    },
];
