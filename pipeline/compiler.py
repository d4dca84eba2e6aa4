"""numba's compiler, less the work that our kernels do not need. That halves the wait of a first run.

Nothing here changes what a kernel computes, or how numba compiles anyone else's functions.
"""

import inspect
import operator
from types import BuiltinFunctionType, SimpleNamespace
from typing import Any, ClassVar

from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, lowering, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.cpython.builtins import do_minmax
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

_Number = types.Number | types.Boolean


class Reference(types.Type):  # type: ignore[misc]
    """A pointer to a named tuple. numba would pass each array in the tuple as seven arguments."""

    def __init__(self, named_tuple: Any, members: list[Any]) -> None:
        if not all(isinstance(each, types.Array | Reference) for each in members):
            raise TypeError(f"{named_tuple.__name__} is passed by reference, so it may hold only arrays")
        self.members = dict(zip(named_tuple._fields, members, strict=True))
        self.plain: Any = types.Tuple([getattr(each, "plain", each) for each in members])
        super().__init__(f"{named_tuple.__name__}({self.members})")

    @property
    def mangling_args(self) -> Any:
        return "Reference", (self._code,)


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, cgutils.voidptr_t)


@infer_getattr
class _MemberTypes(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.members.get(name)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _member(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    member, before = reference.members[name], list(reference.members).index(name)
    # Arrays and tuples of them are made of whole words, so there is no padding.
    offset = sum(
        context.get_abi_sizeof(context.get_value_type(each)) for each in reference.plain.types[:before]
    )
    address = builder.gep(pointer, [cgutils.intp_t(offset)], inbounds=True)
    if isinstance(member, Reference):
        return address
    array = builder.load(builder.bitcast(address, context.get_value_type(member).as_pointer()))
    return impl_ret_borrowed(context, builder, member, array)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _on_stack(reference: Reference, given: Any, call: Any) -> Any:
    plain = call.unbox(reference.plain, given)
    pointer = call.builder.bitcast(cgutils.alloca_once_value(call.builder, plain.value), cgutils.voidptr_t)

    def release() -> None:
        if call.context.enable_nrt:
            call.context.nrt.decref(call.builder, reference.plain, plain.value)

    return NativeValue(pointer, plain.is_error, release)


def _are_numbers(kinds: Any) -> bool:
    return all(isinstance(kind, _Number) for kind in kinds)


def _comparison(function: Any, given: Any) -> Any:
    """What picks the `min` or `max` of numbers, or None. numba compiles those for each mix of types."""
    if isinstance(function, types.Function) and len(given) > 1 and _are_numbers(given):
        return {min: operator.lt, max: operator.gt}.get(function.typing_key)
    return None


class _Typing:
    """numba's typing context, which otherwise tries every template again for each `+` at each pass."""

    _known: ClassVar[dict[object, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: Any) -> Any:
        if not isinstance(value, BuiltinFunctionType):
            return self._context.resolve_value_type(value)
        if value not in self._known:
            self._known[value] = self._context.resolve_value_type(value)
        return self._known[value]

    def resolve_function_type(self, function: Any, given: Any, named: Any) -> Any:
        if _comparison(function, given):
            given = tuple(map(types.unliteral, given))
            return self._context.unify_types(*given)(*given)
        if is_ours := isinstance(function, types.Dispatcher):  # or it is compiled again for each constant
            given = tuple(map(types.unliteral, given))
        call = function, tuple(given), tuple(dict(named).items())
        if not (signature := self._known.get(call)):
            signature = self._context.resolve_function_type(function, given, named)
            # numba's functions that give arrays are compiled apart for callers that count references.
            if signature and (is_ours or isinstance(signature.return_type, _Number | types.Record)):
                self._known[call] = signature
        return signature


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Takes short cuts through arithmetic and indexing, which are most of a kernel."""

    def pre_lower(self) -> None:
        super().pre_lower()
        if not self.flags.forceinline:
            for kind, argument in zip(self.fndesc.argtypes, self.fnargs, strict=True):
                if isinstance(kind, Reference):
                    argument.add_attribute("noalias")  # so that no store to a row makes it load them again

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Without the variable's size for a debugger, which takes a call to LLVM's parser."""
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def _cast(self, variable: Any, kind: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), kind)

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Any:
        if comparison := _comparison(function, signature.args):
            values = list(map(self._cast, call.args, signature.args))
            return do_minmax(self.context, self.builder, signature.args, values, comparison)
        return super()._lower_call_normal(function, call, signature)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        kinds = self.fndesc.calltypes[expression].args
        if operation is operator.pow and kinds == (types.float64, types.int64) and expression.static_rhs == 2:
            base = self._cast(expression.lhs, types.float64)
            return self.context.cast(self.builder, self.builder.fmul(base, base), types.float64, result)
        if operation is operator.pow or not _are_numbers(kinds):
            return super().lower_binop(result, expression, operation)
        typing = _Typing(self.context.typing_context)
        function = typing.resolve_value_type(operation)
        signature = typing.resolve_function_type(function, kinds, {})
        values = list(map(self._cast, (expression.lhs, expression.rhs), kinds))
        value = self.context.get_function(function, signature)(self.builder, values)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "static_getitem" and type(expression.index) is int:
            array, index = expression.value, expression.index_var
            if index and isinstance(self.typeof(array.name), types.Array):
                return self.lower_getitem(result, expression, array, index, self.fndesc.calltypes[expression])
        return super().lower_expr(result, expression)

    def _address(self, array: Any, index: Any, signature: Any) -> Any:
        """Of one item of a plain run, or None. numba would first copy the array's header to the stack."""
        kind, index_kind = signature.args[:2]
        is_plain = isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"
        if not is_plain or not isinstance(index_kind, types.Integer) or self.context.enable_boundscheck:
            return None
        builder, model = self.builder, self.context.data_model_manager[self.typeof(array.name)]
        header = self.loadvar(array.name)
        at = self._cast(index, types.intp)
        if index_kind.signed and not (isinstance(at, ir.Constant) and at.constant >= 0):
            length = builder.extract_value(header, [model.get_field_position("shape"), 0])
            at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, length), at)
        return builder.gep(model.get(builder, header, "data"), [at])

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index, signature)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = signature.args[0]
        item = self.context.unpack_value(self.builder, kind.dtype, address, None if kind.aligned else 1)
        return self.context.cast(self.builder, item, kind.dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index, signature)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind, _, given = signature.args
        item = self.context.cast(self.builder, self._cast(value, given), given, kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, item, address, None if kind.aligned else 1)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "ladderline_lowering"
    lowering_class = _Lower


