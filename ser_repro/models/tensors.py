"""Names for the types that Keras leaves open."""

from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # the back end's, within a layer's `call`. Builders handle `KerasTensor`s
Shape: TypeAlias = tuple[Any, ...]  # None stands for a size that is not known yet
Config: TypeAlias = dict[str, Any]
