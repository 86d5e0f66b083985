"""Prints reference.txt: log-densities and both log-tails from their textbook formulas, by mpmath."""

import mpmath as mp
from mpmath import exp, inf, log, loggamma, mpf, pi, sqrt

mp.mp.dps = 120


def normal_tail(z):
    return mp.erfc(z / sqrt(2)) / 2


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def beta_tails(a, b, x):
    """The lesser tail by its series of positive terms, and the greater by subtraction."""
    if x > (a + 1) / (a + b + 2):
        return beta_tails(b, a, 1 - x)[::-1]
    if a > 1e5 and b < 100:
        upper = mp.betainc(b, a, 0, 1 - x, regularized=True)
        return 1 - upper, upper
    series = mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    lower = exp(a * log(x) + b * log(1 - x) - log_beta(a, b)) * series / a
    return lower, 1 - lower


def gamma_tails(a, x):
    if x > 1.1 * a + 1:
        upper = mp.gammainc(a, x, inf, regularized=True)
        return 1 - upper, upper
    lower = exp(a * log(x) - x - loggamma(a + 1)) * mp.hyp1f1(1, a + 1, x, maxterms=10**7)
    return lower, 1 - lower


def norm(x, mean, sd):
    z = (x - mean) / sd
    return -z * z / 2 - log(sd * sqrt(2 * pi)), normal_tail(-z), normal_tail(z)


def logis(x, location, scale):
    lower, upper = (1 / (1 + exp(sign * (x - location) / scale)) for sign in (-1, 1))
    return log(lower * upper / scale), lower, upper


def cauchy(x, location, scale):
    z = (x - location) / scale
    return -log(pi * scale * (1 + z * z)), mp.atan2(1, -z) / pi, mp.atan2(1, z) / pi


def t(x, df, location, scale):
    z = (x - location) / scale
    density = -log_beta(df / 2, mpf(0.5)) - log(df) / 2 - (df + 1) / 2 * log(1 + z * z / df)
    tail = beta_tails(df / 2, mpf(0.5), df / (df + z * z))[0] / 2
    return density - log(scale), *((tail, 1 - tail) if z < 0 else (1 - tail, tail))


def lnorm(x, meanlog, sdlog):
    density, lower, upper = norm(log(x), meanlog, sdlog)
    return density - log(x), lower, upper


def weibull(x, shape, scale):
    hazard = (x / scale) ** shape
    return log(shape * hazard / x) - hazard, -mp.expm1(-hazard), exp(-hazard)


def gamma(x, shape, rate):
    density = shape * log(rate * x) - rate * x - loggamma(shape) - log(x)
    return density, *gamma_tails(shape, rate * x)


def f(x, df1, df2):
    share = df1 * x / (df1 * x + df2)
    density = df1 / 2 * log(share) + df2 / 2 * log(1 - share) - log_beta(df1 / 2, df2 / 2)
    return density - log(x), *beta_tails(df1 / 2, df2 / 2, share)


def invgauss(x, mean, shape):
    near, far = (sqrt(shape / x) * (x / mean + sign) for sign in (-1, 1))
    mirror = exp(2 * shape / mean) * normal_tail(far)
    density = log(shape / (2 * pi * x**3)) / 2 - near**2 / 2
    return density, normal_tail(-near) + mirror, normal_tail(near) - mirror


def beta(x, a, b):
    return (a - 1) * log(x) + (b - 1) * log(1 - x) - log_beta(a, b), *beta_tails(a, b, x)


def pois(x, rate):
    return x * log(rate) - rate - loggamma(x + 1), *gamma_tails(x + 1, rate)[::-1]


def binom(x, size, prob):
    density = log(mp.binomial(size, x)) + x * log(prob) + (size - x) * log(1 - prob)
    return density, *beta_tails(x + 1, size - x, prob)[::-1]


def nbinom(x, size, prob):
    density = size * log(prob) + x * log(1 - prob) - log_beta(size, x + 1) - log(size + x)
    return density, *beta_tails(size, x + 1, prob)


def tweedie(x, mean, dispersion, power):
    rate, shape = mean ** (2 - power) / (2 - power) / dispersion, (2 - power) / (power - 1)
    density, lower, upper = 0, exp(-rate), 0
    for count in map(mpf, range(1, 900)):
        chance = exp(count * log(rate) - rate - loggamma(count + 1))
        amounts = gamma(x, count * shape, rate * shape / mean)
        density += chance * exp(amounts[0])
        lower, upper = lower + chance * amounts[1], upper + chance * amounts[2]
    return log(density), lower, upper


POINTS = [
    (norm, (1, 2), (-1e5, -70, -3, 1.5, 4, 19, 2e3)),
    (logis, (1, 2), (-3000, -2, 1.25, 90)),
    (cauchy, (1, 2), (-1e30, -2, 1.25, 1e9)),
    (t, (0.3, 0, 1), (-1e40, 0.5, 300)),
    (t, (5, 1, 2), (-1e6, -2, 1.00001, 9)),
    (t, (2000, 0, 1), (-40, 1.96)),
    (t, (1e12, 0, 1), (-9, 0.3, 1.96)),
    (lnorm, (1, 0.5), (1e-30, 2, 1e9)),
    (weibull, (3, 2), (1e-90, 0.01, 2.5, 200)),
    (gamma, (0.01, 2), (1e-200, 0.2, 40)),
    (gamma, (1, 2), (1e-9, 3)),
    (gamma, (7.5, 2), (1e-12, 3, 4.5, 5000)),
    (gamma, (1e6, 1e6), (0.9, 0.9995, 1.001, 1.01)),
    (f, (3, 17), (1e-9, 0.8, 3.2, 1e7)),
    (f, (4, 1e9), (0.1, 2.4, 30)),
    (invgauss, (2, 3), (1e-3, 1.5, 9, 3000)),
    (invgauss, (2, 5000), (1.7, 2.1)),
    (beta, (0.2, 0.6), (1e-50, 0.3, 0.999999)),
    (beta, (800, 2500), (0.01, 0.24, 0.26, 0.9)),
    (pois, (1e-20,), (0, 3)),
    (pois, (4.5,), (0, 4, 300)),
    (pois, (1e8,), (99950000, 100001000)),
    (binom, (20, 0.3), (0, 6, 19)),
    (binom, (1e4, 0.25), (10, 2480, 9000)),
    (nbinom, (0.4, 0.01), (0, 30, 9000)),
    (nbinom, (3000, 0.999), (0, 3, 60)),
    (tweedie, (2, 1.5, 1.5), (1e-6, 1.5, 90)),
    (tweedie, (2, 0.5, 1.05), (0.3, 2.2, 12)),
    (tweedie, (2, 0.01, 1.7), (1.6, 2.1)),
    (tweedie, (2, 3, 1.98), (1e-8, 25)),
]

print("# distribution, x, arguments, log-density, lower log-tail, upper log-tail; by reference.py")
for law, arguments, points in POINTS:
    for x in points:
        density, lower, upper = law(*map(mpf, (x, *arguments)))
        tails = (log(a) if a < b else mp.log1p(-b) for a, b in ((lower, upper), (upper, lower)))
        print(law.__name__, x, *arguments, *(float(value) for value in (density, *tails)))
