"""The models by name, with the words that a printout uses for each. No JAX."""

from typing import NamedTuple


class Entry(NamedTuple):
    source: str
    """The `Model` or `Family` class, which is imported only when it is to be fitted."""
    title: str
    loss: str
    classifies: bool
    ratio: str = ""
    """What the exponential of a coefficient is called, if it means something."""


MODELS = {
    "linear": Entry("jaxsel.models.linear:Linear", "Linear model", "RSS", False),
    "logistic": Entry("jaxsel.models.logistic:Logistic", "Logistic model", "deviance", True, "odds ratio"),
    "lda": Entry(
        "jaxsel.models.lda:Discriminant", "Linear discriminant", "Wilks' lambda", True, "odds ratio"
    ),
}


def describe(name: str) -> Entry:
    """A name that is not in the catalogue is that of a user's `Family`."""
    return MODELS.get(name) or Entry("", f"{name[:1].upper()}{name[1:]} model", "deviance", True)


def automatic(two_classes: bool) -> str:
    return "logistic" if two_classes else "linear"
