"""Before 0.12.1, XLA can't compile `lax.mulhi`, and so Philox, for more than one device.

There it is lowered to a product of twice the width. Programs for one device are left as they are.
"""

from typing import Any

import jax
import numpy as np
from jax import Array, lax


def mend() -> None:
    if jax.__version_info__ >= (0, 12, 1):
        return
    from jax._src.interpreters import mlir  # private, but these releases can't change any more

    native = mlir._lowerings[lax.mulhi_p].rule

    def lower(context: Any, *operands: Any) -> Any:
        alone = getattr(context.module_context.axis_context, "num_devices", None) == 1
        if alone or context.avals_out[0].dtype != np.uint32:
            return native(context, *operands)
        with jax.enable_x64(True):
            return mlir.lower_fun(_widened, multiple_results=False)(context, *operands)

    mlir.register_lowering(lax.mulhi_p, lower)


def _widened(a: Array, b: Array) -> Array:
    product = lax.mul(*(lax.convert_element_type(x, np.uint64) for x in (a, b)))
    return lax.convert_element_type(lax.shift_right_logical(product, np.uint64(32)), np.uint32)
