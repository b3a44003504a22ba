from .loading import load_results as load_results
from .results import Results as Results
from .runner import compare as compare
from .runner import sweep as sweep
