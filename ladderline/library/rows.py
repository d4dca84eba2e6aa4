"""A ladder's standings as a list, which becomes an Arrow table for pandas or polars."""

from typing import TYPE_CHECKING, Any

from msgspec import inspect

from ladderline.schemas.messages import Standing

if TYPE_CHECKING:
    import pyarrow


class Standings(list[Standing]):
    """Best first. Each row has the fields of `ladderline rate` as attributes."""

    def to_arrow(self) -> "pyarrow.Table":
        """A column for each field, with `rank` first. Its types do not depend on the rows."""
        import pyarrow

        types = {
            inspect.StrType: pyarrow.string(),
            inspect.IntType: pyarrow.int64(),
            inspect.FloatType: pyarrow.float64(),
            inspect.BoolType: pyarrow.bool_(),
            inspect.DateTimeType: pyarrow.timestamp("us", "UTC"),
        }
        row: Any = inspect.type_info(Standing)
        return pyarrow.table(
            {
                field.name: pyarrow.array(
                    [getattr(each, field.name) for each in self], types[_bare(field.type)]
                )
                for field in sorted(row.fields, key=lambda field: field.name != "rank")
            }
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)


def _bare(kind: inspect.Type) -> Any:
    """Without its description, and without null."""
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    if isinstance(kind, inspect.UnionType):
        return _bare(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
    return type(kind)
