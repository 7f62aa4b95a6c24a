"""A Numba type that passes a named tuple of arrays by pointer.

Numba passes a tuple by value, as several words for each array in it. For the workspace that is
hundreds of arguments a call, which makes the kernel slow to compile and slow to run. A reference
reads like the tuple itself, and lives as long as the call that made it.
"""

from typing import Any
from zlib import crc32

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def key(self) -> Any:
        return self.target

    @property
    def mangling_args(self) -> tuple[str, tuple]:
        return f"Reference{crc32(str(self.target).encode())}", ()  # The full name would fill pages.


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        if name not in reference.target.fields:
            return None
        field = reference.target[reference.target.fields.index(name)]
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(reference.target[index], types.BaseNamedTuple):
        return address
    return impl_ret_borrowed(context, builder, reference.target[index], builder.load(address))


@intrinsic
def by_reference(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return Reference(value)(value), generate
