"""The page is built as a tree, so that no text in it can become markup."""

from xml.etree.ElementTree import Element, tostring


def tag(selector: str, *children: Element | str, **attributes: str | float) -> Element:
    """An element such as `td.best`. Underscores in the names of attributes stand for hyphens."""
    name, *classes = selector.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), f"{value:.4g}" if isinstance(value, float) else str(value))
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def as_document(root: Element) -> str:
    return "<!doctype html>\n" + tostring(root, "unicode", method="html")


def counted(number: float, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
