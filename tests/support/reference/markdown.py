"""Writes Markdown: pages, tables, and what a struct's fields may hold."""

import re
from inspect import cleandoc

from msgspec import inspect

_PLAIN = {
    inspect.StrType: "text",
    inspect.BoolType: "true or false",
    inspect.BytesType: "base64",
    inspect.DateTimeType: "time",
    inspect.NoneType: "null",
}


def document(title, source, parts):
    note = f"<!-- Generated from {source} by `make docs`. -->"
    return "\n\n".join(part.strip() for part in (f"# {title}", note, *parts) if part) + "\n"


def table(headers, rows):
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in (headers, *rows))
    header, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([header, "|---" * len(headers) + "|", *body])


def link(heading, page=""):
    return f"[{heading}]({page}#{anchor_of(heading)})"


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")


def own_docstring(thing):
    return cleandoc(thing.__doc__ or "")


def values_of(kind, *, null=True, name_of=None):
    """In words. `name_of` says how to write a struct."""

    def words(kind):
        match kind:
            case inspect.Metadata():
                return words(kind.type)
            case inspect.UnionType():
                return " or ".join(words(one) for one in kind.types if null or one != inspect.NoneType())
            case inspect.StructType():
                return name_of(kind)
            case inspect.ListType():
                return f"list of {words(kind.item_type)}"
            case inspect.DictType():
                return f"table of {words(kind.value_type)}"
            case inspect.LiteralType():
                return ", ".join(f"`{value}`" for value in kind.values)
            case inspect.IntType() | inspect.FloatType():
                name = "whole number" if isinstance(kind, inspect.IntType) else "number"
                bounds = {"over": kind.gt, "from": kind.ge, "under": kind.lt, "up to": kind.le}
                said = [f"{word} {bound:,.10g}" for word, bound in bounds.items() if bound is not None]
                return " ".join([name, *said]).replace(" up to", " to" if kind.ge is not None else ", up to")
        return _PLAIN[type(kind)]

    return words(kind)


def _meaning(kind):
    said = kind.extra_json_schema if isinstance(kind, inspect.Metadata) else None
    return (said or {}).get("description", "")


class Objects:
    """The structs that a page names, and those inside them. `elsewhere` has links for those on others."""

    def __init__(self, elsewhere=None):
        self.named, self._elsewhere = {}, elsewhere or {}

    def values(self, kind):
        return values_of(kind, name_of=self._name)

    def _name(self, struct):
        name = struct.cls.__name__
        if name in self._elsewhere:
            return self._elsewhere[name]
        self.named.setdefault(name, struct)
        return link(name)

    def sections(self):
        done = 0
        while done < len(self.named):  # describing one may name more
            yield from self._section(list(self.named.values())[done])
            done += 1

    def _section(self, struct):
        yield f"### {struct.cls.__name__}"
        yield own_docstring(struct.cls)
        inherited = getattr(base := struct.cls.__base__, "__struct_fields__", ())
        if inherited:
            yield f"It has the fields of {self._name(inspect.type_info(base))}, and these:"
        rows = [("`type`", f"`{struct.tag}`", "")] if struct.tag else []
        for field in struct.fields:
            if field.name not in inherited:
                name = f"`{field.name}`" + " (optional)" * _may_be_left_out(struct, field)
                rows.append((name, self.values(field.type), _meaning(field.type)))
        yield table(("field", "values", "meaning"), rows)


def _may_be_left_out(struct, field):
    return not field.required and struct.cls.__struct_config__.omit_defaults
