//! Tables in every format, plots and the HTML page.
