"""A shortcut through Numba's private classes, which saves compile time and changes no result."""

import gc
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is not linked, optimised or assembled until a kernel takes it in.

    Numba does all three again at every level of a chain of calls, which is most of the time that it takes.
    """

    def finalize(self) -> None:
        self._finalized = True
        self._own_code = super()._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # so that only its variables are assembled
        self._codegen._add_module(self._final_module)
        self._codegen._engine.finalize_object()

    def _get_module_for_linking(self) -> Any:
        """Its code with that of all that it calls. The linker drops code that nothing has asked for yet."""
        linked = self._own_code.clone()
        for library in reversed(self._callees({})):
            own = isinstance(library, _LinkOnlyLibrary)
            linked.link_in(library._own_code if own else library._get_module_for_linking(), preserve=True)
        return linked

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """Each after all that it calls."""
        for library in self._linking_libraries:
            if library not in found and isinstance(library, _LinkOnlyLibrary):
                library._callees(found)
            found.setdefault(library)
        return found


class _LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        collecting = gc.isenabled()
        gc.disable()  # it would walk all of the compiler's objects again and again
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


def link_only(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """Compile `function` once, for 64 bits, and not again for each width of integer and each literal."""
    dispatcher = compiler(pipeline_class=_LinkOnlyCompiler, cache=False, no_cpython_wrapper=True)(function)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template_for(tuple(map(_widened, given)), named)
    return dispatcher


def _widened(given: Any) -> Any:
    plain = types.unliteral(given)
    return types.int64 if isinstance(plain, types.Integer) and plain != types.uint64 else plain
