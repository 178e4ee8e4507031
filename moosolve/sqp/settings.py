"""The thresholds of the SQP method. Lengths are in the variables' units, and values in the goals' spans."""

# Augmentation
FAINT = 1e-8  # with which a goal reaches an objective's very best; rounding would hide less
CONSTRAINED_AUGMENTATION = 1e-4
MANY_OBJECTIVES_AUGMENTATION = 1e-3

# Stopping
SAFETY = 0.1  # the cheap estimate of criticality must reach this share of the tolerance
STRICTER = 0.01  # and this share of that, after each certificate that has refused the point
MOST_REFUSALS = 2
MOST_STEPS = 60
STEPS_AFTER_REFUSAL = 10
MOST_STALLS = 8  # marks against a goal: two for a step that gains nothing, one for a late step that is cut short
EARLY_STEPS = 8  # during which the active set is expected to change
PROGRESS_RATIO = 0.5  # an estimate below this share of its least value so far clears the marks
NEGLIGIBLE_GAIN = 1e-13  # of the merit function
FARTHEST = 1e15  # an objective that still falls this far out has no minimum

# Feasibility
FEASIBLE_DISTANCE = 1e-9  # from a nonlinear constraint's boundary
FEASIBLE_VALUE = 1e-7  # in the constraint's own units; the stricter of the two counts, down to the values' error
ERROR_MARGIN = 8  # times that error
INTERIOR_MARGIN = 1e-10  # inequalities are aimed this far inside, so that rounding leaves them satisfied
ELASTICITY = 1e5  # the most that a constraint may pull, relative to the objectives (the elastic mode of SNOPT)

# Step sizes of the Cauchy step
MOST_RADII = 1e3  # the longest spectral step, in trust radii
CAUCHY_SHARE = 0.1  # of the trust radius: a Cauchy step so short activates only the bounds that are near

# Newton's step
LOOSEST_FORCING, TIGHTEST_FORCING = 0.01, 1e-5  # the relative residual at which conjugate gradients stop
OVERSOLVING = 0.3  # they aim at this share of the accuracy that the goal needs, and no lower
MOST_CG_STEPS = 100
MOST_KEPT_NUMBERS = 4_000_000  # in the residuals that are kept for reorthogonalisation
DEPENDENT = 1e-7  # an active gradient with a smaller share outside the span of the others adds nothing
ROUNDING = 1e-13  # a smaller tangential share of the Cauchy step has no direction
NEGLIGIBLE_NORMAL_STEP = 1e-4  # beside the tangential one; it then leaves the reduced gradient as it is
AT_ONCE = 0.01  # an inactive term that blocks the step within this share of it is activated instead
SLOW_STEPS = 4  # from this step on, Newton's step is revised where bounds cut it short
MOST_REVISIONS = 5
FEW_COLUMNS = 64  # from this many variables on, it pays to leave out those that are free for no goal

# The curvature model
EXPENSIVE_PRODUCTS, EXPENSIVE_SHARE = 4, 0.25  # a step that takes this many products, and this share of n, earns one
MEASURING_SHARE = 0.5  # of those products' cost: the most that measuring Hessians may add
MOST_MEASURED = 4  # points in one step
NUMBERS_PER_MODEL = 20_000  # so that factorising it never costs much more than the rest of a step
NUMBERS_IN_ALL_MODELS = 20_000_000
PRECONDITIONER_ERROR, HESSIAN_ERROR = 0.25, 0.1  # the relative error over the last step that each `Trust` allows
SHORTEST_TELLING_STEP = 0.01  # of a probe: over a shorter step the gradients change by little more than their error
LEAST_COSINE = 1e-3  # between a step and the model's error; the update is skipped below it
RIDGE = 1e-10  # relative to the model's size, so that it can be factorised

# The line search
ARMIJO = 1e-4
LAGRANGIAN_ARMIJO = 0.1
ALLOWED_RISE = 0.1  # of the merit function in the first step, and 1/steps² of that later, which has a finite sum
BACKTRACK = 0.3
PENALTY_FACTOR = 2  # times the multiplier: the least penalty parameter (Nocedal and Wright, §18.3)
PENALTY_FLOOR = 0.1  # added, in terms of the objectives' pull, so that no violation is free
PENALTY_DECAY = 0.5  # in one step; one that fell freely would allow cycles
PENALTY_EXCESS = 10  # the most by which it exceeds the least

# The trust radius
LEAST_FIRST_RADIUS = 1e-3  # of the start's own size, which may be many units
GROWTH = 3  # times a full step
AFTER_CUT = 2  # times a step that was cut short
MOST_SHRINKAGE = 0.01
RADIUS_AFTER_REFUSAL = 1e-4  # the least

# Kinks. Across one, the gradient changes as much however short the step is.
KINK_STEP = 1e-3  # a step that is cut shorter than this points to one
SHARPER = 1.5  # if the gradient changes this many times faster than over any step before
MOST_KINK_STEPS = 6
