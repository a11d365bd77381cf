"""The arguments that generated functions share, described once."""

from bcs_symbolic.numeric.source import Parameter

BROADCAST = "in the shape that the arguments broadcast to"

N_VARIABLES = Parameter("n_variables", "Variables measured at each site, m. At most n1 + n2 - 2.")
N_SITES = Parameter("n_sites", "Sites, times or replicates at which a subject is measured, u.")
N1 = Parameter("n1", "Training subjects from population 1.")
N2 = Parameter("n2", "Training subjects from population 2.")
D2 = Parameter("d2", "Squared Mahalanobis distance between the two populations.")
PRIOR1 = Parameter("prior1", "Prior probability of population 1 in the rule.", default="0.5")
POPULATION = Parameter("population", "Whose subjects are classified: 1 or 2.", default="1")
TWO_CLASSES = [N_VARIABLES, N1, N2, D2, PRIOR1, POPULATION]
PROGRESS = Parameter(
    "progress",
    "Called with (designs done, designs in all) as a batch runs.",
    "Progress | None",
    "None",
)
