"""What a column's name or label says that it holds."""

import re

from doxa.text import fold_accents

_LARGE = r"age|old|alter|alt|edad|income|einkommen|revenus?|ingresos?|salary|wages?"
_QUANTITY = re.compile(
    rf"\b({_LARGE}|amount|score"
    r"|(year|month|week|day|hour|minute|time)s?|jahre?|children|childs|kids|kinder|size|count"
    r"|number of|how (many|much)|wie ?viele?|anzahl|combien|nombre de|cuant[oa]s?|numero de)\b"
)
_CODE = re.compile(
    r"\b(zip\w*|post ?(al|code)\w*|plz|postleitzahl|cp|cap|cep|fips|\w*code|codigo|state|county"
    r"|tract|district|dep|dept|departement|commune|provincia|municipio|kreis|gemeinde|ags|isco\w*)\b"
)


def words(text: str) -> str:
    """ "IPAddress", "ip_address" and "IP Address" are all "ip address"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", fold_accents(parted)))


def names_quantity(*texts: str | None) -> bool:
    return any(_QUANTITY.search(words(text)) for text in texts if text)


def names_large_quantity(text: str) -> bool:
    """An age or an income, of which 1 to 6 can only be the codes of bands."""
    return re.search(rf"\b({_LARGE})\b", words(text)) is not None


def names_code(*texts: str | None) -> bool:
    return any(_CODE.search(words(text)) for text in texts if text)