class _Code(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code, with that of all its parts."""

    def _optimize_functions(self, module: Any) -> None:
        """Only tidies, since the whole kernel is optimised later."""
        module.data_layout = self._codegen._data_layout
        builder = self._codegen._pass_builder()
        for function in module.functions:
            if not function.is_declaration:
                passes = binding.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_instruction_combine_pass()
                passes.add_simplify_cfg_pass()
                passes.run(function, builder)

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        if isinstance(library, _Unfinished):
            self._linking_libraries += dict.fromkeys(library._linking_libraries)


class _Unfinished(_Code):
    """A part's code, left for the kernel that takes it in to link, optimise and turn into machine code.

    numba would do all three again at every level of calls.
    """

    def finalize(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)  # there is no machine code to tell


def _needless_passes(state: Any) -> set[Any]:
    # No kernel uses `with`, `literally` or `literal_unroll`.
    passes = {
        untyped_passes.WithLifting,
        untyped_passes.FindLiterallyCalls,
        untyped_passes.LiteralUnroll,
        untyped_passes.LiteralPropagationSubPipelinePass,
        typed_passes.AnnotateTypes,
    }
    if not any(map(inspect.iscode, state.func_id.code.co_consts)):
        passes |= {untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction}
    if not state.flags.nrt:  # it has no array expressions to fuse, and no references to drop
        passes |= {typed_passes.NopythonRewrites, typed_passes.IRLegalization}
    return passes


class Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        code = _Unfinished if state.flags.forceinline else _Code
        state.library = code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _Typing(state.typingctx)
        needless = _needless_passes(state)
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, title)
            for step, title in pipeline.passes
            if step not in needless
        ]
        pipeline.finalize()
        return [pipeline]
