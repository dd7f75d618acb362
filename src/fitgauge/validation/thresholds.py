"""Every threshold that a choice, a verdict or a warning turns on, with its reason.

A gain is the share of one model's error on unseen rows that another does without.
"""

import math

# --- Gains. The first two define the verdicts.

# Less than this never matters, however sure it is.
SLIGHT_GAIN = 0.05
# This much always matters, if it is real.
MATERIAL_GAIN = 0.2
# This much is taken to be real, as its standard error is then mostly that of a few huge misses.
GLARING_GAIN = 0.5

# --- Choosing a model.

# A longer model is harder to read and to export, which a smaller gain does not make up for.
LEAST_GAIN = 0.02
# The best of several candidates gains about this many rows' worth of error by chance.
CHANCE_ROWS = 8
# A polynomial that leaves only noise has the right form, and a rival gains only by shrinking its
# coefficients. Readable coefficients are worth this much error.
RIGHT_FORM_GAIN = 0.15
# Where no degree fits a few levels better than chance would, a rival must remove this much of the
# error between them. Below it, one in five true lines was displaced.
LEVELS_GAIN = 0.6
# Past this degree a plain polynomial runs wild just beyond its rows, which the folds seldom show.
# It must then beat a guarded model by the gain given.
TAME_DEGREE, WILD_DEGREE_GAIN = 5, 0.3
# A parabola through three even levels passes its neighbours by at most an eighth of its range. A
# curve that strays further than this inside a gap is not to be chosen.
OVERSHOOT = 0.15
# An extreme is a floor or a ceiling where this many rows, and this share, stand exactly on it: this
# many times as many as on a usual value. Rounding alone puts one or two there.
PILE_ROWS, PILE_SHARE, PILE_RATIO = 4, 0.02, 3
# An equation with up to this many parameters can be read and published. A quadratic in two
# features has as many.
SHORT_EQUATION = 6
# With up to this many features people want a curve, and a long model must surely gain this much.
CURVE_FEATURES, LONG_MODEL_GAIN = 2, 0.1
# Among short equations, a parameter must save this many rows' worth of validation error. On
# simulated curves, 4 to 6 erred least inside the range and beyond it; with 0, 14% of true
# polynomials were missed.
ROWS_PER_PARAMETER = 5
# But never more than this, in the error's logarithm: seven doses must be able to show a sigmoid.
HIGHEST_PRICE = 0.35
# On few rows a long polynomial follows every wobble, and runs wild just beyond them. Against an
# equation that is evidently good, it needs this gain.
FEW_ROWS_GAIN = 0.9
# Twice the log likelihood ratio at which noise evidently grows with the signal. Even noise passes
# it in about 1% of tables.
GROWING_NOISE = 7.0
# Shrinkage makes spare terms all but free, so a higher degree needs only this gain.
SHRUNK_GAIN = 0.005
# Fewer rows cannot support a search for terms, transforms or trees, nor any but a glaring verdict.
FEW_ROWS = 20
# With no more rows than this beyond the terms, the F test at 1% missed two plain bends in three in
# simulations. Trusting the folds there found five more for each false one.
FEW_SPARE_ROWS = 4
# With fewer rows for each column, a search fits noise that its folds would then mistake for skill.
ROWS_PER_COLUMN = 25
# By chance, one column in a few thousand tells this many standard errors' worth of the target.
TELLING_COLUMN = 3.5
# A relative is not given up on fewer held-out rows, whose standard error is itself unsure.
RACING_ROWS = 100

# --- Calendars.

# With fewer turns of a cycle, most of it is seen only once and cannot be told from the trend.
FEWEST_TURNS = 1.5
# Dozens of interactions may be tried, so each must gain by this many standard errors. So must the
# last season, whose errors run alike, before it overrules a forecast.
SURE_ERRORS = 2

# --- Warnings: leaks and relabelling.

# A leak leaves at most this share of the target's variance: one column, which may be rounded or
# noisy; a formula of several, which have more ways to fit; and a match that no measurement gives.
LEAK_ALONE, LEAK_TOGETHER, LEAK_EXACT = 0.005, 1e-4, 1e-14
# A formula of more columns is a good model, not a total and its parts.
MOST_LEAKING_COLUMNS = 6
# With fewer names than this, there is no curve between them to lose.
FEWEST_RELABELLED = 4
# In a wider table, a name and a number that go together are a thing and one of its properties.
MOST_RELABELLED_COLUMNS = 5

# --- Warnings: time series.

# Fewer times cannot show that neighbours are alike.
FEWEST_TIMES = 15
# An experiment or a panel seldom returns to its subjects this often.
MANY_TIMES = 100
# How much neighbours must correlate: along a clock or a counter; and in bare row order, where
# tables that are sorted by place or by source have like neighbours too.
ALIKE_BY_CLOCK, ALIKE_BY_ROW = 0.3, 0.7
# Whole numbers in this range that run like a clock are years, under any heading.
YEARS = (1700, 2100)
# Errors that jump this many times as far (squared) between blocks as within them are the blocks'.
BLOCK_JUMP = 2

