"""A shortcut through Numba's private classes, which loads a cached kernel without waking the compiler.

Numba would first import all that it can compile, SciPy with it, and parse the kernel's LLVM code.
"""

from typing import Any

from llvmlite.binding import parse_bitcode
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import compile_result
from numba.core.runtime import rtsys

from skerry_shared.jit.cache import KernelCache


class _LoadedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Machine code, whose LLVM code is parsed only if a kernel that calls it has to be compiled."""

    def __init__(self, codegen: Any, name: str, machine_code: bytes, bitcode: bytes) -> None:
        super().__init__(codegen, name)
        self._bitcode = bitcode
        self.enable_object_caching()
        self._set_compiled_object(machine_code)
        self._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> Any:
        return self._codegen._engine.get_function_address(name)

    def _get_module_for_linking(self) -> Any:
        return parse_bitcode(self._bitcode)


class DeferringCache(KernelCache):
    def _reduced(self, compiled: Any) -> tuple[Any, ...]:
        name, _, code = compiled.library.serialize_using_object_code()
        compiled.fndesc.typemap = compiled.fndesc.calltypes = None
        # To load an environment is to import its module, and one that holds no objects is never read.
        callees = [
            environment for environment in compiled._find_referenced_environments() if environment.consts
        ]
        return (name, *code), compiled.fndesc, compiled.signature, compiled.environment, callees

    def _rebuilt(self, context: Any, reduced: tuple[Any, ...]) -> Any:
        code, description, signature, environment, callees = reduced
        rtsys.initialize(context)
        library = _LoadedLibrary(context.codegen(), *code)
        for callee in callees:
            library.codegen.set_env(callee.env_name, callee)
        return compile_result(
            entry_point=context.get_executable(library, description, environment),
            library=library,
            fndesc=description,
            signature=signature,
            environment=environment,
            target_context=context,
            typing_context=context.typing_context,
            objectmode=False,
        )
