"""scikit-learn's protocol for estimators, implemented without depending on scikit-learn."""

import sys
from functools import cache
from inspect import signature
from typing import Any, ClassVar, Self

from spamfilter.errors import SpamfilterError


class InvalidInputError(SpamfilterError, ValueError):
    """The data or a hyperparameter of a classifier is invalid."""


class Fitted[Value]:
    """An attribute that `fit` sets. It is stored as `name_`, scikit-learn's name for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"{name}_"

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        value: Value = self if instance is None else getattr(instance, self._key)  # type: ignore[assignment]
        return value

    def __set__(self, instance: object, value: Value) -> None:
        setattr(instance, self._key, value)

    def __delete__(self, instance: object) -> None:
        delattr(instance, self._key)


class Estimator:
    """A constructor only stores its parameters under their own names, and `fit` validates them."""

    _input_tags: ClassVar[dict[str, bool]] = {}  # the arguments of sklearn.utils.InputTags
    _has_poor_score: ClassVar[bool] = False  # on scikit-learn's generic numeric test data

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters. None is an estimator, so `deep` has no effect."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Change constructor `parameters`, which the next `fit` uses."""
        valid_names = self.get_params()
        if unknown := parameters.keys() - valid_names:
            raise InvalidInputError(
                f"{type(self).__name__} has no parameter {min(unknown)!r};"
                f" it has {', '.join(valid_names)}."
            )
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        defaults = signature(type(self)).parameters
        arguments = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # only scikit-learn calls this method

        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(poor_score=self._has_poor_score),
            input_tags=utils.InputTags(**self._input_tags),
        )


def adapt_to_sklearn[Error: Exception](error_type: type[Error]) -> type[Error]:
    """Return `error_type`, extended with scikit-learn's class of that name if that is loaded."""
    counterpart = getattr(sys.modules.get("sklearn.exceptions"), error_type.__name__, None)
    bases: Any = error_type, counterpart
    return _combine_types(bases) if counterpart else error_type


@cache
def _combine_types(bases: tuple[type, type]) -> Any:
    # A class made at run time cannot be pickled by name, as a worker process does with an error.
    members = {"__reduce__": lambda self: (bases[0], self.args)}
    return type(bases[0].__name__, bases, members)
