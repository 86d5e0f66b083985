//! The one model of a result that every format renders: a heading, then sections of typed columns.

/// One value of a [`Column`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Does not apply, so that JSON leaves the key out.
    Absent,
    /// Applies but does not exist, which is `null` in JSON.
    Missing,
    /// A number. NaN is missing.
    Number(f64),
    /// Text, which stays text in every format.
    Text(String),
    /// Yes or no.
    Flag(bool),
    /// Several names.
    List(Vec<String>),
    /// A number in parentheses, as a standard error under its estimate.
    Aside(f64),
    /// An estimate with so many stars of significance.
    Starred(f64, usize),
    /// A number that people read in a style other than its column's.
    Styled(f64, Style),
}

impl Cell {
    /// The value if there is one, and otherwise [`Absent`](Self::Absent) rather than missing.
    pub fn optional(value: Option<impl Into<Self>>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(value) | Self::Aside(value) => Some(value),
            Self::Starred(value, _) | Self::Styled(value, _) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Absent | Self::Missing => true,
            Self::Number(value) => value.is_nan(),
            _ => false,
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

/// How people read a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Text, set to the left.
    Label,
    /// Text that is shown only where it changes.
    Group,
    /// A number of any size, to so many significant digits.
    Estimate,
    /// A test statistic, to a fixed number of decimals.
    Statistic,
    /// A log-likelihood or the like, whose differences matter however large it is.
    Criterion,
    /// A p-value.
    Probability,
    /// A count or degrees of freedom, without decimals if it is whole.
    Count,
}

impl Style {
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Label | Self::Group)
    }
}

/// Who is shown a column or a section: people get tables, Markdown, LaTeX and HTML; programs get
/// JSON and CSV.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    Everyone,
    People,
    Programs,
}

/// A column of a [`Section`].
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) key: String,
    pub(crate) label: String,
    pub(crate) style: Style,
    pub(crate) audience: Audience,
    pub(crate) cells: Vec<Cell>,
}

impl Column {
    /// A column that programs know as `key` and people as `label`. People are not shown a column
    /// without a value, nor programs one that applies nowhere.
    pub fn new(
        key: impl Into<String>,
        label: impl Into<String>,
        style: Style,
        cells: impl IntoIterator<Item = impl Into<Cell>>,
    ) -> Self {
        let cells = cells.into_iter().map(Into::into).collect();
        Self { key: key.into(), label: label.into(), style, audience: Audience::Everyone, cells }
    }

    /// A column that JSON and CSV leave out.
    pub fn for_people(
        label: impl Into<String>,
        style: Style,
        cells: impl IntoIterator<Item = impl Into<Cell>>,
    ) -> Self {
        Self { audience: Audience::People, ..Self::new("", label, style, cells) }
    }

    /// A column that only JSON and CSV have.
    pub fn for_programs(
        key: impl Into<String>,
        style: Style,
        cells: impl IntoIterator<Item = impl Into<Cell>>,
    ) -> Self {
        Self { audience: Audience::Programs, ..Self::new(key, "", style, cells) }
    }

    pub(crate) fn cell(&self, row: usize) -> &Cell {
        self.cells.get(row).unwrap_or(&Cell::Absent)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A table; in JSON an array of objects.
    Rows,
    /// Named values; in JSON one object.
    Record,
    /// Sentences, after a tag if there are two columns; in JSON strings, or else objects.
    Sentences,
}

/// One table, list of values or list of sentences in a [`Document`].
#[derive(Clone, Debug)]
pub struct Section {
    pub(crate) key: String,
    pub(crate) title: String,
    pub(crate) shape: Shape,
    pub(crate) audience: Audience,
    pub(crate) columns: Vec<Column>,
    /// Whether JSON has the key even when there are no rows.
    pub(crate) required: bool,
    /// The row above which people see a rule.
    pub(crate) rule: Option<usize>,
    /// The rows that people see, if all would be too many.
    pub(crate) excerpt: Option<Vec<usize>>,
}

impl Section {
    fn new(key: &str, title: &str, shape: Shape, columns: Vec<Column>) -> Self {
        let (key, title, audience) = (key.into(), title.into(), Audience::Everyone);
        Self { key, title, shape, audience, columns, required: true, rule: None, excerpt: None }
    }

    /// A table, which in JSON is the array `key` with an object for each row. `title` may be empty.
    pub fn rows(key: &str, title: &str, columns: impl IntoIterator<Item = Column>) -> Self {
        Self::new(key, title, Shape::Rows, columns.into_iter().collect())
    }

    /// Named values, one from each column, which in JSON are the object `key`.
    pub fn record(key: &str, title: &str, values: impl IntoIterator<Item = Column>) -> Self {
        Self::new(key, title, Shape::Record, values.into_iter().collect())
    }

    /// Advice under a result.
    pub fn notes(notes: &[String]) -> Self {
        Self::sentences("notes", "Notes", [Column::new("", "", Style::Label, notes)])
    }

    pub(crate) fn sentences(
        key: &str,
        title: &str,
        columns: impl IntoIterator<Item = Column>,
    ) -> Self {
        Self::new(key, title, Shape::Sentences, columns.into_iter().collect())
    }

    /// The same, left out of JSON when it has no rows.
    pub fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    /// The same, left out of JSON and CSV.
    pub fn for_people(self) -> Self {
        Self { audience: Audience::People, ..self }
    }

    /// The same, only in JSON and CSV.
    pub fn for_programs(self) -> Self {
        Self { audience: Audience::Programs, ..self }
    }

    /// Its name in JSON.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether it holds diagnostics or notes, for which CSV has no place.
    pub fn is_advice(&self) -> bool {
        self.shape == Shape::Sentences && self.audience != Audience::People
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.iter().map(|column| column.cells.len()).max().unwrap_or(0)
    }

    pub(crate) fn data_columns(&self) -> impl Iterator<Item = &Column> {
        let applies = |column: &Column| column.cells.iter().any(|cell| *cell != Cell::Absent);
        self.columns
            .iter()
            .filter(move |column| column.audience != Audience::People && applies(column))
    }

    pub(crate) fn shown_columns(&self) -> impl Iterator<Item = &Column> {
        let filled = |column: &Column| !column.cells.iter().all(Cell::is_blank);
        self.columns
            .iter()
            .filter(move |column| column.audience != Audience::Programs && filled(column))
    }
}

/// A result, ready for any [`Format`](crate::Format).
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// What the result is, in a line. Programs are not shown it.
    pub title: String,
    /// The lines under the title: the model, and what the inference rests on.
    pub subtitles: Vec<String>,
    /// The tables and notes, in order.
    pub sections: Vec<Section>,
}

impl Document {
    pub(crate) fn data_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| section.audience != Audience::People)
    }

    pub(crate) fn shown_sections(&self) -> impl Iterator<Item = &Section> {
        let shown = |section: &&Section| section.shown_columns().next().is_some();
        self.sections.iter().filter(|section| section.audience != Audience::Programs).filter(shown)
    }
}
