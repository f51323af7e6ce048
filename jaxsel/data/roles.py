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
    wanted: list[set[int]]
    """For each name in `include`, its columns, of which at least one must be usable."""

    @classmethod
    def of(cls, names: Sequence[Name], include: Any, exclude: Any, categorical: Any, groups: Any) -> "Roles":
        """A group's name stands for its columns, unless a column has that name too."""
        directory = Directory(names)
        members = _members(directory, groups)
        by_name = {fold(name): positions for name, positions in members.items()}

        def resolve(given: Any, option: str) -> list[set[int]]:
            return [
                set(by_name[fold(name)])
                if fold(name) in by_name and directory.find(name) is None
                else {directory.position(name, option)}
                for name in as_list(given)
            ]

        excluded = set().union(*resolve(exclude, "exclude="))
        wanted = resolve(include, "include=")
        if both := [names[min(positions)] for positions in wanted if positions <= excluded]:
            raise ValueError(f"include= and exclude= both name {listing(both)}; keep to one of them")
        wanted = [positions - excluded for positions in wanted]
        return cls(
            set().union(*wanted),
            excluded,
            set().union(*resolve(categorical, "categorical=")),
            members,
            wanted,
        )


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
