"""Stance detection from a tweet's words and its author's network.

`__init__.pyi` lists the public names. Each is imported on first use, so that `vaxx score` pays for
no scikit-learn, numba or torch.
"""

import sys
import warnings

import lazy_loader

# In a notebook, our libraries would ask for widgets that our progress bars do not use.
warnings.filterwarnings("ignore", "IProgress not found")


class _MissingModuleFinder:
    """The last import finder: it explains a missing vaxx module in a model of another version.

    pickle imports the module of each attribute before it calls `__setstate__`, so this import
    fails before the estimator can check its version.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith("vaxx."):
            raise ModuleNotFoundError(
                f"No module named {name!r}. If you are loading a model, another version of vaxx "
                "saved it. Refit it, or load it with the version that fitted it.",
                name=name,
            )


sys.meta_path.append(_MissingModuleFinder())

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
