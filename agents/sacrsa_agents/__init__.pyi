from .diagnostics.check import check_agent as check_agent
from .sac import SAC as SAC
from .sac import DiscreteSAC as DiscreteSAC
