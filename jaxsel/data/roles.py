"""What the user asked of particular columns, resolved to positions and checked for conflicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jaxsel.data.design import Name
from jaxsel.data.names import Directory, as_list, as_name, fold, listing, quoted


@dataclass(frozen=True)
class Roles:
    include: set[int]
    exclude: set[int]
    categorical: set[int]
    groups: dict[Name, list[int]]

    @classmethod
    def of(cls, names: Sequence[Name], include: Any, exclude: Any, categorical: Any, groups: Any) -> "Roles":
        """A group's name stands for its columns, unless a column has that name too."""
        directory = Directory(names)
        members = _members(directory, groups)
        by_name = {fold(name): positions for name, positions in members.items()}

        def resolve(wanted: Any, option: str) -> set[int]:
            positions = set()
            for name in as_list(wanted):
                is_group = fold(name) in by_name and directory.find(name) is None
                positions.update(by_name[fold(name)] if is_group else [directory.position(name, option)])
            return positions

        included, excluded = resolve(include, "include="), resolve(exclude, "exclude=")
        if both := [names[position] for position in sorted(included & excluded)]:
            raise ValueError(f"include= and exclude= both name {listing(both)}; keep to one of them")
        return cls(included, excluded, resolve(categorical, "categorical="), members)


def _members(directory: Directory, groups: Any) -> dict[Name, list[int]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise ValueError(
            f"groups= must map each group's name to its columns, not be a {type(groups).__name__}"
        )
    members: dict[Name, list[int]] = {}
    group_of: dict[int, Name] = {}
    for label, columns in groups.items():
        name = as_name(label)
        members[name] = sorted({directory.position(column, "groups=") for column in as_list(columns)})
        if not members[name]:
            raise ValueError(f"group {quoted(name)} has no columns; remove it from groups=")
        for position in members[name]:
            if group_of.setdefault(position, name) != name:
                raise ValueError(
                    f"column {quoted(directory.names[position])} is in groups {quoted(group_of[position])} "
                    f"and {quoted(name)}; groups= must not overlap"
                )
    return members
