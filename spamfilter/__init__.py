"""A personal spam filter and Bayesian text classifier.
The names in __init__.pyi are the Python API. Each is imported on first use, for a fast start."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