# --- Warnings: subjects that repeat.

# Fewer subjects cannot show a sure loss. Unless the heading names them, it takes more to tell them
# from a factor's levels.
FEWEST_SUBJECTS, FEWEST_UNNAMED = 5, 10
# Few experiments have this many treatments.
MANY_SUBJECTS = 20
# The mean target at a label lies this many standard deviations off its neighbours' average. That
# is about 0.8 for arbitrary labels, and near 0 for a quantity such as a dose.
ROUGHNESS = 0.35
# Labels differ in their targets if the variance between them is this many times what chance gives.
DISTINCT_LABELS = 3

# --- The verdict.

# These three were set on 5,000 simulated and real trials whose true errors are known.
# Where the textbook signs agree with a gain, half of a material one is enough.
LIKELY_GAIN = 0.1
# Where they disagree it needs up to this many standard errors more.
ERRORS_AGAINST_SIGNS = 3.0
# Spare terms that fitted this share of the noise make a linear model overfit. Its held-out errors
# tell less, as they hang on the few rows at the edges.
ABSORBED_NOISE = 0.09
# A gain that fell short may yet be material if this many standard errors would make it so.
ERRORS_OF_DOUBT = 2.5
# A refit is another model if its predictions differ from the estimator's, in mean square, by this
# share of the estimator's error, and by this many times what two seeds differ by.
OTHER_MODEL, OTHER_THAN_CHANCE = 0.01, 4
# With no relatives to try, a model has learned noise if its training error is under this share of
# what is reached on unseen rows, and its predictions stray too far. These were set on 1,350
# simulated and real trials: the standard errors of straying that it takes beside a reference,
# without one, and if the training error says nothing.
MEMORISED = 0.5
STRAYS_BESIDE_REFERENCE, STRAYS_SURELY, STRAYS_WILDLY = 1.0, 2.0, 3.0
# With this gap between training and validation R², any sure gain of a simpler relative counts.
EVIDENT_GAP = 0.3
# On a handful of rows, a gain of 90% is often chance.
HANDFUL_OF_ROWS = 9
# With fewer rows than the first figure, only the second as R² shows that a model is right.
EVIDENT_R2 = ((5, math.inf), (HANDFUL_OF_ROWS, 0.99), (FEW_ROWS, 0.9))
# What would help is said well to both sides of a high R², and only of enough rows to show it.
ADVICE_R2, ADVICE_ROWS = 0.8, 50
# The textbook's signs: an R² that counts as high, and a wide gap between training and test R².
HIGH_R2, WIDE_GAP = 0.7, 0.1

# --- Wild rows. benchmarks/wrong_rows.py measures what these find, and what they find wrongly.

# Rows that miss by this many times the next largest miss are worth a fit without them. Normal
# noise seldom has such a step, so most tables are done with after one fit.
SUSPECT_STEP = 1.4
# However light the others' tail, a wild row misses by this many times more than any of them.
WILD_STEP = 2.7
# On a log scale, its step is also this many of those in the tail: one in thirty is so wide by
# chance, and one in thousands is glaring.
WILD_TAIL_STEPS, GLARING_TAIL_STEPS = 3.7, 8.0
# Less of both will do where a slipped decimal point would account for the whole miss.
SLIP_STEP, SLIP_TAIL_STEPS = 1.8, 2.5
# A column's values are long-tailed far oftener than errors are, so one must stand further apart.
VALUE_TAIL_STEPS = 5.5
# A column's only negative value needs fewer, if without its sign it would be like the others.
SIGN_TAIL_STEPS = 2.0
# A few rows cannot show a tail, so it starts as a moderate one, with the weight of this many rows.
USUAL_TAIL, USUAL_TAIL_ROWS = 0.25, 8
# Without its suspects skewed noise looks even, so a logarithm has this head start in deviance.
SKEW_CREDIT = 6.0
# No smooth curve is exact, so misses under this share of the target's spread are all alike.
CURVE_SLACK = 0.02
# More rows than this share are a part of the data, however far from the rest they lie.
MOST_WILD_SHARE = 0.3
# Wild rows that make this share of a model's error decide its scores, and any comparison.
DECIDING_SHARE = 1 / 3
# This many rows are a pattern, and not wild, if the model, without them, misses most by under this
# share of what made them seem so. Fewer may be a run of wrong rows that predict one another.
FORESEEN_ROWS, FORESEEN_SHARE = 8, 0.25
# Slips are rare. More wild rows than both of these have a cause that the user should see to.
MOST_LEFT_OUT, MOST_LEFT_OUT_SHARE = 2, 0.02
# A designed experiment of several factors in fewer rows than this has no run to spare.
DESIGN_ROWS = 20
# Fewer rows cannot show what is usual: in a table, and in one of its categories.
FEWEST_USUAL_ROWS, FEWEST_CATEGORY_ROWS = 8, 4
