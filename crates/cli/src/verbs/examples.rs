//! `loglik examples`

use loglik::report::{Cell, Column, Document, Section, Style};
use loglik::table::examples;

use crate::Result;
use crate::destination::Inputs;
use crate::flags::Global;
use crate::printer::Printer;

pub(crate) fn run(global: &Global) -> Result {
    let printer = Printer::open(global, &Inputs::default())?;
    let rows = || examples().iter();
    let names = rows().map(|row| Cell::List(row.columns().into_iter().map(String::from).collect()));
    let columns = [
        Column::new("name", "Name", Style::Label, rows().map(|row| row.name)),
        Column::new("rows", "Rows", Style::Count, rows().map(|row| row.rows())),
        Column::new("description", "Description", Style::Label, rows().map(|row| row.description)),
        Column::for_programs("columns", Style::Label, names),
        Column::new("authors", "Authors", Style::Label, rows().map(|row| row.authors)),
        Column::for_programs("source", Style::Label, rows().map(|row| row.source)),
        Column::for_programs("licence", Style::Label, rows().map(|row| row.licence)),
    ];
    let contents = [
        Column::for_people("Name", Style::Label, rows().map(|row| row.name)),
        Column::for_people("Columns", Style::Label, rows().map(|row| row.columns().join(" "))),
    ];
    printer.print(Document {
        title: "Bundled data sets".into(),
        subtitles: vec!["Give one as example:NAME in place of a file.".into()],
        sections: vec![
            Section::rows("examples", "", columns),
            Section::rows("", "", contents).for_people(),
        ],
    })
}
