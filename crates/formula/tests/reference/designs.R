# Writes designs.json: R's model matrices on a small drawn table, and on new rows.
library(splines)
set.seed(1)
draw <- function(n, spread) data.frame(
  x = round(runif(n, 5 - spread, 5 + spread), 2), z = round(rnorm(n), 2), w = sample(1:3, n, TRUE),
  a = sample(c("p", "q"), n, TRUE), b = sample(c("u", "v", "t"), n, TRUE), l = runif(n) < 0.5,
  ties = pmax(0, round(rnorm(n), 1)))
old <- draw(24, 3)
new <- draw(6, 4.9)
new$w <- c(1:3, 3:1)
new$b <- c("t", "u", "v")
new$a <- c("p", "q")
formulas <- c(
  "a * b", "a:b", "0 + a:b", "b:a + a", "x:b + a", "0 + x + b + a", "0 + x:a + b:z + z", "a / b", "a / (x + b) - 1",
  "(a + b) / x", "x + b %in% a", "(x + a + b)^2", "(x + a + b + l)^3 - a:b", "a:b:l + a:b", "a:b:l + x:a",
  "x:a + a:b", "(x + z):(a + b)", "z * a - a", "-1 + l + x", "x - (1 + z)", "x - 0", "0 + l:x + 1", "x^2 + (z + w)^9",
  "poly(x, 3) * a", "b:poly(x, 2):poly(z, 2)", "poly(x, 1) + poly(z, degree = 2, raw = T)", "scale(x):scale(z, FALSE)",
  "scale(x, center = 2, scale = 4)", "bs(x)", "bs(x, 6)", "bs(x, df = 5, degree = 1, intercept = TRUE)",
  "bs(x, knots = c(6, 4), degree = 2, Boundary.knots = c(0, 10))", "bs(ties, df = 6)", "ns(x)", "ns(x, 2)", "ns(x, df = 5)",
  "ns(x, df = 4, intercept = TRUE)", "ns(x, knots = 4:6, Boundary.knots = c(3, 7))", "ns(ties, 4)",
  "factor(w) * l", "factor(w, 3:1, c(\"c\", \"b\", \"a\"))", "relevel(factor(w), ref = \"2\")", "relevel(factor(b), 3)",
  "ordered(w) * a", "0 + ordered(b)", "interaction(a, b)", "cut(x, c(-Inf, 4.123456, 6, Inf))",
  "cut(x, seq(0, 10, by = 5), right = FALSE, include.lowest = TRUE)", "cut(x * 1000, c(0, 5000, 5001e0 + 999, 1e5))",
  "cut(x, c(0, 5, 10), labels = c(\"low\", \"high\"))", "pmin(x, 5) + pmax(z, 0, x - 6)", "ifelse(z > 0, log(x), -x)",
  "ifelse(l, \"yes\", b)", "I(b %in% c(\"t\", \"u\")) + I(w %in% 2:3)", "I(x > 4 & !l | a == \"p\")", "(z > 0) * x",
  "I(-x^2) + I(2^-z) + I(x %% 2) + I(z %/% 0.3) + I(1 / x - z * 1e5)", "log(x, 2) + log(base = 3, x) + round(z, 1)",
  "sin(2 * pi * x) + as.numeric(l) + as.integer(z * 3) + sign(z)", "as.numeric(factor(b))")
text <- function(table) paste(capture.output(write.csv(table, row.names = FALSE)), collapse = "\n")
# Each matrix is recorded as its rows' sums under weights that tell the columns apart.
digest <- function(x) signif(as.vector(x %*% sqrt(1 + seq_len(ncol(x)))), 12)
cases <- lapply(formulas, function(formula) {
  frame <- model.frame(as.formula(paste("~", formula)), old)
  terms <- terms(frame)
  again <- suppressWarnings(model.frame(terms, new, xlev = .getXlevels(terms, frame)))
  x <- model.matrix(terms, frame)
  jsonlite::toJSON(list(formula = formula, names = I(colnames(x)), old = digest(x), new = digest(model.matrix(terms, again))),
                   auto_unbox = TRUE, digits = NA)
})
quoted <- function(table) jsonlite::toJSON(text(table), auto_unbox = TRUE)
cat('{"old":', quoted(old), ',\n"new":', quoted(new), ',\n"cases":[\n', paste(cases, collapse = ",\n"), "\n]}\n", sep = "", file = "designs.json")
