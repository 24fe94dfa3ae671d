from .catalogue import BUILT_IN as BUILT_IN
from .catalogue import get as get
from .cells.experiment import Experiment as Experiment
from .cells.python_estimators import batched as batched
from .cells.quantities import Quantity as Quantity
from .cells.setting import Setting as Setting
from .scenario import Scenario as Scenario
from .scenario import Truth as Truth
