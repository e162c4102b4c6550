"""Names for the types that Keras leaves open."""

from typing import Any

type Tensor = Any  # the back end's, within a layer's `call`. Builders handle `KerasTensor`s
type Shape = tuple[Any, ...]  # None stands for a size that is not known yet
type Config = dict[str, Any]
