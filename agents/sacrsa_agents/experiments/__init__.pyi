from .results import Results as Results
from .results import load_results as load_results
from .running import compare as compare
from .running import sweep as sweep
